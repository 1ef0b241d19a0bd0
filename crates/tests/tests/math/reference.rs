//! The functions whose definition or edge cases MPFR does not share with OpenCL C.

use crate::format::{Format, PRECISION, exact};
use rug::Float;
use rug::float::Constant;
use rug::ops::Pow;

/// Enough bits for any sum of a double and a product of two.
const WIDE: u32 = 4400;

pub fn pi() -> Float {
    Float::with_val(PRECISION, Constant::Pi)
}

pub fn wide(x: f64) -> Float {
    Float::with_val(WIDE, x)
}

/// `x` less the nearest even number.
fn within_one_turn(x: f64) -> Float {
    exact(x).remainder(&exact(2.0))
}

pub fn sinpi(x: f64) -> Float {
    if x.fract() == 0.0 { exact(0f64.copysign(x)) } else { (within_one_turn(x) * pi()).sin() }
}

pub fn cospi(x: f64) -> Float {
    let turned: Float = 0.5 - within_one_turn(x).abs();
    (turned * pi()).sin()
}

pub fn tanpi(x: f64) -> Float {
    sinpi(x) / cospi(x)
}

pub fn powr(x: f64, y: f64) -> Float {
    let is_extreme = x == 0.0 || x.is_infinite();
    let is_open = (is_extreme && y == 0.0) || (x == 1.0 && y.is_infinite());
    if x < 0.0 || x.is_nan() || y.is_nan() || is_open {
        return exact(f64::NAN);
    }
    exact(x.abs()).pow(exact(y))
}

pub fn rootn(x: f64, n: i32) -> Float {
    let is_odd = n % 2 != 0;
    if n == 0 || (x < 0.0 && !is_odd) {
        return exact(f64::NAN);
    }
    exact(x.abs()).pow(exact(n.into()).recip()).copysign(&exact(if is_odd { x } else { 1.0 }))
}

/// The seven lowest bits of the quotient that `remainder` rounds to, with its sign.
pub fn quotient(x: f64, y: f64) -> Float {
    let quotient = (wide(x) / y).round_even();
    exact(if quotient.is_finite() { (quotient % 128u32).to_f64() + 0.0 } else { 0.0 })
}

pub fn fract(x: f64, format: Format) -> Float {
    if x == 0.0 || x.is_infinite() {
        return exact(0f64.copysign(x));
    }
    let (fraction, most) = (wide(x) - x.floor(), 1.0 - format.epsilon() / 2.0);
    if fraction > most { exact(most) } else { fraction }
}

/// The exponent that `frexp` stores.
pub fn exponent(x: f64) -> i32 {
    exact(x).get_exp().unwrap_or(0)
}

pub fn logb(x: f64) -> Float {
    exact(x.abs()).log2().floor()
}

pub fn gamma_sign(x: f64) -> Option<Float> {
    let is_pole = x <= 0.0 && x.fract() == 0.0;
    x.is_finite()
        .then(|| exact(if is_pole { 0.0 } else { exact(x).ln_abs_gamma().1 as i32 as f64 }))
}

/// The argument with the larger magnitude, or `tie`.
pub fn by_magnitude(x: f64, y: f64, larger: bool, tie: f64) -> Option<Float> {
    let choice = match x.abs().partial_cmp(&y.abs()) {
        Some(order) if order.is_ne() => [y, x][usize::from(order.is_gt() == larger)],
        _ => tie,
    };
    unless_zeros(x, y, choice)
}

/// Either zero may be the larger of two.
pub fn unless_zeros(x: f64, y: f64, result: f64) -> Option<Float> {
    (x != 0.0 || y != 0.0).then(|| exact(result))
}

pub fn length(vector: &[f64]) -> Float {
    vector.iter().fold(exact(0.0), |sum, &element| sum + exact(element).square()).sqrt()
}

/// The first element of the normalised vector.
pub fn normalised(vector: &[f64]) -> Float {
    if vector.iter().any(|element| element.is_infinite()) {
        let finite =
            |&element: &f64| if element.is_infinite() { element.signum() } else { 0.0 * element };
        return normalised(&vector.iter().map(finite).collect::<Vec<_>>());
    }
    let length = length(vector);
    if length.is_zero() { exact(vector[0]) } else { vector[0] / length }
}
