//! Expands the integer operations that Vulkan lacks, or has only for words.
//!
//! The expansions hold for any width. `widths` then fits their parts to the device's two.

use super::division::Real;
use super::format::Format;
use crate::foreign::{Foreign, unpack};
use crate::translate;
use sorrel_ir::{Binary, Builder, Cast, Compare, Flow, Function, Math, Op, Type, Value};
use sorrel_protocol::target::VulkanTarget;

pub fn expand(function: &Function, target: &VulkanTarget) -> Function {
    translate::expand(function, |b, step| {
        let (ty, args) = (step.inst.ty, step.operands());
        match step.inst.op {
            Op::Math(op) if ty.is_int() => math(b, op, &args),
            Op::Binary(op, _) if op.is_division() => divide(b, op, args[0], args[1], target),
            // Drivers that split 64-bit integers late would shift both words.
            Op::Binary(Binary::LShr, _) if ty == Type::I64 => {
                let count = b.constant(args[1]).filter(|count| (32..64).contains(count))?;
                let [_, high] = unpack(b, args[0]);
                let shifted = b.with(Binary::LShr, high, count - 32);
                Some(b.cast(Cast::ZExt, shifted, ty))
            }
            Op::Cast(op @ (Cast::UiToFp | Cast::SiToFp)) if b.ty(args[0]).bits() > 64 => {
                Some(wide_to_float(b, args[0], Format::of(ty), op == Cast::SiToFp))
            }
            Op::Cast(Cast::FpToUi | Cast::FpToSi) if ty.bits() > 64 => {
                Some(float_to_wide(b, args[0], ty))
            }
            _ => None,
        }
    })
}

/// A constant has only 64 bits, so a wider one is an extension.
pub fn all_ones(b: &mut Builder, ty: Type) -> Value {
    let ones = b.i64(-1);
    b.resize(Cast::SExt, ones, ty)
}

fn negate(b: &mut Builder, x: Value) -> Value {
    let zero = b.int(b.ty(x), 0);
    b.binary(Binary::Sub, zero, x)
}

fn negate_if(b: &mut Builder, condition: Value, x: Value) -> Value {
    let negated = negate(b, x);
    b.select(condition, negated, x)
}

fn is_negative(b: &mut Builder, x: Value) -> Value {
    b.compare_with(Compare::SLt, x, 0)
}

fn math(b: &mut Builder, op: Math, args: &[Value]) -> Option<Value> {
    let (x, ty) = (args[0], b.ty(args[0]));
    let count = match op {
        Math::Ctlz => leading_zeros(b, x),
        Math::Cttz => trailing_zeros(b, x),
        Math::Ctpop => b.split_bits(x, Type::I32).into_iter().fold(b.i32(0), |sum, word| {
            let ones = b.math(Math::Ctpop, &[word]);
            b.add(sum, ones)
        }),
        Math::Abs => {
            let negated = negate(b, x);
            return Some(b.binary(Binary::SMax, x, negated));
        }
        Math::BitReverse => {
            return Some(reverse(b, x, |b, word| b.math(Math::BitReverse, &[word])));
        }
        Math::ByteSwap => return Some(reverse(b, x, swap_bytes)),
        Math::FunnelLeft | Math::FunnelRight => {
            return Some(funnel(b, op == Math::FunnelLeft, args));
        }
        Math::UAddSat | Math::USubSat | Math::SAddSat | Math::SSubSat => {
            return Some(saturate(b, op, x, args[1]));
        }
        _ => return None,
    };
    Some(b.resize(Cast::ZExt, count, ty))
}

fn leading_zeros(b: &mut Builder, x: Value) -> Value {
    let mut highest = b.i32(-1);
    for (index, word) in (0..).zip(b.split_bits(x, Type::I32)) {
        let within = Foreign::HighestBit.apply(b, &[word]);
        let (is_set, position) =
            (b.compare_with(Compare::Ne, word, 0), b.with(Binary::Add, within, 32 * index));
        highest = if index == 0 { within } else { b.select(is_set, position, highest) };
    }
    let top = b.i32(i64::from(b.ty(x).bits()) - 1);
    b.binary(Binary::Sub, top, highest)
}

