//! Making kernels and setting their arguments.

use crate::abi::{Bytes, Handle, Listing, Object, Text};
use opencl_sys as cl;
use sorrel_protocol::metadata::ArgumentKind;
use sorrel_runtime::device::{DeviceAddress, SharedMemory};
use sorrel_runtime::kernel::{ArgumentValue, Indirect};
use sorrel_runtime::{
    ApplicationAddress, Error, ErrorKind, HostPointer, Kernel, Memory, Program, Queue, Result,
    Sampler, bail, ensure,
};

/// The handle that an argument's bytes hold.
fn handle_in<T: Object>(value: Bytes, kernel: &Kernel, index: u32) -> Result<Handle<T>> {
    let size = size_of::<Handle<T>>();
    ensure!(
        value.size == size,
        InvalidArgSize,
        "{} takes a {} of {size} bytes, not {} bytes",
        kernel.describe(index),
        T::NAME,
        value.size
    );
    value
        .handle()
        .ok_or_else(|| Error::new(T::INVALID, format!("{} is null", kernel.describe(index))))
}

pub fn set_argument(kernel: &Kernel, index: u32, value: Bytes) -> Result<()> {
    let set = |value| kernel.set_argument(index, value);
    let name_it =
        |error: Error| Error::new(error.kind(), format!("{}: {error}", kernel.describe(index)));
    match kernel.argument(index)?.kind {
        ArgumentKind::Integer | ArgumentKind::Value => {
            ensure!(
                !value.is_null(),
                InvalidArgValue,
                "the value of {} is null",
                kernel.describe(index)
            );
            set(ArgumentValue::Bytes(value.get("the value").unwrap_or_default()))
        }
        ArgumentKind::Local => {
            ensure!(
                value.is_null(),
                InvalidArgValue,
                "{} is local, and takes a size alone",
                kernel.describe(index)
            );
            let may_be_empty = super::platform::VERSION >= [3, 1, 0];
            ensure!(
                value.size > 0 || may_be_empty,
                InvalidArgSize,
                "{} has no bytes",
                kernel.describe(index)
            );
            set(ArgumentValue::Local(value.size as u64))
        }
        ArgumentKind::Sampler => {
            let sampler = handle_in::<Sampler>(value, kernel, index)?.get().map_err(name_it)?;
            kernel.set_argument(index, ArgumentValue::Sampler(&sampler))
        }
        ArgumentKind::Queue => {
            let queue =
                handle_in::<Queue>(value, kernel, index).and_then(|it| it.get().map_err(name_it));
            let queue = queue.map_err(|error| match error.kind() {
                ErrorKind::InvalidCommandQueue => error.with_kind(ErrorKind::InvalidDeviceQueue),
                _ => error,
            })?;
            kernel.set_argument(index, ArgumentValue::Queue(&queue))
        }
        ArgumentKind::Global | ArgumentKind::Constant
            if value.is_null() && value.size == size_of::<usize>() =>
        {
            set(ArgumentValue::Memory(None))
        }
        _ => {
            let memory =
                handle_in::<Memory>(value, kernel, index)?.get_optional().map_err(name_it)?;
            kernel.set_argument(index, ArgumentValue::Memory(memory.as_deref()))
        }
    }
}

pub fn set_svm_pointer(kernel: &Kernel, index: u32, pointer: Option<HostPointer>) -> Result<()> {
    kernel.program.context.require_shared_memory(SharedMemory::Coarse)?;
    kernel.set_argument(index, ArgumentValue::Svm(pointer))
}

