//! Finds out what code suits the processor that this process runs on.

use sorrel_protocol::target::{CpuVendor, SimdLevel};
use std::arch::is_aarch64_feature_detected;

/// What the lowest level needs.
pub const NEEDED: &str = "NEON";

macro_rules! detected {
    ($($feature:tt),*) => { $(is_aarch64_feature_detected!($feature))&&* };
}

pub fn vendor() -> CpuVendor {
    CpuVendor::Arm
}

/// Linux reports only what all of a machine's cores have.
pub fn best_level() -> Option<SimdLevel> {
    if !detected!("neon") {
        None
    } else if !detected!("lse", "fp16", "dotprod") {
        Some(SimdLevel::Neon)
    } else {
        Some(SimdLevel::Armv82)
    }
}
