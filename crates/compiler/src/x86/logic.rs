//! Computes any logic of three vectors with one `vpternlog`.
//!
//! LLVM merges only two operations, and only if the inner one has no other use. SHA-2's majority
//! function has four, and so would take three instructions.

use crate::llvm::{Builder, Opcode, Value};
use std::collections::HashMap;

/// The most operations that are merged. Every function of three bits can be written with fewer.
const MAX_OPERATIONS: usize = 8;
/// The truth tables of the three operands.
const OPERANDS: [u8; 3] = [0xf0, 0xcc, 0xaa];

pub fn merge_logic(function: Value) {
    for block in function.blocks() {
        let logic: Vec<Value> = block.instructions().filter(|&it| is_logic(it)).collect();
        let positions: HashMap<Value, usize> = logic.iter().copied().zip(0..).collect();
        for &root in logic.iter().rev() {
            if !root.is_used() {
                root.erase();
            } else if let Some(leaves) = leaves_to_merge(root, &positions) {
                root.replace(merged(root, &leaves));
            }
        }
    }
}

fn is_logic(value: Value) -> bool {
    let ty = value.ty();
    matches!(value.opcode(), Some(Opcode::LLVMAnd | Opcode::LLVMOr | Opcode::LLVMXor))
        && ty.is_vector()
        && matches!(ty.element().bits(), 32 | 64)
        && matches!(ty.lanes() * ty.element().bits(), 128 | 256 | 512)
}

/// The inputs of the most logic that has at most three, if LLVM would not merge it.
fn leaves_to_merge(root: Value, positions: &HashMap<Value, usize>) -> Option<Vec<Value>> {
    let (mut leaves, mut best, mut is_missed) = (vec![root], None, false);
    for count in 1..=MAX_OPERATIONS {
        let inner = leaves.iter().filter(|leaf| positions.contains_key(leaf));
        let Some(&latest) = inner.max_by_key(|leaf| positions[leaf]) else { break };
        is_missed |= count > 2 || (count == 2 && latest.users().len() > 1);
        leaves.retain(|&leaf| leaf != latest);
        for operand in latest.operands() {
            if operand != root.ty().all_ones() && !leaves.contains(&operand) {
                leaves.push(operand);
            }
        }
        if is_missed && leaves.len() == OPERANDS.len() {
            best = Some(leaves.clone());
        }
    }
    // The fault that `ternary` avoids needs a constant, and masks often fold into other instructions.
    best.filter(|leaves| !leaves.iter().any(|leaf| leaf.is_constant() || leaf.is(Opcode::LLVMSExt)))
}

fn truth_table(value: Value, leaves: &[Value]) -> u8 {
    if let Some(index) = leaves.iter().position(|&leaf| leaf == value) {
        return OPERANDS[index];
    }
    let operand = |index| truth_table(value.operand(index), leaves);
    match value.opcode() {
        _ if value.is_constant() => u8::MAX,
        Some(Opcode::LLVMAnd) => operand(0) & operand(1),
        Some(Opcode::LLVMOr) => operand(0) | operand(1),
        _ => operand(0) ^ operand(1),
    }
}

fn merged(root: Value, leaves: &[Value]) -> Value {
    let (bits, lanes) = (root.ty().element().bits(), root.ty().lanes());
    let kind = if bits == 32 { 'd' } else { 'q' };
    let name = format!("llvm.x86.avx512.pternlog.{kind}.{}", bits * lanes);
    let table = root.context().i32(truth_table(root, leaves).into());
    Builder::before(root).intrinsic(&name, &[], &[leaves[0], leaves[1], leaves[2], table])
}

#[cfg(test)]
mod tests {
    #[test]
    fn logic_of_three_vectors_is_merged() {
        crate::pass_tests::check_each("cpu/logic", super::merge_logic);
    }
}
