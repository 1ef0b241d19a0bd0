//! Private files, locks between processes, and files of lines that many processes append to.

use super::descriptor::Descriptor;
use super::{isolation, thread};
use crate::sync::Mutex;
use rustix::process::{Resource, geteuid, getrlimit};
use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// The same for all the names of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Identity(u64, u64);

pub(super) fn identity(status: &Metadata) -> Identity {
    Identity(status.dev(), status.ino())
}

/// Of the file or folder at `path`, whose status was just read.
pub fn identity_at(_path: &Path, status: &Metadata) -> io::Result<Identity> {
    Ok(identity(status))
}

/// Options that follow no link, wait on no pipe, and create files for their owner alone.
pub fn private_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Whether it is a plain file that only this user or the superuser can have written.
pub fn is_trusted(status: &Metadata) -> bool {
    let owners = [geteuid().as_raw(), 0];
    status.is_file() && owners.contains(&status.uid()) && status.mode() & 0o022 == 0
}

/// Sets the time of change of the file at `path`, which is open for reading.
pub fn touch(file: &File, _path: &Path) -> io::Result<()> {
    file.set_modified(std::time::SystemTime::now())
}

/// Refuses a file of this size if it is over the process's limit. Writing it would kill the
/// application with `SIGXFSZ`.
pub fn require_allowed_size(bytes: u64) -> io::Result<()> {
    match getrlimit(Resource::Fsize).current {
        Some(limit) if bytes > limit => Err(ErrorKind::FileTooLarge.into()),
        _ => Ok(()),
    }
}

/// A private file with any number of locks, each of which has one holder among all threads and
/// processes. A lock ends with this value or with its process, and a forked child does not get it.
pub struct LockFile(Descriptor);

impl LockFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let open = || Ok(private_options().read(true).write(true).create(true).open(path)?.into());
        let file = Descriptor::open(open)?;
        match is_trusted(&file.get()?.metadata()?) {
            true => Ok(Self(file)),
            false => Err(ErrorKind::PermissionDenied.into()),
        }
    }

    /// False if somebody else holds the lock `number`.
    pub fn try_lock(&self, number: u64) -> io::Result<bool> {
        match self.set(libc::F_WRLCK, (number % (1 << 62)) as i64, 1) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            result => result.map(|()| true),
        }
    }

    /// The one number that the file holds.
    pub fn read(&self) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.0.get()?.read_exact_at(&mut bytes, 0)?;
        Ok(u64::from_le_bytes(bytes))
    }

    pub fn write(&self, value: u64) -> io::Result<()> {
        require_allowed_size(8)?;
        self.0.get()?.write_all_at(&value.to_le_bytes(), 0)
    }

    /// Neither `rustix` nor the standard library locks a range for one open file.
    fn set(&self, kind: i32, start: i64, length: i64) -> io::Result<()> {
        let range = libc::flock {
            l_type: kind as i16,
            l_whence: libc::SEEK_SET as i16,
            l_start: start,
            l_len: length,
            l_pid: 0,
        };
        // SAFETY: the descriptor is ours, and this command reads one `flock`.
        match unsafe { libc::fcntl(self.0.get()?.as_raw_fd(), libc::F_OFD_SETLK, &range) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for LockFile {
    /// A process that is being started has the file open too, so closing it is not enough.
    fn drop(&mut self) {
        let _ = self.set(libc::F_UNLCK, 0, 0);
    }
}

/// A file that is only appended to. It is opened again after a fork, and if the application closes
/// its descriptor.
///
/// Our threads write to it too, and a thread in [`isolation`] for each line would distort a profile.
/// So its descriptor has a high number: one that is closed just after it was checked is not the next
/// that the application gets.
pub struct LogFile {
    path: PathBuf,
    file: Mutex<Descriptor>,
}

impl LogFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        Ok(Self { file: Mutex::new(open_high(&path)?), path })
    }

    /// One write keeps the lines of threads and processes apart.
    pub fn append(&self, line: &[u8]) -> io::Result<()> {
        let mut descriptor = self.file.lock();
        if let Ok(file) = descriptor.get() {
            match append_to(file, line) {
                Err(error) if error.raw_os_error() == Some(libc::EBADF) => {}
                result => return result,
            }
        }
        if thread::is_ours() {
            drop(descriptor);
            return isolation::run(|| append_to(&open_to_append(&self.path)?, line))?;
        }
        // The new descriptor may get the old one's number, and name the same file.
        descriptor.disown();
        *descriptor = open_high(&self.path)?;
        append_to(descriptor.get()?, line)
    }
}

fn append_to(mut file: &File, line: &[u8]) -> io::Result<()> {
    let status = file.metadata()?;
    require_allowed_size(if status.is_file() { status.len() + line.len() as u64 } else { 0 })?;
    file.write_all(line)
}

fn open_to_append(path: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(path)
}

fn open_high(path: &Path) -> io::Result<Descriptor> {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1024);
    let first = (limit - limit / 8) as i32;
    Descriptor::open(|| Ok(rustix::io::fcntl_dupfd_cloexec(open_to_append(path)?, first)?))
}
