//! Program-scope variables, of which all the code built from one program shares a single copy.

use super::calls::suffixed;
use crate::llvm::{Linkage, Module, space};

/// Marks a variable that the program's own executable defines.
pub const SHARED: &str = "sorrel.shared";

/// Whether specialised code may name a variable that it does not define.
pub fn any_is_writable(module: Module) -> bool {
    module.variables().any(|it| it.ty().address_space() == space::GLOBAL && !it.is_read_only())
}

/// Gives each variable in the global address space a symbol, which specialised code leaves undefined,
/// and hides the others. Returns the size of the first kind.
pub fn export(module: Module, specialised: bool) -> u64 {
    let mut bytes = 0;
    // While one variable has the name that another is to get, LLVM would make up a third.
    let named: Vec<_> = module.variables().map(|variable| (variable, variable.name())).collect();
    named.iter().for_each(|(variable, _)| variable.set_name(""));
    for (index, (variable, name)) in named.into_iter().enumerate() {
        if variable.linkage() == Linkage::LLVMAppendingLinkage {
            // Lists such as `llvm.used` would keep dead functions alive.
            variable.erase();
            continue;
        }
        // The number also keeps a variable from taking a name of the C library.
        variable.set_name(&suffixed(&name, &index.to_string()));
        if variable.is_declaration() {
            continue;
        }
        variable.internalise();
        if variable.ty().address_space() != space::GLOBAL {
            continue;
        }
        bytes += module.layout().size(variable.value_type());
        if specialised && variable.is_read_only() {
            variable.export(Linkage::LLVMAvailableExternallyLinkage);
        } else {
            variable.export(Linkage::LLVMExternalLinkage);
            if specialised {
                variable.set_initializer(None);
                variable.set_metadata(SHARED, module.context().metadata_node(&[]));
            }
        }
    }
    bytes
}
