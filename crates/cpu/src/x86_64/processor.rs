//! Finds out what code suits the processor that this process runs on.

use sorrel_protocol::target::{CpuTarget, CpuVendor, Lowering, SimdLevel};
use sorrel_sys::environment::choice;
use std::arch::x86_64::__cpuid;

#[derive(Debug, thiserror::Error)]
#[error("the processor lacks SSE4.2, which Sorrel's code needs")]
pub struct UnsupportedProcessor;

macro_rules! detected {
    ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
}

/// The best that this processor can run, within `SORREL_CPU_LEVEL` and `SORREL_CPU_LOWERING`.
///
/// It goes by features and not by model, so a processor newer than our LLVM works.
pub fn detect() -> Result<CpuTarget, UnsupportedProcessor> {
    let best = best_level().ok_or(UnsupportedProcessor)?;
    let levels =
        [("sse4.2", SimdLevel::Sse42), ("avx2", SimdLevel::Avx2), ("avx512", SimdLevel::Avx512)];
    let lowerings =
        [("vector", Lowering::Vector), ("scalar", Lowering::Scalar), ("simd", Lowering::Simd)];
    Ok(CpuTarget {
        level: choice("SORREL_CPU_LEVEL", &levels).map_or(best, |cap| cap.min(best)),
        vendor: match &__cpuid(0).ebx.to_le_bytes() {
            b"Auth" | b"Hygo" => CpuVendor::Amd,
            b"Genu" => CpuVendor::Intel,
            _ => CpuVendor::Other,
        },
        lowering: choice("SORREL_CPU_LOWERING", &lowerings).unwrap_or(Lowering::Vector),
    })
}

fn best_level() -> Option<SimdLevel> {
    if !detected!("ssse3", "sse4.1", "sse4.2", "popcnt", "cmpxchg16b") {
        None
    } else if !detected!("avx2", "fma", "f16c", "bmi1", "bmi2", "lzcnt", "movbe") {
        Some(SimdLevel::Sse42)
    } else if !detected!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl") {
        Some(SimdLevel::Avx2)
    } else {
        Some(SimdLevel::Avx512)
    }
}
