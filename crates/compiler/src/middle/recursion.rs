//! Turns recursion into loops where it can. OpenCL forbids it, but other drivers' optimisers remove
//! it before anything objects, and programs have come to rely on that.
//!
//! `uint gcd(uint a, uint b) { return b ? gcd(b, a % b) : a; }` jumps back to its start. Functions
//! that call each other are first inlined into one of them.

use super::calls::{CallGraph, recursion_error};
use super::unroll;
use crate::error::Result;
use crate::llvm::Value;

/// The most instructions that a function may grow to. Inlining a tangle of cycles may never end.
const MAX_SIZE: u64 = 20_000;
/// The most cycles of several functions in one program, for the same reason.
const MAX_MERGES: u32 = 256;

pub fn remove(roots: &[Value]) -> Result<CallGraph> {
    let mut merges = 0;
    loop {
        let cycle = match CallGraph::or_cycle(roots) {
            Ok(graph) => return Ok(graph),
            Err(cycle) => cycle,
        };
        merges += u32::from(cycle.len() > 1);
        let (head, others) = (cycle[0], &cycle[1..]);
        let is_merged = merges <= MAX_MERGES && others.iter().all(|&it| inline_into(head, it));
        if !is_merged || !becomes_loop(head) {
            return Err(recursion_error(&cycle));
        }
    }
}

fn calls_between(caller: Value, callee: Value) -> impl Iterator<Item = Value> {
    callee.calls().into_iter().filter(move |call| call.function() == caller)
}

fn inline_into(head: Value, member: Value) -> bool {
    becomes_loop(member)
        && calls_between(head, member).all(|call| unroll::size(head) <= MAX_SIZE && call.inline())
}

/// Whether the function is left with no call of itself.
fn becomes_loop(function: Value) -> bool {
    let is_recursive = || calls_between(function, function).next().is_some();
    if is_recursive() {
        function.run_passes(
            "sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,tailcallelim",
            None,
        );
    }
    !is_recursive()
}
