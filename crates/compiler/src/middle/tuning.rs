//! The tuning constants of the common passes, each with what chose it. Sizes are in LLVM instructions.
//!
//! "Judgement" marks a value that was reasoned out, and not found by trying others. None of these
//! changes a result. `explosions.rs` in the build tests holds the programs that the budgets must stop.

// Deferring kernels. A weight is a kernel's size with all its calls inlined, before optimisation.

/// What a kernel weighs beyond its own code, for the loops over its work-items. Judgement: a kernel
/// of one line builds about as slowly as this many further instructions.
pub const WEIGHT_OF_ENTRY: u64 = 200;
/// No kernel weighs more. It only keeps a deep tree of calls from overflowing the sums.
pub const MAX_KERNEL_WEIGHT: u64 = 1 << 20;
/// A lighter program without images is built at once. Judgement: that takes a tenth of a second at
/// most, and its launches then never wait for the compiler.
pub const DEFER_FROM: u64 = 1500;
/// Small kernels share a bundle up to the sum of these two. Judgement: what every job costs, and what
/// it costs to read a declaration, then stay the lesser part of a bundle's time.
pub const BUNDLE_WEIGHT: u64 = 700;
pub const BUNDLE_WEIGHT_PER_FUNCTION: u64 = 1;

// Inlining.

/// A function this small is always inlined. Judgement: a call costs about as much, with its
/// arguments and the registers that it saves.
pub const TINY_FUNCTION: u64 = 24;
/// Once a program is over its budget, a larger function stays out of line. Judgement: the call is
/// then about a twentieth of its time. Inlining such helpers gave the benchmark's Fp12 product 551
/// variables in memory, against 11.
pub const MODEST_FUNCTION: u64 = 400;
/// The size that a program may have after inlining is the sum of these three. Judgement: an ordinary
/// kernel fits whole with its math functions, and a build's time stays linear in its source.
pub const INLINING_PER_PROGRAM: u64 = 6000;
pub const INLINING_PER_KERNEL: u64 = 2000;
pub const INLINED_COPIES_OF_SOURCE: u64 = 2;
/// The budget is this many times larger for functions with barriers. Judgement: one that stays out
/// of line costs the whole kernel its SIMD, which is a factor of 4 to 16.
pub const CONVERGENT_FACTOR: u64 = 6;
/// An image function has code for every format, of which a specialised kernel keeps one. Judgement:
/// about an eighth of it is left.
pub const FORMAT_FACTOR: u64 = 8;

/// In a function with more calls of `printf`, each calls a function that writes its record. Judgement:
/// a call costs a region its unmasked code, which these records would make too large anyway.
pub const MAX_INLINE_PRINTS: usize = 24;

// Unrolling. The first four are the most that one loop may become.

/// Judgement: up to 16 rounds of 10 instructions, beside which the counter and the branch are a
/// large part.
pub const SMALL_LOOP: u64 = 160;
/// A loop that indexes a table of constants. Judgement: the 64 rounds of a hash's message schedule.
pub const TABLE_LOOP: u64 = 800;
/// A loop that indexes a private array. Judgement: an 8 by 8 tile of products with their operands'
/// addresses. The array then leaves memory, which gains most.
pub const ARRAY_LOOP: u64 = 2500;
/// A loop with `#pragma unroll`. Judgement: about as much code as a core's instruction cache holds.
pub const PRAGMA_LOOP: u64 = 8000;
/// A larger array gains nothing from leaving memory: a GPU's thread has 255 registers of 4 bytes.
pub const MAX_ARRAY_BYTES: u64 = 1024;
/// What all unrolling may add, beyond a copy of the program. Judgement: twice the inlining budget,
/// so that a program of one kernel has room for two loops with a pragma.
pub const UNROLLING_PER_PROGRAM: u64 = 12_000;
pub const UNROLLING_PER_KERNEL: u64 = 4000;
/// Unrolling a loop can fix the trip counts of the loops inside it. Judgement: one round for each
/// level of the deepest nests that kernels have.
pub const UNROLLING_ROUNDS: usize = 4;

// Turning a choice of addresses into selects.

/// The most elements that one access may choose among. Judgement: a select for each of 16 costs about
/// as much as a gather of 16 lanes.
pub const MAX_CHOICES: usize = 16;
/// The most for all of an array's accesses together. Judgement: a sort of 16 elements.
pub const MAX_CHOICES_PER_ARRAY: usize = 256;
/// How many phis and selects may lie between an access and its constants. It only bounds the search.
pub const CHOICE_DEPTH: u32 = 6;
