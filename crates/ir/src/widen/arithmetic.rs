//! Pure instructions: on the first lane's scalar where the result is linear, else on vectors.

use super::Widener;
use super::values::Part;
use crate::analysis::Lanes;
use crate::{Binary, Builder, Cast, Compare, Flags, Flow, Inst, Math, Op, Type, Value, Values};

impl Widener<'_, '_> {
    pub(super) fn arithmetic(&mut self, value: Value) {
        if let Some((members, _)) = self.bundles.of(value) {
            return self.bundled_arithmetic(members);
        }
        let lanes = self.lanes(value);
        if lanes.has_base() {
            self.define_bases(value, |this, row| this.scalar(value, row));
        }
        if lanes.stride().is_none() {
            self.define_vectors(value, |this, part| this.widened(value, part));
        }
    }

    fn scalar(&mut self, value: Value, row: u32) -> Value {
        let inst = &self.source[value];
        let uniform = inst.args.iter().all(|&arg| self.lanes(arg).is_uniform());
        if let (Op::PtrAdd { .. }, false) = (&inst.op, uniform)
            && let Some(base) = self.linear_pointer(value, row)
        {
            return base;
        }
        let mut args: Values = inst.args.iter().map(|&arg| self.base(arg, row)).collect();
        let op = match inst.op {
            // The first lane, or the whole row, may be inactive and hold anything.
            Op::Binary(op, _) if !uniform => Op::Binary(op, Flags::default()),
            Op::Binary(op, _) if self.mask.is_some() && self.shape(value).per_row => {
                if op.is_division() {
                    args[1] = safe_divisor(self.b, op, args[0], args[1]);
                }
                Op::Binary(op, Flags::default())
            }
            ref op => op.clone(),
        };
        self.b.emit(op, inst.ty, &args)
    }

    pub(super) fn widened(&mut self, value: Value, part: Part) -> Value {
        let inst = &self.source[value];
        if let Some(result) = self.counted_comparison(inst, part) {
            return result;
        }
        // These operands may stay scalar.
        let stays = |index: usize| {
            index == 0 && inst.ty != Type::BOOL && matches!(inst.op, Op::Select | Op::PtrAdd { .. })
        };
        let mut args = Values::new();
        for (index, &arg) in inst.args.iter().enumerate() {
            let scalar = stays(index) && self.lanes(arg).is_uniform();
            args.push(if scalar { self.base(arg, part.row) } else { self.vector(arg, part) });
        }
        let op = match inst.op {
            Op::Binary(op, _)
                if op.is_division() && self.source.constant(inst.args[1]).is_none() =>
            {
                let divisor = self.lanes(inst.args[1]);
                return self
                    .divide(op, [args[0], args[1]], divisor, |this| this.users_mask(value, part));
            }
            Op::Binary(op, flags) => {
                Op::Binary(op, Flags { no_nan: flags.no_nan, ..Flags::default() })
            }
            ref op => op.clone(),
        };
        self.b.emit(op, self.vector_type(inst.ty), &args)
    }

    /// Compares a run of 64-bit numbers with a bound, which would take two registers, by counting
    /// the lanes below the bound. A row that starts on a multiple of its length cannot wrap.
    fn counted_comparison(&mut self, inst: &Inst, part: Part) -> Option<Value> {
        use Compare::{SGe, SGt, SLe, SLt, UGe, UGt, ULe, ULt};
        let (&Op::Compare(op), &[a, b]) = (&inst.op, &inst.args[..]) else { return None };
        let (op, run, bound) =
            if self.lanes(b).is_uniform() { (op, a, b) } else { (op.swapped(), b, a) };
        let (Lanes::Linear { stride: 1, zeros }, span) = (self.lanes(run), self.tile.span()) else {
            return None;
        };
        let is_aligned = zeros >= span.next_power_of_two().ilog2();
        if !is_aligned || self.source[run].ty != Type::I64 || !self.lanes(bound).is_uniform() {
            return None;
        }
        let (below, wants_below) = match op {
            ULt | ULe | SLt | SLe => (op, true),
            UGt | UGe | SGt | SGe => (op.negated()?, false),
            _ => return None,
        };
        let [first, bound] = [run, bound].map(|it| self.base(it, part.row));
        let distance = self.b.binary(Binary::Sub, bound, first);
        let distance = self.b.with(Binary::UMin, distance, span.into());
        let count = self.b.with(Binary::Add, distance, matches!(below, ULe | SLe).into());
        let (count, none) = (self.b.cast(Cast::Trunc, count, Type::I32), self.b.i32(0));
        let any = self.b.compare(below, first, bound);
        let count = self.b.select(any, count, none);
        let counts = self.b.splat(count, self.tile.lanes);
        let lanes = self.ramp(none, 1, part.column * self.tile.lanes);
        Some(self.b.compare(if wants_below { SLt } else { SGe }, lanes, counts))
    }

