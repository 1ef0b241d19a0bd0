//! Sleeping on a word of memory.
//!
//! The crate `atomic-wait` has no time limit, which idle threads need in order to end.

use rustix::io::Errno;
use rustix::thread::futex::{self, Flags, Timespec};
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// Sleeps if `word` holds `value`, and says whether the time ran out. It may return early.
pub fn sleep_while(word: &AtomicU32, value: u32, time: Option<Duration>) -> bool {
    let time = time.and_then(|time| Timespec::try_from(time).ok());
    futex::wait(word, Flags::PRIVATE, value, time.as_ref()) == Err(Errno::TIMEDOUT)
}

/// Wakes a thread that sleeps on `word`, which may have been freed by now.
pub fn wake_one(word: *const AtomicU32) {
    let operation = libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: the kernel uses the address only as a key.
    unsafe { libc::syscall(libc::SYS_futex, word.addr(), operation, 1) };
}

pub fn wake_all(word: &AtomicU32) {
    let _ = futex::wake(word, Flags::PRIVATE, i32::MAX as u32);
}
