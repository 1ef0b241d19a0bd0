//! Loads and stores: the cheapest form that the lanes' addresses allow.

use super::Widener;
use super::order::packed_word;
use super::transpose::resize;
use super::values::Part;
use crate::analysis::{Address, Arithmetic, Lanes};
use crate::{Access, Binary, Cast, Compare, Flow, Op, Space, Type, Value, Values};

/// Consecutive elements that each lane accesses.
#[derive(Clone, Copy)]
struct LaneAccess {
    pointer: Value,
    /// The bytes from the pointer to the first element.
    shift: i64,
    element: Type,
    count: u32,
    access: Access,
    part: Part,
    /// This is for when a check fails, so it had better be short than fast.
    is_rare: bool,
}

impl LaneAccess {
    /// The elements from one lane to the next, if whole vectors can cover them without much waste.
    fn pitch(&self, stride: i64) -> Option<u32> {
        let bytes = i64::from(self.element.bytes());
        let pitch = u32::try_from(stride / bytes).ok().filter(|_| stride % bytes == 0)?;
        (pitch >= self.count && pitch <= (2 * self.count).clamp(4, 16)).then_some(pitch)
    }

    /// The same access to the words that narrow fields are packed into.
    fn packed(self) -> Option<Self> {
        let word = packed_word(self.element, self.count)?;
        Some(Self {
            element: word,
            count: self.element.bytes() * self.count / word.bytes(),
            ..self
        })
    }

    fn is_reversed(&self, stride: i64) -> bool {
        self.count == 1 && stride == -i64::from(self.element.bytes())
    }
}

impl Widener<'_, '_> {
    pub(super) fn access(&mut self, value: Value) {
        let inst = &self.source[value];
        let (Some(access), window) = (inst.op.access(), self.windows.at(&value)) else { return };
        let Some(position) = window.iter().position(|&member| member == value) else { return };
        let data = |member: Value| self.source[member].args.get(1).copied().unwrap_or(member);
        let element = self.source[data(window[0])].ty;
        let element = if element.is_ptr() && window.len() > 1 { Type::I64 } else { element };
        let align = window
            .iter()
            .filter_map(|&member| self.source[member].op.access())
            .map(|access| access.align)
            .min();
        let access = Access { align: align.unwrap_or(1).min(element.bytes()), ..access };
        let shift = -(position as i64) * i64::from(element.bytes());
        let request = LaneAccess {
            pointer: inst.args[0],
            shift,
            element,
            count: window.len() as u32,
            access,
            part: Part::default(),
            is_rare: false,
        };
        match (inst.op.writes(), access.space) {
            (false, Space::Private) => self.load_private(value, access),
            (true, Space::Private) => self.store_private(inst.args[0], inst.args[1], access),
            (false, _) => self.load(window, request),
            (true, _) => {
                self.store(&window.iter().map(|&member| data(member)).collect::<Vec<_>>(), request)
            }
        }
    }

    fn load(&mut self, window: &[Value], request: LaneAccess) {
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

    /// A transpose: the lanes are far apart, but each one's rows are neighbours.
    fn rows_as_fields(&self, request: LaneAccess) -> Option<LaneAccess> {
        let LaneAccess { pointer, element, count, .. } = request;
        let transposes = count == 1
            && self.mask.is_none()
            && self.code.transposes(pointer, element, self.context.facts.small);
        transposes.then_some(LaneAccess { count: self.tile.rows, ..request })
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

    fn reverse(&mut self, vector: Value) -> Value {
        let lanes = self.tile.lanes;
        self.b.shuffle(vector, vector, lanes, |lane| lanes - 1 - lane)
    }

    /// The mask of the `index`th vector in memory order, if each lane has `pitch` elements there
    /// and uses the first `count`.
    fn element_mask(
        &mut self,
        mask: Option<Value>,
        index: u32,
        pitch: u32,
        count: u32,
    ) -> Option<Value> {
        let (mask, lanes) = (mask?, self.tile.lanes);
        let off = self.b.int(self.b.ty(mask), 0);
        let source = |lane| index * lanes + lane;
        Some(self.b.shuffle(mask, off, lanes, |lane| {
            if source(lane) % pitch < count { source(lane) / pitch } else { lanes }
        }))
    }

    /// Where masked accesses are slow, tests for a full mask and builds `body` once without it.
    fn if_all_active(
        &mut self,
        mask: Option<Value>,
        element: Type,
        stores: bool,
        mut body: impl FnMut(&mut Self, Option<Value>) -> Vec<Value>,
    ) -> Vec<Value> {
        let target = self.context.target;
        let quick = target.mask_registers || (!stores && target.gathers && element.bytes() >= 4);
        let Some(mask) = mask.filter(|_| !quick) else { return body(self, mask) };
        let all = self.b.all(mask);
        self.either(all, None, |this, all| body(this, (!all).then_some(mask)))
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

    fn store(&mut self, values: &[Value], request: LaneAccess) {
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
