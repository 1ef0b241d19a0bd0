//! Images: pixels in rows, in storage of their own or in that of a buffer or another image.

use super::{ImageFormat, Memory, MemoryFlags, MemoryRequest, Shape, Site};
use crate::command::{Command, Layout};
use crate::device::{
    Allocation, DeviceAddress, HostAddress, ImageTextures, MemoryKind, Operation, Place,
};
use crate::sync::Mutex;
use crate::{Context, ErrorKind, Queue, Result, bail, ensure};
use sorrel_protocol::abi::{ImageDescriptor, Textures};
use sorrel_protocol::metadata::ImageType;
use std::sync::Arc;

/// The most pixels along each side. Images are plain memory, so these are a choice: each is at
/// least the specification's minimum, and keeps a coordinate exact in a `float` or an `int`.
pub mod image_limits {
    pub const SIDE_3D: u64 = 1 << 12;
    pub const LAYERS: u64 = 1 << 11;
    pub const BUFFER_PIXELS: u64 = 1 << 27;

    /// Programs expect to get a square of 4-byte pixels that takes up to a quarter of the memory.
    /// Where no buffer can be so large, the side is halved.
    pub fn side_2d(device: &crate::device::Properties) -> u64 {
        const SIDE: u64 = 1 << 15;
        let expected_bytes = (device.memory_bytes / 4).min(4 * SIDE * SIDE);
        if device.max_allocation_bytes < expected_bytes { SIDE / 2 } else { SIDE }
    }
}

/// A `cl_image_desc`, without its memory object. Fields that the type lacks may hold anything.
#[derive(Clone, Copy, Debug)]
pub struct ImageShape {
    pub kind: ImageType,
    pub width: u64,
    pub height: u64,
    pub depth: u64,
    pub layers: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
    /// Both 0 and 1 mean that there is no mipmap.
    pub levels: u32,
}

pub struct ImageRequest<'a> {
    pub memory: MemoryRequest<'a>,
    pub format: ImageFormat,
    pub shape: ImageShape,
    /// The buffer or image whose bytes the new image shows.
    pub parent: Option<&'a Arc<Memory>>,
}

pub struct Image {
    pub format: ImageFormat,
    /// Fields that the type lacks are 0.
    pub shape: ImageShape,
    /// The kernels' view of the image, in each memory that has needed it.
    descriptors: Mutex<Vec<Descriptor>>,
}

struct Descriptor {
    site: Site,
    allocation: Box<dyn Allocation>,
    contents: ImageDescriptor,
    _textures: Option<Box<dyn ImageTextures>>,
}

impl ImageShape {
    /// The size along each coordinate of an origin or region.
    pub(crate) fn extent(&self) -> [u64; 3] {
        match self.kind {
            ImageType::D1 | ImageType::D1Buffer => [self.width, 1, 1],
            ImageType::D1Array => [self.width, self.layers, 1],
            ImageType::D2 | ImageType::D2Depth => [self.width, self.height, 1],
            ImageType::D2Array | ImageType::D2ArrayDepth => [self.width, self.height, self.layers],
            ImageType::D3 => [self.width, self.height, self.depth],
        }
    }

    pub(crate) fn has_slices(&self) -> bool {
        matches!(self.kind, ImageType::D1Array | ImageType::D2Array | ImageType::D3)
    }

