//! Commands on images. Origins and regions count pixels.

use super::{Command, Direction, Layout};
use crate::memory::{Image, Memory};
use crate::{HostPointer, Queue, Result, ensure};
use sorrel_protocol::metadata::ImageType;
use std::sync::Arc;

/// An image and an origin in it, whose coordinates are followed by a mipmap's level.
type Corner<'a> = (&'a Arc<Memory>, [u64; 4]);

impl Queue {
    pub(super) fn require_image<'a>(&self, memory: &'a Memory) -> Result<&'a Image> {
        let image = memory.as_image()?;
        self.context.require_own(&memory.context, "the image")?;
        ensure!(
            self.device.has("__opencl_c_images"),
            InvalidOperation,
            "{} does not support images",
            self.device.properties().name
        );
        Ok(image)
    }
}

impl Command {
    /// `pitches` are those of the host memory.
    pub fn transfer_image(
        queue: &Queue,
        direction: Direction,
        (memory, origin): Corner<'_>,
        region: [u64; 3],
        pointer: HostPointer,
        [row_pitch, slice_pitch]: [u64; 2],
    ) -> Result<Self> {
        let image = queue.require_image(memory)?;
        let layout = image.layout(origin, region)?;
        let pitches = match image.shape.kind {
            ImageType::D1Array => [if slice_pitch == 0 { row_pitch } else { slice_pitch }, 0],
            _ if image.shape.has_slices() => [row_pitch, slice_pitch],
            // Programs pass the image's whole size here, and other drivers let them.
            _ => [row_pitch, 0],
        };
        let host = (pointer, Layout::new([0; 3], layout.extent, pitches)?);
        Self::host_transfer(queue, direction, (memory, layout), host)
    }

    pub fn copy_image(
        queue: &Queue,
        (source, source_origin): Corner<'_>,
        (destination, destination_origin): Corner<'_>,
        region: [u64; 3],
    ) -> Result<Self> {
        let (from, to) = (queue.require_image(source)?, queue.require_image(destination)?);
        ensure!(
            from.format == to.format,
            ImageFormatMismatch,
            "the source has the format {}, and the destination {}",
            from.format,
            to.format
        );
        let from = (source, from.layout(source_origin, region)?);
        Self::object_copy(queue, from, (destination, to.layout(destination_origin, region)?))
    }

    /// Copies between an image and tightly packed pixels in a buffer. `direction` is the image's.
    pub fn copy_image_and_buffer(
        queue: &Queue,
        direction: Direction,
        (image, origin): Corner<'_>,
        region: [u64; 3],
        (buffer, offset): (&Arc<Memory>, u64),
    ) -> Result<Self> {
        queue.require_buffer(buffer)?;
        let pixels = (image, queue.require_image(image)?.layout(origin, region)?);
        ensure!(
            !image.parent.as_ref().is_some_and(|parent| Arc::ptr_eq(parent, buffer)),
            InvalidMemObject,
            "the image was made from the same buffer"
        );
        let packed = (buffer, Layout::new([offset, 0, 0], pixels.1.extent, [0, 0])?);
        match direction {
            Direction::Read => Self::object_copy(queue, pixels, packed),
            Direction::Write => Self::object_copy(queue, packed, pixels),
        }
    }

    /// `colour` has [`crate::memory::ImageFormat::colour_components`] components.
    pub fn fill_image(
        queue: &Queue,
        (memory, origin): Corner<'_>,
        region: [u64; 3],
        colour: &[u32],
    ) -> Result<Self> {
        let image = queue.require_image(memory)?;
        let part = (memory, image.layout(origin, region)?);
        Self::object_fill(queue, part, image.format.encode(colour))
    }
}
