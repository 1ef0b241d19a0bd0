//! Keeps LLVM's code generators from taking `a < 0.0f ? a : 0.0f` for a minimum.
//!
//! The select gives `+0` for `-0`, and the minimum of NEON or of an NVIDIA GPU gives `-0`. LLVM sees
//! no minimum behind a frozen condition.

use crate::llvm::{Builder, Opcode, Value};
use llvm_sys::LLVMFastMathNoSignedZeros;

/// Comes after LLVM's last clean-up.
pub fn keep_selects(function: Value) {
    for select in function.instructions().filter(|&it| may_pick_a_zero(it)).collect::<Vec<_>>() {
        select.set_operand(0, Builder::before(select).freeze(select.operand(0)));
    }
}

fn may_pick_a_zero(select: Value) -> bool {
    if !select.is(Opcode::LLVMSelect) || !select.operand(0).is(Opcode::LLVMFCmp) {
        return false;
    }
    let (compared, arms) = (select.operand(0), [select.operand(1), select.operand(2)]);
    select.fast_math() & LLVMFastMathNoSignedZeros == 0
        && compared.operands().any(|it| arms.contains(&it))
        && !compared.operands().any(is_never_zero)
}

fn is_never_zero(value: Value) -> bool {
    let ty = value.ty();
    if ty.is_vector() && value.is_constant() {
        return (0..ty.lanes()).all(|lane| value.element(lane).is_some_and(is_never_zero));
    }
    value.as_bits().is_some_and(|bits| bits << (65 - ty.bits()) != 0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_select_between_zeros_is_no_minimum() {
        crate::pass_tests::check_each("cpu/zero_signs", super::keep_selects);
    }
}
