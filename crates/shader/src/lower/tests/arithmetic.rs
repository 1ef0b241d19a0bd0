//! Each expansion gives the bits of the operation that it replaces, on seeded operands.

use super::super::format::Format;
use super::super::{floats, integers, widths};
use super::{on_a_poor_device, run};
use sorrel_interpreter::Launch;
use sorrel_ir::{
    Access, Binary, Builder, Cast, Compare, Function, Functions, Math, Op, Query, Space,
    Terminator, Type, Value,
};
use sorrel_protocol::target::{FloatControls, VulkanTarget};

const SLOT: usize = 16;
const WIDE: Type = Type::int(128);
const WIDTHS: [u32; 10] = [1, 5, 8, 16, 24, 32, 40, 64, 65, 128];

/// Often a number at an edge, or one with long runs of equal bits.
fn operand(random: &mut fastrand::Rng, ty: Type) -> u128 {
    let bits = ty.bits();
    let pattern = |random: &mut fastrand::Rng| match random.u8(..6) {
        0 => 0,
        1 => (1u128 << random.u32(..bits)).wrapping_add_signed(random.i128(-2..3)),
        2 => u128::MAX << random.u32(..bits),
        3 => random.u128(..) >> (127 - random.u32(..bits)),
        _ => random.u128(..),
    };
    if !ty.is_float() {
        return pattern(random);
    }
    let format = Format::of(ty);
    let (bias, top) = (format.bias(), format.special_exponent());
    let near = [0, bias, bias, bias - 20, bias + 15, bias + 60, top, random.i64(..top) & top];
    let exponent = (near[random.usize(..near.len())] + random.i64(-4..5)).clamp(0, top);
    let fraction = pattern(random) & (format.least_normal() - 1) as u128;
    u128::from(random.bool()) << (bits - 1) | (exponent as u128) << format.fraction | fraction
}

/// Compares what `operation` makes of three operands of type `ty`, before and after lowering.
fn check(
    ty: Type,
    count: usize,
    target: &VulkanTarget,
    operation: impl Fn(&mut Builder, &[Value]) -> Value,
) {
    let mut function = Function::new("test");
    let mut b = Builder::new(&mut function);
    let (id, access) = (b.query(Query::GlobalId, 0), Access::new(Space::Global, 8));
    let [places @ .., out] = [0, 8, 16, 24].map(|offset| {
        let buffer = b.emit(Op::Argument(offset), Type::PTR, &[]);
        let place = b.index(buffer, id, SLOT as u32);
        [place, b.offset(place, 8)]
    });
    let operands = places.map(|places| {
        let words = places.map(|place| b.load(Type::I64, access, place));
        let whole = b.join_bits(&words, WIDE);
        let bits = b.cast(Cast::Trunc, whole, ty.as_int());
        b.reinterpret(bits, ty)
    });
    let result = operation(&mut b, &operands);
    let result_type = b.ty(result);
    let mut bits = b.reinterpret(result, result_type.as_int());
    if result_type.is_float() {
        let (is_nan, any_nan) =
            (b.emit(Op::Class(3), Type::BOOL, &[result]), b.int(b.ty(bits), -1));
        bits = b.select(is_nan, any_nan, bits);
    }
    let whole = b.cast(Cast::ZExt, bits, WIDE);
    for (place, word) in out.into_iter().zip(b.split_bits(whole, Type::I64)) {
        b.store(access, place, word);
    }
    b.terminate(Terminator::Return(Default::default()));

    let buffer = format!("buffer:{} ", count * SLOT);
    let mut launch: Launch =
        format!("global {count} local 1 arguments {}", buffer.repeat(4)).parse().unwrap();
    let mut random = fastrand::Rng::with_seed(ty.bits().into());
    for buffer in &mut launch.buffers {
        *buffer = (0..count).flat_map(|_| operand(&mut random, ty).to_le_bytes()).collect();
    }
    let lowered = widths::legalise(&integers::expand(&floats::expand(&function, target), target));
    let is_legal = |ty: Type| matches!(ty.bits(), 0 | 1 | 32 | 64);
    assert!(lowered.insts().all(|value| is_legal(lowered[value].ty)), "{lowered}");
    let (expected, found) = (
        run(Functions::from_iter([function.clone()]), &launch),
        run(on_a_poor_device(&lowered), &launch),
    );
    let slot = |buffer: &Vec<u8>, index: usize| u128::from_le_bytes(buffer.as_chunks().0[index]);
    if let Some(index) = (0..count).find(|&it| slot(&expected[3], it) != slot(&found[3], it)) {
        let row: Vec<u128> = expected.iter().chain(&found[3..]).map(|it| slot(it, index)).collect();
        panic!("the operands, the right result and the lowered one are {row:x?}, in\n{function}");
    }
}

fn check_integers(operation: impl Fn(&mut Builder, &[Value]) -> Value) {
    WIDTHS.into_iter().for_each(|bits| check(Type::int(bits), 60, &VulkanTarget::FULL, &operation));
}

/// A device that neither fuses nor converts halves.
fn plain_device() -> VulkanTarget {
    let controls = FloatControls { keeps_denormals: true, ..FloatControls::default() };
    VulkanTarget { half: None, single: controls, double: Some(controls), ..VulkanTarget::FULL }
}

