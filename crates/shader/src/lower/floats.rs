//! Expands the floating-point operations that Vulkan lacks, or has with too little accuracy.
//!
//! Arithmetic on `half` is done in `float`. What is left of the type becomes a 16-bit integer.

use super::division::Real;
use super::format::Format;
use crate::foreign::Foreign;
use crate::translate::{Step, translate};
use smallvec::smallvec;
use sorrel_ir::{Binary, Builder, Cast, Compare, Function, Math, Op, Type, Value, passes};
use sorrel_protocol::target::VulkanTarget;

pub fn expand(function: &Function, target: &VulkanTarget) -> Function {
    let mut function = function.clone();
    passes::widen_halves(&mut function);
    let carrier = |ty: Type| if ty == Format::HALF.float() { ty.as_int() } else { ty };
    translate(&function, &|ty| smallvec![carrier(ty)], |b, step| {
        let ty = carrier(step.inst.ty);
        smallvec![operation(b, step, ty, target).unwrap_or_else(|| step.copy_as(b, ty))]
    })
}

fn operation(b: &mut Builder, step: &Step, ty: Type, target: &VulkanTarget) -> Option<Value> {
    let (args, format, real) = (step.operands(), Format::of(ty), Real::new(ty, target));
    // A conversion with fewer of these modes may round, flush or overflow in other ways.
    let converts_halves = target
        .half
        .is_some_and(|it| it.rounds_to_nearest && it.preserves_denormals && it.preserves_specials);
    Some(match step.inst.op {
        Op::Binary(Binary::FDiv, _) => real.quotient(b, args[0], args[1]),
        Op::Math(Math::Sqrt) => real.root(b, args[0], true),
        Op::Math(op) => math(b, op, format, &args)?,
        Op::Class(classes) => classify(b, args[0], classes),
        Op::Cast(Cast::FpExt) if step.source_type(0).bits() == 16 => {
            let word = b.cast(Cast::ZExt, args[0], Type::I32);
            let single = match converts_halves {
                true => Foreign::FromHalf.emit(b, Type::F32, &[word]),
                false => from_half(b, word),
            };
            b.cast(Cast::FpExt, single, ty)
        }
        Op::Cast(Cast::FpTrunc) if ty.bits() == 16 => {
            let bits = match converts_halves && b.ty(args[0]) == Type::F32 {
                true => in_halves(b, args[0])
                    .unwrap_or_else(|| Foreign::ToHalf.emit(b, Type::I32, &args)),
                false => to_half(b, args[0]),
            };
            b.cast(Cast::Trunc, bits, ty)
        }
        Op::Cast(op @ (Cast::FpToSiSat | Cast::FpToUiSat)) => {
            saturate(b, args[0], ty, op == Cast::FpToSiSat)
        }
        ref op => match Foreign::of(op)? {
            Foreign::Divide => real.close_quotient(b, args[0], args[1]),
            Foreign::Sqrt => real.root(b, args[0], false),
            Foreign::Rsqrt => real.close_inverse_root(b, args[0]),
            _ => return None,
        },
    })
}

fn math(b: &mut Builder, op: Math, format: Format, args: &[Value]) -> Option<Value> {
    let x = args[0];
    Some(match op {
        Math::Freeze => x,
        Math::CopySign => copy_sign(b, x, args[1]),
        Math::Rint | Math::NearbyInt => b.math(Math::RoundEven, args),
        Math::Round => {
            let under_half = format.constant(b, ((format.bias() - 1) << format.fraction) - 1);
            let nudge = copy_sign(b, under_half, x);
            let sum = b.binary(Binary::FAdd, x, nudge);
            b.math(Math::Truncate, &[sum])
        }
        Math::Canonicalize => {
            let one = format.power_of_two(b, 0);
            b.binary(Binary::FMul, x, one)
        }
        Math::EstimateRecip => {
            let one = format.power_of_two(b, 0);
            Foreign::NativeDivide.apply(b, &[one, x])
        }
        Math::EstimateRsqrt => Foreign::NativeRsqrt.apply(b, args),
        Math::Minimum | Math::Maximum | Math::MinimumNum | Math::MaximumNum => {
            extreme(b, op, x, args[1])
        }
        _ => return None,
    })
}

fn copy_sign(b: &mut Builder, x: Value, y: Value) -> Value {
    let format = Format::of(b.ty(x));
    let (magnitude, sign) = (format.magnitude(b, x), format.sign(b, y));
    let bits = b.binary(Binary::Or, magnitude, sign);
    b.cast(Cast::Bits, bits, b.ty(x))
}

/// The minima and maxima that order the two zeros.
fn extreme(b: &mut Builder, op: Math, x: Value, y: Value) -> Value {
    let format = Format::of(b.ty(x));
    let (choice, for_zeros) = match op {
        Math::Minimum | Math::MinimumNum => (Binary::FMin, Binary::Or),
        _ => (Binary::FMax, Binary::And),
    };
    let (x_bits, y_bits) = (format.to_bits(b, x), format.to_bits(b, y));
    let merged = b.binary(for_zeros, x_bits, y_bits);
    let (is_tie, merged, chosen) =
        (b.compare(Compare::FOEq, x, y), format.with_bits(b, merged), b.binary(choice, x, y));
    let number = b.select(is_tie, merged, chosen);
    if matches!(op, Math::MinimumNum | Math::MaximumNum) {
        return number;
    }
    let (has_nan, nan) = (b.compare(Compare::FUno, x, y), format.constant(b, format.quiet_nan()));
    b.select(has_nan, nan, number)
}

