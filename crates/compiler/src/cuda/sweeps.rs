//! Unrolls a loop that only reads, such as a reduction, so that several of its loads are in flight.
//!
//! ```c
//! for (int i = get_global_id(0); i < n; i += stride) sum += in[index(i)];
//! ```
//!
//! Unasked, LLVM leaves such a loop if it has more than a few instructions, or if its trip count takes
//! a division. Both cost less than one load's latency.

use crate::llvm::{AttributeOwner, Loop, Opcode, Value, space};
use crate::middle::{ordering, unroll};

/// NVIDIA's own compiler picks this.
const FACTOR: u32 = 4;
/// In LLVM instructions. Up to the first, LLVM unrolls a loop of constant step at least as far.
const SHORT_BODY: usize = 18;
const LONG_BODY: usize = 64;
/// LLVM may unroll a shorter loop whole.
const MANY_TRIPS: u32 = 32;

pub fn mark(function: Value) {
    function.loops().iter().filter(|it| gains(it)).for_each(|it| unroll::ask_for(it, FACTOR));
}

fn gains(candidate: &Loop) -> bool {
    let &[block] = &candidate.blocks[..] else { return false };
    let is_global_load =
        |it: Value| it.is(Opcode::LLVMLoad) && it.operand(0).ty().address_space() == space::GLOBAL;
    let size = block.instructions().count();
    step(candidate.latch).is_some_and(|step| size > SHORT_BODY || !step.is_constant())
        && size <= LONG_BODY
        && candidate.trips.is_none_or(|trips| trips >= MANY_TRIPS)
        && block.instructions().any(is_global_load)
        && !block.instructions().any(has_effect)
}

/// What a loop of one block adds to the counter that it tests, if LLVM can count its passes from that.
fn step(latch: Value) -> Option<Value> {
    let is_inside = |it: &Value| it.is_instruction() && it.block() == latch.block();
    let test = latch.condition().filter(|it| is_inside(it) && it.is(Opcode::LLVMICmp))?;
    let tested = test.operands().find(is_inside)?;
    let next = if tested.is(Opcode::LLVMPHI) { tested.operands().find(is_inside)? } else { tested };
    let counter = next.operands().find(|it| is_inside(it) && it.is(Opcode::LLVMPHI))?;
    let step = next.operands().find(|it| !is_inside(it))?;
    let counts = next.is(Opcode::LLVMAdd) && counter.operands().any(|it| it == next);
    (counts && (step.is_constant() || next.no_signed_wrap() || next.no_unsigned_wrap()))
        .then_some(step)
}

fn has_effect(instruction: Value) -> bool {
    let is_arithmetic = |it: Value| it.has_attribute(AttributeOwner::Function, "speculatable");
    match instruction.opcode() {
        Some(Opcode::LLVMCall) => !instruction.callee().is_some_and(is_arithmetic),
        Some(Opcode::LLVMStore | Opcode::LLVMAtomicRMW) => true,
        _ => ordering::synchronises(instruction),
    }
}
