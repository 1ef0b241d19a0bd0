//! What copies and fills have in common, whatever holds the bytes.

use super::{Command, Layout, Work};
use crate::memory::{Effect, HeldPlace, Memory, Site};
use crate::{ErrorKind, HostPointer, LogicalDevice, Queue, Result, ensure};
use smallvec::SmallVec;
use std::sync::Arc;

/// The size of `double16`, as the specification says.
const MAX_PATTERN_BYTES: usize = 128;

/// What the host does with a memory object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

/// A box in a memory object.
pub(super) type Part<'a> = (&'a Arc<Memory>, Layout);

impl Command {
    /// Notes that the command reads or writes `part`, and returns the object's place.
    fn touch(&mut self, (memory, layout): Part<'_>, writes: bool) -> Result<HeldPlace> {
        if writes {
            memory.flags.require_mutable()?;
        }
        self.touch_even_if_immutable((memory, layout), writes)
    }

    fn touch_even_if_immutable(
        &mut self,
        (memory, layout): Part<'_>,
        writes: bool,
    ) -> Result<HeldPlace> {
        let effect = match (writes, layout.is_contiguous()) {
            (false, _) => Effect::Read,
            (true, true) => Effect::Overwrite,
            (true, false) => Effect::Modify,
        };
        self.place_use(memory, memory.require_range(layout.span())?, effect)
    }

    pub(super) fn set_copy(
        &mut self,
        device: &Arc<LogicalDevice>,
        name: &'static str,
        from: (HeldPlace, Layout),
        to: (HeldPlace, Layout),
    ) {
        let bytes = from.1.bytes();
        let in_one_piece = from.1.is_contiguous() && to.1.is_contiguous();
        let extent = if in_one_piece { [bytes, 1, 1] } else { from.1.extent };
        let (from, to) = (from.1.at(from.0), to.1.at(to.0));
        // Programs read a `CL_MEM_USE_HOST_PTR` buffer into its own memory.
        let same_pitches = (from.row_pitch, from.slice_pitch) == (to.row_pitch, to.slice_pitch);
        if from.start.position() != to.start.position() || !(in_one_piece || same_pitches) {
            self.0.work = Work::Copy { from, to, extent }.relayed_unless_on(device);
        }
        self.0.transfer = Some((name, bytes));
    }

    pub(super) fn set_fill(
        &mut self,
        device: &Arc<LogicalDevice>,
        base: HeldPlace,
        layout: Layout,
        pattern: SmallVec<[u8; 16]>,
    ) {
        let extent = if layout.is_contiguous() { [layout.bytes(), 1, 1] } else { layout.extent };
        self.0.work = Work::Fill { to: layout.at(base), extent, pattern }.relayed_unless_on(device);
        self.0.transfer = Some(("fill", layout.bytes()));
    }

    /// Writes the first contents of a new memory object, before it returns.
    ///
    /// They go to a context's only device. Among several, nothing says yet which will use them, so
    /// they stay with the host.
    pub(crate) fn initialise(
        memory: &Arc<Memory>,
        layout: Layout,
        pointer: HostPointer,
        host_layout: Layout,
    ) -> Result<()> {
        let context = &memory.context;
        let source = context.locate(pointer, host_layout.span().end, ErrorKind::InvalidValue)?;
        let copier = match (context.devices(), source.shared()) {
            ([only], _) => Some(only),
            (_, Some(shared)) if source.host_address().is_none() => Some(&shared.allocator),
            (several, _) => several.iter().find(|device| !device.allocates_its_own()),
        };
        let site = copier.map_or(Site::HOST, |device| context.site_of(device));
        let mut command = Self::new(site, Work::Nothing);
        let place = command.touch_even_if_immutable((memory, layout), true)?;
        command.fetch_memory()?;
        if let Some(device) = copier {
            command.set_copy(device, "write", (source.clone(), host_layout), (place, layout));
            // SAFETY: the command holds the memory object, and `pointer` is good for its contents.
            return command.each_operation(&mut |it| unsafe { device.backend().execute(it) });
        }
        let [from, to] = [source, place].map(|side| side.host_address().expect("it is the host's"));
        for (read, written) in host_layout.rows(0).zip(layout.rows(0)) {
            let (from, to) = (from.offset(read).as_ptr(), to.offset(written).as_ptr());
            // SAFETY: as above, and the two boxes have the same extent.
            unsafe { to.copy_from(from, layout.extent[0] as usize) };
        }
        Ok(())
    }

    pub(super) fn host_transfer(
        queue: &Queue,
        direction: Direction,
        part: Part<'_>,
        (pointer, host_layout): (HostPointer, Layout),
    ) -> Result<Self> {
        let writes = direction == Direction::Write;
        let mut command = Self::nothing(queue);
        let object = (command.touch(part, writes)?, part.1);
        part.0.flags.require_host_access(!writes, writes)?;
        ensure!(
            pointer.address().0.checked_add(host_layout.span().end).is_some(),
            InvalidValue,
            "the host memory would end past the address space"
        );
        let host = (command.reach(queue, pointer, host_layout.span().end)?, host_layout);
        match direction {
            Direction::Read => command.set_copy(&queue.device, "read", object, host),
            Direction::Write => command.set_copy(&queue.device, "write", host, object),
        }
        Ok(command)
    }

    pub(super) fn object_copy(queue: &Queue, from: Part<'_>, to: Part<'_>) -> Result<Self> {
        let mut command = Self::nothing(queue);
        let (source, destination) = (command.touch(from, false)?, command.touch(to, true)?);
        let ((space, start), (other_space, other_start)) =
            (source.position(), destination.position());
        ensure!(
            space != other_space || !from.1.overlaps(start, to.1, other_start),
            MemCopyOverlap,
            "the source at byte {} and the destination at byte {} overlap",
            from.1.start,
            to.1.start
        );
        command.set_copy(&queue.device, "copy", (source, from.1), (destination, to.1));
        Ok(command)
    }

    pub(super) fn object_fill(
        queue: &Queue,
        to: Part<'_>,
        pattern: SmallVec<[u8; 16]>,
    ) -> Result<Self> {
        let mut command = Self::nothing(queue);
        let place = command.touch(to, true)?;
        command.set_fill(&queue.device, place, to.1, pattern);
        Ok(command)
    }
}

/// Checks that whole patterns fill `bytes` bytes from `start` on.
pub(super) fn require_pattern(pattern: &[u8], start: u64, bytes: u64) -> Result<()> {
    let length = pattern.len();
    ensure!(
        length.is_power_of_two() && length <= MAX_PATTERN_BYTES,
        InvalidValue,
        "the pattern's size {length} is not a power of two up to {MAX_PATTERN_BYTES}"
    );
    ensure!(
        (start | bytes).is_multiple_of(length as u64),
        InvalidValue,
        "the start {start} and the size {bytes} must be multiples of the pattern's {length} bytes"
    );
    Ok(())
}
