//! What steers the choice of lanes and tiles. The values were chosen on x86-64.

/// The most vectors in a tile. An estimate: two multiply-add units with a latency of four cycles
/// need eight independent sums.
pub const MAX_PARTS: u32 = 8;
/// The most work-items that walk along rows of their own at once. The processor's prefetcher follows
/// only some thirty streams: a running sum along 64 rows took three times as long on an Ice Lake core.
pub const MAX_WALKED_ROWS: u32 = 16;
/// The cores that a launch of only a few vectors could leave idle. The compiler is not told the
/// real number, and this is what the benchmark's machine has.
pub const ASSUMED_CORES: u64 = 2;
/// Scalar code must promise this share of the vector code's time to be chosen. An estimate. Of the
/// benchmark's kernels it leaves `spmv_csr` and `bfs_step` scalar, which are faster so.
pub const SCALAR_MARGIN: f64 = 0.86;
/// The same for a kernel with barriers, each of which scalar code pays for once per work-item.
pub const SCALAR_MARGIN_WITH_BARRIERS: f64 = 0.6;
/// The factor on the price of lanes along a later dimension of unknown extent, which may well turn
/// out to be short. An estimate.
pub const UNKNOWN_EXTENT_PENALTY: f64 = 1.5;
/// The factor on the price of a tile of the wanted size, for the latency that it hides and the
/// cost model does not see. An estimate.
pub const LATENCY_BONUS: f64 = 0.7;
/// A later candidate for the tile must have this share of an earlier one's price. An estimate that
/// settles near ties in favour of longer rows.
pub const TILE_MARGIN: f64 = 0.97;

/// The vector instructions that a region's fast code may have while the application waits for the
/// build. An estimate of what is worth the build time.
pub const QUICK_BUDGET: usize = 700;
/// The same in a background build. An estimate.
pub const THOROUGH_BUDGET: usize = 6000;
/// A region without a loop and with fewer vector instructions gets one vector at a time, since the
/// processor overlaps such bodies by itself. An estimate.
pub const SHORT_BODY: usize = 48;
/// The private bytes of a work-item up to which a tile has several vectors. Eight frames of sixteen
/// lanes then fill a first-level cache of 32 KiB.
pub const MAX_TILED_PRIVATE_BYTES: u64 = 256;

/// The width and height that tiles are made to fit when the device shapes the groups and the global
/// size is unknown. An estimate: the widest tile, and few enough rows for small ranges.
pub const LIKELY_FREE_GROUP: (u64, u64) = (128, 4);
/// The same for a two-dimensional group of unknown size. An estimate: 16 by 16 is the usual one.
pub const LIKELY_2D_GROUP: (u64, u64) = (16, 4);
/// The same for a one-dimensional group. An estimate: programs for GPUs use multiples of 64.
pub const LIKELY_1D_GROUP: (u64, u64) = (64, 1);
