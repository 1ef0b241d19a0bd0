//! Gives each cycle with several entries one header, which dispatches on a variable.
//!
//! Cycles inside it then get headers of their own. But a state machine of `goto` would become loops
//! nested as deeply as it has states, so such a *tangle* gets one header for all its backward jumps.

use super::ssa::{demote, promote_vars};
use crate::analysis::Cfg;
use crate::tuning::{DISPATCH_CHAIN, TANGLE_ENTRIES};
use crate::{Block, Builder, Compare, Edge, Function, Op, Terminator, Type, Value, Var};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn make_reducible(function: &mut Function) {
    if second_entries(function, &Cfg::new(function)).is_empty() {
        return;
    }
    let order = function.order();
    let values: Vec<Value> = order.iter().flat_map(|&block| function[block].values()).collect();
    let vars =
        values.into_iter().map(|value| (value, function.vars.push(function[value].ty))).collect();
    demote(function, &vars);
    loop {
        let cfg = Cfg::new(function);
        let second = second_entries(function, &cfg);
        let Some(&block) = second.first() else { break };
        let cycle = cycle_through(function, &cfg, block);
        let inner = tangle(function, &cfg, &cycle, &second);
        let mut entries = cfg.order.clone();
        entries.retain(|block| {
            let is_entered = || cfg.predecessors[*block].iter().any(|from| !cycle.contains(from));
            cycle.contains(block) && (inner.contains(block) || is_entered())
        });
        dispatch(function, &cfg, &entries, !inner.is_empty());
    }
    promote_vars(function);
}

/// The blocks that close a cycle without dominating it, once for each such edge.
fn second_entries(function: &Function, cfg: &Cfg) -> Vec<Block> {
    let edges =
        cfg.order.iter().flat_map(|&from| function[from].successors().map(move |to| (from, to)));
    let closing =
        edges.filter(|&(from, to)| cfg.rank(to) <= cfg.rank(from) && !cfg.dominates(to, from));
    closing.map(|(_, to)| to).collect()
}

/// The blocks of all cycles through `block` that stay below its dominator.
fn cycle_through(function: &Function, cfg: &Cfg, block: Block) -> FxHashSet<Block> {
    let above = cfg.dominator(block);
    let reach = |next: &dyn Fn(Block) -> Vec<Block>| {
        let (mut seen, mut stack) = (FxHashSet::default(), vec![block]);
        while let Some(block) = stack.pop() {
            if Some(block) != above && seen.insert(block) {
                stack.extend(next(block));
            }
        }
        seen
    };
    &reach(&|block| function[block].successors().collect())
        & &reach(&|block| cfg.predecessors[block].clone())
}

/// If a cycle is a tangle, its second entries and the headers of the loops around them.
///
/// Work-items come to a block of a tangle in different passes of its one loop, so a cycle in which
/// they may have to meet is never taken for one.
fn tangle(
    function: &Function,
    cfg: &Cfg,
    cycle: &FxHashSet<Block>,
    second: &[Block],
) -> FxHashSet<Block> {
    let inside: FxHashSet<Block> = second.iter().copied().filter(|it| cycle.contains(it)).collect();
    let meets = |&block: &Block| {
        matches!(function[block].terminator, Terminator::Barrier(_))
            || function[block].insts.iter().any(|&inst| {
                function[inst].op.uses_sub_group() || matches!(function[inst].op, Op::Call(_))
            })
    };
    if inside.len() < TANGLE_ENTRIES || cycle.iter().any(meets) {
        return FxHashSet::default();
    }
    inside.iter().flat_map(|&block| cfg.loops(block).chain([block])).collect()
}

/// An entry, and the variables that hold its arguments.
type Target = (Block, Vec<Var>);

/// Only one entry's arguments are under way at a time. They may `share` variables, which keeps the
/// header's parameters few, at the price that each is as varying as the worst of its values.
fn dispatch(function: &mut Function, cfg: &Cfg, entries: &[Block], share: bool) {
    let mut b = Builder::new(function);
    let (header, choice) = (b.function.add_block(), b.var(Type::I32));
    let mut known: FxHashMap<(Type, usize), Var> = FxHashMap::default();
    let mut targets: Vec<Target> = Vec::new();
    for (number, &entry) in (0..).zip(entries) {
        if !share {
            known.clear();
        }
        let types: Vec<Type> = b.function[entry].params.iter().map(|&it| b.ty(it)).collect();
        let var = |(place, &ty): (usize, &Type)| {
            let earlier = types[..place].iter().filter(|&&other| other == ty).count();
            *known.entry((ty, earlier)).or_insert_with(|| b.var(ty))
        };
        let vars: Vec<Var> = types.iter().enumerate().map(var).collect();
        for &from in &cfg.predecessors[entry] {
            let mut successors = b.function[from].successors();
            let index =
                successors.position(|next| next == entry).expect("each edge is listed once");
            drop(successors);
            b.block = b.function.split_edge(from, index);
            let args = b.function[b.block].terminator.edges()[0].args.clone();
            vars.iter().zip(args).for_each(|(&var, arg)| b.set(var, arg));
            let number = b.i32(number);
            b.set(choice, number);
            b.jump(header);
        }
        targets.push((entry, vars));
    }
    b.block = header;
    choose(&mut b, choice, 0, &targets);
}

/// Ends the builder's block with the way to one of `targets`, whose numbers start at `first`.
fn choose(b: &mut Builder, choice: Var, first: i64, targets: &[Target]) {
    if targets.len() > DISPATCH_CHAIN {
        let (low, high) = targets.split_at(targets.len() / 2);
        let (middle, sides) = (first + low.len() as i64, [(); 2].map(|()| b.function.add_block()));
        let chosen = b.get(choice);
        let is_low = b.compare_with(Compare::ULt, chosen, middle);
        b.branch_to(is_low, sides.map(Edge::from), None);
        for (block, first, targets) in [(sides[0], first, low), (sides[1], middle, high)] {
            b.block = block;
            choose(b, choice, first, targets);
        }
        return;
    }
    let ((entry, vars), rest) = targets.split_first().expect("a cycle has an entry");
    let args: Vec<Value> = vars.iter().map(|&var| b.get(var)).collect();
    if rest.is_empty() {
        return b.jump(Edge::new(*entry, &args));
    }
    let (next, chosen) = (b.function.add_block(), b.get(choice));
    let chosen = b.compare_with(Compare::Eq, chosen, first);
    b.branch_to(chosen, [Edge::new(*entry, &args), next.into()], None);
    b.block = next;
    choose(b, choice, first + 1, rest);
}
