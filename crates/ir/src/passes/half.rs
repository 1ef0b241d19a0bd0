//! Does `half` arithmetic in `float`, and carries halves as 16-bit integers.
//!
//! x86 converts vectors of halves quickly, and LLVM does everything else to them lane by lane.
//! `float` has over twice the precision, so rounding its result again gives the correct one.

use super::rewrite;
use crate::{Binary, Cast, Function, Math, Op, Type, Value};

const HALF: Type = Type::float(16);
const BITS: Type = Type::int(16);

pub fn widen_halves(function: &mut Function) {
    lower_halves(function, false);
}

/// For a processor with `half` arithmetic: only the carrying, and `float` for the remainder.
pub fn carry_halves(function: &mut Function) {
    lower_halves(function, true);
}

fn lower_halves(function: &mut Function, native: bool) {
    let halves: Vec<Value> = function
        .values
        .iter()
        .filter(|(_, inst)| inst.ty == HALF)
        .map(|(value, _)| value)
        .collect();
    if halves.is_empty() {
        return;
    }
    function.retype(HALF, BITS);

    let original = function.clone();
    rewrite(function, |b, old, inst| {
        let is_half = |value: &Value| halves.binary_search(value).is_ok();

        let exact = match inst.op {
            _ if !is_half(&old) && !original[old].args.iter().any(is_half) => return None,
            Op::Math(Math::FNeg) => return Some(b.with(Binary::Xor, inst.args[0], 0x8000)),
            Op::Math(Math::FAbs) => return Some(b.with(Binary::And, inst.args[0], 0x7fff)),
            Op::Math(Math::Freeze) | Op::Cast(Cast::Bits) => return None,
            Op::Binary(op, _) => native && op != Binary::FRem,
            Op::Compare(_) => native,
            Op::Math(Math::Fma | Math::CopySign)
            | Op::Class(_)
            | Op::Cast(Cast::FpTrunc | Cast::FpExt)
            | Op::Atomic(..) => true,
            Op::Math(_) | Op::Cast(_) => native,
            _ => return None,
        };
        let mut args = inst.args.clone();
        for (arg, _) in args.iter_mut().zip(&original[old].args).filter(|(_, old)| is_half(old)) {
            *arg = b.cast(Cast::Bits, *arg, HALF);
            if !exact {
                *arg = b.cast(Cast::FpExt, *arg, Type::F32);
            }
        }
        if !is_half(&old) {
            return Some(b.emit(inst.op.clone(), inst.ty, &args));
        }
        let result = b.emit(inst.op.clone(), if exact { HALF } else { Type::F32 }, &args);
        let rounded = b.cast(Cast::FpTrunc, result, HALF);
        Some(b.cast(Cast::Bits, rounded, BITS))
    });
}
