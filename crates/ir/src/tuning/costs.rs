//! The cost model's table for x86-64, in cycles of throughput unless an entry says otherwise.
//!
//! One table serves every SIMD level and vendor. All entries are estimates, which were tuned
//! together on the benchmark's kernels on a Zen 5 core. No timing of a single entry is recorded.

/// A scalar instruction.
pub const SCALAR: f64 = 0.3;
/// An instruction on one vector register.
pub const VECTOR: f64 = 0.4;
/// A load or a store of one vector register.
pub const ACCESS: f64 = 0.6;
pub const SCALAR_ACCESS: f64 = 0.35;
/// Stepping to the next tile.
pub const STEP: f64 = 0.3;
/// One lane of a gather.
pub const GATHER: f64 = 1.3;
/// One lane of a scatter.
pub const SCATTER: f64 = 2.0;
/// One lane of an atomic operation.
pub const ATOMIC: f64 = 4.0;
pub const BRANCH: f64 = 0.6;
/// The latency of a load whose address is hard to foresee.
pub const LOAD_LATENCY: f64 = 10.0;

/// The passes that every loop is taken to make.
pub const LOOP_PASSES: f64 = 16.0;
/// The factor by which idle lanes make a loop dearer, if the work-items' data decides its length.
pub const IDLE_LANES: f64 = 2.5;
/// The factor that scalar code gains where LLVM can vectorise one of its loops instead.
pub const LOOP_VECTORISED: f64 = 4.0;
/// The most variables of a loop that are searched for its longest recurrence. It only bounds the
/// build time.
pub const MAX_RECURRENCES: usize = 16;
