//! `cl_khr_command_buffer`, revision 0.9.8.

use super::enqueue::image::Colour;
use super::enqueue::kernel::WorkSize;
use super::enqueue::{Events, buffer, image, shared};
use super::mutable_dispatch::{COMMAND_BUFFER_ASSERTS, adds_no_groups};
use crate::abi::{Bytes, Handle, Info, List, Out, Properties, Triple};
use opencl_sys as cl;
use sorrel_runtime::command::{
    BufferSettings, Command, CommandBuffer, Direction, Dispatch, Fields, MutableCommand, Readiness,
};
use sorrel_runtime::device::SharedMemory;
use sorrel_runtime::{ErrorKind, HostPointer, Kernel, Memory, Queue, Result, bail, ensure};

/// The first three parameters of a recording call.
type Target = (Handle<CommandBuffer>, Handle<Queue>, Properties);

/// The last four: the wait list, and the places for the sync point and for a mutable handle.
pub struct SyncPoints {
    wait_list: List<u32>,
    point: Out<u32>,
    mutable: Out<Handle<MutableCommand>>,
}

impl SyncPoints {
    /// # Safety
    ///
    /// As for [`List::new`].
    unsafe fn new(
        count: u32,
        start: *const u32,
        point: Out<u32>,
        mutable: Out<Handle<MutableCommand>>,
    ) -> Self {
        // SAFETY: as the caller promises.
        Self { wait_list: unsafe { List::new(count, start) }, point, mutable }
    }

    fn wait_list(&self, queue: Handle<Queue>) -> Result<&[u32]> {
        ensure!(queue.is_null(), InvalidCommandQueue, "a command is recorded with a null queue");
        let wait_list = self.wait_list.get("sync points");
        wait_list.map_err(|error| error.with_kind(ErrorKind::InvalidSyncPointWaitList))
    }

    fn record(
        self,
        (target, queue, properties): Target,
        make: impl FnOnce(&Queue) -> Result<Command>,
    ) -> Result<()> {
        let (target, wait_list) = (target.get()?, self.wait_list(queue)?);
        properties.parse([], ErrorKind::InvalidValue)?;
        ensure!(self.mutable.is_null(), InvalidValue, "only a launch is mutable");
        self.point.set(target.record(wait_list, make)?);
        Ok(())
    }

    fn record_launch(
        self,
        (target, queue, properties): Target,
        kernel: Handle<Kernel>,
        size: WorkSize,
    ) -> Result<()> {
        let (target, wait_list) = (target.get()?, self.wait_list(queue)?);
        let names =
            [cl::CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, cl::CL_MUTABLE_DISPATCH_ASSERTS_KHR];
        let (given, [fields, assertions]) = properties.parse(names, ErrorKind::InvalidValue)?;
        let Some(fields) = fields.map_or(Some(Fields::all()), Fields::from_bits) else {
            bail!(InvalidValue, "{:#x} is not a set of updatable fields", fields.unwrap_or(0))
        };
        let (kernel, range) = (kernel.get()?.clone(), size.get()?);
        ensure!(
            !(adds_no_groups(assertions)? || target.settings.adds_no_groups)
                || range.local.is_some(),
            InvalidValue,
            "the assertion that no work-groups are added needs a local size"
        );
        if self.mutable.is_null() {
            self.point.set(target.record(wait_list, |queue| kernel.launch(queue, range))?);
            return Ok(());
        }
        let (point, command) =
            target.record_mutable(wait_list, Dispatch { kernel, range }, fields, given)?;
        let handle = Handle::publish(command);
        self.point.set(point);
        self.mutable.set(handle);
        // The handle lives as long as its buffer, and has no references of its own.
        handle.release()
    }
}

