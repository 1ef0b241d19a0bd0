//! Loads: the cheapest form that the lanes' addresses allow.

use super::Widener;
use super::memory::LaneAccess;
use super::transpose::resize;
use crate::analysis::Lanes;
use crate::{Access, Binary, Cast, Flow, Op, Type, Value, Values};

impl Widener<'_, '_> {
    pub(super) fn load(&mut self, window: &[Value], request: LaneAccess) {
        let LaneAccess { pointer, element, access, .. } = request;
        if self.lanes(pointer).is_uniform() && window.len() == 1 {
            let per_row = self.shape(pointer).per_row;
            return self.define_parts(window[0], |this, part| {
                let (ptr, active) = (this.base(pointer, part.row), this.row_is_active(part.row));
                let ptr = this.or_dummy(ptr, active.filter(|_| per_row));
                this.b.load(element, access, ptr)
            });
        }
        if let Some(rows) = self.rows_as_fields(request) {
            let columns: Vec<Vec<Value>> =
                self.parts(false).map(|part| self.load_part(LaneAccess { part, ..rows })).collect();
            return self.define_vectors(window[0], |_, part| {
                columns[part.column as usize][part.row as usize]
            });
        }
        let per_row = window.iter().any(|&member| self.shape(member).per_row);
        let is_bundled = self.bundles.of(window[0]).is_some();
        let parts = self.parts(per_row);
        let load = |part| {
            let fields = self.load_part(LaneAccess { part, ..request });
            if is_bundled { self.memory_order(&fields) } else { fields }
        };
        let loaded: Vec<Vec<Value>> = parts.map(load).collect();
        for (field, &member) in window.iter().enumerate() {
            let ty = self.source[member].ty;
            self.define_vectors(member, |this, part| {
                this.b.reinterpret(loaded[part.index][field], ty)
            });
        }
    }

    fn load_part(&mut self, request: LaneAccess) -> Vec<Value> {
        if let Some(packed) = request.packed() {
            let words = self.load_part(packed);
            return self.unpack(&words, request.element);
        }
        let LaneAccess { pointer, part, shift, .. } = request;
        let usable = |stride: i64| request.pitch(stride).is_some() || request.is_reversed(stride);
        match self.lanes(pointer) {
            Lanes::Linear { stride, .. } if usable(stride) => {
                let first = self.part_base(pointer, part);
                let first = self.b.offset(first, shift);
                self.load_run(request, first, stride)
            }
            Lanes::Likely(stride) if stride == 0 || usable(stride) => {
                let Some((holds, first)) = self.check_stride(pointer, stride, part) else {
                    return self.gather(request);
                };
                self.remark("a load is checked for contiguous lanes, and gathered if they are not");
                let first = self.b.offset(first, shift);
                let count = request.count as usize;
                // Whichever order is not wanted afterwards is dead code.
                let mut fields = self.either(holds, Some(true), |this, holds| {
                    let mut fields = match holds {
                        true => this.load_run(request, first, stride),
                        false => this.load_per_lane(LaneAccess { is_rare: true, ..request }),
                    };
                    if count > 1 && count.is_power_of_two() {
                        fields.extend(this.memory_order(&fields));
                    }
                    fields
                });
                if fields.len() > count {
                    let vectors = fields.split_off(count);
                    self.transposed.insert(fields.clone(), vectors);
                }
                fields
            }
            _ => self.gather(request),
        }
    }

    fn gather(&mut self, request: LaneAccess) -> Vec<Value> {
        self.remark(match request.count {
            1 => "a load is a gather, as neighbouring work-items read far apart",
            _ => "loads are done lane by lane and transposed, as neighbouring work-items read far apart",
        });
        self.load_per_lane(request)
    }

    fn load_run(&mut self, request: LaneAccess, first: Value, stride: i64) -> Vec<Value> {
        let LaneAccess { element, count, access, .. } = request;
        let (lanes, bytes, mask) =
            (self.tile.lanes, i64::from(element.bytes()), self.part_mask(request.part));
        let ty = element.times(lanes);
        self.prefetch_right(request.pointer, access, first, stride, false);
        if stride == 0 {
            let active = mask.filter(|_| self.tile.parts() > 1).map(|mask| self.b.any(mask));
            let first = self.or_dummy(first, active);
            let field = |field: u32| {
                let ptr = self.b.offset(first, bytes * i64::from(field));
                let value = self.b.load(element, access, ptr);
                self.b.splat(value, lanes)
            };
            return (0..count).map(field).collect();
        }
        let Some(pitch) = request.pitch(stride) else {
            let (lowest, mask) = (
                self.b.offset(first, stride * i64::from(lanes - 1)),
                mask.map(|mask| self.reverse(mask)),
            );
            let vector = self.masked_load(ty, access, lowest, mask);
            return vec![self.reverse(vector)];
        };
        let vectors = self.if_all_active(mask, element, false, |this, mask| {
            let vector = |index: u32| {
                // The last lane's unused fields may lie past the buffer's end.
                let beyond = ((index + 1) * lanes).saturating_sub((lanes - 1) * pitch + count);
                let back = if mask.is_none() { beyond } else { 0 };
                let ptr =
                    this.b.offset(first, bytes * (i64::from(index * lanes) - i64::from(back)));
                let mask = this.element_mask(mask, index, pitch, count);
                let vector = this.masked_load(ty, access, ptr, mask);
                this.b.shuffle(vector, vector, lanes, |lane| (lane + back) % lanes)
            };
            (0..pitch).map(vector).collect()
        });
        // Gaps would only be moved from block to block.
        let block = if pitch == count { self.block_length(element, count) } else { lanes };
        let pieces = match mask {
            None if block < lanes => self.load_pieces(request, first, lanes * count, block),
            _ => resize(self.b, vectors.clone(), block),
        };
        self.fields(&pieces, vectors)[..count as usize].to_vec()
    }

