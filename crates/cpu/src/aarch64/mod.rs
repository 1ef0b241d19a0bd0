//! All that the crate knows about the AArch64 instruction set. It has the items of `x86_64`.

mod names;
pub mod processor;
pub mod relocation;
pub mod stack;

pub use names::{processor_name, vendor_name};
use std::arch::asm;

/// The bytes that [`stream_line`] writes. A few processors have longer lines, which does no harm.
pub const CACHE_LINE: usize = 64;

/// Starts to fetch a cache line that is about to be written.
#[inline]
pub fn prefetch_to_write<T>(place: &T) {
    // SAFETY: a prefetch has no effect on memory.
    unsafe {
        asm!("prfm pstl1keep, [{}]", in(reg) place, options(nostack, preserves_flags, readonly));
    }
}

/// Writes a line with the hint that it need not stay in the caches.
///
/// # Safety
///
/// Both are valid for [`CACHE_LINE`] bytes, and `to` is aligned to that.
#[inline]
pub unsafe fn stream_line(from: *const u8, to: *mut u8) {
    // SAFETY: as the caller promises.
    unsafe {
        asm!(
            "ldp q0, q1, [{from}]",
            "ldp q2, q3, [{from}, #32]",
            "stnp q0, q1, [{to}]",
            "stnp q2, q3, [{to}, #32]",
            from = in(reg) from,
            to = in(reg) to,
            out("v0") _, out("v1") _, out("v2") _, out("v3") _,
            options(nostack, preserves_flags),
        );
    }
}

/// A release orders such stores as it does any others.
#[inline]
pub fn finish_streaming() {}

/// Makes newly written code visible to every core: it leaves the data cache, and the instruction
/// caches forget these addresses. A core that runs it first clears its pipeline, in [`stack::enter`].
pub fn publish_code(code: &[u8]) {
    unsafe extern "C" {
        fn __clear_cache(start: *const u8, end: *const u8);
    }
    let range = code.as_ptr_range();
    // SAFETY: the range is mapped, and its contents stay.
    unsafe { __clear_cache(range.start, range.end) };
}
