//! The texture objects through which kernels read an image. They are views of its plain memory.
//!
//! One covers all the pixels as a single run, so it serves any type of image and any pitch. It only
//! converts them. A 2D image whose rows are aligned gets two more, which also filter.

use crate::context::{Context, Current};
use opencl_sys as cl;
use sorrel_libcuda::{
    AddressMode, ChannelType, DeviceAttribute, Status, TextureMemory, TextureSampling, fetch,
};
use sorrel_protocol::abi::{ImageDescriptor, Textures};
use sorrel_runtime::Result;
use sorrel_runtime::device::ImageTextures;
use sorrel_sys::log;
use std::sync::Arc;

pub struct Objects {
    context: Arc<Context>,
    fields: Textures,
}

/// How the texture units see a format.
#[derive(Clone, Copy)]
struct Format {
    pixel: (ChannelType, u32),
    keeps_integers: bool,
}

impl Format {
    /// A texture cannot reorder its channels, and each order that kernels had to sort out would slow
    /// all their reads. So the rare ones have no texture.
    fn of(bits: u32) -> Option<Self> {
        let channels = match bits >> 16 {
            cl::CL_R | cl::CL_DEPTH => 1,
            cl::CL_RG => 2,
            cl::CL_RGBA | cl::CL_BGRA => 4,
            _ => return None,
        };
        let data_type = bits & 0xffff;
        let channel_type = match data_type {
            cl::CL_UNORM_INT8 | cl::CL_UNSIGNED_INT8 => ChannelType::U8,
            cl::CL_UNORM_INT16 | cl::CL_UNSIGNED_INT16 => ChannelType::U16,
            cl::CL_UNSIGNED_INT32 => ChannelType::U32,
            cl::CL_SNORM_INT8 | cl::CL_SIGNED_INT8 => ChannelType::I8,
            cl::CL_SNORM_INT16 | cl::CL_SIGNED_INT16 => ChannelType::I16,
            cl::CL_SIGNED_INT32 => ChannelType::I32,
            cl::CL_HALF_FLOAT => ChannelType::Half,
            cl::CL_FLOAT => ChannelType::Float,
            _ => return None,
        };
        let keeps_integers = (cl::CL_SIGNED_INT8..=cl::CL_UNSIGNED_INT32).contains(&data_type);
        Some(Self { pixel: (channel_type, channels), keeps_integers })
    }
}

impl Objects {
    /// `None` if the texture units cannot read the image.
    pub fn new(context: &Arc<Context>, image: &ImageDescriptor) -> Result<Option<Self>> {
        let Some(format) = Format::of(image.format) else { return Ok(None) };
        let mut objects = Self { context: context.clone(), fields: Textures::default() };
        if let Err(status) = objects.create(&context.enter()?, image, format) {
            log(format_args!("{}", context.error(status, "making an image's texture")));
        }
        Ok((objects.fields.pixels != 0).then_some(objects))
    }

    fn create(
        &mut self,
        cuda: &Current,
        image: &ImageDescriptor,
        format: Format,
    ) -> Result<(), Status> {
        let limit = |name| cuda.attribute(cuda.context.device, name).map(u64::from);
        // SAFETY: `fetch` passes a valid place, and the memory outlives the object.
        let create = |memory: &TextureMemory, sampling: &TextureSampling| unsafe {
            fetch(|object| (cuda.create_texture)(object, memory, sampling, 0))
        };
        // An image over a sub-buffer may start between two of the places where a texture can.
        let lead = image.data % limit(DeviceAttribute::TextureAlignment)?.max(1);
        let (pixel_bytes, slices) = (u64::from(image.pixel_bytes), image.depth * image.layers);
        let [width, height] = [image.width, image.height].map(u64::from);
        let last_row = u64::from(slices - 1) * image.slice_pitch + (height - 1) * image.row_pitch;
        let bytes = lead + last_row + width * pixel_bytes;
        let most_pixels = limit(DeviceAttribute::MaxTextureRun)?;
        if !lead.is_multiple_of(pixel_bytes) || bytes / pixel_bytes > most_pixels {
            return Ok(());
        }
        let run = TextureMemory::run(image.data - lead, format.pixel, bytes);
        let first_pixel = lead / pixel_bytes;
        let [row_pixels, slice_pixels] =
            [image.row_pitch, image.slice_pitch].map(|bytes| (bytes / pixel_bytes) as u32);
        let pixels = create(&run, &TextureSampling::fetching(format.keeps_integers))?;
        self.fields = Textures { pixels, first_pixel, row_pixels, slice_pixels, ..self.fields };

        // Code filters the largest pixels faster, as `has_filters` in the built-in library says.
        let can_filter = !format.keeps_integers
            && pixel_bytes < 16
            && (slices, lead) == (1, 0)
            && height > 1
            && image.row_pitch.is_multiple_of(limit(DeviceAttribute::TexturePitchAlignment)?)
            && image.row_pitch <= limit(DeviceAttribute::MaxTexturePitch)?;
        if can_filter {
            let rows =
                TextureMemory::rows(image.data, format.pixel, [width, height, image.row_pitch]);
            // Kernels take the second for a sign that there are both.
            self.fields.border = create(&rows, &TextureSampling::filtering(AddressMode::Border))?;
            self.fields.edge = create(&rows, &TextureSampling::filtering(AddressMode::Edge))?;
        }
        Ok(())
    }
}

impl ImageTextures for Objects {
    fn fields(&self) -> Textures {
        self.fields
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        let Ok(cuda) = self.context.enter() else { return };
        let Textures { pixels, edge, border, .. } = self.fields;
        for object in [pixels, edge, border].into_iter().filter(|&object| object != 0) {
            // SAFETY: `create` made it, and no command uses the image any more.
            unsafe { (cuda.destroy_texture)(object) };
        }
    }
}
