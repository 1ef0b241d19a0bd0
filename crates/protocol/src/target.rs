//! A device's description of itself: all that the code made for it depends on.
//!
//! The value travels in each job, and is part of the cache's key and of the key of a program
//! binary's machine code. Macros, device queries and passes all read it, so they cannot disagree.
//! Shared code asks for the fact that it needs, and never which kind of device this is.

use crate::check::Checks;
use crate::features::Features;
pub use crate::targets::cpu::{Architecture, CpuTarget, CpuVendor, Lowering, SimdLevel};
pub use crate::targets::cuda::{VOLTA, WARP_SIZE};
pub use crate::targets::vulkan::{FloatControls, VulkanTarget};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub generator: Generator,
    /// Names the version of the vendor's driver, where that compiles the code further. It is empty
    /// if there is no such driver.
    pub driver: String,
    pub features: Features,
    pub sub_groups: SubGroups,
    /// The most work-items in a work-group.
    pub max_group_size: u64,
    pub floats: Floats,
    pub hardware: Hardware,
    pub dialect: Dialect,
    /// What the code tests as it runs.
    pub checks: Option<Checks>,
    /// Whether a debugger can step through the code. If not, nothing is left unoptimised for one.
    pub debuggable: bool,
}

/// Which code generator makes the code, and what that generator alone needs to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Generator {
    Cpu(CpuTarget),
    /// An NVIDIA GPU, such as 90 for `sm_90`.
    Cuda {
        sm: u32,
    },
    Vulkan(VulkanTarget),
}

/// Each size is a power of two up to 64.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SubGroups {
    /// The size in a kernel that requires none.
    pub default_size: u32,
    /// The sizes that the device lists, from small to large.
    pub sizes: Vec<u32>,
    /// Smaller sizes that a kernel may require too, but that are too slow to recommend.
    pub unlisted_sizes: Vec<u32>,
}

impl SubGroups {
    /// A device whose sub-groups all have this size.
    pub fn only(size: u32) -> Self {
        Self { default_size: size, sizes: vec![size], unlisted_sizes: Vec::new() }
    }

    /// Every size that a kernel may require, from small to large.
    pub fn allowed_sizes(&self) -> impl Iterator<Item = u32> {
        self.unlisted_sizes.iter().chain(&self.sizes).copied()
    }
}

/// How each floating-point type behaves. [`Target::features`] says whether programs may use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Floats {
    pub half: Arithmetic,
    pub single: Arithmetic,
    pub double: Arithmetic,
}

impl Floats {
    /// The same facts for all three types.
    pub const fn all(arithmetic: Arithmetic) -> Self {
        Self { half: arithmetic, single: arithmetic, double: arithmetic }
    }

    pub fn of_width(&self, bits: u32) -> Arithmetic {
        match bits {
            16 => self.half,
            32 => self.single,
            _ => self.double,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Arithmetic {
    /// An instruction multiplies and adds with one rounding. Without one, `fma` is library code.
    pub fused_fma: bool,
    pub denormals: bool,
    /// Rounding towards zero and towards either infinity works.
    pub directed_rounding: bool,
    pub correctly_rounded_divide_sqrt: bool,
}

impl Arithmetic {
    /// All of IEEE 754.
    pub const IEEE_754: Self = Self {
        fused_fma: true,
        denormals: true,
        directed_rounding: true,
        correctly_rounded_divide_sqrt: true,
    };
}

/// What the built-in library asks in order to choose its code. The default, all false, is right on
/// any device, though it may not be the fastest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hardware {
    /// One thread runs a whole work-group, so a fence within a group needs no instruction.
    pub group_on_one_thread: bool,
    /// An atomic exchange that orders other accesses costs more than a relaxed one.
    pub slow_ordered_atomics: bool,
    /// An estimate of a reciprocal is much faster than a division.
    pub slow_division: bool,
    /// Converting an integer to a `float` is slower than a bitwise or and an `fma`.
    pub slow_int_to_float: bool,
    /// `fmin` and `fmax` are one instruction each, NaN included.
    pub native_min_max: bool,
    /// An instruction gives the high half of a product of 64-bit integers.
    pub wide_multiply: bool,
    /// There are instructions for `exp2`, `sin` and `cos` of a `float`.
    pub special_functions: bool,
    /// Kernels read their read-only images through [`crate::abi::Textures`].
    pub texture_units: bool,
}

/// What programs read into the name of the device's vendor, beyond OpenCL. The default is nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Dialect {
    /// What the vendor's own compiler defines, each as `NAME=VALUE`.
    pub macros: Vec<String>,
    /// The inline assembly that the code generator takes.
    pub inline_assembly: Option<Assembly>,
    /// Neighbouring work-items run in lock step, so they may pass values through local memory
    /// with no barrier.
    pub lock_step: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Assembly {
    X86,
    Ptx,
    AArch64,
}
