//! Spells out the padding in variables.
//!
//! LLVM's printer of PTX leaves it out after a 3-vector or an address, so all that follows in an
//! initialiser would move up. It also prints a lone `half` as a `double`, which NVIDIA's compiler takes for 0.

use crate::llvm::{DataLayout, Module, Type, Value};

pub fn spell_out(module: Module) {
    let (context, layout) = (module.context(), module.layout());
    let is_misprinted = |ty: Type| has_padding(ty, layout) || ty.is_float() && ty.bits() == 16;
    for variable in
        module.variables().filter(|it| is_misprinted(it.value_type())).collect::<Vec<_>>()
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

fn has_padding(ty: Type, layout: DataLayout) -> bool {
    match ty {
        _ if ty.is_vector() => !ty.lanes().is_power_of_two(),
        _ if ty.is_array() => has_padding(ty.element(), layout),
        _ if ty.is_struct() => {
            let fields = ty.fields();
            fields.iter().map(|&it| layout.size(it)).sum::<u64>() < layout.size(ty)
                || fields.iter().any(|&it| has_padding(it, layout))
        }
        _ => false,
    }
}

/// Lists the parts of a constant that are not zero and have no padding, each with its offset.
fn collect(constant: Value, offset: u64, layout: DataLayout, leaves: &mut Vec<(u64, Value)>) {
    let ty = constant.ty();
    if constant.is_zero() || constant.is_undef() {
        return;
    } else if !has_padding(ty, layout) {
        return leaves.push((offset, constant));
    }
    for (index, part) in (0..).map_while(|index| Some((index, constant.element(index)?))) {
        collect(part, offset + layout.member_offset(ty, index), layout, leaves);
    }
}
