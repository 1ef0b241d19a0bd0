//! How a kernel reads an image.

use crate::{Context, Header, Result, ensure};
use std::sync::Arc;

/// The values are those of OpenCL C's `CLK_ADDRESS_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    None = 0,
    ClampToEdge = 2,
    Clamp = 4,
    Repeat = 6,
    MirroredRepeat = 8,
}

/// The values are those of OpenCL C's `CLK_FILTER_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Nearest = 0x10,
    Linear = 0x20,
}

#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    pub normalised: bool,
    pub addressing: Addressing,
    pub filter: Filter,
    /// The filter between mipmap levels, and the lowest and the highest level of detail.
    pub mip_filter: Filter,
    pub detail: [f32; 2],
}

#[repr(C)]
pub struct Sampler {
    pub header: Header,
    pub context: Arc<Context>,
    pub sampling: Sampling,
    pub given_properties: Vec<u64>,
}

impl Sampler {
    pub fn new(
        context: &Arc<Context>,
        sampling: Sampling,
        given_properties: Vec<u64>,
    ) -> Result<Arc<Self>> {
        context.require_feature("__opencl_c_images", "images")?;
        let repeats = [Addressing::Repeat, Addressing::MirroredRepeat];
        ensure!(
            sampling.normalised || !repeats.contains(&sampling.addressing),
            InvalidValue,
            "the addressing mode {:?} needs normalised coordinates",
            sampling.addressing
        );
        let context = context.clone();
        Ok(Arc::new(Self { header: Header::default(), context, sampling, given_properties }))
    }

    /// The value of the same sampler as an OpenCL C constant. The higher bits are for mipmaps, and
    /// are 0 for the defaults, which a constant has: the filter at bit 6, the lowest level at bit 8,
    /// and at bit 32 how far the highest is under 16. Both numbers have 19 bits of fraction.
    pub(crate) fn bits(&self) -> u64 {
        let Sampling { normalised, addressing, filter, mip_filter, detail } = self.sampling;
        let [lowest, highest] =
            detail.map(|level| (level.clamp(0.0, 16.0) * (1 << 19) as f32).round() as u64);
        let mipmap = u64::from(mip_filter == Filter::Linear) << 6
            | lowest << 8
            | ((16 << 19) - highest) << 32;
        u64::from(normalised) | addressing as u64 | filter as u64 | mipmap
    }
}
