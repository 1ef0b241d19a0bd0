//! The one protocol by which the driver survives a `fork`.
//!
//! A child has a copy of its parent's memory and descriptors, but only the thread that forked.
//!
//! | what | what happens to it |
//! | --- | --- |
//! | locks | Each lock of [`crate::sync`] is held inside a critical section, and a fork waits until no other thread is in one. So the child finds every lock free and its data whole. |
//! | threads | State that counts on other threads notes the [`generation`] that it belongs to, or is a [`PerProcess`]. The child repairs or replaces it on first use. |
//! | descriptors and file locks | The child closes its copies of ours before `fork` returns. |
//!
//! Neither side waits for ever. If a fork has to go ahead beside a critical section, the parent is
//! unharmed and the child [`is_inconsistent`].

mod gate;

use gate::Gate;
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, Ordering};
use std::time::Duration;

/// More threads than this in critical sections at once take turns.
const SLOTS: usize = 128;

/// The unit of the waits below. Counting pauses, and not time, leaves out any time for which the
/// process was suspended.
const PAUSE: Duration = Duration::from_micros(100);
/// A fork waits for this many pauses at first, and twice as many at each attempt: about 5 s in all.
/// That is judgement: starting a GPU, which is the longest critical section, takes about a second.
const FIRST_ATTEMPT_PAUSES: u32 = 10;
const ATTEMPTS: u32 = 12;
/// How long a thread waits for a fork to end. It outlasts the longest attempt.
const GATE_PAUSES: u32 = FIRST_ATTEMPT_PAUSES << ATTEMPTS;

static GATE: Gate<SLOTS> = Gate::new();
static GENERATION: AtomicU32 = AtomicU32::new(0);
static INCONSISTENT: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// How many critical sections the thread is in, and the gate's slot that it last used.
    static ENTERED: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

fn pause() {
    std::thread::sleep(PAUSE);
}

/// A number that changes in the child of each fork.
#[inline]
pub fn generation() -> u32 {
    GENERATION.load(Ordering::Relaxed)
}

/// Whether threads have vanished that may have held a lock: in a fork, or as a process ends on
/// Windows. It must not use the driver.
#[inline]
pub fn is_inconsistent() -> bool {
    INCONSISTENT.load(Ordering::Relaxed)
}

#[cfg(windows)]
pub(crate) fn mark_inconsistent() {
    INCONSISTENT.store(true, Ordering::Relaxed);
}

/// While one lives, no other thread forks. They nest, and may end in any order.
pub(crate) struct CriticalSection(PhantomData<*const ()>);

impl CriticalSection {
    #[inline]
    pub fn enter() -> Self {
        ENTERED.with(|entered| match entered.get() {
            (0, slot) => entered.set((1, GATE.enter(slot, GATE_PAUSES))),
            (depth, slot) => entered.set((depth + 1, slot)),
        });
        Self(PhantomData)
    }
}

impl Drop for CriticalSection {
    #[inline]
    fn drop(&mut self) {
        ENTERED.with(|entered| {
            let (depth, slot) = entered.get();
            entered.set((depth - 1, slot));
            if depth == 1 {
                GATE.leave(slot);
            }
        });
    }
}

/// Runs on the forking thread, which then stays in a critical section until after the fork.
///
/// A thread that is inside may be waiting for one that the closed gate keeps out, so the gate opens
/// between attempts.
pub(crate) fn before() {
    let mut attempt = 0;
    loop {
        let section = CriticalSection::enter();
        let slot = ENTERED.get().1;
        if attempt == ATTEMPTS {
            return std::mem::forget(section);
        } else if GATE.close(slot) {
            if GATE.drain(slot, FIRST_ATTEMPT_PAUSES << attempt) {
                return std::mem::forget(section);
            }
            attempt += 1;
        }
        drop(section);
        pause();
        pause();
    }
}

pub(crate) fn after_in_parent() {
    GATE.open(ENTERED.get().1);
    drop(CriticalSection(PhantomData));
}

pub(crate) fn after_in_child() {
    GENERATION.fetch_add(1, Ordering::Relaxed);
    INCONSISTENT.fetch_or(!GATE.reset(ENTERED.get().1), Ordering::Relaxed);
    drop(CriticalSection(PhantomData));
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
