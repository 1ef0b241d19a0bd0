//! What the common passes must know of inline assembly. They cannot follow its text.
//!
//! A statement with no text only keeps the compiler from moving code, so it belongs to no instruction set.

use super::calls::{CallGraph, source_line};
use crate::error::{Error, Result};
use crate::llvm::{AttributeOwner, Value};
use sorrel_protocol::target::Assembly;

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

/// Whether a statement may access memory at an address that it gets as a number.
pub fn may_follow_number(instruction: Value) -> bool {
    instruction.assembly().is_some_and(|code| code.constraints.contains("~{memory}"))
        && has_instructions(instruction)
        && instruction.arguments().iter().any(|it| it.ty() == it.context().int(64))
}

/// Whether a result is in one of PTX's classes of register, given by its letter.
fn has_output_in(instruction: Value, class: char) -> bool {
    let is_in = |it: &str| it.starts_with('=') && !it.contains('{') && it.contains(class);
    instruction.assembly().is_some_and(|code| code.constraints.split(',').any(is_in))
}

/// PTX's instructions have a dot in their names, as in `mov.u32`, and a CPU's have none, but for
/// AArch64's branches such as `b.ne`.
pub fn looks_like_ptx(text: &str) -> bool {
    let has_dotted_name = |statement: &str| {
        let mut words = statement.split_whitespace();
        let name = words.find(|word| !word.starts_with('@') && !word.ends_with(':')).unwrap_or("");
        let is_branch = name.starts_with("b.") || name.starts_with("B.");
        name.starts_with(char::is_alphabetic)
            && !is_branch
            && name.contains('.')
            && !name.contains(':')
    };
    // `#` starts a comment on x86, and Clang writes an opening brace as `$(`.
    let code = text.lines().filter_map(|line| line.split('#').next());
    code.flat_map(|line| line.split([';', '{'])).flat_map(|it| it.split("$(")).any(has_dotted_name)
}

fn is_foreign(instruction: Value, own: Option<Assembly>) -> bool {
    match own {
        Some(Assembly::Ptx) => false,
        // On x86 `f` names the x87 stack, on which LLVM cannot keep a result for us. `d` names one
        // register, but the front end has allowed any.
        Some(Assembly::X86 | Assembly::AArch64) => {
            instruction.assembly().is_some_and(|code| looks_like_ptx(&code.text))
                || has_output_in(instruction, 'f')
                || has_output_in(instruction, 'd') && has_instructions(instruction)
        }
        None => has_instructions(instruction) || has_output_in(instruction, 'f'),
    }
}

/// Refuses what is not the device's `own`. This comes after the clean-up, so dead code may have it.
pub fn refuse_foreign(graph: &CallGraph, own: Option<Assembly>) -> Result<()> {
    let mut all = graph.bottom_up.iter().flat_map(|function| function.instructions());
    all.find(|&it| is_foreign(it, own)).map_or(Ok(()), |it| Err(Error::Assembly(source_line(it))))
}
