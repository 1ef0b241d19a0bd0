//! Queries on kernels.

use super::bits;
use super::enqueue::kernel::WorkSize;
use crate::abi::{Bytes, Handle, Info};
use opencl_sys as cl;
use sorrel_protocol::metadata::{Access, ArgumentKind};
use sorrel_runtime::kernel::Variant;
use sorrel_runtime::{Kernel, LogicalDevice, Queue, Result, ensure};

fn sub_group_info(variant: &Variant, name: u32, input: Bytes, info: Info) -> Result<()> {
    let sub_groups = variant.sub_groups();
    let sizes = |most: usize| {
        let sizes = input.words("the input")?;
        ensure!(
            (1..=most).contains(&sizes.len()),
            InvalidValue,
            "the input has {} sizes",
            sizes.len()
        );
        Ok(sizes)
    };
    match name {
        cl::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => {
            sizes(3).and_then(|_| info.ulong(sub_groups.size))
        }
        cl::CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => info.ulong(sub_groups.count_in(&sizes(3)?)),
        cl::CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            // The room for the answer says how many dimensions are wanted.
            let dimensions =
                if info.room() == 0 { 3 } else { (info.room() / size_of::<u64>()).clamp(1, 3) };
            let local = sub_groups.local_size_for(sizes(1)?[0], dimensions);
            info.list(&local.unwrap_or_default()[..dimensions])
        }
        cl::CL_KERNEL_MAX_NUM_SUB_GROUPS => info.ulong(sub_groups.max_count()),
        cl::CL_KERNEL_COMPILE_NUM_SUB_GROUPS => info.ulong(sub_groups.required_count.unwrap_or(0)),
        cl::CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
            info.ulong(variant.metadata().required_sub_group_size.unwrap_or(0).into())
        }
        _ => info.unknown(name),
    }
}

entry_points!(
    fn clGetKernelInfo(handle: Handle<Kernel>, name: u32, info: Info) -> Status {
        let kernel = handle.get()?;
        match name {
            cl::CL_KERNEL_FUNCTION_NAME => info.text(&kernel.signature().name),
            cl::CL_KERNEL_NUM_ARGS => info.uint(kernel.signature().arguments.len() as u32),
            cl::CL_KERNEL_REFERENCE_COUNT => info.uint(handle.references()?),
            cl::CL_KERNEL_CONTEXT => info.handle(&*kernel.program.context),
            cl::CL_KERNEL_PROGRAM => info.handle(&*kernel.program),
            cl::CL_KERNEL_ATTRIBUTES => info.text(&kernel.signature().attributes),
            _ => info.unknown(name),
        }
    }

    fn clGetKernelArgInfo(kernel: Handle<Kernel>, index: u32, name: u32, info: Info) -> Status {
        let kernel = kernel.get()?;
        let (argument, source) = (kernel.argument(index)?, kernel.argument_info(index)?);
        match name {
            cl::CL_KERNEL_ARG_NAME => info.text(&source.name),
            cl::CL_KERNEL_ARG_TYPE_NAME => info.text(&source.type_name),
            cl::CL_KERNEL_ARG_ADDRESS_QUALIFIER => info.uint(match argument.kind {
                ArgumentKind::Global | ArgumentKind::Image(..) | ArgumentKind::Pipe(_) => {
                    cl::CL_KERNEL_ARG_ADDRESS_GLOBAL
                }
                ArgumentKind::Constant => cl::CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ArgumentKind::Local => cl::CL_KERNEL_ARG_ADDRESS_LOCAL,
                _ => cl::CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            cl::CL_KERNEL_ARG_ACCESS_QUALIFIER => info.uint(match argument.kind {
                ArgumentKind::Image(_, access) | ArgumentKind::Pipe(access) => match access {
                    Access::ReadOnly => cl::CL_KERNEL_ARG_ACCESS_READ_ONLY,
                    Access::WriteOnly => cl::CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                    Access::ReadWrite => cl::CL_KERNEL_ARG_ACCESS_READ_WRITE,
                },
                _ => cl::CL_KERNEL_ARG_ACCESS_NONE,
            }),
            cl::CL_KERNEL_ARG_TYPE_QUALIFIER => info.ulong(bits([
                (
                    source.is_const || argument.kind == ArgumentKind::Constant,
                    cl::CL_KERNEL_ARG_TYPE_CONST.into(),
                ),
                (source.is_restrict, cl::CL_KERNEL_ARG_TYPE_RESTRICT.into()),
                (source.is_volatile, cl::CL_KERNEL_ARG_TYPE_VOLATILE.into()),
                (
                    matches!(argument.kind, ArgumentKind::Pipe(_)),
                    cl::CL_KERNEL_ARG_TYPE_PIPE.into(),
                ),
            ])),
            _ => info.unknown(name),
        }
    }

    fn clGetKernelWorkGroupInfo(
        kernel: Handle<Kernel>,
        device: Handle<LogicalDevice>,
        name: u32,
        info: Info,
    ) -> Status {
        let (kernel, device) = (kernel.get()?, device.get_optional()?);
        let device = device.as_ref().map(|device| &***device);
        let (signature, variant) = (kernel.signature_on(device)?, || kernel.on(device));
        match name {
            cl::CL_KERNEL_WORK_GROUP_SIZE => info.ulong(kernel.max_group_size(device)?),
            cl::CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                info.list(&signature.required_local_size.unwrap_or_default())
            }
            cl::CL_KERNEL_LOCAL_MEM_SIZE => info.ulong(kernel.local_bytes(&*variant()?)),
            cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                info.ulong(variant()?.limits.preferred_group_multiple)
            }
            cl::CL_KERNEL_PRIVATE_MEM_SIZE => info.ulong(variant()?.limits.private_bytes),
            // What a device spills is counted in the private memory.
            cl::CL_KERNEL_SPILL_MEM_SIZE_INTEL => info.ulong(0),
            _ => info.unknown(name),
        }
    }

    fn clGetKernelSubGroupInfo(
        kernel: Handle<Kernel>,
        device: Handle<LogicalDevice>,
        name: u32,
        input_size: usize,
        input: *const u8,
        info: Info,
    ) -> Status {
        let (kernel, device) = (kernel.get()?, device.get_optional()?);
        let variant = kernel.on(device.as_ref().map(|device| &***device))?;
        let device = device.as_deref().unwrap_or(&kernel.program.devices[0]);
        ensure!(
            device.has("__opencl_c_subgroups"),
            InvalidOperation,
            "the device has no sub-groups"
        );
        // SAFETY: the application's `input` is null, or has `input_size` bytes.
        sub_group_info(&variant, name, unsafe { Bytes::new(input, input_size) }, info)
    }

    fn clGetKernelSuggestedLocalWorkSize(
        queue: Handle<Queue>,
        kernel: Handle<Kernel>,
        dimensions: u32,
        offset: *const u64,
        global: *const u64,
        suggestion: *mut u64,
    ) -> Status {
        let (queue, kernel) = (queue.get()?, kernel.get()?);
        // SAFETY: each of the application's lists is null, or has one size for each dimension.
        let range = unsafe { WorkSize::new(dimensions, offset, global, std::ptr::null()) }.get()?;
        let local = kernel.suggest_local_size(&queue, range)?;
        ensure!(!suggestion.is_null(), InvalidValue, "the place for the suggestion is null");
        // SAFETY: as above, and `get` refuses more than three dimensions.
        unsafe { suggestion.copy_from_nonoverlapping(local.as_ptr(), dimensions as usize) };
        Ok(())
    }
);
