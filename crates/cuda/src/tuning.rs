//! The numbers that decide speed and never results, each with what chose it.

use std::time::Duration;

/// A wait spins for this long before it sleeps. A sleep overshoots by some 60 µs, which is then a
/// few percent of the wait.
pub const SPIN: Duration = Duration::from_millis(2);
/// Each sleep is this fraction of the wait so far, so that it adds under one percent.
pub const SLEEP_DIVISOR: u32 = 128;
/// A thousand queries a second are no load on a core.
pub const LONGEST_SLEEP: Duration = Duration::from_millis(1);
/// A thread that submits in a loop does so more often than this: every 4.9 µs on an H100.
pub const SUBMISSION_GAP_NANOSECONDS: u64 = 8000;
/// A waiting thread gives way to a submitting one for this long, which is some twenty launches.
pub const LONGEST_PAUSE: Duration = Duration::from_micros(100);
/// CUDA gives times as single-precision differences from an origin, which is renewed at this age.
/// They then resolve 30 ns, and the two clocks have no time to drift apart.
pub const ORIGIN_NANOSECONDS: u64 = 500_000_000;

/// After this many launches, a kernel is started as a graph. On an H200 making one takes 60 µs, and
/// each launch then takes 2 µs less.
pub const PLAIN_LAUNCHES: u32 = 16;
/// After a longer gap since its own last launch, it is launched plainly all the same.
/// On an H200 a graph takes 15 µs longer than
/// that after 10 ms of other work, and no longer after 0.1 ms.
pub const COLD_GAP_NANOSECONDS: u64 = 2_000_000;
/// A stream counts the launches of this many shapes, and then starts afresh. It is a bound.
pub const COUNTED_SHAPES: usize = 512;

/// A graph fails once the stack limit has fallen below what its kernels need, where a plain launch
/// raises it again. So a kernel in a graph has at most this much private memory: half the default limit.
pub const GRAPH_PRIVATE_BYTES: u64 = 512;

/// Each of the two staging buffers. Moving one takes 250 µs at 16 GB/s, far more than its fence.
pub const STAGING_CHUNK_BYTES: u64 = 4 << 20;
/// For a smaller copy, waking the host's cores costs what they gain.
pub const WORTH_STAGING_BYTES: u64 = 2 << 20;

/// The private memory of one work-item from which it is worth giving back. An H100 holds 270,000
/// threads, so this is 2 GiB.
pub const MUCH_PRIVATE_BYTES: u64 = 8 << 10;

/// The pool keeps released memory up to this fraction of the GPU's, since getting it back is slow
/// and libraries make a temporary buffer for each call. It is a bound: 128 MiB on the smallest card.
pub const POOL_SHARE: u64 = 32;
/// The released memory that Sorrel may go on holding outside the pool. It is a bound, and
/// small beside the 4 GiB of the smallest supported card.
pub const KEPT_BYTES: u64 = 128 << 20;
/// What a module or a small block counts for in that bound, so that their number has one too.
pub const LEAST_KEPT_BYTES: u64 = 1 << 20;

/// A shared block of up to a page is pinned. It mostly holds a result that the host reads after each
/// kernel, which on an H200 takes 12 µs, and 130 µs if its page has to move.
pub const MOST_PINNED_BYTES: u64 = 4096;
/// From this size on, the GPU clears new managed memory: 64 MiB in 0.7 ms, where the host takes 43.
pub const CLEARED_ON_GPU_BYTES: u64 = 1 << 20;
/// But only while all of it is under this fraction of the GPU's memory, since pages that are on the
/// GPU count twice against the room for more.
pub const CLEARED_ON_GPU_SHARE: u64 = 4;
/// Managed memory leaves this fraction of the GPU's memory free, for code and kernels' stacks.
pub const MANAGED_MARGIN_SHARE: u64 = 16;

/// How long an exit may be delayed by work that is still running. It is short enough to go
/// unnoticed after Ctrl-C.
pub const EXIT_PATIENCE: Duration = Duration::from_secs(1);
