//! The functions that checks call.
//!
//! While LLVM optimises, they are only declared, with promises that keep them out of its way. They
//! get their bodies afterwards, and the kernels get the state as an argument.

use crate::error::Result;
use crate::llvm::{
    AtomicOperation, AttributeOwner, Builder, IntPredicate, Linkage, Module, Ordering, Type, Value,
    space,
};
use crate::middle::calls::CallGraph;
use crate::middle::primitives::{self, Primitive};
use crate::middle::{Kernel, parameter};
use sorrel_protocol::check::{Extent, Record, State, state_offset};
use sorrel_protocol::metadata::{Argument, ArgumentKind};
use std::mem::offset_of;

const STATE: &str = "sorrel.check.state";
/// No identifier of OpenCL C can have this name.
pub const REPORT: &str = "sorrel.check.report";
const FIND: &str = "sorrel.check.find";
const DETAILS: usize = 4;

/// Values of LLVM's `memory` attribute: none, and only such as no code can name.
const NO_MEMORY: u64 = 0;
const OWN_MEMORY: u64 = 0b11 << 2;

fn call(builder: &Builder, name: &str, result: Type, arguments: &[Value], memory: u64) -> Value {
    let call = builder.call_named(name, result, arguments);
    if let Some(callee) = call.callee() {
        callee.add_attribute_value(AttributeOwner::Function, "memory", memory);
        ["nounwind", "willreturn"]
            .iter()
            .for_each(|it| callee.add_attribute(AttributeOwner::Function, it));
        if memory == NO_MEMORY {
            callee.add_attribute(AttributeOwner::Function, "speculatable");
        }
    }
    call
}

/// Calls a function that has no result, and that touches nothing that the kernel can see.
pub fn notify(builder: &Builder, name: &str, arguments: &[Value]) {
    call(builder, name, builder.context().void(), arguments, OWN_MEMORY);
}

pub fn state(builder: &Builder) -> Value {
    call(builder, STATE, builder.context().pointer(space::GLOBAL), &[], NO_MEMORY)
}

/// A primitive such as `local_id`, in each dimension.
pub fn query(builder: &Builder, primitive: Primitive) -> [Value; 3] {
    let (context, name) = (builder.context(), primitive.symbol());
    [0, 1, 2].map(|axis| call(builder, name, context.int(64), &[context.i32(axis)], NO_MEMORY))
}

/// An id in three dimensions, as one number.
pub fn linear(builder: &Builder, id: Primitive, size: Primitive) -> Value {
    let ([x, y, z], [width, height, _]) = (query(builder, id), query(builder, size));
    builder.add(x, builder.mul(width, builder.add(y, builder.mul(height, z))))
}

pub fn report(builder: &Builder, site: Value, details: &[Value]) {
    let mut arguments = vec![state(builder), site];
    arguments.extend(query(builder, Primitive::GlobalId));
    arguments.extend((0..DETAILS).map(|at| details.get(at).copied().unwrap_or(site.ty().zero())));
    notify(builder, REPORT, &arguments);
}

/// The index of the extent that holds an address.
pub fn find(builder: &Builder, address: Value) -> Value {
    call(builder, FIND, address.ty(), &[state(builder), address], NO_MEMORY)
}

fn field(builder: &Builder, base: Value, offset: usize) -> Value {
    builder.offset(base, builder.context().i64(offset as u64))
}

fn read(builder: &Builder, base: Value, offset: usize) -> Value {
    builder.load_invariant(builder.context().int(64), field(builder, base, offset), 8)
}

/// An element of the array that a field of the state points to.
fn element<T>(builder: &Builder, state: Value, array: usize, index: Value) -> Value {
    let first = builder.load_invariant(state.ty(), field(builder, state, array), 8);
    builder.offset(first, builder.mul(index, builder.context().i64(size_of::<T>() as u64)))
}

/// The field at `offset` in an extent.
pub fn extent(builder: &Builder, state: Value, index: Value, offset: usize) -> Value {
    read(builder, element::<Extent>(builder, state, offset_of!(State, extents), index), offset)
}

