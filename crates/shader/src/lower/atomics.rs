//! Leaves only the atomic operations that the device has: those on integers of a word or two, and
//! perhaps the sum of `float`. The others become loops around a compare-and-exchange.

use super::format::Format;
use crate::pointers::{self, deposit, enclosing_word, extract};
use crate::translate;
use sorrel_ir::{
    Access, Atomic, Binary, Builder, Cast, Compare, Flow, Function, Math, MemoryOrder, Op, Query,
    Space, Type, Value,
};
use sorrel_protocol::target::VulkanTarget;

pub fn expand(function: &Function, target: &VulkanTarget) -> Function {
    translate::expand(function, |b, step| {
        let Op::Atomic(op, access) = step.inst.op else { return None };
        let args = step.operands();
        let ty = args.get(1).map_or(step.inst.ty, |&operand| b.ty(operand));
        let is_printf =
            matches!(pointers::base(b.function, args[0]), Op::Query(Query::PrintfBuffer, _));
        Some(match op {
            Atomic::Add if is_printf && !target.long_atomics => reserve_in_words(b, access, &args),
            Atomic::FAdd
                if ty == Type::F32 && access.space == Space::Global && target.float_atomic_add =>
            {
                add_floats(b, access, &args, target.single.keeps_denormals)
            }
            Atomic::FAdd | Atomic::FSub | Atomic::FMin | Atomic::FMax => {
                retry(b, op, access, ty, &args)
            }
            _ if ty.bits() < 32 => retry(b, op, access, ty, &args),
            _ => {
                let mut bits = args.clone();
                bits[1..].iter_mut().for_each(|it| *it = b.reinterpret(*it, ty.as_int()));
                if op == Atomic::Store {
                    return Some(b.emit(Op::Atomic(op, access), Type::VOID, &bits));
                }
                let old = b.emit(Op::Atomic(op, access), ty.as_int(), &bits);
                b.reinterpret(old, ty)
            }
        })
    })
}

fn retry(b: &mut Builder, op: Atomic, access: Access, ty: Type, args: &[Value]) -> Value {
    let is_narrow = ty.bits() < 32;
    let word = if is_narrow { Type::I32 } else { ty.as_int() };
    let (pointer, shift) = enclosing_word(b, args[0], if is_narrow { access.align } else { 4 });
    let access = Access { align: word.bytes(), ..access };
    let value_in = |b: &mut Builder, bits| match is_narrow {
        true => extract(b, bits, shift, ty),
        false => b.reinterpret(bits, ty),
    };
    let order = if op == Atomic::Load { access.order } else { MemoryOrder::Relaxed };
    let first = b.emit(Op::Atomic(Atomic::Load, Access { order, ..access }), word, &[pointer]);
    let guess = b.var_from(first);
    if op != Atomic::Load {
        b.repeat(|b| {
            let expected = b.get(guess);
            let old = value_in(b, expected);
            let new = b.updated(op, old, &args[1..]);
            let new = if is_narrow {
                let (bits, others) = deposit(b, new, shift);
                let kept = b.binary(Binary::And, expected, others);
                b.binary(Binary::Or, kept, bits)
            } else {
                b.reinterpret(new, word)
            };
            let exchange = Op::Atomic(Atomic::CompareExchange, access);
            let seen = b.emit(exchange, word, &[pointer, expected, new]);
            b.set(guess, seen);
            b.compare(Compare::Ne, seen, expected)
        });
    }
    let last = b.get(guess);
    value_in(b, last)
}

/// The hardware's sum may flush denormals. That cannot show if the term is at least 2^-100: a
/// denormal is then under half its ulp, and no sum with it is denormal.
fn add_floats(b: &mut Builder, access: Access, args: &[Value], keeps_denormals: bool) -> Value {
    let is_large = if keeps_denormals {
        let (size, least) = (b.math(Math::FAbs, &args[1..]), Format::SINGLE.power_of_two(b, -100));
        b.compare(Compare::FUGe, size, least)
    } else {
        b.bool(true)
    };
    b.either(is_large, Some(true), |b, is_large| match is_large {
        true => vec![b.emit(Op::Atomic(Atomic::FAdd, access), Type::F32, args)],
        false => vec![retry(b, Atomic::FAdd, access, Type::F32, args)],
    })[0]
}

/// Counts the bytes of `printf` in the low word. The count stops growing far past any buffer's
/// capacity, so that it never wraps.
fn reserve_in_words(b: &mut Builder, access: Access, args: &[Value]) -> Value {
    let bytes = b.cast(Cast::Trunc, args[1], Type::I32);
    let start = b.emit(Op::Atomic(Atomic::Add, access), Type::I32, &[args[0], bytes]);
    let full = b.i32(1 << 31);
    let is_past = b.compare(Compare::UGt, start, full);
    b.when(is_past, Some(false), |b| {
        b.emit(Op::Atomic(Atomic::UMin, access), Type::I32, &[args[0], full]);
    });
    b.cast(Cast::ZExt, start, Type::I64)
}
