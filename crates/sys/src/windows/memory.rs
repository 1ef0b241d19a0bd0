//! Pages of memory: for buffers, stacks and generated code.

use super::{checked, file};
use memmap2::MmapOptions;
use std::ffi::c_void;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use windows_sys::Win32::System::Diagnostics::Debug::FlushInstructionCache;
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_EXECUTE_READ, PAGE_NOACCESS, PAGE_READONLY,
    PAGE_READWRITE, VirtualAlloc, VirtualFree, VirtualProtect,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

pub fn page_size() -> usize {
    4096
}

/// Huge pages need a privilege here, and are never paged out.
pub fn huge_page_size() -> Option<usize> {
    None
}

/// Maps a private file of exactly `count` words for as long as the process lives. All that map it
/// see each other's changes.
pub fn shared_words(path: &Path, count: usize) -> io::Result<&'static [AtomicU64]> {
    let file = file::private_options().read(true).write(true).open(path)?;
    let pages = std::mem::ManuallyDrop::new(match file.metadata()? {
        status if file::is_trusted(&status) && status.len() == 8 * count as u64 => {
            MmapOptions::new().map_raw(&file)?
        }
        _ => return Err(io::ErrorKind::InvalidData.into()),
    });
    // SAFETY: the pages hold that many words and are never unmapped, and atomics may be shared.
    Ok(unsafe { std::slice::from_raw_parts(pages.as_mut_ptr().cast(), count) })
}

/// Zeroed pages that take memory only once they are touched. It hands out no references.
///
/// Each `part` below is in bytes from the start, and begins on a page.
#[derive(Debug)]
pub struct Mapping {
    start: usize,
    length: usize,
}

impl Mapping {
    /// The system refuses what its memory and its paging file could not supply.
    pub fn new(length: usize) -> io::Result<Self> {
        let kind = MEM_RESERVE | MEM_COMMIT;
        // SAFETY: the system chooses the place.
        match unsafe { VirtualAlloc(std::ptr::null(), length.max(1), kind, PAGE_READWRITE) } {
            start if start.is_null() => Err(io::Error::last_os_error()),
            start => Ok(Self { start: start as usize, length }),
        }
    }

    /// As [`Self::new`]: every page that may be touched counts against the paging file. In return,
    /// a stack in these pages needs no probes.
    pub fn sparse(length: usize) -> io::Result<Self> {
        Self::new(length)
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// A hint, which this system ignores.
    pub fn use_huge_pages(&self, _part: Range<usize>, _wanted: bool) {}

    /// Makes any access to these pages fault.
    pub fn guard(&mut self, part: Range<usize>) -> io::Result<()> {
        self.protect(&part, PAGE_NOACCESS)
    }

    pub fn make_read_only(&mut self, part: Range<usize>) -> io::Result<()> {
        self.protect(&part, PAGE_READONLY)
    }

    /// Makes whole pages executable and no longer writable. Under Control Flow Guard, that also
    /// makes each address in them one that may be called.
    pub fn make_executable(&mut self, part: Range<usize>) -> io::Result<()> {
        self.protect(&part, PAGE_EXECUTE_READ)?;
        let address = self.address(&part);
        // SAFETY: the range lies in this mapping.
        checked(unsafe { FlushInstructionCache(GetCurrentProcess(), address, part.len()) })
    }

    fn protect(&mut self, part: &Range<usize>, access: u32) -> io::Result<()> {
        if part.is_empty() {
            return Ok(());
        }
        // SAFETY: the range lies in this mapping, and the old access goes to a local.
        checked(unsafe { VirtualProtect(self.address(part), part.len(), access, &mut 0) })
    }

    fn address(&self, part: &Range<usize>) -> *mut c_void {
        assert!(part.start <= part.end && part.end <= self.length);
        (self.start + part.start) as *mut c_void
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: `new` got this address, and nothing refers to the pages.
        unsafe { VirtualFree(self.start as *mut c_void, 0, MEM_RELEASE) };
    }
}
