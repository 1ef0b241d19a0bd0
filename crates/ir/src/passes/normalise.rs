//! Brings control flow into the form that the divergence analysis and the widener expect.
//!
//! Afterwards the function is reducible and has one return. A loop is entered by one jump and has
//! one back edge, which leaves no inner loop. A value that outlives its loop does so through an
//! [`Op::Hold`].

use super::reducible::make_reducible;
use crate::analysis::Cfg;
use crate::{Block, Edge, Function, Op, Terminator, debug_verify};
use rustc_hash::FxHashMap;

pub fn normalise(function: &mut Function) {
    super::simplify(function);
    make_reducible(function);
    merge_returns(function);
    for block in function.order() {
        if matches!(function[block].terminator.edges(), [a, b] if a.block == b.block) {
            function.split_edge(block, 1);
        }
    }
    let cfg = Cfg::new(function);
    for &header in cfg.order.iter().filter(|&&block| cfg.is_header(block)) {
        let (latches, entries): (Vec<Block>, Vec<Block>) =
            cfg.predecessors[header].iter().partition(|&&from| cfg.dominates(header, from));
        if !matches!(entries[..], [from] if matches!(function[from].terminator, Terminator::Jump(_)))
        {
            funnel(function, &entries, header);
        }
        // Lanes leave an inner loop at different times, and must meet before they go round again.
        if !matches!(latches[..], [from] if cfg.loops(from).next() == Some(header)) {
            funnel(function, &latches, header);
        }
    }
    super::ssa::prune_params(function);
    hold_values(function);
    debug_verify(function, "normalise");
}

/// Leads the edges from `sources` to `target` through one new block.
fn funnel(function: &mut Function, sources: &[Block], target: Block) {
    let middle = function.add_block();
    let params = function[target].params.clone();
    let args = params.iter().map(|&param| function.add_param(middle, function[param].ty)).collect();
    function[middle].terminator = Terminator::Jump(Edge { block: target, args });
    for &from in sources {
        let edges = function[from].terminator.edges_mut().iter_mut();
        edges.filter(|edge| edge.block == target).for_each(|edge| edge.block = middle);
    }
}

fn merge_returns(function: &mut Function) {
    let mut returns = function.order();
    returns.retain(|&block| matches!(function[block].terminator, Terminator::Return(_)));
    if returns.len() > 1 {
        let end = function.add_block();
        let results =
            function.results.clone().into_iter().map(|ty| function.add_param(end, ty)).collect();
        function[end].terminator = Terminator::Return(results);
        for block in returns {
            let edge = Edge::new(end, function[block].terminator.own_operands());
            function[block].terminator = Terminator::Jump(edge);
        }
    }
}

fn hold_values(function: &mut Function) {
    let cfg = Cfg::new(function);
    let homes = cfg.homes(function);
    let mut holds = FxHashMap::default();
    let mut placed = Vec::new();
    for &block in &cfg.order {
        let mut here = FxHashMap::default();
        for value in function.operands(block).collect::<Vec<_>>() {
            let Some(home) = homes[value].filter(|&home| home != block) else { continue };
            let Some(header) = cfg.loops_left(home, block).last() else { continue };
            let hold = *holds.entry((value, header)).or_insert_with(|| {
                let hold = function.create(Op::Hold(header), function[value].ty, &[value]);
                placed.push((home, hold));
                hold
            });
            here.insert(value, hold);
        }
        function.map_operands(block, |value| here.get(&value).copied().unwrap_or(value));
    }
    for (home, hold) in placed {
        function[home].insts.push(hold);
    }
}
