//! Finds the arguments that are worth compiling in as constants.

use crate::{Function, Op, Value};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

/// The offsets of the integer arguments that reach an address, a branch, a divisor or a helper.
pub fn find(kernel: &Function) -> Vec<u32> {
    let mut sources = FxHashMap::<Value, Vec<Value>>::default();
    let mut stack = Vec::new();
    for block in kernel.order() {
        for &value in &kernel[block].insts {
            let inst = &kernel[value];
            match inst.op {
                Op::PtrAdd { .. } => stack.push(inst.args[1]),
                Op::Binary(op, _) if op.is_division() => stack.push(inst.args[1]),
                Op::Call(_) => stack.extend(&inst.args),
                _ => {}
            }
        }
        stack.extend(kernel[block].terminator.condition());
        for edge in kernel[block].terminator.edges() {
            for (&param, &arg) in kernel[edge.block].params.iter().zip(&edge.args) {
                sources.entry(param).or_default().push(arg);
            }
        }
    }
    let (mut seen, mut offsets) = (EntitySet::new(), Vec::new());
    while let Some(value) = stack.pop() {
        let inst = &kernel[value];
        match inst.op {
            _ if !inst.ty.is_int() || !seen.insert(value) => {}
            Op::Argument(offset) => offsets.push(offset),
            Op::Param => stack.extend(sources.remove(&value).into_iter().flatten()),
            _ => stack.extend(&inst.args),
        }
    }
    offsets
}
