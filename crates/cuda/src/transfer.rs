//! Copies and fills on a stream.

use crate::context::Current;
use crate::memory::Side;
use sorrel_libcuda::{Copy3d, CopySide, Handle, MEMORY_HOST, MEMORY_UNIFIED, Status};
use sorrel_runtime::device::Strided;

/// A stream whose context is current. Every method needs its addresses to be valid for their
/// extents until the stream has passed it.
pub struct Transfers<'a> {
    pub cuda: &'a Current<'a>,
    pub stream: Handle,
}

type Done = Result<(), Status>;

impl Transfers<'_> {
    /// # Safety
    ///
    /// See the type.
    pub unsafe fn copy(&self, from: Side, to: Side, bytes: u64) -> Done {
        // SAFETY: as the caller promises.
        unsafe { (self.cuda.copy)(to.unified(), from.unified(), bytes, self.stream) }.result()
    }

    /// # Safety
    ///
    /// See the type.
    pub unsafe fn copy_rect(
        &self,
        from: Strided<Side>,
        to: Strided<Side>,
        extent: [u64; 3],
    ) -> Done {
        let [width, height, depth] = extent;
        let side = |side: Strided<Side>, slice: u64| {
            let address = side.start.unified() + slice * side.slice_pitch;
            let pitch = if height > 1 || depth > 1 { side.row_pitch.max(width) } else { width };
            CopySide {
                memory_type: if side.start.is_pageable() { MEMORY_HOST } else { MEMORY_UNIFIED },
                host: address,
                device: address,
                pitch,
                height: (side.slice_pitch / pitch).max(height),
                ..CopySide::default()
            }
        };
        // CUDA counts a slice in whole rows.
        let whole =
            |box_: Strided<Side>| side(box_, 0).pitch * side(box_, 0).height == box_.slice_pitch;
        let at_once = if whole(from) && whole(to) { depth } else { 1 };
        (0..depth).step_by(at_once as usize).try_for_each(|slice| {
            let copy = Copy3d {
                from: side(from, slice),
                to: side(to, slice),
                extent: [width, height, at_once],
            };
            // SAFETY: as the caller promises.
            unsafe { (self.cuda.copy_3d)(&copy, self.stream) }.result()
        })
    }

    /// CUDA repeats at most four bytes. A longer pattern is written once, and then doubled.
    ///
    /// # Safety
    ///
    /// See the type.
    pub unsafe fn fill(&self, to: Side, bytes: u64, mut pattern: &[u8]) -> Done {
        while let (first, second) = pattern.split_at(pattern.len() / 2)
            && first == second
        {
            pattern = first;
        }
        let unit = pattern.len().min(1 << to.unified().trailing_zeros().min(2));
        // SAFETY: as the caller promises.
        unsafe {
            if unit == pattern.len() {
                return self.repeat(to, bytes, pattern);
            }
            for (offset, part) in (0..).step_by(unit).zip(pattern.chunks(unit)) {
                self.repeat(to.offset(offset), unit as u64, part)?;
            }
            doublings(pattern.len() as u64, bytes)
                .try_for_each(|(done, more)| self.copy(to, to.offset(done), more))
        }
    }

    /// Fills the first row, and doubles the rows and then the slices.
    ///
    /// # Safety
    ///
    /// See the type.
    pub unsafe fn fill_rect(&self, to: Strided<Side>, extent: [u64; 3], pattern: &[u8]) -> Done {
        let [width, height, depth] = extent;
        let moved = |bytes| to.at(to.start.offset(bytes));
        // SAFETY: each step writes a part of the box that does not overlap the part that it reads.
        unsafe {
            self.fill(to.start, width, pattern)?;
            for (done, more) in doublings(1, height) {
                self.copy_rect(to, moved(done * to.row_pitch), [width, more, 1])?;
            }
            for (done, more) in doublings(1, depth) {
                self.copy_rect(to, moved(done * to.slice_pitch), [width, height, more])?;
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// See the type. `unit` has 1, 2 or 4 bytes, and `to` is aligned to it.
    unsafe fn repeat(&self, to: Side, bytes: u64, unit: &[u8]) -> Done {
        let (cuda, stream, to) = (self.cuda, self.stream, to.unified());
        // SAFETY: as the caller promises.
        let status = unsafe {
            match *unit {
                [a, b, c, d] => {
                    (cuda.set_32)(to, u32::from_le_bytes([a, b, c, d]), bytes / 4, stream)
                }
                [a, b] => (cuda.set_16)(to, u16::from_le_bytes([a, b]), bytes / 2, stream),
                _ => (cuda.set_8)(to, unit[0], bytes, stream),
            }
        };
        status.result()
    }
}

/// The steps from `first` to `all`: how much is done, and how much more a copy of that can add.
fn doublings(first: u64, all: u64) -> impl Iterator<Item = (u64, u64)> {
    let done = std::iter::successors(Some(first), |done| Some(done * 2));
    done.take_while(move |&done| done < all).map(move |done| (done, done.min(all - done)))
}
