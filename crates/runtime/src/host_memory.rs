//! Host memory for buffers and shared allocations: from the heap when small, and in huge pages
//! when large.

use crate::device::{Allocation, HostAddress};
use crate::{Result, ensure, error};
use sorrel_protocol::abi::ALIGNMENT;
use sorrel_sys::process::{PerProcess, lock};
use std::alloc::Layout;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;

/// Readable bytes after each allocation, for a vector load that is only partly in use.
const SLACK: usize = 256;

/// Huge pages would put the same index of every buffer in the same cache set. Each large
/// allocation starts at another multiple of this, which is odd in units of [`ALIGNMENT`].
const STAGGER: usize = PAGE + 5 * ALIGNMENT;
const STAGGER_STEPS: usize = 16;

/// Array libraries make and release a buffer for each intermediate result, and fresh pages cost
/// more than the kernel that fills them. So freed mappings wait for reuse, up to these sizes.
const SPARE_BYTES_EACH: usize = 34 << 20;
const SPARE_BYTES: usize = 128 << 20;

/// The oldest first.
static SPARES: PerProcess<Mutex<VecDeque<Mapping>>> = PerProcess::new();

/// An aligned block of the process's own memory, with unspecified contents.
#[derive(Debug)]
pub struct HostMemory {
    address: usize,
    /// Absent for a block from the heap.
    mapping: Option<Mapping>,
    layout: Layout,
}

/// Anonymous memory whose usable part starts on a huge page.
#[derive(Debug)]
struct Mapping {
    start: usize,
    usable: usize,
}

impl HostMemory {
    /// `alignment` is zero, or a power of two up to a huge page. The block is aligned to at least
    /// [`ALIGNMENT`].
    pub fn new(size: u64, alignment: u64) -> Result<Self> {
        static MAPPED: AtomicUsize = AtomicUsize::new(0);
        let alignment = (alignment as usize).max(ALIGNMENT);
        let layout = Layout::from_size_align((size as usize).saturating_add(SLACK), alignment)
            .map_err(|_| error!(OutOfHostMemory, "{size} bytes exceed the address space"))?;
        if layout.size() < HUGE_PAGE / 2 {
            // SAFETY: the size is at least `SLACK`, so it is not zero.
            let address = unsafe { std::alloc::alloc(layout) } as usize;
            ensure!(address != 0, OutOfHostMemory, "the system refused {size} bytes of memory");
            return Ok(Self { address, mapping: None, layout });
        }
        let needed = layout.size() + STAGGER_STEPS * STAGGER;
        let mapping = Mapping::obtain(needed).map_err(|cause| {
            error!(OutOfHostMemory, "the system refused {size} bytes of memory: {cause}")
        })?;
        let step = MAPPED.fetch_add(1, Ordering::Relaxed) % STAGGER_STEPS;
        let address = mapping.base() + step * STAGGER / alignment * alignment;
        Ok(Self { address, mapping: Some(mapping), layout })
    }
}

impl Allocation for HostMemory {
    fn host_address(&self) -> Option<HostAddress> {
        Some(HostAddress::of(self.address as *const u8))
    }

    fn starts_zeroed(&self) -> bool {
        true
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        match self.mapping.take() {
            Some(mapping) => mapping.spare(),
            // SAFETY: `new` allocated this address with this layout.
            None => unsafe { std::alloc::dealloc(self.address as *mut u8, self.layout) },
        }
    }
}

impl Mapping {
    fn obtain(bytes: usize) -> std::io::Result<Self> {
        let mut spares = lock(SPARES.get(Mutex::default));
        let fits =
            |spare: &Self| (bytes..=bytes + bytes / 4 + HUGE_PAGE / 2).contains(&spare.usable);
        if let Some(spare) = spares.iter().rposition(fits).and_then(|index| spares.remove(index)) {
            return Ok(spare);
        }
        Self::new(bytes).or_else(|_| {
            spares.clear();
            Self::new(bytes)
        })
    }

    fn new(bytes: usize) -> std::io::Result<Self> {
        // A last huge page is worth its memory only if at least half of it is in use.
        let huge = (bytes + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE;
        let usable = bytes.max(huge);
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping touches no existing memory.
        let start = unsafe {
            libc::mmap(std::ptr::null_mut(), usable + HUGE_PAGE, protection, flags, -1, 0)
        };
        if start == libc::MAP_FAILED {
            return Err(std::io::Error::last_os_error());
        }
        let mapping = Self { start: start as usize, usable };
        // SAFETY: the range lies in the new mapping. A refusal only means small pages.
        unsafe { libc::madvise(mapping.base() as *mut _, huge, libc::MADV_HUGEPAGE) };
        Ok(mapping)
    }

    fn base(&self) -> usize {
        self.start.next_multiple_of(HUGE_PAGE)
    }

    fn spare(self) {
        if self.usable > SPARE_BYTES_EACH {
            return;
        }
        let mut spares = lock(SPARES.get(Mutex::default));
        spares.push_back(self);
        while spares.iter().map(|spare| spare.usable).sum::<usize>() > SPARE_BYTES {
            spares.pop_front();
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: `new` made this mapping, and nothing else unmaps it.
        unsafe { libc::munmap(self.start as *mut _, self.usable + HUGE_PAGE) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn live_blocks_are_aligned_whole_and_apart() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut live: Vec<(HostMemory, u64)> = Vec::new();
        for _ in 0..500 {
            let (size, alignment) = (random.u64(1..6 << 20), 1 << random.u32(0..=21));
            let block = HostMemory::new(size, alignment).unwrap();
            let (start, end) = (block.address as u64, block.address as u64 + size + SLACK as u64);
            assert!(start.is_multiple_of(alignment.max(ALIGNMENT as u64)));
            assert!(block.mapping.as_ref().is_none_or(|it| end as usize <= it.base() + it.usable));
            assert!(
                live.iter()
                    .all(|(other, its_end)| end <= other.address as u64 || *its_end <= start)
            );
            live.push((block, end));
            live.retain(|_| random.u8(0..8) > 0);
        }
    }
}
