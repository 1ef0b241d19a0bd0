//! Adds a hidden last parameter to functions, through which a target hands down its launch's state.

use super::calls::CallGraph;
use crate::llvm::{AttributeOwner, Builder, Type, Value};
use std::collections::{HashMap, HashSet};

/// Replaces each function of `needing`, which must hold all their callers too, and returns each one's
/// replacement. The old handles stay valid as keys alone.
pub fn add_hidden(graph: &CallGraph, needing: &HashSet<Value>, ty: Type) -> HashMap<Value, Value> {
    let functions = graph.bottom_up.iter().filter(|function| needing.contains(function));
    let replacements: HashMap<_, _> = functions.map(|&old| (old, widen(old, ty))).collect();
    for &new in replacements.values() {
        for call in new.instructions() {
            let Some(&callee) = call.callee().and_then(|it| replacements.get(&it)) else {
                continue;
            };
            let arguments = [call.arguments(), vec![hidden(new)]].concat();
            call.replace(Builder::before(call).call(callee, &arguments));
        }
    }
    // A block literal holds its function's address, though it is always called directly.
    replacements.iter().for_each(|(old, &new)| old.replace_uses(new));
    replacements
}

pub fn hidden(function: Value) -> Value {
    let parameters = function.parameters();
    parameters[parameters.len() - 1]
}

/// Leaves `old` as an empty declaration, for the next removal of dead code.
fn widen(old: Value, ty: Type) -> Value {
    let types: Vec<Type> = old.parameters().into_iter().map(Value::ty).chain([ty]).collect();
    let (name, signature) = (old.name(), old.value_type().return_type().function(&types));
    old.set_name("");
    let new = old.module().add_function(&name, signature);
    old.move_body_to(new);
    old.delete_body();
    new.internalise();
    new.copy_attributes(AttributeOwner::Function, old);
    new.copy_attributes(AttributeOwner::Return, old);
    for promise in ["memory", "nosync", "speculatable"] {
        new.remove_attribute(AttributeOwner::Function, promise);
    }
    for (index, (from, to)) in (0..).zip(old.parameters().into_iter().zip(new.parameters())) {
        new.copy_attributes(AttributeOwner::Parameter(index), old);
        from.replace_uses(to);
    }
    new
}
