//! The three floating-point types, as sets of `f64` values.

use rug::Float;

/// Bits in a reference value.
pub const PRECISION: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    pub name: &'static str,
    /// The unsigned integer type of the same size.
    pub bits_type: &'static str,
    /// Its place in a list of limits.
    pub index: usize,
    pub digits: i32,
    /// The exponent of the largest power of two.
    pub max_exponent: i32,
}

pub const HALF: Format =
    Format { name: "half", bits_type: "ushort", index: 0, digits: 11, max_exponent: 15 };
pub const FLOAT: Format =
    Format { name: "float", bits_type: "uint", index: 1, digits: 24, max_exponent: 127 };
pub const DOUBLE: Format =
    Format { name: "double", bits_type: "ulong", index: 2, digits: 53, max_exponent: 1023 };

pub fn exact(value: f64) -> Float {
    Float::with_val(PRECISION, value)
}

impl Format {
    pub fn least_normal(self) -> f64 {
        2f64.powi(1 - self.max_exponent)
    }

    pub fn epsilon(self) -> f64 {
        2f64.powi(1 - self.digits)
    }

    pub fn largest(self) -> f64 {
        (2.0 - self.epsilon()) * 2f64.powi(self.max_exponent)
    }

    /// The power of two that is one unit in the last place of `value`.
    fn last_place(self, value: &Float) -> i32 {
        let exponent = value.get_exp().unwrap_or(i32::MIN);
        exponent.max(2 - self.max_exponent) - self.digits
    }

    /// The nearest value of this type, with ties to even.
    pub fn round(self, value: &Float) -> f64 {
        let place = self.last_place(value);
        let rounded = ((value.clone() >> place).round_even() << place).to_f64();
        if rounded.abs() > self.largest() { rounded * f64::INFINITY } else { rounded }
    }

    /// The neighbour of `x` on the side of `toward`.
    pub fn next(self, x: f64, toward: f64) -> f64 {
        if x.is_nan() || toward.is_nan() || x == toward {
            return if x.is_nan() { x } else { toward };
        }
        if x.is_infinite() {
            return self.largest().copysign(x);
        }
        // Below a power of two the steps are half as long.
        let is_inward = (toward < x) == (x > 0.0);
        let inside = exact(x) * if is_inward { 1.0 - self.epsilon() / 2.0 } else { 1.0 };
        let step = exact(if toward < x { -1.0 } else { 1.0 }) << self.last_place(&inside);
        let next = self.round(&(step + x));
        if next == 0.0 { next.copysign(x) } else { next }
    }

    /// How far `got` is from a finite `wanted`. Infinity counts as the number after the largest.
    pub fn ulps(self, got: f64, wanted: &Float) -> f64 {
        let got = if got.is_infinite() {
            exact(got.signum()) << (self.max_exponent + 1)
        } else {
            exact(got)
        };
        ((got - wanted) >> self.last_place(wanted)).to_f64().abs()
    }
}
