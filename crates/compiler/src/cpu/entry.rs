//! The [`sorrel_protocol::abi::Entry`] functions of the scalar lowering.

use super::context::{Item, is_local};
use crate::llvm::{Builder, IntPredicate, Module, Opcode, Value, space};
use crate::middle::Kernel;
use sorrel_protocol::abi::Launch;
use sorrel_protocol::metadata::ArgumentKind;
use sorrel_protocol::work_item::WorkItem;
use std::mem::offset_of;

fn add_entry(module: Module, kernel: &Kernel) -> (Value, Builder) {
    let context = module.context();
    let (pointer, word) = (context.pointer(space::PRIVATE), context.int(64));
    let signature = context.void().function(&[pointer, word, word, pointer, pointer]);
    let entry = module.add_function(&kernel.entry_symbol(), signature);
    (entry, Builder::at_end(entry.append_block()))
}

/// Hands the groups to the scheduler. Returns the function that calls the kernel.
pub fn with_fibers(module: Module, kernel: &Kernel) -> Value {
    let context = module.context();
    let signature = context.void().function(&[context.pointer(space::PRIVATE)]);
    let body = module.add_function(&format!("{}.fiber", kernel.metadata.name), signature);
    body.internalise();
    let builder = Builder::at_end(body.append_block());
    let item = Item { builder: &builder, address: body.parameters()[0] };
    builder.call(kernel.function, &arguments(&item, kernel));
    builder.ret(None);

    let (entry, builder) = add_entry(module, kernel);
    let stack_bytes = kernel.metadata.cpu.as_ref().map_or(0, |code| code.scratch_per_item);
    let plan = context.constant_struct(&[
        body,
        context.i64(stack_bytes),
        context.i64(kernel.metadata.sub_group_size.into()),
    ]);
    let slot = builder.alloca(plan.ty(), 8);
    builder.store(plan, slot, 8);
    builder.call_named(
        "__sorrel_run_fibers",
        context.void(),
        &[entry.parameters(), vec![slot]].concat(),
    );
    builder.ret(None);
    body
}

/// Calls the kernel for one work-item after another. Returns the function that does.
pub fn with_loops(module: Module, kernel: &Kernel) -> Value {
    let context = module.context();
    let (entry, builder) = add_entry(module, kernel);
    let [launch, first, count, local, _] = entry.parameters()[..] else { unreachable!() };
    let address = builder.alloca(context.int(8).array(size_of::<WorkItem>() as u64), 8);
    let item = Item { builder: &builder, address };
    builder.copy(item.field(offset_of!(WorkItem, launch)), launch, size_of::<Launch>() as u64, 8);
    item.set(offset_of!(WorkItem, local), local);
    item.set(
        offset_of!(WorkItem, sub_group_size),
        context.i64(kernel.metadata.sub_group_size.into()),
    );
    let stack_bytes = kernel.metadata.cpu.as_ref().map_or(0, |code| code.stack_bytes);
    let top = builder.intrinsic("llvm.addressofreturnaddress", &[address.ty()], &[]);
    item.set(
        offset_of!(WorkItem, stack),
        builder.offset(top, context.i64(stack_bytes.wrapping_neg())),
    );
    item.set(offset_of!(WorkItem, stack_bytes), context.i64(stack_bytes));
    let arguments = arguments(&item, kernel);

    repeat(&builder, count, &mut |index| {
        let origins = enter_group(&item, builder.add(first, index));
        for_each_item(&item, &origins, context.i64(0), &mut || {
            builder.call(kernel.function, &arguments);
        });
    });
    builder.ret(None);
    entry
}

/// Sets the group's id and size, and returns its first global id.
fn enter_group(item: &Item, mut linear: Value) -> [Value; 3] {
    let builder = item.builder;
    [0, 8, 16].map(|at| {
        let count = item.get(offset_of!(WorkItem, launch.group_count) + at);
        let id = builder.binary(Opcode::LLVMURem, linear, count);
        linear = builder.binary(Opcode::LLVMUDiv, linear, count);
        let enqueued = item.get(offset_of!(WorkItem, launch.local_size) + at);
        let start = builder.mul(id, enqueued);
        let left = builder.sub(item.get(offset_of!(WorkItem, launch.global_size) + at), start);
        let size = builder.intrinsic("llvm.umin", &[left.ty()], &[enqueued, left]);
        item.set(offset_of!(WorkItem, group_id) + at, id);
        item.set(offset_of!(WorkItem, local_size) + at, size);
        builder.add(start, item.get(offset_of!(WorkItem, launch.global_offset) + at))
    })
}

/// Loops over the last dimension of `origins`, and inside it over the others.
fn for_each_item(item: &Item, origins: &[Value], linear: Value, body: &mut dyn FnMut()) {
    let builder = item.builder;
    let Some((&origin, inner)) = origins.split_last() else {
        item.set(offset_of!(WorkItem, linear_id), linear);
        return body();
    };
    let at = 8 * inner.len();
    let size = item.get(offset_of!(WorkItem, local_size) + at);
    repeat(builder, size, &mut |id| {
        item.set(offset_of!(WorkItem, local_id) + at, id);
        item.set(offset_of!(WorkItem, global_id) + at, builder.add(origin, id));
        for_each_item(item, inner, builder.add(builder.mul(linear, size), id), body);
    });
}

fn repeat(builder: &Builder, count: Value, body: &mut dyn FnMut(Value)) {
    let before = builder.block();
    let [head, inside, after] = [(); 3].map(|()| before.function().append_block());
    builder.jump(head);
    builder.move_to_end(head);
    let index = builder.phi(count.ty());
    index.add_incoming(count.ty().zero(), before);
    builder.branch(builder.compare(IntPredicate::LLVMIntULT, index, count), inside, after);
    builder.move_to_end(inside);
    body(index);
    index.add_incoming(builder.add(index, count.ty().constant(1)), builder.block());
    builder.jump(head);
    builder.move_to_end(after);
}

/// The kernel's arguments, from the argument block, and then the work-item.
fn arguments(item: &Item, kernel: &Kernel) -> Vec<Value> {
    let (builder, context) = (item.builder, item.builder.context());
    let block = item.pointer(offset_of!(WorkItem, launch.arguments), space::CONSTANT);
    let pairs = kernel.metadata.arguments.iter().zip(kernel.function.parameters());
    let values = pairs.map(|(argument, parameter)| {
        let slot = builder.offset(block, context.i64(argument.offset.into()));
        if is_local(parameter) {
            let memory = item.pointer(offset_of!(WorkItem, local), space::LOCAL);
            builder.offset(memory, builder.load(context.int(64), slot, 8))
        } else if argument.kind == ArgumentKind::Value && parameter.ty().is_pointer() {
            slot
        } else {
            builder.load(parameter.ty(), slot, 1)
        }
    });
    values.chain([item.address]).collect()
}
