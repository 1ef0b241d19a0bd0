//! Host memory for buffers and shared allocations: from the heap when small, and in huge pages
//! when large.

use crate::device::Allocation;
use crate::{Result, ensure, error};
use sorrel_build::abi::ALIGNMENT;
use std::alloc::Layout;
use std::sync::atomic::{AtomicUsize, Ordering};

const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;

/// Readable bytes after each allocation, for a vector load that is only partly in use.
const SLACK: usize = 256;

/// Huge pages would put the same index of every buffer in the same cache set. Each large
/// allocation starts at another multiple of this, which is odd in units of [`ALIGNMENT`].
const STAGGER: usize = PAGE + 5 * ALIGNMENT;
const STAGGER_STEPS: usize = 16;

/// An aligned block of the process's own memory, with unspecified contents.
#[derive(Debug)]
pub struct HostMemory {
    address: usize,
    origin: Origin,
}

#[derive(Debug)]
enum Origin {
    Heap(Layout),
    Mapping { start: usize, length: usize },
}

impl HostMemory {
    /// `alignment` is zero or a power of two. The block is aligned to at least [`ALIGNMENT`].
    pub fn new(size: u64, alignment: u64) -> Result<Self> {
        let alignment = (alignment as usize).max(ALIGNMENT);
        let layout = Layout::from_size_align((size as usize).saturating_add(SLACK), alignment)
            .map_err(|_| error!(OutOfHostMemory, "{size} bytes exceed the address space"))?;
        if layout.size() >= HUGE_PAGE / 2 {
            return Self::map(layout);
        }
        // SAFETY: the size is at least `SLACK`, so it is not zero.
        let address = unsafe { std::alloc::alloc(layout) } as usize;
        ensure!(address != 0, OutOfHostMemory, "the system refused {size} bytes of memory");
        Ok(Self { address, origin: Origin::Heap(layout) })
    }

    fn map(layout: Layout) -> Result<Self> {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let step = MADE.fetch_add(1, Ordering::Relaxed) % STAGGER_STEPS;
        let stagger = step * STAGGER / layout.align() * layout.align();
        let boundary = layout.align().max(HUGE_PAGE);
        let used = stagger + layout.size();
        // A last huge page is worth its memory only if at least half of it is in use.
        let huge = (used + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE;
        let length = used.max(huge).saturating_add(boundary);
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping touches no existing memory.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, -1, 0) };
        ensure!(
            start != libc::MAP_FAILED,
            OutOfHostMemory,
            "the system refused {} bytes of memory: {}",
            layout.size() - SLACK,
            std::io::Error::last_os_error()
        );
        let base = (start as usize).next_multiple_of(boundary);
        // SAFETY: the range lies in the new mapping. A refusal only means small pages.
        unsafe { libc::madvise(base as *mut _, huge, libc::MADV_HUGEPAGE) };
        let origin = Origin::Mapping { start: start as usize, length };
        Ok(Self { address: base + stagger, origin })
    }
}

impl Allocation for HostMemory {
    fn address(&self) -> u64 {
        self.address as u64
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        match self.origin {
            // SAFETY: `new` allocated this address with this layout.
            Origin::Heap(layout) => unsafe { std::alloc::dealloc(self.address as *mut u8, layout) },
            // SAFETY: `map` made this mapping, and nothing else unmaps it.
            Origin::Mapping { start, length } => unsafe {
                libc::munmap(start as *mut _, length);
            },
        }
    }
}
