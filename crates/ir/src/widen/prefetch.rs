//! Prefetches, one for each cache line of a tile.
//!
//! Beside those that the source asks for, two come from the tiling. A two-dimensional group reads
//! short pieces of many rows, and a loop over the grid reads short pieces far apart. Either way the
//! next tile wants the memory just to the right, and the processor's prefetcher does not see that.

use super::Widener;
use crate::analysis::{Address, Arithmetic};
use crate::tuning::CACHE_LINE_BYTES;
use crate::tuning::widening::PREFETCH_RIGHT_BYTES;
use crate::{Access, Op, Space, Type, Value};

const LINE: i64 = CACHE_LINE_BYTES as i64;

impl Widener<'_, '_> {
    /// Prefetches at a distance from a pointer, unless its lanes are far apart.
    pub(super) fn prefetch_at(&mut self, pointer: Value, distance: Value, writes: bool) {
        let Some(stride @ 0..=LINE) = self.lanes(pointer).likely_stride() else { return };
        if !self.lanes(distance).is_uniform() {
            return;
        }
        for part in self.parts(self.shape(pointer).per_row) {
            let first = match self.lanes(pointer).has_base() {
                true => Some(self.part_base(pointer, part)),
                false => self.check_stride(pointer, stride, part).map(|(_, first)| first),
            };
            if let Some(first) = first {
                let distance = self.base(distance, part.row);
                self.prefetch_lines(first, stride, distance, writes);
            }
        }
    }

    /// Takes a contiguous access from `first` on, which is the first lane of a part of `pointer`.
    pub(super) fn prefetch_right(
        &mut self,
        pointer: Value,
        access: Access,
        first: Value,
        stride: i64,
        writes: bool,
    ) {
        let innermost = self.divergence.cfg.loops(self.block).next();
        let ragged = innermost.map(|header| self.divergence.arrivals[header].divergent_loop);
        let wanted = match self.context.facts.short_rows {
            true => ragged != Some(false),
            false => ragged == Some(true) && self.lanes(pointer).has_base(),
        };
        if wanted && access.space == Space::Global && stride > 0 {
            let distance =
                self.b.i64((stride * i64::from(self.tile.span())).max(PREFETCH_RIGHT_BYTES));
            self.prefetch_lines(first, stride, distance, writes);
        }
    }

    fn prefetch_lines(&mut self, first: Value, stride: i64, distance: Value, writes: bool) {
        let start = Address::new(self.b.function, first, Arithmetic::Modular);
        for offset in (0..(stride * i64::from(self.tile.lanes)).max(1)).step_by(LINE as usize) {
            let line = (start.constant + offset).div_euclid(LINE);
            if self.prefetched.insert((
                self.b.block,
                [start.root, distance],
                start.terms.to_vec(),
                line,
            )) {
                let ahead = self.b.index(first, distance, 1);
                let ahead = self.b.offset(ahead, offset);
                self.b.emit(Op::Prefetch { writes }, Type::VOID, &[ahead]);
            }
        }
    }
}
