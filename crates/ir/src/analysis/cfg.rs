//! Predecessors, dominators and natural loops.

use crate::{Block, Function, Value};
use cranelift_entity::SecondaryMap;

pub struct Cfg {
    /// The reachable blocks in reverse post-order.
    pub order: Vec<Block>,
    /// One entry for each edge.
    pub predecessors: SecondaryMap<Block, Vec<Block>>,
    /// The blocks that each one immediately dominates, in `order`.
    pub dominated: SecondaryMap<Block, Vec<Block>>,
    rank: SecondaryMap<Block, usize>,
    dominator: SecondaryMap<Block, Option<Block>>,
    /// The range that a block's subtree takes up in a walk of the dominator tree.
    span: SecondaryMap<Block, (usize, usize)>,
    header: SecondaryMap<Block, Option<Block>>,
    outer: SecondaryMap<Block, Option<Block>>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let mut cfg = Self {
            order: function.order(),
            predecessors: SecondaryMap::new(),
            dominated: SecondaryMap::new(),
            rank: SecondaryMap::new(),
            dominator: SecondaryMap::new(),
            span: SecondaryMap::new(),
            header: SecondaryMap::new(),
            outer: SecondaryMap::new(),
        };
        for (rank, &block) in cfg.order.iter().enumerate() {
            cfg.rank[block] = rank;
            for next in function[block].successors() {
                cfg.predecessors[next].push(block);
            }
        }
        cfg.find_dominators();
        cfg.find_loops();
        cfg
    }

    /// Cooper, Harvey and Kennedy's iteration.
    fn find_dominators(&mut self) {
        let entry = self.order[0];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.order[1..] {
                // From the latest, so that the sides of a long `else if` are climbed only once.
                let from = self.predecessors[block].iter().rev().copied();
                let seen = from.filter(|&from| from == entry || self.dominator[from].is_some());
                let found = seen.reduce(|a, b| self.common_dominator(a, b));
                changed |= std::mem::replace(&mut self.dominator[block], found) != found;
            }
        }
        let mut size = SecondaryMap::<Block, usize>::with_default(1);
        for &block in self.order.iter().rev() {
            if let Some(parent) = self.dominator[block] {
                size[parent] += size[block];
            }
        }
        self.span[entry] = (0, size[entry]);
        for &block in &self.order {
            if let Some(parent) = self.dominator[block] {
                let sibling = self.dominated[parent].last();
                let start = sibling.map_or(self.span[parent].0 + 1, |&last| self.span[last].1);
                self.span[block] = (start, start + size[block]);
                self.dominated[parent].push(block);
            }
        }
    }

    fn find_loops(&mut self) {
        for &header in self.order.iter().rev() {
            let mut stack: Vec<Block> = self.latches(header).collect();
            if !stack.is_empty() {
                self.header[header] = Some(header);
            }
            while let Some(mut block) = stack.pop() {
                match self.loops(block).last() {
                    Some(outermost) if outermost == header => continue,
                    Some(inner) => {
                        self.outer[inner] = Some(header);
                        block = inner;
                    }
                    None => self.header[block] = Some(header),
                }
                stack.extend(&self.predecessors[block]);
            }
        }
    }

    pub fn rank(&self, block: Block) -> usize {
        self.rank[block]
    }

    pub fn dominator(&self, block: Block) -> Option<Block> {
        self.dominator[block]
    }

    pub fn dominates(&self, a: Block, b: Block) -> bool {
        (self.span[a].0..self.span[a].1).contains(&self.span[b].0)
    }

    pub fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if self.rank[a] > self.rank[b] { &mut a } else { &mut b };
            *later = self.dominator[*later].expect("only the entry has no dominator");
        }
        a
    }

    pub fn latches(&self, header: Block) -> impl Iterator<Item = Block> {
        self.predecessors[header].iter().copied().filter(move |&from| self.dominates(header, from))
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.header[block] == Some(block)
    }

    /// The headers of the loops around `block`, innermost first.
    pub fn loops(&self, block: Block) -> impl Iterator<Item = Block> {
        std::iter::successors(self.header[block], |&header| self.outer[header])
    }

    pub fn depth(&self, block: Block) -> usize {
        self.loops(block).count()
    }

    pub fn in_loop(&self, header: Block, block: Block) -> bool {
        self.loops(block).any(|each| each == header)
    }

    /// The loops that are around `from` and not around `to`, innermost first.
    pub fn loops_left(&self, from: Block, to: Block) -> impl Iterator<Item = Block> {
        self.loops(from).take_while(move |&header| !self.in_loop(header, to))
    }

    /// The block that defines each value. Constants have none.
    pub fn homes(&self, function: &Function) -> SecondaryMap<Value, Option<Block>> {
        let mut homes = SecondaryMap::with_capacity(function.values.len());
        for &block in &self.order {
            for value in function[block].values() {
                homes[value] = Some(block);
            }
        }
        homes
    }

    /// The blocks from which one that passes `test` can be reached, those included.
    pub fn reaching(&self, test: impl Fn(Block) -> bool) -> SecondaryMap<Block, bool> {
        self.reaching_through(test, |_| true)
    }

    /// Like [`Self::reaching`], by paths that only leave blocks which are `open`.
    pub fn reaching_through(
        &self,
        test: impl Fn(Block) -> bool,
        open: impl Fn(Block) -> bool,
    ) -> SecondaryMap<Block, bool> {
        let mut reaches = SecondaryMap::<Block, bool>::new();
        let mut stack: Vec<Block> =
            self.order.iter().copied().filter(|&block| test(block)).collect();
        while let Some(block) = stack.pop() {
            if !std::mem::replace(&mut reaches[block], true) {
                stack.extend(self.predecessors[block].iter().filter(|&&from| open(from)));
            }
        }
        reaches
    }
}
