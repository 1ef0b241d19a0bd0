//! Pointers, which are 64-bit integers in every address space.
//!
//! A pointer to local or private memory has a tag in its high word and an offset in its low one. So
//! a cast between spaces changes nothing, no object is at null, and a generic pointer can be tested.

use crate::foreign::{self, Foreign};
use sorrel_ir::{Binary, Builder, Cast, Function, Inst, Op, Type, Value};

/// No driver's addresses start so: RADV's start with `0xffff8`, Dozen's with `0xd3`, and the others'
/// are under 2^57.
pub const LOCAL_TAG: i64 = 0x4000_0001;
pub const PRIVATE_TAG: i64 = 0x4000_0002;

/// How far to look into the arithmetic of an address. It bounds the work for each access.
const DEPTH: u32 = 6;
/// More bytes than any local or private memory has. [`DEPTH`] such offsets add up within a word.
const NEAR: u64 = 1 << 24;

pub fn tagged(b: &mut Builder, tag: i64, offset: u64) -> Value {
    b.int(Type::PTR, (tag << 32) + offset as i64)
}

/// A pointer as another and a constant number of bytes.
pub fn split_offset(function: &Function, mut pointer: Value) -> (Value, i64) {
    let mut offset = 0i64;
    while let Inst { op: Op::PtrAdd { scale }, args, .. } = &function[pointer]
        && let Some(index) = function.constant(args[1])
    {
        offset = offset.wrapping_add(index.wrapping_mul((*scale).into()));
        pointer = args[0];
    }
    (pointer, offset)
}

/// What a pointer was made from by additions.
pub fn base(function: &Function, mut pointer: Value) -> &Op {
    while let Inst { op: Op::PtrAdd { .. }, args, .. } = &function[pointer] {
        pointer = args[0];
    }
    &function[pointer].op
}

/// The low word of a pointer or of a 64-bit integer, computed in words as far as can be.
pub fn low_word(b: &mut Builder, value: Value) -> Value {
    low_word_within(b, value, DEPTH)
}

fn low_word_within(b: &mut Builder, value: Value, depth: u32) -> Value {
    if let Some([low, _]) = foreign::packed(b.function, value) {
        return low;
    }
    let Inst { op, args, .. } = b.function[value].clone();
    let low = |b: &mut Builder, index: usize| low_word_within(b, args[index], depth - 1);
    match op {
        Op::PtrAdd { scale } if depth > 0 => {
            let (start, index) = (low(b, 0), low(b, 1));
            let bytes = b.with(Binary::Mul, index, scale.into());
            return b.add(start, bytes);
        }
        Op::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul), _) if depth > 0 => {
            let (left, right) = (low(b, 0), low(b, 1));
            return b.binary(op, left, right);
        }
        Op::Binary(Binary::Shl, _) if depth > 0 => {
            if let Some(count @ 0..32) = b.constant(args[1]) {
                let word = low(b, 0);
                return b.with(Binary::Shl, word, count);
            }
        }
        _ => {}
    }
    let bits = b.reinterpret(value, Type::I64);
    b.cast(Cast::Trunc, bits, Type::I32)
}

/// The index of the element of `bytes` that holds the byte at a local or private address.
pub fn element_index(b: &mut Builder, mut pointer: Value, bytes: u32) -> Value {
    let is_near = |offset: i64| offset.unsigned_abs() < NEAR;
    let (mut steps, mut constant) = (Vec::new(), 0i64);
    for _ in 0..DEPTH {
        let Inst { op: Op::PtrAdd { scale }, args, .. } = &b.function[pointer] else { break };
        match b.constant(args[1]).map(|index| index.wrapping_mul((*scale).into())) {
            Some(offset) if is_near(offset) && offset % i64::from(bytes) == 0 => {
                constant = constant.wrapping_add(offset / i64::from(bytes));
            }
            None if scale.is_multiple_of(bytes) => steps.push((args[1], scale / bytes)),
            _ => break,
        }
        pointer = args[0];
    }
    // What is left may point before the start of the memory, so its offset is signed.
    let (start, shift) = (low_word(b, pointer), bytes.trailing_zeros().into());
    // Half of `table[stamp - first]` may be gigabytes away, and then its top bits are lost.
    let may_wrap = !steps.is_empty() && !b.constant(start).is_some_and(is_near);
    let mut index = b.with(Binary::AShr, start, shift);
    for (step, scale) in steps.into_iter().rev() {
        let step = low_word(b, step);
        let elements = b.with(Binary::Mul, step, scale.into());
        index = b.add(index, elements);
    }
    if may_wrap {
        let offset = b.with(Binary::Shl, index, shift);
        index = b.with(Binary::AShr, offset, shift);
    }
    b.with(Binary::Add, index, constant)
}

/// For a value narrower than a word: the address of its word, and its distance from bit 0.
pub fn enclosing_word(b: &mut Builder, pointer: Value, align: u32) -> (Value, Value) {
    if align >= 4 {
        return (pointer, b.i32(0));
    }
    let low = low_word(b, pointer);
    let bytes = b.with(Binary::And, low, 3);
    let (zero, distance) = (b.i64(0), b.cast(Cast::ZExt, bytes, Type::I64));
    let back = b.binary(Binary::Sub, zero, distance);
    (b.index(pointer, back, 1), b.with(Binary::Shl, bytes, 3))
}

/// The value of type `ty` that lies `shift` bits into a word.
pub fn extract(b: &mut Builder, word: Value, shift: Value, ty: Type) -> Value {
    let shifted = if b.constant(shift).is_some() {
        b.binary(Binary::LShr, word, shift)
    } else {
        let count = b.i32(ty.bits().into());
        Foreign::ExtractBits.apply(b, &[word, shift, count])
    };
    let bits = b.cast(Cast::Trunc, shifted, ty.as_int());
    b.reinterpret(bits, ty)
}

/// A word with `value` at `shift` bits and zeros elsewhere, and the mask of those other bits.
pub fn deposit(b: &mut Builder, value: Value, shift: Value) -> (Value, Value) {
    let ty = b.ty(value).as_int();
    let bits = b.reinterpret(value, ty);
    let (wide, ones) = (b.cast(Cast::ZExt, bits, Type::I32), b.i32(ty.truncate(u64::MAX) as i64));
    let own = b.binary(Binary::Shl, ones, shift);
    (b.binary(Binary::Shl, wide, shift), b.not(own))
}
