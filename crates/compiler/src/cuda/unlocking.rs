//! Keeps a warp from meeting for a barrier while one of its lanes still holds a lock.
//!
//! ```c
//! while (!try_lock(lock)) {}
//! total += own;
//! unlock(lock);
//! barrier(CLK_GLOBAL_MEM_FENCE);
//! ```
//!
//! The PTX compiler of CUDA 13.0 makes the lanes meet before a barrier, and may move that meeting in front of
//! the `unlock`. One that the PTX spells out stays behind the stores.

use super::primitives::BARRIER;
use crate::llvm::{Builder, Module, Value};
use crate::middle::{ordering, primitives};
use std::collections::HashSet;

/// Comes after inlining.
pub fn meet_before_barriers(module: Module) {
    for barrier in barriers_after_waits(module) {
        let all_lanes = module.context().i32(u32::MAX);
        Builder::before(barrier).intrinsic("llvm.nvvm.bar.warp.sync", &[], &[all_lanes]);
    }
}

/// The barriers of the functions that may wait, themselves or in a helper.
fn barriers_after_waits(module: Module) -> Vec<Value> {
    let calls_helper = |it: Value| it.callee().is_some_and(|callee| !callee.is_declaration());
    let polls = |it: Value| ordering::synchronises(it) && it.is_used();
    let helpers_poll = module.definitions().any(|it| it.is_used() && it.instructions().any(polls));
    let may_wait = |function: Value| {
        let loops = function.loops();
        let mut repeated = loops.iter().flat_map(|it| &it.blocks).flat_map(|it| it.instructions());
        repeated.any(polls) || helpers_poll && function.instructions().any(calls_helper)
    };
    let mut barriers = primitives::calls(module, BARRIER);
    let with_barriers: HashSet<Value> = barriers.iter().map(|it| it.function()).collect();
    let waiting: HashSet<Value> = with_barriers.into_iter().filter(|&it| may_wait(it)).collect();
    barriers.retain(|it| waiting.contains(&it.function()));
    barriers
}
