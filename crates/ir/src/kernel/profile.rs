//! What limits a region's speed: its registers, its latencies or its gathers.

use super::cost::{instruction, latency, registers};
use crate::analysis::{Address, Arithmetic, Lanes, Term};
use crate::widen::Analysed;
use crate::{Binary, Block, Functions, Op, Target, Type, Value};
use cranelift_entity::SecondaryMap;

/// Whether a loop loads from a place that it has worked out from the lanes' data, and not just clamped.
pub fn looks_up(code: &Analysed) -> bool {
    let Analysed { function, divergence, .. } = code;
    let homes = divergence.cfg.homes(function);
    let is_fresh = |term: &Term| {
        divergence.lanes(term.value) == Lanes::Varying
            && homes[term.value].is_some_and(|home| divergence.cfg.depth(home) > 0)
            && !matches!(function[term.value].op, Op::Binary(Binary::SMin | Binary::UMin, _))
    };
    let mut loads = function.insts().filter(|&it| matches!(function[it].op, Op::Load(_)));
    loads.any(|it| {
        Address::new(function, function[it].args[0], Arithmetic::Modular).terms.iter().any(is_fresh)
    })
}

/// What a region, analysed for one vector, would make of more of them at once.
pub struct Profile {
    /// The vector instructions, with those that expand counted by what they become.
    pub size: usize,
    /// The most vector registers that are in use at once in the hottest blocks.
    pub pressure: u32,
    /// The same without the values that a loop only reads, which cost little in memory.
    pub changing: u32,
    /// The vectors that it takes to keep the processor busy while each waits for its last result.
    pub latency_bound: u32,
    pub has_loop: bool,
    pub has_divergent_loop: bool,
    pub has_call: bool,
    /// Most of the time goes to accesses that are done lane by lane.
    pub gathers: bool,
}

impl Profile {
    pub fn new(code: &Analysed, functions: &Functions, target: Target) -> Self {
        let Analysed { function, divergence, .. } = code;
        let order = &divergence.structure.order;
        let depth = order.iter().map(|&block| divergence.cfg.depth(block)).max().unwrap_or(0);
        let hot = |block: Block| divergence.cfg.depth(block) == depth;
        let is_vector = |value: Value| {
            let ty = function[value].ty;
            !divergence.lanes(value).has_base() && !ty.is_ptr() && ty != Type::VOID
        };

        let (mut size, mut busy, mut slow) = (0.0, 0.0, 0.0);
        let mut ready = SecondaryMap::<Value, f64>::new();
        let (mut critical, likelihoods) = (0.0f64, likelihoods(code));
        for &block in order {
            for &value in &function[block].insts {
                let inst = &function[value];
                let cycles = instruction(code, functions, value, target);
                size += if is_vector(value) || inst.op.has_effect() {
                    (cycles / target.costs.vector).clamp(1.0, 24.0)
                } else {
                    0.3
                };
                if hot(block) {
                    *(if cycles > 12.0 { &mut slow } else { &mut busy }) +=
                        cycles * likelihoods[block];
                    let start = inst.args.iter().map(|&arg| ready[arg]).fold(0.0, f64::max);
                    ready[value] = start
                        + if is_vector(value) {
                            latency(inst).max(if cycles > 12.0 { 1.7 * cycles } else { 0.0 })
                        } else {
                            0.0
                        };
                    critical = critical.max(ready[value] * likelihoods[block].sqrt());
                }
            }
        }
        let homes = divergence.cfg.homes(function);
        let calls =
            function.any_op(|op| matches!(*op, Op::Call(callee) if !functions[callee].cold));
        Self {
            size: size as usize,
            pressure: pressure(code, target, hot, is_vector),
            changing: pressure(code, target, hot, |value| {
                is_vector(value) && homes[value].is_some_and(hot)
            }),
            latency_bound: (critical / (busy + slow).max(1.0)).ceil() as u32,
            has_loop: depth > 0,
            has_divergent_loop: order
                .iter()
                .any(|&block| divergence.arrivals[block].divergent_loop),
            has_call: calls,
            gathers: slow > 1.5 * busy,
        }
    }
}

/// The share of a loop's passes that run each block, if each branch before it goes either way.
fn likelihoods(code: &Analysed) -> SecondaryMap<Block, f64> {
    let (structure, cfg) = (&code.divergence.structure, &code.divergence.cfg);
    let mut shares = SecondaryMap::<Block, f64>::with_default(1.0);
    for &block in structure.order.iter().filter(|&&block| !cfg.is_header(block)) {
        let node = &structure.nodes[block];
        let above = node.parent.map(|parent| shares[parent]);
        let own = if node.inevitable { 1.0 } else { 0.5 };
        shares[block] = above.map_or(1.0, |above| (above * own).max(1.0 / 256.0));
    }
    shares
}

/// Counts the overlapping live ranges, with the blocks laid out in a line.
fn pressure(
    code: &Analysed,
    target: Target,
    hot: impl Fn(Block) -> bool,
    is_vector: impl Fn(Value) -> bool,
) -> u32 {
    let Analysed { function, divergence, .. } = code;
    let (order, cfg) = (&divergence.structure.order, &divergence.cfg);
    let (mut born, mut ends) =
        (SecondaryMap::<Value, usize>::new(), SecondaryMap::<Block, usize>::new());
    let mut hot_points = vec![false];
    for &block in order {
        for value in function[block].values() {
            born[value] = hot_points.len();
            hot_points.push(hot(block));
        }
        hot_points.push(hot(block));
        for each in std::iter::once(block).chain(cfg.loops(block)) {
            ends[each] = hot_points.len() - 1;
        }
    }
    let homes = cfg.homes(function);
    let (mut dies, mut used_hot) = (born.clone(), SecondaryMap::<Value, bool>::new());
    for &block in order {
        let data = &function[block];
        let end = data.values().last().map_or(0, |last| born[last] + 1);
        let uses = data
            .insts
            .iter()
            .flat_map(|&inst| function[inst].args.iter().map(move |&arg| (arg, Some(inst))));
        for (value, user) in uses.chain(data.terminator.operands().map(|value| (value, None))) {
            let around = homes[value].and_then(|home| cfg.loops_left(block, home).last());
            let point = around.map_or(user.map_or(end, |user| born[user]), |header| ends[header]);
            dies[value] = dies[value].max(point);
            used_hot[value] |= hot(block);
        }
    }
    let mut change = vec![0i64; hot_points.len() + 1];
    for value in order.iter().flat_map(|&block| function[block].values()) {
        let ty = function[value].ty;
        let held = matches!(function[value].op, Op::Hold(_));
        if is_vector(value)
            && (used_hot[value] || held)
            && !(ty == Type::BOOL && target.mask_registers)
        {
            let count = i64::from(registers(code, ty, target).max(1));
            change[born[value]] += count;
            change[dies[value]] -= count;
        }
    }
    let live = change.iter().scan(0, |live, change| {
        *live += change;
        Some(*live)
    });
    live.zip(hot_points).filter(|&(_, hot)| hot).map(|(live, _)| live as u32).max().unwrap_or(0)
}
