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

    /// The value of the same sampler as an OpenCL C constant.
    pub(crate) fn bits(&self) -> u64 {
        let Sampling { normalised, addressing, filter } = self.sampling;
        u64::from(normalised) | addressing as u64 | filter as u64
    }
}
