//! Program-scope variables, of which all the code built from one program shares a single copy.
//!
//! A `constant` variable is shared only if the program could tell two copies apart. Later code may
//! see only some of the program's functions, and so imports some of what the general code exports.

use super::calls::suffixed;
use crate::llvm::{Linkage, Module, Opcode, Value, space};
use std::collections::HashSet;

/// Marks a variable that the program's own executable defines.
pub const SHARED: &str = "sorrel.shared";

/// Whether specialised code may name a variable that it does not define.
pub fn any_is_writable(module: Module) -> bool {
    module.variables().any(|it| it.ty().address_space() == space::GLOBAL && !it.is_read_only())
}

/// Whether later code has no copy of a variable, and uses that of the program's general code.
pub fn is_imported(variable: Value) -> bool {
    variable.is_declaration() || variable.linkage() == Linkage::LLVMAvailableExternallyLinkage
}

/// The number that [`export`] has put in a variable's name. It is the same in all the program's code.
pub fn number(variable: Value) -> Option<usize> {
    variable.name().rsplit_once('.')?.1.parse().ok()
}

/// Gives each shared variable a symbol, which specialised code leaves undefined, and hides the others.
/// Returns the size of those in the global address space.
pub fn export(module: Module, specialised: bool) -> u64 {
    let (mut bytes, shared) = (0, shared(module));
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
        if variable.ty().address_space() == space::GLOBAL {
            bytes += module.layout().size(variable.value_type());
        } else if !shared.contains(&variable) {
            continue;
        }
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

/// The variables whose address shows, and those that start with such an address in them.
fn shared(module: Module) -> HashSet<Value> {
    let mut shared = HashSet::new();
    for variable in module.variables().filter(|it| it.ty().address_space() != space::LOCAL) {
        let (mut seen, mut pending) = (HashSet::new(), vec![variable]);
        while let Some(value) = pending.pop() {
            for user in value.users() {
                if user.is_variable() {
                    shared.extend([variable, user]);
                } else if let Some(next) = passes_on(value, user) {
                    pending.extend(next.into_iter().filter(|&it| seen.insert(it)));
                } else {
                    shared.insert(variable);
                }
            }
        }
    }
    shared
}

/// The values that `user` makes of `address`, or `None` if it may keep it or look at it.
fn passes_on(address: Value, user: Value) -> Option<Vec<Value>> {
    use Opcode::{LLVMAddrSpaceCast, LLVMGetElementPtr, LLVMLoad, LLVMPHI, LLVMSelect, LLVMStore};
    if user.is_constant() {
        return Some(vec![user]);
    }
    match user.opcode().filter(|_| address.ty().is_pointer())? {
        LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMPHI | LLVMSelect => Some(vec![user]),
        LLVMLoad => Some(Vec::new()),
        Opcode::LLVMICmp if user.operands().any(Value::is_zero) => Some(Vec::new()),
        LLVMStore if user.operand(0) != address => Some(Vec::new()),
        // Before optimisation, each of the source's pointers is a private variable.
        LLVMStore => {
            let slot = Some(user.operand(1)).filter(|it| it.is(Opcode::LLVMAlloca))?;
            let is_plain = |it: &Value| {
                it.is(LLVMLoad)
                    || it.is(LLVMStore) && it.operand(0) != slot
                    || it.callee().is_some_and(|it| it.name().starts_with("llvm.lifetime."))
            };
            let users = slot.users();
            users
                .iter()
                .all(is_plain)
                .then(|| users.into_iter().filter(|it| it.is(LLVMLoad)).collect())
        }
        _ if user.callee()?.is_declaration() => {
            Some(user.ty().is_pointer().then_some(user).into_iter().collect())
        }
        _ => {
            let pairs = user.arguments().into_iter().zip(user.callee()?.parameters());
            Some(pairs.filter(|pair| pair.0 == address).map(|pair| pair.1).collect())
        }
    }
}