entry_points!(
    fn clCreateCommandBufferKHR(
        queues: List<Handle<Queue>>,
        properties: Properties,
    ) -> Result<Handle<CommandBuffer>> {
        let [queue] = queues.get("queues")? else {
            bail!(InvalidValue, "a command buffer takes one queue, not {}", queues.count)
        };
        let queue = queue.get()?;
        queue.require_on_host()?;
        let names = [cl::CL_COMMAND_BUFFER_FLAGS_KHR, COMMAND_BUFFER_ASSERTS];
        let (given, [flags, assertions]) = properties.parse(names, ErrorKind::InvalidValue)?;
        let flags = flags.unwrap_or(0);
        // Any buffer may be used simultaneously.
        let others = flags
            & !(cl::CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | cl::CL_COMMAND_BUFFER_MUTABLE_KHR);
        let is_known = others & !cl::CL_COMMAND_BUFFER_DEVICE_SIDE_SYNC_KHR == 0;
        ensure!(is_known, InvalidValue, "{flags:#x} is not a set of flags");
        ensure!(
            others == 0,
            InvalidProperty,
            "the flags {others:#x} need an extension that is not supported"
        );
        let is_mutable = flags & cl::CL_COMMAND_BUFFER_MUTABLE_KHR != 0;
        let settings = BufferSettings { is_mutable, adds_no_groups: adds_no_groups(assertions)? };
        Ok(Handle::publish(CommandBuffer::new(&queue, settings, given)))
    }

    fn clRetainCommandBufferKHR(commands: Handle<CommandBuffer>) -> Status {
        commands.retain()
    }

    fn clReleaseCommandBufferKHR(commands: Handle<CommandBuffer>) -> Status {
        commands.release()
    }

    fn clFinalizeCommandBufferKHR(commands: Handle<CommandBuffer>) -> Status {
        commands.get()?.finalise()
    }

    fn clEnqueueCommandBufferKHR(
        queues: List<Handle<Queue>>,
        commands: Handle<CommandBuffer>,
        events: Events,
    ) -> Status {
        let commands = commands.get()?;
        let queue = match queues.get("queues")? {
            [] => Handle::of(&*commands.queue),
            &[queue] => queue,
            _ => bail!(InvalidValue, "the command buffer has one queue, not {}", queues.count),
        };
        events.enqueue(queue, cl::CL_COMMAND_COMMAND_BUFFER_KHR, |queue| commands.replay(queue))
    }

    fn clGetCommandBufferInfoKHR(handle: Handle<CommandBuffer>, name: u32, info: Info) -> Status {
        let commands = handle.get()?;
        match name {
            cl::CL_COMMAND_BUFFER_NUM_QUEUES_KHR => info.uint(1),
            cl::CL_COMMAND_BUFFER_QUEUES_KHR => info.handle(&*commands.queue),
            cl::CL_COMMAND_BUFFER_CONTEXT_KHR => info.handle(&*commands.queue.context),
            cl::CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => info.uint(handle.references()?),
            cl::CL_COMMAND_BUFFER_STATE_KHR => info.uint(match commands.readiness() {
                Readiness::Recording => cl::CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
                Readiness::Incomplete => cl::CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
                Readiness::Executable => cl::CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
            }),
            cl::CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => info.list(&commands.given_properties),
            _ => info.unknown(name),
        }
    }

    fn clCommandBarrierWithWaitListKHR(
        commands: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        properties: Properties,
        points: SyncPoints,
    ) -> Status {
        points.record((commands, queue, properties), |queue| Ok(Command::nothing(queue)))
    }

    fn clCommandNDRangeKernelKHR(
        commands: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        properties: Properties,
        kernel: Handle<Kernel>,
        size: WorkSize,
        points: SyncPoints,
    ) -> Status {
        points.record_launch((commands, queue, properties), kernel, size)
    }

    fn clCommandCopyBufferKHR(
        commands: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        properties: Properties,
        source: Handle<Memory>,
        destination: Handle<Memory>,
        from: u64,
        to: u64,
        size: u64,
        points: SyncPoints,
    ) -> Status {
        points.record((commands, queue, properties), |queue| {
            Command::copy_buffer(queue, (&*source.get()?, from), (&*destination.get()?, to), size)
        })
    }

    fn clCommandCopyBufferRectKHR(
        commands: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        properties: Properties,
        source: Handle<Memory>,
        destination: Handle<Memory>,
        from: Triple,
        to: Triple,
        region: Triple,
        from_row_pitch: u64,
        from_slice_pitch: u64,
        to_row_pitch: u64,
        to_slice_pitch: u64,
        points: SyncPoints,
    ) -> Status {
        let from = (source, from, [from_row_pitch, from_slice_pitch]);
        let to = (destination, to, [to_row_pitch, to_slice_pitch]);
        points.record((commands, queue, properties), |queue| {
            buffer::copy_rect(queue, from, to, region)
        })
    }

    fn clCommandFillBufferKHR(
        commands: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        properties: Properties,
        buffer: Handle<Memory>,
        pattern: Bytes,
        offset: u64,
        size: u64,
        points: SyncPoints,
    ) -> Status {
        points.record((commands, queue, properties), |queue| {
            Command::fill_buffer(queue, &*buffer.get()?, pattern.get("the pattern")?, offset, size)
        })
    }

    fn clCommandCopyImageKHR(
        commands: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        properties: Properties,
        source: Handle<Memory>,
        destination: Handle<Memory>,
        from: Triple,
        to: Triple,
        region: Triple,
        points: SyncPoints,
    ) -> Status {
        points.record((commands, queue, properties), |queue| {
            image::copy(queue, (source, from), (destination, to), region)
        })
    }

    fn clCommandCopyImageToBufferKHR(
        commands: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        properties: Properties,
        image: Handle<Memory>,
        buffer: Handle<Memory>,
        origin: Triple,
        region: Triple,
        offset: u64,
        points: SyncPoints,
    ) -> Status {
        points.record((commands, queue, properties), |queue| {
            image::copy_with_buffer(
                queue,
                Direction::Read,
                (image, origin),
                region,
                (buffer, offset),
            )
        })
    }

    fn clCommandCopyBufferToImageKHR(
        commands: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        properties: Properties,
        buffer: Handle<Memory>,
        image: Handle<Memory>,
        offset: u64,
        origin: Triple,
        region: Triple,
        points: SyncPoints,
    ) -> Status {
        points.record((commands, queue, properties), |queue| {
            image::copy_with_buffer(
                queue,
                Direction::Write,
                (image, origin),
                region,
                (buffer, offset),
            )
        })
    }

    fn clCommandFillImageKHR(
        commands: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        properties: Properties,
        image: Handle<Memory>,
        colour: Colour,
        origin: Triple,
        region: Triple,
        points: SyncPoints,
    ) -> Status {
        points.record((commands, queue, properties), |queue| {
            image::fill(queue, (image, origin), region, colour)
        })
    }

    fn clCommandSVMMemcpyKHR(
        commands: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        properties: Properties,
        to: Option<HostPointer>,
        from: Option<HostPointer>,
        size: u64,
        points: SyncPoints,
    ) -> Status {
        points.record((commands, queue, properties), |queue| {
            queue.require_shared_memory(SharedMemory::Coarse)?;
            shared::copy(queue, to, from, size)
        })
    }

    fn clCommandSVMMemFillKHR(
        commands: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        properties: Properties,
        to: Option<HostPointer>,
        pattern: Bytes,
        size: u64,
        points: SyncPoints,
    ) -> Status {
        points.record((commands, queue, properties), |queue| {
            queue.require_shared_memory(SharedMemory::Coarse)?;
            shared::fill(queue, to, pattern, size)
        })
    }
);
