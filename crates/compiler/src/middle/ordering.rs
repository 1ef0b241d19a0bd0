//! Keeps LLVM from moving accesses across the places where work-items hand memory to each other.
//!
//! LLVM reasons about one thread. A call that is not given a `noalias` pointer cannot change what it
//! points to, and neither can a function that touches only its arguments. But while a helper takes
//! a lock or waits at a barrier, other work-items write all of it. So a function that reaches such
//! a place loses those promises, whether the source made them or LLVM inferred them.

use super::calls::CallGraph;
use super::{assembly, primitives};
use crate::error::Result;
use crate::llvm::{AtomicOperation, AttributeOwner, Opcode, Ordering, Value, space};
use std::collections::HashSet;

/// The scope of a fence that orders local memory alone.
pub const LOCAL_SCOPE: &str = "sorrel.local";

/// Whether other work-items' writes to global memory must be seen after this instruction.
fn acquires(instruction: Value) -> bool {
    let (usual, failing) = match instruction.opcode() {
        Some(Opcode::LLVMFence) if instruction.has_scope(LOCAL_SCOPE) => return false,
        Some(Opcode::LLVMLoad | Opcode::LLVMAtomicRMW | Opcode::LLVMFence) => {
            (instruction.ordering(), instruction.ordering())
        }
        Some(Opcode::LLVMAtomicCmpXchg) => instruction.exchange_orderings(),
        _ => return false,
    };
    let acquiring = [
        Ordering::LLVMAtomicOrderingAcquire,
        Ordering::LLVMAtomicOrderingAcquireRelease,
        Ordering::LLVMAtomicOrderingSequentiallyConsistent,
    ];
    acquiring.contains(&usual) || acquiring.contains(&failing)
}

/// The functions that reach such an instruction, from these roots on.
pub fn acquiring(roots: &[Value]) -> Result<HashSet<Value>> {
    Ok(CallGraph::new(roots)?.reaching(|it| it.instructions().any(acquires)))
}

/// Programs also build locks and flags from relaxed atomics and `volatile`. Only a relaxed update
/// whose result nobody reads, as in a histogram, can be no part of one.
pub fn synchronises(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMFence | Opcode::LLVMAtomicCmpXchg) => true,
        Some(Opcode::LLVMAtomicRMW) => {
            instruction.is_used()
                || instruction.ordering() != Ordering::LLVMAtomicOrderingMonotonic
                || instruction.atomic_operation() == AtomicOperation::LLVMAtomicRMWBinOpXchg
        }
        Some(Opcode::LLVMLoad | Opcode::LLVMStore) => {
            let address = instruction.operand(instruction.operand_count() - 1);
            instruction.ordering() != Ordering::LLVMAtomicOrderingNotAtomic
                || instruction.is_volatile() && address.ty().address_space() != space::PRIVATE
        }
        Some(Opcode::LLVMCall) if instruction.is_volatile_copy() => {
            let mut sides = instruction.operands().take(2).map(Value::ty);
            sides.any(|side| side.is_pointer() && side.address_space() != space::PRIVATE)
        }
        _ => assembly::may_synchronise(instruction),
    }
}

/// Takes the promises from each function that synchronises and that `chosen` accepts.
pub fn withdraw_promises(graph: &CallGraph, chosen: impl Fn(Value) -> bool) {
    let waits = |it: Value| primitives::is_convergent(it) || it.instructions().any(synchronises);
    for function in
        graph.reaching(waits).into_iter().filter(|&it| !it.is_declaration() && chosen(it))
    {
        for holder in function.calls().into_iter().chain([function]) {
            holder.remove_attribute(AttributeOwner::Function, "memory");
            holder.remove_attribute(AttributeOwner::Function, "nosync");
            for index in 0..function.parameters().len() as u32 {
                holder.remove_attribute(AttributeOwner::Parameter(index), "noalias");
            }
        }
    }
}
