//! Passes a task from its caller to a worker, and the worker's results back.
//!
//! No other atomic of the pool orders memory. An offer releases what the caller wrote, and accepting
//! it acquires that. Counting a worker as finished releases what it wrote, and the caller's wait
//! acquires that. `tests/handover.rs` runs this file under a model of weak memory.

use super::{AtomicU32, AtomicUsize, IDLE_LIMIT, sleep_while, spin_until, wake_one};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

/// What a worker's mailbox holds, if not the address of a task on offer.
const NO_THREAD: usize = 0;
const IDLE: usize = 1;
const BUSY: usize = 2;

/// In [`Finished`]: the caller sleeps.
const SLEEPING: u32 = 1 << 31;

#[derive(Default)]
#[repr(align(128))]
pub struct Worker {
    mailbox: AtomicUsize,
    asleep: AtomicU32,
}

/// Counts the workers that are done with a task.
#[derive(Default)]
pub struct Finished(AtomicU32);

impl Worker {
    fn swap(&self, from: usize, to: usize) -> bool {
        self.mailbox.compare_exchange(from, to, SeqCst, Relaxed).is_ok()
    }

    /// Whether the worker has no thread. Then the caller, and nobody else, is to start one.
    #[inline]
    pub fn claim_start(&self) -> bool {
        self.mailbox.load(Relaxed) == NO_THREAD && self.swap(NO_THREAD, IDLE)
    }

    /// Offers the task at this address, if the worker is idle.
    #[inline]
    pub fn offer(&self, task: usize) -> bool {
        let offered = self.swap(IDLE, task);
        if offered && self.asleep.load(SeqCst) == 1 && self.asleep.swap(0, SeqCst) == 1 {
            wake_one(&self.asleep);
        }
        offered
    }

    /// False if the worker has accepted the offer.
    #[inline]
    pub fn take_back(&self, task: usize) -> bool {
        self.swap(task, IDLE)
    }

    /// Waits for an offer, and accepts it. `None` means that the thread is to end: the next caller
    /// starts another.
    pub fn accept(&self) -> Option<usize> {
        loop {
            if !spin_until(|| self.mailbox.load(Relaxed) > BUSY) {
                self.asleep.store(1, SeqCst);
                let is_unwanted = self.mailbox.load(SeqCst) <= BUSY
                    && sleep_while(&self.asleep, 1, Some(IDLE_LIMIT));
                self.asleep.store(0, Relaxed);
                if is_unwanted && self.swap(IDLE, NO_THREAD) {
                    return None;
                }
            }
            let offer = self.mailbox.load(Relaxed);
            if offer > BUSY && self.swap(offer, BUSY) {
                return Some(offer);
            }
        }
    }

    /// The task may be gone as soon as this has counted the worker.
    #[inline]
    pub fn finish(&self, finished: &Finished) {
        self.mailbox.store(IDLE, Release);
        let count = &raw const finished.0;
        if finished.0.fetch_add(1, AcqRel) & SLEEPING != 0 {
            wake_one(count);
        }
    }
}

impl Finished {
    #[inline]
    pub fn wait_for(&self, workers: u32) {
        if workers == 0 || spin_until(|| self.0.load(Acquire) == workers) {
            return;
        }
        let mut seen = self.0.fetch_or(SLEEPING, AcqRel) | SLEEPING;
        while seen != workers | SLEEPING {
            sleep_while(&self.0, seen, None);
            seen = self.0.load(Acquire);
        }
    }
}
