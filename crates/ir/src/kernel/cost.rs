//! The cost model: rough cycles per work-item.
//!
//! Each level of loop counts as the same number of passes, unless it is known to make more.

use crate::analysis::{Counted, Lanes, small_id};
use crate::tuning::costs::{Costs, IDLE_LANES, LOOP_PASSES, LOOP_VECTORISED, MAX_RECURRENCES};
use crate::tuning::widening::MAX_SELECTED_ELEMENTS;
use crate::tuning::{
    CACHE_WAY_BYTES, COLLIDING_ROWS, LOCKED_EXCHANGE, MOST_LOOP_PASSES, ONE_OF_A_ROW, RETRY_PASSES,
};
use crate::widen::Analysed;
use crate::{
    Atomic, Binary, Block, Cast, Compare, Function, Functions, Inst, Math, Op, Query, Space,
    Target, Terminator, Type, Value, passes,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

fn weight(code: &Analysed, block: Block) -> f64 {
    let passes =
        |header: Block| match (is_retry(&code.function, header), is_irregular(code, header)) {
            (true, false) => 1.0,
            (true, true) => RETRY_PASSES,
            (false, false) => known_passes(code, header).clamp(LOOP_PASSES, MOST_LOOP_PASSES),
            (false, true) => LOOP_PASSES * IDLE_LANES,
        };
    // A vector runs what one work-item of a row does as often as scalar code does.
    let share = if code.tile.lanes == 1 && is_for_one(code, block) { ONE_OF_A_ROW } else { 1.0 };
    share * code.divergence.cfg.loops(block).take(4).map(passes).product::<f64>()
}

fn known_passes(code: &Analysed, header: Block) -> f64 {
    let counted = Counted::new(&code.function, header);
    counted.and_then(|it| it.trips(&code.function, &code.divergence)).unwrap_or(0) as f64
}

/// Whether a loop of one block ends when its compare-and-exchange succeeds, which is mostly at once.
fn is_retry(function: &Function, header: Block) -> bool {
    let data = &function[header];
    let is_attempt =
        |&it: &Value| matches!(function[it].op, Op::Atomic(Atomic::CompareExchange, _));
    data.successors().any(|next| next == header)
        && data.terminator.condition().is_some_and(|it| function[it].args.iter().any(is_attempt))
}

/// Whether a block is under a test such as `if (get_local_id(0) == 0)`.
fn is_for_one(code: &Analysed, block: Block) -> bool {
    let (function, cfg) = (&code.function, &code.divergence.cfg);
    std::iter::successors(Some(block), |&it| cfg.dominator(it)).any(|side| {
        let from = cfg.dominator(side).filter(|_| cfg.predecessors[side].len() == 1);
        let Some(Terminator::Branch { condition, edges, .. }) =
            from.map(|it| &function[it].terminator)
        else {
            return false;
        };
        let Inst { op: Op::Compare(op @ (Compare::Eq | Compare::Ne)), ref args, .. } =
            function[*condition]
        else {
            return false;
        };
        let id = &function[small_id(function, args[0], true).unwrap_or(args[0])];
        edges[usize::from(op == Compare::Ne)].block == side
            && id.op == Op::Query(Query::LocalId, 0)
            && function.constant(args[1]).is_some()
    })
}

/// Whether lanes leave a loop by more than their ids, which lets nearly all of them leave together.
fn is_irregular(code: &Analysed, header: Block) -> bool {
    let Analysed { function, divergence, .. } = code;
    let inside = |block: Block| divergence.cfg.in_loop(header, block);
    let exits = |block: &&Block| {
        inside(**block) && function[**block].successors().any(|next| !inside(next))
    };
    let blocks = divergence.structure.subtree(header).iter().filter(exits);
    let mut conditions = blocks.filter_map(|&block| function[block].terminator.condition());
    // The counter may be anything that counts, but its bound must come from ids and arguments.
    let by_ids = |condition: Value| match function[condition].args[..] {
        [counter, bound] if matches!(function[condition].op, Op::Compare(_)) => {
            let counts = matches!(function[counter].op, Op::Param | Op::Binary(Binary::Add, _));
            (divergence.lanes(counter).has_base() && divergence.lanes(bound).has_base())
                || (counts && !divergence.lanes(bound).is_uniform() && is_from_ids(function, bound))
        }
        _ => false,
    };
    divergence.arrivals[header].divergent_loop && !conditions.all(by_ids)
}

fn is_from_ids(function: &Function, value: Value) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![value]);
    while let Some(value) = pending.pop() {
        if !function[value].op.is_pure() {
            return false;
        }
        pending.extend(function[value].args.iter().filter(|&&arg| seen.insert(arg)));
    }
    true
}