fn trailing_zeros(b: &mut Builder, x: Value) -> Value {
    let mut lowest = b.i32(b.ty(x).bits().into());
    for (index, word) in (0..).zip(b.split_bits(x, Type::I32)) {
        // A word of zeros gives -1, which stays the largest number of all.
        let within = Foreign::LowestBit.apply(b, &[word]);
        let position = b.with(Binary::Or, within, 32 * index);
        lowest = b.binary(Binary::UMin, lowest, position);
    }
    lowest
}

/// Reverses the order of the words, and of what is in each.
fn reverse(b: &mut Builder, x: Value, within: impl Fn(&mut Builder, Value) -> Value) -> Value {
    let (ty, words) = (b.ty(x), b.split_bits(x, Type::I32));
    let reversed: Vec<Value> = words.into_iter().rev().map(|word| within(b, word)).collect();
    let padded = Type::int(ty.bits().next_multiple_of(32));
    let whole = b.join_bits(&reversed, padded);
    let lowered = b.with(Binary::LShr, whole, (padded.bits() - ty.bits()).into());
    b.cast(Cast::Trunc, lowered, ty)
}

fn swap_bytes(b: &mut Builder, word: Value) -> Value {
    let [odd, even] = [(8, 0x00ff_00ff), (24, 0xff00_ff00)].map(|(count, mask)| {
        let count = b.i32(count);
        let turned = funnel(b, true, &[word, word, count]);
        b.with(Binary::And, turned, mask)
    });
    b.binary(Binary::Or, odd, even)
}

fn funnel(b: &mut Builder, goes_left: bool, args: &[Value]) -> Value {
    let (ty, bits) = (b.ty(args[0]), i64::from(b.ty(args[0]).bits()));
    let count = match bits.count_ones() {
        1 => b.with(Binary::And, args[2], bits - 1),
        _ => {
            let modulus = b.int(ty, bits);
            if bits > 64 {
                divide_by_bits(b, args[2], modulus).1
            } else {
                b.binary(Binary::URem, args[2], modulus)
            }
        }
    };
    let (main, other, forth, back) = match goes_left {
        true => (args[0], args[1], Binary::Shl, Binary::LShr),
        false => (args[1], args[0], Binary::LShr, Binary::Shl),
    };
    let kept = b.binary(forth, main, count);
    // No shift may be by the whole width.
    let filled = match b.constant(count) {
        Some(0) => return main,
        Some(count) => b.with(back, other, bits - count),
        None if main == other && bits.count_ones() == 1 => {
            let opposite = negate(b, count);
            let rest = b.with(Binary::And, opposite, bits - 1);
            b.binary(back, other, rest)
        }
        None => {
            let (once, last) = (b.with(back, other, 1), b.int(ty, bits - 1));
            let rest = b.binary(Binary::Sub, last, count);
            b.binary(back, once, rest)
        }
    };
    b.binary(Binary::Or, kept, filled)
}

fn saturate(b: &mut Builder, op: Math, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let ones = all_ones(b, ty);
    let (result, risk) = match op {
        Math::UAddSat => {
            let room = b.binary(Binary::Xor, y, ones);
            let fitting = b.binary(Binary::UMin, x, room);
            return b.add(fitting, y);
        }
        Math::USubSat => {
            let enough = b.binary(Binary::UMax, x, y);
            return b.binary(Binary::Sub, enough, y);
        }
        Math::SAddSat => {
            let sum = b.add(x, y);
            (sum, b.binary(Binary::Xor, y, sum))
        }
        _ => (b.binary(Binary::Sub, x, y), b.binary(Binary::Xor, x, y)),
    };
    let turned = b.binary(Binary::Xor, x, result);
    let both = b.binary(Binary::And, risk, turned);
    let (sign, highest) =
        (b.with(Binary::AShr, x, i64::from(ty.bits()) - 1), b.with(Binary::LShr, ones, 1));
    let (overflows, limit) = (is_negative(b, both), b.binary(Binary::Xor, sign, highest));
    b.select(overflows, limit, result)
}

