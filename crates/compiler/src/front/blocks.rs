//! Completes what Clang makes of blocks, device queues and their events.

use crate::error::{Error, Result};
use crate::llvm::{Builder, Module, Opcode, Value, space};
use crate::middle::calls::{instructions_using, source_line};
use crate::middle::enqueue::Literal;

pub fn complete(module: Module) -> Result<()> {
    for function in module.definitions() {
        compare_handles_as_integers(function);
        let first = function.parameters().first().map(|parameter| parameter.ty());
        if !first.is_some_and(|ty| ty.is_pointer() && ty.address_space() == space::GENERIC) {
            continue;
        }
        if function.is_kernel() {
            describe_literal(function)?;
        } else if function.name().contains("_block_invoke") {
            forget_address(function);
        }
    }
    Ok(())
}

fn without_casts(mut pointer: Value) -> Value {
    while pointer.is(Opcode::LLVMAddrSpaceCast) {
        pointer = pointer.operand(0);
    }
    pointer
}

/// Clang makes a kernel for each block that is enqueued, and passes it just before the block's literal.
/// The kernel may later be compiled without those calls, so it keeps what they show.
fn describe_literal(kernel: Value) -> Result<()> {
    for call in instructions_using(kernel) {
        let mut operands = call.operands().map(without_casts).skip_while(|&it| it != kernel);
        let (ty, alignment) = match operands.nth(1) {
            Some(it) if it.is(Opcode::LLVMAlloca) => (it.allocated_type(), it.alignment()),
            Some(it) if it.is_variable() => (it.value_type(), it.alignment()),
            _ => return Err(Error::UnknownBlock(source_line(call))),
        };
        Literal { bytes: kernel.module().layout().size(ty), alignment }.attach(kernel);
    }
    // Two objects may each have a block in a `static` function of one name.
    kernel.internalise();
    Ok(())
}

/// A literal holds the address of its function. Every call is direct, and no GPU has such addresses.
fn forget_address(function: Value) {
    for cast in function.users().into_iter().filter(|it| it.is(Opcode::LLVMAddrSpaceCast)) {
        cast.replace_uses(cast.ty().zero());
    }
}

/// For `queue == CLK_NULL_QUEUE`, Clang writes an `icmp` of a type that LLVM cannot compare.
fn compare_handles_as_integers(function: Value) {
    for test in function.instructions().filter(|it| it.is(Opcode::LLVMICmp)) {
        let name = match test.operand(0).ty().opaque() {
            Some((name, _)) if name == "spirv.Queue" => "__queue_bits",
            Some((name, _)) if name == "spirv.DeviceEvent" => "__event_bits",
            _ => continue,
        };
        let (builder, word) = (Builder::before(test), test.context().int(64));
        let [left, right] =
            [0, 1].map(|side| builder.call_named(name, word, &[test.operand(side)]));
        test.replace(builder.compare(test.int_predicate(), left, right));
    }
}
