//! Takes vectors apart through memory, and with that gathers and scatters lane by lane.

use super::Widener;
use crate::tuning::widening::{SPELLED_OUT_LANES, SPELLED_OUT_VALUES};
use crate::{Access, Builder, Cast, Effort, Inst, Op, Space, Type, Value};

/// A vector that is read lane by lane. Reading it from memory beats extracting from a register.
pub enum Spill {
    Shared(Value),
    Memory {
        memory: Value,
        stored: Type,
        ty: Type,
    },
    /// Pointers are spilled as their narrower indices.
    Indexed {
        base: Value,
        scale: u32,
        index: Box<Spill>,
    },
}

impl Spill {
    /// `slot` is memory that has room for it. Without one it gets memory of its own.
    pub fn new(b: &mut Builder, value: Value, slot: Option<Value>) -> Self {
        let Inst { op, ty, args, .. } = b.function[value].clone();
        match op {
            _ if !ty.is_vector() => Self::Shared(value),
            Op::Splat | Op::Const(_) => Self::Shared(b.lane(value, 0)),
            Op::PtrAdd { scale } if !b.ty(args[0]).is_vector() => {
                Self::Indexed { base: args[0], scale, index: Box::new(Self::new(b, args[1], slot)) }
            }
            _ => {
                let stored = if ty.is_int() {
                    Type::int(ty.bits().next_power_of_two().max(8))
                } else {
                    ty.element()
                };
                let bytes = stored.bytes() * u32::from(ty.lanes);
                let memory = slot.unwrap_or_else(|| b.alloca(bytes.into(), 64));
                let wide = b.cast(Cast::ZExt, value, stored);
                b.store(Self::ACCESS, memory, wide);
                Self::Memory { memory, stored, ty: ty.element() }
            }
        }
    }

    /// Volatile, or LLVM would forward the store and extract after all.
    const ACCESS: Access = Access { volatile: true, ..Access::new(Space::Private, 1) };

    pub fn lane(&self, b: &mut Builder, lane: Value) -> Value {
        match *self {
            Self::Shared(value) => value,
            Self::Memory { memory, stored, ty } => {
                let ptr = b.index(memory, lane, stored.bytes());
                let value = b.load(stored, Self::ACCESS, ptr);
                b.cast(Cast::Trunc, value, ty)
            }
            Self::Indexed { base, scale, ref index } => {
                let index = index.lane(b, lane);
                b.index(base, index, scale)
            }
        }
    }
}

impl Widener<'_, '_> {
    /// Whether gathers and scatters that run often are worth spelling out.
    pub(super) fn spells_out_gathers(&self) -> bool {
        let is_affordable = match self.context.facts.effort {
            Effort::Least => false,
            Effort::Quick => self.source.values.len() <= SPELLED_OUT_VALUES,
            Effort::Thorough => true,
        };
        self.context.target.slow_gathers && self.tile.lanes <= SPELLED_OUT_LANES && is_affordable
    }

    /// Each of a vector of pointers. Inactive lanes point at dummy memory.
    pub(super) fn spilled_pointers(&mut self, pointers: Value, mask: Option<Value>) -> Vec<Value> {
        let pointers = self.or_dummy(pointers, mask);
        // All lanes are read back at once, so one slot serves every access and stays in the cache.
        let slot =
            *self.spill_slot.get_or_insert_with(|| self.b.alloca((8 * self.tile.lanes).into(), 64));
        let spill = Spill::new(self.b, pointers, Some(slot));
        let pointer = |lane: u32| {
            let lane = self.b.i32(lane.into());
            spill.lane(self.b, lane)
        };
        (0..self.tile.lanes).map(pointer).collect()
    }

    pub(super) fn gather_by_lanes(
        &mut self,
        ty: Type,
        access: Access,
        pointers: Value,
        mask: Option<Value>,
    ) -> Value {
        let mut vector = self.b.undef(ty);
        for (lane, pointer) in (0..).zip(self.spilled_pointers(pointers, mask)) {
            let (element, lane) = (self.b.load(ty.element(), access, pointer), self.b.i32(lane));
            vector = self.b.emit(Op::Insert, ty, &[vector, element, lane]);
        }
        vector
    }

    pub(super) fn scatter_by_lanes(
        &mut self,
        access: Access,
        pointers: Value,
        vector: Value,
        mask: Option<Value>,
    ) {
        for (lane, pointer) in (0..).zip(self.spilled_pointers(pointers, mask)) {
            let element = self.b.lane(vector, lane);
            self.b.store(access, pointer, element);
        }
    }
}
