//! Spells out the padding of 3-vectors in variables.
//!
//! LLVM's printer of PTX leaves it out, so all that follows one in an initialiser would move up.

use crate::llvm::{DataLayout, Module, Type, Value};

pub fn spell_out(module: Module) {
    let (context, layout) = (module.context(), module.layout());
    for variable in module.variables().filter(|it| has_triple(it.value_type())).collect::<Vec<_>>()
    {
        let Some(contents) = variable.initializer() else { continue };
        let (mut leaves, mut fields, mut end) = (Vec::new(), Vec::new(), 0);
        collect(contents, 0, layout, &mut leaves);
        let zeros = |bytes: u64| (bytes > 0).then(|| context.int(8).array(bytes).zero());
        for (offset, leaf) in leaves {
            fields.extend(zeros(offset - end).into_iter().chain([leaf]));
            end = offset + layout.size(leaf.ty());
        }
        fields.extend(zeros(layout.size(contents.ty()) - end));
        let padded = context.packed_struct(&fields);
        let new = module.add_variable("", padded.ty(), variable.ty().address_space());
        new.set_initializer(Some(padded));
        new.set_alignment(variable.alignment().max(layout.alignment(contents.ty())));
        new.set_linkage(variable.linkage());
        if variable.is_read_only() {
            new.set_read_only();
        }
        let name = variable.name();
        variable.replace(new);
        new.set_name(&name);
    }
}

fn has_triple(ty: Type) -> bool {
    match ty {
        _ if ty.is_vector() => !ty.lanes().is_power_of_two(),
        _ if ty.is_array() => has_triple(ty.element()),
        _ => ty.is_struct() && ty.fields().into_iter().any(has_triple),
    }
}

/// Lists the parts of a constant that are not zero and hold no 3-vector, each with its offset.
fn collect(constant: Value, offset: u64, layout: DataLayout, leaves: &mut Vec<(u64, Value)>) {
    let ty = constant.ty();
    if constant.is_zero() || constant.is_undef() {
        return;
    } else if !has_triple(ty) {
        return leaves.push((offset, constant));
    }
    for (index, part) in (0..).map_while(|index| Some((index, constant.element(index)?))) {
        let within = match ty.is_struct() {
            true => layout.field_offset(ty, index),
            false => u64::from(index) * layout.size(part.ty()),
        };
        collect(part, offset + within, layout, leaves);
    }
}
