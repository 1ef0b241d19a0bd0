//! Allocating SVM, and the memory of `cl_intel_unified_shared_memory`.

use crate::abi::{Handle, Info, Properties};
use opencl_sys as cl;
use sorrel_runtime::memory::SharedKind;
use sorrel_runtime::{ApplicationAddress, Context, ErrorKind, LogicalDevice, Result, ensure};
use std::sync::Arc;

/// It names a property, which has 64 bits, and a query, which has 32.
const ALLOC_FLAGS: u32 = cl::CL_MEM_ALLOC_FLAGS_INTEL as u32;

fn allocate(
    context: &Context,
    kind: SharedKind,
    properties: Properties,
    size: u64,
    alignment: u32,
) -> Result<ApplicationAddress> {
    let (_, [flags]) =
        properties.parse([cl::CL_MEM_ALLOC_FLAGS_INTEL], ErrorKind::InvalidProperty)?;
    let flags = flags.unwrap_or(0);
    let placements = cl::CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL
        | cl::CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
    ensure!(
        flags & !(placements | cl::CL_MEM_ALLOC_WRITE_COMBINED_INTEL) == 0
            && flags & placements != placements,
        InvalidProperty,
        "the allocation flags {flags:#x} are unknown or exclude each other"
    );
    context.allocate_shared(kind, flags, size, alignment.into())
}

fn free(context: Handle<Context>, address: ApplicationAddress, blocking: bool) -> Result<()> {
    let context = context.get()?;
    if address == ApplicationAddress::NULL {
        Ok(())
    } else {
        context.free_shared(address, blocking)
    }
}

entry_points!(
    fn clSVMAlloc(
        context: Handle<Context>,
        flags: u64,
        size: u64,
        alignment: u32,
    ) -> NullOnError<ApplicationAddress> {
        context.get()?.allocate_svm(flags, size, alignment.into())
    }

    fn clSVMFree(context: Handle<Context>, address: ApplicationAddress) -> NullOnError<()> {
        free(context, address, false)
    }

    fn clHostMemAllocINTEL(
        context: Handle<Context>,
        properties: Properties,
        size: u64,
        alignment: u32,
    ) -> Result<ApplicationAddress> {
        allocate(&*context.get()?, SharedKind::Host, properties, size, alignment)
    }

    fn clDeviceMemAllocINTEL(
        context: Handle<Context>,
        device: Handle<LogicalDevice>,
        properties: Properties,
        size: u64,
        alignment: u32,
    ) -> Result<ApplicationAddress> {
        allocate(
            &*context.get()?,
            SharedKind::Device(Arc::clone(&*device.get()?)),
            properties,
            size,
            alignment,
        )
    }

    fn clSharedMemAllocINTEL(
        context: Handle<Context>,
        device: Handle<LogicalDevice>,
        properties: Properties,
        size: u64,
        alignment: u32,
    ) -> Result<ApplicationAddress> {
        let (context, device) = (context.get()?, device.get_optional()?);
        allocate(
            &context,
            SharedKind::Shared(device.as_deref().cloned()),
            properties,
            size,
            alignment,
        )
    }

    fn clMemFreeINTEL(context: Handle<Context>, address: ApplicationAddress) -> Status {
        free(context, address, false)
    }

    fn clMemBlockingFreeINTEL(context: Handle<Context>, address: ApplicationAddress) -> Status {
        free(context, address, true)
    }

    fn clGetMemAllocInfoINTEL(
        context: Handle<Context>,
        address: ApplicationAddress,
        name: u32,
        info: Info,
    ) -> Status {
        let found = context.get()?.find_shared(address);
        let found = found.as_deref().filter(|found| !matches!(found.kind, SharedKind::Svm));
        match name {
            cl::CL_MEM_ALLOC_TYPE_INTEL => info.uint(match found.map(|found| &found.kind) {
                Some(SharedKind::Host) => cl::CL_MEM_TYPE_HOST_INTEL,
                Some(SharedKind::Device(_)) => cl::CL_MEM_TYPE_DEVICE_INTEL,
                Some(SharedKind::Shared(_)) => cl::CL_MEM_TYPE_SHARED_INTEL,
                _ => cl::CL_MEM_TYPE_UNKNOWN_INTEL,
            }),
            cl::CL_MEM_ALLOC_BASE_PTR_INTEL => info.ulong(found.map_or(0, |found| found.start.0)),
            cl::CL_MEM_ALLOC_SIZE_INTEL => info.ulong(found.map_or(0, |found| found.size)),
            cl::CL_MEM_ALLOC_DEVICE_INTEL => {
                info.optional_handle(found.and_then(|found| found.kind.device()))
            }
            ALLOC_FLAGS => info.ulong(found.map_or(0, |found| found.flags)),
            _ => info.unknown(name),
        }
    }
);
