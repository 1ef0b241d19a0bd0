//! Anonymous pages, for code and for threads' working memory.

use std::io;
use std::ops::Range;

pub const PAGE: usize = 4096;

/// Zeroed pages that take memory only once they are touched.
#[derive(Debug)]
pub struct Mapping {
    start: usize,
    length: usize,
}

impl Mapping {
    pub fn new(length: usize) -> io::Result<Self> {
        let length = length.max(1);
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping touches no existing memory.
        match unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Self { start: start as usize, length }),
        }
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn length(&self) -> usize {
        self.length
    }

    /// `part` is in bytes from the start, and begins on a page.
    pub fn protect(&mut self, part: Range<usize>, protection: libc::c_int) -> io::Result<()> {
        assert!(part.end <= self.length);
        // SAFETY: the range lies in this mapping, which hands out no references.
        match unsafe { libc::mprotect((self.start + part.start) as *mut _, part.len(), protection) }
        {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: `new` made this mapping, and nothing else unmaps it.
        unsafe { libc::munmap(self.start as *mut _, self.length) };
    }
}
