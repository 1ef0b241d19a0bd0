//! Runs a kernel's work-items in SIMD lanes.

use crate::cpu::Request;
use crate::middle::Kernel;
use sorrel_build::metadata::CpuCode;

/// Adds the kernel's entry to its module, or says why its work-items must run one at a time.
pub fn lower(_kernel: &mut Kernel, _request: &Request) -> Result<CpuCode, String> {
    Err("the vectoriser takes no kernel yet".into())
}
