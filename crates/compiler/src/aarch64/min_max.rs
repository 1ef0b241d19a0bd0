//! Lets `fmin` and `fmax` pass over a signalling NaN too, as they do on x86-64.
//!
//! For such an operand NEON's instructions give NaN, and so does `llvm.minnum`. For `llvm.minimumnum`
//! LLVM first quietens each operand that may be one.

use crate::llvm::{Builder, Value};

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

#[cfg(test)]
mod tests {
    #[test]
    fn a_signalling_nan_loses_to_a_number() {
        crate::pass_tests::check_each("cpu/arm_min_max", super::pass_over_all_nans);
    }
}
