//! Keeps a value that OpenCL leaves undefined from spoiling those beside it.
//!
//! ```c
//! float4 v;
//! v.xy = in[i];
//! out[i] = pow(v, v).xy;
//! ```
//!
//! Only the results for `z` and `w` are undefined here. But `pow` branches on them, and LLVM takes
//! such a branch for one that never runs, and so the whole kernel.

use super::calls::{CallGraph, source_name};
use super::library;
use crate::llvm::{Builder, Module, Opcode, Value, space};

/// Clang has made poison of `(int)1e20f` and `64 / 0` by itself. They become zero.
pub fn clear_folded(module: Module) {
    let may_be_filler =
        |it: Value| it.is(Opcode::LLVMShuffleVector) || it.is(Opcode::LLVMInsertElement);
    for user in module.definitions().flat_map(Value::instructions) {
        for (index, operand) in (0..).zip(user.operands()).filter(|(_, it)| it.is_constant()) {
            let cleared = |it: Value| if it.is_undef() { it.ty().zero() } else { it };
            let ty = operand.ty();
            if !ty.is_vector() {
                if operand.is_undef() && (ty.is_int() || ty.is_float()) {
                    user.set_operand(index, cleared(operand));
                }
            } else if !may_be_filler(user)
                && let Some(lanes) =
                    (0..ty.lanes()).map(|it| operand.element(it)).collect::<Option<Vec<_>>>()
                && lanes.iter().any(|it| it.is_undef())
            {
                user.set_operand(
                    index,
                    Value::vector(&lanes.into_iter().map(cleared).collect::<Vec<_>>()),
                );
            }
        }
    }
}

/// The fourth component of a 3-vector, which `.hi`, `.odd` and `as_float4` reach, becomes a copy of
/// the first. As poison, it would take all of `as_uint(uchar3)` with it. Comes before the library is linked.
pub fn fill_components(module: Module) {
    let instructions: Vec<_> = module.definitions().flat_map(Value::instructions).collect();
    for instruction in instructions {
        let is_past_end = |place: u32| {
            let lanes = instruction.operand(0).ty().lanes();
            instruction.operand(place).as_u64().is_some_and(|index| index >= lanes.into())
        };
        match instruction.opcode() {
            Some(Opcode::LLVMInsertElement) if is_past_end(2) => {
                instruction.replace(instruction.operand(0));
            }
            Some(Opcode::LLVMExtractElement) if is_past_end(1) => {
                instruction.replace(instruction.ty().zero());
            }
            Some(Opcode::LLVMShuffleVector) => fill_shuffle(instruction),
            _ => {}
        }
    }
}

fn fill_shuffle(shuffle: Value) {
    let (first, second) = (shuffle.operand(0), shuffle.operand(1));
    // Clang pads a 3-vector that it stores with `undef`, which spoils nothing.
    let is_defined = |&pick: &u32| pick < first.ty().lanes() || !second.is_poison();
    let picks: Vec<_> =
        shuffle.shuffle_mask().into_iter().map(|it| it.filter(is_defined)).collect();
    if picks.contains(&None) {
        let mask: Vec<_> = picks.into_iter().map(Option::unwrap_or_default).collect();
        shuffle.replace(Builder::before(shuffle).shuffle(first, second, &mask));
    }
}

/// Freezes the floats and vectors that a program passes to a built-in function with branches or tables.
/// Comes before inlining. An image's function looks only at the coordinates that the image has, but may
/// pack all of a colour.
pub fn freeze_arguments(graph: &CallGraph) {
    let is_built_in = |function: Value| function.property(library::MARK).is_some();
    let decides = |it: Value| it.blocks().nth(1).is_some() || it.instructions().any(is_lookup);
    let deciding = graph.reaching(|it| !it.is_declaration() && decides(it));
    let is_at_risk = |callee: Value| deciding.contains(&callee) && is_built_in(callee);
    let own = graph.bottom_up.iter().filter(|&&function| !is_built_in(function));
    let calls =
        own.flat_map(|it| it.instructions()).filter(|it| it.callee().is_some_and(is_at_risk));
    for call in calls.collect::<Vec<_>>() {
        let (name, arguments) =
            (call.callee().map(source_name).unwrap_or_default(), call.arguments());
        let skipped = match name.split_once("_image") {
            Some(("write", _)) => arguments.len() - 1,
            Some(_) => arguments.len(),
            None => 0,
        };
        for (index, argument) in (0..).zip(arguments).skip(skipped) {
            if argument.ty().is_float() || argument.ty().is_vector() {
                call.set_operand(index, Builder::before(call).freeze(argument));
            }
        }
    }
}

fn is_lookup(instruction: Value) -> bool {
    instruction.is(Opcode::LLVMLoad)
        && instruction.operand(0).ty().address_space() == space::CONSTANT
}
