//! Finds what a kernel does with its arguments, and how much private memory it has.

use super::calls::CallGraph;
use super::primitives::Primitive;
use super::{Kernel, assembly};
use crate::llvm::{Opcode, Value, space};
use sorrel_protocol::metadata::{Access, ArgumentKind};
use std::collections::HashSet;

pub fn summarise(kernel: &mut Kernel, graph: &CallGraph) {
    let (metadata, reached) = (&mut kernel.metadata, graph.reached_from(kernel.function));
    let instructions = || reached.iter().flat_map(|function| function.instructions());
    let values =
        instructions().flat_map(|it| it.operands().filter(|it| it.is_expression()).chain([it]));
    let (reads_any, writes_any) = match instructions().any(assembly::may_follow_number) {
        true => (true, true),
        false => reads_and_writes(values.filter(|&it| may_lead_anywhere(it)).collect()),
    };
    metadata.follows_pointers = reads_any || writes_any;
    for (argument, parameter) in metadata.arguments.iter_mut().zip(kernel.function.parameters()) {
        (argument.reads, argument.writes) = match argument.kind {
            ArgumentKind::Global => {
                let (reads, writes) = reads_and_writes(vec![parameter]);
                (reads || reads_any, writes || writes_any)
            }
            ArgumentKind::Local => reads_and_writes(vec![parameter]),
            ArgumentKind::Constant | ArgumentKind::Image(_, Access::ReadOnly) => (true, false),
            ArgumentKind::Image(_, Access::WriteOnly) => (false, true),
            ArgumentKind::Image(_, Access::ReadWrite) | ArgumentKind::Pipe(_) => (true, true),
            ArgumentKind::Sampler
            | ArgumentKind::Queue
            | ArgumentKind::Integer
            | ArgumentKind::Value => (false, false),
        };
    }
    metadata.private_bytes = graph.heaviest_chain(kernel.function, variable_bytes);
    let printf = kernel.function.module().function(Primitive::PrintfBuffer.symbol());
    metadata.uses_printf = printf.is_some_and(|it| reached.contains(&it));
}

/// The bytes of a function's private variables that are not in registers.
pub fn variable_bytes(function: Value) -> u64 {
    let layout = function.module().layout();
    let variables = function.instructions().filter(|it| it.is(Opcode::LLVMAlloca));
    let bytes = |it: Value| {
        layout.size(it.allocated_type()).saturating_mul(it.operand(0).as_u64().unwrap_or(1))
    };
    variables.map(bytes).fold(0, u64::saturating_add)
}

/// Whether this is a pointer into global memory that derives from no other that is in sight. It was
/// loaded, as from a list's node or a struct argument, or made from an integer.
fn may_lead_anywhere(value: Value) -> bool {
    let ty = value.ty().scalar();
    if !ty.is_pointer() || ![space::GLOBAL, space::GENERIC].contains(&ty.address_space()) {
        return false;
    }
    match value.opcode() {
        Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast) => {
            let source = value.operand(0);
            let is_offset_from_null = value.is(Opcode::LLVMGetElementPtr) && source.is_zero();
            is_offset_from_null || source.is_expression() && may_lead_anywhere(source)
        }
        // An image's pixels belong to its argument.
        Some(Opcode::LLVMIntToPtr) => {
            Primitive::called_by(value.operand(0)) != Some(Primitive::ImageField)
        }
        // A pointer that a function returns is judged where it is made.
        Some(Opcode::LLVMCall) => value.callee().is_none_or(Value::is_intrinsic),
        Some(Opcode::LLVMPHI | Opcode::LLVMSelect | Opcode::LLVMFreeze) | None => false,
        Some(_) => true,
    }
}

/// Follows the pointers that derive from `pending`. One that escapes may be used for anything.
fn reads_and_writes(mut pending: Vec<Value>) -> (bool, bool) {
    let (mut reads, mut writes, mut seen) = (false, false, HashSet::new());
    while let Some(pointer) = pending.pop() {
        if !seen.insert(pointer) {
            continue;
        }
        for user in pointer.users() {
            match user.opcode() {
                Some(Opcode::LLVMLoad) => reads = true,
                Some(Opcode::LLVMStore) if user.operand(0) != pointer => writes = true,
                Some(Opcode::LLVMICmp) => {}
                Some(
                    Opcode::LLVMGetElementPtr
                    | Opcode::LLVMAddrSpaceCast
                    | Opcode::LLVMPHI
                    | Opcode::LLVMSelect
                    | Opcode::LLVMFreeze,
                ) => pending.push(user),
                _ => match user.callee() {
                    Some(callee) if !callee.is_declaration() => {
                        let pairs = user.arguments().into_iter().zip(callee.parameters());
                        pending.extend(pairs.filter(|pair| pair.0 == pointer).map(|pair| pair.1));
                        if user.is_used() && user.ty().is_pointer() {
                            pending.push(user);
                        }
                    }
                    Some(callee) if callee.name().starts_with("llvm.mem") => {
                        writes |= user.operand(0) == pointer;
                        reads |= user.operand(1) == pointer;
                    }
                    _ => return (true, true),
                },
            }
        }
    }
    (reads, writes)
}
