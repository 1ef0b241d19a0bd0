//! Works out where the lanes of an access point, with as much as possible in scalar registers.

use super::Widener;
use super::values::Part;
use crate::analysis::{Address, Arithmetic, Lanes, MAX_WRAPPED_STRIDE, Term};
use crate::{Binary, Cast, Compare, Math, Op, Type, Value};

/// A scalar pointer and a vector of indices from it, which is what a gather instruction takes.
#[derive(Clone, Copy)]
struct GatherOperands {
    base: Value,
    index: Value,
    scale: u32,
}

/// Constants beyond this may be half of a sum that wraps, so they stay in the 32-bit offset.
const MAX_DISPLACEMENT: u64 = 1 << 20;

impl Widener<'_, '_> {
    fn exact(&self, pointer: Value) -> Address {
        Address::new(self.source, pointer, Arithmetic::Exact { small: self.context.facts.small })
    }

    /// The address modulo 2^32, if buffers are small.
    fn modular(&self, pointer: Value) -> Option<Address> {
        self.context.facts.small.then(|| Address::new(self.source, pointer, Arithmetic::Modular))
    }

    /// Sorts terms so that the sums of the first ones can leave the loops.
    fn invariant_first(&self, terms: &mut [Term]) {
        terms.sort_by_key(|term| {
            let depth = self.homes[term.value].map_or(0, |home| self.divergence.cfg.depth(home));
            (depth, !self.lanes(term.value).is_uniform(), self.shape(term.value).per_row)
        });
    }

    /// `value * scale` of a term, in the type `ty`.
    fn scaled(&mut self, term: Term, value: Value, ty: Type) -> Value {
        let value = self.b.resize(term.extend, value, ty);
        self.b.with(Binary::Mul, value, term.scale)
    }

    fn add_exact(
        &mut self,
        mut pointer: Value,
        terms: &[Term],
        mut first: impl FnMut(&mut Self, Value) -> Value,
    ) -> Value {
        for &term in terms {
            let value = first(self, term.value);
            let scale =
                u32::try_from(term.scale).ok().filter(|scale| scale.is_power_of_two()).unwrap_or(1);
            let index = self.scaled(
                Term { scale: term.scale / i64::from(scale), ..term },
                value,
                Type::I64,
            );
            pointer = self.b.index(pointer, index, scale);
        }
        pointer
    }

    /// Splits a modular address's constant into a displacement and the start of the 32-bit sum.
    fn split_constant(&mut self, address: &Address) -> (i64, Value) {
        let near = address.constant.unsigned_abs() < MAX_DISPLACEMENT;
        (
            if near { address.constant } else { 0 },
            self.b.i32(if near { 0 } else { address.constant }),
        )
    }

    fn add_modular(
        &mut self,
        root: Value,
        mut address: Address,
        mut first: impl FnMut(&mut Self, Value) -> Value,
    ) -> Value {
        self.invariant_first(&mut address.terms);
        let (displacement, mut sum) = self.split_constant(&address);
        for &term in &address.terms {
            let value = first(self, term.value);
            let scaled = self.scaled(term, value, Type::I32);
            sum = self.b.add(sum, scaled);
        }
        let offset = self.b.cast(Cast::SExt, sum, Type::I64);
        let pointer = self.b.index(root, offset, 1);
        self.b.offset(pointer, displacement)
    }

    /// The first lane of a linear pointer, unless adding its operands' first lanes gives that.
    pub(super) fn linear_pointer(&mut self, pointer: Value, row: u32) -> Option<Value> {
        let mut address = self.exact(pointer);
        let is_exact = |term: &Term| match self.lanes(term.value) {
            lanes if lanes.is_uniform() => true,
            Lanes::Linear { .. } => self.source[term.value].ty == Type::I64,
            _ => false,
        };
        self.lanes(address.root).stride()?;
        if address.terms.iter().all(is_exact) {
            self.invariant_first(&mut address.terms);
            let root = self.base(address.root, row);
            let sum = self.add_exact(root, &address.terms, |this, value| this.base(value, row));
            return Some(self.b.offset(sum, address.constant));
        }
        // With a larger stride, an inactive first lane may lie further off than 32 bits reach.
        self.lanes(pointer).stride().filter(|it| it.unsigned_abs() <= MAX_WRAPPED_STRIDE)?;
        let mut chain =
            std::iter::successors(Some(pointer), |&link| self.source[link].args.first().copied())
                .take_while(|&link| link != address.root);
        chain.find(|&link| self.lanes(self.source[link].args[1]).stride().is_none())?;
        debug_assert!(self.context.facts.small, "only then is a wrapped index's pointer linear");
        let address = Address::new(self.source, pointer, Arithmetic::Modular);
        let root = self.base(address.root, row);
        Some(self.add_modular(root, address, |this, value| this.first_of_row(value, row)))
    }

