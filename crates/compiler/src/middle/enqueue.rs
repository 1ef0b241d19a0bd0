//! The compiler's part of device-side enqueue. The library does the rest, through the
//! [mailbox](sorrel_protocol::enqueue).
//!
//! ```c
//! enqueue_kernel(queue, flags, range, ^{ out[0] = x; });
//! ```
//!
//! The block's *literal* is the struct of `out` and `x`. The block becomes a kernel that takes its
//! literal by value, and the call names that kernel by a number. So a block that enqueues itself is no
//! recursion, and each target compiles a block as it does any kernel.

use super::calls::{CallGraph, instructions_using};
use super::{Kernel, parameter, primitives};
use crate::error::{Error, Result};
use crate::llvm::{AttributeOwner, Builder, Linkage, Module, Opcode, Type, Value, space};
use llvm_sys::LLVMCallConv;
use sorrel_protocol::enqueue::HIDDEN_BYTES;
use sorrel_protocol::metadata::{Argument, ArgumentKind, Role};
use std::collections::HashMap;

/// What the library calls for the hidden argument. No identifier of OpenCL C can have this name.
pub const ARGUMENT: &str = "sorrel.enqueue.argument";

/// Marks a block's kernel. Program binaries keep it, and the SPIR-V front end writes it too.
const LITERAL: &str = "sorrel-literal";
const COUNT_SUB_GROUPS: &str = "__get_kernel_sub_group_count_for_ndrange_impl";
const CAPTURE_TIMES: &str = "_Z28capture_event_profiling_info12ocl_clkeventiPU3AS1v";

#[derive(Clone, Copy)]
pub struct Literal {
    pub bytes: u64,
    pub alignment: u32,
}

impl Literal {
    pub fn attach(self, kernel: Value) {
        kernel.set_property(LITERAL, &format!("{},{}", self.bytes, self.alignment));
    }

    fn of(function: Value) -> Option<Self> {
        let text = function.property(LITERAL)?;
        let (bytes, alignment) = text.split_once(',')?;
        Some(Self { bytes: bytes.parse().ok()?, alignment: alignment.parse().ok()? })
    }
}

/// Makes the kernels that the application does not see, and returns their roles by name.
///
/// A module that was read for one kernel alone still declares all blocks, so their numbers are the same.
pub fn add_kernels(module: Module) -> HashMap<String, Role> {
    let blocks: Vec<_> = module.functions().filter_map(|it| Some((it, Literal::of(it)?))).collect();
    let mut roles = HashMap::new();
    for (number, (block, literal)) in (0..).zip(blocks) {
        let counts = |call: Value| call.callee().is_some_and(|it| it.name() == COUNT_SUB_GROUPS);
        let is_counted = instructions_using(block).into_iter().any(counts);
        roles.insert(block.name(), Role::Block { number, is_counted });

        // The library's `Block`.
        let bits = module.context().i64(literal.bytes << 32 | u64::from(number));
        for cast in block.users().into_iter().filter(|it| it.is(Opcode::LLVMAddrSpaceCast)) {
            cast.replace_uses(Builder::new(module.context()).coerce(bits, cast.ty()));
        }
        if !block.is_declaration() {
            take_literal_by_value(block, literal);
        }
    }
    if module.function(CAPTURE_TIMES).is_some() {
        roles.insert(add_times_kernel(module).name(), Role::StoresTimes);
    }
    roles
}

fn add_kernel(module: Module, name: &str, parameters: &[Type]) -> Value {
    let kernel = module.add_function(name, module.context().void().function(parameters));
    kernel.set_convention(LLVMCallConv::LLVMSPIRKERNELCallConv);
    kernel
}

fn take_literal_by_value(block: Value, literal: Literal) {
    let (module, context, name) = (block.module(), block.context(), block.name());
    // The kernel only calls the block's function, and has no line tables. It becomes a copy of that.
    let callee = block.instructions().find_map(Value::callee);
    let callee = callee.filter(|it| !it.is_declaration() && it.value_type() == block.value_type());
    let body = callee.map_or(block, Value::duplicate);

    let mut types: Vec<Type> = block.parameters().into_iter().map(Value::ty).collect();
    types[0] = context.pointer(space::PRIVATE);
    block.set_name("");
    let kernel = add_kernel(module, &name, &types);
    kernel.copy_attributes(AttributeOwner::Function, body);
    kernel.set_by_value_type(0, context.int(8).array(literal.bytes));
    kernel.add_attribute_value(AttributeOwner::Parameter(0), "align", literal.alignment.into());
    body.move_body_to(kernel);
    let builder = Builder::before(kernel.entry().first());
    for (old, new) in body.parameters().into_iter().zip(kernel.parameters()) {
        old.replace_uses(builder.coerce(new, old.ty()));
    }
    if body != block {
        body.erase();
    }
    block.erase();
}

fn add_times_kernel(module: Module) -> Value {
    let context = module.context();
    let types = [context.pointer(space::GLOBAL), context.int(64).vector(2)];
    let kernel = add_kernel(module, "__capture_event_profiling_info", &types);
    let (builder, parameters) = (Builder::at_end(kernel.append_block()), kernel.parameters());
    builder.store(parameters[1], parameters[0], 8);
    builder.ret(None);
    kernel
}

/// Gives the hidden argument to each kernel that reaches the mailbox, and to no other.
pub fn pass_mailbox(module: Module, kernels: &mut [Kernel], is_offered: bool) -> Result<()> {
    let calls = primitives::calls(module, ARGUMENT);
    let Some(ty) = calls.first().map(|call| call.ty()) else { return Ok(()) };
    let roots: Vec<Value> = kernels.iter().map(|kernel| kernel.function).collect();
    let graph = CallGraph::new(&roots)?;
    let needing = graph.reaching(|it| it.name() == ARGUMENT);
    // A function that no kernel calls is about to be removed.
    let (reached, dead): (Vec<_>, Vec<_>) =
        calls.into_iter().partition(|call| needing.contains(&call.function()));
    let replacements = parameter::add_hidden(&graph, &needing, ty);
    reached.into_iter().for_each(|call| call.replace(parameter::hidden(call.function())));
    dead.into_iter().for_each(|call| call.replace(ty.zero()));

    for Kernel { function, metadata, .. } in kernels {
        let Some(&replacement) = replacements.get(function) else { continue };
        if !is_offered {
            return Err(Error::NoDeviceEnqueue(metadata.name.clone()));
        }
        *function = replacement;
        function.set_linkage(Linkage::LLVMExternalLinkage);
        let too_large = || Error::HugeArguments(metadata.name.clone());
        let end = metadata.argument_bytes.checked_add(2 * HIDDEN_BYTES).ok_or_else(too_large)?;
        let offset = (end - 2 * HIDDEN_BYTES).next_multiple_of(HIDDEN_BYTES);
        metadata.arguments.push(Argument {
            kind: ArgumentKind::Value,
            offset,
            size: HIDDEN_BYTES,
            reads: false,
            writes: false,
            info: None,
        });
        metadata.argument_bytes = offset + HIDDEN_BYTES;
        metadata.mailbox_offset = Some(offset);
    }
    Ok(())
}
