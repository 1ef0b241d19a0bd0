//! Hides `(a > b) - (a < b)` from the driver.
//!
//! NVIDIA's driver 580 turns that into a three-way comparison, for which it then has no instruction,
//! and fails. LLVM has brought every spelling of it to this one.

use super::launch::opaque_zero;
use crate::translate::expand;
use sorrel_ir::{Binary, Cast, Function, Op, Type, Value};

pub fn hide_comparisons(function: &Function) -> Function {
    let is_truth = |&value: &Value| {
        let inst = &function[value];
        inst.op == Op::Cast(Cast::ZExt) && function[inst.args[0]].ty == Type::BOOL
    };
    expand(function, |b, step| {
        if !matches!(step.inst.op, Op::Binary(Binary::Sub, _))
            || !step.inst.args.iter().all(is_truth)
        {
            return None;
        }
        let (args, zero) = (step.operands(), opaque_zero(b));
        let zero = b.resize(Cast::ZExt, zero, step.inst.ty);
        let hidden = b.binary(Binary::Xor, args[0], zero);
        Some(b.binary(Binary::Sub, hidden, args[1]))
    })
}
