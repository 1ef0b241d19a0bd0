//! Keeps each address in one piece, from a pointer that the source made to the access.
//!
//! An offset fits in 32 bits only if it counts from a pointer in the buffer. LLVM adds the terms of
//! `table[delta + stamp]` one by one, and half of that sum may point anywhere. Such a pointer must
//! not become the root of an address, as it would by going through a choice or out of a loop.

use super::reach::{FAR, is_shared_access};
use crate::analysis::Cfg;
use crate::passes::simplify;
use crate::{Binary, Block, Flags, Function, Inst, Math, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// With `generic_private`, a private access may get a real address too.
pub fn keep_addresses_whole(function: &mut Function, generic_private: bool) {
    let cfg = Cfg::new(function);
    let choices = indexed_choices(function, &cfg, generic_private);
    if !choices.is_empty() {
        split_choices(function, &cfg, &choices);
        simplify(function);
    }
    repeat_after_loops(function, generic_private);
}

/// The additions that make a pointer, the last one first, and the pointer that they start from.
fn additions(function: &Function, mut pointer: Value) -> (Vec<Value>, Value) {
    let mut links = Vec::new();
    while let Op::PtrAdd { .. } = function[pointer].op {
        links.push(pointer);
        pointer = function[pointer].args[0];
    }
    (links, pointer)
}

/// Whether any of these additions may take a pointer far out of its buffer, or back into it.
fn may_go_far(function: &Function, links: &[Value]) -> bool {
    links.iter().any(|&link| {
        let Op::PtrAdd { scale } = function[link].op else { return false };
        let count = function.constant(function[link].args[1]);
        count.is_none_or(|count| count.saturating_mul(scale.into()).saturating_abs() >= FAR)
    })
}

/// [`additions`] for the address of an access that may get a 32-bit offset, if those may go far.
fn indexed_access(
    function: &Function,
    inst: Value,
    generic_private: bool,
) -> Option<(Vec<Value>, Value)> {
    (is_shared_access(function, inst) || generic_private && function[inst].op.access().is_some())
        .then(|| additions(function, function[inst].args[0]))
        .filter(|(links, _)| may_go_far(function, links))
}

/// The pointers that are used as values, and not to add to or to access.
fn passed_pointers(function: &Function, cfg: &Cfg) -> impl Iterator<Item = Value> {
    let operands = function.insts().flat_map(|inst| {
        let Inst { op, args, .. } = &function[inst];
        let takes_address = matches!(op, Op::PtrAdd { .. }) || op.access().is_some();
        args.iter().copied().skip(takes_address.into())
    });
    let passed = cfg.order.iter().flat_map(|&block| function[block].terminator.operands());
    operands.chain(passed).filter(|&value| function[value].ty.is_ptr())
}

/// The block parameters, selects and freezes through which a moved pointer gets to a further
/// addition, each with its block.
fn indexed_choices(function: &Function, cfg: &Cfg, generic_private: bool) -> Vec<(Block, Value)> {
    let homes = cfg.homes(function);
    let options = |choice: Value, home: Block| -> Vec<Value> {
        match function[choice].op {
            Op::Select => function[choice].args[1..].to_vec(),
            Op::Math(Math::Freeze) => function[choice].args.to_vec(),
            _ => {
                let index = function[home].params.iter().position(|&param| param == choice);
                let edges =
                    cfg.predecessors[home].iter().flat_map(|&it| function[it].terminator.edges());
                let arrivals = edges.filter(|edge| edge.block == home);
                arrivals.filter_map(|edge| Some(edge.args[index?])).collect()
            }
        }
    };
    let (mut choices, mut seen, mut is_moved) = (Vec::new(), FxHashSet::default(), false);
    let mut pending: Vec<Value> = function
        .insts()
        .filter_map(|inst| Some(indexed_access(function, inst, generic_private)?.1))
        .collect();
    for pointer in passed_pointers(function, cfg) {
        let (links, root) = additions(function, pointer);
        // A pointer that steps through a loop is whole in every pass.
        let is_step = || homes[root].is_some_and(|home| options(root, home).contains(&pointer));
        if may_go_far(function, &links) && !is_step() {
            pending.push(root);
        }
    }
    while let Some(root) = pending.pop() {
        let Some(home) = homes[root].filter(|_| seen.insert(root)) else { continue };
        let options = options(root, home);
        if !options.is_empty() {
            choices.push((home, root));
        }
        for (links, root) in options.into_iter().map(|option| additions(function, option)) {
            is_moved |= may_go_far(function, &links);
            pending.push(root);
        }
    }
    if is_moved { choices } else { Vec::new() }
}

/// Turns `c ? a + i : b + j` into `(c ? a : b) + (c ? i : j)`.
fn split_choices(function: &mut Function, cfg: &Cfg, choices: &[(Block, Value)]) {
    // Each choice stays as that of the root, and its uses take the sum of root and offset.
    let (mut sums, mut offsets) = (FxHashMap::default(), FxHashMap::default());
    for &(_, choice) in choices {
        sums.insert(choice, function.create(Op::PtrAdd { scale: 1 }, Type::PTR, &[]));
    }
    function.replace_uses(&sums);
    for &(home, choice) in choices {
        let (op, sum) = (function[choice].op.clone(), sums[&choice]);
        let offset = if op == Op::Param {
            function[home].insts.insert(0, sum);
            function.add_param(home, Type::I64)
        } else {
            let (offset, next) =
                (function.create(op, Type::I64, &[]), place(function, home, choice) + 1);
            function[home].insts.splice(next..next, [offset, sum]);
            offset
        };
        function[sum].args = [choice, offset][..].into();
        offsets.insert(choice, offset);
    }

    for &(home, choice) in choices {
        if let Some(index) = function[home].params.iter().position(|&param| param == choice) {
            let sources: FxHashSet<Block> = cfg.predecessors[home].iter().copied().collect();
            for &from in cfg.order.iter().filter(|block| sources.contains(block)) {
                let mut terminator = std::mem::take(&mut function[from].terminator);
                for edge in terminator.edges_mut().iter_mut().filter(|edge| edge.block == home) {
                    let (root, offset, insts) = take_apart(function, edge.args[index]);
                    function[from].insts.extend(insts);
                    edge.args[index] = root;
                    edge.args.push(offset);
                }
                function[from].terminator = terminator;
            }
            continue;
        }
        let mut args = function[choice].args.clone();
        for index in usize::from(function[choice].op == Op::Select)..args.len() {
            let (root, offset, insts) = take_apart(function, args[index]);
            let here = place(function, home, choice);
            function[home].insts.splice(here..here, insts);
            (function[choice].args[index], args[index]) = (root, offset);
        }
        function[offsets[&choice]].args = args;
    }
}

fn place(function: &Function, home: Block, inst: Value) -> usize {
    function[home].insts.iter().position(|&it| it == inst).expect("it is in its block")
}

/// A pointer's root and its offset in bytes, with the new instructions that compute the offset.
fn take_apart(function: &mut Function, pointer: Value) -> (Value, Value, Vec<Value>) {
    let (links, root) = additions(function, pointer);
    let mut offset = match function[root].op {
        Op::Undef => function.floating(Op::Undef, Type::I64),
        _ => function.int(Type::I64, 0),
    };
    let mut insts = Vec::new();
    for link in links.into_iter().rev() {
        let Op::PtrAdd { scale } = function[link].op else { unreachable!("it is an addition") };
        let factors = [function[link].args[1], function.int(Type::I64, scale.into())];
        let bytes = function.create(Op::Binary(Binary::Mul, Flags::default()), Type::I64, &factors);
        offset =
            function.create(Op::Binary(Binary::Add, Flags::default()), Type::I64, &[offset, bytes]);
        insts.extend([bytes, offset]);
    }
    (root, offset, insts)
}

/// Adds an address up again beside its access or its next addition, if a part of it was added in a
/// loop that has ended.
fn repeat_after_loops(function: &mut Function, generic_private: bool) {
    let cfg = Cfg::new(function);
    let homes = cfg.homes(function);
    for &block in &cfg.order {
        let outlives = |&link: &Value| {
            homes[link].is_some_and(|home| cfg.loops_left(home, block).next().is_some())
        };
        for inst in std::mem::take(&mut function[block].insts) {
            let address = match may_go_far(function, &[inst]) {
                true => Some(additions(function, function[inst].args[0])),
                false => indexed_access(function, inst, generic_private),
            };
            if let Some((links, mut pointer)) = address
                && links.iter().any(outlives)
            {
                for link in links.into_iter().rev() {
                    let (op, index) = (function[link].op.clone(), function[link].args[1]);
                    pointer = function.append(block, op, Type::PTR, &[pointer, index]);
                }
                function[inst].args[0] = pointer;
            }
            function[block].insts.push(inst);
        }
    }
}
