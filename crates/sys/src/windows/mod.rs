//! Windows, on x86-64. It has no `fork`, no signals and no table of descriptors that an application
//! closes wholesale, so what guards against those on Linux has nothing to do here.

pub mod child;
pub mod clock;
pub mod console;
pub mod exit;
pub mod file;
pub(crate) mod futex;
pub mod graphics;
pub mod imported;
pub mod isolation;
mod library;
pub mod machine;
pub mod memory;
pub mod parent;
pub mod path;
mod pipe;
mod process;
pub mod thread;

use std::io;
use std::time::Duration;
use windows_sys::Win32::System::Threading::INFINITE;

/// For a call that returns zero when it fails.
fn checked(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// A time limit as the system takes it. It is rounded up, so that a short one still sleeps.
fn milliseconds(time: Option<Duration>) -> u32 {
    time.and_then(|time| time.as_nanos().div_ceil(1_000_000).try_into().ok()).unwrap_or(INFINITE)
}
