//! Lets minima and maxima pass over a signalling NaN too, as they do on x86-64.
//!
//! For such an operand NEON's instructions give NaN, and so does `llvm.minnum`. For `llvm.minimumnum`
//! LLVM first quietens each operand that may be one.

use crate::llvm::{Builder, Opcode, Value};
use llvm_sys::LLVMFastMathNoNaNs;
use std::collections::HashMap;

const INTRINSICS: [(&str, &str); 2] =
    [("llvm.minnum.", "llvm.minimumnum"), ("llvm.maxnum.", "llvm.maximumnum")];

pub fn pass_over_all_nans(function: Value) {
    let renamed = |call: Value| {
        let name = call.callee()?.name();
        INTRINSICS.iter().find(|(old, _)| name.starts_with(old)).map(|&(_, new)| (call, new))
    };
    for (call, name) in function.instructions().filter_map(renamed).collect::<Vec<_>>() {
        let result = Builder::before(call).intrinsic(name, &[call.ty()], &call.arguments());
        result.set_fast_math(call.fast_math());
        call.replace(result);
    }
}

/// LLVM makes `min(x, y) < 0` of `x < 0 || y < 0`, where a signalling `x` would hide `y`. So
/// comparisons that share an operand get quiet ones. That holds for the lanes of one comparison too.
pub fn quieten_compared(function: Value) {
    let may_see_nan =
        |it: &Value| it.is(Opcode::LLVMFCmp) && it.fast_math() & LLVMFastMathNoNaNs == 0;
    let comparisons: Vec<Value> = function.instructions().filter(may_see_nan).collect();
    let mut counts = HashMap::<Value, u32>::new();
    for comparison in &comparisons {
        let lanes = comparison.ty().lanes();
        comparison.operands().for_each(|it| *counts.entry(it).or_default() += lanes);
    }
    for comparison in comparisons {
        let operands = [comparison.operand(0), comparison.operand(1)];
        for (place, &operand) in (0..).zip(&operands) {
            if counts[&operands[1 - place as usize]] > 1 && may_signal(operand) {
                let builder = Builder::before(comparison);
                let quiet = builder.intrinsic("llvm.canonicalize", &[operand.ty()], &[operand]);
                comparison.set_operand(place, quiet);
            }
        }
    }
}

/// Arithmetic quietens, but LLVM may drop it from a part of a vector, as in `x * (double4)(1, 1, 2, 2)`.
fn may_signal(value: Value) -> bool {
    let arithmetic = [Opcode::LLVMFAdd, Opcode::LLVMFSub, Opcode::LLVMFMul, Opcode::LLVMFDiv];
    !value.is_constant()
        && (value.ty().is_vector() || !arithmetic.into_iter().any(|it| value.is(it)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_signalling_nan_loses_to_a_number() {
        crate::pass_tests::check_each("cpu/arm_min_max", super::pass_over_all_nans);
    }

    #[test]
    fn comparisons_that_may_merge_see_no_signalling_nan() {
        crate::pass_tests::check_each("cpu/arm_comparisons", super::quieten_compared);
    }
}
