//! Wraps a kernel in the function that [`GpuLaunch`] describes.

use super::error::CudaError;
use super::grid::Grid;
use super::{lanes, primitives};
use crate::llvm::{AttributeOwner, Builder, Opcode, Value, space};
use llvm_sys::LLVMCallConv;
use sorrel_protocol::abi::{ALIGNMENT, GPU_ARGUMENT_BYTES, GpuLaunch, gpu_symbol};
use sorrel_protocol::assumption::POINTER_ALIGNMENT;
use sorrel_protocol::metadata::{ArgumentKind, Kernel};
use sorrel_protocol::target::WARP_SIZE;

/// The widest load that there is.
const BLOCK_ALIGNMENT: u32 = 16;
/// Marks the load of a pointer argument whose buffer may be taken to be small.
const ORDINARY: &str = "sorrel.ordinary";

/// Whether a value is a pointer argument, in an entry that assumes an ordinary launch.
pub fn is_ordinary_argument(value: Value) -> bool {
    value.is(Opcode::LLVMLoad) && value.metadata(ORDINARY).is_some()
}

/// `body` takes the kernel's arguments, its sub-group's lanes and the launch. `shared` is the start
/// of local memory.
pub fn add(
    index: usize,
    kernel: &Kernel,
    grid: &Grid,
    body: Value,
    shared: Value,
) -> Result<(), CudaError> {
    let (module, context) = (body.module(), body.context());
    let bytes = u64::from(kernel.argument_bytes);
    if bytes > GPU_ARGUMENT_BYTES {
        return Err(CudaError::LargeArguments { kernel: kernel.name.clone(), bytes });
    }
    let sizes = [size_of::<GpuLaunch>() as u64, bytes];
    let sizes = &sizes[..if bytes == 0 { 1 } else { 2 }];
    let pointers = vec![context.pointer(space::PRIVATE); sizes.len()];
    let entry =
        module.add_function(&gpu_symbol(index, &kernel.name), context.void().function(&pointers));
    entry.set_convention(LLVMCallConv::LLVMPTXKernelCallConv);
    entry.add_attribute(AttributeOwner::Function, "convergent");
    for (place, &size) in (0..).zip(sizes) {
        entry.set_by_value_type(place, context.int(8).array(size));
        entry.add_attribute_value(
            AttributeOwner::Parameter(place),
            "align",
            BLOCK_ALIGNMENT.into(),
        );
        // This lets its address be taken with no copy for each thread.
        entry.add_attribute(AttributeOwner::Parameter(place), "readonly");
        entry.set_property_at(AttributeOwner::Parameter(place), "nvvm.grid_constant", "");
    }
    let count = |size: [u64; 3]| size.into_iter().fold(1, u64::saturating_mul);
    let (local_size, most) = (grid.local_size, grid.max_group_size);
    if let Some(threads) = local_size.or(kernel.required_local_size).map(count).or(most) {
        entry.set_property("nvvm.maxntid", &threads.clamp(1, 1024).to_string());
    }

    let (builder, parameters) = (Builder::at_end(entry.append_block()), entry.parameters());
    // Arguments of no bytes, such as an empty struct, have no block, and any address serves.
    let block = parameters[parameters.len() - 1];
    let values = kernel.arguments.iter().zip(body.parameters()).map(|(argument, parameter)| {
        let slot = builder.offset(block, context.i64(argument.offset.into()));
        let load =
            |ty| builder.load(ty, slot, 1 << (argument.offset | BLOCK_ALIGNMENT).trailing_zeros());
        let value = match argument.kind {
            ArgumentKind::Local => {
                let aligned = context.i64(u64::from(u32::MAX) & !(ALIGNMENT as u64 - 1));
                builder.offset(shared, builder.and(load(context.int(64)), aligned))
            }
            ArgumentKind::Global | ArgumentKind::Constant => {
                let pointer = load(context.pointer(space::GLOBAL));
                if grid.has_aligned_pointers {
                    let alignment = context.metadata_node(&[context.i64(POINTER_ALIGNMENT)]);
                    pointer.set_metadata("align", alignment);
                    pointer.set_metadata(ORDINARY, context.metadata_node(&[]));
                }
                pointer
            }
            ArgumentKind::Value if parameter.ty().is_pointer() => slot,
            _ => load(parameter.ty()),
        };
        builder.coerce(value, parameter.ty())
    });
    let exact_size = local_size.or(kernel.required_local_size.filter(|_| kernel.uniform_groups));
    let mask = if exact_size.is_some_and(|size| count(size).is_multiple_of(WARP_SIZE.into())) {
        context.i32(u32::MAX)
    } else {
        lanes::first_mask(
            &builder,
            primitives::linear_id(&builder),
            primitives::threads_in_block(&builder),
        )
    };
    let mask = super::sub_group_size::own_lanes(&builder, mask, kernel.sub_group_size);
    builder.call(body, &values.chain([mask, parameters[0]]).collect::<Vec<_>>());
    builder.ret(None);
    body.add_attribute(AttributeOwner::Function, "alwaysinline");
    Ok(())
}
