//! What steers the widener. The values were chosen on x86-64.

/// Up to this many cheap instructions, a block runs with no lane on rather than test for that. An
/// estimate of what the test and its mispredictions cost.
pub const SPECULATION_LIMIT: usize = 6;
/// The same for the rest of a loop's pass after an exit, which has no lane only the last time. An
/// estimate.
pub const LAST_PASS_LIMIT: usize = 40;
/// Up to this many elements, looking at each element of a private array beats a gather. An estimate:
/// a load and a blend for each cost about what sixteen lanes of a gather do.
pub const MAX_SELECTED_ELEMENTS: u32 = 16;
/// After this many variants of one helper, further ones keep only their pointers scalar. It bounds
/// the growth of the code.
pub const EXACT_VARIANTS: usize = 2;

/// The widest vector whose gathers become a load for each lane, where gathers are slow. Eight lanes
/// took 26 cycles as one instruction on an Ice Lake core. The limit only bounds the growth of the code.
pub const SPELLED_OUT_LANES: u32 = 16;
/// The most values that a function may have for that while the application waits for the build.
pub const SPELLED_OUT_VALUES: usize = 2000;

/// How far to look into an index for its terms. An estimate: deeper sums are cheaper to reuse than
/// to take apart.
pub const ADDRESS_DEPTH: u32 = 7;
/// The most accesses that are open for grouping at once. It keeps the search linear.
pub const WINDOW_OPEN_ACCESSES: usize = 256;
/// The most accesses in a window: the components of the widest OpenCL type.
pub const WINDOW_MEMBERS: usize = 16;

/// The most users of a value that are tried for bundles. It only bounds the search.
pub const BUNDLE_USERS: usize = 32;
/// How many transposes outside a loop one within it is worth. An estimate that lets a tile of sums
/// stay in memory order between two barriers.
pub const LOOP_CONVERSIONS: f64 = 6.0;
/// The share of a transpose that it takes to repeat one value for each field. It is one shuffle for
/// each vector, where a transpose has two or three.
pub const SPREAD_CONVERSIONS: f64 = 0.4;

/// Rows of up to this many work-items are too short for the processor's prefetcher. An estimate:
/// they read four cache lines of words.
pub const SHORT_ROW: u64 = 64;
/// The least distance of a prefetch for the next tile, in bytes. An estimate: one such row.
pub const PREFETCH_RIGHT_BYTES: i64 = 256;
/// Stores bypass the caches only if the innermost loops have at most this many instructions for
/// each. An estimate of where memory stops being the limit.
pub const STREAMING_WORK_PER_STORE: usize = 100;
