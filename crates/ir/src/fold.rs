//! Constant folding, and the few identities that keep index arithmetic readable to the analyses.
//!
//! LLVM writes `(long)(int)x` as `(x << 32) >> 32`. Turning that back into casts is what lets the
//! shape analysis see a 32-bit index.

use crate::{Binary, Builder, Cast, Compare, Inst, Op, Type, Value};

impl Builder<'_> {
    pub(crate) fn fold(&mut self, op: &Op, ty: Type, args: &[Value]) -> Option<Value> {
        match *op {
            Op::Binary(op, _) if ty.is_int() && ty.bits() <= 64 => {
                self.fold_binary(op, ty, args[0], args[1])
            }
            Op::Compare(op) => {
                let holds = compare(op, self.constant(args[0])?, self.constant(args[1])?)?;
                Some(self.int(ty, holds.into()))
            }
            Op::Cast(op) => self.fold_cast(op, ty, args[0]),
            Op::Select => match self.constant(args[0]) {
                Some(known) => Some(args[if known != 0 { 1 } else { 2 }]),
                None if args[1] == args[2] => Some(args[1]),
                None => {
                    let same = self.ty(args[0]) == ty && self.constant(args[1]) == Some(-1);
                    (same && self.constant(args[2]) == Some(0)).then_some(args[0])
                }
            },
            Op::PtrAdd { scale } if ty == self.ty(args[0]) => {
                let bytes = self.constant(args[1])?.wrapping_mul(scale.into());
                match self.constant(args[0]) {
                    Some(address) => Some(self.int(ty, address.wrapping_add(bytes))),
                    None => (bytes == 0).then_some(args[0]),
                }
            }
            Op::Splat if !ty.is_vector() => Some(args[0]),
            Op::Splat => {
                let op = self.function[args[0]].op.clone();
                matches!(op, Op::Const(_) | Op::Undef).then(|| self.function.floating(op, ty))
            }
            Op::Extract => {
                let vector = &self.function[args[0]];
                match vector.op {
                    _ if !vector.ty.is_vector() => Some(args[0]),
                    Op::Splat => Some(vector.args[0]),
                    Op::Const(bits) => Some(self.function.floating(Op::Const(bits), ty)),
                    _ => None,
                }
            }
            Op::Shuffle(ref picks) => {
                let same = picks.iter().enumerate().all(|(lane, &pick)| lane == pick.into());
                if same && ty == self.ty(args[0]) {
                    return Some(args[0]);
                }
                let Op::Const(bits) = self.function[args[0]].op else { return None };
                (args[0] == args[1]).then(|| self.function.floating(Op::Const(bits), ty))
            }
            _ => None,
        }
    }

    fn fold_binary(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Option<Value> {
        use Binary::{AShr, Add, And, LShr, Mul, Or, SDiv, Shl, Sub, UDiv, Xor};
        let y = self.constant(b)?;
        if let Some(x) = self.constant(a) {
            return evaluate(op, ty, x, y).map(|value| self.int(ty, value));
        }
        let inner = self.function[a].clone();
        let inner_constant = inner.args.get(1).and_then(|&arg| self.constant(arg));
        let scalar_i64 = ty == Type::I64;
        match (op, y) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, 0) | (Mul | UDiv | SDiv, 1) | (And, -1) => {
                Some(a)
            }
            (Mul | And, 0) | (Or, -1) => Some(b),
            (Xor, -1) if matches!(inner.op, Op::Binary(Xor, _)) && inner_constant == Some(-1) => {
                Some(inner.args[0])
            }
            (And, 0xffff_ffff) if scalar_i64 => {
                let low = self.cast(Cast::Trunc, a, Type::I32);
                Some(self.cast(Cast::ZExt, low, ty))
            }
            // `x / 8 * 2` comes as `x >> 2 & ~1`, whose first half would already vary by lane.
            (And, _) if y % 2 == 0 && !ty.is_vector() => {
                let (&Op::Binary(right @ (LShr | AShr), _), zeros) =
                    (&inner.op, y.trailing_zeros())
                else {
                    return None;
                };
                let shift = inner_constant
                    .filter(|shift| (1..(ty.bits() - zeros).into()).contains(shift))?;
                let quotient = self.with(right, inner.args[0], shift + i64::from(zeros));
                let kept = self.with(And, quotient, y >> zeros);
                Some(self.with(Shl, kept, zeros.into()))
            }
            (AShr, 16..=32) if scalar_i64 => {
                let low = self.high_half(a, 4)?;
                let wide = self.cast(Cast::SExt, low, ty);
                Some(self.with(Shl, wide, 32 - y))
            }
            _ => None,
        }
    }

    /// The high 32 bits of a value whose low 32 are plainly zero.
    fn high_half(&mut self, value: Value, depth: u32) -> Option<Value> {
        if let Some(constant) = self.constant(value) {
            return (constant as u32 == 0).then(|| self.i32(constant >> 32));
        }
        let Inst { op: Op::Binary(op, _), args, .. } = self.function[value].clone() else {
            return None;
        };
        let depth = depth.checked_sub(1)?;
        match (op, self.constant(args[1])) {
            (Binary::Shl, Some(shift @ 32..64)) => {
                let low = self.cast(Cast::Trunc, args[0], Type::I32);
                Some(self.with(Binary::Shl, low, shift - 32))
            }
            (Binary::Add | Binary::Sub, _) => {
                let (a, b) = (self.high_half(args[0], depth)?, self.high_half(args[1], depth)?);
                Some(self.binary(op, a, b))
            }
            (Binary::Mul, _) => {
                [(args[1], args[0]), (args[0], args[1])].into_iter().find_map(|(a, b)| {
                    let high = self.high_half(a, depth)?;
                    let low = self.cast(Cast::Trunc, b, Type::I32);
                    Some(self.mul(high, low))
                })
            }
            _ => None,
        }
    }

    fn fold_cast(&mut self, op: Cast, ty: Type, value: Value) -> Option<Value> {
        use Cast::{Bits, IntToPtr, PtrToInt, SExt, Trunc, ZExt};
        let Inst { op: ref inner, ty: from, ref args, .. } = self.function[value];
        if from == ty {
            return Some(value);
        }
        if from.lanes != ty.lanes {
            let known = self.constant(value).filter(|known| matches!(known, 0 | -1))?;
            return (known == 0 || ty.bits() <= 64).then(|| self.int(ty, known));
        }
        match (op, inner) {
            (Trunc | Bits | PtrToInt | IntToPtr, Op::Undef) => Some(self.undef(ty)),
            (Trunc | ZExt | Bits | PtrToInt | IntToPtr, &Op::Const(bits)) => {
                Some(self.int(ty, bits as i64))
            }
            (SExt, &Op::Const(bits)) if ty.bits() <= 64 => Some(self.int(ty, from.signed(bits))),
            (Trunc, &Op::Cast(extend @ (ZExt | SExt | Trunc))) => {
                Some(self.resize(extend, args[0], ty))
            }
            (Bits, Op::Cast(Bits)) if self.ty(args[0]) == ty => Some(args[0]),
            (PtrToInt, Op::Cast(IntToPtr)) if self.ty(args[0]) == ty && ty.bits() <= 64 => {
                Some(args[0])
            }
            _ => None,
        }
    }
}

