//! What the tests ask of the system about their own process.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::time::Duration;

pub fn thread_names() -> Vec<String> {
    let threads = fs::read_dir("/proc/self/task").expect("/proc is mounted").flatten();
    let names = threads.filter_map(|thread| fs::read_to_string(thread.path().join("comm")).ok());
    names.map(|name| name.trim_end().to_owned()).collect()
}

/// The time that this thread has spent on a core.
pub fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Runs `body` with standard output going to `file`. The process has no other use for that afterwards.
pub fn printing_to<T>(file: &File, body: impl FnOnce() -> T) -> T {
    // SAFETY: no pointers.
    assert_ne!(unsafe { libc::dup2(file.as_raw_fd(), libc::STDOUT_FILENO) }, -1);
    let result = body();
    // SAFETY: a null pointer stands for every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    result
}

/// Makes any access to these pages fault.
///
/// # Safety
///
/// They are mapped, and nothing uses them.
pub unsafe fn forbid(start: usize, bytes: usize) {
    // SAFETY: as the caller promises.
    assert_eq!(unsafe { libc::mprotect(start as *mut _, bytes, libc::PROT_NONE) }, 0);
}
