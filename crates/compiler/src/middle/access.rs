//! Finds what a kernel does with its arguments, and how much private memory it has.

use super::Kernel;
use super::calls::CallGraph;
use super::primitives::Primitive;
use crate::llvm::{Opcode, Value};
use sorrel_protocol::metadata::{Access, ArgumentKind};
use std::collections::HashSet;

pub fn summarise(kernel: &mut Kernel, graph: &CallGraph) {
    let metadata = &mut kernel.metadata;
    for (argument, parameter) in metadata.arguments.iter_mut().zip(kernel.function.parameters()) {
        (argument.reads, argument.writes) = match argument.kind {
            ArgumentKind::Global | ArgumentKind::Local => reads_and_writes(parameter),
            ArgumentKind::Constant | ArgumentKind::Image(_, Access::ReadOnly) => (true, false),
            ArgumentKind::Image(_, Access::WriteOnly) => (false, true),
            ArgumentKind::Image(_, Access::ReadWrite) | ArgumentKind::Pipe(_) => (true, true),
            ArgumentKind::Sampler | ArgumentKind::Integer | ArgumentKind::Value => (false, false),
        };
    }
    metadata.private_bytes = graph.heaviest_chain(kernel.function, variable_bytes);
    let printf = kernel.function.module().function(Primitive::PrintfBuffer.symbol());
    metadata.uses_printf =
        printf.is_some_and(|it| graph.reached_from(kernel.function).contains(&it));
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

/// Follows the pointers that derive from `parameter`. One that escapes may be used for anything.
fn reads_and_writes(parameter: Value) -> (bool, bool) {
    let (mut reads, mut writes) = (false, false);
    let (mut seen, mut pending) = (HashSet::new(), vec![parameter]);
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