    /// Zeroes the fields that the type lacks, and checks the others against the limits.
    fn checked(self, side_2d: u64) -> Result<Self> {
        use image_limits::{BUFFER_PIXELS, LAYERS, SIDE_3D};
        let limits = match self.kind {
            ImageType::D1 => [side_2d, 0, 0, 0],
            ImageType::D1Buffer => [BUFFER_PIXELS, 0, 0, 0],
            ImageType::D1Array => [side_2d, 0, 0, LAYERS],
            ImageType::D2 | ImageType::D2Depth => [side_2d, side_2d, 0, 0],
            ImageType::D2Array | ImageType::D2ArrayDepth => [side_2d, side_2d, 0, LAYERS],
            ImageType::D3 => [SIDE_3D, SIDE_3D, SIDE_3D, 0],
        };
        let mut sides = [self.width, self.height, self.depth, self.layers];
        let names = ["width", "height", "depth", "array size"];
        for ((side, limit), name) in sides.iter_mut().zip(limits).zip(names) {
            *side = if limit == 0 { 0 } else { *side };
            ensure!(*side > 0 || limit == 0, InvalidImageDescriptor, "the image's {name} is 0");
            ensure!(*side <= limit, InvalidImageSize, "the image's {name} {side} is over {limit}");
        }
        let [width, height, depth, layers] = sides;
        let shape = Self { width, height, depth, layers, ..self };
        shape.require_levels().map(|()| shape)
    }

    /// Replaces pitches of 0 by the smallest that fit, and checks the others.
    fn with_pitches(self, row_pitch: u64, slice_pitch: u64, pixel: u64) -> Result<Self> {
        let row = self.width * pixel;
        let row_pitch = if row_pitch == 0 { row } else { row_pitch };
        ensure!(
            row_pitch >= row && row_pitch.is_multiple_of(pixel),
            InvalidImageDescriptor,
            "the row pitch {row_pitch} must be at least {row}, in whole pixels of {pixel} bytes"
        );
        if !self.has_slices() {
            return Ok(Self { row_pitch, slice_pitch: 0, ..self });
        }
        let slice = row_pitch.saturating_mul(self.height.max(1));
        let slice_pitch = if slice_pitch == 0 { slice } else { slice_pitch };
        ensure!(
            slice_pitch >= slice && slice_pitch.is_multiple_of(row_pitch),
            InvalidImageDescriptor,
            "the slice pitch {slice_pitch} must be at least {slice}, \
             in whole rows of {row_pitch} bytes"
        );
        Ok(Self { row_pitch, slice_pitch, ..self })
    }

    fn bytes(&self) -> u64 {
        self.each_level().map(|(level, _)| level.level_bytes()).fold(0, u64::saturating_add)
    }

    /// The bytes of the first level.
    pub(super) fn level_bytes(&self) -> u64 {
        match self.has_slices() {
            true => self.slice_pitch.saturating_mul(self.depth.max(self.layers)),
            false => self.row_pitch.saturating_mul(self.height.max(1)),
        }
    }

    /// The bytes between steps of the second and of the third coordinate.
    fn strides(&self) -> [u64; 2] {
        match self.kind {
            ImageType::D1Array => [self.slice_pitch, 0],
            _ => [self.row_pitch, self.slice_pitch],
        }
    }

    /// A box of pixels, where the first pixel is at the byte `start`.
    fn layout(
        &self,
        start: u64,
        [x, y, z]: [u64; 3],
        region: [u64; 3],
        pixel: u64,
    ) -> Result<Layout> {
        let [width, rows, slices] = region;
        Layout::new([start + x * pixel, y, z], [width * pixel, rows, slices], self.strides())
    }
}

impl Image {
    /// The bytes of a box of pixels.
    pub(crate) fn layout(&self, origin: [u64; 4], region: [u64; 3]) -> Result<Layout> {
        let (level, start, origin) = self.level_at(origin)?;
        let extent = level.extent();
        let fits = |axis: usize| {
            region[axis] > 0 && origin[axis].saturating_add(region[axis]) <= extent[axis]
        };
        ensure!(
            (0..3).all(fits),
            InvalidValue,
            "the region {region:?} at {origin:?} is empty or ends past the image's {extent:?}"
        );
        level.layout(start, origin, region, self.format.pixel_bytes())
    }

    /// The type of the kernel arguments that take this image.
    pub(crate) fn argument_type(&self) -> ImageType {
        match (self.shape.kind, self.format.is_depth()) {
            (ImageType::D2, true) => ImageType::D2Depth,
            (ImageType::D2Array, true) => ImageType::D2ArrayDepth,
            (kind, _) => kind,
        }
    }

    pub(crate) fn format_bits(&self) -> u32 {
        self.format.order << 16 | self.format.data_type
    }

