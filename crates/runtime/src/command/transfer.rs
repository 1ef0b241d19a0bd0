//! What copies and fills have in common, whatever holds the bytes.

use super::{Command, Layout, Work};
use crate::device::Place;
use crate::memory::{Effect, Memory};
use crate::{HostPointer, Queue, Result, ensure};
use smallvec::SmallVec;
use std::sync::Arc;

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
    fn touch(&mut self, (memory, layout): Part<'_>, writes: bool) -> Result<Place> {
        let effect = match (writes, layout.is_contiguous()) {
            (false, _) => Effect::Read,
            (true, true) => Effect::Overwrite,
            (true, false) => Effect::Modify,
        };
        self.add_use(memory.clone(), memory.require_range(layout.span())?, effect)
    }

    pub(super) fn set_copy(
        &mut self,
        name: &'static str,
        from: (Place, Layout),
        to: (Place, Layout),
    ) {
        let bytes = from.1.bytes();
        let in_one_piece = from.1.is_contiguous() && to.1.is_contiguous();
        let extent = if in_one_piece { [bytes, 1, 1] } else { from.1.extent };
        let (from, to) = (from.1.at(from.0), to.1.at(to.0));
        // Programs read a `CL_MEM_USE_HOST_PTR` buffer into its own memory.
        let same_pitches = (from.row_pitch, from.slice_pitch) == (to.row_pitch, to.slice_pitch);
        if from.start.address != to.start.address || !(in_one_piece || same_pitches) {
            self.0.work = Work::Copy { from, to, extent };
        }
        self.0.transfer = Some((name, bytes));
    }

    pub(super) fn set_fill(&mut self, base: Place, layout: Layout, pattern: SmallVec<[u8; 16]>) {
        let extent = if layout.is_contiguous() { [layout.bytes(), 1, 1] } else { layout.extent };
        self.0.work = Work::Fill { to: layout.at(base), extent, pattern };
        self.0.transfer = Some(("fill", layout.bytes()));
    }

    /// Writes the first contents of a new memory object, before it returns.
    pub(crate) fn initialise(
        memory: &Arc<Memory>,
        layout: Layout,
        pointer: HostPointer,
        host_layout: Layout,
    ) -> Result<()> {
        let context = &memory.context;
        let cpu = context.devices().iter().find(|device| device.is_cpu());
        let device = cpu.unwrap_or(&context.devices()[0]);
        let mut command = Self::new(context.site_of(device), Work::Nothing);
        let place = command.touch((memory, layout), true)?;
        command.set_copy("write", (pointer.place(), host_layout), (place, layout));
        command.fetch_memory()?;
        // SAFETY: the command holds the memory object, and `pointer` is good for its contents.
        command.each_operation(&mut |operation| unsafe { device.backend().execute(operation) })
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
            pointer.address().checked_add(host_layout.span().end).is_some(),
            InvalidValue,
            "the host memory would end past the address space"
        );
        let host = (command.reach(queue, pointer, host_layout.span().end)?, host_layout);
        match direction {
            Direction::Read => command.set_copy("read", object, host),
            Direction::Write => command.set_copy("write", host, object),
        }
        Ok(command)
    }

    pub(super) fn object_copy(queue: &Queue, from: Part<'_>, to: Part<'_>) -> Result<Self> {
        let mut command = Self::nothing(queue);
        let (source, destination) = (command.touch(from, false)?, command.touch(to, true)?);
        ensure!(
            !from.1.overlaps(source.address, to.1, destination.address),
            MemCopyOverlap,
            "the source at byte {} and the destination at byte {} overlap",
            from.1.start,
            to.1.start
        );
        command.set_copy("copy", (source, from.1), (destination, to.1));
        Ok(command)
    }

    pub(super) fn object_fill(
        queue: &Queue,
        to: Part<'_>,
        pattern: SmallVec<[u8; 16]>,
    ) -> Result<Self> {
        let mut command = Self::nothing(queue);
        let place = command.touch(to, true)?;
        command.set_fill(place, to.1, pattern);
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
