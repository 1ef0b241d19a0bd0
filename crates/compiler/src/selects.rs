//! Keeps LLVM's code generators from taking `a < b ? a : b` for a minimum.
//!
//! The minimum of NEON or of an NVIDIA GPU puts `-0` below `+0`, which the select does not, and NEON's
//! gives NaN for a signalling one. LLVM sees no minimum in a select of the numbers' bits.

use crate::llvm::{Builder, Opcode, Value};
use llvm_sys::{LLVMFastMathNoNaNs, LLVMFastMathNoSignedZeros};

/// Comes after LLVM's last clean-up.
pub fn pick_bits(function: Value) {
    function.instructions().filter(|it| it.is(Opcode::LLVMSelect)).for_each(inherit_no_nans);
    for select in function.instructions().filter(|&it| is_near_minimum(it)).collect::<Vec<_>>() {
        let (builder, ty) = (Builder::before(select), select.ty());
        let int = select.context().int(ty.scalar().bits());
        let bits = if ty.is_vector() { int.vector(ty.lanes()) } else { int };
        let [yes, no] = [1, 2].map(|arm| builder.bitcast(select.operand(arm), bits));
        select.replace(builder.bitcast(builder.select(select.operand(0), yes, no), ty));
    }
}

/// A select of the two numbers that it compares meets no NaN if the comparison meets none.
fn inherit_no_nans(select: Value) {
    let test = select.operand(0);
    if test.is(Opcode::LLVMFCmp)
        && select.operands().skip(1).all(|arm| test.operands().any(|it| it == arm))
    {
        select.set_fast_math(test.fast_math() & LLVMFastMathNoNaNs);
    }
}

fn is_near_minimum(select: Value) -> bool {
    let relaxed = LLVMFastMathNoNaNs | LLVMFastMathNoSignedZeros;
    select.is(Opcode::LLVMSelect)
        && select.operand(0).is(Opcode::LLVMFCmp)
        && select.fast_math() & relaxed != relaxed
        && select.operand(0).operands().any(|it| select.operands().any(|arm| arm == it))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_select_is_a_minimum_only_under_relaxed_math() {
        crate::pass_tests::check_each("cpu/selects", super::pick_bits);
    }
}
