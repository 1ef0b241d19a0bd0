//! The crate's tuning constants, each with what chose it.

use std::time::Duration;

/// How often a compiler's time and memory are checked. Judgement: a check is a few system calls,
/// and a compiler cannot take much memory in this time.
pub const WATCH_INTERVAL: Duration = Duration::from_millis(10);

/// A longer gap between two checks means that this process was suspended, and counts as only this
/// long. Judgement: far more than a busy machine delays a thread.
pub const LONGEST_COUNTED_WAIT: Duration = Duration::from_millis(250);

/// A compiler is stuck after this many times the limit on its processor time. Judgement: it leaves
/// room for a machine with four times as many running threads as cores.
pub const WALL_TIME_FACTOR: u32 = 4;

/// A compiler that holds more than this after a job is not kept. NVIDIA's driver alone takes half.
pub const KEPT_MEBIBYTES: u64 = 512;

/// Compilers beyond the number of cores, so that a quick build need not queue behind slow ones.
/// Judgement: more would only cost memory.
pub const SPARE_COMPILERS: u32 = 2;

/// How often a job is started when the application keeps closing the socket. Judgement: a daemon
/// closes its descriptors once or twice.
pub const ATTEMPTS: u32 = 4;

/// How often idle compilers are looked at. Judgement: soon enough that nobody sees a zombie for long.
pub const REAPER_INTERVAL: Duration = Duration::from_millis(500);

/// How long to wait for another's build of the same program, which may be stopped in a debugger.
/// Judgement: nearly every build is over by then.
pub const CLAIM_PATIENCE: Duration = Duration::from_secs(20);

/// How long to wait for the cache's running total, before reading the whole folder instead.
/// Judgement: about what reading a full cache takes.
pub const TOTAL_PATIENCE: Duration = Duration::from_millis(200);

/// An entry's time says when it was last used, to within this. Judgement: it spares most reads a write.
pub const USE_RESOLUTION: Duration = Duration::from_secs(60);
