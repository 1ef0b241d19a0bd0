//! Lets a kernel's later code reach the variables of the program's general code.
//!
//! Each piece of code is a module of its own, and modules share no symbols. So the general code lists
//! the addresses of the variables that it exports, and the driver copies that list into each variant.

use super::variables::replace_in_each_function;
use crate::llvm::{Linkage, Module, Value, space};
use crate::middle::variables;
use sorrel_protocol::abi::CUDA_VARIABLES;

/// Gives the general code its list, in which a variable's place is its number.
pub fn list_addresses(module: Module) {
    let context = module.context();
    let mut addresses = Vec::new();
    for variable in module.variables().filter(|it| it.linkage() == Linkage::LLVMExternalLinkage) {
        let Some(number) = variables::number(variable) else { continue };
        addresses.resize(addresses.len().max(number + 1), context.i64(0));
        addresses[number] = variable;
        variable.internalise();
    }
    if !addresses.is_empty() {
        add_list(module, context.constant_struct(&addresses));
    }
}

/// Makes a variant take the address of each variable that it imports from its copy of the list.
pub fn load_addresses(module: Module) {
    let context = module.context();
    let imported = module.variables().filter(|&it| variables::is_imported(it));
    let imported: Vec<_> = imported.filter_map(|it| Some((it, variables::number(it)?))).collect();
    let Some(last) = imported.iter().map(|it| it.1).max() else { return };
    let list = add_list(module, context.int(64).array(last as u64 + 1).zero());
    imported.iter().for_each(|(variable, _)| variable.set_initializer(None));
    for (variable, number) in imported {
        let alignment = variable.alignment().max(module.layout().alignment(variable.value_type()));
        replace_in_each_function(variable, |builder| {
            let place = builder.offset(list, context.i64(8 * number as u64));
            let address = builder.load_invariant(context.pointer(space::GLOBAL), place, 8);
            address.set_metadata("align", context.metadata_node(&[context.i64(alignment.into())]));
            builder.coerce(address, variable.ty())
        });
        variable.replace(variable.ty().poison());
    }
}

fn add_list(module: Module, contents: Value) -> Value {
    let list = module.add_variable(CUDA_VARIABLES, contents.ty(), space::GLOBAL);
    list.set_initializer(Some(contents));
    list.set_alignment(8);
    list
}
