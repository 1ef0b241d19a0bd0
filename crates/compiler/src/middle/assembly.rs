//! What the common passes must know of inline assembly. They cannot read its text.
//!
//! A statement with no text only keeps the compiler from moving code, so every device takes it.

use super::calls::{CallGraph, source_line};
use crate::error::{Error, Result};
use crate::llvm::{AttributeOwner, Value};

fn has_instructions(instruction: Value) -> bool {
    instruction.assembly().is_some_and(|code| !code.text.trim().is_empty())
}

/// Whether a statement may wait for other work-items. Clang says so of all, and a code generator
/// takes that back where it knows better.
pub fn is_convergent(instruction: Value) -> bool {
    has_instructions(instruction)
        && instruction.has_attribute(AttributeOwner::Function, "convergent")
}

/// Whether a statement may be a barrier, a fence or a part of a lock.
pub fn may_synchronise(instruction: Value) -> bool {
    is_convergent(instruction)
        || instruction.assembly().is_some_and(|code| code.constraints.contains("~{memory}"))
}

/// On x86 `f` names the x87 stack, on which LLVM cannot keep an operand for us.
fn names_float_register(instruction: Value) -> bool {
    let is_float = |constraint: &str| !constraint.contains('{') && constraint.contains('f');
    instruction.assembly().is_some_and(|code| code.constraints.split(',').any(is_float))
}

/// For a device that has no inline assembly. This comes after the clean-up, so dead code may have it.
pub fn refuse(graph: &CallGraph) -> Result<()> {
    let mut all = graph.bottom_up.iter().flat_map(|function| function.instructions());
    all.find(|&it| has_instructions(it) || names_float_register(it))
        .map_or(Ok(()), |it| Err(Error::Assembly(source_line(it))))
}
