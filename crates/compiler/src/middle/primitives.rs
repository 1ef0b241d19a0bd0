//! The functions of the library's `primitives.h`, and what LLVM may assume of them.

use crate::llvm::{Builder, Module, Place, Value, space};
use sorrel_protocol::abi::MAX_CPU_GROUP_SIZE;

const PREFIX: &str = "__sorrel_";

/// A primitive's name without its prefix.
pub fn name(function: Value) -> Option<String> {
    function.name().strip_prefix(PREFIX).filter(|_| function.is_declaration()).map(String::from)
}

pub fn is_primitive(function: Value) -> bool {
    name(function).is_some()
}

pub fn is_sub_group_operation(function: Value) -> bool {
    let starts = ["sub_group_barrier", "ballot", "shuffle_", "fold_"];
    name(function).is_some_and(|name| starts.iter().any(|start| name.starts_with(start)))
}

pub fn is_convergent(function: Value) -> bool {
    is_sub_group_operation(function) || name(function).is_some_and(|name| name == "barrier")
}

/// The calls of the undefined function with this full name.
pub fn calls(module: Module, symbol: &str) -> Vec<Value> {
    module.function(symbol).filter(|it| it.is_declaration()).map(Value::calls).unwrap_or_default()
}

/// The calls of primitives in one function, each with its primitive's name.
pub fn calls_in(function: Value) -> Vec<(Value, String)> {
    let callees = function.instructions().filter_map(|call| Some((call, call.callee()?)));
    let declared = callees.filter(|(_, callee)| callee.is_declaration() && !callee.is_intrinsic());
    declared.filter_map(|(call, callee)| Some((call, name(callee)?))).collect()
}

/// Gives each primitive's declaration its attributes.
pub fn describe(module: Module) {
    // Two bits for each kind of memory. These say that it reads and writes only what no code can name.
    const INACCESSIBLE_MEMORY: u64 = 0b11 << 2;
    for function in module.functions() {
        let Some(name) = name(function) else { continue };
        for attribute in ["nounwind", "willreturn", "nofree"] {
            function.add_attribute(Place::Function, attribute);
        }
        if is_convergent(function) {
            function.add_attribute(Place::Function, "convergent");
            function.add_attribute(Place::Function, "nomerge");
            if !name.ends_with("barrier") {
                function.add_attribute_value(Place::Function, "memory", INACCESSIBLE_MEMORY);
            }
            continue;
        }
        function.remove_attribute(Place::Function, "convergent");
        function.add_attribute_value(Place::Function, "memory", 0);
        function.add_attribute(Place::Function, "speculatable");
        let (start, end) = match name.as_str() {
            "work_dim" => (1, 4),
            "local_id" | "sub_group_id" => (0, MAX_CPU_GROUP_SIZE),
            "local_size" | "enqueued_local_size" => (1, MAX_CPU_GROUP_SIZE + 1),
            "sub_group_local_id" => (0, 64),
            "max_sub_group_size" => (1, 65),
            _ => continue,
        };
        function.set_return_range(function.value_type().return_type().bits(), start, end);
    }
}

/// Runs after the clean-up, which can hoist and merge these more freely as calls than as loads.
pub fn load_image_fields(module: Module) {
    let context = module.context();
    for call in calls(module, "__sorrel_image_field") {
        let builder = Builder::before(call);
        let descriptor = builder.coerce(call.operand(0), context.pointer(space::GLOBAL));
        let bytes = if call.operand(2).as_u64() == Some(8) { 8 } else { 4 };
        let address = builder.offset(descriptor, builder.coerce(call.operand(1), context.int(64)));
        call.replace(
            builder
                .coerce(builder.load_invariant(context.int(bytes * 8), address, bytes), call.ty()),
        );
    }
}
