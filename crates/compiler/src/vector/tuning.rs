//! The sizes at which the vectoriser holds back, for the sake of LLVM's code generators.
//!
//! None can change a result. Those that give no times are estimates.

/// In a function with more instructions, hoisting makes more long-lived values than register
/// allocation can take.
pub const MAX_HOISTING_SIZE: usize = 8000;

/// Code generation takes time in the square of a function's blocks. Past this many it is left to a
/// background build.
pub const MAX_AWAITED_BLOCKS: usize = 2500;

/// A nest of loops that lanes leave at different times has phis in the square of its depth, and with
/// wide sub-groups each fills many registers. Well past this many, code generation takes minutes.
pub const MAX_MERGED_REGISTERS: u32 = 30_000;
/// Past this many, it is left to a background build. State machines of `goto` with 4,000, 10,000 and
/// 20,000 took about 2, 5 and 20 s.
pub const MAX_AWAITED_MERGES: u32 = 10_000;

/// With this many instructions on types that fill a register, a kernel is left as it is, since a
/// copy for each lane would be slow to build.
pub const LONG_VECTOR_CODE: usize = 300;
/// The same where nobody waits for the build. Beyond it the copies outgrow the instruction cache.
pub const LONG_VECTOR_CODE_IN_BACKGROUND: usize = 1200;
/// With this many for each barrier that it passes, a kernel starts on fibers and is widened in the
/// background. They take longer than a switch of fibers, and over a second to build sixteen times.
pub const VECTOR_CODE_PER_BARRIER: usize = 500;
