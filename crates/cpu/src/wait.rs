//! Waiting that is quick to end when it is short, and free when it is long.

use std::sync::atomic::AtomicU32;
use std::time::{Duration, Instant};

/// A few times what it costs to wake a sleeping core.
const SPIN: Duration = Duration::from_micros(200);
/// After this long the core is offered to other threads, in case there are more threads than cores.
const SELFISH_SPIN: Duration = Duration::from_micros(15);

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
            spent if spent > SELFISH_SPIN => std::thread::yield_now(),
            _ => {}
        }
    }
}

/// Sleeps if `word` holds `value`. It may return early.
pub fn sleep_while(word: &AtomicU32, value: u32) {
    let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the word is valid for the call, and a null time means no limit.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, value, 0usize) };
}

/// Wakes the thread that sleeps on `word`, which may have been freed by now.
pub fn wake(word: *const u32) {
    // SAFETY: the kernel uses the address only as a key.
    unsafe { libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, 1) };
}
