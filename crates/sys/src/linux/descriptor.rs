//! Descriptors that stay open while the application goes on.
//!
//! The table of descriptors is the application's. A daemon closes all of them and opens files of its
//! own under the same numbers. So each of ours remembers which file it names, and is compared with
//! that before every use and before it is closed.

use super::{file, isolation};
use crate::fork::{CriticalSection, generation};
use crate::sync::Mutex;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

/// The first number after standard input, output and error.
pub const FIRST_FREE: RawFd = 3;

/// Ours that are in the application's table, for a forked child to close.
static SHARED: Mutex<Vec<OpenFile>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct OpenFile {
    number: RawFd,
    identity: file::Identity,
}

pub struct Descriptor {
    file: ManuallyDrop<File>,
    known: OpenFile,
    /// The process that it is open in, or `None` once it is known to be lost.
    generation: Option<u32>,
    is_shared: bool,
}

impl OpenFile {
    pub fn of(file: &File) -> io::Result<Self> {
        Ok(Self { number: file.as_raw_fd(), identity: file::identity(&file.metadata()?) })
    }

    fn is_still_open(self) -> bool {
        // SAFETY: the number is only asked for its status, which fails if it is not open.
        let file = ManuallyDrop::new(unsafe { File::from_raw_fd(self.number) });
        file.metadata().is_ok_and(|status| file::identity(&status) == self.identity)
    }

    pub fn close(self) {
        if self.is_still_open() {
            // SAFETY: the number names the file that we opened, and its one owner is done with it.
            unsafe { libc::close(self.number) };
        }
    }
}

impl Descriptor {
    pub fn open(make: impl FnOnce() -> io::Result<OwnedFd>) -> io::Result<Self> {
        // No fork may come between opening it and listing it.
        let _section = CriticalSection::enter();
        let file = File::from(above_standard(make()?)?);
        let known = OpenFile::of(&file)?;
        let is_shared = !isolation::is_active();
        if is_shared {
            SHARED.lock().push(known);
        }
        Ok(Self { file: ManuallyDrop::new(file), known, generation: Some(generation()), is_shared })
    }

    /// The file, for one call. The error is [`ErrorKind::NotConnected`] if it is no longer ours.
    pub fn get(&self) -> io::Result<&File> {
        if self.generation == Some(generation()) && self.known.is_still_open() {
            return Ok(&self.file);
        }
        Err(io::Error::new(ErrorKind::NotConnected, "the application closed Sorrel's descriptor"))
    }

    pub fn number(&self) -> RawFd {
        self.known.number
    }

    /// Gives the number up without closing it, and says whether it was still held in this process.
    pub fn disown(&mut self) -> bool {
        let was_held = self.generation.take() == Some(generation());
        let mut shared = SHARED.lock();
        let listed = shared.iter().position(|&it| it == self.known);
        if let Some(place) = listed.filter(|_| was_held && self.is_shared) {
            shared.swap_remove(place);
        }
        was_held
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        let _section = CriticalSection::enter();
        if self.disown() {
            self.known.close();
        }
    }
}

/// An application that has closed its standard output may still print to that number.
pub fn above_standard(opened: OwnedFd) -> io::Result<OwnedFd> {
    match opened.as_raw_fd() {
        FIRST_FREE.. => Ok(opened),
        _ => Ok(rustix::io::fcntl_dupfd_cloexec(&opened, FIRST_FREE)?),
    }
}

/// In a forked child. Its copies would keep the parent's compilers alive and its files locked.
pub fn close_inherited() {
    SHARED.lock().drain(..).for_each(OpenFile::close);
}

/// Closes all of the calling thread's descriptors but those in `kept`.
///
/// # Safety
///
/// No code that shares the thread's table will use or close any other.
pub unsafe fn close_all_but(kept: &[RawFd]) {
    let end = kept.iter().max().map_or(0, |last| last + 1);
    // SAFETY: as the caller promises.
    let has_closed_rest = unsafe { close_from(end, 0) };
    // Linux has `close_range` from 5.9 on.
    let open = if has_closed_rest { Some((0..end).collect()) } else { listed() };
    let open = open.unwrap_or_else(|| {
        let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
        (0..limit.unwrap_or(u64::MAX).min(1 << 20) as RawFd).collect()
    });
    for number in open.into_iter().filter(|number| !kept.contains(number)) {
        // SAFETY: as the caller promises. A number that is not open gives an error.
        unsafe { libc::close(number) };
    }
}

/// Closes the descriptors from `first` on, and says whether the system could.
///
/// # Safety
///
/// As for [`close_all_but`], unless `flags` give the thread a table of its own first.
pub unsafe fn close_from(first: RawFd, flags: u32) -> bool {
    // SAFETY: as the caller promises.
    unsafe { libc::syscall(libc::SYS_close_range, first, u32::MAX, flags) == 0 }
}

fn listed() -> Option<Vec<RawFd>> {
    let entries = std::fs::read_dir("/proc/thread-self/fd").ok()?;
    Some(entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
}
