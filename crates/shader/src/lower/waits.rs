//! Lets a work-item wait for another in its sub-group.
//!
//! A sub-group leaves a loop together. So a lane that takes a spin lock would wait at the loop's end
//! for the lanes that wait for the lock. Here the code between two barriers or sub-group operations,
//! a stretch, gets one more loop around it. A lane that would go round a waiting loop goes to the end
//! of the stretch instead, lets the others run that far, and then resumes.

use super::dispatch::{jump_to_one_of, keep_values};
use cranelift_entity::{EntitySet, SecondaryMap};
use sorrel_ir::analysis::{Cfg, waiting_loops};
use sorrel_ir::{
    Atomic, Block, Builder, Compare, Edge, Function, Functions, MemoryOrder, Op, Terminator, Type,
    Value, Var, passes,
};

pub fn yield_while_waiting(function: &Function) -> Function {
    let mut function = function.clone();
    let may_poll =
        |op: &Op| matches!(op, Op::Atomic(..)) || op.access().is_some_and(|it| it.volatile);
    if !function.any_op(may_poll) {
        return function;
    }
    // The analysis follows values, and shared functions pass theirs in variables.
    passes::promote_vars(&mut function);
    passes::normalise(&mut function);
    let waiting = waiting_loops(&Functions::new(), &function);
    passes::simplify(&mut function);
    if waiting.is_empty() {
        return function;
    }
    let cuts = set_cuts_apart(&mut function);
    let cfg = Cfg::new(&function);
    let starts = stretch_starts(&cfg, &cuts);
    let mut stretches = SecondaryMap::<Block, Vec<Block>>::new();
    for (header, _) in waiting {
        mark_polls(&mut function, &cfg, header);
        let is_whole =
            cfg.is_header(header) && cfg.latches(header).all(|it| starts[it] == starts[header]);
        stretches[starts[header]].extend(is_whole.then_some(header));
    }
    for (start, headers) in stretches.iter().filter(|(_, headers)| !headers.is_empty()) {
        let blocks: Vec<Block> =
            cfg.order.iter().copied().filter(|&it| starts[it] == start).collect();
        wrap(&mut function, &cfg, &blocks, headers);
    }
    keep_values(&mut function);
    function
}

/// Makes a waiting loop's relaxed atomic loads `volatile`, for [`super::ordering`].
fn mark_polls(function: &mut Function, cfg: &Cfg, header: Block) {
    for &block in cfg.order.iter().filter(|&&block| cfg.in_loop(header, block)) {
        for value in function[block].insts.clone() {
            if let Op::Atomic(Atomic::Load, access) = &mut function[value].op {
                access.volatile = access.order == MemoryOrder::Relaxed;
            }
        }
    }
}

/// Gives each barrier, return and sub-group operation a block of its own, and lists those. Any
/// block that can start a stretch is then empty, and has one jump.
fn set_cuts_apart(function: &mut Function) -> EntitySet<Block> {
    let mut cuts = EntitySet::new();
    for first in function.order() {
        let (insts, terminator) =
            (std::mem::take(&mut function[first].insts), function[first].terminator.clone());
        let is_cut: Vec<bool> =
            insts.iter().map(|&it| super::is_collective(&function[it].op)).collect();
        let mut b = Builder::new(function);
        b.block = first;
        b.fall_through();
        for (inst, is_cut) in insts.into_iter().zip(is_cut) {
            if is_cut {
                cuts.insert(b.fall_through());
            }
            b.function[b.block].insts.push(inst);
            if is_cut {
                b.fall_through();
                b.fall_through();
            }
        }
        let ends_stretch = matches!(terminator, Terminator::Barrier(_) | Terminator::Return(_));
        if ends_stretch {
            cuts.insert(b.fall_through());
        }
        b.terminate(terminator);
    }
    cuts
}

/// The first block of each block's stretch. That is the only way into it.
fn stretch_starts(cfg: &Cfg, cuts: &EntitySet<Block>) -> SecondaryMap<Block, Block> {
    let mut cut_loops = EntitySet::new();
    cut_loops
        .extend(cfg.order.iter().filter(|&&it| cuts.contains(it)).flat_map(|&it| cfg.loops(it)));
    let mut starts = SecondaryMap::<Block, Block>::new();
    for &block in &cfg.order {
        let entries = cfg.predecessors[block].iter().filter(|&&from| !cfg.dominates(block, from));
        let mut entries = entries.map(|&from| (!cuts.contains(from)).then_some(starts[from]));
        let common = entries.next().flatten().filter(|&first| entries.all(|it| it == Some(first)));
        let may_join = !cuts.contains(block) && !cut_loops.contains(block);
        starts[block] = common.filter(|_| may_join).unwrap_or(block);
    }
    starts
}

/// `blocks` is a stretch in order, and `headers` are those of its waiting loops.
fn wrap(function: &mut Function, cfg: &Cfg, blocks: &[Block], headers: &[Block]) {
    let (start, mut b) = (blocks[0], Builder::new(function));
    let [top, end] = [(); 2].map(|()| b.function.add_block());
    let next = b.var(Type::I32);
    // The start is an empty block with one jump. It stays outside, as other stretches lead to it.
    let (mut resumptions, mut exits) = (vec![(start, 0)], Vec::new());
    let mut inside = EntitySet::new();
    inside.extend(blocks[1..].iter().copied());
    for &block in &blocks[1..] {
        for (index, edge) in b.function[block].terminator.edges().iter().enumerate() {
            if headers.contains(&edge.block) && cfg.dominates(edge.block, block) {
                resumptions.push((block, index));
            } else if !inside.contains(edge.block) {
                exits.push((block, index));
            }
        }
    }
    let divert = |(number, &(from, index)): (usize, &(Block, usize))| {
        let Edge { block, args } = b.function[from].terminator.edges()[index].clone();
        b.block = b.function.split_edge(from, index);
        let vars: Vec<Var> = args.iter().map(|&arg| b.var_from(arg)).collect();
        let choice = b.i32(number as i64);
        b.set(next, choice);
        b.jump(if from == start { top } else { end });
        let landing = b.function.add_block();
        b.block = landing;
        let args: Vec<Value> = vars.into_iter().map(|var| b.get(var)).collect();
        b.jump(Edge::new(block, &args));
        landing
    };
    let landings: Vec<Block> = resumptions.iter().chain(&exits).enumerate().map(divert).collect();
    let (resumptions, exits) = landings.split_at(resumptions.len());
    b.block = top;
    let number = b.get(next);
    jump_to_one_of(&mut b, number, 0, resumptions);
    b.block = end;
    if exits.is_empty() {
        return b.jump(top);
    }
    let number = b.get(next);
    let is_done = b.compare_with(Compare::UGe, number, resumptions.len() as i64);
    b.proceed_if(is_done, top, None);
    jump_to_one_of(&mut b, number, resumptions.len(), exits);
}
