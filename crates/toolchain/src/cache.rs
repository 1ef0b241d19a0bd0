//! A folder of checksummed entries that many processes share.
//!
//! An entry is a file named after its key. It starts with a hash of its contents under that key,
//! and appears by a rename, so a reader sees a right entry or none. The file `lock` holds a running
//! total of the entries' sizes, and its byte ranges serve as locks, which end with their holder.

use crate::tuning::{CLAIM_PATIENCE, TOTAL_PATIENCE, USE_RESOLUTION};
use sorrel_protocol::job::SourceFile;
use sorrel_protocol::text;
use sorrel_sys::environment::{self, number};
use sorrel_sys::file::{self, LockFile, create_private_folder, is_trusted, private_options};
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use walkdir::WalkDir;

pub(crate) type Key = blake3::Hash;

const DEFAULT_MEBIBYTES: u64 = 1024;
const SOURCES: &str = "sources";
const SOURCE_KEY_DIGITS: usize = 16;
/// The lock on the running total. The others are numbered by their entries' keys.
const TOTAL_LOCK: u64 = 0;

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
    pub fn open() -> io::Result<Self> {
        let unset = || io::Error::other("none of SORREL_CACHE_DIR, XDG_CACHE_HOME and HOME is set");
        let folder = environment::path("SORREL_CACHE_DIR")
            .or_else(|| Some(sorrel_sys::path::user_caches()?.join("sorrel")))
            .ok_or_else(unset)?;
        Ok(Self {
            folder: std::path::absolute(folder)?,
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
            self.write(&key, &folder.join(text::to_os_string(&file.name)), &[&file.bytes])?;
        }
        if self.limit > 0 {
            self.account(files.iter().map(|file| file.bytes.len() as u64).sum())?;
        }
        Ok(folder)
    }

    pub(crate) fn load(&self, key: &Key) -> Option<Vec<u8>> {
        let path = self.path(key);
        let mut file = private_options().read(true).open(&path).ok()?;
        let status = file.metadata().ok().filter(is_trusted)?;
        let mut checksum = [0; blake3::OUT_LEN];
        let mut bytes = Vec::new();
        file.read_exact(&mut checksum).and_then(|()| file.read_to_end(&mut bytes)).ok()?;
        if status.modified().ok()?.elapsed().is_ok_and(|age| age > USE_RESOLUTION) {
            let _ = file::touch(&file, &path);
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
        file::require_allowed_size(parts.iter().map(|part| part.len() as u64).sum())?;
        create_private_folder(path.parent().unwrap_or(&self.folder))?;
        let instant = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let draft = self.folder.join(format!("{key}.{}-{instant}.draft", std::process::id()));
        let mut file = private_options().write(true).create_new(true).open(&draft)?;
        (parts.iter().try_for_each(|part| file.write_all(part)))
            .and_then(|()| fs::rename(&draft, path))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    /// Waits until nobody else is making the entry `key`, and keeps others waiting until the result
    /// is dropped. Without one the caller goes ahead, and at worst repeats somebody's work.
    pub(crate) fn claim(&self, key: &Key) -> Option<LockFile> {
        create_private_folder(&self.folder).ok()?;
        self.lock(u64::from_le_bytes(*key.as_bytes().first_chunk()?), CLAIM_PATIENCE)
    }

    /// Adds to the running total. Only when that passes the limit, or is lost, is the folder read.
    fn account(&self, added: u64) -> io::Result<()> {
        let Some(lock) = self.lock(TOTAL_LOCK, TOTAL_PATIENCE) else {
            return self.evict().map(drop);
        };
        let total = lock.read().map_or(u64::MAX, |total| total.saturating_add(added));
        lock.write(if total >= self.limit { self.evict()? } else { total })
    }

    /// If the cache is full, removes the least recently used entries until a fifth of it is free.
    /// Returns the bytes that are left.
    ///
    /// Any number of processes may do this at once. They all go through the entries in the same
    /// order and count those that another has removed, so they all stop at the same one.
    fn evict(&self) -> io::Result<u64> {
        let mut files = self.files()?;
        let mut total: u64 = files.iter().map(|(_, status)| status.len()).sum();
        let goal = if total < self.limit { total } else { self.limit / 5 * 4 };
        files.sort_by(|a, b| (a.1.modified().ok(), &a.0).cmp(&(b.1.modified().ok(), &b.0)));
        for (path, status) in files {
            let is_gone =
                || self.remove(&path).err().is_none_or(|it| it.kind() == ErrorKind::NotFound);
            if total > goal && is_gone() {
                total -= status.len();
            }
        }
        Ok(total)
    }

    fn lock(&self, number: u64, patience: Duration) -> Option<LockFile> {
        let file = LockFile::open(&self.folder.join("lock")).ok()?;
        let started = Instant::now();
        while !file.try_lock(number).ok()? {
            if started.elapsed() > patience {
                return None;
            }
            let pause = Duration::from_micros(200) + started.elapsed() / 16;
            std::thread::sleep(pause.min(Duration::from_millis(50)));
        }
        Some(file)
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

#[cfg(test)]
mod tests {
    use super::{Cache, SOURCES};
    use sorrel_protocol::job::SourceFile;
    use sorrel_sys::file::create_private_folder;
    use std::fs;
    use std::os::unix::fs::MetadataExt;

    #[test]
    fn many_that_evict_at_once_free_a_fifth_between_them() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().to_owned(), limit: 1000 * 100 };
        for number in 0..1000u32 {
            fs::write(cache.path(&blake3::hash(&number.to_le_bytes())), [0; 100]).unwrap();
        }
        let start = std::sync::Barrier::new(8);
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| (start.wait(), cache.evict().unwrap()));
            }
        });
        assert_eq!(cache.usage().entries, 800);
    }

    #[test]
    fn saved_sources_are_counted_evicted_and_cleared() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().to_owned(), limit: 1000 };
        let foreign = folder.path().join("sources/notes/today.txt");
        create_private_folder(foreign.parent().unwrap())
            .and_then(|()| fs::write(&foreign, ""))
            .unwrap();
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
