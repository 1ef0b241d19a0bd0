//! Removes inline assembly that has no text, which is all that the common passes let through.
//!
//! Such a statement keeps a compiler from moving code, or from seeing where a value came from. A
//! result is the input that is tied to it. A clobber of memory becomes the weakest fence that a
//! driver heeds.

use crate::llvm::{Builder, Module, Ordering, Value};

pub fn remove(module: Module) {
    let all = module.definitions().flat_map(Value::instructions);
    let statements: Vec<_> = all.filter_map(|it| Some((it, it.assembly()?.constraints))).collect();
    for (statement, constraints) in statements {
        let builder = Builder::before(statement);
        if constraints.contains("~{memory}") {
            builder.fence(Ordering::LLVMAtomicOrderingAcquireRelease).set_scope("workgroup");
        }
        match statement.ty().is_void() {
            true => statement.erase(),
            false => statement.replace(results(&builder, statement, &constraints)),
        }
    }
}

/// In `=r,=*m,0`, the first is a result, and the others take the arguments. A number ties an input to
/// the constraint at that place.
fn results(builder: &Builder, statement: Value, constraints: &str) -> Value {
    let is_result = |constraint: &str| constraint.starts_with('=') && !constraint.contains('*');
    let inputs = constraints.split(',').filter(|it| !is_result(it)).zip(statement.arguments());
    let places = constraints.split(',').enumerate().filter(|(_, it)| is_result(it));
    let mut whole = statement.ty().zero();
    for (index, (place, _)) in (0..).zip(places) {
        let is_tied = |constraint: &str| constraint.split('|').any(|it| it.parse() == Ok(place));
        let Some((_, input)) = inputs.clone().find(|(it, _)| is_tied(it)) else { continue };
        if !whole.ty().is_struct() || whole.ty() == input.ty() {
            return builder.coerce(input, whole.ty());
        }
        let field = builder.coerce(input, whole.ty().fields()[index as usize]);
        whole = builder.insert_value(whole, field, index);
    }
    whole
}
