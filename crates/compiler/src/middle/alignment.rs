//! Honours alignments above the [`ALIGNMENT`] that local and private memory have on every device.
//!
//! Such a variable gets spare bytes, and the code rounds its address up.

use super::calls::instructions_using;
use crate::llvm::{AttributeOwner, Builder, Module, Opcode, Value, space};
use sorrel_protocol::abi::ALIGNMENT;
use std::collections::HashSet;

const GIVEN: u64 = ALIGNMENT as u64;

/// The spare bytes that an alignment takes.
pub fn padding(alignment: u64) -> u64 {
    alignment.saturating_sub(GIVEN)
}

/// The alignment of what a kernel's parameter points to, if that is local memory and needs padding.
pub fn of_local_argument(kernel: Value, index: u32) -> Option<u64> {
    let ty = kernel.parameters()[index as usize].ty();
    let stated = kernel.attribute_value(AttributeOwner::Parameter(index), "align");
    stated.filter(|&bytes| bytes > GIVEN && ty.is_pointer() && ty.address_space() == space::LOCAL)
}

pub fn round_up(builder: &Builder, pointer: Value, alignment: u64) -> Value {
    let context = builder.context();
    let negated = builder.sub(context.i64(0), builder.coerce(pointer, context.int(64)));
    builder.offset(pointer, builder.and(negated, context.i64(alignment - 1)))
}

/// Comes before local memory is laid out.
pub fn align_local_variables(module: Module) {
    let locals = module.variables().filter(|it| it.ty().address_space() == space::LOCAL);
    for variable in locals.filter(|it| u64::from(it.alignment()) > GIVEN).collect::<Vec<_>>() {
        let (name, alignment) = (variable.name(), u64::from(variable.alignment()));
        let bytes = module.layout().size(variable.value_type()) + padding(alignment);
        let ty = module.context().int(8).array(bytes);
        variable.set_name("");
        let padded = module.add_variable(&name, ty, space::LOCAL);
        padded.set_initializer(Some(ty.undef()));
        padded.set_alignment(GIVEN as u32);
        padded.internalise();
        variable.expand_constant_users(None);
        let users = instructions_using(variable);
        for function in users.iter().map(|user| user.function()).collect::<HashSet<_>>() {
            let address = round_up(&Builder::before(function.entry().first()), padded, alignment);
            for user in users.iter().filter(|user| user.function() == function) {
                let places = (0..user.operand_count()).filter(|&at| user.operand(at) == variable);
                places.for_each(|at| user.set_operand(at, address));
            }
        }
        variable.replace(padded);
    }
}

/// Comes after the clean-up, which frees most variables from memory.
pub fn align_private_variables(function: Value) {
    let is_over = |it: &Value| it.is(Opcode::LLVMAlloca) && u64::from(it.alignment()) > GIVEN;
    for variable in function.instructions().filter(is_over).collect::<Vec<_>>() {
        // A lifetime marker takes only a variable itself.
        let is_marker =
            |it: &Value| it.callee().is_some_and(|it| it.name().starts_with("llvm.lifetime."));
        variable.users().into_iter().filter(is_marker).for_each(Value::erase);
        let (builder, alignment) = (Builder::before(variable), u64::from(variable.alignment()));
        let size = function.module().layout().size(variable.allocated_type());
        let bytes = size * variable.operand(0).as_u64().unwrap_or(1) + padding(alignment);
        let padded = builder.alloca(function.context().int(8).array(bytes), GIVEN as u32);
        variable.replace(round_up(&builder, padded, alignment));
    }
}
