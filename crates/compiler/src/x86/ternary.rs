//! Keeps clear of a fault in LLVM 22's AVX-512 code generator.
//!
//! `select(mask, bitselect(a, b, c), b)` becomes one masked `vpternlog`. When `a` or `c` comes from
//! memory, as a constant does, two of LLVM's patterns permute the truth table the wrong way and the
//! result is wrong. A fence between the logic and the select keeps them apart, for one more move.
//! A shuffle of two vectors, or a lane that moves from one to another, is a select by a constant mask.

use crate::llvm::{Builder, Opcode, Type, Value};

/// How far to look through casts and shuffles for the logic.
const DEPTH: u32 = 6;

pub fn separate_logic_from_masks(function: Value) {
    for value in function.instructions().collect::<Vec<_>>() {
        let is_wide = || matches!(lane_bits(value.ty()), 32 | 64);
        let (arms, narrow_counts): (&[u32], _) = match value.opcode() {
            Some(Opcode::LLVMSelect) if value.operand(0).ty().is_vector() && is_wide() => {
                (&[1, 2], true)
            }
            Some(Opcode::LLVMShuffleVector) if !value.operand(1).is_undef() => (&[0, 1], false),
            Some(Opcode::LLVMInsertElement) => (&[0], false),
            Some(Opcode::LLVMExtractElement)
                if value.users().iter().any(|it| it.is(Opcode::LLVMInsertElement)) =>
            {
                (&[0], false)
            }
            _ => continue,
        };
        for &arm in arms {
            let operand = value.operand(arm);
            if may_be_ternary(operand, narrow_counts, DEPTH) {
                value.set_operand(arm, fenced(&Builder::before(value), operand));
            }
        }
    }
}

fn lane_bits(ty: Type) -> u32 {
    if ty.scalar().is_pointer() { 64 } else { ty.scalar().bits() }
}

/// Masks, and vectors that fill no whole words, stay as they are.
fn fenced(builder: &Builder, vector: Value) -> Value {
    let (ty, bits) = (vector.ty(), lane_bits(vector.ty()));
    if bits < 8 || !(bits * ty.lanes()).is_multiple_of(32) {
        return vector;
    } else if ty.element().is_pointer() {
        let numbers =
            builder.cast(Opcode::LLVMPtrToInt, vector, ty.context().int(64).vector(ty.lanes()));
        return builder.cast(Opcode::LLVMIntToPtr, fenced(builder, numbers), ty);
    }
    let word = if bits == 64 { 64 } else { 32 };
    let floats = ty.context().float(word).vector(bits * ty.lanes() / word);
    let fence =
        builder.intrinsic("llvm.arithmetic.fence", &[floats], &[builder.bitcast(vector, floats)]);
    builder.bitcast(fence, ty)
}

/// Whether the code generator may compute a value by merging the bits of three others. With
/// `narrow_counts`, so may any operation on bytes or shorts.
fn may_be_ternary(value: Value, narrow_counts: bool, depth: u32) -> bool {
    let Some(depth) = depth.checked_sub(1).filter(|_| value.is_instruction()) else { return false };
    let narrow = narrow_counts && lane_bits(value.ty()) < 32;
    let is_first = || may_be_ternary(value.operand(0), narrow_counts, depth);
    let calls = |name| value.callee().is_some_and(|it| it.name().starts_with(name));
    match value.opcode() {
        Some(Opcode::LLVMOr | Opcode::LLVMXor | Opcode::LLVMAnd) => true,
        Some(Opcode::LLVMAdd) => value.operands().any(|operand| operand.is(Opcode::LLVMAnd)),
        Some(Opcode::LLVMBitCast | Opcode::LLVMFreeze | Opcode::LLVMFNeg) => is_first(),
        Some(Opcode::LLVMIntToPtr | Opcode::LLVMPtrToInt) => is_first(),
        Some(Opcode::LLVMAddrSpaceCast | Opcode::LLVMGetElementPtr) => is_first(),
        Some(Opcode::LLVMShuffleVector) => narrow || is_first(),
        Some(Opcode::LLVMCall) => {
            narrow || calls("llvm.copysign") || calls("llvm.fabs") && is_first()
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
