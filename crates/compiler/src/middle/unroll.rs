//! Chooses the loops to unroll fully, within a budget.
//!
//! The gain is seldom the branch. A private array that is indexed by a loop's counter must stay in
//! memory, and once the loop is gone its elements become registers. `#pragma unroll` raises a loop's
//! allowance, and no more.

use super::tuning::{ARRAY_LOOP, MAX_ARRAY_BYTES, PRAGMA_LOOP, SMALL_LOOP, TABLE_LOOP};
use crate::llvm::{Block, Loop, Opcode, Value, space};
use std::collections::HashMap;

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
    size(function)
        + choose(&function.loops(), u64::MAX, &allowance).iter().map(|it| it.1).sum::<u64>()
}

/// Marks loops for LLVM's `loop-unroll-full`, and takes their growth from `budget`. Returns whether
/// it marked any.
pub fn mark(function: Value, budget: &mut u64) -> bool {
    mark_allowed(function, budget, &allowance)
}

/// As [`mark`], with a target's own view of the size that each loop may reach. The source's
/// `#pragma nounroll` still holds.
pub fn mark_allowed(function: Value, budget: &mut u64, allowance: &dyn Fn(&Loop) -> u64) -> bool {
    let loops = function.loops();
    let chosen = choose(&loops, *budget, allowance);
    for &(index, growth) in &chosen {
        set_properties(loops[index].latch, &[("llvm.loop.unroll.full", None)]);
        *budget -= growth;
    }
    !chosen.is_empty()
}

/// Renames the source's unrolling hints, so that LLVM obeys [`mark`] alone.
pub fn hide_pragmas(function: Value) {
    for branch in function.blocks().map(Block::terminator) {
        let Some(hint) = hint(branch) else { continue };
        match hint {
            Hint::Unroll { factor } => set_properties(branch, &[(WANTED, factor)]),
            Hint::Keep => set_properties(branch, &[(DISABLE, None)]),
        }
    }
}

/// Gives LLVM back the factor of `#pragma unroll 4` on the innermost loops that are left, for a
/// device that gains from partial unrolling. A function may grow by as much as one loop with a pragma.
pub fn restore_factors(function: Value) {
    let (loops, mut budget) = (function.loops(), PRAGMA_LOOP);
    for (index, candidate) in loops.iter().enumerate() {
        let Some(Hint::Unroll { factor: Some(factor) }) = hint(candidate.latch) else { continue };
        let unrolled =
            candidate.blocks.iter().copied().map(block_size).sum::<u64>() * u64::from(factor);
        if unrolled <= budget && loops.iter().all(|other| other.parent != Some(index)) {
            budget -= unrolled;
            set_properties(candidate.latch, &[(COUNT, Some(factor))]);
        }
    }
}

/// Asks LLVM to unroll a loop by `factor`, unless the source has a hint. The loop is taken to end, so it
/// must have no effect that a program could watch while it hangs.
pub fn ask_for(candidate: &Loop, factor: u32) {
    if hint(candidate.latch).is_none() {
        set_properties(candidate.latch, &[(COUNT, Some(factor)), ("llvm.loop.mustprogress", None)]);
    }
}

/// Replaces all of a loop's properties. Each is a name, with or without a number.
fn set_properties(latch: Value, properties: &[(&str, Option<u32>)]) {
    let context = latch.context();
    let node = |&(name, number): &(&str, Option<u32>)| {
        let items =
            [context.metadata_text(name)].into_iter().chain(number.map(|it| context.i32(it)));
        context.metadata_node(&Vec::from_iter(items))
    };
    latch
        .set_metadata("llvm.loop", context.loop_node(&Vec::from_iter(properties.iter().map(node))));
}

const COUNT: &str = "llvm.loop.unroll.count";
const DISABLE: &str = "llvm.loop.unroll.disable";
const WANTED: &str = "sorrel.unroll";

#[derive(Clone, Copy, PartialEq)]
enum Hint {
    Unroll { factor: Option<u32> },
    Keep,
}

fn hint(latch: Value) -> Option<Hint> {
    let properties = latch.metadata("llvm.loop")?.items();
    properties.into_iter().skip(1).find_map(|property| {
        let items = property.items();
        let factor = items.get(1).and_then(|it| it.as_u64()).map(|it| it as u32);
        match items.first()?.as_text()?.as_str() {
            DISABLE => Some(Hint::Keep),
            COUNT if factor == Some(1) => Some(Hint::Keep),
            WANTED => Some(Hint::Unroll { factor }),
            name => name.starts_with("llvm.loop.unroll.").then_some(Hint::Unroll { factor }),
        }
    })
}

/// The index of each loop to unroll, with the instructions that it adds. Inner loops come first.
fn choose(loops: &[Loop], mut budget: u64, allowance: &dyn Fn(&Loop) -> u64) -> Vec<(usize, u64)> {
    let mut chosen = Vec::new();
    let mut inner_growth: HashMap<usize, u64> = HashMap::new();
    for (index, candidate) in loops.iter().enumerate().rev() {
        let inside = inner_growth.get(&index).copied().unwrap_or(0);
        let body = candidate.blocks.iter().copied().map(block_size).sum::<u64>() + inside;
        let trips = u64::from(candidate.trips.unwrap_or(0));
        let mut growth = 0;
        // The counter, its test and the branch fold away.
        let unrolled = body.saturating_sub(4).max(1) * trips;
        let may_unroll = trips > 0 && hint(candidate.latch) != Some(Hint::Keep);
        if may_unroll && unrolled <= PRAGMA_LOOP.min(budget) && unrolled <= allowance(candidate) {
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
    let instructions = candidate.blocks.iter().flat_map(|block| block.instructions());
    match hint(candidate.latch) {
        Some(_) => PRAGMA_LOOP,
        None => instructions.map(allowance_for).fold(SMALL_LOOP, u64::max),
    }
}

/// What it is worth to make an instruction's index a constant.
fn allowance_for(instruction: Value) -> u64 {
    let first_index = match instruction.opcode() {
        Some(Opcode::LLVMExtractElement | Opcode::LLVMGetElementPtr) => 1,
        Some(Opcode::LLVMInsertElement) => 2,
        _ => return 0,
    };
    if instruction.operands().skip(first_index).all(Value::is_constant) {
        return 0;
    }
    let mut base = instruction;
    while base.is(Opcode::LLVMGetElementPtr) || base.is(Opcode::LLVMAddrSpaceCast) {
        base = base.operand(0);
    }
    let is_small = |ty| instruction.function().module().layout().size(ty) <= MAX_ARRAY_BYTES;
    let is_array = if base.is(Opcode::LLVMAlloca) {
        is_small(base.allocated_type())
    } else {
        !instruction.is(Opcode::LLVMGetElementPtr) || base.ty().address_space() == space::PRIVATE
    };
    let is_table = base.is_variable() && base.is_read_only() && is_small(base.value_type());
    if is_array {
        ARRAY_LOOP
    } else if is_table {
        TABLE_LOOP
    } else {
        0
    }
}
