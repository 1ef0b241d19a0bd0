//! LLVM's passes for a GPU, which wants several loads in flight, and so unrolling.
//!
//! The common clean-up leaves most loops rolled.

use super::{copies, elements, entry, indices, memory, sweeps, tables};
use crate::llvm::{Loop, Machine, Module, Opcode, Value};
use crate::middle::unroll;
use std::collections::HashSet;

const COMBINE: &str = "instcombine<no-verify-fixpoint>";

/// What a loop that reads weights may become, in LLVM instructions. Each weight then has a constant
/// offset, so four load at once, and those of a table become operands. A filter of 17 by 17 fits.
const WEIGHTED_LOOP: u64 = 3000;
/// What such loops may add to a function. Judgement: its code stays within the instruction cache.
const WEIGHTED_LOOPS: u64 = 5000;
/// One for each level of a filter with channels, rows and columns.
const ROUNDS: usize = 3;

/// Returns whether the code now counts on small buffers.
pub fn run(module: Module, machine: &Machine) -> bool {
    let mut assumes_small_buffers = false;
    for function in module.definitions() {
        let run = |passes: &str| function.run_passes(passes, Some(machine));
        copies::align_variables(function);
        run(&format!("{COMBINE},loop-mssa(licm)"));
        let mut budget = WEIGHTED_LOOPS;
        for _ in (0..ROUNDS).take_while(|_| mark_weighted_loops(function, &mut budget)) {
            run(&format!("loop(unroll-marked),simplifycfg,early-cse,{COMBINE}"));
        }
        sweeps::mark(function);
        run(&format!("loop-unroll<O3;no-peeling>,sroa,early-cse<memssa>,{COMBINE},simplifycfg"));
        if elements::select(function) {
            run(&format!("early-cse,{COMBINE}"));
        }
        if indices::split_constants(function, entry::is_ordinary_argument) {
            run("early-cse,loop-mssa(licm),adce");
            assumes_small_buffers = true;
        }
        run("infer-alignment");
    }
    tables::use_constant_bank(module);
    module.run_passes("globaldce", None);
    assumes_small_buffers
}

/// A loop with branches stays if another one reads the same table. Unrolled, the first would keep every
/// weight in a register for the second, and branches keep NVIDIA's compiler from undoing that.
fn mark_weighted_loops(function: Value, budget: &mut u64) -> bool {
    let loops = function.loops();
    let outermost = loops.iter().filter(|it| it.parent.is_none());
    let readers: Vec<_> = outermost.map(|it| (it, weights(it))).collect();
    let allowance = |candidate: &Loop| {
        let own = weights(candidate);
        let shares = |(other, tables): &(&Loop, HashSet<Value>)| {
            !other.blocks.contains(&candidate.blocks[0]) && !tables.is_disjoint(&own)
        };
        let stays = own.is_empty() || candidate.blocks.len() > 1 && readers.iter().any(shares);
        if stays { 0 } else { WEIGHTED_LOOP }
    };
    unroll::mark_allowed(function, budget, &allowance)
}

/// The tables that nobody writes and that a loop reads, at addresses that only loops' counters decide.
fn weights(candidate: &Loop) -> HashSet<Value> {
    fn is_counted(value: Value, depth: u32) -> bool {
        match value.opcode().filter(|_| value.is_instruction()) {
            None => value.is_constant(),
            Some(Opcode::LLVMPHI) => value.operands().any(Value::is_constant),
            Some(Opcode::LLVMLoad) => entry::is_ordinary_argument(value),
            Some(_) => {
                depth > 0
                    && !value.is(Opcode::LLVMCall)
                    && value.operands().all(|it| is_counted(it, depth - 1))
            }
        }
    }
    /// It only bounds the search.
    const DEPTH: u32 = 8;
    let instructions = candidate.blocks.iter().flat_map(|block| block.instructions());
    let loads = instructions.filter(|it| {
        it.is(Opcode::LLVMLoad)
            && it.metadata("invariant.load").is_some()
            && is_counted(it.operand(0), DEPTH)
    });
    loads.map(|it| memory::base(it.operand(0))).collect()
}

/// Whether a function is like an unrolled hash. The code generator's searches for sums and products to
/// share would then take most of its time, and find nothing. For SHA-256 that is 0.15 s of 0.21 s.
pub fn mixes_many_bits(function: Value) -> bool {
    const MANY: usize = 150;
    function.instructions().filter(|it| it.is(Opcode::LLVMXor)).nth(MANY).is_some()
}
