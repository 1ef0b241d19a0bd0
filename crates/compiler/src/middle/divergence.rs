//! Finds the branches at which work-items may go different ways.

use super::flow::Flow;
use crate::llvm::{Opcode, Value};
use std::collections::{BTreeMap, HashSet};

/// What follows a branch on which work-items may disagree. Blocks have the numbers of a [`Flow`].
pub struct DivergentBranch {
    /// The block at which they are sure to meet again, if there is one.
    pub join: Option<usize>,
    /// For each way out of the branch, the blocks that it reaches before the join.
    pub sides: Vec<HashSet<usize>>,
}

impl DivergentBranch {
    fn new(flow: &Flow, block: usize, join: Option<usize>) -> Self {
        let side = |&first: &usize| {
            let (mut seen, mut pending) = (HashSet::new(), vec![first]);
            while let Some(next) = pending.pop() {
                if Some(next) != join && seen.insert(next) {
                    pending.extend(&flow.successors[next]);
                }
            }
            seen
        };
        Self { join, sides: flow.successors[block].iter().map(side).collect() }
    }

    /// How many of the sides reach a block.
    pub fn ways_to(&self, block: usize) -> usize {
        self.sides.iter().filter(|side| side.contains(&block)).count()
    }

    /// The instructions whose results may depend on the way taken: the phis where ways meet, and
    /// the uses of a loop's values after it, since work-items leave it in different rounds.
    fn dependants(&self, flow: &Flow) -> Vec<Value> {
        let diverged: HashSet<usize> = self.sides.iter().flatten().copied().collect();
        let is_outside =
            |it: &Value| flow.numbers.get(&it.block()).is_some_and(|it| !diverged.contains(it));
        let instructions = |block: &usize| flow.blocks[*block].instructions();
        let meetings = diverged.iter().filter(|&&it| self.ways_to(it) > 1).chain(&self.join);
        let phis = meetings.flat_map(|it| instructions(it).take_while(|it| it.is(Opcode::LLVMPHI)));
        let later =
            diverged.iter().flat_map(instructions).flat_map(Value::users).filter(is_outside);
        phis.chain(later).collect()
    }
}

/// By the block that ends in the branch. `pending` are the instructions whose results may differ
/// between work-items even where their operands do not.
pub fn branches(flow: &Flow, mut pending: Vec<Value>) -> BTreeMap<usize, DivergentBranch> {
    let joins = flow.post_dominators();
    let (mut varying, mut found) = (HashSet::new(), BTreeMap::new());
    while let Some(value) = pending.pop() {
        let Some(&block) = flow.numbers.get(&value.block()).filter(|_| varying.insert(value))
        else {
            continue;
        };
        pending.extend(value.users());
        if value == value.block().terminator() && flow.successors[block].len() > 1 {
            let branch = DivergentBranch::new(
                flow,
                block,
                joins[block].filter(|&it| it < flow.blocks.len()),
            );
            pending.extend(branch.dependants(flow));
            found.insert(block, branch);
        }
    }
    found
}
