//! Mipmaps. An image's levels lie one after another in its storage, with no gaps.

use super::{Image, ImageShape};
use crate::{Result, ensure, error};
use sorrel_protocol::metadata::ImageType;

/// As many as the largest image has, and as an image's descriptor has room for.
const MAX_MIPMAP_LEVELS: usize = 16;

impl ImageShape {
    pub fn is_mipmapped(&self) -> bool {
        self.levels > 1
    }

    /// Which of an origin's numbers is the level: the one after its coordinates.
    pub fn level_axis(&self) -> Option<usize> {
        self.is_mipmapped().then_some(match self.kind {
            ImageType::D1 | ImageType::D1Buffer => 1,
            ImageType::D1Array | ImageType::D2 | ImageType::D2Depth => 2,
            ImageType::D2Array | ImageType::D2ArrayDepth | ImageType::D3 => 3,
        })
    }

    /// The specification allows more levels than it takes to reach one pixel, which then repeats.
    pub(super) fn require_levels(&self) -> Result<()> {
        ensure!(
            self.levels as usize <= MAX_MIPMAP_LEVELS,
            InvalidImageDescriptor,
            "an image has up to {MAX_MIPMAP_LEVELS} mipmap levels, not {}",
            self.levels
        );
        Ok(())
    }

    /// Each level as an image of its own, and the byte at which it starts.
    pub(super) fn each_level(self) -> impl Iterator<Item = (Self, u64)> {
        let pixel = self.row_pitch / self.width;
        let next = move |&(above, start): &(Self, u64)| {
            let half = |side: u64| side.min(1).max(side / 2);
            let [width, height, depth] = [above.width, above.height, above.depth].map(half);
            let row_pitch = width * pixel;
            let slice_pitch = if above.has_slices() { row_pitch * height.max(1) } else { 0 };
            let level = Self { width, height, depth, row_pitch, slice_pitch, ..above };
            Some((level, start + above.level_bytes()))
        };
        let first = (Self { levels: 0, ..self }, 0);
        std::iter::successors(Some(first), next).take(self.levels.max(1) as usize)
    }
}

impl Image {
    /// The level that an origin names, the byte at which that starts, and the origin within it.
    pub fn level_at(&self, mut origin: [u64; 4]) -> Result<(ImageShape, u64, [u64; 3])> {
        let number = self.shape.level_axis().map_or(0, |axis| std::mem::take(&mut origin[axis]));
        let (level, start) = self.shape.each_level().nth(number as usize).ok_or_else(|| {
            let last = self.shape.levels - 1;
            error!(InvalidMipLevel, "the image has the mipmap levels 0 to {last}, and not {number}")
        })?;
        Ok((level, start, [origin[0], origin[1], origin[2]]))
    }
}
