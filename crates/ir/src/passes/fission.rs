//! Splits a loop with more accumulators than there are registers into several loops.
//!
//! A work-item that keeps a 4x8 tile of sums needs 32 vectors once it is widened, and they would all
//! live in memory. The sums do not depend on each other and the loop stores nothing, so two loops
//! can do sixteen each. They repeat the loads, and nothing else.

use crate::analysis::Divergence;
use crate::tuning::{FISSION_CROWDED_PERCENT, FISSION_FILL_PERCENT};
use crate::{Access, Block, Edge, Function, Op, Terminator, Value};
use rustc_hash::FxHashMap;

/// `registers` counts vectors of 32-bit lanes. Returns whether anything changed.
pub fn split_crowded_loops(
    function: &mut Function,
    divergence: &Divergence,
    registers: u32,
) -> bool {
    let mut changed = false;
    for &header in &divergence.cfg.order {
        let data = &function[header];
        let alone =
            data.successors().any(|next| next == header) && data.terminator.condition().is_some();
        let quiet = data.insts.iter().all(|&inst| {
            function[inst].op.is_pure()
                || matches!(
                    function[inst].op,
                    Op::Load(Access { volatile: false, .. }) | Op::Hold(_) | Op::Prefetch { .. }
                )
        });
        if alone
            && quiet
            && let Some(shares) = share_out(function, divergence, header, registers)
        {
            split(
                function,
                divergence.cfg.dominator(header).expect("a loop has a preheader"),
                header,
                &shares,
            );
            changed = true;
        }
    }
    changed
}

/// Which of the new loops computes each value. Those that depend on no accumulator are not listed.
fn share_out(
    function: &Function,
    divergence: &Divergence,
    header: Block,
    registers: u32,
) -> Option<FxHashMap<Value, usize>> {
    let data = &function[header];
    let sums: Vec<Value> =
        data.params.iter().copied().filter(|&param| !divergence.lanes(param).has_base()).collect();
    let width = |value: Value| function[value].ty.bits().div_ceil(32);
    if 100 * sums.iter().map(|&sum| width(sum)).sum::<u32>() <= FISSION_CROWDED_PERCENT * registers
    {
        return None;
    }
    // Accumulators that meet in an instruction must stay together.
    let mut leaders: Vec<usize> = (0..sums.len()).collect();
    let join = |leaders: &mut Vec<usize>, a: usize, b: usize| {
        let (kept, gone) = (leaders[a], leaders[b]);
        leaders.iter_mut().filter(|leader| **leader == gone).for_each(|leader| *leader = kept);
        a
    };
    let mut sources: FxHashMap<Value, usize> = sums.iter().copied().zip(0..).collect();
    for &inst in &data.insts {
        let from = function[inst].args.iter().filter_map(|arg| sources.get(arg).copied());
        let source = from.reduce(|a, b| join(&mut leaders, a, b));
        sources.extend(source.map(|source| (inst, source)));
    }
    let again = data.terminator.edges().iter().find(|edge| edge.block == header)?;
    for (param, next) in data.params.iter().zip(&again.args) {
        if let Some(&source) = sources.get(next) {
            join(&mut leaders, *sources.get(param)?, source);
        }
    }
    let is_repeated =
        |inst: &&Value| !sources.contains_key(inst) && !divergence.lanes(**inst).has_base();
    if sources.contains_key(&data.terminator.condition()?)
        || 2 * data.insts.iter().filter(is_repeated).count() > sources.len()
    {
        return None;
    }

    let (mut loop_of, mut count, mut used) = (FxHashMap::default(), 0, 0);
    for leader in
        data.insts.iter().chain(&sums).filter_map(|value| Some(leaders[*sources.get(value)?]))
    {
        loop_of.entry(leader).or_insert_with(|| {
            let needs: u32 = (0..sums.len())
                .filter(|&sum| leaders[sum] == leader)
                .map(|sum| width(sums[sum]))
                .sum();
            if used > 0 && used + needs > registers * FISSION_FILL_PERCENT / 100 {
                (count, used) = (count + 1, 0);
            }
            used += needs;
            count
        });
    }
    (count > 0).then(|| {
        sources.into_iter().map(|(value, source)| (value, loop_of[&leaders[source]])).collect()
    })
}

/// Runs whole copies of the loop before it, and leaves it to dead code removal to thin them out.
fn split(
    function: &mut Function,
    mut before: Block,
    header: Block,
    shares: &FxHashMap<Value, usize>,
) {
    let (data, enter) = (function[header].clone(), function[before].terminator.clone());
    let last = shares.values().copied().max().unwrap_or(0);
    let others: Vec<Block> =
        function.order().into_iter().filter(|&block| block != header).collect();
    let mut moved = FxHashMap::default();
    for share in 0..last {
        let [copy, after] = [(); 2].map(|()| function.add_block());
        let mut copies = FxHashMap::default();
        for value in data.values() {
            let mut inst = function[value].clone();
            inst.args.iter_mut().for_each(|arg| *arg = copies.get(arg).copied().unwrap_or(*arg));
            let is_param = inst.op == Op::Param;
            let new = function.values.push(inst);
            if is_param { &mut function[copy].params } else { &mut function[copy].insts }.push(new);
            copies.insert(value, new);
        }
        let mut terminator = data.terminator.clone();
        terminator.map_operands(|value| copies.get(&value).copied().unwrap_or(value));
        for edge in terminator.edges_mut() {
            *edge = if edge.block == header { Edge::new(copy, &edge.args) } else { after.into() };
        }
        function[copy].terminator = terminator;
        function[before].terminator = Terminator::Jump(Edge::new(copy, &enter.edges()[0].args));
        moved.extend(copies.into_iter().filter(|(value, _)| shares.get(value) == Some(&share)));
        before = after;
    }
    function[before].terminator = enter;
    let renamed = |value: Value| moved.get(&value).copied().unwrap_or(value);
    others.into_iter().for_each(|block| function.map_operands(block, renamed));
    let exits =
        function[header].terminator.edges_mut().iter_mut().filter(|edge| edge.block != header);
    exits.flat_map(|edge| &mut edge.args).for_each(|arg| *arg = renamed(*arg));
}
