//! State that must not cross a `fork`.
//!
//! A child has none of its parent's other threads, and a lock that one of them held stays locked
//! for ever. So the child leaves such state untouched and makes its own.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// A number that changes in the child of each `fork` after the first call.
pub fn generation() -> u32 {
    static WATCHING: AtomicBool = AtomicBool::new(false);
    extern "C" fn count_fork() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    // Two threads may both register the handler, which does no harm.
    if !WATCHING.load(Ordering::Acquire) {
        // SAFETY: the handler touches one atomic.
        unsafe { libc::pthread_atfork(None, None, Some(count_fork)) };
        WATCHING.store(true, Ordering::Release);
    }
    FORKS.load(Ordering::Relaxed)
}

/// A value that each process makes on first use, and never drops.
pub struct PerProcess<T> {
    current: AtomicPtr<(u32, T)>,
    shares: PhantomData<T>,
}

impl<T: Send + Sync + 'static> PerProcess<T> {
    pub const fn new() -> Self {
        Self { current: AtomicPtr::new(std::ptr::null_mut()), shares: PhantomData }
    }

    /// Threads that race may each call `make`. All get the same value.
    pub fn get(&self, make: impl Fn() -> T) -> &'static T {
        loop {
            let now = generation();
            let seen = self.current.load(Ordering::Acquire);
            // SAFETY: a published pointer comes from `Box::into_raw` below, and is never freed.
            match unsafe { seen.as_ref() } {
                Some((born, value)) if *born == now => return value,
                _ => {}
            }
            let fresh = Box::into_raw(Box::new((now, make())));
            if self
                .current
                .compare_exchange(seen, fresh, Ordering::AcqRel, Ordering::Acquire)
                .is_err()
            {
                // SAFETY: `fresh` was not published, so it is still ours alone.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}

impl<T: Send + Sync + 'static> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// Locks a mutex whose data stays sound if a holder panics.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts a thread with asynchronous signals blocked, so that the application's handlers run on
/// its own threads, and its `sigwait` and `signalfd` miss nothing.
pub fn spawn_thread(name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP};
    // SAFETY: the sets are locals, for which zero is a valid value, and the mask is put back.
    unsafe {
        let [mut blocked, mut before]: [libc::sigset_t; 2] = std::mem::zeroed();
        libc::sigfillset(&mut blocked);
        for signal in [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGPROF, SIGSEGV, SIGSYS, SIGTRAP] {
            libc::sigdelset(&mut blocked, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut before);
        let started = std::thread::Builder::new().name(name.into()).stack_size(8 << 20).spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        started.map(drop)
    }
}
