//! Inlines calls within a budget, so that a build's cost follows the size of the source.
//!
//! A function is inlined at all its calls or at none. Where the program then fits its budget, all
//! are. Otherwise one that is tiny or called once still is, and a modest one is if the code that its
//! copies add is under a threshold: the highest at which the program fits.

use super::calls::CallGraph;
use super::primitives::Primitive;
use super::tuning::{
    CONVERGENT_FACTOR, FORMAT_FACTOR, INLINED_COPIES_OF_SOURCE, INLINING_PER_KERNEL,
    INLINING_PER_PROGRAM, MODEST_FUNCTION, TINY_FUNCTION,
};
use super::{library, unroll};
use crate::llvm::{AttributeOwner, Value};
use sorrel_protocol::job::Effort;
use std::collections::{HashMap, HashSet};

struct Candidate {
    /// With its loops unrolled as they are likely to be.
    size: u64,
    /// The index of each call's callee.
    callees: Vec<usize>,
    calls: u64,
    convergent: bool,
    pinned: bool,
}

/// `knows_formats` says that the formats of the kernel's images will become constants.
pub fn inline_calls(graph: &CallGraph, effort: Effort, knows_formats: bool) {
    let plan = plan(&candidates(graph, knows_formats), graph.roots.len(), effort);
    let chosen = graph.bottom_up.iter().zip(plan).filter(|(_, inlined)| *inlined);
    inline(graph, &chosen.map(|(&function, _)| function).collect());
}

/// Leaves the program's own functions as they are, for a debugger.
pub fn inline_built_ins(graph: &CallGraph) {
    let is_chosen = |it: &Value| it.property(library::MARK).is_some() && !is_pinned(*it);
    inline(graph, &graph.bottom_up.iter().copied().filter(is_chosen).collect());
}

fn inline(graph: &CallGraph, chosen: &HashSet<Value>) {
    // From the top down, so that constant arguments prune each callee as it is copied.
    let survivors: HashSet<_> = graph.bottom_up.iter().filter(|it| !chosen.contains(it)).collect();
    for callee in graph.bottom_up.iter().rev().filter(|function| chosen.contains(function)) {
        for call in callee.calls().into_iter().filter(|it| survivors.contains(&it.function())) {
            call.inline();
        }
    }
}

fn is_pinned(function: Value) -> bool {
    function.has_attribute(AttributeOwner::Function, "noinline")
        && !function.has_attribute(AttributeOwner::Function, "convergent")
}

fn candidates(graph: &CallGraph, knows_formats: bool) -> Vec<Candidate> {
    let imaging =
        graph.reaching(|it| knows_formats && Primitive::of(it) == Some(Primitive::ImageField));
    let indices: HashMap<Value, usize> = graph.bottom_up.iter().copied().zip(0..).collect();
    let mut candidates: Vec<Candidate> = Vec::new();
    for &function in &graph.bottom_up {
        let defined = graph.callees(function).iter().filter_map(|callee| indices.get(callee));
        let callees: Vec<usize> = defined.copied().collect();
        callees.iter().for_each(|&callee| candidates[callee].calls += 1);
        let shrinks = imaging.contains(&function) && function.property(library::MARK).is_some();
        let size = unroll::likely_size(function) / if shrinks { FORMAT_FACTOR } else { 1 };
        candidates.push(Candidate {
            size: size.max(callees.len() as u64 + 1),
            callees,
            calls: 0,
            convergent: function.has_attribute(AttributeOwner::Function, "convergent"),
            pinned: is_pinned(function),
        });
    }
    candidates
}

/// Which candidates to inline.
fn plan(candidates: &[Candidate], kernels: usize, effort: Effort) -> Vec<bool> {
    let source: u64 = candidates.iter().map(|candidate| candidate.size).sum();
    let budget = match effort {
        Effort::Full => {
            INLINING_PER_PROGRAM
                + INLINING_PER_KERNEL * kernels as u64
                + INLINED_COPIES_OF_SOURCE * source
        }
        Effort::Low => source,
    };
    let (whole, everything) = outcome(candidates, |_, _| true);
    if whole <= budget {
        return everything;
    }
    let highest = |budget: u64, choose: &dyn Fn(u64) -> (u64, Vec<bool>)| {
        let mut thresholds =
            std::iter::successors(Some(budget), |&it| (it > 0).then(|| it * 3 / 4));
        choose(thresholds.find(|&threshold| choose(threshold).0 <= budget).unwrap_or(0))
    };
    let (needed, barriers) = highest(CONVERGENT_FACTOR * budget, &|threshold| {
        outcome(candidates, |index, body| candidates[index].convergent && body.growth <= threshold)
    });
    let (_, inlined) = highest(budget.max(needed + budget / 2), &|threshold| {
        outcome(candidates, |index, body| {
            if candidates[index].convergent {
                return barriers[index];
            }
            // What only strings calls together keeps its variables in memory, inlined or not.
            body.size <= MODEST_FUNCTION && body.calls_left <= 1 && body.growth <= threshold
        })
    });
    inlined
}

/// A candidate, with the chosen callees inlined into it.
#[derive(Clone, Copy)]
struct Body {
    size: u64,
    /// The calls that remain, other than of functions that are never inlined.
    calls_left: u64,
    /// The instructions that inlining it adds to the program.
    growth: u64,
}

/// The program's size, and what is inlined, if `accepts` decides on each candidate that would grow it.
fn outcome(candidates: &[Candidate], accepts: impl Fn(usize, Body) -> bool) -> (u64, Vec<bool>) {
    let (mut total, mut bodies, mut inlined) = (0u64, Vec::<Body>::new(), Vec::new());
    for (index, candidate) in candidates.iter().enumerate() {
        let mut body = Body { size: candidate.size, calls_left: 0, growth: 0 };
        for &callee in &candidate.callees {
            if inlined[callee] {
                // The call itself is gone, so a chain of wrappers stays tiny.
                body.size = (body.size - 1).saturating_add(bodies[callee].size);
                body.calls_left = body.calls_left.saturating_add(bodies[callee].calls_left);
            } else if !candidates[callee].pinned {
                body.calls_left = body.calls_left.saturating_add(1);
            }
        }
        body.growth = body.size.saturating_mul(candidate.calls.saturating_sub(1));
        let worthwhile = body.size <= TINY_FUNCTION || body.growth == 0 || accepts(index, body);
        let inline = worthwhile && candidate.calls > 0 && !candidate.pinned;
        total = total.saturating_add(if inline { 0 } else { body.size });
        bodies.push(body);
        inlined.push(inline);
    }
    (total, inlined)
}
