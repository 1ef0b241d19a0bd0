//! Accesses to the interleaved frame.

use super::Widener;
use super::values::Part;
use crate::analysis::{Address, Arithmetic};
use crate::tuning::widening::MAX_SELECTED_ELEMENTS;
use crate::{Access, Compare, Type, Value};

impl Widener<'_, '_> {
    pub(super) fn load_private(&mut self, value: Value, access: Access) {
        let (pointer, element) = (self.source[value].args[0], self.source[value].ty);
        let (ty, wide) = (self.vector_type(element), Access { array: None, ..access });
        self.define_parts(value, |this, part| {
            if let Some(choices) = this.choices(pointer, access, element, part) {
                let nothing = this.b.int(ty, 0);
                return choices.into_iter().fold(nothing, |others, (ptr, chosen)| {
                    let element = this.b.load(ty, wide, ptr);
                    this.b.select(chosen, element, others)
                });
            }
            let ptr = this.private_address(pointer, element.bytes(), part);
            let gathers = this.b.ty(ptr).is_vector();
            if gathers {
                this.remark("a private array is gathered, as work-items use different indices");
            }
            this.load_lanes(ty, wide, ptr, this.part_mask(part).filter(|_| gathers), false)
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
                for (ptr, chosen) in choices {
                    let chosen = mask.map_or(chosen, |mask| self.b.both(mask, chosen));
                    self.blend(wide, ptr, vector, Some(chosen));
                }
                continue;
            }
            let ptr = self.private_address(pointer, element.bytes(), part);
            if self.b.ty(ptr).is_vector() {
                self.remark("a private array is scattered to, as work-items use different indices");
                self.scatter(wide, ptr, vector, mask, false);
            } else {
                self.blend(wide, ptr, vector, mask.filter(|_| !whole));
            }
        }
    }

    /// No other thread sees the frame, and a later load cannot forward from a masked store.
    fn blend(&mut self, access: Access, ptr: Value, mut vector: Value, mask: Option<Value>) {
        if let Some(mask) = mask {
            let old = self.b.load(self.b.ty(vector), access, ptr);
            vector = self.b.select(mask, vector, old);
        }
        self.b.store(access, ptr, vector);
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
        if self.lanes(pointer).is_uniform() || bytes / size > MAX_SELECTED_ELEMENTS {
            return None;
        }
        let (frame, offsets) =
            (self.inputs.frames[part.index], self.private_offsets(pointer, part));
        let choice = |offset: u32| {
            let ptr = self.b.offset(frame, i64::from(offset) * i64::from(self.tile.lanes));
            (ptr, self.b.compare_with(Compare::Eq, offsets, offset.into()))
        };
        Some((start..start + bytes).step_by(size as usize).map(choice).collect())
    }
}