    /// Loads put pieces into their blocks for nothing, where shuffles would have to move them there.
    fn load_pieces(
        &mut self,
        request: LaneAccess,
        first: Value,
        length: u32,
        block: u32,
    ) -> Vec<Value> {
        let piece = |start: u32| {
            let ptr = self.b.offset(first, (start * request.element.bytes()).into());
            self.b.load(request.element.times(block), request.access, ptr)
        };
        (0..length).step_by(block as usize).map(piece).collect()
    }

    pub(super) fn masked_load(
        &mut self,
        ty: Type,
        access: Access,
        ptr: Value,
        mask: Option<Value>,
    ) -> Value {
        let native = self.context.target.gathers && ty.bytes() >= 4;
        if self.b.ty(ptr).is_vector() && !native {
            let ptr = self.or_dummy(ptr, mask);
            return self.b.load(ty, access, ptr);
        }
        let args: Values = [ptr].into_iter().chain(mask).collect();
        self.b.emit(Op::Load(access), ty, &args)
    }

    /// Takes a vector of pointers. What inactive lanes get is undefined.
    pub(super) fn load_lanes(
        &mut self,
        ty: Type,
        access: Access,
        pointers: Value,
        mask: Option<Value>,
        is_rare: bool,
    ) -> Value {
        match self.spells_out_gathers() && !is_rare && self.b.ty(pointers).is_vector() {
            true => self.gather_by_lanes(ty, access, pointers, mask),
            false => self.masked_load(ty, access, pointers, mask),
        }
    }

    fn load_per_lane(&mut self, request: LaneAccess) -> Vec<Value> {
        let LaneAccess { pointer, shift, element, count, access, part, is_rare } = request;
        let (lanes, mask) = (self.tile.lanes, self.part_mask(part));
        if element.bytes() * count < 4
            && (count > 1 || is_rare || !self.spells_out_gathers())
            && self.context.target.gathers
            && let Some(offsets) = self.byte_offsets(pointer, part)
        {
            return self.gather_narrow(request, offsets);
        }
        if count == 1 {
            let pointers = self.pointers(pointer, part, shift);
            return vec![self.load_lanes(element.times(lanes), access, pointers, mask, is_rare)];
        }
        if count > lanes {
            let rest = LaneAccess {
                shift: shift + i64::from(lanes * element.bytes()),
                count: count - lanes,
                ..request
            };
            return [
                self.load_per_lane(LaneAccess { count: lanes, ..request }),
                self.load_per_lane(rest),
            ]
            .concat();
        }
        let padded = count.next_power_of_two();
        let ptrs = self.lane_pointers(pointer, part, shift, is_rare);
        let row = |&ptr: &Value| {
            let row = self.b.load(element.times(count), access, ptr);
            self.b.shuffle(row, row, padded, |field| field.min(count - 1))
        };
        let rows: Vec<Value> = ptrs.iter().map(row).collect();
        let (vectors, block) =
            (resize(self.b, rows.clone(), lanes), self.block_length(element, padded));
        let pieces = match count == padded && count > block {
            true => {
                ptrs.iter().flat_map(|&ptr| self.load_pieces(request, ptr, count, block)).collect()
            }
            false => resize(self.b, rows, block),
        };
        self.fields(&pieces, vectors)[..count as usize].to_vec()
    }

    /// Gathers up to three bytes for each lane as a word. That is the aligned word around them, or
    /// if they straddle two it ends with them, so it touches no other page.
    fn gather_narrow(&mut self, request: LaneAccess, (base, bytes): (Value, Value)) -> Vec<Value> {
        let (lanes, length) = (self.tile.lanes, request.element.bytes() * request.count);
        // Programs cast pointers to bytes, so the stated alignment is not trusted.
        let may_straddle = length > 1;
        let base = self.b.offset(base, request.shift);
        let address = self.b.reinterpret(base, Type::I64);
        let skew = self.b.with(Binary::And, address, 3);
        let zero = self.b.i64(0);
        let back = self.b.binary(Binary::Sub, zero, skew);
        let base = self.b.index(base, back, 1);
        let skew = self.b.cast(Cast::Trunc, skew, Type::I32);
        let skew = self.b.splat(skew, lanes);
        let bytes = self.b.add(bytes, skew);
        let mut within = self.b.with(Binary::And, bytes, 3);
        let words = if may_straddle {
            within = self.b.with(Binary::UMin, within, (4 - length).into());
            self.b.binary(Binary::Sub, bytes, within)
        } else {
            self.b.with(Binary::And, bytes, -4)
        };
        let pointers = self.b.index(base, words, 1);
        let access = Access { align: if may_straddle { 1 } else { 4 }, ..request.access };
        let words = self.load_lanes(
            Type::I32.times(lanes),
            access,
            pointers,
            self.part_mask(request.part),
            request.is_rare,
        );
        let shift = self.b.with(Binary::Shl, within, 3);
        let shifted = self.b.binary(Binary::LShr, words, shift);
        self.b.split_bits(shifted, request.element)[..request.count as usize].to_vec()
    }
}
