//! Operations across the lanes of one vector, which is one sub-group. All stay in registers.

use super::Widener;
use super::values::Part;
use crate::{Binary, Builder, Cast, Compare, Form, Math, Op, Type, Value};

impl Widener<'_, '_> {
    pub(super) fn lane_operation(&mut self, value: Value) {
        let (inst, lanes) = (&self.source[value], self.tile.lanes);
        if inst.op == Op::Lane && self.lanes(value).has_base() {
            return self.define_bases(value, |this, _| this.b.int(inst.ty, 0));
        }
        self.define_parts(value, |this, part| match inst.op {
            Op::Lane => this.b.table(inst.ty.times(lanes), |lane| lane),
            Op::Frames => this.inputs.frames[part.index],
            Op::Ballot => {
                // A lane that never set its value must not spoil the others' bits.
                let holds = this.vector(inst.args[0], part);
                let holds = this.b.math(Math::Freeze, &[holds]);
                let holds = this.part_mask(part).map_or(holds, |mask| this.b.both(mask, holds));
                let bits = this.b.mask_bits(holds);
                this.b.cast(Cast::ZExt, bits, Type::I64)
            }
            Op::ReadLane => this.read_lane(inst.args[0], inst.args[1], part),
            Op::Fold(op, form) => {
                let vector = this.vector(inst.args[0], part);
                this.fold(op, form, vector, this.part_mask(part))
            }
            _ => this.loop_nest().vector_index(this.b, part.row, part.column),
        });
    }

    fn read_lane(&mut self, value: Value, lane: Value, part: Part) -> Value {
        let vector = self.vector(value, part);
        let vector = self.b.math(Math::Freeze, &[vector]);
        let uniform = self.lanes(lane).is_uniform();
        let lane = if uniform { self.base(lane, part.row) } else { self.vector(lane, part) };
        let lane = self.b.math(Math::Freeze, &[lane]);
        let lane = self.b.with(Binary::And, lane, (self.tile.lanes - 1).into());
        if uniform {
            self.b.extract(vector, lane)
        } else {
            self.b.emit(Op::Permute, self.b.ty(vector), &[vector, lane])
        }
    }

    /// Combines the active lanes in a logarithmic number of steps.
    pub(super) fn fold(
        &mut self,
        op: Binary,
        form: Form,
        vector: Value,
        mask: Option<Value>,
    ) -> Value {
        let (ty, lanes) = (self.b.ty(vector), self.tile.lanes);
        let neutral = self.b.function.floating(Op::Const(neutral(op, ty)), ty);
        let mut sum = mask.map_or(vector, |mask| self.b.select(mask, vector, neutral));
        let steps = (0..lanes.trailing_zeros()).map(|power| 1 << power);
        if form == Form::Reduce {
            for distance in steps.rev() {
                let other = self.b.shuffle(sum, sum, lanes, |lane| lane ^ distance);
                sum = self.b.binary(op, sum, other);
            }
            return self.b.lane(sum, 0);
        }
        let shift = |b: &mut Builder, vector, fill, distance| {
            b.shuffle(vector, fill, lanes, |lane: u32| lane.checked_sub(distance).unwrap_or(lanes))
        };
        for distance in steps {
            let earlier = shift(self.b, sum, neutral, distance);
            sum = self.b.binary(op, earlier, sum);
        }
        if form == Form::Inclusive {
            return sum;
        }
        let sum = shift(self.b, sum, neutral, 1);
        // An exclusive scan of floats does not start from the neutral element.
        let start = match op {
            Binary::FAdd => 0.0,
            Binary::FMin => f64::INFINITY,
            Binary::FMax => f64::NEG_INFINITY,
            _ => return sum,
        };
        let start = self.b.function.floating(Op::Const(float_bits(start, ty)), ty);
        if op == Binary::FAdd {
            return self.b.binary(op, sum, start);
        }
        let ones = self.b.function.floating(Op::Const(1), ty.as_int());
        let has_earlier = self.fold(Binary::Or, form, ones, mask);
        let is_first = self.b.compare_with(Compare::Eq, has_earlier, 0);
        self.b.select(is_first, start, sum)
    }
}

fn float_bits(value: f64, ty: Type) -> u64 {
    if ty.bits() == 32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

/// The bits of the value that `op` leaves others unchanged with.
fn neutral(op: Binary, ty: Type) -> u64 {
    let ones = ty.truncate(u64::MAX);
    match op {
        Binary::Mul => 1,
        Binary::And | Binary::UMin => ones,
        Binary::SMin => ones >> 1,
        Binary::SMax => ones ^ ones >> 1,
        Binary::FAdd => float_bits(-0.0, ty),
        Binary::FMul => float_bits(1.0, ty),
        Binary::FMin | Binary::FMax => float_bits(f64::NAN, ty),
        _ => 0,
    }
}
