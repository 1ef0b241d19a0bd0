//! Turns `v.s0 == x || v.s1 == x || ..` over a whole vector into one comparison of vectors.
//!
//! Code that keeps its own vector types would otherwise take each lane out, and branch on it.

use crate::llvm::{Builder, IntPredicate, Opcode, Value};

pub fn join_lane_tests(function: Value) {
    let branches = function.blocks().map(|it| it.terminator()).filter(|it| it.is(Opcode::LLVMBr));
    for condition in branches.filter_map(Value::condition).collect::<Vec<_>>() {
        if let Some(joined) = joined(condition) {
            condition.replace_uses(joined);
        }
    }
}

/// The two sides of `a || b`.
fn either(value: Value) -> Option<[Value; 2]> {
    match value.opcode()? {
        Opcode::LLVMOr => Some([value.operand(0), value.operand(1)]),
        Opcode::LLVMSelect if value.operand(1) == value.ty().all_ones() => {
            Some([value.operand(0), value.operand(2)])
        }
        _ => None,
    }
}

/// The vector that `value` is this lane of.
fn vector_of(value: Value, lane: u32) -> Option<Value> {
    let takes = value.is(Opcode::LLVMExtractElement) && value.operand(1).as_u64()? == lane.into();
    takes.then(|| value.operand(0))
}

/// What a test of this lane compares: a vector, and another one or a scalar.
fn compared(test: Value, lane: u32) -> Option<[Value; 2]> {
    if !test.is(Opcode::LLVMICmp) || test.int_predicate() != IntPredicate::LLVMIntEQ {
        return None;
    }
    let (left, right) = (test.operand(0), test.operand(1));
    match [left, right].map(|side| vector_of(side, lane)) {
        [Some(vector), other] => Some([vector, other.unwrap_or(right)]),
        [None, vector] => Some([vector?, left]),
    }
}

fn joined(condition: Value) -> Option<Value> {
    let (mut rest, mut tests) = (condition, Vec::new());
    while let Some([earlier, last]) = either(rest) {
        tests.push(last);
        rest = earlier;
    }
    let [vector, other] = compared(rest, 0)?;
    let lanes = vector.ty().lanes();
    let mut later = tests.iter().rev().zip(1..);
    if lanes < 4
        || tests.len() + 1 != lanes as usize
        || (other.ty().is_vector() && other.ty() != vector.ty())
        || !later.all(|(&test, lane)| compared(test, lane) == Some([vector, other]))
    {
        return None;
    }
    let b = Builder::before(condition);
    let other = if other.ty().is_vector() { other } else { b.splat(other, lanes) };
    // A lane after the first equal one may be poison.
    let equal = b.freeze(b.compare(IntPredicate::LLVMIntEQ, vector, other));
    let bits = b.bitcast(equal, b.context().int(lanes));
    Some(b.compare(IntPredicate::LLVMIntNE, bits, bits.ty().zero()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn tests_of_all_lanes_become_one() {
        crate::pass_tests::check_each("cpu/any_lane", super::join_lane_tests);
    }
}
