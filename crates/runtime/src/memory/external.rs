//! Memory that another API has exported as a dma-buf: `cl_khr_external_memory_dma_buf`.
//!
//! Its pages are mapped, and serve as the host's copy. So the CPU works in them, and a device with
//! memory of its own gets the bytes after an acquire, and gives them back at the release.

use super::{Effect, ImageRequest, Memory, MemoryFlags, MemoryRequest, Owner, Shape};
use crate::command::Command;
use crate::{
    Error, ErrorKind, Event, HostPointer, LogicalDevice, Queue, Result, Submission, bail, ensure,
    error,
};
use sorrel_sys::imported::{Offered, SharedPages};
use std::sync::Arc;

/// What the application says about memory to import.
pub struct Import {
    pub descriptor: i32,
    /// Those whose queues may acquire it. With none, all may.
    pub devices: Vec<Arc<LogicalDevice>>,
}

pub(crate) struct External {
    pages: SharedPages,
    devices: Vec<Arc<LogicalDevice>>,
}

impl Memory {
    pub fn imported_buffer(
        request: MemoryRequest<'_>,
        size: u64,
        has_addresses: bool,
        import: Import,
    ) -> Result<Arc<Self>> {
        let too_large = ErrorKind::InvalidBufferSize;
        let buffer = Self::import(request, import, too_large, |request, flags| {
            Self::root(request, flags, Shape::Buffer, size, too_large)
        })?;
        (if has_addresses { buffer.with_addresses()? } else { Arc::new(buffer) }).adopting()
    }

    /// The pixels lie in rows, with the pitches that the request gives.
    pub fn imported_image(request: ImageRequest<'_>, import: Import) -> Result<Arc<Self>> {
        let ImageRequest { memory, format, shape, parent } = request;
        ensure!(
            parent.is_none() && !shape.is_mipmapped(),
            InvalidImageDescriptor,
            "an imported image has no mipmaps, and is not over another memory object"
        );
        let image = Self::import(memory, import, ErrorKind::InvalidImageSize, |request, flags| {
            Self::image_with_own_storage(request, flags, format, shape)
        })?;
        Arc::new(image).adopting()
    }

    /// `make` makes the object over memory of the application's, which the mapped pages pass for.
    fn import(
        request: MemoryRequest<'_>,
        Import { descriptor, devices }: Import,
        too_large: ErrorKind,
        make: impl FnOnce(MemoryRequest<'_>, MemoryFlags) -> Result<Self>,
    ) -> Result<Self> {
        devices.iter().try_for_each(|device| request.context.require_device(device))?;
        let mut flags = MemoryFlags::for_import(request.flags)?;
        ensure!(request.pointer.is_none(), InvalidHostPtr, "imported memory takes no host pointer");
        let map =
            |must_write| Offered::new(descriptor).and_then(|it| SharedPages::map(it, must_write));
        let mut pages = map(true);
        if pages.is_err() && !flags.allows_any_write() {
            // The other flags would still let a copy or a fill write.
            (pages, flags) = (map(false), flags | MemoryFlags::IMMUTABLE_EXT);
        }
        let pages = pages.map_err(|cause| {
            error!(InvalidProperty, "the dma-buf {descriptor} cannot be mapped: {cause}")
        })?;
        // SAFETY: the object keeps the pages, and is refused below if it is larger than they are.
        let pointer = unsafe { HostPointer::at(pages.start()) };
        let mut memory =
            make(MemoryRequest { pointer, ..request }, flags | MemoryFlags::USE_HOST_PTR)?;
        let (needed, length) = (memory.size, pages.length() as u64);
        if needed > length {
            return Err(Error::new(
                too_large,
                format!("the object needs {needed} bytes, and the dma-buf has {length}"),
            ));
        }
        (memory.flags, memory.host_pointer) = (flags, None);
        Ok(memory.standing_for(Owner::External(External { pages, devices })))
    }

    fn adopting(self: Arc<Self>) -> Result<Arc<Self>> {
        self.external()?.pages.adopt();
        Ok(self)
    }

    fn external(&self) -> Result<&External> {
        match self.owner() {
            Some(Owner::External(external)) => Ok(external),
            _ => bail!(InvalidMemObject, "the memory object was not made from an external handle"),
        }
    }
}

impl Queue {
    /// Acquires imported objects, or releases them.
    pub fn exchange_external(
        self: &Arc<Self>,
        objects: &[&Arc<Memory>],
        acquires: bool,
        submission: Submission<'_>,
    ) -> Result<Option<Arc<Event>>> {
        for memory in objects {
            let devices = &memory.external()?.devices;
            let is_listed =
                devices.is_empty() || devices.iter().any(|it| Arc::ptr_eq(it, &self.device));
            ensure!(
                is_listed && Arc::ptr_eq(&memory.context, &self.context),
                InvalidCommandQueue,
                "a memory object of the list was not imported for the queue's device and context"
            );
        }
        let command = Command::exchange(self, objects, acquires, move |memory, _, host| {
            host.fetch(memory, if acquires { Effect::Overwrite } else { Effect::Read })?;
            let announced = memory.external()?.pages.announce(acquires);
            announced.map_err(|cause| {
                error!(OutOfResources, "the dma-buf's exporter refuses access: {cause}")
            })
        })?;
        self.enqueue_exchange(command, objects, acquires, submission)
    }
}