/// The cycles that one pass of a loop must wait for the one before.
fn recurrence(code: &Analysed, header: Block, costs: &Costs) -> f64 {
    let Analysed { function, divergence, .. } = code;
    let blocks = || {
        divergence
            .structure
            .subtree(header)
            .iter()
            .filter(|&&block| divergence.cfg.in_loop(header, block))
    };
    let around = |&param: &Value| {
        let (mut ready, mut cycle) = (FxHashMap::from_iter([(param, 0.0f64)]), 0.0);
        for &block in blocks() {
            for &value in &function[block].insts {
                let inst = &function[value];
                let own = match inst.op {
                    Op::Load(_) => costs.load_latency,
                    _ if inst.ty.is_float() => latency(inst),
                    _ => 1.0,
                };
                let start =
                    inst.args.iter().filter_map(|arg| ready.get(arg).copied()).reduce(f64::max);
                ready.extend(start.map(|start| (value, start + own)));
            }
            for edge in function[block].terminator.edges() {
                for (arg, &to) in edge.args.iter().zip(&function[edge.block].params) {
                    match ready.get(arg).copied() {
                        Some(time) if to == param => cycle = time,
                        Some(time) if edge.block != header => _ = ready.insert(to, time),
                        _ => {}
                    }
                }
            }
        }
        cycle
    };
    let through_memory = if steers_its_stores(function, header) { costs.load_latency } else { 0.0 };
    function[header].params.iter().take(MAX_RECURRENCES).map(around).fold(through_memory, f64::max)
}

/// Whether a block stores to a private array at an index that it has loaded from one, as a shuffle
/// does. The next pass's loads then have to wait for that address.
fn steers_its_stores(function: &Function, block: Block) -> bool {
    let mut loaded = FxHashSet::default();
    function[block].insts.iter().any(|&value| {
        let Inst { op, args, .. } = &function[value];
        let is_private = op.access().is_some_and(|access| access.space == Space::Private);
        if is_private || args.iter().any(|arg| loaded.contains(arg)) {
            loaded.insert(value);
        }
        is_private && op.writes() && loaded.contains(&args[0])
    })
}

/// The registers that one vector of `ty` takes.
pub fn registers(code: &Analysed, ty: Type, target: Target) -> u32 {
    (ty.bits() * code.tile.lanes).div_ceil(target.vector_bits)
}

pub fn per_item(code: &Analysed, functions: &Functions, target: Target) -> f64 {
    let (cfg, costs) = (&code.divergence.cfg, target.costs);
    // The cycles of one pass of each loop, without the loops inside it.
    let mut loops = BTreeMap::<Block, f64>::new();
    for &block in &cfg.order {
        let data = &code.function[block];
        let branch = if data.terminator.condition().is_some() { costs.branch } else { 0.0 };
        let insts: f64 =
            data.insts.iter().map(|&value| instruction(code, functions, value, target)).sum();
        *loops.entry(cfg.loops(block).next().unwrap_or(code.function.entry)).or_default() +=
            insts + branch;
    }
    let whole = |(header, cycles): (Block, f64)| {
        let repeats = cfg.is_header(header) && !is_retry(&code.function, header);
        let waits = if repeats { recurrence(code, header, costs) } else { 0.0 };
        let own_vectors =
            code.tile.lanes == 1 && waits <= 1.0 && passes::walks_rows_only(&code.function, header);
        weight(code, header) * cycles.max(waits) / if own_vectors { LOOP_VECTORISED } else { 1.0 }
    };
    (loops.into_iter().map(whole).sum::<f64>() + costs.step)
        / f64::from(code.tile.span() * code.tile.rows)
}

