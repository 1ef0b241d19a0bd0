//! Gives `__builtin_trap` a meaning. A shader cannot fail its launch, short of losing the device.
//!
//! So the work-item says what happened, through `printf`, and ends.

use crate::llvm::{Builder, Module, Value, space};

const MESSAGE: &str = "sorrel: a work-item called __builtin_trap, and has ended\n\0";

fn traps(module: Module) -> Vec<Value> {
    let names = ["llvm.trap", "llvm.debugtrap", "llvm.ubsantrap"];
    names.into_iter().filter_map(|name| module.function(name)).flat_map(Value::calls).collect()
}

/// Comes before the common passes, which lower `printf`.
pub fn announce(module: Module) {
    let context = module.context();
    for trap in traps(module) {
        let text = context.constant_bytes(MESSAGE.as_bytes());
        let message = module.add_variable("trap.message", text.ty(), space::CONSTANT);
        message.set_initializer(Some(text));
        message.set_read_only();
        message.internalise();
        Builder::before(trap).call_named("printf", context.int(32), &[message]);
    }
}

/// Comes after them, since they would delete a path that merely ends.
pub fn remove(module: Module) {
    traps(module).into_iter().for_each(Value::erase);
}
