//! Floating-point arithmetic on one lane.
//!
//! It is done in `f64`, which has over twice the precision of the narrower types, so that rounding
//! again gives their correct result. Every NaN that arithmetic makes has the same bits.

use crate::Cause;
use crate::element::{ones, signed};
use half::f16;
use sorrel_ir::{Binary, Cast, Compare, Flags, Math, Type};
use std::cmp::Ordering;

fn decode(ty: Type, bits: u128) -> f64 {
    match ty.bits() {
        16 => f16::from_bits(bits as u16).to_f64(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits as u64),
    }
}

pub fn encode(ty: Type, value: f64) -> u128 {
    let value = if value.is_nan() { f64::NAN } else { value };
    match ty.bits() {
        16 => f16::from_f32(round_to_odd(value)).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits().into(),
    }
}

/// Of the two neighbours of an inexact value, the one whose last bit is set. That bit keeps a
/// second rounding from seeing a tie.
fn round_to_odd(value: f64) -> f32 {
    let near = value as f32;
    match f64::from(near).partial_cmp(&value) {
        Some(Ordering::Less) if near.to_bits() & 1 == 0 => near.next_up(),
        Some(Ordering::Greater) if near.to_bits() & 1 == 0 => near.next_down(),
        _ => near,
    }
}

fn sign_bit(ty: Type) -> u128 {
    1 << (ty.bits() - 1)
}

/// The lower or higher number. It is the other if one is NaN, and -0 is below +0.
fn extreme(x: f64, y: f64, wanted: Ordering) -> f64 {
    if y.is_nan() || (!x.is_nan() && x.total_cmp(&y) == wanted) { x } else { y }
}

/// The result's bits, or `None` for poison.
pub fn binary(op: Binary, flags: Flags, ty: Type, a: u128, b: u128) -> Result<Option<u128>, Cause> {
    let (x, y) = (decode(ty, a), decode(ty, b));
    let result = match op {
        Binary::FAdd => x + y,
        Binary::FSub => x - y,
        Binary::FMul => x * y,
        Binary::FDiv => x / y,
        Binary::FRem => x % y,
        Binary::FMin => extreme(x, y, Ordering::Less),
        Binary::FMax => extreme(x, y, Ordering::Greater),
        _ => return Err(Cause::Unsupported),
    };
    let is_broken = flags.no_nan && [x, y, result].iter().any(|value| value.is_nan());
    Ok((!is_broken).then(|| encode(ty, result)))
}

pub fn compare(op: Compare, ty: Type, a: u128, b: u128) -> Result<bool, Cause> {
    let order = decode(ty, a).partial_cmp(&decode(ty, b));
    Ok(match op {
        Compare::FOEq => order.is_some_and(Ordering::is_eq),
        Compare::FONe => order.is_some_and(Ordering::is_ne),
        Compare::FOLt => order.is_some_and(Ordering::is_lt),
        Compare::FOLe => order.is_some_and(Ordering::is_le),
        Compare::FOGt => order.is_some_and(Ordering::is_gt),
        Compare::FOGe => order.is_some_and(Ordering::is_ge),
        Compare::FOrd => order.is_some(),
        Compare::FUno => order.is_none(),
        Compare::FUEq => order.is_none_or(Ordering::is_eq),
        Compare::FUNe => order.is_none_or(Ordering::is_ne),
        Compare::FULt => order.is_none_or(Ordering::is_lt),
        Compare::FULe => order.is_none_or(Ordering::is_le),
        Compare::FUGt => order.is_none_or(Ordering::is_gt),
        Compare::FUGe => order.is_none_or(Ordering::is_ge),
        _ => return Err(Cause::Unsupported),
    })
}

pub fn math(op: Math, ty: Type, bits: [u128; 3]) -> Result<u128, Cause> {
    let ([x, y, z], sign) = (bits.map(|bits| decode(ty, bits)), sign_bit(ty));
    let result = match op {
        Math::FNeg => return Ok(bits[0] ^ sign),
        Math::FAbs => return Ok(bits[0] & !sign),
        Math::CopySign => return Ok(bits[0] & !sign | bits[1] & sign),
        Math::Sqrt => x.sqrt(),
        Math::Fma | Math::MulAdd if ty.bits() == 32 => {
            (x as f32).mul_add(y as f32, z as f32).into()
        }
        Math::Fma | Math::MulAdd => x.mul_add(y, z),
        Math::Floor => x.floor(),
        Math::Ceil => x.ceil(),
        Math::Truncate => x.trunc(),
        Math::Rint | Math::NearbyInt | Math::RoundEven => x.round_ties_even(),
        Math::Round => x.round(),
        Math::Minimum | Math::Maximum if x.is_nan() || y.is_nan() => f64::NAN,
        Math::Minimum | Math::MinimumNum => extreme(x, y, Ordering::Less),
        Math::Maximum | Math::MaximumNum => extreme(x, y, Ordering::Greater),
        Math::Canonicalize => x,
        Math::EstimateRecip => x.recip(),
        Math::EstimateRsqrt => x.sqrt().recip(),
        _ => return Err(Cause::Unsupported),
    };
    Ok(encode(ty, result))
}

/// A conversion from or to a floating-point type. It gives `None` for poison.
pub fn convert(op: Cast, from: Type, to: Type, bits: u128) -> Option<u128> {
    let whole = || decode(from, bits).trunc();
    let (limit, highest) = (2f64.powi(to.bits() as i32), (ones(to) >> 1) as i128);
    Some(match op {
        Cast::UiToFp if to.bits() == 32 => (bits as f32).to_bits().into(),
        Cast::SiToFp if to.bits() == 32 => (signed(from, bits) as f32).to_bits().into(),
        Cast::UiToFp => encode(to, bits as f64),
        Cast::SiToFp => encode(to, signed(from, bits) as f64),
        Cast::FpToUi => (0.0..limit).contains(&whole()).then(|| whole() as u128)?,
        Cast::FpToSi => {
            (-limit..limit).contains(&(2.0 * whole())).then(|| whole() as i128)? as u128
        }
        Cast::FpToUiSat => (whole() as u128).min(ones(to)),
        Cast::FpToSiSat => (whole() as i128).clamp(-highest - 1, highest) as u128,
        _ => encode(to, decode(from, bits)),
    })
}

/// The number's bit in the mask of `is.fpclass`: two kinds of NaN, then from -inf up to +inf.
pub fn class(ty: Type, bits: u128) -> u32 {
    let fraction_bits = match ty.bits() {
        16 => 10,
        32 => 23,
        _ => 52,
    };
    let (value, magnitude) = (decode(ty, bits), bits & !sign_bit(ty));
    let from_zero = match magnitude {
        _ if value.is_nan() => return 1 << (bits >> (fraction_bits - 1) & 1),
        0 => 0,
        _ if magnitude >> fraction_bits == 0 => 1,
        _ if value.is_finite() => 2,
        _ => 3,
    };
    1 << if magnitude == bits { 6 + from_zero } else { 5 - from_zero }
}
