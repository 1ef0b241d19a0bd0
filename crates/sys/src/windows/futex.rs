//! Sleeping on a word of memory.

use super::milliseconds;
use std::sync::atomic::AtomicU32;
use std::time::Duration;
use windows_sys::Win32::System::Threading::{WaitOnAddress, WakeByAddressAll, WakeByAddressSingle};

/// Sleeps if `word` holds `value`, and says whether the time ran out. It may return early.
pub fn sleep_while(word: &AtomicU32, value: u32, time: Option<Duration>) -> bool {
    let (word, value) = (word.as_ptr().cast(), (&raw const value).cast());
    // SAFETY: both words outlive the call, which fails only when its time runs out.
    unsafe { WaitOnAddress(word, value, size_of::<u32>(), milliseconds(time)) == 0 }
}

/// Wakes a thread that sleeps on `word`, which may have been freed by now.
pub fn wake_one(word: *const AtomicU32) {
    // SAFETY: the system uses the address only as a key.
    unsafe { WakeByAddressSingle(std::ptr::without_provenance(word.addr())) };
}

pub fn wake_all(word: &AtomicU32) {
    // SAFETY: the system uses the address only as a key.
    unsafe { WakeByAddressAll(word.as_ptr().cast()) };
}