fn evaluate(op: Binary, ty: Type, x: i64, y: i64) -> Option<i64> {
    let (ux, uy) = (ty.truncate(x as u64), ty.truncate(y as u64));
    let shift = (uy < ty.bits().into()).then_some(uy);
    Some(match op {
        Binary::Add => x.wrapping_add(y),
        Binary::Sub => x.wrapping_sub(y),
        Binary::Mul => x.wrapping_mul(y),
        Binary::UDiv => ux.checked_div(uy)? as i64,
        Binary::URem => ux.checked_rem(uy)? as i64,
        Binary::SDiv => x.checked_div(y)?,
        Binary::SRem => x.checked_rem(y)?,
        Binary::And => x & y,
        Binary::Or => x | y,
        Binary::Xor => x ^ y,
        Binary::Shl => x << shift?,
        Binary::LShr => (ux >> shift?) as i64,
        Binary::AShr => x >> shift?,
        Binary::SMin => x.min(y),
        Binary::SMax => x.max(y),
        Binary::UMin => ux.min(uy) as i64,
        Binary::UMax => ux.max(uy) as i64,
        _ => return None,
    })
}

/// Sign extension keeps the unsigned order, so the operands' type does not matter.
fn compare(op: Compare, x: i64, y: i64) -> Option<bool> {
    use Compare::{Eq, Ne, SGe, SGt, SLe, SLt, UGe, UGt, ULe, ULt};
    let order = if op.is_signed() { x.cmp(&y) } else { (x as u64).cmp(&(y as u64)) };
    Some(match op {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        ULt | SLt => order.is_lt(),
        ULe | SLe => order.is_le(),
        UGt | SGt => order.is_gt(),
        UGe | SGe => order.is_ge(),
        _ => return None,
    })
}
