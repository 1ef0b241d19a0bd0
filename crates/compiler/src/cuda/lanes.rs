//! Works out which lanes of a warp take part in each sub-group operation.
//!
//! The hardware lets lanes drift apart, as after a loop that they leave at different times, and
//! `activemask` names only those that happen to be together. So each lane carries the mask of those
//! that the source says are with it, and an operation waits for them:
//!
//! ```text
//! diverged = mask
//! mask = the lanes of mask that agree on c       a vote
//! if (c) { shuffle(mask, ..) }
//! mask = diverged
//! ```
//!
//! Only a branch at which the lanes can diverge, and that decides whether an operation runs, has a vote.
//! Lanes may therefore wait for each other in any other loop, as at a lock.

use super::sub_group_size::LANE;
use crate::error::Result;
use crate::llvm::{Builder, IntPredicate, Opcode, Value, space};
use crate::middle::calls::CallGraph;
use crate::middle::divergence::{self, DivergentBranch};
use crate::middle::flow::{Flow, make_reducible};
use crate::middle::parameter;
use crate::middle::primitives::Primitive;
use sorrel_protocol::target::WARP_SIZE;
use std::collections::{BTreeMap, HashSet};

/// After these, lanes that diverge at a branch cannot meet before its post-dominator. Without them an
/// early `return` would keep the other lanes of that branch apart to the end.
const STRUCTURE: &str =
    "unreachableblockelim,lower-switch,mergereturn,unify-loop-exits,structurizecfg";

/// The function by which `warp.ll` and `fold.ll` ask for the mask.
pub fn is_query(function: Value) -> bool {
    function.is_declaration() && function.name() == "warp.lanes"
}

/// Answers each query. Returns the roots' new functions, whose last parameter is the first mask.
pub fn pass_masks(roots: &[Value]) -> Result<Vec<Value>> {
    let Some(root) = roots.first() else { return Ok(Vec::new()) };
    let (graph, word) = (CallGraph::new(roots)?, root.context().int(32));
    let needing = graph.reaching(|it| roots.contains(&it) || is_query(it));
    let replacements = parameter::add_hidden(&graph, &needing, word);
    let takers: HashSet<Value> = replacements.values().copied().collect();
    for old in graph.bottom_up.iter().filter(|it| needing.contains(it)) {
        let plan = || Plan::new(replacements[old], roots.contains(old), &takers);
        match plan() {
            Some(first) if !first.is_structured() => {
                structure(first.function);
                plan().into_iter().for_each(track_mask);
            }
            first => first.into_iter().for_each(track_mask),
        }
    }
    Ok(roots.iter().map(|root| replacements[root]).collect())
}

/// The lanes that exist in the warp of the thread with this linear id, in a block of `threads`.
pub fn first_mask(builder: &Builder, linear_id: Value, threads: Value) -> Value {
    let context = builder.context();
    let left = builder.sub(threads, builder.and(linear_id, context.i32(!(WARP_SIZE - 1))));
    let is_partial = builder.compare(IntPredicate::LLVMIntULT, left, context.i32(WARP_SIZE));
    let part = builder.sub(builder.binary(Opcode::LLVMShl, context.i32(1), left), context.i32(1));
    builder.select(is_partial, part, context.i32(u32::MAX))
}

fn structure(function: Value) {
    // The passes want a single end.
    let result = function.value_type().return_type();
    for end in
        function.instructions().filter(|it| it.is(Opcode::LLVMUnreachable)).collect::<Vec<_>>()
    {
        Builder::before(end).ret((!result.is_void()).then(|| result.undef()));
        end.erase();
    }
    make_reducible(function);
    function.run_passes(STRUCTURE, None);
}

const CLOCKS: [&str; 2] = ["llvm.readcyclecounter", "llvm.readsteadycounter"];

