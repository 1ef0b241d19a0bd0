//! The description of an x86-64 processor.

use crate::abi::MAX_CPU_GROUP_SIZE;
use crate::check::Checks;
use crate::features::Features;
use crate::target::{
    Arithmetic, Assembly, Dialect, Floats, Generator, Hardware, SubGroups, Target,
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CpuTarget {
    pub level: SimdLevel,
    pub vendor: CpuVendor,
    pub lowering: Lowering,
}

/// The x86-64 feature levels 2, 3 and 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum SimdLevel {
    Sse42,
    Avx2,
    Avx512,
}

/// Steers tuning alone: code for one vendor runs on the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CpuVendor {
    Amd,
    Intel,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Lowering {
    /// Work-items run in SIMD lanes, wherever the kernel allows it.
    Vector,
    /// Each work-item runs alone on a stack of its own: the reference.
    Scalar,
    /// Like `Vector`, even where the cost model expects scalar code to be faster.
    Simd,
}

impl SimdLevel {
    /// The size of a SIMD register.
    pub fn vector_bytes(self) -> u32 {
        match self {
            Self::Sse42 => 16,
            Self::Avx2 => 32,
            Self::Avx512 => 64,
        }
    }
}

impl Target {
    pub fn cpu(mut processor: CpuTarget, checks: Option<Checks>) -> Self {
        if checks == Some(Checks::Races) {
            // The race detector takes one access at a time.
            processor.lowering = Lowering::Scalar;
        }
        let fused_if = |fused_fma| Arithmetic { fused_fma, ..Arithmetic::IEEE_754 };
        Self {
            generator: Generator::Cpu(processor),
            driver: String::new(),
            features: Features::ALL,
            sub_groups: SubGroups {
                default_size: processor.level.vector_bytes() / 4,
                sizes: vec![4, 8, 16, 32, 64],
                unlisted_sizes: vec![1, 2],
            },
            max_group_size: MAX_CPU_GROUP_SIZE,
            floats: Floats {
                half: fused_if(false),
                ..Floats::all(fused_if(processor.level >= SimdLevel::Avx2))
            },
            hardware: Hardware { group_on_one_thread: true, ..Hardware::default() },
            dialect: Dialect { inline_assembly: Some(Assembly::X86), ..Dialect::default() },
            checks,
            debuggable: true,
        }
    }
}
