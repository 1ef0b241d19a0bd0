//! The layout of floating-point numbers, and arithmetic on their bits.

use sorrel_ir::{Binary, Builder, Cast, Op, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    pub bits: u32,
    /// The bits after the point.
    pub fraction: i64,
}

impl Format {
    pub const HALF: Self = Self { bits: 16, fraction: 10 };
    pub const SINGLE: Self = Self { bits: 32, fraction: 23 };
    pub const DOUBLE: Self = Self { bits: 64, fraction: 52 };

    pub fn of(ty: Type) -> Self {
        match ty.bits() {
            16 => Self::HALF,
            32 => Self::SINGLE,
            _ => Self::DOUBLE,
        }
    }

    pub fn float(self) -> Type {
        Type::float(self.bits)
    }

    pub fn int(self) -> Type {
        Type::int(self.bits)
    }

    pub fn bias(self) -> i64 {
        self.special_exponent() / 2
    }

    /// The biased exponent of infinities and NaNs.
    pub fn special_exponent(self) -> i64 {
        (1 << (i64::from(self.bits) - 1 - self.fraction)) - 1
    }

    pub fn sign_bit(self) -> i64 {
        1 << (self.bits - 1)
    }

    /// The bits of the least normal number, which are also the leading bit of a significand.
    pub fn least_normal(self) -> i64 {
        1 << self.fraction
    }

    pub fn infinity(self) -> i64 {
        self.special_exponent() << self.fraction
    }

    pub fn quiet_nan(self) -> i64 {
        self.infinity() | self.least_normal() >> 1
    }

    pub fn constant(self, b: &mut Builder, bits: i64) -> Value {
        b.function.floating(Op::Const(self.int().truncate(bits as u64)), self.float())
    }

    pub fn power_of_two(self, b: &mut Builder, exponent: i64) -> Value {
        self.constant(b, (exponent + self.bias()) << self.fraction)
    }

    pub fn to_bits(self, b: &mut Builder, value: Value) -> Value {
        b.cast(Cast::Bits, value, self.int())
    }

    pub fn with_bits(self, b: &mut Builder, bits: Value) -> Value {
        b.cast(Cast::Bits, bits, self.float())
    }

    /// A number's bits without its sign.
    pub fn magnitude(self, b: &mut Builder, value: Value) -> Value {
        let bits = self.to_bits(b, value);
        b.with(Binary::And, bits, !self.sign_bit())
    }

    /// A number's sign bit, in its place.
    pub fn sign(self, b: &mut Builder, value: Value) -> Value {
        let bits = self.to_bits(b, value);
        b.with(Binary::And, bits, self.sign_bit())
    }

    /// A number's biased exponent, as a word.
    pub fn exponent(self, b: &mut Builder, value: Value) -> Value {
        let bits = self.to_bits(b, value);
        let shifted = b.with(Binary::LShr, bits, self.fraction);
        let word = b.resize(Cast::ZExt, shifted, Type::I32);
        b.with(Binary::And, word, self.special_exponent())
    }

    /// A normal number's significand, with its leading bit.
    pub fn significand(self, b: &mut Builder, value: Value) -> Value {
        let bits = self.to_bits(b, value);
        let fraction = b.with(Binary::And, bits, self.least_normal() - 1);
        b.with(Binary::Or, fraction, self.least_normal())
    }

    /// Rounds to the nearest number of this format, and gives the bits of its magnitude in the type
    /// of `significand`. That has `extra` bits more than the format's, and `exponent` is a biased
    /// one of any size: the result may be denormal, zero or infinite.
    pub fn round(self, b: &mut Builder, significand: Value, extra: i64, exponent: Value) -> Value {
        let ty = b.ty(significand);
        let clamped = |b: &mut Builder, value, low, high| {
            let raised = b.with(Binary::SMax, value, low);
            let word = b.with(Binary::SMin, raised, high);
            b.resize(Cast::ZExt, word, ty)
        };
        let one = b.i32(1);
        let deficit = b.binary(Binary::Sub, one, exponent);
        let lost = clamped(b, deficit, 0, self.fraction + 2);
        let (shift, below) =
            (b.with(Binary::Add, lost, extra), b.with(Binary::Add, lost, extra - 1));
        let (unit, kept) = (b.int(ty, 1), b.binary(Binary::LShr, significand, shift));
        let (half, odd) = (b.binary(Binary::Shl, unit, below), b.with(Binary::And, kept, 1));
        let under_half = b.with(Binary::Sub, half, 1);
        let nudge = b.add(under_half, odd);
        let sum = b.add(significand, nudge);
        let rounded = b.binary(Binary::LShr, sum, shift);
        // The leading bit adds 1 to the exponent, and a carry out of the significand another.
        let less = b.with(Binary::Sub, exponent, 1);
        let field = clamped(b, less, 0, self.special_exponent() - 1);
        let placed = b.with(Binary::Shl, field, self.fraction);
        let bits = b.add(placed, rounded);
        b.with(Binary::UMin, bits, self.infinity())
    }
}
