//! Memory that another API has exported: `cl_khr_external_memory`.
//!
//! A dma-buf's pages are mapped, and serve as the host's copy. So the CPU works in them, and a device
//! with memory of its own gets the bytes after an acquire, and gives them back at the release.

use super::{Effect, ImageRequest, Memory, MemoryFlags, MemoryRequest, Owner, Shape, Site};
use crate::command::Command;
use crate::{
    Error, ErrorKind, Event, HostPointer, LogicalDevice, Queue, Result, Submission, bail, ensure,
    error,
};
use sorrel_sys::imported::{Offered, SharedPages};
use std::sync::Arc;

/// A kind of descriptor that stands for memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemoryFile {
    DmaBuf,
    /// Only the driver that made it can read it.
    Opaque,
}

/// What the application says about memory to import.
pub struct Import {
    pub kind: MemoryFile,
    pub descriptor: i32,
    /// Those whose queues may acquire it. With none, all may.
    pub devices: Vec<Arc<LogicalDevice>>,
}

pub(crate) struct External {
    pub(super) home: Home,
    pub(super) devices: Vec<Arc<LogicalDevice>>,
}

/// The copy that the other API sees.
pub(super) enum Home {
    Host(SharedPages),
    Device { site: Site, offered: Offered },
}

impl Home {
    fn exchange(&self, memory: &Memory, acquires: bool) -> Result<()> {
        let fetch = |site| memory.fetch(site, &(0..memory.size), Effect::of_exchange(acquires));
        match self {
            Self::Device { site, .. } => fetch(*site),
            Self::Host(pages) => {
                fetch(Site::HOST)?;
                pages.announce(acquires).map_err(|cause| {
                    error!(OutOfResources, "the dma-buf's exporter refuses access: {cause}")
                })
            }
        }
    }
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

    /// `make` makes the object. A dma-buf's mapped pages pass for memory of the application's.
    fn import(
        request: MemoryRequest<'_>,
        Import { kind, descriptor, devices }: Import,
        too_large: ErrorKind,
        make: impl FnOnce(MemoryRequest<'_>, MemoryFlags) -> Result<Self>,
    ) -> Result<Self> {
        devices.iter().try_for_each(|device| request.context.require_device(device))?;
        let mut flags = MemoryFlags::for_import(request.flags)?;
        ensure!(request.pointer.is_none(), InvalidHostPtr, "imported memory takes no host pointer");
        if kind == MemoryFile::Opaque {
            return make(request, flags)?.over_opaque(descriptor, devices);
        }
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
        Ok(memory.standing_for(Owner::External(External { home: Home::Host(pages), devices })))
    }

    fn adopting(self: Arc<Self>) -> Result<Arc<Self>> {
        match &self.external()?.home {
            Home::Host(pages) => pages.adopt(),
            Home::Device { offered, .. } => offered.close(),
        }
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
        let mut is_in_place = true;
        for memory in objects {
            let External { home, devices } = memory.external()?;
            is_in_place &= matches!(*home, Home::Device { site, .. } if site == self.site);
            let is_listed =
                devices.is_empty() || devices.iter().any(|it| Arc::ptr_eq(it, &self.device));
            ensure!(
                is_listed && Arc::ptr_eq(&memory.context, &self.context),
                InvalidCommandQueue,
                "a memory object of the list was not imported for the queue's device and context"
            );
        }
        let command = match is_in_place {
            true => Command::exchange_in_place(self, objects, acquires),
            false => Command::exchange(self, objects, acquires, move |memory, _, _| {
                memory.external()?.home.exchange(memory, acquires)
            })?,
        };
        self.enqueue_exchange(command, objects, acquires, submission)
    }
}
