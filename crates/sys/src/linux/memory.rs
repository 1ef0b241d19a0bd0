//! Pages of memory: for buffers, stacks and generated code.

use super::{file, isolation};
use crate::sync::LazyLock;
use memmap2::{MmapOptions, MmapRaw};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::mm::{Advice, MapFlags, MprotectFlags, ProtFlags, madvise, mmap, mprotect};
use std::ffi::c_void;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

/// A guard that is made by protecting a page splits its mapping, and a process may have 65,530
/// mappings by default. This many guards take a quarter of those.
const MAX_SPLITTING_GUARDS: usize = 8192;

static SPLITTING_GUARDS: AtomicUsize = AtomicUsize::new(0);

pub fn page_size() -> usize {
    rustix::param::page_size()
}

/// `None` if the system gives out no huge pages.
pub fn huge_page_size() -> Option<usize> {
    static ENABLED: LazyLock<bool> = LazyLock::new(|| {
        let read = || std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled");
        isolation::run(read).flatten().is_ok_and(|modes| !modes.contains("[never]"))
    });
    // It is what one page of 8-byte entries in a page table covers.
    ENABLED.then(|| page_size() / 8 * page_size())
}

/// Maps a private file of exactly `count` words for as long as the process lives. All that map it
/// see each other's changes. No descriptor stays open.
pub fn shared_words(path: &Path, count: usize) -> io::Result<&'static [AtomicU64]> {
    let pages = isolation::run(|| {
        let file = file::private_options().read(true).write(true).open(path)?;
        let status = file.metadata()?;
        if !file::is_trusted(&status) || status.len() != (count * size_of::<u64>()) as u64 {
            return Err(io::ErrorKind::InvalidData.into());
        }
        MmapOptions::new().map_raw(&file)
    })??;
    let start = std::mem::ManuallyDrop::new(pages).as_mut_ptr();
    // SAFETY: the pages hold that many words and are never unmapped, and atomics may be shared.
    Ok(unsafe { std::slice::from_raw_parts(start.cast(), count) })
}

/// Zeroed pages that take memory only once they are touched. It hands out no references.
///
/// Each `part` below is in bytes from the start, and begins on a page.
#[derive(Debug)]
pub struct Mapping {
    pages: MmapRaw,
    splitting_guards: usize,
}

impl Mapping {
    /// For memory that will be used. The system refuses what it could never supply.
    pub fn new(length: usize) -> io::Result<Self> {
        Self::map(MmapOptions::new().len(length))
    }

    /// For memory of which most is never touched, such as stacks. It stays in small pages.
    pub fn sparse(length: usize) -> io::Result<Self> {
        let mapping = Self::map(MmapOptions::new().len(length).no_reserve_swap())?;
        mapping.use_huge_pages(0..length, false);
        Ok(mapping)
    }

    fn map(options: &MmapOptions) -> io::Result<Self> {
        Ok(Self { pages: options.map_anon()?.into(), splitting_guards: 0 })
    }

    pub fn start(&self) -> usize {
        self.pages.as_mut_ptr() as usize
    }

    pub fn length(&self) -> usize {
        self.pages.len()
    }

    /// A hint, which the system may ignore.
    pub fn use_huge_pages(&self, part: Range<usize>, wanted: bool) {
        let advice = if wanted { Advice::LinuxHugepage } else { Advice::LinuxNoHugepage };
        // SAFETY: the range lies in this mapping, and its contents stay.
        let _ = unsafe { madvise(self.address(&part), part.len(), advice) };
    }

    /// Gives pages back to the system. They read as zero afterwards.
    pub fn discard(&mut self, part: Range<usize>) -> io::Result<()> {
        // SAFETY: the range lies in this mapping.
        Ok(unsafe { madvise(self.address(&part), part.len(), Advice::LinuxDontNeed) }?)
    }

    /// Makes any access to these pages fault. Before Linux 6.13, a process that already has
    /// thousands of guards gets no more.
    pub fn guard(&mut self, part: Range<usize>) -> io::Result<()> {
        const MADV_GUARD_INSTALL: libc::c_int = 102;
        // SAFETY: the range lies in this mapping.
        let is_marked =
            unsafe { libc::madvise(self.address(&part), part.len(), MADV_GUARD_INSTALL) } == 0;
        // A mapping's first guard is always made, so that many fibers cannot use up a thread's.
        let has_room = SPLITTING_GUARDS.load(Ordering::Relaxed) < MAX_SPLITTING_GUARDS;
        if !is_marked && (has_room || self.splitting_guards == 0) {
            self.protect(&part, MprotectFlags::empty())?;
            self.splitting_guards += 1;
            SPLITTING_GUARDS.fetch_add(1, Ordering::Relaxed);
        }
        Ok(())
    }

    pub fn make_read_only(&mut self, part: Range<usize>) -> io::Result<()> {
        self.protect(&part, MprotectFlags::READ)
    }

    /// Makes whole pages executable and no longer writable.
    ///
    /// Under systemd's `MemoryDenyWriteExecute`, a page that was writable can never be executed, but
    /// a file can be mapped so. The pages are then replaced by a file with the same contents.
    pub fn make_executable(&mut self, part: Range<usize>) -> io::Result<()> {
        let Err(refusal) = self.protect(&part, MprotectFlags::READ | MprotectFlags::EXEC) else {
            return Ok(());
        };
        let in_memory = || Ok(memfd_create(c"sorrel-code", MemfdFlags::CLOEXEC)?.into());
        let nameless = || {
            let mut options = File::options();
            options.read(true).write(true).mode(0o600).custom_flags(libc::O_TMPFILE);
            options.open(std::env::temp_dir())
        };
        let replace =
            || self.replace(&part, in_memory()).or_else(|_| self.replace(&part, nameless()));
        isolation::run(replace).flatten().map_err(|_| refusal)
    }

    fn replace(&mut self, part: &Range<usize>, file: io::Result<File>) -> io::Result<()> {
        let (mut file, address) = (file?, self.address(part));
        file::require_allowed_size(part.len() as u64)?;
        let (access, flags) =
            (ProtFlags::READ | ProtFlags::EXEC, MapFlags::PRIVATE | MapFlags::FIXED);
        // SAFETY: the range lies in this mapping and is readable. Nobody else can change the file.
        unsafe {
            file.write_all(std::slice::from_raw_parts(address.cast(), part.len()))?;
            mmap(address, part.len(), access, flags, &file, 0)?;
        }
        Ok(())
    }

    fn protect(&mut self, part: &Range<usize>, access: MprotectFlags) -> io::Result<()> {
        // Linux takes an empty range, but QEMU does not.
        if part.is_empty() {
            return Ok(());
        }
        // SAFETY: the range lies in this mapping.
        Ok(unsafe { mprotect(self.address(part), part.len(), access) }?)
    }

    fn address(&self, part: &Range<usize>) -> *mut c_void {
        assert!(part.start <= part.end && part.end <= self.length());
        debug_assert!(part.start.is_multiple_of(page_size()));
        (self.start() + part.start) as *mut c_void
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        SPLITTING_GUARDS.fetch_sub(self.splitting_guards, Ordering::Relaxed);
    }
}
