//! The application's standard output and standard error.

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

/// Writes to standard output through the C library, after what the application has printed so far.
pub fn print(text: &[u8]) {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: `text` is valid for its length, and the C library keeps `stdout` valid.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

/// Writes to standard error. `std::io::stderr` takes a lock that the fork protocol does not know.
pub fn print_error(text: &[u8]) {
    // SAFETY: the descriptor is only written to, which fails if the application has closed it.
    let mut error = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
    let _ = error.write_all(text);
}
