//! Forgets what a program says about its functions and accesses, but for what Sorrel honours.
//!
//! Later passes and LLVM take attributes as facts. The library marks `cold` the functions that may
//! run for one lane at a time, and a program's `const` function often reads memory all the same.

use super::rounding;
use crate::llvm::{AttributeOwner, Linkage, Module, Opcode, Value};

const HONOURED: [&str; 3] = ["noinline", "convergent", rounding::MAY_FUSE];

/// Comes while the module holds the program's own code alone.
pub fn forget(module: Module) {
    for function in module.definitions() {
        function.keep_only_attributes(&HONOURED);
        function.calls().into_iter().for_each(|call| call.keep_only_attributes(&[]));
    }
    // On x86, a streaming store may pass a later release.
    let instructions = module.definitions().flat_map(Value::instructions);
    instructions
        .filter(|it| it.is(Opcode::LLVMStore))
        .for_each(|it| it.remove_metadata("nontemporal"));
}

/// Allows two things that C forbids and programs do. They pass a variable that only some work-items
/// have set, as to `sub_group_broadcast`. And they step back with a `size_t`, as in `p + dy * width`.
pub fn tolerate_idioms(module: Module) {
    remove_from_values(module, "noundef");
    for instruction in module.definitions().flat_map(Value::instructions) {
        match instruction.opcode() {
            Some(Opcode::LLVMLoad) => instruction.remove_metadata("noundef"),
            Some(Opcode::LLVMGetElementPtr) => instruction.allow_negative_offset(),
            _ => {}
        }
    }
}

/// Takes an attribute from the parameters and the result of every function and call, but the intrinsics'.
fn remove_from_values(module: Module, name: &str) {
    let remove = |owner: Value, parameters: usize| {
        let places = (0..parameters as u32).map(AttributeOwner::Parameter);
        places.chain([AttributeOwner::Return]).for_each(|it| owner.remove_attribute(it, name));
    };
    for function in module.functions().filter(|it| !it.is_intrinsic()) {
        remove(function, function.parameters().len());
        function.calls().into_iter().for_each(|call| remove(call, call.arguments().len()));
    }
}

/// `-cl-finite-math-only` speaks of arithmetic. A value that is only passed, returned or chosen may
/// still be a NaN, as `as_float(-1)` is. A linked or stored module may have been built with the option,
/// whatever this build's are. Comes while the module holds the program's own code alone.
pub fn let_nans_move(module: Module) {
    remove_from_values(module, "nofpclass");
    let functions = module.functions().filter(|it| !it.is_intrinsic());
    functions.flat_map(Value::calls).for_each(Value::allow_nans);
    let instructions = module.definitions().flat_map(Value::instructions);
    let is_choice = |it: &Value| it.is(Opcode::LLVMPHI) || it.is(Opcode::LLVMSelect);
    instructions.filter(is_choice).for_each(Value::allow_nans);
}

/// Runs passes that leave integer operations on a float's bits as they are. LLVM would turn them into
/// operations on floats, which may flush a denormal or change a NaN.
pub fn keeping_bit_operations<T>(module: Module, passes: impl FnOnce() -> T) -> T {
    let (owner, name) = (AttributeOwner::Function, "noimplicitfloat");
    module.definitions().for_each(|it| it.add_attribute(owner, name));
    let result = passes();
    module.definitions().for_each(|it| it.remove_attribute(owner, name));
    result
}

/// A call through an `alias` would be missing from the call graph.
pub fn resolve_aliases(module: Module) {
    for alias in module.aliases() {
        alias.replace_uses(alias.operand(0));
        alias.set_linkage(Linkage::LLVMInternalLinkage);
    }
}
