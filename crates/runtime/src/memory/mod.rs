//! Memory objects: buffers, images and pipes, each a view of some storage.

mod addressed;
mod external;
mod flags;
mod foreign;
mod format;
mod held;
mod image;
mod mipmap;
mod opaque;
mod shared;
mod storage;
mod validity;

pub(crate) use addressed::AddressedBuffers;
pub use external::{Import, MemoryFile};
pub use flags::MemoryFlags;
pub(crate) use foreign::{Foreign, Owner};
pub use format::ImageFormat;
pub(crate) use held::HeldPlace;
pub use image::{Image, ImageRequest, ImageShape, image_limits};
pub(crate) use shared::SharedHeap;
pub use shared::{SharedAllocation, SharedKind};
pub(crate) use storage::{Effect, Site};

use crate::command::{Command, Layout, Mappings};
use crate::device::DeviceAddress;
use crate::sync::Mutex;
use crate::{
    Context, Destructors, ErrorKind, Header, HostPointer, Queue, Result, bail, ensure, error,
};
use addressed::Addresses;
use sorrel_protocol::abi::{ALIGNMENT, PipeHeader};
use std::ops::Range;
use std::sync::Arc;
use storage::Storage;

/// A choice: a packet is a private variable, and the specification asks for 1024 bytes.
pub const MAX_PACKET_BYTES: u32 = 1 << 16;

#[repr(C)]
pub struct Memory {
    pub header: Header,
    /// They run before the storage is freed, and before the parent's.
    pub destructors: Destructors,
    pub shape: Shape,
    pub flags: MemoryFlags,
    pub size: u64,
    /// The application's memory at this object's first byte, under `CL_MEM_USE_HOST_PTR`.
    pub host_pointer: Option<HostPointer>,
    pub given_properties: Vec<u64>,
    /// They are withdrawn before the storage is freed.
    addresses: Option<Addresses>,
    storage: Arc<Storage>,
    /// Where the object starts in the storage.
    offset: u64,
    pub(crate) mappings: Mutex<Mappings>,
    /// Present if the bytes are shared with another API.
    pub(crate) foreign: Option<Arc<Foreign>>,
    /// The object that this one is a view of.
    pub parent: Option<Arc<Memory>>,
    pub context: Arc<Context>,
}

pub enum Shape {
    Buffer,
    Image(Box<Image>),
    Pipe { packet_bytes: u32, capacity: u32 },
}

/// What the application says about any new buffer or image.
pub struct MemoryRequest<'a> {
    pub context: &'a Arc<Context>,
    pub flags: u64,
    pub pointer: Option<HostPointer>,
    pub given_properties: Vec<u64>,
}

impl Memory {
    /// An object with storage of its own. `too_large` is the error for a size past the limit.
    pub(crate) fn root(
        request: MemoryRequest<'_>,
        flags: MemoryFlags,
        shape: Shape,
        size: u64,
        too_large: ErrorKind,
    ) -> Result<Self> {
        let MemoryRequest { context, pointer, given_properties, .. } = request;
        context.require_allocatable(size, too_large)?;
        let host_pointer = pointer.filter(|_| flags.contains(MemoryFlags::USE_HOST_PTR));
        let wants_mapping = flags.contains(MemoryFlags::ALLOC_HOST_PTR);
        Ok(Self {
            header: Header::default(),
            destructors: Destructors::default(),
            shape,
            flags,
            size,
            host_pointer,
            given_properties,
            addresses: None,
            storage: Arc::new(Storage::new(context, size, host_pointer, wants_mapping)?),
            offset: 0,
            mappings: Mutex::default(),
            foreign: None,
            parent: None,
            context: context.clone(),
        })
    }

    fn view(self: &Arc<Self>, flags: MemoryFlags, shape: Shape, range: Range<u64>) -> Self {
        Self {
            header: Header::default(),
            destructors: Destructors::default(),
            shape,
            flags,
            size: range.end - range.start,
            host_pointer: self.host_pointer.map(|pointer| pointer.offset(range.start)),
            given_properties: Vec::new(),
            addresses: None,
            storage: self.storage.clone(),
            offset: self.offset + range.start,
            mappings: Mutex::default(),
            foreign: self.foreign.clone(),
            parent: Some(self.clone()),
            context: self.context.clone(),
        }
    }

    /// `has_addresses` is `CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT`.
    pub fn buffer(request: MemoryRequest<'_>, size: u64, has_addresses: bool) -> Result<Arc<Self>> {
        let pointer = request.pointer;
        let flags = MemoryFlags::for_new(request.flags, pointer)?;
        let buffer = Self::root(request, flags, Shape::Buffer, size, ErrorKind::InvalidBufferSize)?;
        let buffer = if has_addresses { buffer.with_addresses()? } else { Arc::new(buffer) };
        if let Some(pointer) = pointer.filter(|_| flags.contains(MemoryFlags::COPY_HOST_PTR)) {
            let all = Layout::linear(0, size)?;
            Command::initialise(&buffer, all, pointer, all)?;
        }
        Ok(buffer)
    }