pub fn define(module: Module, kernels: &mut [Kernel]) -> Result<()> {
    if let Some(function) = begin(module, FIND) {
        define_find(function);
        function.calls().into_iter().for_each(|call| _ = call.inline());
    }
    if let Some(function) = begin(module, REPORT) {
        define_report(function);
        ["noinline", "cold"]
            .iter()
            .for_each(|it| function.add_attribute(AttributeOwner::Function, it));
    }

    let roots: Vec<Value> = kernels.iter().map(|kernel| kernel.function).collect();
    let graph = CallGraph::new(&roots)?;
    let needing = graph.reaching(|it| roots.contains(&it) || it.name() == STATE);
    let ty = module.context().pointer(space::GLOBAL);
    let replacements = parameter::add_hidden(&graph, &needing, ty);
    for call in primitives::calls(module, STATE) {
        call.replace(parameter::hidden(call.function()));
    }
    for Kernel { function, metadata, .. } in kernels {
        *function = replacements[function];
        function.set_linkage(Linkage::LLVMExternalLinkage);
        let (kind, offset) = (ArgumentKind::Global, state_offset(metadata.argument_bytes));
        metadata.arguments.push(Argument {
            kind,
            offset,
            size: 8,
            reads: true,
            writes: true,
            info: None,
        });
        metadata.checked = true;
    }
    module.run_passes("globaldce", None);
    Ok(())
}

/// Takes back the promises of a function that is about to get its body.
fn begin(module: Module, name: &str) -> Option<Value> {
    let function = module.function(name)?;
    ["memory", "speculatable"]
        .iter()
        .for_each(|it| function.remove_attribute(AttributeOwner::Function, it));
    function.append_block();
    function.internalise();
    Some(function)
}

/// A binary search, whose trip count does not depend on the address.
fn define_find(function: Value) {
    let (builder, parameters) = (Builder::at_end(function.entry()), function.parameters());
    let (state, address, word) = (parameters[0], parameters[1], parameters[1].ty());
    let [step, done] = [(); 2].map(|()| function.append_block());
    let first = read(&builder, state, offset_of!(State, first_sorted));
    let all = read(&builder, state, offset_of!(State, sorted_count));
    builder.jump(step);

    builder.move_to_end(step);
    let (low, count) = (builder.phi(word), builder.phi(word));
    let half = builder.binary(crate::llvm::Opcode::LLVMLShr, count, word.constant(1));
    let middle = builder.add(low, half);
    let start = extent(&builder, state, middle, offset_of!(Extent, address));
    let above = builder.compare(IntPredicate::LLVMIntULE, start, address);
    let (found, left) = (builder.select(above, middle, low), builder.sub(count, half));
    builder.branch(builder.compare(IntPredicate::LLVMIntUGT, left, word.constant(1)), step, done);
    for (phi, initial, next) in [(low, first, found), (count, all, left)] {
        phi.add_incoming(initial, function.entry());
        phi.add_incoming(next, step);
    }
    builder.move_to_end(done);
    builder.ret(Some(found));
}

/// The parameters after the site are the words of a [`Record`] after its count.
fn define_report(function: Value) {
    let (builder, parameters) = (Builder::at_end(function.entry()), function.parameters());
    let (state, site, one) = (parameters[0], parameters[1], function.context().i64(1));
    let [first, done] = [(); 2].map(|()| function.append_block());
    let record = element::<Record>(&builder, state, offset_of!(State, records), site);
    let (add, relaxed) =
        (AtomicOperation::LLVMAtomicRMWBinOpAdd, Ordering::LLVMAtomicOrderingMonotonic);
    let before =
        builder.atomic(add, field(&builder, record, offset_of!(Record, count)), one, relaxed);
    builder.branch(builder.compare(IntPredicate::LLVMIntULT, before, one), first, done);

    builder.move_to_end(first);
    for (index, &word) in parameters[2..].iter().enumerate() {
        builder.store(word, field(&builder, record, offset_of!(Record, global_id) + 8 * index), 8);
    }
    builder.atomic(add, field(&builder, state, offset_of!(State, has_faults)), one, relaxed);
    builder.jump(done);
    builder.move_to_end(done);
    builder.ret(None);
}
