//! Finds out what code suits the processor that this process runs on.

use sorrel_protocol::target::{CpuVendor, SimdLevel};
use std::arch::x86_64::__cpuid;

/// What the lowest level needs.
pub const NEEDED: &str = "SSE4.2";

macro_rules! detected {
    ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
}

pub fn vendor() -> CpuVendor {
    match &__cpuid(0).ebx.to_le_bytes() {
        b"Auth" | b"Hygo" => CpuVendor::Amd,
        b"Genu" => CpuVendor::Intel,
        _ => CpuVendor::Other,
    }
}

pub fn best_level() -> Option<SimdLevel> {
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