    pub fn sub_buffer(self: &Arc<Self>, flags: u64, origin: u64, size: u64) -> Result<Arc<Self>> {
        self.require_buffer()?;
        ensure!(self.parent.is_none(), InvalidMemObject, "a sub-buffer cannot have sub-buffers");
        let flags = self.flags.for_view(flags)?;
        ensure!(size > 0, InvalidBufferSize, "a sub-buffer cannot be empty");
        let range = self.require_range(Layout::linear(origin, size)?.span())?;
        ensure!(
            origin.is_multiple_of(ALIGNMENT as u64),
            MisalignedSubBufferOffset,
            "the sub-buffer's origin {origin} is not a multiple of {ALIGNMENT} bytes"
        );
        Ok(Arc::new(self.view(flags, Shape::Buffer, range)))
    }

    pub fn pipe(
        context: &Arc<Context>,
        flags: u64,
        packet_bytes: u32,
        capacity: u32,
    ) -> Result<Arc<Self>> {
        context.require_feature("__opencl_c_pipes", "pipes")?;
        let only = MemoryFlags::READ_WRITE | MemoryFlags::HOST_NO_ACCESS;
        let flags = Some(MemoryFlags::parse(flags, only)?).filter(|flags| !flags.is_empty());
        ensure!(
            (1..=MAX_PACKET_BYTES).contains(&packet_bytes) && capacity > 0,
            InvalidPipeSize,
            "a pipe needs packets of 1 to {MAX_PACKET_BYTES} bytes and room for one, \
             not {capacity} packets of {packet_bytes} bytes"
        );
        let shape = Shape::Pipe { packet_bytes, capacity };
        let (packet_bytes, capacity) = (u64::from(packet_bytes), u64::from(capacity));
        let header_bytes = size_of::<PipeHeader>() as u64;
        let size = header_bytes + packet_bytes * capacity;
        let request = MemoryRequest { context, flags: 0, pointer: None, given_properties: vec![] };
        let too_large = ErrorKind::MemObjectAllocationFailure;
        let pipe = Arc::new(Self::root(request, flags.unwrap_or(only), shape, size, too_large)?);

        let mut header = [0u64; size_of::<PipeHeader>() / 8];
        header[std::mem::offset_of!(PipeHeader, packet_bytes) / 8] = packet_bytes;
        header[std::mem::offset_of!(PipeHeader, capacity) / 8] = capacity;
        let start = Layout::linear(0, header_bytes)?;
        // SAFETY: `header` has `header_bytes` bytes, and the copy has ended when the call returns.
        Command::initialise(&pipe, start, unsafe { HostPointer::to(&header) }, start)?;
        Ok(pipe)
    }

    pub(crate) fn require_buffer(&self) -> Result<()> {
        match self.shape {
            Shape::Buffer => Ok(()),
            _ => bail!(InvalidMemObject, "the memory object is not a buffer"),
        }
    }

    pub fn as_image(&self) -> Result<&Image> {
        match &self.shape {
            Shape::Image(image) => Ok(image),
            _ => Err(error!(InvalidMemObject, "the memory object is not an image")),
        }
    }

    pub(crate) fn require_range(&self, range: Range<u64>) -> Result<Range<u64>> {
        ensure!(
            range.end <= self.size,
            InvalidValue,
            "the bytes {range:?} end past the buffer's {} bytes",
            self.size
        );
        Ok(range)
    }

    /// A sub-buffer's origin in its parent, and 0 for anything else.
    pub fn origin(&self) -> u64 {
        if matches!(self.shape, Shape::Buffer) { self.offset } else { 0 }
    }

    pub fn map_count(&self) -> usize {
        self.mappings.lock().count()
    }

    pub fn uses_svm_pointer(&self) -> bool {
        let shared = self.host_pointer.and_then(|it| self.context.shared.find(it.address()));
        shared.is_some_and(|shared| matches!(shared.kind, SharedKind::Svm))
    }

    /// Where the object's first byte is in `site`, for a queue that works in `user`.
    pub(crate) fn place(&self, site: Site, user: Site) -> Result<HeldPlace> {
        self.storage.with_start(site, user, |start| start.clone().offset(self.offset))
    }

    /// Where the kernels of a queue reach the object's first byte.
    pub(crate) fn address_on(&self, queue: &Queue) -> Result<DeviceAddress> {
        let look = |start: &HeldPlace| queue.device.address_of(start.place().offset(self.offset));
        self.storage.with_start(queue.site, queue.site, look)?
    }

    pub(crate) fn fetch(&self, site: Site, range: &Range<u64>, effect: Effect) -> Result<()> {
        if let Some(foreign) = self.foreign.as_ref().filter(|_| effect != Effect::Read) {
            foreign.is_changed.store(true, std::sync::atomic::Ordering::Relaxed);
        }
        self.storage.fetch(site, &(self.offset + range.start..self.offset + range.end), effect)
    }
}

impl Context {
    fn require_allocatable(&self, size: u64, kind: ErrorKind) -> Result<()> {
        let limit = self.most(|device| device.max_allocation_bytes);
        if (1..=limit).contains(&size) {
            return Ok(());
        }
        let message =
            format!("a size of {size} bytes is outside the device's range of 1 to {limit}");
        Err(crate::Error::new(kind, message))
    }
}