#[test]
fn integers_of_any_width_compute_as_before() {
    use Binary::{AShr, Add, And, LShr, Mul, SMax, SMin, Shl, Sub, UMax, UMin, Xor};
    for op in [Add, Sub, Mul, And, Xor, SMin, SMax, UMin, UMax] {
        check_integers(|b, x| b.binary(op, x[0], x[1]));
    }
    for op in [Shl, LShr, AShr] {
        check_integers(|b, x| {
            let count = b.with(UMin, x[1], i64::from(b.ty(x[0]).bits()) - 1);
            b.binary(op, x[0], count)
        });
        check_integers(|b, x| b.with(op, x[0], i64::from(b.ty(x[0]).bits() * 2 / 3)));
    }
    for op in [Compare::Eq, Compare::Ne, Compare::ULe, Compare::UGt, Compare::SLt, Compare::SGe] {
        check_integers(|b, x| b.compare(op, x[0], x[1]));
    }
    for (extension, bits) in
        [Cast::ZExt, Cast::SExt].into_iter().flat_map(|it| WIDTHS.map(|bits| (it, bits)))
    {
        check_integers(|b, x| b.resize(extension, x[0], Type::int(bits)));
    }
}

#[test]
fn bit_counts_rotations_and_saturation_are_exact() {
    use Math::{
        Abs, BitReverse, Ctlz, Ctpop, Cttz, FunnelLeft, FunnelRight, SAddSat, SSubSat, UAddSat,
        USubSat,
    };
    let operations = [
        (1, &[Abs, BitReverse, Ctlz, Cttz, Ctpop][..]),
        (2, &[SAddSat, SSubSat, UAddSat, USubSat]),
    ];
    for (count, op) in
        operations.into_iter().flat_map(|(count, ops)| ops.iter().map(move |&op| (count, op)))
    {
        check_integers(|b, x| b.math(op, &x[..count]));
    }
    for op in [FunnelLeft, FunnelRight] {
        check_integers(|b, x| b.math(op, x));
        check_integers(|b, x| b.math(op, &[x[0], x[0], x[2]]));
    }
    for bits in [16, 32, 48, 64, 128] {
        check(Type::int(bits), 20, &VulkanTarget::FULL, |b, x| b.math(Math::ByteSwap, &x[..1]));
    }
}

#[test]
fn integer_division_is_exact_from_a_poor_reciprocal() {
    for op in [Binary::UDiv, Binary::URem, Binary::SDiv, Binary::SRem] {
        for (bits, count) in [(8, 60), (32, 60), (40, 200), (64, 1500), (100, 12), (128, 12)] {
            for target in [VulkanTarget::FULL, plain_device()] {
                check(Type::int(bits), count, &target, |b, x| {
                    let next = b.with(Binary::Add, x[1], 1);
                    let (is_undefined, three) =
                        (b.compare_with(Compare::ULe, next, 1), b.int(b.ty(next), 3));
                    let divisor = b.select(is_undefined, three, x[1]);
                    b.binary(op, x[0], divisor)
                });
            }
        }
    }
}

#[test]
fn division_by_a_constant_is_exact() {
    for op in [Binary::UDiv, Binary::SRem] {
        for divisor in [1, 7, -3, 1 << 20, 1_000_000_007, i64::MAX, i64::MIN, i64::MIN + 5, -2] {
            check(Type::I64, 60, &VulkanTarget::FULL, |b, x| b.with(op, x[0], divisor));
        }
        check(Type::int(40), 60, &VulkanTarget::FULL, |b, x| b.with(op, x[0], -11));
    }
}

#[test]
fn division_and_roots_are_correctly_rounded_from_poor_estimates() {
    for target in [VulkanTarget::FULL, plain_device()] {
        for ty in [Type::F32, Type::F64] {
            check(ty, 4000, &target, |b, x| b.binary(Binary::FDiv, x[0], x[1]));
            check(ty, 2000, &target, |b, x| b.math(Math::Sqrt, &x[..1]));
        }
    }
}

#[test]
fn halves_convert_and_compute_without_the_type() {
    let (half, target) = (Format::HALF.float(), plain_device());
    for ty in [Type::F32, Type::F64] {
        check(ty, 2000, &target, |b, x| b.cast(Cast::FpTrunc, x[0], half));
        check(half, 300, &target, |b, x| b.cast(Cast::FpExt, x[0], ty));
    }
    for op in [Binary::FAdd, Binary::FMul, Binary::FDiv] {
        check(half, 300, &target, |b, x| b.binary(op, x[0], x[1]));
    }
}

#[test]
fn the_other_float_operations_are_exact() {
    let target = plain_device();
    for ty in [Format::HALF.float(), Type::F32, Type::F64] {
        check(ty, 300, &target, |b, x| b.math(Math::Round, &x[..1]));
        for op in [Math::CopySign, Math::Minimum, Math::Maximum, Math::MinimumNum, Math::MaximumNum]
        {
            check(ty, 300, &target, |b, x| b.math(op, &x[..2]));
        }
        for classes in (1..1024).step_by(37) {
            check(ty, 60, &target, |b, x| b.emit(Op::Class(classes), Type::BOOL, &x[..1]));
        }
        for (op, bits) in [Cast::FpToSiSat, Cast::FpToUiSat]
            .into_iter()
            .flat_map(|op| [8, 32, 64, 128].map(|it| (op, it)))
        {
            check(ty, 200, &target, |b, x| b.cast(op, x[0], Type::int(bits)));
        }
    }
    for (op, ty) in
        [Cast::SiToFp, Cast::UiToFp].into_iter().flat_map(|op| [(op, Type::F32), (op, Type::F64)])
    {
        check_integers(|b, x| b.cast(op, x[0], ty));
    }
}
