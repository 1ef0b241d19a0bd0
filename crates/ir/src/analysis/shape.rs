//! How a value differs from lane to lane, and how each operation changes that.

use self::Lanes::{Likely, Linear, Unknown, Varying, Wrapped};
use crate::{Binary, Cast, Function, Inst, Math, Op, Query, Type, Value};
use cranelift_entity::SecondaryMap;

/// The largest stride of a pointer whose offset is computed modulo 2^32. An inactive first lane
/// then still lies within the slack that the limit on small buffers leaves below 2^31.
pub const MAX_WRAPPED_STRIDE: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Lanes {
    /// Nothing is known yet, or the value is undefined and may be anything.
    #[default]
    Unknown,
    /// Lane `i` holds `base + i * stride`, and `base` ends in `zeros` zero bits.
    Linear {
        stride: i64,
        zeros: u32,
    },
    /// A 64-bit integer whose low 32 bits are linear: an extended index that might have wrapped.
    Wrapped {
        stride: i64,
        zeros: u32,
    },
    /// The lanes usually have this stride, as after `clamp(x, 0, n)`. It takes a check to rely on.
    Likely(i64),
    Varying,
}

impl Lanes {
    pub const UNIFORM: Self = Linear { stride: 0, zeros: 0 };

    pub fn is_uniform(self) -> bool {
        matches!(self, Linear { stride: 0, .. } | Unknown)
    }

    /// The stride of a linear value.
    pub fn stride(self) -> Option<i64> {
        match self {
            Linear { stride, .. } => Some(stride),
            Unknown => Some(0),
            _ => None,
        }
    }

    pub fn likely_stride(self) -> Option<i64> {
        match self {
            Linear { stride, .. } | Wrapped { stride, .. } | Likely(stride) => Some(stride),
            Unknown => Some(0),
            Varying => None,
        }
    }

    /// Whether widened code has the first lane's value as a scalar.
    pub fn has_base(self) -> bool {
        !matches!(self, Likely(_) | Varying)
    }

    fn zeros(self) -> u32 {
        match self {
            Linear { zeros, .. } | Wrapped { zeros, .. } => zeros,
            Unknown => 64,
            _ => 0,
        }
    }

    /// The same stride, as no more than a guess.
    pub fn guessed(self) -> Self {
        self.likely_stride().map_or(Varying, Likely)
    }

    /// The shape of a result with this stride, which is as certain as both operands are.
    fn derive(a: Self, b: Self, stride: i64, zeros: u32) -> Self {
        let zeros = zeros.min(64);
        match (a, b) {
            (Varying, _) | (_, Varying) => Varying,
            (Likely(_), _) | (_, Likely(_)) => Likely(stride),
            (Wrapped { .. }, _) | (_, Wrapped { .. }) => Wrapped { stride, zeros },
            _ => Linear { stride, zeros },
        }
    }

    /// What holds of a value that is `self` in all lanes, or `other` in all lanes.
    pub fn meet(self, other: Self) -> Self {
        match (self, other, self.likely_stride()) {
            (Unknown, shape, _) | (shape, Unknown, _) => shape,
            (_, _, Some(stride)) if other.likely_stride() == Some(stride) => {
                Self::derive(self, other, stride, self.zeros().min(other.zeros()))
            }
            _ => Varying,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub lanes: Lanes,
    /// The value differs between the rows of a tile.
    pub per_row: bool,
}

impl Shape {
    pub const VARYING: Self = Self { lanes: Varying, per_row: true };

    /// Whether one scalar serves the whole tile.
    pub fn is_shared(self) -> bool {
        self.lanes.is_uniform() && !self.per_row
    }

    pub fn meet(self, other: Self) -> Self {
        Self { lanes: self.lanes.meet(other.lanes), per_row: self.per_row || other.per_row }
    }
}

/// What the rules need to know beside the operands' shapes.
pub(super) struct Rules<'a> {
    pub function: &'a Function,
    pub shapes: &'a SecondaryMap<Value, Shape>,
    /// The lanes of one row of the tile.
    pub span: u32,
    pub small: bool,
}

impl Rules<'_> {
    /// The shape of a pure instruction's result.
    pub fn pure(&self, inst: &Inst, args: &[Lanes]) -> Lanes {
        let exact = match inst.op {
            Op::Binary(op, _) if inst.ty.is_int() && (8..=64).contains(&inst.ty.bits()) => {
                self.binary(op, inst, args[0], args[1])
            }
            Op::Cast(op) => self.cast(op, inst, args[0]),
            Op::PtrAdd { scale } => self.pointer(inst, args[0], args[1], scale),
            Op::Math(Math::Freeze) => Some(args[0]),
            Op::Select if args[0].is_uniform() => Some(match (args[1], args[2]) {
                // As where a division is guarded against a divisor of -1.
                (Likely(stride), Linear { .. }) | (Linear { .. }, Likely(stride)) => Likely(stride),
                (yes, no) => yes.meet(no),
            }),
            Op::Select => Some(clamped(args[1], args[2])),
            // Few vectors straddle a bound, so `i - (i > 0)` is mostly contiguous.
            Op::Compare(_) if args.iter().all(|arg| arg.has_base()) => Some(Likely(0)),
            _ => None,
        };
        match exact {
            Some(Linear { stride, zeros }) if !inst.ty.is_float() => {
                Linear { stride: inst.ty.signed(stride as u64), zeros }
            }
            _ if args.iter().all(|arg| arg.is_uniform()) => Lanes::UNIFORM,
            Some(shape) => shape,
            None if args.iter().all(|arg| arg.likely_stride() == Some(0)) => Likely(0),
            None => Varying,
        }
    }

