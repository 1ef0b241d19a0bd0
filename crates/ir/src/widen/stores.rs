//! Stores: the cheapest form that the lanes' addresses allow.

use super::Widener;
use super::memory::LaneAccess;
use crate::analysis::{Address, Arithmetic, Lanes};
use crate::{Access, Binary, Compare, Flow, Op, Type, Value, Values};

impl Widener<'_, '_> {
    pub(super) fn store(&mut self, values: &[Value], request: LaneAccess) {
        let pointer = request.pointer;
        let per_row = self.mask.is_some()
            || values.iter().chain([&pointer]).any(|&value| self.shape(value).per_row);
        if let (true, &[value]) = (self.lanes(pointer).is_uniform(), values) {
            return self.store_one(value, request, per_row);
        }
        if let Some(rows) = self.rows_as_fields(request) {
            for column in self.parts(false) {
                let parts = self.parts(true).filter(|part| part.column == column.column);
                let fields: Vec<Value> = parts.map(|part| self.vector(values[0], part)).collect();
                self.store_part(LaneAccess { part: column, ..rows }, &fields);
            }
            return;
        }
        for part in self.parts(per_row) {
            let field = |&value: &Value| {
                let vector = self.vector(value, part);
                self.b.reinterpret(vector, request.element)
            };
            let fields: Vec<Value> = values.iter().map(field).collect();
            self.store_part(LaneAccess { part, ..request }, &fields);
        }
    }

    /// All lanes store to one place, so any active one may win.
    fn store_one(&mut self, value: Value, request: LaneAccess, per_row: bool) {
        if self.shape(request.pointer).is_shared() {
            let (ptr, value) = (self.base(request.pointer, 0), self.first_active(value));
            return self.b.store(request.access, ptr, value);
        }
        for part in self.parts(per_row) {
            let (ptr, mask) = (self.base(request.pointer, part.row), self.part_mask(part));
            let (vector, lane) = (self.vector(value, part), self.first_lane(mask));
            let (value, active) = (self.b.extract(vector, lane), mask.map(|mask| self.b.any(mask)));
            let ptr = self.or_dummy(ptr, active);
            self.b.store(request.access, ptr, value);
        }
    }

    fn store_part(&mut self, request: LaneAccess, fields: &[Value]) {
        if let Some(packed) = request.packed() {
            let words = self.pack(fields, packed.element);
            return self.store_part(packed, &words);
        }
        let LaneAccess { pointer, part, shift, .. } = request;
        let gaps = self.context.target.mask_registers;
        let usable = |stride: i64| {
            request.pitch(stride).is_some_and(|pitch| gaps || pitch == request.count)
                || request.is_reversed(stride)
        };
        match self.lanes(pointer) {
            Lanes::Linear { stride, .. } if usable(stride) => {
                let first = self.part_base(pointer, part);
                let first = self.b.offset(first, shift);
                return self.store_run(request, fields, first, stride);
            }
            Lanes::Likely(stride) if usable(stride) => {
                if let Some((holds, first)) = self.check_stride(pointer, stride, part) {
                    self.remark(
                        "a store is checked for contiguous lanes, and scattered if they are not",
                    );
                    let first = self.b.offset(first, shift);
                    self.either(holds, Some(true), |this, holds| {
                        match holds {
                            true => this.store_run(request, fields, first, stride),
                            false => {
                                this.store_per_lane(LaneAccess { is_rare: true, ..request }, fields)
                            }
                        }
                        Vec::new()
                    });
                    return;
                }
            }
            _ => {}
        }
        self.remark("a store is done lane by lane, as neighbouring work-items write far apart");
        self.store_per_lane(request, fields);
    }

