//! Commands on memory that is named by address: SVM, USM, and the application's own.

use super::transfer::require_pattern;
use super::{Command, Layout, Work};
use crate::device::SharedMemory;
use crate::memory::{HeldPlace, SharedKind};
use crate::{ErrorKind, HostPointer, Queue, Result, ensure};

impl Queue {
    /// Refuses unless the queue's device has at least this level.
    pub fn require_shared_memory(&self, needed: SharedMemory) -> Result<()> {
        let properties = self.device.properties();
        properties.shared_memory.require(needed, &properties.name)
    }
}

impl Command {
    /// The place of `bytes` bytes at `pointer`. If they lie in an allocation, the command holds it.
    pub(super) fn reach(
        &mut self,
        queue: &Queue,
        pointer: HostPointer,
        bytes: u64,
    ) -> Result<HeldPlace> {
        Layout::linear(pointer.address().0, bytes.max(1))?;
        let place = queue.context.locate(pointer, bytes, ErrorKind::InvalidValue)?;
        self.0.shared.extend(place.shared().cloned());
        Ok(place)
    }

    pub fn copy_shared(
        queue: &Queue,
        from: HostPointer,
        to: HostPointer,
        bytes: u64,
    ) -> Result<Self> {
        queue.require_shared_memory(SharedMemory::DeviceOnly)?;
        let mut command = Self::nothing(queue);
        let places = (command.reach(queue, from, bytes)?, command.reach(queue, to, bytes)?);
        ensure!(
            from.address().0.abs_diff(to.address().0) >= bytes,
            MemCopyOverlap,
            "the {bytes} bytes at {} overlap those at {}",
            from.address(),
            to.address()
        );
        if bytes > 0 {
            let layout = Layout::linear(0, bytes)?;
            command.set_copy(&queue.device, "copy", (places.0, layout), (places.1, layout));
        }
        Ok(command)
    }

    pub fn fill_shared(queue: &Queue, to: HostPointer, pattern: &[u8], bytes: u64) -> Result<Self> {
        queue.require_shared_memory(SharedMemory::DeviceOnly)?;
        require_pattern(pattern, to.address().0, bytes)?;
        let mut command = Self::nothing(queue);
        let place = command.reach(queue, to, bytes)?;
        ensure!(
            place.shared().is_some() || queue.device.reaches(place.place()),
            InvalidValue,
            "{} is not in an allocation that the device reaches",
            to.address()
        );
        if bytes > 0 {
            command.set_fill(&queue.device, place, Layout::linear(0, bytes)?, pattern.into());
        }
        Ok(command)
    }

    /// The host reaches the bytes anyway, and they come to its side as it touches them.
    pub fn map_shared(queue: &Queue, pointer: HostPointer, bytes: u64) -> Result<Self> {
        let command = Self::mention_shared(queue, pointer, bytes)?;
        if let Some(shared) = command.0.shared.first() {
            shared.mapped.lock().insert(pointer.address(), bytes);
        }
        Ok(command)
    }

    /// Sends the mapped bytes back at once, if the device has a memory of its own.
    pub fn unmap_shared(queue: &Queue, pointer: HostPointer) -> Result<Self> {
        queue.require_shared_memory(SharedMemory::DeviceOnly)?;
        let mut command = Self::nothing(queue);
        let place = command.reach(queue, pointer, 0)?;
        let mapped = place.shared().and_then(|it| it.mapped.lock().remove(&pointer.address()));
        if let Some(bytes) = mapped.filter(|_| queue.device.allocates_its_own()) {
            command.0.work = Work::Prefetch { parts: vec![(place, bytes)], to_host: false };
        }
        Ok(command)
    }

    /// Checks a range that needs no work, such as one that is advised about.
    pub fn mention_shared(queue: &Queue, pointer: HostPointer, bytes: u64) -> Result<Self> {
        queue.require_shared_memory(SharedMemory::DeviceOnly)?;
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
        queue.require_shared_memory(SharedMemory::DeviceOnly)?;
        let mut command = Self::nothing(queue);
        let mut movable = Vec::new();
        for &(pointer, bytes) in parts {
            let place = command.reach(queue, pointer, bytes)?;
            if let Some(shared) = place.shared()
                && matches!(shared.kind, SharedKind::Svm | SharedKind::Shared(_))
            {
                let whole = (HeldPlace::within(shared.clone(), 0), shared.size);
                movable.push(if bytes == 0 { whole } else { (place, bytes) });
            }
        }
        command.0.transfer = Some(("migrate", movable.iter().map(|(_, bytes)| bytes).sum()));
        command.0.work = Work::Prefetch { parts: movable, to_host };
        Ok(command)
    }
}
