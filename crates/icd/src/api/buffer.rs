//! Buffers and pipes, and what all memory objects have in common.

use super::context::{Destructor, destructor};
use super::external::MemoryProperties;
use super::image;
use crate::abi::{Handle, Info, Properties, UserData};
use opencl_sys as cl;
use sorrel_runtime::memory::{MemoryRequest, Shape};
use sorrel_runtime::{Context, HostPointer, Memory, Result, bail, ensure};

fn create(
    context: Handle<Context>,
    properties: Properties,
    flags: u64,
    size: u64,
    pointer: Option<HostPointer>,
) -> Result<Handle<Memory>> {
    let context = &*context.get()?;
    let MemoryProperties { given: given_properties, has_addresses, import } =
        MemoryProperties::parse(properties)?;
    let has_addresses = has_addresses.unwrap_or(0);
    ensure!(has_addresses <= 1, InvalidProperty, "{has_addresses} is neither CL_TRUE nor CL_FALSE");
    let request = MemoryRequest { context, flags, pointer, given_properties };
    let buffer = match import {
        Some(import) => Memory::imported_buffer(request, size, has_addresses == 1, import),
        None => Memory::buffer(request, size, has_addresses == 1),
    };
    buffer.map(Handle::publish)
}

entry_points!(
    fn clCreateBuffer(
        context: Handle<Context>,
        flags: u64,
        size: u64,
        pointer: Option<HostPointer>,
    ) -> Result<Handle<Memory>> {
        create(context, Properties::NONE, flags, size, pointer)
    }

    fn clCreateBufferWithProperties(
        context: Handle<Context>,
        properties: Properties,
        flags: u64,
        size: u64,
        pointer: Option<HostPointer>,
    ) -> Result<Handle<Memory>> {
        create(context, properties, flags, size, pointer)
    }

    fn clCreateSubBuffer(
        buffer: Handle<Memory>,
        flags: u64,
        kind: u32,
        region: Option<&[u64; 2]>,
    ) -> Result<Handle<Memory>> {
        let buffer = buffer.get()?;
        ensure!(
            kind == cl::CL_BUFFER_CREATE_TYPE_REGION,
            InvalidValue,
            "{kind:#X} is not a kind of sub-buffer"
        );
        let Some(&[origin, size]) = region else { bail!(InvalidValue, "the region is null") };
        buffer.sub_buffer(flags, origin, size).map(Handle::publish)
    }

    fn clCreatePipe(
        context: Handle<Context>,
        flags: u64,
        packet_bytes: u32,
        capacity: u32,
        properties: Properties,
    ) -> Result<Handle<Memory>> {
        let pipe = Memory::pipe(&*context.get()?, flags, packet_bytes, capacity)?;
        ensure!(properties.words(2).is_empty(), InvalidValue, "a pipe takes no properties");
        Ok(Handle::publish(pipe))
    }

    fn clRetainMemObject(memory: Handle<Memory>) -> Status {
        memory.retain()
    }

    fn clReleaseMemObject(memory: Handle<Memory>) -> Status {
        memory.release()
    }

    fn clSetMemObjectDestructorCallback(
        memory: Handle<Memory>,
        callback: Destructor<Memory>,
        data: UserData,
    ) -> Status {
        memory.get()?.destructors.push(destructor(callback, memory, data)?);
        Ok(())
    }

    fn clGetMemObjectInfo(handle: Handle<Memory>, name: u32, info: Info) -> Status {
        let memory = handle.get()?;
        match name {
            cl::CL_MEM_TYPE => info.uint(match &memory.shape {
                Shape::Buffer => cl::CL_MEM_OBJECT_BUFFER,
                Shape::Image(shown) => image::type_code(shown.shape.kind),
                Shape::Pipe { .. } => cl::CL_MEM_OBJECT_PIPE,
            }),
            cl::CL_MEM_FLAGS => info.ulong(memory.flags.bits()),
            cl::CL_MEM_SIZE => info.ulong(memory.size),
            cl::CL_MEM_HOST_PTR => info.ulong(memory.host_pointer.map_or(0, |it| it.address().0)),
            cl::CL_MEM_MAP_COUNT => info.uint(memory.map_count() as u32),
            cl::CL_MEM_REFERENCE_COUNT => info.uint(handle.references()?),
            cl::CL_MEM_CONTEXT => info.handle(&*memory.context),
            cl::CL_MEM_ASSOCIATED_MEMOBJECT => info.optional_handle(memory.parent.as_ref()),
            cl::CL_MEM_OFFSET => info.ulong(memory.origin()),
            cl::CL_MEM_USES_SVM_POINTER => info.flag(memory.uses_svm_pointer()),
            cl::CL_MEM_PROPERTIES => info.list(&memory.given_properties),
            cl::CL_MEM_DEVICE_ADDRESS_EXT => info.list(&memory.device_addresses()?),
            _ => info.unknown(name),
        }
    }

    fn clGetPipeInfo(pipe: Handle<Memory>, name: u32, info: Info) -> Status {
        let Shape::Pipe { packet_bytes, capacity } = pipe.get()?.shape else {
            bail!(InvalidMemObject, "the memory object is not a pipe")
        };
        match name {
            cl::CL_PIPE_PACKET_SIZE => info.uint(packet_bytes),
            cl::CL_PIPE_MAX_PACKETS => info.uint(capacity),
            cl::CL_PIPE_PROPERTIES => info.list::<u64>(&[]),
            _ => info.unknown(name),
        }
    }
);