    fn first_of_row(&mut self, value: Value, row: u32) -> Value {
        self.first_of_part(
            value,
            Part { row, column: 0, index: (row * self.tile.columns) as usize },
        )
    }

    fn first_of_part(&mut self, value: Value, part: Part) -> Value {
        if self.lanes(value).has_base() {
            return self.part_base(value, part);
        }
        let vector = self.frozen_vector(value, part);
        self.b.lane(vector, 0)
    }

    fn frozen_vector(&mut self, value: Value, part: Part) -> Value {
        let vector = self.vector(value, part);
        self.b.math(Math::Freeze, &[vector])
    }

    /// For a pointer that likely has a stride: whether it does, and its first lane if so.
    pub(super) fn check_stride(
        &mut self,
        pointer: Value,
        stride: i64,
        part: Part,
    ) -> Option<(Value, Value)> {
        let modular = self.modular(pointer);
        let address = modular.clone().unwrap_or_else(|| self.exact(pointer));
        let mut total = self.lanes(address.root).stride()?;
        for term in &address.terms {
            total = total
                .wrapping_add(self.lanes(term.value).likely_stride()?.wrapping_mul(term.scale));
        }
        if total != stride {
            return None;
        }
        let ty = if modular.is_some() { Type::I32 } else { Type::I64 };
        let mut holds = self.b.bool(true);
        for &term in &address.terms {
            let (lanes, bits) = (self.lanes(term.value), self.source[term.value].ty.bits());
            let certain =
                if modular.is_some() { lanes.has_base() } else { lanes.stride().is_some() };
            if lanes.is_uniform() || (certain && bits >= ty.bits()) {
                continue;
            }
            let (vector, first) =
                (self.frozen_vector(term.value, part), self.first_in(term.value, part, ty));
            let (vector, first) =
                (self.b.resize(term.extend, vector, ty), self.b.resize(term.extend, first, ty));
            let expected = self.ramp(first, lanes.likely_stride()?, 0);
            let mut differs = self.b.compare(Compare::Ne, vector, expected);
            if let Some(mask) = self.part_mask(part) {
                differs = self.b.both(mask, differs);
            }
            let differs = self.b.any(differs);
            let agrees = self.b.not(differs);
            holds = self.b.binary(Binary::And, holds, agrees);
        }
        let root = self.part_base(address.root, part);
        let first = |this: &mut Self, value| this.first_in(value, part, ty);
        if modular.is_some() {
            return Some((holds, self.add_modular(root, address, first)));
        }
        let sum = self.add_exact(root, &address.terms, first);
        Some((holds, self.b.offset(sum, address.constant)))
    }

    /// The first lane of a part, right in as many bits as `ty` has.
    fn first_in(&mut self, value: Value, part: Part, ty: Type) -> Value {
        if ty == Type::I64 && self.lanes(value).stride().is_none() {
            let vector = self.frozen_vector(value, part);
            return self.b.lane(vector, 0);
        }
        self.first_of_part(value, part)
    }

    /// The sum of a modular address's terms as a vector, given the start of its scalar part.
    fn modular_index(&mut self, address: &mut Address, mut shared: Value, part: Part) -> Value {
        self.invariant_first(&mut address.terms);
        let mut index = self.b.int(self.vector_type(Type::I32), 0);
        let mut stride = 0i64;
        for &term in &address.terms {
            let lanes = self.lanes(term.value);
            if lanes.is_uniform() || (lanes.has_base() && self.source[term.value].ty.bits() >= 32) {
                let first = self.part_base(term.value, part);
                let scaled = self.scaled(term, first, Type::I32);
                shared = self.b.add(shared, scaled);
                stride = stride
                    .wrapping_add(lanes.likely_stride().unwrap_or(0).wrapping_mul(term.scale));
            } else {
                let low = self.low_half(term.value, part, 3);
                let scaled = self.scaled(term, low, Type::I32);
                index = self.b.add(index, scaled);
            }
        }
        let ramp = self.ramp(shared, stride, 0);
        self.b.add(index, ramp)
    }

