//! Fits a module's names and variables to what PTX allows.
//!
//! An initialiser in PTX can name only variables that are declared before it, and LLVM gives up on a
//! cycle such as `node head = {&head}`. So one variable of each cycle gets a stand-in that is only
//! declared, and [`join_stand_ins`] makes that a forward declaration in the text.

use super::inline_ptx;
use crate::llvm::{Linkage, Module, Value};
use std::collections::HashSet;

const STAND_IN: &str = "$ahead";

/// PTX allows fewer names than SPIR-V and C do. The `$` keeps these apart from the entries' names.
pub fn rename(module: Module) {
    let globals = module.functions().chain(module.variables());
    let own = globals.filter(|it| it.linkage() == Linkage::LLVMInternalLinkage);
    for (index, global) in own.enumerate() {
        let name = global.name().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        global.set_name(&format!("_{name}${index}"));
    }
}

pub fn break_cycles(module: Module) {
    for variable in module.variables().filter(|&it| leads_to_itself(it)) {
        let name = variable.name() + STAND_IN;
        let stand_in =
            module.add_variable(&name, variable.value_type(), variable.ty().address_space());
        variable.replace_uses(stand_in);
        variable.set_linkage(Linkage::LLVMExternalLinkage);
    }
}

/// The users of a constant are the constants that hold it, and the variables that start as it.
fn leads_to_itself(variable: Value) -> bool {
    let (mut seen, mut pending) = (HashSet::new(), vec![variable]);
    while let Some(next) = pending.pop() {
        pending.extend(next.users().into_iter().filter(|&it| it.is_constant() && seen.insert(it)));
    }
    seen.contains(&variable)
}

/// The declaration must spell the type as the definition does, and comes before all variables.
pub fn join_stand_ins(ptx: String) -> String {
    if !ptx.contains(STAND_IN) {
        return ptx;
    }
    let declaration = |line: &str| {
        let declarator = line.strip_prefix(".visible .global ")?.split(" = ").next()?;
        Some(format!(".extern .global {declarator};\n"))
    };
    let own = inline_ptx::lines(&ptx).filter(|(_, is_inline)| !is_inline);
    let mut declarations: String = own.filter_map(|(it, _)| declaration(it.trim_end())).collect();
    let mut joined = String::new();
    for (line, is_inline) in inline_ptx::lines(&ptx) {
        if line.split(' ').take(2).any(|word| word == ".global") {
            joined += &std::mem::take(&mut declarations);
        }
        if is_inline || !line.starts_with(".extern .global ") {
            joined += &line.replace(STAND_IN, "");
        }
    }
    joined
}

/// LLVM writes an address before a variable as `name-4` in an initialiser, where PTX has only `name+-4`.
pub fn add_negative_offsets(ptx: &str) -> String {
    inline_ptx::edit_lines(inline_ptx::lines(ptx), |line| {
        line.starts_with('.').then(|| line.split_inclusive('-').map(with_plus).collect())
    })
}

fn with_plus(piece: &str) -> String {
    let ends_address = |letter: char| letter == ')' || letter.is_ascii_alphanumeric();
    match piece.strip_suffix('-').filter(|before| before.ends_with(ends_address)) {
        Some(address) => format!("{address}+-"),
        None => piece.to_owned(),
    }
}
