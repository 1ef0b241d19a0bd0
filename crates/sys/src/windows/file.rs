//! Private files, locks between processes, and files of lines that many processes append to.
//!
//! A file takes its access list from its folder. Those under the user's profile are private.

use super::checked;
use crate::sync::Mutex;
use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::time::SystemTime;
use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    self as system, BY_HANDLE_FILE_INFORMATION, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES, FILE_WRITE_ATTRIBUTES,
};

/// The same for all the names of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Identity([u32; 3]);

/// Of the file or folder at `path`, whose status was just read.
pub fn identity_at(path: &Path, _status: &Metadata) -> io::Result<Identity> {
    let mut options = OpenOptions::new();
    options.access_mode(FILE_READ_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    let (file, mut facts) = (options.open(path)?, BY_HANDLE_FILE_INFORMATION::default());
    // SAFETY: the file is open, and the facts go to a local.
    checked(unsafe { system::GetFileInformationByHandle(file.as_raw_handle(), &mut facts) })?;
    Ok(Identity([facts.dwVolumeSerialNumber, facts.nFileIndexHigh, facts.nFileIndexLow]))
}

/// Options that follow no link.
pub fn private_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(FILE_FLAG_OPEN_REPARSE_POINT);
    options
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)
}

/// Whether it is a plain file. Its owner and its access list are not looked at.
pub fn is_trusted(status: &Metadata) -> bool {
    status.is_file()
}

/// Sets the time of change of the file at `path`, which is open for reading.
pub fn touch(_file: &File, path: &Path) -> io::Result<()> {
    private_options().access_mode(FILE_WRITE_ATTRIBUTES).open(path)?.set_modified(SystemTime::now())
}

/// A process has no limit on the size of its files.
pub fn require_allowed_size(_bytes: u64) -> io::Result<()> {
    Ok(())
}

/// A private file with any number of locks, each of which has one holder among all threads and
/// processes. A lock ends with this value or with its process.
pub struct LockFile {
    file: File,
    /// The high and low halves of the offset of each byte that is locked.
    held: Mutex<Vec<(u32, u32)>>,
}

impl LockFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = private_options().read(true).write(true).create(true).open(path)?;
        match is_trusted(&file.metadata()?) {
            true => Ok(Self { file, held: Mutex::default() }),
            false => Err(ErrorKind::PermissionDenied.into()),
        }
    }

    /// False if somebody else holds the lock `number`.
    pub fn try_lock(&self, number: u64) -> io::Result<bool> {
        // A locked byte cannot be read, so the locks lie after the number.
        let offset = 8 + number % (1 << 62);
        let (high, low) = ((offset >> 32) as u32, offset as u32);
        // SAFETY: the file is open.
        match checked(unsafe { system::LockFile(self.file.as_raw_handle(), low, high, 1, 0) }) {
            Err(error) if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32) => Ok(false),
            result => result.map(|()| self.held.lock().push((high, low))).map(|()| true),
        }
    }

    /// The one number that the file holds.
    pub fn read(&self) -> io::Result<u64> {
        let mut bytes = [0; 8];
        match self.file.seek_read(&mut bytes, 0)? {
            8 => Ok(u64::from_le_bytes(bytes)),
            _ => Err(ErrorKind::UnexpectedEof.into()),
        }
    }

    pub fn write(&self, value: u64) -> io::Result<()> {
        self.file.seek_write(&value.to_le_bytes(), 0).map(drop)
    }
}

impl Drop for LockFile {
    /// The system may take its time over the locks of a file that is only closed.
    fn drop(&mut self) {
        for &(high, low) in self.held.get_mut().iter() {
            // SAFETY: the file is open.
            unsafe { system::UnlockFile(self.file.as_raw_handle(), low, high, 1, 0) };
        }
    }
}

/// A file that is only appended to.
pub struct LogFile(File);

impl LogFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        File::options().append(true).create(true).open(path).map(Self)
    }

    /// One write keeps the lines of threads and processes apart.
    pub fn append(&self, line: &[u8]) -> io::Result<()> {
        (&self.0).write_all(line)
    }
}
