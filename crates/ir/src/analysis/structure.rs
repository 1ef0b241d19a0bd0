//! Lays a reducible function out as a tree, in the order that SIMD lanes walk it together.
//!
//! A block's children are those that it dominates, except that what follows a loop hangs off the
//! loop's header. Every edge but a loop's back edge then leads forward, so lanes that take an edge
//! can wait for the others to come by.

use super::Cfg;
use crate::{Block, Function, Terminator};
use cranelift_entity::SecondaryMap;

#[derive(Clone, Default)]
pub struct Node {
    pub parent: Option<Block>,
    /// The children in the same loop as the block.
    pub inner: Vec<Block>,
    /// For a header, the children that follow its loop.
    pub after: Vec<Block>,
    /// Every work-item that runs the parent gets here.
    pub inevitable: bool,
    pub position: usize,
    /// The position after the last block of the subtree.
    pub end: usize,
}

pub struct Structure {
    pub nodes: SecondaryMap<Block, Node>,
    /// The blocks by position.
    pub order: Vec<Block>,
}

impl Structure {
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let mut nodes = SecondaryMap::<Block, Node>::new();
        for &block in &cfg.order {
            let Some(dominator) = cfg.dominator(block) else { continue };
            let left = cfg.loops_left(dominator, block).last();
            nodes[block].parent = Some(left.unwrap_or(dominator));
            match left {
                Some(header) => nodes[header].after.push(block),
                None => nodes[dominator].inner.push(block),
            }
        }
        let mut order = Vec::new();
        let mut stack = vec![function.entry];
        while let Some(block) = stack.pop() {
            let node = &mut nodes[block];
            node.position = order.len();
            order.push(block);
            stack.extend(node.inner.iter().chain(&node.after).rev());
        }
        let mut structure = Self { nodes, order };
        structure.find_inevitable(function, cfg);
        structure
    }

    /// A child is inevitable if no edge from before it, within the parent's subtree, jumps past it.
    /// Positions are doubled, so that the end of a loop's body falls between two blocks.
    fn find_inevitable(&mut self, function: &Function, cfg: &Cfg) {
        let nodes = &mut self.nodes;
        for &block in self.order.iter().rev() {
            let node = &nodes[block];
            let last = node.after.last().or(node.inner.last());
            nodes[block].end = last.map_or(node.position + 1, |&last| nodes[last].end);
        }
        let mut furthest = SecondaryMap::<Block, usize>::new();
        for &block in self.order.iter().rev() {
            let target = |next: Block| {
                let node = &nodes[next];
                if !cfg.dominates(next, block) {
                    return 2 * node.position;
                }
                2 * node.after.first().map_or(node.end, |&first| nodes[first].position) - 1
            };
            let mut reach = function[block].successors().map(target).max().unwrap_or(0);
            if let Terminator::Return(_) = function[block].terminator {
                reach = usize::MAX;
            }
            let Node { inner, after, .. } = nodes[block].clone();
            for child in inner.into_iter().chain(after) {
                nodes[child].inevitable = reach <= 2 * nodes[child].position;
                reach = reach.max(furthest[child]);
            }
            furthest[block] = reach;
        }
    }

    /// The block and all that hangs off it.
    pub fn subtree(&self, block: Block) -> &[Block] {
        &self.order[self.nodes[block].position..self.nodes[block].end]
    }
}
