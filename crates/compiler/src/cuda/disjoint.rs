//! Lets general code assume that a kernel's buffers do not overlap, where that is worth the risk.
//!
//! In a loop that stores to one buffer and loads from another, each load would wait for the store
//! before it. A launch whose buffers do overlap has to wait for other code, so only a kernel with such
//! a loop makes the assumption.

use super::memory::base;
use crate::error::Result;
use crate::llvm::{AttributeOwner, Loop, Opcode, Value, space};
use crate::middle::calls::CallGraph;
use crate::middle::{Kernel, ordering};
use sorrel_protocol::assumption::Assumption;
use sorrel_protocol::metadata::{ArgumentKind, Role};

pub fn assume(kernels: &mut [Kernel]) -> Result<()> {
    for Kernel { function, metadata, .. } in kernels.iter_mut() {
        // No launch of these would meet the assumption.
        let reaches_more = metadata.follows_pointers
            || metadata.mailbox_offset.is_some()
            || metadata.role != Role::Application;
        if reaches_more || !function.loops().iter().any(loads_behind_stores) {
            continue;
        }
        metadata.assumptions.push(Assumption::DisjointBuffers);
        for (index, argument) in (0..).zip(&metadata.arguments) {
            if matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant) {
                function.add_attribute(AttributeOwner::Parameter(index), "noalias");
            }
        }
    }
    let roots: Vec<Value> = kernels.iter().map(|kernel| kernel.function).collect();
    ordering::withdraw_promises(&CallGraph::new(&roots)?, |function| roots.contains(&function));
    Ok(())
}

fn loads_behind_stores(candidate: &Loop) -> bool {
    let buffers = |opcode, place| {
        let instructions = candidate.blocks.iter().flat_map(|block| block.instructions());
        let addresses =
            instructions.filter(move |it| it.is(opcode)).map(move |it| it.operand(place));
        addresses.filter(|it| it.ty().address_space() == space::GLOBAL).map(base)
    };
    let written: Vec<Value> = buffers(Opcode::LLVMStore, 1).collect();
    !written.is_empty() && buffers(Opcode::LLVMLoad, 0).any(|it| !written.contains(&it))
}
