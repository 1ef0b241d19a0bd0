//! The crate's tuning constants, each with what chose it.
//!
//! "Judgement" marks a value that was reasoned out, and not found by trying others.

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

/// A launch that is over sooner does not write past the caches. Judgement: it has not been through
/// enough memory to flush them.
pub const STREAMING_NANOSECONDS: u64 = 300_000;

// The shape of work-groups.

/// The largest group that we choose for a kernel that can see its groups. Such kernels were written
/// for GPUs, where this is the usual size, and often size their arrays for no more.
pub const VISIBLE_GROUP: u64 = 256;
/// The largest for a kernel that cannot. Judgement: starting one costs next to nothing by then.
pub const INVISIBLE_GROUP: u64 = 4096;
/// The most scratch for a group that we shape. Judgement: it fits any core's second-level cache.
pub const SCRATCH_BYTES: u64 = 256 << 10;
/// Judgement: with this many groups each, the cores end within a sixteenth of one another.
pub const GROUPS_PER_UNIT: u64 = 16;
/// The scratch that one thread may need for the largest group that a kernel is allowed. Judgement:
/// machines have about this much memory for each core.
pub const MAX_SCRATCH_BYTES: u64 = 1 << 30;

// Copies and fills.

/// The longest part of a row that is one unit of the pool's work. Judgement: about the smallest claim.
pub const PIECE: u64 = 16 << 10;
/// One core's speed within its caches, and the cost of starting a row. Judgement: they only decide
/// how many threads take part.
pub const BYTES_PER_NANOSECOND: u64 = 32;
pub const ROW_NANOSECONDS: u64 = 4;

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
/// Windows has no signals, and counts every page against its paging file.
pub const STACK_HEADROOM: usize = if cfg!(windows) { 32 << 10 } else { 256 << 10 };
/// A thread does not hold on to more working memory than this between launches. Judgement: the
/// kernels that need more run for far longer than it takes to map.
pub const KEPT_WORKSPACE_BYTES: usize = 64 << 20;

// Variants.

/// A variant's build takes a core from kernels and from other builds. So in a run that has had to
/// compile, a kernel's first launches earn none, unless they are long. Judgement: many kernels are
/// launched once or twice, and a launch that is not long could never repay a build.
pub const UNCOUNTED_LAUNCHES: u32 = 2;
pub const LONG_LAUNCH_NANOSECONDS: u64 = 30_000_000;
