//! Descriptors that the application hands over: memory and fences that another driver has made.

use super::descriptor::{Descriptor, FIRST_FREE, OpenFile};
use super::isolation::{self, Visible};
use super::thread;
use crate::sync::OnceLock;
use memmap2::{MmapOptions, MmapRaw};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::FileType;
use rustix::io::{Errno, FdFlags};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};

/// A descriptor that is open, and that the application means to give away. It stays the
/// application's unless an import succeeds.
#[derive(Clone, Copy, Debug)]
pub struct Offered(RawFd);

impl Offered {
    pub fn new(number: i32) -> io::Result<Self> {
        // SAFETY: any number may be asked for its flags.
        match unsafe { libc::fcntl(number, libc::F_GETFD) } {
            ..0 => Err(io::Error::last_os_error()),
            _ => Ok(Self(number)),
        }
    }

    pub fn number(self) -> i32 {
        self.0
    }

    fn borrow(&self) -> BorrowedFd<'_> {
        // SAFETY: it was open in `new`, and the application leaves it alone during the import.
        unsafe { BorrowedFd::borrow_raw(self.0) }
    }

    fn take(self) -> OwnedFd {
        // SAFETY: the application has given it away, and each import takes it once.
        unsafe { OwnedFd::from_raw_fd(self.0) }
    }

    /// Whether it names a character device, and not a file, a pipe or the like.
    pub fn is_device(self) -> bool {
        let kind = rustix::fs::fstat(self.borrow()).map(|it| FileType::from_raw_mode(it.st_mode));
        kind == Ok(FileType::CharacterDevice)
    }

    /// Has a driver import a copy of the descriptor, which is the driver's if that succeeds.
    pub fn with_copy<T, E>(
        self,
        import: impl FnOnce(i32) -> Result<T, E>,
    ) -> io::Result<Result<T, E>> {
        let copy = File::from(rustix::io::fcntl_dupfd_cloexec(self.borrow(), FIRST_FREE)?);
        let known = OpenFile::of(&copy)?;
        // A driver that fails late has closed it already.
        Ok(import(copy.into_raw_fd()).inspect_err(|_| known.close()))
    }

    /// Ends an import that needs the descriptor no more.
    pub fn close(self) {
        drop(self.take());
    }

    fn is_signalled_within(self, seconds: i64) -> io::Result<bool> {
        let descriptor = self.borrow();
        let mut asked = [PollFd::new(&descriptor, PollFlags::IN)];
        match poll(&mut asked, Some(&Timespec { tv_sec: seconds, tv_nsec: 0 })) {
            Ok(0) | Err(Errno::INTR) => Ok(false),
            Ok(_) if asked[0].revents().contains(PollFlags::IN) => Ok(true),
            Ok(_) => Err(io::Error::other("it has ended without a signal")),
            Err(cause) => Err(cause.into()),
        }
    }

    fn wait_for_signal(self) -> io::Result<()> {
        while !self.is_signalled_within(1)? {
            if thread::accept_signals_if_alone() {
                return Err(io::Error::other("the application's threads have ended"));
            }
        }
        Ok(())
    }

    /// Takes a sync file over, and calls `then` once it is signalled, perhaps on another thread.
    ///
    /// That thread keeps the file in a table of its own, so the application may close all of its
    /// descriptors, and a forked child inherits nothing. Where the system grants no such table,
    /// this call waits for the signal.
    pub fn on_signal(self, then: impl FnOnce(io::Result<()>) + Send + 'static) -> io::Result<()> {
        if self.is_signalled_within(0)? {
            then(Ok(()));
        } else {
            let (in_use, released) = std::sync::mpsc::channel::<()>();
            let wait = move || {
                let _in_use = Some(in_use).filter(|_| !isolation::is_active());
                self.wait_for_signal()
            };
            thread::spawn("sorrel-fence", move || {
                then(isolation::run_with(Visible::only(self.0), wait).flatten())
            })?;
            let _ = released.recv();
        }
        self.close();
        Ok(())
    }
}

/// The pages of a dma-buf, or of any other file that can be mapped.
pub struct SharedPages {
    pages: MmapRaw,
    is_writable: bool,
    offered: Offered,
    descriptor: OnceLock<Option<Descriptor>>,
}

impl SharedPages {
    /// Maps all of the file. Pages that cannot be written will do unless `must_write`.
    pub fn map(offered: Offered, must_write: bool) -> io::Result<Self> {
        let mut options = MmapOptions::new();
        options.len(rustix::fs::fstat(offered.borrow())?.st_size as usize);
        let (pages, is_writable) = match options.map_raw(offered.0) {
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied && !must_write => {
                (options.map_raw_read_only(offered.0)?, false)
            }
            mapped => (mapped?, true),
        };
        Ok(Self { pages, is_writable, offered, descriptor: OnceLock::new() })
    }

    pub fn start(&self) -> *mut u8 {
        self.pages.as_mut_ptr()
    }

    pub fn length(&self) -> usize {
        self.pages.len()
    }

    /// Takes the descriptor over, once nothing can fail the import any more.
    pub fn adopt(&self) {
        self.descriptor.get_or_init(|| {
            let _ = rustix::io::fcntl_setfd(self.offered.borrow(), FdFlags::CLOEXEC);
            Descriptor::open(|| Ok(self.offered.take())).ok()
        });
    }

    /// Tells the exporter that the processor begins to use the pages, or has ended. It then waits for
    /// its own work, and sees to its caches. Without the descriptor, the pages are still there.
    pub fn announce(&self, begins: bool) -> io::Result<()> {
        /// `DMA_BUF_IOCTL_SYNC`, whose flags are 1 for reading, 2 for writing and 4 for the end.
        const SYNC: libc::Ioctl = 0x4008_6200;
        let Some(Some(descriptor)) = self.descriptor.get() else { return Ok(()) };
        let flags: u64 = 1 | u64::from(self.is_writable) << 1 | u64::from(!begins) << 2;
        let outcome = isolation::run_with(Visible::only(descriptor.number()), || {
            // SAFETY: the number has just been seen to name our file, and the request reads a word.
            let is_refused = || unsafe { libc::ioctl(descriptor.number(), SYNC, &flags) } != 0;
            while descriptor.get().is_ok() && is_refused() {
                match io::Error::last_os_error() {
                    cause
                        if matches!(
                            cause.kind(),
                            ErrorKind::Interrupted | ErrorKind::WouldBlock
                        ) => {}
                    cause => return Err(cause),
                }
            }
            Ok(())
        });
        // A file of another kind has no such request, and needs none. QEMU does not know it at all.
        outcome.flatten().or_else(|cause| match cause.raw_os_error() {
            Some(libc::ENOTTY | libc::ENOSYS) => Ok(()),
            _ => Err(cause),
        })
    }
}
