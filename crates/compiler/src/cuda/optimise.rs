//! LLVM's passes for a GPU, which wants several loads in flight, and so unrolling.
//!
//! The common clean-up leaves most loops rolled.

use super::{copies, entry, indices, tables};
use crate::llvm::{Loop, Machine, Module, Opcode, Value};
use crate::middle::unroll;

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
        let allowance = |it: &Loop| if reads_weights(it) { WEIGHTED_LOOP } else { 0 };
        let mut budget = WEIGHTED_LOOPS;
        for _ in (0..ROUNDS).take_while(|_| unroll::mark_allowed(function, &mut budget, &allowance))
        {
            run(&format!("loop(unroll-marked),simplifycfg,early-cse,{COMBINE}"));
        }
        run(&format!("loop-unroll<O3;no-peeling>,sroa,early-cse<memssa>,{COMBINE},simplifycfg"));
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

/// Whether a loop reads memory that nobody writes, at addresses that only loops' counters decide.
fn reads_weights(candidate: &Loop) -> bool {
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
    let mut instructions = candidate.blocks.iter().flat_map(|block| block.instructions());
    instructions.any(|it| {
        it.is(Opcode::LLVMLoad)
            && it.metadata("invariant.load").is_some()
            && is_counted(it.operand(0), DEPTH)
    })
}

/// Whether a function is like an unrolled hash. The code generator's searches for sums and products to
/// share would then take most of its time, and find nothing. For SHA-256 that is 0.15 s of 0.21 s.
pub fn mixes_many_bits(function: Value) -> bool {
    const MANY: usize = 150;
    function.instructions().filter(|it| it.is(Opcode::LLVMXor)).nth(MANY).is_some()
}
