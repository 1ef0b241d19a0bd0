//! Host memory for buffers and shared allocations: from the heap when small, and mapped when large.
//!
//! A new block reads as zeros. Fresh pages do so by themselves, and cost nothing until they are
//! touched, so only memory that is used again is cleared.

use crate::device::{Allocation, HostAddress};
use crate::tuning::{SMALLEST_MAPPED_BYTES, SPARE_BYTES, SPARE_BYTES_EACH};
use crate::{Result, ensure, error};
use sorrel_protocol::abi::ALIGNMENT;
use sorrel_sys::memory::{Mapping, huge_page_size, page_size};
use sorrel_sys::sync::Mutex;
use std::alloc::Layout;
use std::collections::VecDeque;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Readable bytes after each allocation, for a vector load that is only partly in use.
const SLACK: usize = 256;

/// Huge pages would put the same index of every buffer in the same cache set. Each large block
/// starts at another multiple of this, which is odd in units of [`ALIGNMENT`].
const STAGGER: usize = 37 * ALIGNMENT;
const STAGGER_STEPS: usize = 16;

/// A block takes at most one part in this many more memory than was asked for.
const WASTE_DIVISOR: usize = 25;

/// Freed blocks, the oldest first.
static SPARES: Mutex<VecDeque<MappedBlock>> = Mutex::new(VecDeque::new());

/// An aligned block of the process's own memory, which starts as zeros.
#[derive(Debug)]
pub struct HostMemory {
    address: usize,
    backing: Backing,
}

#[derive(Debug)]
enum Backing {
    Heap {
        start: usize,
        layout: Layout,
    },
    /// It is taken only by `drop`.
    Mapped(Option<MappedBlock>),
}

#[derive(Debug)]
struct MappedBlock {
    _mapping: Mapping,
    address: usize,
    capacity: usize,
    /// The memory that it takes once all of it has been touched.
    footprint: usize,
}

impl HostMemory {
    /// `alignment` is zero or a power of two. The block is aligned to at least [`ALIGNMENT`].
    pub fn new(size: u64, alignment: u64) -> Result<Self> {
        Self::cleared_by(size, alignment, |used| used.fill(0))
    }

    /// The same, where `clear` fills memory that has been used before with zeros.
    pub fn cleared_by(size: u64, alignment: u64, clear: impl FnOnce(&mut [u8])) -> Result<Self> {
        let alignment = (alignment as usize).max(ALIGNMENT);
        let bytes = (size as usize).saturating_add(SLACK);
        // With a small alignment this is `calloc`, which leaves fresh pages untouched.
        let layout = Layout::from_size_align(bytes.saturating_add(alignment), 1)
            .map_err(|_| error!(OutOfHostMemory, "{size} bytes exceed the address space"))?;
        if layout.size() < SMALLEST_MAPPED_BYTES {
            // SAFETY: the size is at least `SLACK`, so it is not zero.
            let start = unsafe { std::alloc::alloc_zeroed(layout) } as usize;
            ensure!(start != 0, OutOfHostMemory, "the system refused {size} bytes of memory");
            let address = start.next_multiple_of(alignment);
            return Ok(Self { address, backing: Backing::Heap { start, layout } });
        }
        let block = MappedBlock::obtain(bytes, alignment, clear).map_err(|cause| {
            error!(OutOfHostMemory, "the system refused {size} bytes of memory: {cause}")
        })?;
        Ok(Self { address: block.address, backing: Backing::Mapped(Some(block)) })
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
        match &mut self.backing {
            Backing::Mapped(block) => block.take().into_iter().for_each(MappedBlock::spare),
            // SAFETY: `new` allocated this address with this layout.
            Backing::Heap { start, layout } => unsafe {
                std::alloc::dealloc(*start as *mut u8, *layout);
            },
        }
    }
}

fn largest_footprint(bytes: usize) -> usize {
    bytes + bytes / WASTE_DIVISOR
}

impl MappedBlock {
    fn obtain(bytes: usize, alignment: usize, clear: impl FnOnce(&mut [u8])) -> io::Result<Self> {
        let fits = |spare: &Self| {
            spare.capacity >= bytes
                && spare.footprint <= largest_footprint(bytes)
                && spare.address.is_multiple_of(alignment)
        };
        let mut spares = SPARES.lock();
        let spare = spares.iter().rposition(fits).and_then(|index| spares.remove(index));
        drop(spares);
        if let Some(spare) = spare {
            // SAFETY: the block is ours alone, and holds `bytes`.
            clear(unsafe { std::slice::from_raw_parts_mut(spare.address as *mut u8, bytes) });
            return Ok(spare);
        }
        Self::new(bytes, alignment).or_else(|_| {
            SPARES.lock().clear();
            Self::new(bytes, alignment)
        })
    }

    fn new(bytes: usize, alignment: usize) -> io::Result<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let step = COUNT.fetch_add(1, Ordering::Relaxed) % STAGGER_STEPS;
        let offset = step * STAGGER / alignment * alignment;
        let (page, end) = (page_size(), offset + bytes);
        // A huge page takes its memory whole, so the last is used only if it is nearly full.
        let (boundary, huge_bytes) = match huge_page_size() {
            Some(huge) if end.next_multiple_of(huge) <= largest_footprint(bytes) => {
                (huge, end.next_multiple_of(huge))
            }
            Some(huge) if end >= huge => (huge, end / huge * huge),
            _ => (page, 0),
        };
        let (boundary, length) =
            (boundary.max(alignment), huge_bytes.max(end.next_multiple_of(page)));
        let mapping = Mapping::new(length.saturating_add(boundary))?;
        let base = mapping.start().next_multiple_of(boundary) - mapping.start();
        mapping.use_huge_pages(0..mapping.length(), false);
        mapping.use_huge_pages(base..base + huge_bytes, true);
        let untouched = if huge_bytes == 0 { offset / page * page } else { 0 };
        Ok(Self {
            address: mapping.start() + base + offset,
            capacity: length - offset,
            footprint: length - untouched,
            _mapping: mapping,
        })
    }

    fn spare(self) {
        if self.footprint > SPARE_BYTES_EACH {
            return;
        }
        let mut spares = SPARES.lock();
        spares.push_back(self);
        while spares.iter().map(|spare| spare.footprint).sum::<usize>() > SPARE_BYTES {
            spares.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{ALIGNMENT, Backing, HostMemory, SLACK};

    #[test]
    fn live_blocks_are_aligned_zeroed_tight_and_apart() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut live: Vec<(HostMemory, usize)> = Vec::new();
        for _ in 0..500 {
            // Sizes repeat, so that blocks are used again.
            let size = (random.usize(..24) << 18) + random.usize(1..20_000);
            let alignment = 1 << random.u32(0..=21).saturating_sub(random.u32(..12));
            let block = HostMemory::new(size as u64, alignment as u64).unwrap();
            let (start, end) = (block.address, block.address + size + SLACK);
            assert!(start.is_multiple_of(ALIGNMENT.max(alignment)));
            if let Backing::Mapped(Some(mapped)) = &block.backing {
                assert!(size + SLACK <= mapped.capacity);
                assert!(size < 1 << 20 || mapped.footprint <= size + size / 20);
            }
            for address in [start, start + size / 2, end - 1] {
                // SAFETY: the address lies in the block.
                assert_eq!(unsafe { (address as *mut u8).replace(0x5a) }, 0);
            }
            assert!(live.iter().all(|(other, its_end)| end <= other.address || *its_end <= start));
            live.push((block, end));
            live.retain(|_| random.u8(0..8) > 0);
        }
    }
}
