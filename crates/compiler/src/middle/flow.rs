//! A function's control flow as numbered blocks, with dominators in both directions.

use crate::graph::reverse_post_order;
use crate::llvm::{Block, Value};
use std::collections::HashMap;

pub struct Flow {
    /// The blocks that can run, in reverse post-order. A block's number is its place here.
    pub blocks: Vec<Block>,
    pub numbers: HashMap<Block, usize>,
    pub successors: Vec<Vec<usize>>,
    pub predecessors: Vec<Vec<usize>>,
}

impl Flow {
    pub fn new(function: Value) -> Self {
        let blocks = function.reachable_blocks();
        let numbers: HashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
        let numbered =
            |block: &Block| block.terminator().successors().iter().map(|it| numbers[it]).collect();
        let successors: Vec<Vec<usize>> = blocks.iter().map(numbered).collect();
        Self { predecessors: reversed(&successors), blocks, numbers, successors }
    }

    /// The nearest block that every path to each block passes. The entry's is itself.
    pub fn dominators(&self) -> Vec<Option<usize>> {
        dominators(0, &self.successors)
    }

    /// The nearest block that every path from each block passes. It may be the function's end,
    /// which has the number after the last block's.
    pub fn post_dominators(&self) -> Vec<Option<usize>> {
        let mut edges = self.predecessors.clone();
        edges.push((0..self.blocks.len()).filter(|&it| self.successors[it].is_empty()).collect());
        dominators(self.blocks.len(), &edges)
    }

    /// Whether each cycle has a single entry.
    fn is_reducible(&self) -> bool {
        let parents = self.dominators();
        self.successors.iter().enumerate().all(|(from, targets)| {
            targets.iter().filter(|&&to| to <= from).all(|&to| {
                let mut above = from;
                while above > to {
                    above = parents[above].unwrap_or(0);
                }
                above == to
            })
        })
    }
}

/// Turns each cycle with several entries into a loop. A function without one is left as it is.
pub fn make_reducible(function: Value) {
    // If a branch leads to two entries of its own cycle, `fix-irreducible` redirects one edge but
    // takes the phis' values from both. So each edge first gets a block of its own.
    const PASSES: &str = "unreachableblockelim,lower-switch,break-crit-edges,fix-irreducible";
    if !Flow::new(function).is_reducible() {
        function.run_passes(PASSES, None);
    }
}

fn reversed(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (from, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|&to| reversed[to].push(from));
    }
    reversed
}

/// The iteration of Cooper, Harvey and Kennedy. A node that `start` does not reach has none.
fn dominators(start: usize, edges: &[Vec<usize>]) -> Vec<Option<usize>> {
    let (order, sources) = (reverse_post_order(start, |node| edges[node].clone()), reversed(edges));
    let mut ranks = vec![0; edges.len()];
    order.iter().enumerate().for_each(|(rank, &node)| ranks[node] = rank);
    let mut parents = vec![None; edges.len()];
    parents[start] = Some(start);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &node in &order[1..] {
            let common = |mut a: usize, mut b: usize| {
                while a != b {
                    let later = if ranks[a] > ranks[b] { &mut a } else { &mut b };
                    *later = parents[*later].unwrap_or(start);
                }
                a
            };
            let parent =
                sources[node].iter().copied().filter(|&it| parents[it].is_some()).reduce(common);
            changed |= std::mem::replace(&mut parents[node], parent) != parent;
        }
    }
    parents
}
