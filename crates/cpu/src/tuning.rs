//! The crate's tuning constants, each with what chose it.

use std::time::Duration;

// Running a command inside its enqueue.

/// An operation that keeps all cores busy for less is run by the thread that enqueues it.
/// Judgement: about what it costs to wake a sleeping thread.
pub const QUICK_NANOSECONDS: u64 = 30_000;
/// A launch that might execute more instructions than this is never quick, whatever earlier ones
/// took. Judgement: a millisecond or two of scalar code.
pub const QUICK_INSTRUCTIONS: u64 = 1 << 23;

/// A core's own cache, and its part of the shared ones, on machines with many cores. Judgement, from
/// the cache sizes of current server processors.
pub const CACHE_BYTES_PER_UNIT: u64 = 2 << 20;

// The pool. These are judgement, from the tenth of a microsecond that a cache line takes to pass
// between two cores. The benchmark's small launches would show a change in any of them.

/// Nanoseconds of work below which one thread is quicker than two.
pub const WORTH_SHARING: u64 = 5_000;
/// What each thread adds to a task, in nanoseconds: cache lines that must travel between cores.
pub const COST_OF_A_THREAD: u64 = 600;
/// A caller that was busy for fewer nanoseconds spent much of that time on the pool itself.
pub const MOSTLY_OVERHEAD: u64 = 20_000;
/// The bounds on one claim, in nanoseconds of work.
pub const SMALLEST_CLAIM: u64 = 1_000;
pub const LARGEST_CLAIM: u64 = 100_000;

/// How long a thread spins before it sleeps. Judgement: a few times what it costs to wake a core.
pub const SPIN: Duration = Duration::from_micros(200);
/// After this long a spinning thread yields, in case there are more threads than cores. Judgement:
/// longer than the gap between two launches in a loop.
pub const SPIN_BEFORE_YIELDING: Duration = Duration::from_micros(15);
/// A worker that has slept this long ends. Judgement: starting it again costs under a ten-thousandth
/// of that.
pub const IDLE_LIMIT: Duration = Duration::from_secs(2);

// Workspaces.

/// Room on each stack beyond what the compiler counts, for library calls and the application's signal
/// handlers. Judgement: twice the whole stack of a thread under musl. It takes only address space.
pub const STACK_HEADROOM: usize = 256 << 10;
/// A thread does not hold on to more working memory than this between launches. Judgement: the
/// kernels that need more run for far longer than it takes to map.
pub const KEPT_WORKSPACE_BYTES: usize = 64 << 20;
