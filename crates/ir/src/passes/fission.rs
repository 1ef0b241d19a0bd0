//! Splits a loop with more accumulators than there are registers into several loops.
//!
//! A work-item that keeps a 4x8 tile of sums needs 32 vectors once it is widened, and they would all
//! live in memory. The sums do not depend on each other and the loop stores nothing, so two loops
//! can do sixteen each. They repeat the loads, and nothing else. Sums that need the same gathers or
//! transposes go into the same loop.

use crate::analysis::{Address, Arithmetic, Divergence};
use crate::tuning::{CACHE_LINE_BYTES, FISSION_CROWDED_PERCENT, FISSION_FILL_PERCENT};
use crate::{Access, Block, Edge, Function, Inst, Op, Space, Terminator, Value};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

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

/// Accumulators that must stay in one loop.
struct Group {
    leader: usize,
    /// Their registers.
    needs: u32,
    /// Their [far loads](far_loads).
    lines: BTreeSet<usize>,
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

    let far = far_loads(function, divergence, header);
    let mut groups = Vec::<Group>::new();
    for value in data.insts.iter().chain(&sums) {
        let Some(leader) = sources.get(value).map(|&source| leaders[source]) else { continue };
        let index = groups.iter().position(|group| group.leader == leader).unwrap_or_else(|| {
            let own = (0..sums.len()).filter(|&sum| leaders[sum] == leader);
            let needs = own.map(|sum| width(sums[sum])).sum();
            groups.push(Group { leader, needs, lines: BTreeSet::new() });
            groups.len() - 1
        });
        groups[index].lines.extend(far.get(value).into_iter().flatten());
    }
    let (mut loop_of, mut count, mut used) = (FxHashMap::default(), 0, 0);
    let mut loaded = BTreeSet::new();
    while let Some(next) =
        (0..groups.len()).min_by_key(|&it| groups[it].lines.difference(&loaded).count())
    {
        let Group { leader, needs, lines } = groups.remove(next);
        if used > 0 && used + needs > registers * FISSION_FILL_PERCENT / 100 {
            (count, used) = (count + 1, 0);
            loaded.clear();
        }
        used += needs;
        loaded.extend(lines);
        loop_of.insert(leader, count);
    }
    (count > 0).then(|| {
        sources.into_iter().map(|(value, source)| (value, loop_of[&leaders[source]])).collect()
    })
}

/// For each value of a loop, the cache lines that it needs each lane to load on its own.
fn far_loads(
    function: &Function,
    divergence: &Divergence,
    header: Block,
) -> FxHashMap<Value, BTreeSet<usize>> {
    let (mut numbers, mut needs) =
        (FxHashMap::default(), FxHashMap::<Value, BTreeSet<usize>>::default());
    let line = i64::from(CACHE_LINE_BYTES);
    for &value in &function[header].insts {
        let Inst { op, args, .. } = &function[value];
        let mut lines: BTreeSet<usize> =
            args.iter().filter_map(|arg| needs.get(arg)).flatten().copied().collect();
        if matches!(op, Op::Load(access) if access.space != Space::Private)
            && divergence
                .lanes(args[0])
                .likely_stride()
                .is_none_or(|it| !(-line..=line).contains(&it))
        {
            let Address { root, terms, constant } =
                Address::new(function, args[0], Arithmetic::Modular);
            let known = numbers.len();
            lines.insert(*numbers.entry((root, terms, constant.div_euclid(line))).or_insert(known));
        }
        if !lines.is_empty() {
            needs.insert(value, lines);
        }
    }
    needs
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
