//! Chooses the loops to unroll fully, within a budget.
//!
//! The gain is seldom the branch. A private array that is indexed by a loop's counter must stay in
//! memory, and once the loop is gone its elements become registers. `#pragma unroll` raises a loop's
//! allowance, and no more.

use crate::llvm::{Block, Loop, Opcode, Value, space};
use std::collections::HashMap;

/// The most instructions that a loop may become: any loop, one that indexes an array, and one with
/// a pragma.
const SMALL_LOOP: u64 = 160;
const ARRAY_LOOP: u64 = 2500;
const PRAGMA_LOOP: u64 = 8000;

pub fn size(function: Value) -> u64 {
    function.blocks().map(block_size).sum()
}

fn block_size(block: Block) -> u64 {
    block.instructions().count() as u64
}

/// A function's size once its loops are unrolled.
pub fn likely_size(function: Value) -> u64 {
    if function.blocks().nth(1).is_none() {
        return size(function);
    }
    size(function) + choose(&function.loops(), u64::MAX).iter().map(|it| it.1).sum::<u64>()
}

/// Marks loops for LLVM's `loop-unroll-full`, and takes their growth from `budget`. Returns whether
/// it marked any.
pub fn mark(function: Value, budget: &mut u64) -> bool {
    let (context, loops) = (function.context(), function.loops());
    let chosen = choose(&loops, *budget);
    let full = context.metadata_node(&[context.metadata_text("llvm.loop.unroll.full")]);
    for &(index, growth) in &chosen {
        loops[index].latch.set_metadata("llvm.loop", context.loop_node(&[full]));
        *budget -= growth;
    }
    !chosen.is_empty()
}

/// Renames the source's unrolling hints, so that LLVM obeys [`mark`] alone.
pub fn disarm_pragmas(function: Value) {
    let context = function.context();
    for branch in function.blocks().map(Block::terminator) {
        let Some(hint) = hint(branch) else { continue };
        let name = if hint == Hint::Unroll { WANTED } else { "llvm.loop.unroll.disable" };
        let property = context.metadata_node(&[context.metadata_text(name)]);
        branch.set_metadata("llvm.loop", context.loop_node(&[property]));
    }
}

const WANTED: &str = "sorrel.unroll";

#[derive(Clone, Copy, PartialEq)]
enum Hint {
    Unroll,
    Keep,
}

fn hint(latch: Value) -> Option<Hint> {
    let properties = latch.metadata("llvm.loop")?.items();
    properties.into_iter().skip(1).find_map(|property| {
        let items = property.items();
        match items.first()?.as_text()?.as_str() {
            "llvm.loop.unroll.disable" => Some(Hint::Keep),
            "llvm.loop.unroll.count" if items.get(1)?.as_u64() == Some(1) => Some(Hint::Keep),
            WANTED => Some(Hint::Unroll),
            name => name.starts_with("llvm.loop.unroll.").then_some(Hint::Unroll),
        }
    })
}

/// The index of each loop to unroll, with the instructions that it adds. Inner loops come first.
fn choose(loops: &[Loop], mut budget: u64) -> Vec<(usize, u64)> {
    let mut chosen = Vec::new();
    let mut inner_growth: HashMap<usize, u64> = HashMap::new();
    for (index, candidate) in loops.iter().enumerate().rev() {
        let inside = inner_growth.get(&index).copied().unwrap_or(0);
        let body = candidate.blocks.iter().copied().map(block_size).sum::<u64>() + inside;
        let trips = u64::from(candidate.trips.unwrap_or(0));
        let mut growth = 0;
        // The counter, its test and the branch fold away.
        let unrolled = body.saturating_sub(4).max(1) * trips;
        if trips > 0 && unrolled <= PRAGMA_LOOP.min(budget) && unrolled <= allowance(candidate) {
            growth = unrolled.saturating_sub(body);
            budget -= growth;
            chosen.push((index, growth));
        }
        if let Some(parent) = candidate.parent {
            *inner_growth.entry(parent).or_default() += inside + growth;
        }
    }
    chosen
}

fn allowance(candidate: &Loop) -> u64 {
    let mut instructions = candidate.blocks.iter().flat_map(|block| block.instructions());
    match hint(candidate.latch) {
        Some(Hint::Keep) => 0,
        Some(Hint::Unroll) => PRAGMA_LOOP,
        None if instructions.any(indexes_array) => ARRAY_LOOP,
        None => SMALL_LOOP,
    }
}

/// Whether this picks, by a variable, an element that could live in a register.
fn indexes_array(instruction: Value) -> bool {
    /// An array past this size gains nothing from leaving memory.
    const MAX_ARRAY_BYTES: u64 = 1024;
    match instruction.opcode() {
        Some(Opcode::LLVMExtractElement) => !instruction.operand(1).is_constant(),
        Some(Opcode::LLVMInsertElement) => !instruction.operand(2).is_constant(),
        Some(Opcode::LLVMGetElementPtr)
            if !instruction.operands().skip(1).all(Value::is_constant) =>
        {
            let mut base = instruction;
            while base.is(Opcode::LLVMGetElementPtr) || base.is(Opcode::LLVMAddrSpaceCast) {
                base = base.operand(0);
            }
            if base.is(Opcode::LLVMAlloca) {
                return base.function().module().layout().size(base.allocated_type())
                    <= MAX_ARRAY_BYTES;
            }
            base.ty().is_pointer() && base.ty().address_space() == space::PRIVATE
        }
        _ => false,
    }
}