pub fn set_execution_info(kernel: &Kernel, name: u32, value: Bytes) -> Result<()> {
    let context = &kernel.program.context;
    let pointers =
        || if value.size == 0 { Ok(Vec::new()) } else { value.words("the list of pointers") };
    if name == cl::CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT {
        context.require_device_addresses()?;
        kernel.set_indirect_buffers(pointers()?.into_iter().map(DeviceAddress).collect());
        return Ok(());
    }
    let is_svm = [cl::CL_KERNEL_EXEC_INFO_SVM_PTRS, cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM]
        .contains(&name);
    context.require_shared_memory(if is_svm {
        SharedMemory::Coarse
    } else {
        SharedMemory::DeviceOnly
    })?;
    let kind = match name {
        cl::CL_KERNEL_EXEC_INFO_SVM_PTRS | cl::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
            kernel.set_indirect_pointers(
                is_svm,
                pointers()?.into_iter().map(ApplicationAddress).collect(),
            );
            return Ok(());
        }
        cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => Indirect::System,
        cl::CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => Indirect::HostUsm,
        cl::CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => Indirect::DeviceUsm,
        cl::CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => Indirect::SharedUsm,
        _ => bail!(InvalidValue, "{name:#X} is not a kind of execution information"),
    };
    let flag = value.get("the value")?;
    ensure!(
        flag.len() == size_of::<u32>(),
        InvalidValue,
        "a cl_bool has 4 bytes, not {}",
        flag.len()
    );
    let allowed = flag.iter().any(|&byte| byte != 0);
    if allowed && matches!(kind, Indirect::System) {
        context.require_shared_memory(SharedMemory::System)?;
    }
    kernel.allow_indirect(kind, allowed);
    Ok(())
}

entry_points!(
    fn clCreateKernel(program: Handle<Program>, name: Text) -> Result<Handle<Kernel>> {
        let program = program.get()?;
        let Some(name) = name.string() else { bail!(InvalidValue, "the kernel's name is null") };
        Kernel::new(&program, &name).map(Handle::publish)
    }

    fn clCreateKernelsInProgram(
        program: Handle<Program>,
        listing: Listing<Handle<Kernel>>,
    ) -> Status {
        let kernels = Kernel::all_of(&*program.get()?)?;
        listing.require_room(kernels.len())?;
        listing.give(kernels.len(), kernels.into_iter().map(Handle::publish));
        Ok(())
    }

    fn clCloneKernel(kernel: Handle<Kernel>) -> Result<Handle<Kernel>> {
        Ok(Handle::publish(kernel.get()?.duplicate()))
    }

    fn clRetainKernel(kernel: Handle<Kernel>) -> Status {
        kernel.retain()
    }

    fn clReleaseKernel(kernel: Handle<Kernel>) -> Status {
        kernel.release()
    }

    fn clSetKernelArg(kernel: Handle<Kernel>, index: u32, size: usize, value: *const u8) -> Status {
        // SAFETY: the application's `value` is null, or has `size` bytes.
        set_argument(&*kernel.get()?, index, unsafe { Bytes::new(value, size) })
    }

    fn clSetKernelArgSVMPointer(
        kernel: Handle<Kernel>,
        index: u32,
        pointer: Option<HostPointer>,
    ) -> Status {
        set_svm_pointer(&*kernel.get()?, index, pointer)
    }

    fn clSetKernelArgMemPointerINTEL(
        kernel: Handle<Kernel>,
        index: u32,
        pointer: Option<HostPointer>,
    ) -> Status {
        kernel.get()?.set_argument(index, ArgumentValue::Usm(pointer))
    }

    fn clSetKernelArgDevicePointerEXT(
        kernel: Handle<Kernel>,
        index: u32,
        address: DeviceAddress,
    ) -> Status {
        let kernel = kernel.get()?;
        kernel.program.context.require_device_addresses()?;
        kernel.set_argument(index, ArgumentValue::Address(address))
    }

    fn clSetKernelExecInfo(
        kernel: Handle<Kernel>,
        name: u32,
        size: usize,
        value: *const u8,
    ) -> Status {
        // SAFETY: the application's `value` is null, or has `size` bytes.
        set_execution_info(&*kernel.get()?, name, unsafe { Bytes::new(value, size) })
    }
);