    fn binary(&self, op: Binary, inst: &Inst, a: Lanes, b: Lanes) -> Option<Lanes> {
        use Binary::{
            AShr, Add, And, LShr, Mul, Or, SDiv, SMax, SMin, SRem, Shl, Sub, UDiv, UMax, UMin,
            URem, Xor,
        };
        let constant = self.function.constant(inst.args[1]);
        let (x, y) = (a.likely_stride()?, b.likely_stride()?);
        let low = a.zeros().min(b.zeros());
        let shift = constant.filter(|shift| (0..64).contains(shift)).map(|shift| shift as u32);
        Some(match op {
            Add => Lanes::derive(a, b, x.wrapping_add(y), low),
            Sub => Lanes::derive(a, b, x.wrapping_sub(y), low),
            Mul if x == 0 && y == 0 => Lanes::derive(a, b, 0, a.zeros() + b.zeros()),
            Mul => Lanes::derive(a, b, x.wrapping_mul(constant?), a.zeros() + b.zeros()),
            Shl => Lanes::derive(a, b, x << shift?, a.zeros() + shift?),
            _ if a.is_uniform() && b.is_uniform() => return None,
            SMin | SMax | UMin | UMax => clamped(a, b),
            And | Or | Xor if x == 0 && y != 0 => self.bitwise(op, b, a, None)?,
            And | Or | Xor if y == 0 => self.bitwise(op, a, b, constant)?,
            LShr | AShr if y == 0 => match (a, shift) {
                (Linear { .. }, Some(shift))
                    if self.moving_bits(a).is_some_and(|bits| bits <= shift) =>
                {
                    Lanes::UNIFORM
                }
                (_, Some(shift)) if x.trailing_zeros() >= shift => Likely(x >> shift),
                (_, Some(shift)) => self.divided(x, 1 << shift.min(62), 0)?,
                (_, None) => Likely(0),
            },
            UDiv | SDiv if y == 0 => self.divided(x, constant.unwrap_or(i64::MAX), 0)?,
            URem | SRem if y == 0 => self.divided(x, constant.unwrap_or(i64::MAX), x)?,
            _ => return None,
        })
    }

    /// Lanes mostly share a quotient if the divisor is well above their spread.
    fn divided(&self, stride: i64, divisor: i64, result: i64) -> Option<Lanes> {
        (divisor >= stride.saturating_abs().saturating_mul(16)).then_some(Likely(result))
    }

    /// If the lanes differ in their low bits alone, with no carry out of them, how many those are.
    fn moving_bits(&self, lanes: Lanes) -> Option<u32> {
        let Linear { stride: stride @ 1.., zeros } = lanes else { return None };
        let spread = stride.checked_mul(i64::from(self.span) - 1)?;
        Some(64 - spread.leading_zeros()).filter(|&bits| bits <= zeros)
    }