    fn store_run(&mut self, request: LaneAccess, fields: &[Value], first: Value, stride: i64) {
        let LaneAccess { element, count, access, .. } = request;
        let (lanes, mut mask) = (self.tile.lanes, self.part_mask(request.part));
        let pitch = request.pitch(stride).unwrap_or(1);
        let (first, vectors) = if stride < 0 {
            mask = mask.map(|mask| self.reverse(mask));
            (self.b.offset(first, stride * i64::from(lanes - 1)), vec![self.reverse(fields[0])])
        } else {
            let padded: Vec<Value> =
                (0..pitch as usize).map(|field| fields[field % fields.len()]).collect();
            (first, self.memory_order(&padded))
        };
        if pitch > count && mask.is_none() {
            mask = Some(self.b.int(Type::BOOL.times(lanes), -1));
        }
        let write = |this: &mut Self, mask: Option<Value>, access: Access| {
            for (index, &vector) in (0..).zip(&vectors) {
                let ptr = this.b.offset(first, (index * lanes * element.bytes()).into());
                let mask = this.element_mask(mask, index, pitch, count);
                let args: Values = [ptr, vector].into_iter().chain(mask).collect();
                this.b.emit(Op::Store(access), Type::VOID, &args);
            }
            Vec::new()
        };
        let align = (lanes * element.bytes()).min(self.context.target.vector_bits / 8);
        if mask.is_none() && align >= 16 && self.only_written(request.pointer) {
            let address = self.b.reinterpret(first, Type::I64);
            let skew = self.b.with(Binary::And, address, (align - 1).into());
            let aligned = self.b.compare_with(Compare::Eq, skew, 0);
            let bypass = self.b.binary(Binary::And, self.loop_nest().streaming(), aligned);
            let streaming = Access { align, streaming: true, ..access };
            self.either(bypass, None, |this, bypass| {
                write(this, None, if bypass { streaming } else { access })
            });
        } else {
            self.prefetch_right(request.pointer, access, first, stride, true);
            self.if_all_active(mask, element, true, |this, mask| write(this, mask, access));
        }
    }

    /// Whether a store goes to a buffer that the kernel never reads, in whole cache lines.
    fn only_written(&self, pointer: Value) -> bool {
        let root = Address::new(self.source, pointer, Arithmetic::Modular).root;
        let stride = self.lanes(pointer).likely_stride().unwrap_or(0);
        stride.saturating_mul(self.tile.span().into()) >= 32
            && matches!(self.source[root].op, Op::Argument(offset) if self.context.facts.write_only.contains(&offset))
    }

    fn store_per_lane(&mut self, request: LaneAccess, fields: &[Value]) {
        let LaneAccess { pointer, shift, element, count, access, part, is_rare } = request;
        let lanes = self.tile.lanes;
        if count == 1 {
            let pointers = self.pointers(pointer, part, shift);
            return self.scatter(access, pointers, fields[0], self.part_mask(part), is_rare);
        }
        if count > lanes {
            let rest = LaneAccess {
                shift: shift + i64::from(lanes * element.bytes()),
                count: count - lanes,
                ..request
            };
            self.store_per_lane(LaneAccess { count: lanes, ..request }, &fields[..lanes as usize]);
            return self.store_per_lane(rest, &fields[lanes as usize..]);
        }
        let padded = count.next_power_of_two();
        let all: Vec<Value> =
            (0..padded as usize).map(|field| fields[field % fields.len()]).collect();
        let vectors = self.memory_order(&all);
        for (lane, ptr) in (0..).zip(self.lane_pointers(pointer, part, shift, is_rare)) {
            let (vector, first) =
                (vectors[(lane * padded / lanes) as usize], lane * padded % lanes);
            let row = self.b.shuffle(vector, vector, count, |field| first + field);
            self.b.store(access, ptr, row);
        }
    }

    pub(super) fn scatter(
        &mut self,
        access: Access,
        pointers: Value,
        vector: Value,
        mask: Option<Value>,
        is_rare: bool,
    ) {
        if self.spells_out_gathers() && !is_rare && self.b.ty(pointers).is_vector() {
            self.scatter_by_lanes(access, pointers, vector, mask);
        } else if self.context.target.mask_registers && self.b.ty(vector).bytes() >= 4 {
            let args: Values = [pointers, vector].into_iter().chain(mask).collect();
            self.b.emit(Op::Store(access), Type::VOID, &args);
        } else {
            let pointers = self.or_dummy(pointers, mask);
            self.b.store(access, pointers, vector);
        }
    }
}
