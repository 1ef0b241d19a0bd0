//! LLVM's scalar passes, chosen to leave code that is easy to run across work-items.
//!
//! There is no vectoriser, no loop idiom and no switch table, which would hide what the kernel does.
//! There is no jump threading and no unswitching, which would copy barriers or tangle the control flow.

use super::calls::CallGraph;
use super::tuning::{UNROLLING_PER_KERNEL, UNROLLING_PER_PROGRAM, UNROLLING_ROUNDS};
use super::{choices, facts, ordering, unroll, walks};
use crate::llvm::{AttributeOwner, Module, Value};
use sorrel_protocol::job::Effort;

const COMBINE: &str = "instcombine<no-verify-fixpoint>";

pub fn optimise(module: Module, graph: &CallGraph, effort: Effort) {
    let size: u64 = graph.bottom_up.iter().copied().map(unroll::size).sum();
    let mut budget = UNROLLING_PER_PROGRAM + UNROLLING_PER_KERNEL * graph.roots.len() as u64 + size;
    if graph.bottom_up.len() > graph.roots.len() {
        // LLVM calls a function `cold` if it always calls one, and here that mark says more.
        let is_warm = |it: &&Value| !it.has_attribute(AttributeOwner::Function, "cold");
        let warm: Vec<&Value> = graph.bottom_up.iter().filter(is_warm).collect();
        module.run_passes("ipsccp<no-func-spec>,cgscc(function-attrs)", None);
        warm.into_iter().for_each(|it| it.remove_attribute(AttributeOwner::Function, "cold"));
    }
    ordering::withdraw_promises(graph, |_| true);
    for &function in &graph.bottom_up {
        simplify(function);
        if effort == Effort::Full {
            optimise_fully(function, &mut budget);
        }
    }
}

/// The first SROA frees pointers from memory. Casts of arrays to generic pointers can then go, and
/// the second frees those arrays.
fn simplify(function: Value) {
    let passes = format!("sroa,resolve-generic,sroa,early-cse,simplifycfg,{COMBINE},simplifycfg");
    function.run_passes(&passes, None);
    facts::fold_pointer_tests(function);
}

fn optimise_fully(function: Value, budget: &mut u64) {
    let has_loops = !function.loops().is_empty();
    if has_loops {
        unroll::hide_pragmas(function);
        function.run_passes(
            "loop-mssa(licm<no-allowspeculation>,loop-rotate),instsimplify,simplifycfg",
            None,
        );
        for _ in 0..UNROLLING_ROUNDS {
            if !unroll::mark(function, budget) {
                break;
            }
            let passes = "loop(unroll-marked),simplifycfg,sroa,early-cse";
            function.run_passes(&format!("{passes},{COMBINE},simplifycfg"), None);
        }
    }
    walks::count_steps(function);
    choices::fix_addresses(function);
    let hoist = if has_loops { "loop-mssa(licm,loop-deletion)," } else { "" };
    function.run_passes(
        &format!("memcpyopt,sroa,gvn<no-pre>,dse,{hoist}adce,simplifycfg,{COMBINE}"),
        None,
    );
}