pub fn instruction(code: &Analysed, functions: &Functions, value: Value, target: Target) -> f64 {
    let (inst, mut shape, tile) = (&code.function[value], code.divergence.shapes[value], code.tile);
    shape.per_row |= inst.op.writes() && tile.rows > 1;
    let (lanes, costs) = (f64::from(tile.lanes), target.costs);
    let rows = f64::from(if shape.per_row { tile.rows } else { 1 });
    let vectors = rows * f64::from(tile.columns);
    let ty = code.function
        [if inst.op.writes() { inst.args.get(1).copied().unwrap_or(value) } else { value }]
    .ty;
    let width = f64::from(registers(code, ty, target).max(1));
    match inst.op {
        Op::Load(access) | Op::Store(access) => {
            let (pointer, window) =
                (code.divergence.lanes(inst.args[0]), code.windows.at(&value).len() as f64);
            // Bytes and shorts have to be picked out of words.
            let apart =
                if inst.op.writes() || ty.bytes() < 4 { costs.scatter } else { costs.gather };
            let apart = apart * if collides(code, value) { COLLIDING_ROWS } else { 1.0 };
            let near = |stride: i64| {
                stride.unsigned_abs() as f64 <= f64::from(ty.bytes()) * (2.0 * window).max(4.0)
            };
            match pointer {
                _ if tile.lanes == 1 => costs.scalar_access,
                _ if window == 0.0 => 0.0,
                _ if !pointer.is_uniform()
                    && access
                        .array
                        .is_some_and(|(_, bytes)| bytes <= MAX_SELECTED_ELEMENTS * ty.bytes()) =>
                {
                    vectors * 10.0 * costs.access
                }
                _ if access.space == Space::Private => {
                    vectors
                        * if pointer.is_uniform() { costs.access * width } else { apart * lanes }
                }
                _ if pointer.is_uniform() => rows * costs.access,
                Lanes::Linear { stride, .. } | Lanes::Likely(stride) if near(stride) => {
                    let pitch = (stride.unsigned_abs() as f64 / f64::from(ty.bytes())).max(1.0);
                    let check = if pointer.has_base() { 0.0 } else { 3.0 };
                    vectors * (width * pitch * (costs.access + costs.vector * pitch.log2()) + check)
                }
                _ if tile.rows > 1 && code.transposes(inst.args[0], ty, true) => {
                    f64::from(tile.columns)
                        * (apart * lanes + width * rows * rows.log2() * costs.vector)
                }
                _ => vectors * (apart * lanes + width * window * window.log2() * costs.vector),
            }
        }
        Op::Atomic(op, _)
            if op.binary().is_some()
                && code.divergence.lanes(inst.args[0]).is_uniform()
                && tile.lanes > 1 =>
        {
            vectors * 3.0 * costs.atomic
        }
        Op::Atomic(Atomic::CompareExchange, access) if access.space != Space::Local => {
            vectors * lanes * LOCKED_EXCHANGE
        }
        Op::Atomic(..) => vectors * lanes * costs.atomic,
        Op::Call(callee) if functions[callee].cold => 0.0,
        Op::Call(_) => vectors * 1000.0 * costs.vector,
        Op::Binary(op, _) if op.is_division() || op == Binary::FDiv => {
            vectors * width * costs.division
        }
        Op::Math(Math::Sqrt) => vectors * width * costs.division,
        Op::Prefetch { .. } | Op::Meet | Op::Query(..) | Op::Argument(_) | Op::Alloca { .. } => 0.0,
        _ if tile.lanes == 1 && ty.is_float() => 2.0 * costs.scalar,
        // Addresses mostly fold into their accesses.
        Op::PtrAdd { .. } | Op::Cast(Cast::SExt | Cast::ZExt | Cast::Trunc)
            if shape.lanes.has_base() =>
        {
            0.0
        }
        _ if shape.lanes.has_base() || ty.is_ptr() => rows * costs.scalar,
        _ => vectors * width * costs.vector,
    }
}

/// Whether all lanes of an access in a loop compete for one set of the cache. In a loop of one block
/// they do not for long, as that is unrolled to take whole lines.
fn collides(code: &Analysed, access: Value) -> bool {
    let (function, cfg) = (&code.function, &code.divergence.cfg);
    let stride = code.divergence.lanes(function[access].args[0]).likely_stride();
    stride.is_some_and(|stride| stride != 0 && stride % CACHE_WAY_BYTES == 0)
        && cfg.order.iter().find(|&&block| function[block].insts.contains(&access)).is_some_and(
            |&home| cfg.depth(home) > 0 && function[home].successors().all(|next| next != home),
        )
}

pub fn latency(inst: &Inst) -> f64 {
    match inst.op {
        Op::Binary(Binary::FDiv, _) | Op::Math(Math::Sqrt) => 14.0,
        Op::Binary(Binary::FAdd | Binary::FSub, _) => 3.0,
        Op::Binary(Binary::FMul | Binary::Mul, _) | Op::Math(Math::Fma) => 4.0,
        Op::Cast(Cast::Bits) | Op::Load(_) | Op::Hold(_) => 0.0,
        _ => 2.0,
    }
}
