//! Boxes of bytes within a linear memory.

use crate::device::Strided;
use crate::memory::HeldPlace;
use crate::{Result, ensure, error};
use std::ops::Range;

/// A box that is not empty, whose rows do not overlap, and whose end does not overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub start: u64,
    end: u64,
    /// The bytes of a row, the rows of a slice, and the slices.
    pub extent: [u64; 3],
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

/// One side of a rectangular copy, as the application gives it.
#[derive(Clone, Copy, Debug)]
pub struct Rect {
    pub origin: [u64; 3],
    /// The row and slice pitch, where 0 means as tight as the region allows.
    pub pitches: [u64; 2],
}

impl Rect {
    pub(super) fn layout(self, region: [u64; 3]) -> Result<Layout> {
        let layout = Layout::new(self.origin, region, self.pitches)?;
        ensure!(
            layout.slice_pitch.is_multiple_of(layout.row_pitch),
            InvalidValue,
            "the slice pitch {} is not a multiple of the row pitch {}",
            layout.slice_pitch,
            layout.row_pitch
        );
        Ok(layout)
    }
}

impl Layout {
    pub fn linear(start: u64, bytes: u64) -> Result<Self> {
        ensure!(bytes > 0, InvalidValue, "the size is 0");
        let end = start.checked_add(bytes);
        let end = end.ok_or_else(|| error!(InvalidValue, "{bytes} bytes from {start} overflow"))?;
        Ok(Self { start, end, extent: [bytes, 1, 1], row_pitch: bytes, slice_pitch: bytes })
    }

    pub fn new(origin: [u64; 3], extent: [u64; 3], pitches: [u64; 2]) -> Result<Self> {
        ensure!(!extent.contains(&0), InvalidValue, "the region {extent:?} is empty");
        let overflow = || error!(InvalidValue, "the region {extent:?} at {origin:?} overflows");
        let pitch = |given: u64, least: u64, name: &str| {
            let fits = given == 0 || given >= least;
            ensure!(
                fits,
                InvalidValue,
                "the {name} pitch {given} is under the region's {least} bytes"
            );
            Ok(given.max(least))
        };
        let row_pitch = pitch(pitches[0], extent[0], "row")?;
        let slice = row_pitch.checked_mul(extent[1]).ok_or_else(overflow)?;
        let slice_pitch = pitch(pitches[1], slice, "slice")?;
        let offset = |[x, y, z]: [u64; 3]| {
            z.checked_mul(slice_pitch)?.checked_add(y.checked_mul(row_pitch)?)?.checked_add(x)
        };
        let start = offset(origin).ok_or_else(overflow)?;
        let length = offset([extent[0], extent[1] - 1, extent[2] - 1]);
        let end = length.and_then(|length| start.checked_add(length)).ok_or_else(overflow)?;
        Ok(Self { start, end, extent, row_pitch, slice_pitch })
    }

    /// From the first byte to the last, with the gaps between rows.
    pub fn span(&self) -> Range<u64> {
        self.start..self.end
    }

    pub fn bytes(&self) -> u64 {
        self.extent.iter().product()
    }

    pub fn is_contiguous(&self) -> bool {
        self.bytes() == self.end - self.start
    }

    /// The same box, in a memory that starts at its first byte.
    pub fn without_offset(self) -> Self {
        Self { start: 0, end: self.end - self.start, ..self }
    }

    /// The box in a memory that starts at `base`.
    pub fn at(&self, base: HeldPlace) -> Strided<HeldPlace> {
        let (row_pitch, slice_pitch) = (self.row_pitch, self.slice_pitch);
        Strided { start: base.offset(self.start), row_pitch, slice_pitch }
    }

    /// The first address of each row, from low to high.
    pub fn rows(self, base: u64) -> impl Iterator<Item = u64> {
        (0..self.extent[2]).flat_map(move |slice| {
            let first = base + self.start + slice * self.slice_pitch;
            (0..self.extent[1]).map(move |row| first + row * self.row_pitch)
        })
    }

    /// Whether two boxes, in memories that start at these addresses, share a byte.
    pub fn overlaps(self, base: u64, other: Self, other_base: u64) -> bool {
        if base + self.end <= other_base + other.start
            || other_base + other.end <= base + self.start
        {
            return false;
        }
        let mut others = other.rows(other_base).peekable();
        self.rows(base).any(|row| {
            while others.next_if(|&start| start + other.extent[0] <= row).is_some() {}
            others.peek().is_some_and(|&start| start < row + self.extent[0])
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Layout;
    use std::collections::HashSet;

    #[test]
    fn overlap_agrees_with_listing_the_bytes() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let extent = [0; 3].map(|_| random.u64(1..4));
            let [first, second] = [0; 2].map(|_| {
                let row = extent[0] + random.u64(0..5);
                let pitches = [row, row * (extent[1] + random.u64(0..3))];
                Layout::new([0; 3].map(|_| random.u64(0..3)), extent, pitches).unwrap()
            });
            let bytes = |layout: Layout| -> HashSet<u64> {
                layout.rows(0).flat_map(|row| row..row + extent[0]).collect()
            };
            assert_eq!(first.overlaps(0, second, 0), !bytes(first).is_disjoint(&bytes(second)));
        }
    }
}
