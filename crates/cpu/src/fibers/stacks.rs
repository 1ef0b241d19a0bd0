//! The stacks of one thread's fibers.
//!
//! From low addresses to high, each has a guard page, headroom for the application's signal handlers,
//! and the bytes that the compiler counted. Only the pages that are touched take memory.

use crate::arch::CACHE_LINE;
use crate::tuning::STACK_HEADROOM;
use sorrel_sys::memory::{Mapping, page_size};
use std::io;

/// Stacks come in multiples of this, so that one set of them serves most kernels.
const GRANULE: usize = 64 << 10;

/// The tops are spread over this many cache lines, since whole pages apart they would all share one
/// set of the cache.
const TOP_LINES: usize = 48;

pub struct Stacks {
    mapping: Mapping,
    /// The bytes from one stack to the next.
    stride: usize,
    /// What a kernel may use of each.
    usable: usize,
}

impl Stacks {
    /// Where address space is short, the stacks go without headroom.
    pub fn new(count: usize, bytes: usize) -> io::Result<Self> {
        let page = page_size();
        let bytes = bytes.min(1 << 48);
        let map = |usable: usize, headroom: usize| -> io::Result<Self> {
            let stride = (usable + TOP_LINES * CACHE_LINE + headroom).next_multiple_of(page) + page;
            let mut mapping = Mapping::sparse(stride.saturating_mul(count))?;
            (0..count)
                .try_for_each(|index| mapping.guard(index * stride..index * stride + page))?;
            Ok(Self { mapping, stride, usable })
        };
        map(bytes.next_multiple_of(GRANULE), STACK_HEADROOM).or_else(|_| map(bytes, 0))
    }

    pub fn holds(&self, count: usize, bytes: usize) -> bool {
        bytes <= self.usable && count <= self.mapping.length() / self.stride
    }

    /// The end of a stack, which is aligned to a cache line.
    pub fn top(&self, index: usize) -> *mut u8 {
        let end = self.mapping.start() + (index + 1) * self.stride;
        (end - index % TOP_LINES * CACHE_LINE) as *mut u8
    }
}
