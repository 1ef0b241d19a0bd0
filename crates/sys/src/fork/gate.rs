//! Keeps threads out of critical sections while one thread forks.
//!
//! It is a readers-writer lock whose readers each take a slot of their own. Entering costs one
//! atomic exchange on a cache line that no other thread uses, which matters because a launch enters
//! five times. A thread takes its slot and then reads the state; a fork writes the state and then
//! reads the slots. So at least one of them sees the other.
//!
//! `tests/gate.rs` runs this file under a model checker, with its own atomics and `pause`.

use super::{AtomicBool, AtomicUsize, Ordering, pause};

const OPEN: usize = 0;

pub struct Gate<const SLOTS: usize> {
    /// [`OPEN`], or [`closed_by`] or [`drained_by`] the thread that forks.
    state: AtomicUsize,
    slots: [Slot; SLOTS],
}

#[repr(align(128))]
struct Slot(AtomicBool);

fn closed_by(slot: usize) -> usize {
    2 * slot + 1
}

fn drained_by(slot: usize) -> usize {
    2 * slot + 2
}

impl<const SLOTS: usize> Gate<SLOTS> {
    pub const fn new() -> Self {
        Self {
            state: AtomicUsize::new(OPEN),
            slots: [const { Slot(AtomicBool::new(false)) }; SLOTS],
        }
    }

    /// Takes `slot` or a later one, and returns it. A gate that stays closed for `pauses` is forced
    /// open: the fork may be waiting for a lock of the application's that this thread holds.
    #[inline]
    pub fn enter(&self, slot: usize, pauses: u32) -> usize {
        let was_taken = self.take(slot);
        if !was_taken && self.is_open() { slot } else { self.enter_slowly(slot, was_taken, pauses) }
    }

    /// Says whether another thread had the slot already.
    #[inline]
    fn take(&self, slot: usize) -> bool {
        self.slots[slot].0.swap(true, Ordering::SeqCst)
    }

    #[cold]
    fn enter_slowly(&self, mut slot: usize, mut was_taken: bool, pauses: u32) -> usize {
        loop {
            if was_taken {
                slot = (slot + 1) % SLOTS;
                if slot == 0 {
                    pause();
                }
            } else if self.is_open() {
                return slot;
            } else {
                self.leave(slot);
                if !wait_until(pauses, || self.is_open()) {
                    self.state.store(OPEN, Ordering::SeqCst);
                }
            }
            was_taken = self.take(slot);
        }
    }

    #[inline]
    pub fn leave(&self, slot: usize) {
        self.slots[slot].0.store(false, Ordering::Release);
    }

    /// Lets nobody else in. False if another thread is forking. The caller holds the slot `own`.
    pub fn close(&self, own: usize) -> bool {
        self.change(OPEN, closed_by(own))
    }

    /// Waits until the others have left. If they do not within `pauses`, the gate opens again.
    pub fn drain(&self, own: usize, pauses: u32) -> bool {
        let drained = wait_until(pauses, || self.is_alone(own))
            && self.change(closed_by(own), drained_by(own));
        if !drained {
            self.change(closed_by(own), OPEN);
        }
        drained
    }

    pub fn open(&self, own: usize) {
        self.change(drained_by(own), OPEN);
    }

    /// Whether a copy of the process at this moment has no other thread in a critical section.
    /// Behind a drained gate, a slot is held only by a thread that is about to give it back.
    pub fn is_safe_to_copy(&self, own: usize) -> bool {
        self.state.load(Ordering::SeqCst) == drained_by(own) || self.is_alone(own)
    }

    /// In the child: forgets the other threads, and says whether all of them were outside.
    pub fn reset(&self, own: usize) -> bool {
        let was_safe = self.is_safe_to_copy(own);
        (0..SLOTS).filter(|&slot| slot != own).for_each(|slot| self.leave(slot));
        self.state.store(OPEN, Ordering::SeqCst);
        was_safe
    }

    #[inline]
    fn is_open(&self) -> bool {
        self.state.load(Ordering::SeqCst) == OPEN
    }

    fn is_alone(&self, own: usize) -> bool {
        (0..SLOTS).all(|slot| slot == own || !self.slots[slot].0.load(Ordering::SeqCst))
    }

    fn change(&self, from: usize, to: usize) -> bool {
        self.state.compare_exchange(from, to, Ordering::SeqCst, Ordering::SeqCst).is_ok()
    }
}

#[cold]
fn wait_until(pauses: u32, condition: impl Fn() -> bool) -> bool {
    for _ in 0..pauses {
        if condition() {
            return true;
        }
        pause();
    }
    false
}
