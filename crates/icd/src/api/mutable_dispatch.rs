//! `cl_khr_command_buffer_mutable_dispatch`, revision 0.9.5.

use super::enqueue::kernel::WorkSize;
use super::kernel::{set_argument, set_execution_info, set_svm_pointer};
use crate::abi::{Bytes, Handle, Info, List};
use opencl_sys as cl;
use sorrel_runtime::command::{CommandBuffer, Fields, MutableCommand, Update};
use sorrel_runtime::{HostPointer, Result, bail, ensure};

/// `opencl-sys` has another number for it than the Khronos headers.
pub const COMMAND_BUFFER_ASSERTS: u64 = 0x12B7;

/// Whether a set of assertions has the one that there is.
pub fn adds_no_groups(assertions: Option<u64>) -> Result<bool> {
    let bits = assertions.unwrap_or(0);
    let known = cl::CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR;
    ensure!(bits & !known == 0, InvalidValue, "{bits:#x} is not a set of assertions");
    Ok(bits != 0)
}

/// A `cl_mutable_dispatch_arg_khr`, or a `cl_mutable_dispatch_exec_info_khr`.
#[repr(C)]
struct Setting {
    which: u32,
    size: usize,
    value: Option<HostPointer>,
}

impl Setting {
    fn bytes(&self) -> Bytes {
        let start = self.value.map_or(std::ptr::null(), |it| it.as_ptr().cast_const().cast());
        // SAFETY: the application's `value` is null, or has `size` bytes.
        unsafe { Bytes::new(start, self.size) }
    }
}

/// A `cl_mutable_dispatch_config_khr`.
#[repr(C)]
pub struct Config {
    command: Handle<MutableCommand>,
    /// Of arguments, SVM arguments and execution information.
    counts: [u32; 3],
    dimensions: u32,
    lists: [*const Setting; 3],
    /// The global offset, the global size and the local size.
    sizes: [*const u64; 3],
}

impl Config {
    fn apply(&self, update: &mut Update<'_>) -> Result<()> {
        let command = self.command.get()?;
        // SAFETY: each of the application's lists is null, or has its count of items.
        let lists = [0, 1, 2].map(|it| unsafe { List::new(self.counts[it], self.lists[it]) });
        let (arguments, pointers, infos) = (
            lists[0].get("arguments")?,
            lists[1].get("SVM arguments")?,
            lists[2].get("execution information")?,
        );
        let [offset, global, local] = self.sizes;
        let asked = [
            (!offset.is_null(), Fields::GLOBAL_OFFSET),
            (!global.is_null(), Fields::GLOBAL_SIZE),
            (!local.is_null(), Fields::LOCAL_SIZE),
            (!arguments.is_empty() || !pointers.is_empty(), Fields::ARGUMENTS),
            (!infos.is_empty(), Fields::EXEC_INFO),
        ];
        let fields = asked.into_iter().filter(|it| it.0).map(|it| it.1).collect();
        let dispatch = update.change(&command, fields)?;
        let (kernel, range) = (&dispatch.kernel, &mut dispatch.range);
        ensure!(
            [0, range.work_dim].contains(&self.dimensions),
            InvalidOperation,
            "the command was recorded with {} dimensions, not {}",
            range.work_dim,
            self.dimensions
        );
        // SAFETY: each of the application's lists is null, or has a size for each dimension.
        let given = unsafe { WorkSize::new(range.work_dim, offset, global, local) }.get()?;
        range.offset = if offset.is_null() { range.offset } else { given.offset };
        range.global = if global.is_null() { range.global } else { given.global };
        range.local = given.local.or(range.local);
        arguments.iter().try_for_each(|it| set_argument(kernel, it.which, it.bytes()))?;
        pointers.iter().try_for_each(|it| set_svm_pointer(kernel, it.which, it.value))?;
        infos.iter().try_for_each(|it| set_execution_info(kernel, it.which, it.bytes()))
    }
}

entry_points!(
    fn clUpdateMutableCommandsKHR(
        commands: Handle<CommandBuffer>,
        kinds: List<u32>,
        configs: *const Option<&Config>,
    ) -> Status {
        // SAFETY: the application's `configs` is null, or has an address for each kind.
        let configs = unsafe { List::new(kinds.count, configs) };
        commands.get()?.update(|update| {
            for (&kind, config) in kinds.get("types")?.iter().zip(configs.get("configurations")?) {
                let is_known = kind == cl::CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR;
                ensure!(is_known, InvalidValue, "{kind:#X} is not a type of configuration");
                let Some(config) = config else { bail!(InvalidValue, "a configuration is null") };
                config.apply(update)?;
            }
            Ok(())
        })
    }

    fn clGetMutableCommandInfoKHR(
        command: Handle<MutableCommand>,
        name: u32,
        info: Info,
    ) -> Status {
        let command = command.get()?;
        let Some(buffer) = command.buffer.upgrade() else {
            bail!(InvalidMutableCommand, "the command's buffer has been released")
        };
        let range = command.range();
        let used = ..range.work_dim as usize;
        match name {
            cl::CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => info.handle(&*buffer.queue),
            cl::CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => info.handle(&*buffer),
            cl::CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => info.uint(cl::CL_COMMAND_NDRANGE_KERNEL),
            cl::CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => info.list(&command.given_properties),
            cl::CL_MUTABLE_DISPATCH_KERNEL_KHR => info.handle(&*command.kernel),
            cl::CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => info.uint(range.work_dim),
            cl::CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => info.list(&range.offset[used]),
            cl::CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => info.list(&range.global[used]),
            cl::CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => {
                info.list(&range.local.unwrap_or_default()[used])
            }
            _ => info.unknown(name),
        }
    }
);
