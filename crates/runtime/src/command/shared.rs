//! Commands on memory that is named by address: SVM, USM, and the application's own.

use super::transfer::require_pattern;
use super::{Command, Layout, Work};
use crate::device::{Place, SharedMemory};
use crate::memory::{SharedKind, Site};
use crate::{ErrorKind, HostPointer, Queue, Result, ensure};

impl Queue {
    pub fn require_shared_memory(&self) -> Result<()> {
        let properties = self.device.properties();
        ensure!(
            properties.shared_memory > SharedMemory::None,
            InvalidOperation,
            "{} shares no addresses with the host",
            properties.name
        );
        Ok(())
    }
}

impl Command {
    /// The place of `bytes` bytes at `pointer`. If they lie in an allocation, the command holds it.
    pub(super) fn reach(
        &mut self,
        queue: &Queue,
        pointer: HostPointer,
        bytes: u64,
    ) -> Result<Place> {
        let address = pointer.address();
        Layout::linear(address, bytes.max(1))?;
        let Some(shared) = queue.context.shared.find(address) else { return Ok(pointer.place()) };
        shared.require_extent(address, bytes, ErrorKind::InvalidValue)?;
        let on_cpu = matches!(&shared.kind, SharedKind::Device(owner) if owner.is_cpu());
        if !on_cpu {
            shared.require_reachable(&queue.device)?;
        }
        self.0.shared.push(shared);
        Ok(Place { address, pageable: on_cpu })
    }

    pub fn copy_shared(
        queue: &Queue,
        from: HostPointer,
        to: HostPointer,
        bytes: u64,
    ) -> Result<Self> {
        queue.require_shared_memory()?;
        let mut command = Self::nothing(queue);
        let places = (command.reach(queue, from, bytes)?, command.reach(queue, to, bytes)?);
        ensure!(
            from.address().abs_diff(to.address()) >= bytes,
            MemCopyOverlap,
            "the {bytes} bytes at {:#x} overlap those at {:#x}",
            from.address(),
            to.address()
        );
        if bytes > 0 {
            let layout = Layout::linear(0, bytes)?;
            command.set_copy("copy", (places.0, layout), (places.1, layout));
        }
        Ok(command)
    }

    pub fn fill_shared(queue: &Queue, to: HostPointer, pattern: &[u8], bytes: u64) -> Result<Self> {
        queue.require_shared_memory()?;
        require_pattern(pattern, to.address(), bytes)?;
        let mut command = Self::nothing(queue);
        let place = command.reach(queue, to, bytes)?;
        ensure!(
            !place.pageable || queue.site == Site::HOST,
            InvalidValue,
            "{:#x} is not in an allocation that the device reaches",
            to.address()
        );
        if bytes > 0 {
            command.set_fill(place, Layout::linear(0, bytes)?, pattern.into());
        }
        Ok(command)
    }

    /// Checks a range that needs no work: one that is mapped, unmapped or advised about.
    pub fn mention_shared(queue: &Queue, pointer: HostPointer, bytes: u64) -> Result<Self> {
        queue.require_shared_memory()?;
        let mut command = Self::nothing(queue);
        command.reach(queue, pointer, bytes)?;
        Ok(command)
    }

    /// A size of 0 means the whole allocation that the pointer lies in.
    pub fn migrate_shared(
        queue: &Queue,
        parts: &[(HostPointer, u64)],
        to_host: bool,
    ) -> Result<Self> {
        queue.require_shared_memory()?;
        let mut command = Self::nothing(queue);
        let mut ranges = Vec::new();
        for &(pointer, bytes) in parts {
            let known = command.0.shared.len();
            let address = command.reach(queue, pointer, bytes)?.address;
            if let Some(shared) = command.0.shared.get(known)
                && matches!(shared.kind, SharedKind::Svm | SharedKind::Shared(_))
            {
                let whole = shared.start..shared.start + shared.size;
                ranges.push(if bytes == 0 { whole } else { address..address + bytes });
            }
        }
        command.0.transfer = Some(("migrate", ranges.iter().map(|it| it.end - it.start).sum()));
        command.0.work = Work::Prefetch { ranges, to_host };
        Ok(command)
    }
}
