//! All that the crate knows about the x86-64 instruction set. The rest of it sees this module as
//! `arch`, so another instruction set is another folder with the same items.

pub mod processor;
pub mod relocation;
pub mod stack;

use std::arch::asm;
use std::arch::x86_64::{__cpuid, __m128i, _mm_sfence, _mm_stream_si128};

/// The bytes that [`stream_line`] writes.
pub const CACHE_LINE: usize = 64;

pub fn processor_name() -> String {
    let leaves = (0x8000_0002..=0x8000_0004).map(__cpuid);
    text(&leaves.flat_map(|r| [r.eax, r.ebx, r.ecx, r.edx]).collect::<Vec<_>>())
}

pub fn vendor_name() -> String {
    let maker = __cpuid(0);
    text(&[maker.ebx, maker.edx, maker.ecx])
}

fn text(registers: &[u32]) -> String {
    let bytes: Vec<u8> = registers.iter().flat_map(|register| register.to_le_bytes()).collect();
    String::from_utf8_lossy(&bytes).trim_matches(['\0', ' ']).to_owned()
}

/// Starts to fetch a cache line that is about to be written.
#[inline]
pub fn prefetch_to_write<T>(place: &T) {
    // SAFETY: a prefetch has no effect on memory.
    unsafe { asm!("prefetchw [{}]", in(reg) place, options(nostack, preserves_flags, readonly)) };
}

/// Writes a line past the caches. Other threads may not see it before [`finish_streaming`].
///
/// # Safety
///
/// Both are valid for [`CACHE_LINE`] bytes, and `to` is aligned to that.
#[inline]
pub unsafe fn stream_line(from: *const u8, to: *mut u8) {
    // SAFETY: as the caller promises.
    unsafe {
        let parts = from.cast::<[__m128i; 4]>().read_unaligned();
        for (index, part) in parts.into_iter().enumerate() {
            _mm_stream_si128(to.cast::<__m128i>().add(index), part);
        }
    }
}

#[inline]
pub fn finish_streaming() {
    // SAFETY: every x86-64 processor has SSE.
    unsafe { _mm_sfence() };
}

/// Makes newly written code visible to every core. These processors do that themselves.
pub fn publish_code(_code: &[u8]) {}
