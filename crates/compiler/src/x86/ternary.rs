//! Keeps clear of a fault in LLVM 22's AVX-512 code generator.
//!
//! `select(mask, bitselect(a, b, c), b)` becomes one masked `vpternlog`. When `a` or `c` comes from
//! memory, as a constant does, two of LLVM's patterns permute the truth table the wrong way and the
//! result is wrong. A fence between the logic and the select keeps them apart, for one more move.

use crate::llvm::{Builder, Opcode, Value};

/// How far to look through casts for the logic.
const DEPTH: u32 = 3;

pub fn separate_logic_from_masks(function: Value) {
    let is_masked = |it: &Value| it.is(Opcode::LLVMSelect) && it.operand(0).ty().is_vector();
    for select in function.instructions().filter(is_masked).collect::<Vec<_>>() {
        let (ty, builder) = (select.ty(), Builder::before(select));
        if ty.element().is_pointer() || !matches!(ty.element().bits(), 32 | 64) {
            continue;
        }
        let floats = ty.context().float(ty.element().bits()).vector(ty.lanes());
        for arm in [1, 2].into_iter().filter(|&arm| may_be_ternary(select.operand(arm), DEPTH)) {
            let bits = builder.bitcast(select.operand(arm), floats);
            let fenced = builder.intrinsic("llvm.arithmetic.fence", &[floats], &[bits]);
            select.set_operand(arm, builder.bitcast(fenced, ty));
        }
    }
}

/// Whether the code generator may compute a value by merging the bits of three others.
fn may_be_ternary(value: Value, depth: u32) -> bool {
    let Some(depth) = depth.checked_sub(1).filter(|_| value.is_instruction()) else { return false };
    let narrow = value.ty().scalar().bits() < 32;
    match value.opcode() {
        Some(Opcode::LLVMOr | Opcode::LLVMXor | Opcode::LLVMAnd) => true,
        Some(Opcode::LLVMAdd) => value.operands().any(|operand| operand.is(Opcode::LLVMAnd)),
        Some(Opcode::LLVMBitCast | Opcode::LLVMFreeze | Opcode::LLVMFNeg) => {
            may_be_ternary(value.operand(0), depth)
        }
        Some(Opcode::LLVMCall) => {
            narrow || value.callee().is_some_and(|it| it.name().starts_with("llvm.copysign"))
        }
        _ => narrow,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn logic_under_a_mask_gets_a_fence() {
        crate::pass_tests::check_each("cpu/ternary", super::separate_logic_from_masks);
    }
}