/// Whether the result can differ within a warp even where the operands do not. Lanes that have
/// drifted apart may read a place at different times.
fn is_individual(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg | Opcode::LLVMAlloca) => true,
        Some(Opcode::LLVMLoad) => instruction.operand(0).ty().address_space() != space::CONSTANT,
        Some(Opcode::LLVMCall) => match Primitive::called_by(instruction) {
            Some(it) => matches!(it, Primitive::GlobalId | Primitive::LocalId),
            // The id in the sub-group has already become a read of the lane's number.
            None => instruction.callee().is_none_or(|it| {
                let name = it.name();
                !it.is_intrinsic() || name == LANE || CLOCKS.contains(&name.as_str())
            }),
        },
        _ => false,
    }
}

/// Where a function needs the mask, and where the mask changes.
struct Plan {
    function: Value,
    flow: Flow,
    calls: Vec<Value>,
    /// The blocks that hold the calls.
    holders: Vec<usize>,
    /// The branches on which lanes may disagree, and that decide whether a call runs.
    branches: BTreeMap<usize, DivergentBranch>,
}

impl Plan {
    /// `None` if the function calls nothing that needs the mask.
    fn new(function: Value, is_kernel: bool, takers: &HashSet<Value>) -> Option<Self> {
        let needs_mask = |it: Value| is_query(it) || takers.contains(&it);
        let calls: Vec<Value> =
            function.instructions().filter(|it| it.callee().is_some_and(needs_mask)).collect();
        if calls.is_empty() {
            return None;
        }
        let flow = Flow::new(function);
        let holders: Vec<usize> =
            calls.iter().filter_map(|call| flow.numbers.get(&call.block()).copied()).collect();
        let passed =
            function.parameters().into_iter().filter(|_| !is_kernel).flat_map(Value::users);
        let individual = function.instructions().filter(|&it| is_individual(it)).chain(passed);
        let mut branches = divergence::branches(&flow, individual.collect());
        branches.retain(|_, branch| holders.iter().any(|&it| branch.ways_to(it) > 0));
        Some(Self { function, flow, calls, holders, branches })
    }

    /// Whether each branch has two ways, which do not meet at a call before their join.
    fn is_structured(&self) -> bool {
        self.branches.iter().all(|(&block, branch)| {
            self.flow.blocks[block].terminator().is(Opcode::LLVMBr)
                && self.holders.iter().all(|&it| branch.ways_to(it) < 2)
        })
    }
}

/// The masks are in variables, which the later passes turn into registers.
fn track_mask(Plan { function, flow, calls, branches, .. }: Plan) {
    let word = function.context().int(32);
    let variable = |value| {
        let builder = Builder::before(function.entry().first());
        let address = builder.alloca(word, 4);
        builder.store(value, address, 4);
        address
    };
    let current = variable(parameter::hidden(function));
    // For each post-dominator, the lanes that have diverged on their way to it.
    let mut diverged = BTreeMap::new();
    for (block, DivergentBranch { join, .. }) in branches {
        let branch = flow.blocks[block].terminator();
        let builder = Builder::before(branch);
        let (mask, condition) = (builder.load(word, current, 4), builder.freeze(branch.operand(0)));
        branch.set_operand(0, condition);
        if let Some(join) = join {
            let address = *diverged.entry(join).or_insert_with(|| variable(word.zero()));
            builder.store(builder.or(builder.load(word, address, 4), mask), address, 4);
        }
        let taken = builder.intrinsic("llvm.nvvm.vote.ballot.sync", &[], &[mask, condition]);
        let others = builder.binary(Opcode::LLVMXor, mask, taken);
        builder.store(builder.select(condition, taken, others), current, 4);
    }
    for call in calls {
        let mask = Builder::before(call).load(word, current, 4);
        match call.arguments().len() {
            0 => call.replace(mask),
            count => call.set_operand(count as u32 - 1, mask),
        }
    }
    for (join, address) in diverged {
        let block = flow.blocks[join];
        let start = block.instructions().find(|it| !it.is(Opcode::LLVMPHI));
        let builder = Builder::before(start.unwrap_or(block.terminator()));
        let [waiting, mask] = [address, current].map(|it| builder.load(word, it, 4));
        builder.store(builder.or(waiting, mask), current, 4);
        builder.store(word.zero(), address, 4);
    }
}
