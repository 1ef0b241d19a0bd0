//! The driver, as a helper process sees it, and how that process sets itself up.
//! [`super::child`] is the other side.

use super::pipe::Pipe;
use std::cell::Cell;
use std::io::{self, ErrorKind, Read};
use std::ops::RangeInclusive;
use std::os::windows::io::AsHandle;
use std::time::Duration;
use windows_sys::Win32::System::Diagnostics::Debug::{
    SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

/// Nothing can wait for the end of a pipe without reading it, so it is looked at this often.
const WATCH_INTERVAL: Duration = Duration::from_millis(200);

/// The pipe that is this process's standard input.
pub struct Parent {
    pipe: Pipe,
    /// What [`Self::has_sent`] had to read.
    next: Cell<Option<u8>>,
}

impl Parent {
    pub fn connect() -> io::Result<Self> {
        let pipe = Pipe::over(io::stdin().as_handle().try_clone_to_owned()?);
        Ok(Self { pipe, next: Cell::new(None) })
    }

    /// Ends this process soon after the parent hangs up, whatever it is doing then.
    pub fn exit_on_hang_up(&self) -> io::Result<()> {
        let watched = Self::connect()?.pipe;
        let watch = move || {
            while !watched.has_hung_up() {
                std::thread::sleep(WATCH_INTERVAL);
            }
            end_at_once()
        };
        std::thread::Builder::new().stack_size(64 << 10).spawn(watch).map(drop)
    }

    /// Waits for bytes to read. False if the parent hangs up, or `patience` runs out.
    pub fn has_sent(&self, patience: Duration) -> io::Result<bool> {
        if self.next.get().is_none() {
            let mut byte = [0];
            match self.pipe.receive(&mut byte, Some(patience)) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => self.next.set((result? == 1).then_some(byte[0])),
            }
        }
        Ok(self.next.get().is_some())
    }

    pub fn send(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            bytes = &bytes[self.pipe.send(bytes, None)?..];
        }
        self.pipe.flush(None)
    }
}

impl Read for Parent {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let Some(first) = bytes.first_mut() else { return Ok(0) };
        let Some(next) = self.next.take() else { return self.pipe.receive(bytes, None) };
        *first = next;
        Ok(1)
    }
}

/// Drops the application's wish for a dialog after a crash, which would hold the build up.
///
/// # Safety
///
/// Linux's twin has a condition. This one has none.
pub unsafe fn shed_inheritance() {
    // SAFETY: it takes only flags.
    unsafe { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX) };
}

/// The system's heap has nothing to set.
///
/// # Safety
///
/// Linux's twin has a condition. This one has none.
pub unsafe fn tune_allocator() {}

/// Runs `work` on a stack of the most of `bytes`, which is only reserved.
pub fn on_large_stack<T: Send>(
    bytes: RangeInclusive<usize>,
    work: impl Fn() -> T + Sync,
) -> io::Result<T> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(*bytes.end());
        Ok(builder.spawn_scoped(scope, &work)?.join().unwrap_or_else(|_| std::process::abort()))
    })
}

/// A process cannot start afresh here, so it ends. The driver then sees that its next job was not
/// read, and gives it to another.
pub fn restart() -> io::Error {
    end_at_once()
}

/// Runs no destructor, since another thread may be in the middle of anything.
fn end_at_once() -> io::Error {
    // SAFETY: it ends this process.
    unsafe { TerminateProcess(GetCurrentProcess(), 0) };
    io::Error::last_os_error()
}
