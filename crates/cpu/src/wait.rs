//! Spinning, for waits that are usually shorter than waking a thread would be.

use crate::tuning::{SPIN, SPIN_BEFORE_YIELDING};
use std::time::Instant;

/// Spins for a short while. Returns whether the condition came true.
pub fn spin_until(condition: impl Fn() -> bool) -> bool {
    let mut started = None;
    loop {
        for _ in 0..64 {
            if condition() {
                return true;
            }
            std::hint::spin_loop();
        }
        match started.get_or_insert_with(Instant::now).elapsed() {
            spent if spent > SPIN => return false,
            spent if spent > SPIN_BEFORE_YIELDING => std::thread::yield_now(),
            _ => {}
        }
    }
}
