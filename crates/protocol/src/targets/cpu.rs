//! The description of an x86-64 or AArch64 processor.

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    X86_64,
    AArch64,
}

/// The x86-64 feature levels 2, 3 and 4, and two of AArch64. Each has all that the earlier ones of
/// its architecture have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum SimdLevel {
    Sse42,
    Avx2,
    Avx512,
    /// Armv8.0.
    Neon,
    /// Armv8.2 with LSE atomics, `half` arithmetic and dot products.
    Armv82,
}

/// Steers tuning alone: code for one vendor runs on the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CpuVendor {
    Amd,
    Intel,
    Other,
    Arm,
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
    /// Each with the name that users know it by.
    pub const NAMED: [(&str, Self); 5] = [
        ("sse4.2", Self::Sse42),
        ("avx2", Self::Avx2),
        ("avx512", Self::Avx512),
        ("neon", Self::Neon),
        ("armv8.2", Self::Armv82),
    ];

    pub fn architecture(self) -> Architecture {
        match self {
            Self::Sse42 | Self::Avx2 | Self::Avx512 => Architecture::X86_64,
            Self::Neon | Self::Armv82 => Architecture::AArch64,
        }
    }

    /// The size of a SIMD register.
    pub fn vector_bytes(self) -> u32 {
        match self {
            Self::Sse42 | Self::Neon | Self::Armv82 => 16,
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
        let is_arm = processor.level.architecture() == Architecture::AArch64;
        let assembly = if is_arm { Assembly::AArch64 } else { Assembly::X86 };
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
                half: fused_if(processor.level == SimdLevel::Armv82),
                ..Floats::all(fused_if(processor.level != SimdLevel::Sse42))
            },
            hardware: Hardware {
                group_on_one_thread: true,
                native_min_max: is_arm,
                ..Hardware::default()
            },
            dialect: Dialect {
                inline_assembly: Some(assembly),
                lock_step: true,
                ..Dialect::default()
            },
            checks,
            debuggable: true,
        }
    }
}
