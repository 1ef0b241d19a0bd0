//! Adds barriers around the control flow that decides which barrier comes next.
//!
//! Cut at its own barriers alone, `for (..) { A; barrier(); B; } C` has a region that holds `B`,
//! the loop's test, and a second copy of both `A` and `C`. Where the whole group goes the same way
//! a barrier is free, so cutting there too leaves each piece in one region.

use crate::analysis::Divergence;
use crate::{Block, Function, Terminator};
use cranelift_entity::SecondaryMap;

/// Returns whether some work-items may leave the kernel while others go on to a barrier.
pub fn place_cuts(function: &mut Function, group: &Divergence) -> bool {
    let cfg = &group.cfg;
    let is_barrier = |block: Block| function[block].ends_in_barrier();
    let waits = cfg.reaching(is_barrier);
    let together = |block: Block| waits[block] && group.arrivals[block].owner == function.entry;
    let mut has_barrier = SecondaryMap::<Block, bool>::new();
    for &block in cfg.order.iter().filter(|&&block| is_barrier(block)) {
        cfg.loops(block).for_each(|header| has_barrier[header] = true);
    }

    // The cut that starts each block's region, or `None` if several lead to it.
    let mut region = SecondaryMap::<Block, Option<Block>>::new();
    let (mut starts, mut exits, mut early_exits) = (Vec::new(), Vec::new(), false);
    for &block in &cfg.order {
        let from = cfg.predecessors[block].iter().filter(|&&from| !cfg.dominates(block, from));
        let mut sources =
            from.map(|&from| if is_barrier(from) { Some(block) } else { region[from] });
        let first = sources.next().unwrap_or(Some(block));
        let mut own =
            first.filter(|_| !has_barrier[block] && sources.all(|source| source == first));
        if own.is_none() && together(block) {
            starts.push(block);
            own = Some(block);
        }
        region[block] = own;

        let Some(condition) = function[block].terminator.condition() else { continue };
        let agreed = together(block) && group.shapes[condition].is_shared();
        for (index, next) in function[block].successors().enumerate() {
            early_exits |= waits[block] && !waits[next] && !agreed;
            if agreed && cfg.loops_left(block, next).any(|header| has_barrier[header]) {
                exits.push((block, index));
            }
        }
    }

    for (block, index) in exits {
        let middle = function.split_edge(block, index);
        let rest = function.split_edge(middle, 0);
        function[middle].terminator = Terminator::Barrier(rest.into());
    }
    for block in starts {
        let rest = function.add_block();
        function[rest].insts = std::mem::take(&mut function[block].insts);
        let barrier = Terminator::Barrier(rest.into());
        function[rest].terminator = std::mem::replace(&mut function[block].terminator, barrier);
    }
    early_exits
}