    fn bitwise(&self, op: Binary, a: Lanes, b: Lanes, constant: Option<i64>) -> Option<Lanes> {
        let stride = a.likely_stride()?;
        if let Some(bits) = self.moving_bits(a).filter(|_| b.is_uniform()) {
            let moving =
                i64::MAX >> (63 - bits) >> stride.trailing_zeros() << stride.trailing_zeros();
            match op {
                Binary::And if b.zeros() >= bits => {
                    return Some(Linear { stride: 0, zeros: b.zeros() });
                }
                Binary::And if constant.is_some_and(|mask| mask & moving == moving) => {
                    return Some(a);
                }
                Binary::Or | Binary::Xor if b.zeros() >= bits => {
                    return Some(Linear { stride, zeros: a.zeros().min(b.zeros()) });
                }
                _ => {}
            }
        }
        let Some(constant) = constant.filter(|_| stride != 0) else { return Some(Likely(stride)) };
        // The bits in which sixteen neighbours differ.
        let touched = constant >> stride.trailing_zeros() & 15;
        match (op, touched) {
            (Binary::And, 0) => Some(Likely(0)),
            (Binary::And, 15) | (Binary::Or | Binary::Xor, 0) => Some(Likely(stride)),
            _ => None,
        }
    }

    fn cast(&self, op: Cast, inst: &Inst, a: Lanes) -> Option<Lanes> {
        let (from, to) = (self.function[inst.args[0]].ty.bits(), inst.ty.bits());
        if !(8..=64).contains(&from) || !(8..=64).contains(&to) {
            return None;
        }
        Some(match (op, a) {
            (Cast::Trunc, Wrapped { stride, zeros }) if to <= 32 => Linear { stride, zeros },
            (Cast::Trunc | Cast::IntToPtr, Wrapped { .. }) => a.guessed(),
            // This extends the integer, which may wrap between two lanes.
            (Cast::IntToPtr, _) if from < to => a.guessed(),
            (Cast::Trunc | Cast::PtrToInt | Cast::IntToPtr, _) => a,
            (Cast::ZExt | Cast::SExt, Linear { stride, zeros }) => {
                let no_carry = self.moving_bits(a).is_some_and(|bits| bits < from);
                if stride == 0
                    || no_carry
                    || small_id(self.function, inst.args[0], self.small).is_some()
                {
                    a
                } else if (from, to) == (32, 64) {
                    Wrapped { stride, zeros }
                } else {
                    Likely(stride)
                }
            }
            (Cast::ZExt | Cast::SExt, _) => a.guessed(),
            _ => return None,
        })
    }

    fn pointer(&self, inst: &Inst, pointer: Lanes, index: Lanes, scale: u32) -> Option<Lanes> {
        debug_assert_eq!(self.function[inst.args[1]].ty, Type::I64);
        let step = index.likely_stride()?.wrapping_mul(scale.into());
        let stride = pointer.likely_stride()?.wrapping_add(step);
        let derived = match Lanes::derive(pointer, index, stride, 0) {
            Linear { zeros, .. } if has_wrapped_index(self.function, self.shapes, inst.args[0]) => {
                Wrapped { stride, zeros }
            }
            shape => shape,
        };
        Some(match derived {
            // Within a small buffer the low 32 bits of an offset say it all.
            Wrapped { .. }
                if self.small && stride != 0 && stride.unsigned_abs() <= MAX_WRAPPED_STRIDE =>
            {
                Linear { stride, zeros: 0 }
            }
            Wrapped { .. } => Likely(stride),
            shape => shape,
        })
    }
}

/// Whether one of the additions that make a pointer has a [`Wrapped`] index. If the pointer is linear
/// all the same, that holds only while it is in its buffer, and half of an address may be anywhere.
pub(super) fn has_wrapped_index(
    function: &Function,
    shapes: &SecondaryMap<Value, Shape>,
    mut pointer: Value,
) -> bool {
    while let Inst { op: Op::PtrAdd { .. }, ref args, .. } = function[pointer] {
        if matches!(shapes[args[1]].lanes, Wrapped { .. }) {
            return true;
        }
        pointer = args[0];
    }
    false
}

/// Lanes that choose between a run and a bound mostly take the run.
fn clamped(a: Lanes, b: Lanes) -> Lanes {
    match (a.likely_stride(), b.likely_stride()) {
        (Some(x), Some(y)) if x == y && x != 0 => Likely(x),
        (Some(0), Some(stride)) | (Some(stride), Some(0)) if stride != 0 => Likely(stride),
        _ => Varying,
    }
}

/// The 64-bit id that `value` is a truncation of, if that loses nothing.
pub fn small_id(function: &Function, value: Value, small: bool) -> Option<Value> {
    let Inst { op: Op::Cast(Cast::Trunc), ty: Type::I32, ref args, .. } = function[value] else {
        return None;
    };
    let Op::Query(query, _) = function[args[0]].op else { return None };
    (query.is_id() && (small || query == Query::LinearId)).then_some(args[0])
}
