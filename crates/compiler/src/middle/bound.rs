//! Bounds the work of one work-item, whatever its arguments and its data.
//!
//! The driver runs a launch inside its enqueue only if this proves that the launch ends soon.

use super::calls::CallGraph;
use crate::llvm::Value;
use std::collections::{HashMap, HashSet};

/// The most instructions that a call of `kernel` executes, or `None` if it can reach a loop.
pub fn instructions(kernel: Value, graph: &CallGraph) -> Option<u64> {
    let reached = graph.reached_from(kernel);
    let mut totals: HashMap<Value, u64> = HashMap::new();
    for &function in graph.bottom_up.iter().filter(|function| reached.contains(function)) {
        let (mut total, mut earlier) = (0u64, HashSet::new());
        for block in function.reachable_blocks() {
            earlier.insert(block);
            if block.terminator().successors().iter().any(|next| earlier.contains(next)) {
                return None;
            }
            for instruction in block.instructions() {
                total = total.saturating_add(cost(instruction, &totals)?);
            }
        }
        totals.insert(function, total);
    }
    totals.get(&kernel).copied()
}

fn cost(instruction: Value, totals: &HashMap<Value, u64>) -> Option<u64> {
    let Some(callee) = instruction.callee() else { return Some(1) };
    match totals.get(&callee) {
        Some(&total) => Some(total),
        // A copy or a fill is a loop over its third argument.
        None if callee.name().starts_with("llvm.mem") => instruction.operand(2).as_u64(),
        None => Some(1),
    }
}
