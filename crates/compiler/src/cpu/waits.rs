//! Marks where a fiber must let the others of its group run.
//!
//! A sub-group operation acts on the work-items that reach it together. To find them, each operation
//! gets a site number that grows in program order, and the scheduler lets the lowest site go first.
//! A loop ends in a site of its own, so that no work-item runs an iteration ahead. A cycle with
//! several entries is first made a loop.

use crate::llvm::{Block, Builder, Opcode, Ordering, Value, space};
use crate::middle::calls::CallGraph;
use crate::middle::flow::make_reducible;
use crate::middle::primitives::{self, Primitive, symbols};
use std::collections::{HashMap, HashSet};

symbols!(
    /// The calls that this pass adds. `Yield` lets the others run, since one of them may be about to
    /// write what this work-item waits for. `Advance` adds its argument to the site numbers that
    /// follow, for the length of a call.
    Marker {
    Yield = "__sorrel_yield",
    Advance = "__sorrel_advance",
});

const SITE: &str = "sorrel.site";

pub fn suspends(function: Value) -> bool {
    primitives::is_convergent(function) || Marker::of(function) == Some(Marker::Yield)
}

/// The number of a sub-group operation within its function.
pub fn site(call: Value) -> u64 {
    call.metadata(SITE).and_then(|node| node.items().first()?.as_u64()).unwrap_or(0)
}

pub fn insert(graph: &CallGraph) {
    let meeting = graph.reaching(primitives::is_sub_group_operation);
    let mut spans = HashMap::new();
    for &function in &graph.bottom_up {
        yield_before_polls(function, graph.roots.contains(&function));
        if meeting.contains(&function) {
            meet_at_loop_ends(function, &meeting);
            spans.insert(function, number_sites(function, &spans));
        }
    }
}

fn add_call(before: Value, symbol: &str, arguments: &[Value]) {
    Builder::before(before).call_named(symbol, before.context().void(), arguments);
}

/// Whether this reads memory that another work-item may change while this one waits.
fn polls(instruction: Value) -> bool {
    let address = || instruction.operand(0);
    let is_watched = match instruction.opcode() {
        Some(Opcode::LLVMLoad) => {
            let is_atomic = instruction.ordering() != Ordering::LLVMAtomicOrderingNotAtomic;
            is_atomic || instruction.is_volatile() && !address().is(Opcode::LLVMAlloca)
        }
        // The reservation of a `printf` record starts from the call that gives the buffer.
        Some(Opcode::LLVMAtomicRMW) => !address().callee().is_some_and(primitives::is_primitive),
        Some(Opcode::LLVMAtomicCmpXchg) => true,
        Some(Opcode::LLVMCall) if instruction.is_volatile_copy() => {
            let source = instruction.operand(1).ty();
            return source.is_pointer() && source.address_space() != space::PRIVATE;
        }
        _ => false,
    };
    is_watched && instruction.is_used()
}

/// A kernel can wait only inside a cycle. Any other function may be called from one.
fn yield_before_polls(function: Value, is_kernel: bool) {
    if !function.instructions().any(polls) {
        return;
    }
    let order = function.reachable_blocks();
    let ranks: HashMap<Block, usize> = order.iter().copied().zip(0..).collect();
    let mut earliest_return = if is_kernel { usize::MAX } else { 0 };
    for (rank, block) in order.iter().enumerate().rev() {
        let targets = block.terminator().successors().into_iter().map(|target| ranks[&target]);
        earliest_return = targets.fold(earliest_return, usize::min);
        if earliest_return <= rank {
            for poll in block.instructions().filter(|&instruction| polls(instruction)) {
                add_call(poll, Marker::Yield.symbol(), &[]);
            }
        }
    }
}

fn meet_at_loop_ends(function: Value, meeting: &HashSet<Value>) {
    make_reducible(function);
    function.run_passes("loop-simplify", None);
    for found in function.loops() {
        let instructions = found.blocks.iter().flat_map(|block| block.instructions());
        if instructions.filter_map(Value::callee).any(|callee| meeting.contains(&callee)) {
            add_call(found.latch, Primitive::SubGroupBarrier.symbol(), &[]);
        }
    }
}

/// Numbers the sites of a function, leaving room for those of its callees, and returns their count.
fn number_sites(function: Value, spans: &HashMap<Value, u64>) -> u64 {
    let mut order = function.reachable_blocks();
    let ranks: HashMap<Block, usize> = order.iter().copied().zip(0..).collect();
    // Sorting by the headers of the enclosing loops puts each loop before all that it exits to.
    let mut headers: HashMap<Block, Vec<usize>> = HashMap::new();
    for found in function.loops() {
        let header = ranks[&found.blocks[0]];
        found.blocks.iter().for_each(|&block| headers.entry(block).or_default().push(header));
    }
    order.sort_by_cached_key(|it| {
        [headers.remove(it).unwrap_or_default(), vec![ranks[it]]].concat()
    });

    let (context, mut next) = (function.context(), 0u64);
    for call in order.into_iter().flat_map(Block::instructions) {
        let Some(callee) = call.callee() else { continue };
        if let (Some(&span), Some(after)) = (spans.get(&callee), call.next()) {
            add_call(call, Marker::Advance.symbol(), &[context.i64(next)]);
            add_call(after, Marker::Advance.symbol(), &[context.i64(next.wrapping_neg())]);
            next = next.saturating_add(span);
        } else if primitives::is_sub_group_operation(callee) {
            call.set_metadata(SITE, context.metadata_node(&[context.i64(next)]));
            next = next.saturating_add(1);
        }
    }
    next
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_fiber_yields_and_meets_where_it_may_wait() {
        use crate::pass_tests::{call_graph, check};
        check("cpu/waits", |module| super::insert(&call_graph(module)));
    }
}