/// LLVM's `is.fpclass`. Each class is a range of magnitudes, so neighbouring ones share a test.
fn classify(b: &mut Builder, x: Value, classes: u32) -> Value {
    let format = Format::of(b.ty(x));
    let infinity = format.infinity();
    let starts = [
        0,
        1,
        format.least_normal(),
        infinity,
        infinity + 1,
        format.quiet_nan(),
        format.sign_bit(),
    ];
    let has = |bits: [u32; 6]| bits.map(|bit| classes >> bit & 1 != 0);
    let (positive, negative) = (has([6, 7, 8, 9, 0, 1]), has([5, 4, 3, 2, 0, 1]));
    let bits = format.to_bits(b, x);
    let (magnitude, flipped) =
        (format.magnitude(b, x), b.with(Binary::Xor, bits, format.sign_bit()));
    let mut result = b.bool(false);
    for (key, signs) in [(magnitude, (true, true)), (bits, (true, false)), (flipped, (false, true))]
    {
        let wanted: Vec<usize> =
            (0..6).filter(|&it| (positive[it], negative[it]) == signs).collect();
        for run in wanted.chunk_by(|before, after| before + 1 == *after) {
            let (start, end) = (starts[run[0]], starts[run[run.len() - 1] + 1]);
            let distance = b.with(Binary::Sub, key, start);
            let is_within = b.compare_with(Compare::ULt, distance, end.wrapping_sub(start));
            result = b.binary(Binary::Or, result, is_within);
        }
    }
    result
}

/// A sum or a product of halves that is rounded to a half, as one operation. NVIDIA's driver would
/// find that itself, and then fuse two of them in spite of `NoContraction`.
fn in_halves(b: &mut Builder, single: Value) -> Option<Value> {
    let (function, inst) = (&*b.function, &b.function[single]);
    let operation = match inst.op {
        Op::Binary(Binary::FAdd, _) => Foreign::AddHalves,
        Op::Binary(Binary::FSub, _) => Foreign::SubtractHalves,
        Op::Binary(Binary::FMul, _) => Foreign::MultiplyHalves,
        _ => return None,
    };
    let half = |index: usize| {
        let operand = &function[inst.args[index]];
        (Foreign::of(&operand.op) == Some(Foreign::FromHalf)).then(|| operand.args[0])
    };
    let halves = [half(0)?, half(1)?];
    Some(operation.apply(b, &halves))
}

fn from_half(b: &mut Builder, word: Value) -> Value {
    let (half, single) = (Format::HALF, Format::SINGLE);
    let (magnitude, sign) = (
        b.with(Binary::And, word, half.sign_bit() - 1),
        b.with(Binary::And, word, half.sign_bit()),
    );
    let moved = b.with(Binary::Shl, magnitude, single.fraction - half.fraction);
    let normal = b.with(Binary::Add, moved, (single.bias() - half.bias()) << single.fraction);
    let special = b.with(Binary::Or, moved, single.infinity());
    let (count, unit) = (
        b.cast(Cast::UiToFp, magnitude, Type::F32),
        single.power_of_two(b, 1 - half.bias() - half.fraction),
    );
    let denormal = b.binary(Binary::FMul, count, unit);
    let denormal = single.to_bits(b, denormal);
    let is_denormal = b.compare_with(Compare::ULt, magnitude, half.least_normal());
    let is_special = b.compare_with(Compare::UGe, magnitude, half.infinity());
    let large = b.select(is_special, special, normal);
    let (magnitude, sign) = (b.select(is_denormal, denormal, large), b.with(Binary::Shl, sign, 16));
    let bits = b.binary(Binary::Or, magnitude, sign);
    single.with_bits(b, bits)
}

/// Gives the bits in an integer of the size of `x`.
fn to_half(b: &mut Builder, x: Value) -> Value {
    let (half, format) = (Format::HALF, Format::of(b.ty(x)));
    let (significand, exponent) = (format.significand(b, x), format.exponent(b, x));
    let exponent = b.with(Binary::Add, exponent, half.bias() - format.bias());
    let number = half.round(b, significand, format.fraction - half.fraction, exponent);
    let (magnitude, nan, sign) =
        (format.magnitude(b, x), b.int(format.int(), half.quiet_nan()), format.sign(b, x));
    let is_nan = b.compare_with(Compare::UGt, magnitude, format.infinity());
    let (magnitude, sign) =
        (b.select(is_nan, nan, number), b.with(Binary::LShr, sign, (format.bits - 16).into()));
    b.binary(Binary::Or, magnitude, sign)
}

fn saturate(b: &mut Builder, x: Value, ty: Type, is_signed: bool) -> Value {
    let format = Format::of(b.ty(x));
    let (zero, ones) = (b.int(ty, 0), super::integers::all_ones(b, ty));
    let highest = b.with(Binary::LShr, ones, is_signed.into());
    let lowest = b.binary(Binary::Xor, highest, ones);
    let exponent = i64::from(ty.bits()) - i64::from(is_signed);
    let above = format.power_of_two(b, exponent.min(format.bias() + 1));
    let below = if is_signed { b.math(Math::FNeg, &[above]) } else { format.constant(b, 0) };
    let converted = b.cast(if is_signed { Cast::FpToSi } else { Cast::FpToUi }, x, ty);
    let cases =
        [(Compare::FOGe, above, highest), (Compare::FOLe, below, lowest), (Compare::FUno, x, zero)];
    cases.into_iter().fold(converted, |other, (op, limit, result)| {
        let applies = b.compare(op, x, limit);
        b.select(applies, result, other)
    })
}
