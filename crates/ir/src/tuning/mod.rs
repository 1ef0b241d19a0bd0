//! The numbers that steer the passes, each with what chose it. None of them can change a result.
//!
//! "An estimate" is a value that was reasoned from the processor and kept because the benchmark was
//! fast with it. No other value was measured against it.

pub mod costs;
pub mod tiles;
pub mod widening;

use std::ops::RangeInclusive;

/// The size of a cache line on every x86-64 processor, and on most of AArch64.
pub const CACHE_LINE_BYTES: u32 = 64;

/// Addresses this far apart share a set of the first-level cache on every x86-64 processor.
pub const CACHE_WAY_BYTES: i64 = 4096;
/// The factor on the price of a gather or a scatter whose lanes all share one. A loop with one of each
/// took three times as long as scalar code on an Ice Lake core, where the model had them level.
pub const COLLIDING_ROWS: f64 = 3.0;
/// The most passes that the cost model counts for a loop of a known length. An estimate: it outweighs
/// what unrolling leaves of a loop over a private array, and leaves loops of an unknown length a say.
pub const MOST_LOOP_PASSES: f64 = 256.0;
/// The cycles of a compare-and-exchange on global memory, as timed on an Ice Lake core.
pub const LOCKED_EXCHANGE: f64 = 20.0;
/// The passes that a vector makes through a loop that retries one. An estimate: neighbours tend to
/// meet at one address, and only one of them succeeds at a time.
pub const RETRY_PASSES: f64 = 2.0;
/// The share of scalar work-items that pass `if (lid == 0)`, as against vectors. It is one lane of
/// eight, and would be less with wider vectors.
pub const ONE_OF_A_ROW: f64 = 0.125;

/// The most instructions that each work-item repeats after a barrier to get one value back. An
/// estimate: enough for a two-dimensional index, which would be a gather if it were saved.
pub const REMAT_ITEM_BUDGET: u32 = 14;
/// The same, with the scalar instructions that the work-items share. An estimate that only bounds
/// the growth of the code.
pub const REMAT_TOTAL_BUDGET: u32 = 48;
/// The instructions that a division or a square root counts as. An estimate that lets two of them
/// fit the budget, as in `i / n` and `i % n`.
pub const REMAT_DIVISION_WEIGHT: u32 = 6;

/// A cycle with this many second entries gets one header for them all. An estimate: loops that
/// people write have one or two, and eight nested loops are still quick to build.
pub const TANGLE_ENTRIES: usize = 8;
/// The most entries that such a header tests in turn. Among more it searches by halves.
pub const DISPATCH_CHAIN: usize = 4;

/// A loop is split once its accumulators take more than this share of the registers. An estimate:
/// the operands need the last quarter.
pub const FISSION_CROWDED_PERCENT: u32 = 75;
/// The share of the registers that the accumulators of each new loop may take. An estimate that
/// splits tiles whose sides are powers of two evenly.
pub const FISSION_FILL_PERCENT: u32 = 50;

/// The instructions from which a chain of arithmetic is worth keeping together. An estimate: the
/// processor overlaps shorter ones wherever they stand.
pub const LONG_CHAIN: usize = 48;
/// The share of the registers that the chains which run in step may take. An estimate.
pub const CHAIN_FILL_PERCENT: u32 = 75;

/// The most passes of a scalar loop that are computed ahead. It keeps the results in the first cache.
pub const AHEAD_MAX_PASSES: i64 = 256;
/// The most instructions of such a loop. It only bounds the build time and the depth of recursion.
pub const AHEAD_MAX_INSTRUCTIONS: usize = 600;
/// The instructions that must leave such a loop for each result that it has to load. An estimate.
pub const AHEAD_WORK_PER_RESULT: usize = 4;

/// The rows of a group from which keeping them abreast saves more than it costs. An estimate.
pub const PACE_LEAST_ROWS: u64 = 4;
/// The largest such group. An estimate that keeps the sums which wait at the barrier in the second cache.
pub const PACE_MAX_GROUP: u64 = 1024;
/// The passes of a tile's loop. An estimate: fewer do not pay for saving the sums, and the rows of more
/// would not stay in the cache.
pub const PACE_TILE_PASSES: RangeInclusive<i64> = 7..=128;

/// A branch is a guard if one side has this many times the work of the other. An estimate.
pub const GUARD_LEAST_RATIO: usize = 2;
/// The passes that each loop is taken to have when that work is counted. An estimate.
pub const GUARD_LOOP_WEIGHT: usize = 8;
/// The most conditions that one guard is taken apart into. It only bounds the time of the search.
pub const GUARD_MAX_CONJUNCTS: usize = 32;
/// How many instructions deep a guard's bound is followed. It too only bounds the search.
pub const GUARD_BOUND_DEPTH: u32 = 8;

/// The distance of a prefetch down a column, in passes. An estimate that is kept low because the
/// rows may all share one set of a 12-way cache.
pub const PREFETCH_PASSES: i64 = 4;
/// Steps of up to this many bytes are left to the processor. An estimate: they stay within a page
/// for eight passes, which is long enough for its prefetcher to follow.
pub const PREFETCH_SHORT_STEP: u64 = 512;
/// How many instructions deep the step of an index is looked for. It only bounds the search.
pub const PREFETCH_INDEX_DEPTH: u32 = 6;
/// The same for a pointer: its own loop's parameter, or that of one loop further out.
pub const PREFETCH_ROOT_DEPTH: u32 = 2;

/// How many instructions deep a clamped index is followed. It only bounds the search.
pub const UNCLAMP_DEPTH: u32 = 5;

/// The passes that an unrolled loop may have. Fewer than four fill no transpose, and sixteen words
/// are a cache line.
pub const UNROLL_PASSES: RangeInclusive<u32> = 4..=16;
/// The bytes that each lane should read in an unrolled pass: the narrowest vector register.
pub const UNROLL_LEAST_BYTES: u32 = 16;
/// Lanes that are at most this many elements apart need no unrolling, as the widener loads them
/// with whole vectors and shuffles.
pub const UNROLL_NEAR_ELEMENTS: u64 = 4;

/// The bytes at the start of a buffer that are tallied: the smallest first-level data cache of the
/// supported processors. It must be a power of two.
pub const TALLY_BYTES: i64 = 1 << 15;
