//! The clock of every profiling value.

use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};

/// Nanoseconds of the performance counter.
#[inline]
pub fn now() -> u64 {
    let (mut ticks, mut per_second) = (0, 1);
    // SAFETY: both results go to locals.
    unsafe {
        QueryPerformanceCounter(&mut ticks);
        QueryPerformanceFrequency(&mut per_second);
    }
    let (ticks, per_second) = (ticks as u64, per_second as u64);
    ticks / per_second * 1_000_000_000 + ticks % per_second * 1_000_000_000 / per_second
}
