//! What the CPU's two lowerings know of the AArch64 instruction set, and of LLVM's code generator for it.

pub mod dot;
mod intrinsics;
mod masks;
mod min_max;
mod ordering;

use crate::llvm::{self, Machine, Value};
pub use intrinsics::{estimate, permute};
use llvm_sys::target_machine::LLVMCodeGenOptLevel;
use sorrel_protocol::target::SimdLevel;

/// The features are the ones that the driver has looked for, and not all of an Arm release's.
pub fn machine(level: SimdLevel, effort: LLVMCodeGenOptLevel) -> Machine {
    llvm::initialise_aarch64();
    let features = match level {
        SimdLevel::Armv82 => "+neon,+lse,+fullfp16,+dotprod",
        // The Cortex-A53 may get a 64-bit multiply-add wrong if it follows an access at once.
        _ => "+neon,+fix-cortex-a53-835769",
    };
    Machine::new("aarch64-unknown-linux-gnu", "generic", features, effort)
}

/// Sets the scheduling model: that of the level's commonest core.
pub fn tune(function: Value, level: SimdLevel) {
    let model = if level == SimdLevel::Armv82 { "neoverse-n1" } else { "cortex-a72" };
    function.set_property("tune-cpu", model);
}

pub fn finish(function: Value) {
    dot::lower(function);
    masks::spread_as_words(function);
    min_max::pass_over_all_nans(function);
    crate::selects::pick_bits(function);
    min_max::quieten_compared(function);
    ordering::strengthen_atomics(function);
}
