//! The crate's tuning constants, each with what chose it. They hold for every device.
//!
//! "Judgement" marks a value that was reasoned out, and not found by trying others.

use std::time::Duration;

// Threads that wait for a command.

/// How long a waiting thread spins before it sleeps. Judgement: waking it takes about as long.
pub const SPIN_NANOSECONDS: u64 = if cfg!(test) { 0 } else { 30_000 };
/// The same, for a command that a GPU has and that another thread watches. Judgement: programs that
/// wait once in each step leave the GPU idle while they wake, and NVIDIA's driver spins too.
pub const STREAM_SPIN_NANOSECONDS: u64 = if cfg!(test) { 0 } else { 2_000_000 };
/// How many ready actions a waiting thread looks through for one that brings its goal nearer, and
/// how many nodes it visits for each. Judgement: the search holds the scheduler's lock.
pub const SCANNED_ACTIONS: usize = 16;
pub const SEARCH_BUDGET: usize = 64;

// Workers.

/// A polling worker's tick doubles from the first to the second while it finds nothing to do, since
/// each look takes a core from a kernel for a moment. Judgement: about the system's time slice.
pub const SHORTEST_TICK: Duration = Duration::from_millis(1);
pub const LONGEST_TICK: Duration = Duration::from_millis(8);
/// A worker stops polling after this many ticks in which no enqueue relied on it. Judgement.
pub const POLLING_TICKS: u32 = 4;
/// A thread that has slept this long ends. Judgement: starting it again costs under a ten-thousandth
/// of that.
pub const IDLE_LIMIT: Duration = Duration::from_secs(2);
/// How many threads may be added for those that are blocked, in callbacks or on a device. Judgement:
/// more than a program has queues, and fewer than would exhaust a user's threads.
pub const EXTRA_THREADS: usize = 64;

// Callbacks.

/// After a callback has run for this long, the next starts beside it. Judgement: a few time slices,
/// so that a busy machine seldom changes their order.
pub const CALLBACK_TAKEOVER: Duration = Duration::from_millis(20);
/// How long a blocking call waits for callbacks that are due. Judgement: far longer than a thread
/// takes to wake, and short enough to pay once in a program whose callbacks wait for the caller.
pub const CALLBACK_WAIT: Duration = Duration::from_millis(250);

// Streams.

/// Commands that nothing waits for are retired no more often than this. Judgement: a fence costs
/// a stream as much as a small launch, and so does a wait for one beside a thread that submits.
pub const RETIRE_INTERVAL: Duration = Duration::from_millis(4);
/// How many of the latest coalesced commands are searched for one that holds all that a new one
/// does. Judgement: a loop seldom launches more kernels in turn.
pub const SEARCHED_COALESCED: usize = 4;

/// A replay of more commands than this never runs inside its enqueue. Judgement: they then take a
/// millisecond at most.
pub const QUICK_COMMANDS: usize = 32;

// Sequences of launches on a GPU.

/// A run is learnt after this many sightings. Measured on an H200: a graph of five launches takes
/// 130 µs to make, and each replay saves 7.
pub const SIGHTINGS: u32 = 24;
/// Judgement: a shorter run would save a microsecond or two.
pub const SHORTEST_RUN: usize = 3;
/// The GPU can start on one run while the application enqueues the next. Measured on an H200: a
/// launch takes 1.4 µs in a graph of 4 and 1.0 in one of 100, and enqueuing it takes longer than either.
pub const LONGEST_RUN: usize = 5;
/// A gap in which the driver could have taken this many launches ends a run. Judgement: a page
/// fault or a wait for a lock takes less.
pub const PAUSE_IN_LAUNCHES: u64 = 16;
/// A run is quick if its mean gap is at most this many of the driver's fastest launches. Measured
/// on an H200: such a launch takes 1.4 µs, and a program that does nothing but enqueue takes 2.
pub const QUICK_GAP_IN_LAUNCHES: u64 = 3;
/// A sequence is forgotten after this many wrong guesses in a row. One that has kept launches
/// waiting through a pause counts as the second. Judgement: a rare preemption must not undo it.
pub const MAX_CONFIDENCE: u32 = 32;
pub const LATE_MISS_PENALTY: u32 = 8;
/// What one stream remembers. Judgement: each launch looks through the sequences.
pub const MAX_SEQUENCES: usize = 64;
pub const MAX_COUNTED_RUNS: usize = 256;

// Deferred kernels.

/// A kernel with images is compiled for this many sets of their formats, and then once for all
/// formats. Judgement: that takes about as long as these together.
pub const MAX_FORMAT_VARIANTS: usize = 3;

// Memory.

/// Room for this many nodes is kept when a burst of commands is over. Judgement: under a megabyte.
pub const KEPT_NODES: usize = 1024;
/// Blocks from this size on are mapped, and smaller ones come from the heap. Judgement: from about
/// here the C library would map and unmap them itself.
pub const SMALLEST_MAPPED_BYTES: usize = 1 << 20;
/// Array libraries make and release a buffer for each intermediate result, and faults cost more than
/// the kernel that fills it. So do those on huge pages, in a virtual machine that gives free pages back:
/// 5 ms were measured for 8 MiB. So freed blocks wait for reuse, up to these sizes.
/// Judgement: the first is about the largest that the C library keeps in its heap.
pub const SPARE_BYTES_EACH: usize = 34 << 20;
pub const SPARE_BYTES: usize = 128 << 20;

// Device-side enqueue.

/// How many children go into a stream before the host waits to see what they enqueue. Judgement: the
/// wait then costs a few percent of their launches.
pub const CHILDREN_IN_FLIGHT: usize = 256;
