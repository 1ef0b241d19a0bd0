//! Images.

use super::external::MemoryProperties;
use crate::abi::{Handle, Info, Listing, Nullable, Properties};
use opencl_sys as cl;
use sorrel_protocol::metadata::ImageType;
use sorrel_runtime::memory::{ImageFormat, ImageRequest, ImageShape, MemoryFlags, MemoryRequest};
use sorrel_runtime::{Context, ErrorKind, HostPointer, Memory, Result, bail, ensure, error};

const TYPES: [(u32, ImageType); 6] = [
    (cl::CL_MEM_OBJECT_IMAGE1D, ImageType::D1),
    (cl::CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageType::D1Array),
    (cl::CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageType::D1Buffer),
    (cl::CL_MEM_OBJECT_IMAGE2D, ImageType::D2),
    (cl::CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageType::D2Array),
    (cl::CL_MEM_OBJECT_IMAGE3D, ImageType::D3),
];

pub fn type_code(kind: ImageType) -> u32 {
    TYPES.iter().find(|entry| entry.1 == kind).map_or(0, |entry| entry.0)
}

fn image_type(code: u32) -> Result<ImageType> {
    let entry = TYPES.iter().find(|entry| entry.0 == code);
    entry.map(|entry| entry.1).ok_or_else(|| error!(InvalidValue, "{code:#X} is not an image type"))
}

/// A `cl_image_desc`.
#[repr(C)]
pub struct Description {
    kind: u32,
    /// The width, height, depth and array size.
    sides: [u64; 4],
    pitches: [u64; 2],
    mip_levels: u32,
    samples: u32,
    parent: Handle<Memory>,
}

fn create(
    context: Handle<Context>,
    properties: Properties,
    flags: u64,
    format: Option<&ImageFormat>,
    description: Option<&Description>,
    pointer: Option<HostPointer>,
) -> Result<Handle<Memory>> {
    let context = &*context.get()?;
    let MemoryProperties { given, has_addresses, import } = MemoryProperties::parse(properties)?;
    ensure!(has_addresses.is_none(), InvalidProperty, "only a buffer has device addresses");
    let memory = MemoryRequest { context, flags, pointer, given_properties: given };
    let Some(&format) = format else { bail!(InvalidImageFormatDescriptor, "the format is null") };
    let Some(description) = description else {
        bail!(InvalidImageDescriptor, "the descriptor is null")
    };
    let in_descriptor =
        |error: sorrel_runtime::Error| error.with_kind(ErrorKind::InvalidImageDescriptor);
    let kind = image_type(description.kind).map_err(in_descriptor)?;
    ensure!(description.samples == 0, InvalidImageDescriptor, "multisampling is not supported");
    let ([width, height, depth, layers], [row_pitch, slice_pitch]) =
        (description.sides, description.pitches);
    let levels = description.mip_levels;
    let shape = ImageShape { kind, width, height, depth, layers, row_pitch, slice_pitch, levels };
    let parent = description.parent.get_optional().map_err(in_descriptor)?;
    let request = ImageRequest { memory, format, shape, parent: parent.as_deref() };
    let image = match import {
        Some(import) => Memory::imported_image(request, import),
        None => Memory::image(request),
    };
    image.map(Handle::publish)
}

/// The calls of OpenCL 1.0 have no descriptor, and blame the size instead.
fn create_plain(
    (context, flags, format): (Handle<Context>, u64, Option<&ImageFormat>),
    (kind, sides, pitches): (u32, [u64; 4], [u64; 2]),
    pointer: Option<HostPointer>,
) -> Result<Handle<Memory>> {
    let description =
        Description { kind, sides, pitches, mip_levels: 0, samples: 0, parent: Handle::NULL };
    create(context, Properties::NONE, flags, format, Some(&description), pointer).map_err(|error| {
        match error.kind() {
            ErrorKind::InvalidImageDescriptor => error.with_kind(ErrorKind::InvalidImageSize),
            _ => error,
        }
    })
}

entry_points!(
    fn clCreateImage(
        context: Handle<Context>,
        flags: u64,
        format: Option<&ImageFormat>,
        description: Option<&Description>,
        pointer: Option<HostPointer>,
    ) -> Result<Handle<Memory>> {
        create(context, Properties::NONE, flags, format, description, pointer)
    }

    fn clCreateImageWithProperties(
        context: Handle<Context>,
        properties: Properties,
        flags: u64,
        format: Option<&ImageFormat>,
        description: Option<&Description>,
        pointer: Option<HostPointer>,
    ) -> Result<Handle<Memory>> {
        create(context, properties, flags, format, description, pointer)
    }

    fn clCreateImage2D(
        context: Handle<Context>,
        flags: u64,
        format: Option<&ImageFormat>,
        width: u64,
        height: u64,
        row_pitch: u64,
        pointer: Option<HostPointer>,
    ) -> Result<Handle<Memory>> {
        let shape = (cl::CL_MEM_OBJECT_IMAGE2D, [width, height, 0, 0], [row_pitch, 0]);
        create_plain((context, flags, format), shape, pointer)
    }

    fn clCreateImage3D(
        context: Handle<Context>,
        flags: u64,
        format: Option<&ImageFormat>,
        width: u64,
        height: u64,
        depth: u64,
        row_pitch: u64,
        slice_pitch: u64,
        pointer: Option<HostPointer>,
    ) -> Result<Handle<Memory>> {
        let shape =
            (cl::CL_MEM_OBJECT_IMAGE3D, [width, height, depth, 0], [row_pitch, slice_pitch]);
        create_plain((context, flags, format), shape, pointer)
    }

    fn clGetSupportedImageFormats(
        context: Handle<Context>,
        flags: u64,
        kind: u32,
        listing: Listing<ImageFormat>,
    ) -> Status {
        let context = context.get()?;
        let flags =
            MemoryFlags::parse(flags, MemoryFlags::OBJECT | MemoryFlags::KERNEL_READ_AND_WRITE)?;
        let kind = image_type(kind)?;
        listing.require_room(1)?;
        let formats = context.image_formats(kind, flags);
        listing.give(formats.len(), formats);
        Ok(())
    }

    fn clGetImageInfo(memory: Handle<Memory>, name: u32, info: Info) -> Status {
        let memory = memory.get()?;
        let image = memory.as_image()?;
        match name {
            cl::CL_IMAGE_FORMAT => info.list(&[image.format]),
            cl::CL_IMAGE_ELEMENT_SIZE => info.ulong(image.format.pixel_bytes()),
            cl::CL_IMAGE_ROW_PITCH => info.ulong(image.shape.row_pitch),
            cl::CL_IMAGE_SLICE_PITCH => info.ulong(image.shape.slice_pitch),
            cl::CL_IMAGE_WIDTH => info.ulong(image.shape.width),
            cl::CL_IMAGE_HEIGHT => info.ulong(image.shape.height),
            cl::CL_IMAGE_DEPTH => info.ulong(image.shape.depth),
            cl::CL_IMAGE_ARRAY_SIZE => info.ulong(image.shape.layers),
            cl::CL_IMAGE_BUFFER => info.optional_handle(memory.parent.as_ref()),
            cl::CL_IMAGE_NUM_MIP_LEVELS => info.uint(image.shape.levels),
            cl::CL_IMAGE_NUM_SAMPLES => info.uint(0),
            _ => info.unknown(name),
        }
    }
);
