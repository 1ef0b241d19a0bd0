//! Splits a per-item counter of a loop with barriers into its start and a shared count.
//!
//! In `for (i = lid; i < n; i += size) { ..; barrier(); }`, `i` would be saved for each work-item
//! and come back as a vector of unknown shape. As `lid + count` it is recomputed from one scalar,
//! and `a[i]` stays contiguous.

use super::remat::Remat;
use crate::analysis::{Divergence, Seeds};
use crate::{Binary, Block, Edge, Flags, Function, Inst, Op};
use rustc_hash::FxHashMap;

/// The function must be normalised, and needs that again afterwards. `disjoint` says that
/// arguments do not overlap.
pub fn share_counters(function: &mut Function, disjoint: bool) {
    let group = Divergence::new(function, &Seeds::group(disjoint));
    let (cfg, remat) = (&group.cfg, Remat::new(function, &group));
    let mut headers: Vec<Block> = (cfg.order.iter())
        .filter(|&&block| function[block].ends_in_barrier())
        .flat_map(|&block| cfg.loops(block))
        .collect();
    headers.sort();
    headers.dedup();
    let mut replacements = FxHashMap::default();
    for header in headers {
        let Some((entry, latch)) = cfg.dominator(header).zip(cfg.latches(header).next()) else {
            continue;
        };
        for (index, param) in function[header].params.clone().into_iter().enumerate() {
            let start = edge_to(function, entry, header).args[index];
            let next = edge_to(function, latch, header).args[index];
            let Inst { op, ty, args, .. } = function[next].clone();
            let step = match (&op, &args[..]) {
                (Op::Binary(Binary::Add | Binary::Sub, _) | Op::PtrAdd { .. }, &[from, step])
                    if from == param =>
                {
                    step
                }
                (Op::Binary(Binary::Add, _), &[step, from]) if from == param => step,
                _ => continue,
            };
            if group.shapes[param].is_shared()
                || !group.shapes[step].is_shared()
                || !remat.is_available(start)
            {
                continue;
            }
            let add = Op::Binary(Binary::Add, Flags::default());
            let (advance, combine) = match op {
                Op::Binary(op, _) => (Op::Binary(op, Flags::default()), add),
                pointer_add => (add, pointer_add),
            };
            let count_type = function[step].ty;
            let (count, zero) =
                (function.add_param(header, count_type), function.int(count_type, 0));
            let counted = function.create(advance, count_type, &[count, step]);
            let home = cfg.order.iter().find_map(|&block| {
                Some((block, function[block].insts.iter().position(|&inst| inst == next)?))
            });
            let (home, position) = home.expect("the increment is in the loop");
            function[home].insts.insert(position, counted);
            function[next].op = combine.clone();
            function[next].args = [start, counted][..].into();
            edge_to(function, entry, header).args.push(zero);
            edge_to(function, latch, header).args.push(counted);
            let current = function.create(combine, ty, &[start, count]);
            function[header].insts.insert(0, current);
            replacements.insert(param, current);
        }
    }
    function.replace_uses(&replacements);
}

fn edge_to(function: &mut Function, from: Block, to: Block) -> &mut Edge {
    let mut edges = function[from].terminator.edges_mut().iter_mut();
    edges.find(|edge| edge.block == to).expect("a normalised loop has both edges")
}