fn divide(b: &mut Builder, op: Binary, x: Value, y: Value, target: &VulkanTarget) -> Option<Value> {
    let bits = b.ty(x).bits();
    let is_native = bits <= 32 || bits <= 64 && b.constant(y).is_none() && target.double.is_none();
    // Vulkan leaves the remainder of a negative number undefined.
    if is_native && op != Binary::SRem {
        return None;
    }
    let is_signed = matches!(op, Binary::SDiv | Binary::SRem);
    let [x_is_negative, y_is_negative] =
        [x, y].map(|it| if is_signed { is_negative(b, it) } else { b.bool(false) });
    let (x, y) = (negate_if(b, x_is_negative, x), negate_if(b, y_is_negative, y));
    let (quotient, remainder) = match b.constant(y) {
        _ if is_native => (b.binary(Binary::UDiv, x, y), b.binary(Binary::URem, x, y)),
        _ if bits > 64 => divide_by_bits(b, x, y),
        Some(divisor) => divide_by_constant(b, x, b.ty(y).truncate(divisor as u64)),
        None => divide_by_doubles(b, x, y, target),
    };
    Some(match op {
        Binary::URem | Binary::SRem => negate_if(b, x_is_negative, remainder),
        _ => {
            let differ = b.binary(Binary::Xor, x_is_negative, y_is_negative);
            negate_if(b, differ, quotient)
        }
    })
}

/// Granlund and Montgomery's multiplication, which NVIDIA's driver does not find for 64 bits.
fn divide_by_constant(b: &mut Builder, x: Value, divisor: u64) -> (Value, Value) {
    let (ty, wide) = (b.ty(x), Type::int(128));
    let bits = i64::from(u64::BITS - divisor.saturating_sub(1).leading_zeros());
    let quotient = if divisor.count_ones() <= 1 {
        b.with(Binary::LShr, x, bits)
    } else {
        let magic = (((1 << bits) - u128::from(divisor)) << 64) / u128::from(divisor) + 1;
        let (long, extended) = (b.cast(Cast::ZExt, x, Type::I64), b.cast(Cast::ZExt, x, wide));
        let product = b.with(Binary::Mul, extended, magic as i64);
        let high = b.split_bits(product, Type::I64)[1];
        let rest = b.binary(Binary::Sub, long, high);
        let half = b.with(Binary::LShr, rest, 1);
        let sum = b.add(half, high);
        let quotient = b.with(Binary::LShr, sum, bits - 1);
        b.cast(Cast::Trunc, quotient, ty)
    };
    let taken = b.with(Binary::Mul, quotient, divisor as i64);
    (quotient, b.binary(Binary::Sub, x, taken))
}

/// Mesa divides 64 bits one at a time. A reciprocal that is a little too small gives 46 bits of
/// the quotient from below, and again the rest, but for a last 1.
fn divide_by_doubles(b: &mut Builder, x: Value, y: Value, target: &VulkanTarget) -> (Value, Value) {
    let ty = b.ty(x);
    let (mut rest, y) = (b.cast(Cast::ZExt, x, Type::I64), b.cast(Cast::ZExt, y, Type::I64));
    let divisor = b.cast(Cast::UiToFp, y, Type::F64);
    let reciprocal = Real::new(Type::F64, target).reciprocal(b, divisor, 2);
    let under_one = Format::DOUBLE.constant(b, (1.0 - 2f64.powi(-48)).to_bits() as i64);
    let reciprocal = b.binary(Binary::FMul, reciprocal, under_one);
    let mut quotient = b.i64(0);
    for width in [Type::I64, Type::I32] {
        let dividend = b.cast(Cast::UiToFp, rest, Type::F64);
        let estimate = b.binary(Binary::FMul, dividend, reciprocal);
        let part = b.cast(Cast::FpToUi, estimate, width);
        let part = b.cast(Cast::ZExt, part, Type::I64);
        let taken = b.mul(part, y);
        (quotient, rest) = (b.add(quotient, part), b.binary(Binary::Sub, rest, taken));
    }
    let (quotient, rest) = take_once(b, quotient, rest, y, None);
    (b.cast(Cast::Trunc, quotient, ty), b.cast(Cast::Trunc, rest, ty))
}

