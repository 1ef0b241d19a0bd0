//! Sorrel's own threads, and what it must know about the application's.
//!
//! Ours block the asynchronous signals, so that the application's handlers run on its own threads,
//! and its `sigwait` and `signalfd` miss nothing. Each must end when it has been idle for a few
//! seconds: a process lives for as long as any of its threads.

use super::machine;
use libc::c_int;
use rustix::thread::{sched_getaffinity, sched_getcpu, sched_setaffinity};
use std::cell::Cell;
use std::io;
use std::marker::PhantomData;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicU64, Ordering};

/// The usual size for a thread, since callbacks and native kernels run on ours.
const STACK_BYTES: usize = 8 << 20;

/// A thread causes these itself, and a profiler wants to sample ours too.
const NEVER_BLOCKED: [c_int; 8] = [
    libc::SIGABRT,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGPROF,
    libc::SIGSEGV,
    libc::SIGSYS,
    libc::SIGTRAP,
];

const TERMINATING: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

static RUNNING: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static OURS: Cell<bool> = const { Cell::new(false) };
}

/// Starts a thread that may use all the process's cores, though its creator be pinned to one.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let cores = machine::cores();
    let body = move || {
        let _counted = Counted::new();
        OURS.set(true);
        cores.grant(None);
        work();
        accept_signals_if_alone();
    };
    let builder = std::thread::Builder::new().name(name.into()).stack_size(STACK_BYTES);
    with_signals_blocked(|| builder.spawn(body)).map(drop)
}

/// Runs `work` on a new thread and waits for it, for a library that keeps state in the caller's.
pub fn run_apart<T: Send>(name: &str, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    let body = || {
        let _counted = Counted::new();
        work()
    };
    let builder = std::thread::Builder::new().name(name.into()).stack_size(STACK_BYTES);
    std::thread::scope(|scope| {
        let started = with_signals_blocked(|| builder.spawn_scoped(scope, body))?;
        Ok(started.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Runs `work` with the asynchronous signals blocked, as they then are in any thread that it starts.
pub fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    let before = change_mask(libc::SIG_BLOCK, &signals(|it| !NEVER_BLOCKED.contains(&it)));
    let result = work();
    change_mask(libc::SIG_SETMASK, &before);
    result
}

/// Whether [`spawn`] started this thread, so that the application does not know that it runs.
pub fn is_ours() -> bool {
    OURS.get()
}

/// Says whether all the application's threads have ended, as after `pthread_exit` in `main`. This
/// thread then takes the signals that end a process, since no other would.
pub fn accept_signals_if_alone() -> bool {
    // An ended main thread has lost its program but is still listed. A folder has a link for each
    // folder in it, and two more. Neither question takes a descriptor.
    let is_alone = std::fs::read_link("/proc/self/exe").is_err()
        && std::fs::metadata("/proc/self/task")
            .is_ok_and(|threads| threads.nlink() == RUNNING.load(Ordering::Relaxed) + 3);
    if is_alone {
        change_mask(libc::SIG_UNBLOCK, &signals(|it| TERMINATING.contains(&it)));
    }
    is_alone
}

/// The core that this thread is on just now.
#[inline]
pub fn core() -> usize {
    sched_getcpu()
}

/// Moves this thread to any other core that it may use.
pub fn leave_core(core: usize) {
    if let Some(all) = sched_getaffinity(None).ok().filter(|_| core < machine::MAX_CORES) {
        let mut others = all;
        others.unset(core);
        let _ = sched_setaffinity(None, &others);
        let _ = sched_setaffinity(None, &all);
    }
}

/// While one lives, `pthread_cancel` does not act on this thread. It would unwind through our
/// frames, which aborts the process. The request takes effect after the call has returned.
pub struct Uncancellable(c_int, PhantomData<*const ()>);

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, before: *mut c_int) -> c_int;
}

impl Uncancellable {
    #[inline]
    pub fn begin() -> Self {
        const PTHREAD_CANCEL_DISABLE: c_int = 1;
        let mut before = 0;
        // SAFETY: the old state goes to a local.
        unsafe { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut before) };
        Self(before, PhantomData)
    }
}

impl Drop for Uncancellable {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the state is one that the same call gave, and the old one goes to a local.
        unsafe { pthread_setcancelstate(self.0, &mut 0) };
    }
}

/// Counts a running thread as one of ours.
pub(super) struct Counted(u32);

impl Counted {
    pub fn new() -> Self {
        RUNNING.fetch_add(1, Ordering::Relaxed);
        Self(crate::fork::generation())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        if self.0 == crate::fork::generation() {
            RUNNING.fetch_sub(1, Ordering::Relaxed);
        }
    }
}

/// In a forked child, whose one thread is the application's even if a callback forked.
pub(super) fn forget_all() {
    RUNNING.store(0, Ordering::Relaxed);
    OURS.set(false);
}

pub(super) fn unblock_signals() {
    change_mask(libc::SIG_SETMASK, &signals(|_| false));
}

fn signals(wanted: impl Fn(c_int) -> bool) -> libc::sigset_t {
    // SAFETY: zero is the empty set, and a number that is no signal is refused.
    unsafe {
        let mut set = std::mem::zeroed();
        for signal in (1..=libc::SIGRTMAX()).filter(|&signal| wanted(signal)) {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Returns the mask as it was.
fn change_mask(how: c_int, set: &libc::sigset_t) -> libc::sigset_t {
    let mut before = *set;
    // SAFETY: both sets are valid.
    unsafe { libc::pthread_sigmask(how, set, &mut before) };
    before
}
