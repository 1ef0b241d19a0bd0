//! Has the GPU's carry flag do what OpenCL C can only write as a comparison.
//!
//! Long arithmetic counts carries with `low += x; high += low < x`. On 64 bits that comparison and
//! its extension take three instructions. As the top of a wider sum it is `add.cc` and `addc`.
//! LLVM would narrow that sum again, so this comes after its passes.

use crate::llvm::{Builder, IntPredicate, Opcode, Value};
use std::collections::HashMap;

/// How many `|` may lie between carries and their extension. Two levels join the carries of four sums.
const DEPTH: u32 = 2;

pub fn chain(function: Value) {
    // The program may keep a carry of its own in the flag from one statement to the next.
    if function.instructions().any(super::inline_ptx::uses_carry_flag) {
        return;
    }
    let extends = |it: &Value| it.is(Opcode::LLVMZExt) && it.ty().is_int();
    let mut carries = HashMap::new();
    for extension in function.instructions().filter(extends).collect::<Vec<_>>() {
        if are_carries(extension.operand(0), DEPTH) {
            let number = as_number(extension.operand(0), &mut carries);
            extension.replace(Builder::before(extension).resize(number, extension.ty(), false));
        }
    }
    for (sum, wide) in carries {
        sum.replace(Builder::before(sum).resize(wide, sum.ty(), false));
    }
}

/// The sum whose carry this comparison is.
fn sum_behind(test: Value) -> Option<Value> {
    let (sum, term) = match test.is(Opcode::LLVMICmp).then(|| test.int_predicate())? {
        IntPredicate::LLVMIntULT => (test.operand(0), test.operand(1)),
        IntPredicate::LLVMIntUGT => (test.operand(1), test.operand(0)),
        _ => return None,
    };
    let adds = sum.is_instruction() && sum.is(Opcode::LLVMAdd) && sum.ty() == sum.context().int(64);
    (adds && sum.operands().any(|it| it == term)).then_some(sum)
}

fn are_carries(value: Value, depth: u32) -> bool {
    match value.is(Opcode::LLVMOr) {
        true => depth > 0 && value.operands().all(|it| are_carries(it, depth - 1)),
        false => sum_behind(value).is_some(),
    }
}

/// `widened` holds the 128-bit form of each sum so far.
fn as_number(carries: Value, widened: &mut HashMap<Value, Value>) -> Value {
    let (builder, context) = (Builder::before(carries), carries.context());
    let Some(sum) = sum_behind(carries) else {
        let [first, second] = [0, 1].map(|index| as_number(carries.operand(index), widened));
        return builder.or(first, second);
    };
    let wide = *widened.entry(sum).or_insert_with(|| {
        let builder = Builder::before(sum);
        let [a, b] = [0, 1].map(|it| builder.resize(sum.operand(it), context.int(128), false));
        builder.add(a, b)
    });
    let high = builder.binary(Opcode::LLVMLShr, wide, wide.ty().constant(64));
    builder.resize(high, context.int(32), false)
}
