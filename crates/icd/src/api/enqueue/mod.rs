//! The calls that enqueue a command.

pub mod buffer;
pub mod image;
pub mod kernel;
pub mod order;
pub mod shared;

use crate::abi::{Handle, List, Out, arcs};
use opencl_sys as cl;
use sorrel_runtime::command::{Command, MapAccess, Mapped};
use sorrel_runtime::{
    ErrorKind, Event, HostPointer, Memory, Queue, Result, Submission, ensure, error,
};
use std::sync::Arc;

/// The last three parameters of an enqueue: the wait list, and the place for the event.
pub struct Events {
    wait_list: List<Handle<Event>>,
    event: Out<Handle<Event>>,
    blocking: bool,
}

impl Events {
    /// # Safety
    ///
    /// As for [`List::new`].
    pub unsafe fn new(count: u32, start: *const Handle<Event>, event: Out<Handle<Event>>) -> Self {
        // SAFETY: as the caller promises.
        Self { wait_list: unsafe { List::new(count, start) }, event, blocking: false }
    }

    pub fn blocking(self, blocking: u32) -> Self {
        Self { blocking: blocking != 0, ..self }
    }

    /// Checks the queue and the wait list, and only then makes the command.
    pub fn enqueue(
        self,
        queue: Handle<Queue>,
        command_type: u32,
        make: impl FnOnce(&Queue) -> Result<Command>,
    ) -> Result<()> {
        self.submit(queue, command_type, |queue, submission| {
            queue.enqueue(make(queue)?, submission)
        })
    }

    pub fn submit(
        self,
        queue: Handle<Queue>,
        command_type: u32,
        add: impl FnOnce(&Arc<Queue>, Submission<'_>) -> Result<Option<Arc<Event>>>,
    ) -> Result<()> {
        let queue = queue.get()?;
        queue.require_on_host()?;
        let listed = self.wait_list.objects("events");
        let listed = listed.map_err(|error| error.with_kind(ErrorKind::InvalidEventWaitList))?;
        let wait_list = &arcs(&listed);
        queue.require_events(wait_list)?;
        let (wants_event, blocking) = (!self.event.is_null(), self.blocking);
        if let Some(event) =
            add(&queue, Submission { command_type, wait_list, wants_event, blocking })?
        {
            self.event.set(Handle::publish(event));
        }
        Ok(())
    }

    /// Returns the mapping's address.
    fn map(
        self,
        queue: Handle<Queue>,
        command_type: u32,
        memory: Handle<Memory>,
        make: impl FnOnce(&Queue, &Arc<Memory>) -> Result<Mapped>,
    ) -> Result<u64> {
        let mut mapping = 0;
        self.submit(queue, command_type, |queue, submission| {
            let memory = memory.get()?;
            let Mapped { command, address } = make(queue, &memory)?;
            mapping = address.bits();
            queue.enqueue(command, submission).inspect_err(|_| memory.forget_mapping(address))
        })?;
        Ok(mapping)
    }
}

pub fn required(pointer: Option<HostPointer>) -> Result<HostPointer> {
    pointer.ok_or_else(|| error!(InvalidValue, "the pointer is null"))
}

fn map_access(flags: u64) -> Result<MapAccess> {
    let discards = flags == cl::CL_MAP_WRITE_INVALIDATE_REGION;
    let plain = cl::CL_MAP_READ | cl::CL_MAP_WRITE;
    ensure!(
        discards || flags & !plain == 0,
        InvalidValue,
        "{flags:#x} is not a valid set of map flags"
    );
    // With no flag, programs expect to do both.
    let flags = if flags == 0 { plain } else { flags };
    Ok(MapAccess {
        reads: flags & cl::CL_MAP_READ != 0,
        writes: flags != cl::CL_MAP_READ,
        discards,
    })
}

/// Whether a migration goes to the host, and whether it keeps the contents.
fn migration(flags: u64) -> Result<(bool, bool)> {
    let (host, undefined) =
        (cl::CL_MIGRATE_MEM_OBJECT_HOST, cl::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
    ensure!(
        flags & !(host | undefined) == 0,
        InvalidValue,
        "{flags:#x} is not a set of migration flags"
    );
    Ok((flags & host != 0, flags & undefined == 0))
}
