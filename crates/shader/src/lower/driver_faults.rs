//! Hides the patterns on which NVIDIA's driver 580 fails, behind a zero that is read at run time.
//!
//! It turns `(a > b) - (a < b)` into a three-way comparison, for which it then has no instruction.
//! LLVM has brought every spelling of that to this one. It also turns `(long)i << 31` into a widening
//! product of two `int`s, in which 2^31 is negative. A `short` is treated with the same care.

use super::launch::opaque_zero;
use crate::translate::expand;
use sorrel_ir::{Binary, Cast, Function, Inst, Op, Type, Value};

pub fn hide_patterns(function: &Function) -> Function {
    expand(function, |b, step| {
        let Op::Binary(op, _) = step.inst.op else { return None };
        if !is_three_way(function, step.inst) && !scales_by_sign_bit(function, step.inst) {
            return None;
        }
        let (args, zero) = (step.operands(), opaque_zero(b));
        let zero = b.resize(Cast::ZExt, zero, step.inst.ty);
        let hidden = b.binary(Binary::Xor, args[0], zero);
        Some(b.binary(op, hidden, args[1]))
    })
}

fn is_three_way(function: &Function, inst: &Inst) -> bool {
    matches!(inst.op, Op::Binary(Binary::Sub, _))
        && inst.args.iter().all(|&it| is_extended(function, it, Cast::ZExt, Type::BOOL))
}

fn scales_by_sign_bit(function: &Function, inst: &Inst) -> bool {
    let bit = match inst.ty {
        Type::I64 => 31,
        Type::I32 if is_extended(function, inst.args[0], Cast::SExt, Type::int(16)) => 15,
        _ => return false,
    };
    match inst.op {
        Op::Binary(Binary::Shl, _) => function.constant(inst.args[1]) == Some(bit),
        Op::Binary(Binary::Mul, _) => function.constant(inst.args[1]) == Some(1 << bit),
        _ => false,
    }
}

fn is_extended(function: &Function, value: Value, cast: Cast, from: Type) -> bool {
    let inst = &function[value];
    inst.op == Op::Cast(cast) && function[inst.args[0]].ty == from
}
