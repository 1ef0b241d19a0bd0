//! Compiles OpenCL C, SPIR-V and SPIR for a device. `pipeline.rs` takes a job through the stages.
//!
//! `front`, `middle` and `check` serve every device, and know of one only what its description says.
//! Each code generator is a folder that implements the trait in `generator.rs`.

mod aarch64;
mod approximate;
mod check;
mod cpu;
mod cuda;
mod dot_products;
mod error;
mod front;
mod generator;
mod generators;
mod graph;
mod import;
mod isa;
mod llvm;
mod middle;
mod opcodes;
#[cfg(test)]
mod pass_tests;
mod pipeline;
mod selects;
mod vector;
mod vulkan;
mod x86;

pub use pipeline::Compiler;
use std::sync::OnceLock;

const LLVM_OPTIONS: &[&str] = &[
    // `middle::unroll` has already weighed each loop that it marks.
    "-pragma-unroll-threshold=1000000",
    // Only a GPU's loops are unrolled without knowing their rounds. The last few then need no loop,
    // in which each load would wait for the one before. That is all of a small filter's row.
    "-unroll-remainder",
    // These processors reorder instructions themselves, so a second scheduling only takes time.
    "-enable-post-misched=false",
    "-disable-post-ra",
    // LLVM 22's x86 code generator can rewrite a sum for ever if one term is a vector of a hoisted
    // constant, as the offset of a private array is. Constants still leave loops in a later pass.
    "-disable-constant-hoisting",
    // The search for a region in which a value keeps its register is repeated for each value. At a
    // tenth of LLVM's own bound, it takes less than half as long in 1,200 blocks, for no more code.
    "-grow-region-complexity-budget=1000",
    // That last tidying would make selects after `selects` has seen the code.
    "-aarch64-enable-atomic-cfg-tidy=false",
    // A GPU has no library that converts between 128-bit integers and floats.
    "-expand-fp-convert-bits=64",
    // Otherwise LLVM aborts while it reads an invalid module that has line tables.
    "-disable-auto-upgrade-debug-info",
];

static ABANDON: OnceLock<fn(String) -> !> = OnceLock::new();

/// Sets LLVM up for this process. It comes before the first job, and a second call does nothing.
///
/// `abandon` gets the build log of a job that fails inside Clang, which cannot be unwound.
pub fn initialise(abandon: fn(String) -> !) {
    ABANDON.get_or_init(|| {
        llvm::initialise(LLVM_OPTIONS);
        abandon
    });
}

fn abandon_job(log: String) -> ! {
    ABANDON.get().expect("`initialise` comes before any job")(log)
}