    /// The address of the image's descriptor on a queue's device, where its pixels are at `data`.
    /// With it comes what the descriptor holds.
    pub(crate) fn descriptor(
        &self,
        queue: &Queue,
        data: DeviceAddress,
    ) -> Result<(DeviceAddress, ImageDescriptor)> {
        let mut descriptors = self.descriptors.lock();
        if let Some(known) = descriptors.iter().find(|it| it.site == queue.site) {
            let address = queue.device.address_of(Place::start_of(&*known.allocation))?;
            return Ok((address, known.contents));
        }
        let shape = &self.shape;
        let mut starts = shape.each_level().map(|(_, start)| start);
        let mut descriptor = ImageDescriptor {
            data: data.0,
            row_pitch: shape.row_pitch,
            slice_pitch: if shape.has_slices() { shape.slice_pitch } else { shape.level_bytes() },
            width: shape.width as u32,
            height: shape.height.max(1) as u32,
            depth: shape.depth.max(1) as u32,
            layers: shape.layers.max(1) as u32,
            format: self.format_bits(),
            pixel_bytes: self.format.pixel_bytes() as u32,
            levels: shape.levels.max(1).into(),
            level_starts: std::array::from_fn(|_| starts.next().unwrap_or(0)),
            textures: Textures::default(),
        };
        let textures = queue.backend().textures(&descriptor)?;
        descriptor.textures = textures.as_ref().map(|it| it.fields()).unwrap_or_default();
        let bytes = size_of::<ImageDescriptor>() as u64;
        let allocation = queue.backend().allocate(MemoryKind::Device, bytes, 0)?;
        let source = HostAddress::of(&descriptor);
        let (from, to) = (Place::start_of(&source), Place::start_of(&*allocation));
        // SAFETY: both sides hold `bytes` bytes, and outlive the call.
        unsafe { queue.backend().execute(&Operation::Copy { from, to, bytes }) }?;
        let address = queue.device.address_of(to)?;
        descriptors.push(Descriptor {
            site: queue.site,
            allocation,
            contents: descriptor,
            _textures: textures,
        });
        Ok((address, descriptor))
    }
}

impl Context {
    /// The formats that kernels can use as `flags` say, in images of this type.
    pub fn image_formats(&self, kind: ImageType, flags: MemoryFlags) -> Vec<ImageFormat> {
        let has = |feature| self.devices().iter().any(|device| device.has(feature));
        let reads_and_writes = flags.contains(MemoryFlags::KERNEL_READ_AND_WRITE);
        let writes =
            reads_and_writes || flags.intersects(MemoryFlags::WRITE_ONLY | MemoryFlags::READ_WRITE);
        let is_offered = has("__opencl_c_images")
            && (!reads_and_writes || has("__opencl_c_read_write_images"))
            && (!writes || kind != ImageType::D3 || has("__opencl_c_3d_image_writes"));
        let is_usable = |format: &ImageFormat| {
            is_offered
                && (!format.is_depth() || has("cl_khr_depth_images"))
                && (!format.is_srgb() || !writes || has("cl_khr_srgb_image_writes"))
        };
        ImageFormat::supported(kind).filter(is_usable).collect()
    }
}

