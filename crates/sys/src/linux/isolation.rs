//! Lets Sorrel's own threads work with files out of the application's reach.
//!
//! The application does not know when our threads run, so it may close every descriptor, or fork,
//! between any two of their system calls. No check can close that gap. Their work with files
//! therefore runs on a short-lived thread that has a table of descriptors to itself.

use super::child::Child;
use super::descriptor::{close_all_but, close_from};
use super::thread;
use crate::environment::is_logging;
use std::cell::Cell;
use std::io;
use std::os::fd::RawFd;

/// Reading, writing and hashing files takes little stack.
const STACK_BYTES: usize = 1 << 20;

thread_local! {
    static ACTIVE: Cell<bool> = const { Cell::new(false) };
}

/// What isolated work may use of the things that were opened outside it.
#[derive(Default)]
pub struct Visible(Vec<RawFd>);

impl Visible {
    pub(super) fn only(number: RawFd) -> Self {
        Self(vec![number])
    }

    pub fn child(child: &Child) -> Self {
        Self(child.descriptors().collect())
    }
}

/// Whether what this thread opens is its own, and so cannot be used after [`run`] has returned.
pub fn is_active() -> bool {
    ACTIVE.get()
}

/// Runs `work`, which opens files and closes them again. It runs in place on one of the
/// application's threads. The error says that the system grants no thread, and it has not run.
pub fn run<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    run_with(Visible::default(), work)
}

/// As [`run`]. The work may use what is `visible`, but must not drop it.
pub fn run_with<T: Send>(visible: Visible, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    if !thread::is_ours() {
        return Ok(work());
    }
    std::thread::scope(|scope| {
        let isolated = || {
            let _counted = thread::Counted::new();
            ACTIVE.set(take_own_table(visible.0));
            work()
        };
        let builder = std::thread::Builder::new().name("sorrel-files".into());
        let started = builder.stack_size(STACK_BYTES).spawn_scoped(scope, isolated)?;
        Ok(started.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn take_own_table(mut kept: Vec<RawFd>) -> bool {
    kept.extend(is_logging().then_some(libc::STDERR_FILENO));
    let end = kept.iter().max().map_or(0, |last| last + 1);
    // SAFETY: both calls first give this thread a copy of the table, and only copies are closed.
    // Containers often refuse `unshare`, and old kernels lack the other.
    unsafe {
        let has_own =
            close_from(end, libc::CLOSE_RANGE_UNSHARE) || libc::unshare(libc::CLONE_FILES) == 0;
        if has_own {
            close_all_but(&kept);
        }
        has_own
    }
}
