//! Commands on SVM and USM.

use super::{Events, map_access, migration, required};
use crate::abi::{Bytes, Handle, List, UserData};
use opencl_sys as cl;
use sorrel_runtime::command::Command;
use sorrel_runtime::device::SharedMemory;
use sorrel_runtime::{ApplicationAddress, HostPointer, Queue, Result, ensure};

type Pointer = Option<HostPointer>;
type FreeCallback = Option<extern "C" fn(Handle<Queue>, u32, *mut ApplicationAddress, UserData)>;

impl Events {
    /// As [`Self::enqueue`], for a command that needs a device with SVM.
    fn enqueue_svm(
        self,
        queue: Handle<Queue>,
        command_type: u32,
        make: impl FnOnce(&Queue) -> Result<Command>,
    ) -> Result<()> {
        self.enqueue(queue, command_type, |queue| {
            queue.require_shared_memory(SharedMemory::Coarse)?;
            make(queue)
        })
    }
}

pub fn copy(queue: &Queue, to: Pointer, from: Pointer, size: u64) -> Result<Command> {
    queue.require_shared_memory(SharedMemory::DeviceOnly)?;
    // Programs that handle empty arrays pass null pointers with a size of 0.
    if size == 0 {
        return Ok(Command::nothing(queue));
    }
    Command::copy_shared(queue, required(from)?, required(to)?, size)
}

pub fn fill(queue: &Queue, to: Pointer, pattern: Bytes, size: u64) -> Result<Command> {
    queue.require_shared_memory(SharedMemory::DeviceOnly)?;
    if size == 0 && to.is_none() {
        return Ok(Command::nothing(queue));
    }
    Command::fill_shared(queue, required(to)?, pattern.get("the pattern")?, size)
}

fn free(
    queue: &Queue,
    addresses: Vec<ApplicationAddress>,
    callback: FreeCallback,
    data: UserData,
) -> Command {
    let (context, handle) = (queue.context.clone(), Handle::of(queue));
    Command::call(move || match callback {
        Some(callback) => {
            callback(handle, addresses.len() as u32, addresses.clone().as_mut_ptr(), data)
        }
        None => {
            let freed = addresses
                .iter()
                .filter(|&&it| it != ApplicationAddress::NULL)
                .map(|&it| context.free_shared(it, false));
            freed
                .filter_map(Result::err)
                .for_each(|error| context.report("clEnqueueSVMFree", &error));
        }
    })
}

entry_points!(
    fn clEnqueueSVMFree(
        queue: Handle<Queue>,
        addresses: List<ApplicationAddress>,
        callback: FreeCallback,
        data: UserData,
        events: Events,
    ) -> Status {
        events.enqueue_svm(queue, cl::CL_COMMAND_SVM_FREE, |queue| {
            Ok(free(queue, addresses.get("pointers")?.to_vec(), callback, data))
        })
    }

    fn clEnqueueSVMMemcpy(
        queue: Handle<Queue>,
        blocking: u32,
        to: Pointer,
        from: Pointer,
        size: u64,
        events: Events,
    ) -> Status {
        events
            .blocking(blocking)
            .enqueue_svm(queue, cl::CL_COMMAND_SVM_MEMCPY, |queue| copy(queue, to, from, size))
    }

    fn clEnqueueMemcpyINTEL(
        queue: Handle<Queue>,
        blocking: u32,
        to: Pointer,
        from: Pointer,
        size: u64,
        events: Events,
    ) -> Status {
        events
            .blocking(blocking)
            .enqueue(queue, cl::CL_COMMAND_MEMCPY_INTEL, |queue| copy(queue, to, from, size))
    }

    fn clEnqueueSVMMemFill(
        queue: Handle<Queue>,
        to: Pointer,
        pattern: Bytes,
        size: u64,
        events: Events,
    ) -> Status {
        events
            .enqueue_svm(queue, cl::CL_COMMAND_SVM_MEMFILL, |queue| fill(queue, to, pattern, size))
    }

    fn clEnqueueMemFillINTEL(
        queue: Handle<Queue>,
        to: Pointer,
        pattern: Bytes,
        size: u64,
        events: Events,
    ) -> Status {
        events.enqueue(queue, cl::CL_COMMAND_MEMFILL_INTEL, |queue| fill(queue, to, pattern, size))
    }

    /// The extension's first revision has this in place of the fill.
    fn clEnqueueMemsetINTEL(
        queue: Handle<Queue>,
        to: Pointer,
        value: i32,
        size: u64,
        events: Events,
    ) -> Status {
        events.enqueue(queue, cl::CL_COMMAND_MEMFILL_INTEL, |queue| {
            Command::fill_shared(queue, required(to)?, &[value as u8], size)
        })
    }

    fn clEnqueueSVMMap(
        queue: Handle<Queue>,
        blocking: u32,
        flags: u64,
        pointer: Pointer,
        size: u64,
        events: Events,
    ) -> Status {
        events.blocking(blocking).enqueue_svm(queue, cl::CL_COMMAND_SVM_MAP, |queue| {
            map_access(flags)?;
            ensure!(size > 0, InvalidValue, "the size is 0");
            Command::map_shared(queue, required(pointer)?, size)
        })
    }

    fn clEnqueueSVMUnmap(queue: Handle<Queue>, pointer: Pointer, events: Events) -> Status {
        events.enqueue_svm(queue, cl::CL_COMMAND_SVM_UNMAP, |queue| {
            Command::unmap_shared(queue, required(pointer)?)
        })
    }

    fn clEnqueueSVMMigrateMem(
        queue: Handle<Queue>,
        pointers: List<Pointer>,
        sizes: *const u64,
        flags: u64,
        events: Events,
    ) -> Status {
        // SAFETY: the application's `sizes` is null, or has one size for each pointer.
        let sizes = unsafe { List::new(pointers.count, sizes) };
        let sizes =
            sizes.get("sizes").unwrap_or_default().iter().copied().chain(std::iter::repeat(0));
        events.enqueue_svm(queue, cl::CL_COMMAND_SVM_MIGRATE_MEM, |queue| {
            let parts = pointers.get_some("pointers")?.iter().zip(sizes);
            let parts = parts.map(|(&pointer, size)| Ok((required(pointer)?, size)));
            Command::migrate_shared(queue, &parts.collect::<Result<Vec<_>>>()?, migration(flags)?.0)
        })
    }

    fn clEnqueueMigrateMemINTEL(
        queue: Handle<Queue>,
        pointer: Pointer,
        size: u64,
        flags: u64,
        events: Events,
    ) -> Status {
        events.enqueue(queue, cl::CL_COMMAND_MIGRATEMEM_INTEL, |queue| {
            Command::migrate_shared(queue, &[(required(pointer)?, size)], migration(flags)?.0)
        })
    }

    fn clEnqueueMemAdviseINTEL(
        queue: Handle<Queue>,
        pointer: Pointer,
        size: u64,
        advice: u32,
        events: Events,
    ) -> Status {
        events.enqueue(queue, cl::CL_COMMAND_MEMADVISE_INTEL, |queue| {
            ensure!(advice == 0, InvalidValue, "the extension defines no advice {advice:#X}");
            Command::mention_shared(queue, required(pointer)?, size)
        })
    }
);