    /// A vector with at least the low 32 bits of a value. 64-bit products are slow, so it is
    /// computed in 32 bits where that is enough.
    fn low_half(&mut self, value: Value, part: Part, depth: u32) -> Value {
        let inst = &self.source[value];
        if inst.ty != Type::I64 {
            return self.vector(value, part);
        }
        if let Some(stride) =
            self.lanes(value).likely_stride().filter(|_| self.lanes(value).has_base())
        {
            let first = self.part_base(value, part);
            let first = self.b.cast(Cast::Trunc, first, Type::I32);
            return self.ramp(first, stride, 0);
        }
        if let (Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul), _), 1..) =
            (&inst.op, depth)
        {
            let [a, b] = [0, 1].map(|index| self.low_half(inst.args[index], part, depth - 1));
            return self.b.binary(*op, a, b);
        }
        let vector = self.vector(value, part);
        self.b.cast(Cast::Trunc, vector, Type::I32)
    }

    /// The lanes' pointers as 32-bit indices from one base, if they can be put so.
    fn gather_operands(&mut self, pointer: Value, part: Part) -> Option<GatherOperands> {
        let mut address = self.exact(pointer);
        if !self.lanes(address.root).is_uniform() {
            return None;
        }
        let root = self.base(address.root, part.row);
        self.invariant_first(&mut address.terms);
        let (shared, own): (Vec<Term>, Vec<Term>) =
            address.terms.iter().partition(|term| self.lanes(term.value).is_uniform());
        if let [Term { value, extend, scale: scale @ (1 | 2 | 4 | 8) }] = own[..] {
            let bits = self.source[value].ty.bits();
            if bits < 32 || (bits == 32 && extend == Cast::SExt) {
                let base = self.add_exact(root, &shared, |this, value| this.base(value, part.row));
                let index = self.vector(value, part);
                let index = self.b.cast(extend, index, Type::I32);
                return Some(GatherOperands {
                    base: self.b.offset(base, address.constant),
                    index,
                    scale: scale as u32,
                });
            }
        }
        let (base, index) = self.byte_offsets(pointer, part)?;
        Some(GatherOperands { base, index, scale: 1 })
    }

    /// The lanes' pointers as one base and 32-bit counts of bytes, if they can be put so.
    ///
    /// The base is in or next to the buffer, which is why the counts fit. The base of a [`GatherOperands`]
    /// may be anywhere, as `table - first` is in `table[stamp - first]`, so scaling its index in
    /// 32 bits could overflow.
    pub(super) fn byte_offsets(&mut self, pointer: Value, part: Part) -> Option<(Value, Value)> {
        let mut address = self.modular(pointer).filter(|it| self.lanes(it.root).is_uniform())?;
        let root = self.base(address.root, part.row);
        let (displacement, start) = self.split_constant(&address);
        let index = self.modular_index(&mut address, start, part);
        Some((self.b.offset(root, displacement), index))
    }

    /// The lanes' pointers as a vector, in the form that LLVM makes the best gather of.
    pub(super) fn pointers(&mut self, pointer: Value, part: Part, shift: i64) -> Value {
        match self.gather_operands(pointer, part) {
            Some(GatherOperands { base, index, scale }) => {
                let base = self.b.offset(base, shift);
                self.b.index(base, index, scale)
            }
            None => {
                let pointers = self.vector(pointer, part);
                self.b.offset(pointers, shift)
            }
        }
    }

    /// Each lane's pointer as a scalar. Inactive lanes point at dummy memory.
    pub(super) fn lane_pointers(
        &mut self,
        pointer: Value,
        part: Part,
        shift: i64,
        is_rare: bool,
    ) -> Vec<Value> {
        let mut address = self.exact(pointer);
        self.invariant_first(&mut address.terms);
        let (shared, own): (Vec<Term>, Vec<Term>) =
            address.terms.iter().partition(|term| self.lanes(term.value).is_uniform());
        let lanes = self.tile.lanes;
        // Lanes are best taken from registers only if that can be done ahead of the loop.
        let cfg = &self.divergence.cfg;
        let is_fresh = |term: &Term| {
            let is_inside =
                |header| self.homes[term.value].is_some_and(|it| cfg.in_loop(header, it));
            self.lanes(term.value).stride().is_none()
                && cfg.loops(self.block).next().is_none_or(is_inside)
        };
        if self.spells_out_gathers() && (is_rare || self.mask.is_some() || own.iter().any(is_fresh))
        {
            let pointers = self.pointers(pointer, part, shift);
            return self.spilled_pointers(pointers, self.part_mask(part));
        }
        if self.mask.is_none() && self.lanes(address.root).stride().is_some() {
            let root = self.part_base(address.root, part);
            let base = self.add_exact(root, &shared, |this, value| this.base(value, part.row));
            let stride = self.lanes(address.root).stride().unwrap_or(0);
            let lane_pointer = |lane: u32| {
                let sum =
                    self.add_exact(base, &own, |this, value| this.one_lane(value, part, lane));
                let constant = address.constant.wrapping_add(shift);
                self.b.offset(sum, constant.wrapping_add(stride.wrapping_mul(lane.into())))
            };
            return (0..lanes).map(lane_pointer).collect();
        }
        let pointers = self.pointers(pointer, part, shift);
        let pointers = self.or_dummy(pointers, self.part_mask(part));
        (0..lanes).map(|lane| self.b.lane(pointers, lane)).collect()
    }

    /// One lane of a value, from scalars where it is linear or a product of a linear value.
    fn one_lane(&mut self, value: Value, part: Part, lane: u32) -> Value {
        if let Some(stride) = self.lanes(value).stride() {
            let first = self.part_base(value, part);
            return self.b.with(Binary::Add, first, stride.wrapping_mul(lane.into()));
        }
        let vector = self.vector(value, part);
        self.b.lane(vector, lane)
    }

    /// Points the inactive lanes at memory that nobody reads.
    pub(super) fn or_dummy(&mut self, pointer: Value, active: Option<Value>) -> Value {
        let Some(active) = active else { return pointer };
        let dummy = *self.dummy.get_or_insert_with(|| self.b.alloca(256, 128));
        let dummy = self.b.splat(dummy, self.b.ty(pointer).lanes.into());
        self.b.select(active, pointer, dummy)
    }

    /// Where a private pointer's lanes are in the interleaved frame: a pointer, or a vector of them.
    pub(super) fn private_address(&mut self, pointer: Value, bytes: u32, part: Part) -> Value {
        let (frame, lanes) = (self.inputs.frames[part.index], self.tile.lanes);
        if self.lanes(pointer).is_uniform() {
            let mut address = self.exact(pointer);
            self.invariant_first(&mut address.terms);
            address
                .terms
                .iter_mut()
                .for_each(|term| term.scale = term.scale.wrapping_mul(lanes.into()));
            let root = self.base(address.root, part.row);
            let root = self.b.reinterpret(root, Type::I64);
            let variable = self.b.index(frame, root, lanes);
            let whole = address.terms.iter().all(|term| self.lanes(term.value).is_uniform())
                && self.lanes(address.root).is_uniform();
            let ptr = if whole {
                let sum = self
                    .add_exact(variable, &address.terms, |this, value| this.base(value, part.row));
                self.b.offset(sum, address.constant.wrapping_mul(lanes.into()))
            } else {
                let offset = self.base(pointer, part.row);
                let offset = self.b.reinterpret(offset, Type::I64);
                self.b.index(frame, offset, lanes)
            };
            let active = self.row_is_active(part.row).filter(|_| self.shape(pointer).per_row);
            return active.map_or(ptr, |active| self.b.select(active, ptr, frame));
        }
        let offset = self.private_offsets(pointer, part);
        let offset = self.b.with(Binary::Mul, offset, lanes.into());
        let own = self.b.table(self.vector_type(Type::I32), |lane| lane * i64::from(bytes));
        let index = self.b.add(offset, own);
        self.b.index(frame, index, 1)
    }

    /// A private pointer's lanes, as offsets into one work-item's frame.
    pub(super) fn private_offsets(&mut self, pointer: Value, part: Part) -> Value {
        let mut address = Address::new(self.source, pointer, Arithmetic::Modular);
        let start = self.b.i32(address.constant);
        let index = self.modular_index(&mut address, start, part);
        let root = self.vector(address.root, part);
        let root = self.b.reinterpret(root, Type::I64);
        let root = self.b.cast(Cast::Trunc, root, Type::I32);
        self.b.add(index, root)
    }
}
