//! Keeps masks as vectors of 32-bit lanes, on processors without mask registers.
//!
//! There LLVM packs a vector of `i1` into 16-bit lanes wherever it crosses a block, and unpacks it
//! again for every use. This runs after the optimiser, which would narrow the masks once more.

use crate::llvm::{Builder, IntPredicate, Opcode, Value};
use std::collections::HashMap;

/// How far to look through logic for the comparisons behind a mask.
const LOGIC_DEPTH: u32 = 2;

fn is_mask(value: Value) -> bool {
    let ty = value.ty();
    ty.is_vector() && ty.element().is_int() && ty.element().bits() == 1
}

pub fn widen_masks(function: Value) {
    let masks: Vec<Value> = function.instructions().filter(|&it| is_mask(it)).collect();
    let users: Vec<Value> = function.instructions().filter(|&it| !it.is(Opcode::LLVMPHI)).collect();
    let mut wide = HashMap::new();
    for &mask in &masks {
        widened(mask, &mut wide);
    }
    for &phi in masks.iter().filter(|mask| mask.is(Opcode::LLVMPHI)) {
        for (value, from) in phi.incoming() {
            let value = widened_at(value, from.terminator(), &mut wide);
            wide[&phi].add_incoming(value, from);
        }
    }
    for user in users.into_iter().filter(|&user| logic(user).is_none()) {
        for (index, operand) in (0..).zip(user.operands()) {
            if let Some(&lanes) = wide.get(&operand)
                && !compares_longs_before(operand, user, LOGIC_DEPTH)
            {
                let narrow = Builder::before(user).compare(
                    IntPredicate::LLVMIntSLT,
                    lanes,
                    lanes.ty().zero(),
                );
                user.set_operand(index, narrow);
            }
        }
    }
    function.run_passes("adce", None);
}

/// Whether a mask comes from comparisons of 64-bit lanes in the block of its `user`. LLVM then keeps
/// it in such lanes, which is what a choice between the values compared needs.
fn compares_longs_before(mask: Value, user: Value, depth: u32) -> bool {
    if !mask.is_instruction() || mask.block() != user.block() {
        return mask.is_constant();
    }
    match logic(mask) {
        Some((_, operands)) => {
            depth > 0 && operands.into_iter().all(|it| compares_longs_before(it, user, depth - 1))
        }
        None if mask.is(Opcode::LLVMICmp) || mask.is(Opcode::LLVMFCmp) => {
            let compared = mask.operand(0).ty().element();
            !compared.is_pointer() && compared.bits() == 64
        }
        None => false,
    }
}

/// The bitwise operation that an instruction does on masks, with its operands.
fn logic(value: Value) -> Option<(Opcode, [Value; 2])> {
    match value.opcode().filter(|_| is_mask(value))? {
        opcode @ (Opcode::LLVMAnd | Opcode::LLVMOr | Opcode::LLVMXor) => {
            Some((opcode, [value.operand(0), value.operand(1)]))
        }
        Opcode::LLVMSelect if !is_mask(value.operand(0)) => None,
        Opcode::LLVMSelect if value.operand(2) == value.ty().zero() => {
            Some((Opcode::LLVMAnd, [value.operand(0), value.operand(1)]))
        }
        Opcode::LLVMSelect if value.operand(1) == value.ty().all_ones() => {
            Some((Opcode::LLVMOr, [value.operand(0), value.operand(2)]))
        }
        _ => None,
    }
}

/// The wide form of any mask, for a use at `user`.
fn widened_at(mask: Value, user: Value, wide: &mut HashMap<Value, Value>) -> Value {
    match mask.is_instruction() {
        true => widened(mask, wide),
        false => extend(&Builder::before(user), mask),
    }
}

fn extend(builder: &Builder, mask: Value) -> Value {
    builder.cast(Opcode::LLVMSExt, mask, mask.context().int(32).vector(mask.ty().lanes()))
}

fn widened(mask: Value, wide: &mut HashMap<Value, Value>) -> Value {
    if let Some(&known) = wide.get(&mask) {
        return known;
    }
    let lanes = match logic(mask) {
        Some((opcode, operands)) => {
            let [a, b] = operands.map(|operand| widened_at(operand, mask, wide));
            Builder::before(mask).binary(opcode, a, b)
        }
        None if mask.is(Opcode::LLVMPHI) => {
            Builder::before(mask).phi(mask.context().int(32).vector(mask.ty().lanes()))
        }
        None => extend(&Builder::before(mask.next().expect("a terminator is no mask")), mask),
    };
    wide.insert(mask, lanes);
    lanes
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mask_crosses_blocks_in_wide_lanes() {
        crate::pass_tests::check_each("cpu/wide_masks", super::widen_masks);
    }
}
