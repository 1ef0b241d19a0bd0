//! Keeps a group's rows abreast in a loop over tiles, by a barrier in each pass.
//!
//! A product for GPUs without local memory has `for (tile..) for (k..32) sum += a[k][x] * b[k][y]`, and
//! counts on its work-items to read a tile at about the same time. Run one after another, each row of
//! the group would fetch all of `a` anew. With the barrier the other rows find the tile in the cache.
//! A barrier changes no result where the whole group comes to it equally often.

use crate::analysis::{Divergence, Extent, Seeds, Tile};
use crate::tuning::{PACE_LEAST_ROWS, PACE_MAX_GROUP, PACE_TILE_PASSES};
use crate::{Block, Function, Inst, Op, Terminator, Value};

/// Runs after `prefetch_ahead`, whose prefetches mark the walks down columns. The group's size only
/// steers the choice, which is for lanes along dimension 0. Returns whether anything changed.
pub fn keep_rows_abreast(kernel: &mut Function, [x, y, z]: [u64; 3], disjoint: bool) -> bool {
    // Each work-item would need its private memory for as long as the group runs.
    let is_unfit = |op: &Op| matches!(op, Op::Alloca { .. } | Op::Call(_)) || op.uses_sub_group();
    if y < PACE_LEAST_ROWS
        || x * y * z > PACE_MAX_GROUP
        || kernel.has_barrier()
        || kernel.any_op(is_unfit)
        || !kernel.any_op(|op| matches!(op, Op::Prefetch { .. }))
    {
        return false;
    }
    let mut paced = kernel.clone();
    super::normalise(&mut paced);
    let group = Divergence::new(&paced, &Seeds::group(disjoint));
    let extent = Extent::Tile(Tile { rows: 2, ..Tile::single(2, 0) });
    let rows = Divergence::new(&paced, &Seeds { extent, ..Seeds::group(false) });
    let goes_together = |block: Block| {
        let agreed = |condition: Value| group.shapes[condition].is_shared();
        paced[block].terminator.condition().is_none_or(agreed)
    };
    let is_tile = |&&inner: &&Block| {
        group.cfg.depth(inner) == 2
            && constant_passes(&paced, inner).is_some_and(|it| PACE_TILE_PASSES.contains(&it))
            && paced[inner].insts.iter().any(|&inst| is_shared_walk(&paced, &rows, inst))
    };
    let Some(&inner) = group.cfg.order.iter().find(is_tile) else { return false };
    let outer = group.cfg.loops(inner).last().expect("the loop is nested");
    let leads_there = group.cfg.reaching(|block| block == outer);
    let only_reads = |block: Block| paced[block].insts.iter().all(|&it| !paced[it].op.writes());
    let mut before = group.cfg.order.iter().copied().filter(|&block| leads_there[block]);
    if !before.all(|block| goes_together(block) && only_reads(block)) {
        return false;
    }
    let rest = paced.add_block();
    paced[rest].insts = std::mem::take(&mut paced[outer].insts);
    let barrier = Terminator::Barrier(rest.into());
    paced[rest].terminator = std::mem::replace(&mut paced[outer].terminator, barrier);
    super::simplify(&mut paced);
    *kernel = paced;
    true
}

/// Whether this prefetches for a load that differs between lanes, and not between rows.
fn is_shared_walk(kernel: &Function, rows: &Divergence, value: Value) -> bool {
    let Inst { op: Op::Prefetch { .. }, args, .. } = &kernel[value] else { return false };
    !rows.shapes[args[0]].per_row && !rows.lanes(args[0]).is_uniform()
}

/// About how many passes a loop of one block makes, if it counts to a constant. It only steers a choice.
fn constant_passes(kernel: &Function, block: Block) -> Option<i64> {
    let end = &kernel[block].terminator;
    let again = end.edges().iter().find(|edge| edge.block == block)?;
    let Inst { op: Op::Compare(_), args, .. } = &kernel[end.condition()?] else { return None };
    let mut counters = kernel[block].params.iter().zip(&again.args);
    let (&counter, &next) = counters.find(|&(&param, &next)| [param, next].contains(&args[0]))?;
    let (amount, _) = crate::analysis::increment(kernel, counter, next)?;
    kernel.constant(args[1])?.checked_div(kernel.constant(amount)?)
}
