//! Commands on buffers, and on memory objects of any kind.

use super::{Events, map_access, migration, required};
use crate::abi::{Bytes, Handle, List, Triple, arcs};
use opencl_sys as cl;
use sorrel_runtime::command::{Command, Direction, Rect};
use sorrel_runtime::device::HostAddress;
use sorrel_runtime::{HostPointer, Memory, Queue, Result};

/// A buffer or a host pointer, with an origin and the row and slice pitch.
pub type Side<T> = (T, Triple, [u64; 2]);

fn rect<T>((holder, origin, pitches): Side<T>) -> Result<(T, Rect)> {
    Ok((holder, Rect { origin: origin.get()?, pitches }))
}

fn transfer_rect(
    queue: &Queue,
    direction: Direction,
    (buffer, origin, pitches): Side<Handle<Memory>>,
    (pointer, host_origin, host_pitches): Side<Option<HostPointer>>,
    region: Triple,
) -> Result<Command> {
    let buffer = buffer.get()?;
    let host = rect((required(pointer)?, host_origin, host_pitches))?;
    Command::transfer_buffer_rect(
        queue,
        direction,
        rect((&*buffer, origin, pitches))?,
        host,
        region.get()?,
    )
}

pub fn copy_rect(
    queue: &Queue,
    from: Side<Handle<Memory>>,
    to: Side<Handle<Memory>>,
    region: Triple,
) -> Result<Command> {
    let (source, destination) = (from.0.get()?, to.0.get()?);
    let (from, to) = (rect((&*source, from.1, from.2))?, rect((&*destination, to.1, to.2))?);
    Command::copy_buffer_rect(queue, from, to, region.get()?)
}

entry_points!(
    fn clEnqueueReadBuffer(
        queue: Handle<Queue>,
        buffer: Handle<Memory>,
        blocking: u32,
        offset: u64,
        size: u64,
        pointer: Option<HostPointer>,
        events: Events,
    ) -> Status {
        events.blocking(blocking).enqueue(queue, cl::CL_COMMAND_READ_BUFFER, |queue| {
            Command::transfer_buffer(
                queue,
                Direction::Read,
                &*buffer.get()?,
                offset,
                size,
                required(pointer)?,
            )
        })
    }

    fn clEnqueueWriteBuffer(
        queue: Handle<Queue>,
        buffer: Handle<Memory>,
        blocking: u32,
        offset: u64,
        size: u64,
        pointer: Option<HostPointer>,
        events: Events,
    ) -> Status {
        events.blocking(blocking).enqueue(queue, cl::CL_COMMAND_WRITE_BUFFER, |queue| {
            Command::transfer_buffer(
                queue,
                Direction::Write,
                &*buffer.get()?,
                offset,
                size,
                required(pointer)?,
            )
        })
    }

    fn clEnqueueReadBufferRect(
        queue: Handle<Queue>,
        buffer: Handle<Memory>,
        blocking: u32,
        origin: Triple,
        host_origin: Triple,
        region: Triple,
        row_pitch: u64,
        slice_pitch: u64,
        host_row_pitch: u64,
        host_slice_pitch: u64,
        pointer: Option<HostPointer>,
        events: Events,
    ) -> Status {
        let host = (pointer, host_origin, [host_row_pitch, host_slice_pitch]);
        events.blocking(blocking).enqueue(queue, cl::CL_COMMAND_READ_BUFFER_RECT, |queue| {
            transfer_rect(
                queue,
                Direction::Read,
                (buffer, origin, [row_pitch, slice_pitch]),
                host,
                region,
            )
        })
    }

    fn clEnqueueWriteBufferRect(
        queue: Handle<Queue>,
        buffer: Handle<Memory>,
        blocking: u32,
        origin: Triple,
        host_origin: Triple,
        region: Triple,
        row_pitch: u64,
        slice_pitch: u64,
        host_row_pitch: u64,
        host_slice_pitch: u64,
        pointer: Option<HostPointer>,
        events: Events,
    ) -> Status {
        let host = (pointer, host_origin, [host_row_pitch, host_slice_pitch]);
        events.blocking(blocking).enqueue(queue, cl::CL_COMMAND_WRITE_BUFFER_RECT, |queue| {
            transfer_rect(
                queue,
                Direction::Write,
                (buffer, origin, [row_pitch, slice_pitch]),
                host,
                region,
            )
        })
    }

    fn clEnqueueCopyBuffer(
        queue: Handle<Queue>,
        source: Handle<Memory>,
        destination: Handle<Memory>,
        from: u64,
        to: u64,
        size: u64,
        events: Events,
    ) -> Status {
        events.enqueue(queue, cl::CL_COMMAND_COPY_BUFFER, |queue| {
            Command::copy_buffer(queue, (&*source.get()?, from), (&*destination.get()?, to), size)
        })
    }

    fn clEnqueueCopyBufferRect(
        queue: Handle<Queue>,
        source: Handle<Memory>,
        destination: Handle<Memory>,
        from: Triple,
        to: Triple,
        region: Triple,
        from_row_pitch: u64,
        from_slice_pitch: u64,
        to_row_pitch: u64,
        to_slice_pitch: u64,
        events: Events,
    ) -> Status {
        let from = (source, from, [from_row_pitch, from_slice_pitch]);
        let to = (destination, to, [to_row_pitch, to_slice_pitch]);
        events.enqueue(queue, cl::CL_COMMAND_COPY_BUFFER_RECT, |queue| {
            copy_rect(queue, from, to, region)
        })
    }

    fn clEnqueueFillBuffer(
        queue: Handle<Queue>,
        buffer: Handle<Memory>,
        pattern: Bytes,
        offset: u64,
        size: u64,
        events: Events,
    ) -> Status {
        events.enqueue(queue, cl::CL_COMMAND_FILL_BUFFER, |queue| {
            Command::fill_buffer(queue, &*buffer.get()?, pattern.get("the pattern")?, offset, size)
        })
    }

    fn clEnqueueMapBuffer(
        queue: Handle<Queue>,
        buffer: Handle<Memory>,
        blocking: u32,
        flags: u64,
        offset: u64,
        size: u64,
        events: Events,
    ) -> Result<u64> {
        events.blocking(blocking).map(queue, cl::CL_COMMAND_MAP_BUFFER, buffer, |queue, buffer| {
            Command::map_buffer(queue, buffer, map_access(flags)?, offset, size)
        })
    }

    fn clEnqueueUnmapMemObject(
        queue: Handle<Queue>,
        memory: Handle<Memory>,
        address: HostAddress,
        events: Events,
    ) -> Status {
        events.enqueue(queue, cl::CL_COMMAND_UNMAP_MEM_OBJECT, |queue| {
            Command::unmap(queue, &*memory.get()?, address)
        })
    }

    fn clEnqueueMigrateMemObjects(
        queue: Handle<Queue>,
        objects: List<Handle<Memory>>,
        flags: u64,
        events: Events,
    ) -> Status {
        events.enqueue(queue, cl::CL_COMMAND_MIGRATE_MEM_OBJECTS, |queue| {
            let (to_host, keeps_contents) = migration(flags)?;
            Command::migrate(
                queue,
                &arcs(&objects.objects("memory objects")?),
                to_host,
                keeps_contents,
            )
        })
    }
);