impl Memory {
    pub fn image(request: ImageRequest<'_>) -> Result<Arc<Self>> {
        let ImageRequest { memory, format, shape: given, parent } = request;
        memory.context.require_feature("__opencl_c_images", "images")?;
        format.require_supported(given.kind)?;
        let shape = given.checked(memory.context.most(image_limits::side_2d))?;
        let pixel = format.pixel_bytes();
        let pitched = shape.with_pitches(given.row_pitch, given.slice_pitch, pixel);
        if shape.is_mipmapped() {
            // The specification rules depth images out too, but the Khronos suite makes them.
            ensure!(
                parent.is_none(),
                InvalidImageDescriptor,
                "an image over another memory object cannot have mipmaps"
            );
            ensure!(
                memory.pointer.is_none(),
                InvalidHostPtr,
                "an image with mipmaps takes no host pointer"
            );
        }
        if let Some(parent) = parent {
            return parent.image_view(memory, format, pitched?);
        }
        ensure!(
            shape.kind != ImageType::D1Buffer,
            InvalidImageDescriptor,
            "a 1D image buffer needs a buffer"
        );
        let pointer = memory.pointer;
        let flags = MemoryFlags::for_new(memory.flags, pointer)?;
        ensure!(
            pointer.is_some() || (given.row_pitch == 0 && given.slice_pitch == 0),
            InvalidImageDescriptor,
            "an image without a host pointer takes no pitches"
        );
        let pitched = pitched?;
        let in_place = flags.contains(MemoryFlags::USE_HOST_PTR);
        let own = if in_place { pitched } else { shape.with_pitches(0, 0, pixel)? };
        let too_large = ErrorKind::MemObjectAllocationFailure;
        let image = Self::root(memory, flags, image_of(format, own), own.bytes(), too_large)?;
        let image = Arc::new(image);
        if let Some(pointer) = pointer.filter(|_| !in_place) {
            let all = |shape: ImageShape| shape.layout(0, [0; 3], shape.extent(), pixel);
            Command::initialise(&image, all(own)?, pointer, all(pitched)?)?;
        }
        Ok(image)
    }

    /// An image whose storage has the pitches of `shape`, with no contents yet.
    pub(crate) fn image_with_own_storage(
        request: MemoryRequest<'_>,
        flags: MemoryFlags,
        format: ImageFormat,
        shape: ImageShape,
    ) -> Result<Self> {
        request.context.require_feature("__opencl_c_images", "images")?;
        format.require_supported(shape.kind)?;
        let shape = shape.checked(request.context.most(image_limits::side_2d))?.with_pitches(
            shape.row_pitch,
            shape.slice_pitch,
            format.pixel_bytes(),
        )?;
        let too_large = ErrorKind::MemObjectAllocationFailure;
        Self::root(request, flags, image_of(format, shape), shape.bytes(), too_large)
    }

    fn image_view(
        self: &Arc<Self>,
        request: MemoryRequest<'_>,
        format: ImageFormat,
        mut shape: ImageShape,
    ) -> Result<Arc<Self>> {
        request.context.require_own(&self.context, "the image's memory object")?;
        let flags = self.flags.for_view(request.flags)?;
        ensure!(
            !self.flags.is_immutable()
                || MemoryFlags::from_bits_truncate(request.flags).is_immutable(),
            InvalidValue,
            "an image over an immutable memory object needs CL_MEM_IMMUTABLE_EXT"
        );
        ensure!(request.pointer.is_none(), InvalidHostPtr, "a view takes no host pointer");
        match (&self.shape, shape.kind) {
            (Shape::Buffer, ImageType::D1Buffer | ImageType::D2) => ensure!(
                shape.bytes() <= self.size,
                InvalidImageSize,
                "the image needs {} bytes, and its buffer has {}",
                shape.bytes(),
                self.size
            ),
            (Shape::Image(image), ImageType::D2)
                if image.shape.kind == ImageType::D2 && !image.shape.is_mipmapped() =>
            {
                ensure!(
                    format.can_view(image.format),
                    InvalidImageFormatDescriptor,
                    "an image of format {} cannot be viewed as {format}",
                    image.format
                );
                ensure!(
                    shape.extent() == image.shape.extent(),
                    InvalidImageDescriptor,
                    "the view's size {:?} is not the image's {:?}",
                    shape.extent(),
                    image.shape.extent()
                );
                shape = image.shape;
            }
            _ => bail!(InvalidImageDescriptor, "this type of image cannot view that memory object"),
        }
        let mut view = self.view(flags, image_of(format, shape), 0..shape.bytes());
        view.given_properties = request.given_properties;
        Ok(Arc::new(view))
    }
}

fn image_of(format: ImageFormat, shape: ImageShape) -> Shape {
    Shape::Image(Box::new(Image { format, shape, descriptors: Mutex::default() }))
}
