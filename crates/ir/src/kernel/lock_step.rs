//! Finds kernels that may count on neighbouring work-items running in lock step.
//!
//! OpenCL promises no such thing, but GPUs give it, and so programs lack barriers that they need
//! elsewhere. A kernel with a barrier between every store to local memory and every load from it
//! cannot tell, and its lanes may lie along any dimension.

use crate::passes::callees_first;
use crate::{Atomic, Block, Function, FunctionId, Functions, Op, Query, Space, Terminator};
use cranelift_entity::SecondaryMap;

/// The ways to touch local memory, as bits. Accesses of one way need no order among themselves.
const LOADS: u8 = 1;
const STORES: u8 = 2;
const UPDATES: u8 = 4;

/// Whether some path touches local memory in two ways with no barrier between them.
pub fn may_rely_on_lock_step(functions: &Functions, kernel: FunctionId) -> bool {
    let function = &functions[kernel];
    if !function.any_op(|op| matches!(op, Op::Query(Query::LocalMemory, _))) {
        return false;
    }
    let mut helpers = SecondaryMap::new();
    for id in callees_first(functions, kernel) {
        let blocks = functions[id].order().into_iter();
        helpers[id] = blocks.fold(0, |all, block| all | ways(&functions[id], block, &helpers));
    }
    let (order, mut before) = (function.order(), SecondaryMap::<Block, u8>::new());
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &order {
            let after = before[block] | ways(function, block, &helpers);
            if after.count_ones() > 1 {
                return true;
            }
            if !matches!(function[block].terminator, Terminator::Barrier(_)) {
                for next in function[block].successors() {
                    changed |= after & !before[next] != 0;
                    before[next] |= after;
                }
            }
        }
    }
    false
}

fn ways(function: &Function, block: Block, helpers: &SecondaryMap<FunctionId, u8>) -> u8 {
    let way = |op: &Op| match *op {
        Op::Call(callee) => helpers[callee],
        _ if op.access().is_none_or(|it| !matches!(it.space, Space::Local | Space::Generic)) => 0,
        Op::Load(_) | Op::Atomic(Atomic::Load, _) => LOADS,
        Op::Store(_) | Op::Atomic(Atomic::Store, _) => STORES,
        _ => UPDATES,
    };
    function[block].insts.iter().fold(0, |all, &inst| all | way(&function[inst].op))
}