/// Moves one `divisor` from the remainder to the quotient, if it fits or `forced` holds.
fn take_once(
    b: &mut Builder,
    quotient: Value,
    rest: Value,
    divisor: Value,
    forced: Option<Value>,
) -> (Value, Value) {
    let fits = b.compare(Compare::UGe, rest, divisor);
    let fits = forced.map_or(fits, |forced| b.binary(Binary::Or, fits, forced));
    let (one, less) = (b.cast(Cast::ZExt, fits, b.ty(rest)), b.binary(Binary::Sub, rest, divisor));
    (b.add(quotient, one), b.select(fits, less, rest))
}

/// Long division, in which the quotient's bits take the place of the dividend's.
fn divide_by_bits(b: &mut Builder, x: Value, y: Value) -> (Value, Value) {
    let (ty, bits) = (b.ty(x), i64::from(b.ty(x).bits()));
    let (zero, first, end) = (b.int(ty, 0), b.i32(0), b.i32(bits));
    let (quotient, remainder) = (b.var_from(x), b.var_from(zero));
    b.count(first, end, 1, |b, _| {
        let (low, high) = (b.get(quotient), b.get(remainder));
        let (carry, overflows) = (b.with(Binary::LShr, low, bits - 1), is_negative(b, high));
        let [low, high] = [low, high].map(|it| b.add(it, it));
        let high = b.binary(Binary::Or, high, carry);
        let (low, high) = take_once(b, low, high, y, Some(overflows));
        b.set(quotient, low);
        b.set(remainder, high);
    });
    (b.get(quotient), b.get(remainder))
}

/// Converts the top 64 bits, with the lowest set if any below them is, and scales the result.
fn wide_to_float(b: &mut Builder, x: Value, format: Format, is_signed: bool) -> Value {
    let ty = b.ty(x);
    let negative = if is_signed { is_negative(b, x) } else { b.bool(false) };
    let size = negate_if(b, negative, x);
    let (zeros, spare) = (leading_zeros(b, size), b.i32(i64::from(ty.bits()) - 64));
    let excess = b.binary(Binary::Sub, spare, zeros);
    let dropped = b.with(Binary::SMax, excess, 0);
    let count = b.cast(Cast::ZExt, dropped, ty);
    let top = b.binary(Binary::LShr, size, count);
    let restored = b.binary(Binary::Shl, top, count);
    let is_inexact = b.compare(Compare::Ne, restored, size);
    let (top, sticky) =
        (b.cast(Cast::Trunc, top, Type::I64), b.cast(Cast::ZExt, is_inexact, Type::I64));
    let top = b.binary(Binary::Or, top, sticky);
    let exponent = b.with(Binary::UMin, dropped, format.bias());
    let biased = b.with(Binary::Add, exponent, format.bias());
    let biased = b.cast(Cast::ZExt, biased, format.int());
    let scale = b.with(Binary::Shl, biased, format.fraction);
    let (rounded, scale) = (b.cast(Cast::UiToFp, top, format.float()), format.with_bits(b, scale));
    let size = b.binary(Binary::FMul, rounded, scale);
    let negated = b.math(Math::FNeg, &[size]);
    b.select(negative, negated, size)
}

fn float_to_wide(b: &mut Builder, x: Value, ty: Type) -> Value {
    let format = Format::of(b.ty(x));
    let (significand, exponent) = (format.significand(b, x), format.exponent(b, x));
    let left = b.with(Binary::Sub, exponent, format.bias() + format.fraction);
    let right = negate(b, left);
    let mut size = b.cast(Cast::ZExt, significand, ty);
    for (op, count) in [(Binary::LShr, right), (Binary::Shl, left)] {
        let count = b.with(Binary::SMax, count, 0);
        let count = b.with(Binary::SMin, count, i64::from(ty.bits()) - 1);
        let count = b.cast(Cast::ZExt, count, ty);
        size = b.binary(op, size, count);
    }
    let bits = format.to_bits(b, x);
    let negative = is_negative(b, bits);
    negate_if(b, negative, size)
}
