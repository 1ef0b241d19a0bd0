//! A folder of checksummed entries that many processes share.
//!
//! An entry is a file named after its key. It starts with a hash of its contents under that key,
//! and appears by a rename, so a reader sees a right entry or none. The file `lock` holds a running
//! total of the entries' sizes, and its byte ranges serve as locks, which end with their holder.

use sorrel_protocol::job::SourceFile;
use sorrel_sys::environment::number;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use walkdir::WalkDir;

pub(crate) type Key = blake3::Hash;

const DEFAULT_MEBIBYTES: u64 = 1024;
const SOURCES: &str = "sources";
const SOURCE_KEY_DIGITS: usize = 16;
/// How long to wait for another's build. It may be stopped in a debugger.
const CLAIM_PATIENCE: Duration = Duration::from_secs(20);
const TOTAL_PATIENCE: Duration = Duration::from_millis(200);
/// An entry's time says when it was last used, to within this.
const USE_RESOLUTION: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub struct Cache {
    folder: PathBuf,
    limit: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub entries: u64,
    pub bytes: u64,
}

impl Cache {
    /// The cache that the environment names. Nothing is created until something is stored.
    pub fn open() -> Result<Self, String> {
        let variable = |name| std::env::var_os(name).filter(|v| !v.is_empty()).map(PathBuf::from);
        let folder = variable("SORREL_CACHE_DIR")
            .or_else(|| {
                Some(variable("XDG_CACHE_HOME").filter(|p| p.is_absolute())?.join("sorrel"))
            })
            .or_else(|| Some(variable("HOME")?.join(".cache/sorrel")))
            .ok_or("none of SORREL_CACHE_DIR, XDG_CACHE_HOME and HOME is set")?;
        Ok(Self {
            folder: std::path::absolute(folder).map_err(|error| error.to_string())?,
            limit: number("SORREL_CACHE_SIZE").unwrap_or(DEFAULT_MEBIBYTES).saturating_mul(1 << 20),
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The most bytes that the entries may take. Zero means that the cache is off.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    pub fn usage(&self) -> Usage {
        let files = self.files().unwrap_or_default();
        Usage { entries: files.len() as u64, bytes: files.iter().map(|file| file.1.len()).sum() }
    }

    /// Removes every entry, and no other file. Returns what was removed.
    pub fn clear(&self) -> io::Result<Usage> {
        let mut removed = Usage::default();
        for (path, status) in self.files()? {
            match self.remove(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                result => result?,
            }
            removed = Usage { entries: removed.entries + 1, bytes: removed.bytes + status.len() };
        }
        Ok(removed)
    }

    /// Writes the files to a folder that is named after them, where a debugger can read them, and
    /// returns that folder. They count as entries, but are saved even if the cache is off.
    pub fn save_sources(&self, files: &[&SourceFile]) -> io::Result<PathBuf> {
        let mut hash = blake3::Hasher::new();
        for file in files {
            hash.update(file.name.as_bytes()).update(blake3::hash(&file.bytes).as_bytes());
        }
        let key = hash.finalize();
        let folder = self.folder.join(SOURCES).join(&key.to_hex()[..SOURCE_KEY_DIGITS]);
        // A name such as `../x.h` or `/etc/x.h` would lead out of the folder.
        let stays_inside = |file: &&&SourceFile| {
            let mut parts = Path::new(&file.name).components();
            parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        };
        for file in files.iter().filter(stays_inside) {
            self.write(&key, &folder.join(&file.name), &[&file.bytes])?;
        }
        if self.limit > 0 {
            self.account(files.iter().map(|file| file.bytes.len() as u64).sum())?;
        }
        Ok(folder)
    }

    pub(crate) fn load(&self, key: &Key) -> Option<Vec<u8>> {
        let mut file = guarded().read(true).open(self.path(key)).ok()?;
        let status = file.metadata().ok().filter(trusted)?;
        let mut checksum = [0; blake3::OUT_LEN];
        let mut bytes = Vec::new();
        file.read_exact(&mut checksum).and_then(|()| file.read_to_end(&mut bytes)).ok()?;
        if status.modified().ok()?.elapsed().is_ok_and(|age| age > USE_RESOLUTION) {
            let _ = file.set_modified(SystemTime::now());
        }
        (blake3::keyed_hash(key.as_bytes(), &bytes) == checksum).then_some(bytes)
    }

    pub(crate) fn store(&self, key: &Key, bytes: &[u8]) -> io::Result<()> {
        let size = (blake3::OUT_LEN + bytes.len()) as u64;
        if size > self.limit {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let checksum = blake3::keyed_hash(key.as_bytes(), bytes);
        self.write(key, &self.path(key), &[checksum.as_bytes(), bytes])?;
        self.account(size)
    }

    /// Makes a file appear at `path` whole, by way of a draft that is named after `key`.
    fn write(&self, key: &Key, path: &Path, parts: &[&[u8]]) -> io::Result<()> {
        // A write past the process's file size limit would kill it with SIGXFSZ.
        if parts.iter().map(|part| part.len() as u64).sum::<u64>() > file_size_limit() {
            return Err(ErrorKind::FileTooLarge.into());
        }
        create_folder(path.parent().unwrap_or(&self.folder))?;
        let instant = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let draft = self.folder.join(format!("{key}.{}-{instant}.draft", std::process::id()));
        let mut file = guarded().write(true).create_new(true).open(&draft)?;
        (parts.iter().try_for_each(|part| file.write_all(part)))
            .and_then(|()| fs::rename(&draft, path))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    /// Waits until nobody else is making the entry `key`, and keeps others waiting until the result
    /// is dropped. Without one the caller goes ahead, and at worst repeats somebody's work.
    pub(crate) fn claim(&self, key: &Key) -> Option<Claim> {
        create_folder(&self.folder).ok()?;
        let place = u64::from_le_bytes(*key.as_bytes().first_chunk()?) >> 2;
        self.lock(place as i64 + 1, CLAIM_PATIENCE)
    }

    /// Adds to the running total. Only when that passes the limit, or is lost, is the folder read.
    fn account(&self, added: u64) -> io::Result<()> {
        let Some(claim) = self.lock(0, TOTAL_PATIENCE) else { return self.evict().map(drop) };
        let mut stored = [0; 8];
        let total = match claim.file.read_exact_at(&mut stored, 0) {
            Ok(()) => u64::from_le_bytes(stored).saturating_add(added),
            Err(_) => u64::MAX,
        };
        let total = if total >= self.limit { self.evict()? } else { total };
        claim.file.write_all_at(&total.to_le_bytes(), 0)
    }

    /// Removes the least recently used entries until a fifth of the limit is free.
    fn evict(&self) -> io::Result<u64> {
        let mut files = self.files()?;
        files.sort_by_key(|(_, status)| (status.mtime(), status.mtime_nsec()));
        let mut total: u64 = files.iter().map(|(_, status)| status.len()).sum();
        for (path, status) in files {
            if total > self.limit / 5 * 4 && self.remove(&path).is_ok() {
                total -= status.len();
            }
        }
        Ok(total)
    }

    fn lock(&self, place: i64, patience: Duration) -> Option<Claim> {
        let file =
            guarded().read(true).write(true).create(true).open(self.folder.join("lock")).ok()?;
        file.metadata().ok().filter(trusted)?;
        let claim = Claim { file, place };
        let started = Instant::now();
        loop {
            match claim.set(libc::F_WRLCK) {
                Ok(()) => return Some(claim),
                Err(error)
                    if error.kind() == ErrorKind::WouldBlock && started.elapsed() < patience =>
                {
                    let pause = Duration::from_micros(200) + started.elapsed() / 16;
                    std::thread::sleep(pause.min(Duration::from_millis(50)));
                }
                Err(_) => return None,
            }
        }
    }

    /// The entries, drafts and sources. The folder may be one that holds other things too.
    fn files(&self) -> io::Result<Vec<(PathBuf, Metadata)>> {
        let listing = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?,
        };
        let ours = |name: &str| {
            name.split_once('.').is_some_and(|(key, ending)| {
                Key::from_hex(key).is_ok() && (ending == "build" || ending.ends_with(".draft"))
            })
        };
        let files = listing.flatten().filter(|file| file.file_name().to_str().is_some_and(ours));
        let entries = files.filter_map(|file| Some((file.path(), file.metadata().ok()?)));
        let is_key = |name: &str| {
            name.len() == SOURCE_KEY_DIGITS && name.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        let sources =
            (WalkDir::new(self.folder.join(SOURCES)).follow_root_links(false).into_iter())
                .filter_entry(|it| it.depth() != 1 || it.file_name().to_str().is_some_and(is_key))
                .flatten()
                .filter(|it| it.depth() > 1 && it.file_type().is_file())
                .filter_map(|it| Some((it.path().to_owned(), it.metadata().ok()?)));
        Ok(entries.chain(sources).collect())
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(format!("{key}.build"))
    }

    /// Removes a file, and the folders of sources that it leaves empty.
    fn remove(&self, file: &Path) -> io::Result<()> {
        fs::remove_file(file)?;
        let mut folders = file.ancestors().skip(1).take_while(|&folder| folder != self.folder);
        let _ = folders.try_for_each(fs::remove_dir);
        Ok(())
    }
}

fn create_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// A lock on one byte of the lock file.
pub(crate) struct Claim {
    file: File,
    place: i64,
}

impl Claim {
    fn set(&self, kind: i32) -> io::Result<()> {
        let range = libc::flock {
            l_type: kind as i16,
            l_whence: libc::SEEK_SET as i16,
            l_start: self.place,
            l_len: 1,
            l_pid: 0,
        };
        // SAFETY: the descriptor is open, and this command reads one `flock`.
        match unsafe { libc::fcntl(self.file.as_raw_fd(), libc::F_OFD_SETLK, &range) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for Claim {
    /// Closing the file is not enough: a child that was forked meanwhile has it open too.
    fn drop(&mut self) {
        let _ = self.set(libc::F_UNLCK);
    }
}

/// Options that follow no link, wait on no pipe, and create files for their owner alone.
fn guarded() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options
}

/// An entry is code that we will run, so only this user or the superuser may have written it.
fn trusted(status: &Metadata) -> bool {
    // SAFETY: `geteuid` has no preconditions.
    let user = unsafe { libc::geteuid() };
    status.is_file() && [user, 0].contains(&status.uid()) && status.mode() & 0o022 == 0
}

fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: u64::MAX, rlim_max: u64::MAX };
    // SAFETY: the limit is read into a local.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saved_sources_are_counted_evicted_and_cleared() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().to_owned(), limit: 1000 };
        let foreign = folder.path().join("sources/notes/today.txt");
        create_folder(foreign.parent().unwrap()).and_then(|()| fs::write(&foreign, "")).unwrap();
        for letter in 0..10 {
            let file = SourceFile { name: "deep/a.cl".into(), bytes: vec![letter; 300] };
            cache.save_sources(&[&file]).unwrap();
            assert!((300..=1000).contains(&cache.usage().bytes));
        }
        assert!(cache.clear().unwrap().entries > 0);
        assert_eq!(fs::read_dir(folder.path().join(SOURCES)).unwrap().count(), 1);
        assert!(foreign.exists());
    }

    #[test]
    fn a_saved_source_is_private_and_is_not_written_through_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().join("cache"), limit: 1000 };
        let file = SourceFile { name: "a.cl".into(), bytes: b"source".to_vec() };
        let saved = cache.save_sources(&[&file]).unwrap().join("a.cl");
        let other = folder.path().join("other");
        fs::write(&other, "kept").and_then(|()| fs::remove_file(&saved)).unwrap();
        std::os::unix::fs::symlink(&other, &saved).unwrap();
        cache.save_sources(&[&file]).unwrap();
        assert_eq!([&saved, &other].map(|it| fs::read_to_string(it).unwrap()), ["source", "kept"]);
        assert_eq!(saved.metadata().unwrap().mode() & 0o077, 0);
    }
}
