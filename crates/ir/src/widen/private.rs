//! Accesses to the interleaved frame.

use super::Widener;
use super::values::Part;
use crate::analysis::{Address, Arithmetic};
use crate::*;

/// Up to this many elements, looking at each of them beats a gather.
const MAX_SELECTED: u32 = 16;

impl Widener<'_, '_> {
    pub(super) fn load_private(&mut self, value: Value, access: Access) {
        let (pointer, element) = (self.source[value].args[0], self.source[value].ty);
        let (ty, wide) = (self.vector_type(element), Access { array: None, ..access });
        self.define_parts(value, |this, part| {
            if let Some(choices) = this.choices(pointer, access, element, part) {
                let nothing = this.b.int(ty, 0);
                return choices.into_iter().fold(nothing, |others, (place, chosen)| {
                    let element = this.b.load(ty, wide, place);
                    this.b.select(chosen, element, others)
                });
            }
            let place = this.private_place(pointer, element.bytes(), part);
            let gathers = this.b.ty(place).is_vector();
            if gathers {
                this.remark("a private array is gathered, as work-items use different indices");
            }
            this.masked_load(ty, wide, place, this.part_mask(part).filter(|_| gathers))
        });
    }

    pub(super) fn store_private(&mut self, pointer: Value, value: Value, access: Access) {
        let root = Address::new(self.source, pointer, Arithmetic::Modular).root;
        let offset = self.source.constant(root).map_or(0, |offset| offset.max(0) as u64);
        let whole = offset >= self.free_private() && !self.shape(pointer).per_row;
        let (element, wide) = (self.source[value].ty, Access { array: None, ..access });
        for part in self.parts(true) {
            let (vector, mask) = (self.vector(value, part), self.part_mask(part));
            if let Some(choices) = self.choices(pointer, access, element, part) {
                for (place, chosen) in choices {
                    let chosen = mask.map_or(chosen, |mask| self.b.both(mask, chosen));
                    self.blend(wide, place, vector, Some(chosen));
                }
                continue;
            }
            let place = self.private_place(pointer, element.bytes(), part);
            if self.b.ty(place).is_vector() {
                self.remark("a private array is scattered to, as work-items use different indices");
                self.scatter(wide, place, vector, mask);
            } else {
                self.blend(wide, place, vector, mask.filter(|_| !whole));
            }
        }
    }

    /// No other thread sees the frame, and a later load cannot forward from a masked store.
    fn blend(&mut self, access: Access, place: Value, mut vector: Value, mask: Option<Value>) {
        if let Some(mask) = mask {
            let old = self.b.load(self.b.ty(vector), access, place);
            vector = self.b.select(mask, vector, old);
        }
        self.b.store(access, place, vector);
    }

    /// For lanes that index a short array differently: each element, and the lanes that mean it.
    fn choices(
        &mut self,
        pointer: Value,
        access: Access,
        element: Type,
        part: Part,
    ) -> Option<Vec<(Value, Value)>> {
        let ((start, bytes), size) = (access.array?, element.bytes());
        if self.lanes(pointer).is_uniform() || bytes / size > MAX_SELECTED {
            return None;
        }
        let (frame, offsets) = (self.start.frames[part.index], self.private_offsets(pointer, part));
        let choice = |offset: u32| {
            let place = self.b.offset(frame, i64::from(offset) * i64::from(self.tile.lanes));
            (place, self.b.compare_with(Compare::Eq, offsets, offset.into()))
        };
        Some((start..start + bytes).step_by(size as usize).map(choice).collect())
    }
}
