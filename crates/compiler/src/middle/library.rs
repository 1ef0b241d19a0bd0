//! Links the built-in functions that a program calls, and names those that nobody defines.

use super::calls::{instructions_using, source_line, source_name, suffixed};
use super::instrumentation;
use super::primitives::{self, Fact, Primitive};
use crate::error::{Error, Result, UndefinedSymbol};
use crate::llvm::{Builder, Linkage, Module, Value};
use std::collections::BTreeSet;

/// Marks the library's functions. A debugger steps over them, so they are always inlined.
pub const MARK: &str = "sorrel-built-in";

pub fn link(module: Module) -> Result<()> {
    lower_sampler_constants(module);
    let own: std::collections::HashSet<Value> = module.definitions().collect();
    loop {
        let missing = module.functions().filter(|it| it.is_declaration() && !it.is_intrinsic());
        let parts: BTreeSet<_> =
            missing.filter_map(|it| sorrel_builtins::find(it.name().as_bytes())).collect();
        if parts.is_empty() {
            break;
        }
        for part in parts {
            module.link_needed(module.context().parse_lazily(part.bitcode())?)?;
        }
    }
    for function in module.definitions().filter(|function| !own.contains(function)) {
        function.internalise();
        function.set_property(MARK, "");
    }
    for variable in module.variables() {
        if variable.linkage() == Linkage::LLVMLinkOnceODRLinkage {
            variable.internalise();
        }
    }
    check_defined(module)
}

/// A sampler is the bits of its constant.
fn lower_sampler_constants(module: Module) {
    for call in primitives::calls(module, "__translate_sampler_initializer") {
        call.replace(Builder::before(call).coerce(call.operand(0), call.ty()));
    }
}

fn check_defined(module: Module) -> Result<()> {
    let functions = module.functions().filter(|function| {
        !function.is_intrinsic()
            && !primitives::is_primitive(*function)
            && function.name() != "printf"
            && function.name() != super::enqueue::ARGUMENT
            && !function.name().starts_with(instrumentation::PREFIX)
    });
    // Specialised code leaves the program's variables undefined, and `variables::export` marks those.
    let variables = module.variables().filter(|it| it.metadata(super::variables::SHARED).is_none());
    report_undefined(functions.chain(variables))
}

/// Comes before the compiler adds calls of its own, which must not reach the program's functions.
/// A program that declares one of the compiler's has no definition for it.
pub fn reserve_names(module: Module) -> Result<()> {
    // The library must not call the program's own `min`, nor LLVM its `memcpy`.
    for function in module.definitions().filter(|it| it.linkage() == Linkage::LLVMInternalLinkage) {
        function.set_name(&suffixed(&function.name(), "cl"));
    }
    for function in module.functions().filter(|it| it.is_declaration()) {
        if let Some(name) = function.name().strip_suffix(sorrel_spirv::BUILT_IN_SUFFIX) {
            function.set_name(name);
        }
    }
    let is_reserved = |&it: &Value| {
        Primitive::of(it).is_some()
            || Fact::of(it).is_some()
            || it.name() == super::enqueue::ARGUMENT
            || it.name().starts_with(instrumentation::PREFIX)
    };
    report_undefined(module.functions().filter(is_reserved))
}

fn report_undefined(globals: impl Iterator<Item = Value>) -> Result<()> {
    let missing = globals.filter(|it| it.is_declaration() && it.is_used());
    let describe = |global: Value| UndefinedSymbol {
        at: instructions_using(global).pop().map(source_line).unwrap_or_default(),
        is_function: global.is_function(),
        name: source_name(global),
        symbol: global.name(),
    };
    let undefined: Vec<_> = missing.map(describe).collect();
    if undefined.is_empty() { Ok(()) } else { Err(Error::Undefined(undefined)) }
}
