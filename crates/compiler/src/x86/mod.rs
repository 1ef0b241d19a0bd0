//! What the CPU's two lowerings know of the x86-64 instruction set, and of LLVM's code generator for it.

mod intrinsics;
pub mod logic;
pub mod masked_loads;
pub mod ternary;

use crate::llvm::{Machine, Value};
pub use intrinsics::{estimate, permute};
use llvm_sys::target_machine::LLVMCodeGenOptLevel;
use sorrel_protocol::target::{CpuTarget, CpuVendor, SimdLevel};

pub fn machine(level: SimdLevel, effort: LLVMCodeGenOptLevel) -> Machine {
    let cpu = match level {
        SimdLevel::Avx512 => "x86-64-v4",
        SimdLevel::Avx2 => "x86-64-v3",
        _ => "x86-64-v2",
    };
    Machine::new("x86_64-unknown-linux-gnu", cpu, "", effort)
}

/// Sets the scheduling model and the vector width of a function.
pub fn tune(function: Value, target: CpuTarget) {
    let model = match (target.vendor, target.level) {
        (CpuVendor::Amd, SimdLevel::Avx512) => "znver4",
        (CpuVendor::Amd, SimdLevel::Avx2) => "znver3",
        (CpuVendor::Intel, SimdLevel::Avx512) => "icelake-server",
        (CpuVendor::Intel, SimdLevel::Avx2) => "skylake",
        _ => "generic",
    };
    function.set_property("tune-cpu", model);
    function.set_property("prefer-vector-width", "512");
    function.set_property("min-legal-vector-width", "512");
}