    /// SIMD units have no integer division, but a `double` divides 32-bit numbers exactly.
    /// `needed` gives the lanes whose result counts.
    fn divide(
        &mut self,
        op: Binary,
        [x, d]: [Value; 2],
        divisor: Lanes,
        needed: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Value {
        let ty = self.b.ty(x);
        if ty.bits() <= 32 {
            return divide_as_floats(self.b, op, x, d, divisor.is_uniform());
        }
        self.remark("a 64-bit division runs lane by lane unless its operands fit in 31 bits");
        let (x, d) = (self.b.math(Math::Freeze, &[x]), self.b.math(Math::Freeze, &[d]));
        let bits = self.b.binary(Binary::Or, x, d);
        let mut large = self.b.compare_with(Compare::UGt, bits, i32::MAX.into());
        if let Some(mask) = needed(self) {
            large = self.b.both(mask, large);
        }
        let large = self.b.any(large);
        self.b.either(large, None, |b, large| {
            if large {
                let d = safe_divisor(b, op, x, d);
                return vec![b.binary(op, x, d)];
            }
            let (x, d) = (b.cast(Cast::Trunc, x, Type::I32), b.cast(Cast::Trunc, d, Type::I32));
            let signed =
                if matches!(op, Binary::UDiv | Binary::SDiv) { Binary::SDiv } else { Binary::SRem };
            let result = divide_as_floats(b, signed, x, d, false);
            vec![b.cast(Cast::ZExt, result, ty)]
        })[0]
    }
}

fn divide_as_floats(
    b: &mut Builder,
    op: Binary,
    x: Value,
    d: Value,
    shared_divisor: bool,
) -> Value {
    let ty = b.ty(x);
    let float = if ty.bits() <= 16 { Type::F32 } else { Type::F64 };
    let signed = matches!(op, Binary::SDiv | Binary::SRem);
    let (to_float, to_int) =
        if signed { (Cast::SiToFp, Cast::FpToSi) } else { (Cast::UiToFp, Cast::FpToUi) };
    let dividend = b.cast(to_float, x, float);
    let quotient = if shared_divisor && float == Type::F64 {
        // A reciprocal that is a little too large keeps exact quotients from falling just short.
        // Others are at least 2^-32 of their size below the next integer.
        let scalar = b.lane(d, 0);
        let divisor = b.cast(to_float, scalar, float);
        let one = b.function.floating(Op::Const((1.0 + 2f64.powi(-45)).to_bits()), float);
        let reciprocal = b.binary(Binary::FDiv, one, divisor);
        let reciprocal = b.splat(reciprocal, ty.lanes.into());
        b.binary(Binary::FMul, dividend, reciprocal)
    } else {
        let divisor = b.cast(to_float, d, float);
        b.binary(Binary::FDiv, dividend, divisor)
    };
    let quotient = b.cast(to_int, quotient, ty);
    if matches!(op, Binary::UDiv | Binary::SDiv) {
        return quotient;
    }
    let product = b.mul(quotient, d);
    b.binary(Binary::Sub, x, product)
}

/// The divisor, or 1 where dividing by it would trap.
fn safe_divisor(b: &mut Builder, op: Binary, x: Value, d: Value) -> Value {
    let (x, d) = (b.math(Math::Freeze, &[x]), b.math(Math::Freeze, &[d]));
    let one = b.int(b.ty(d), 1);
    let mut traps = b.compare_with(Compare::Eq, d, 0);
    if matches!(op, Binary::SDiv | Binary::SRem) {
        // A constant has at most 64 bits that are not zero, and the type may be wider.
        let lowest = b.with(Binary::Shl, one, (b.ty(x).bits() - 1).into());
        let lowest = b.compare(Compare::Eq, x, lowest);
        let successor = b.add(d, one);
        let negates = b.compare_with(Compare::Eq, successor, 0);
        let overflows = b.both(lowest, negates);
        traps = b.binary(Binary::Or, traps, overflows);
    }

    b.select(traps, one, d)
}
