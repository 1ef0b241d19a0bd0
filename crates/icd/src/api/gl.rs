//! `cl_khr_gl_sharing` and `cl_khr_gl_event`.

use super::context::Request;
use super::device;
use super::enqueue::Events;
use crate::abi::{Handle, Info, List, Out, Properties, arcs};
use opencl_sys as cl;
use sorrel_runtime::gl::{Kind, Name};
use sorrel_runtime::{Context, ErrorKind, Event, Memory, Queue, Result, bail, ensure};

const TEXTURE_3D: u32 = 0x806F;

fn create(context: Handle<Context>, flags: u64, name: Name) -> Result<Handle<Memory>> {
    Memory::from_gl(&*context.get()?, flags, name).map(Handle::publish)
}

entry_points!(
    fn clGetGLContextInfoKHR(properties: Properties, name: u32, info: Info) -> Status {
        let request = Request::parse(properties).map_err(|error| match error.kind() {
            ErrorKind::InvalidProperty => error.with_kind(ErrorKind::InvalidValue),
            _ => error,
        })?;
        let types = match name {
            cl::CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR => cl::CL_DEVICE_TYPE_DEFAULT,
            cl::CL_DEVICES_FOR_GL_CONTEXT_KHR => cl::CL_DEVICE_TYPE_ALL,
            _ => return info.unknown(name),
        };
        let is_named = request.sharing()?.is_some();
        ensure!(is_named, InvalidGlShareGroup, "the properties lack CL_GL_CONTEXT_KHR");
        info.handles(&device::of_type(types).unwrap_or_default())
    }

    fn clCreateFromGLBuffer(
        context: Handle<Context>,
        flags: u64,
        name: u32,
    ) -> Result<Handle<Memory>> {
        create(context, flags, Name::Buffer(name))
    }

    fn clCreateFromGLRenderbuffer(
        context: Handle<Context>,
        flags: u64,
        name: u32,
    ) -> Result<Handle<Memory>> {
        create(context, flags, Name::Renderbuffer(name))
    }

    fn clCreateFromGLTexture(
        context: Handle<Context>,
        flags: u64,
        target: u32,
        level: i32,
        name: u32,
    ) -> Result<Handle<Memory>> {
        create(context, flags, Name::Texture { name, target, level })
    }

    fn clCreateFromGLTexture2D(
        context: Handle<Context>,
        flags: u64,
        target: u32,
        level: i32,
        name: u32,
    ) -> Result<Handle<Memory>> {
        ensure!(target != TEXTURE_3D, InvalidValue, "GL_TEXTURE_3D is not a 2D target");
        create(context, flags, Name::Texture { name, target, level })
    }

    fn clCreateFromGLTexture3D(
        context: Handle<Context>,
        flags: u64,
        target: u32,
        level: i32,
        name: u32,
    ) -> Result<Handle<Memory>> {
        ensure!(target == TEXTURE_3D, InvalidValue, "the target {target:#X} is not GL_TEXTURE_3D");
        create(context, flags, Name::Texture { name, target, level })
    }

    fn clGetGLObjectInfo(memory: Handle<Memory>, kind: Out<u32>, name: Out<u32>) -> Status {
        let memory = memory.get()?;
        let object = memory.gl_object()?;
        kind.set(match object.kind {
            Kind::Buffer => cl::CL_GL_OBJECT_BUFFER,
            Kind::TextureBuffer => cl::CL_GL_OBJECT_TEXTURE_BUFFER,
            Kind::Texture1d => cl::CL_GL_OBJECT_TEXTURE1D,
            Kind::Texture1dArray => cl::CL_GL_OBJECT_TEXTURE1D_ARRAY,
            Kind::Texture2d => cl::CL_GL_OBJECT_TEXTURE2D,
            Kind::Texture2dArray => cl::CL_GL_OBJECT_TEXTURE2D_ARRAY,
            Kind::Texture3d => cl::CL_GL_OBJECT_TEXTURE3D,
            Kind::Renderbuffer => cl::CL_GL_OBJECT_RENDERBUFFER,
        });
        let (Name::Buffer(number)
        | Name::Renderbuffer(number)
        | Name::Texture { name: number, .. }) = object.name;
        name.set(number);
        Ok(())
    }

    fn clGetGLTextureInfo(memory: Handle<Memory>, name: u32, info: Info) -> Status {
        let object = memory.get()?.gl_object()?.name;
        let Name::Texture { target, level, .. } = object else {
            bail!(InvalidGlObject, "{object} is not a texture")
        };
        match name {
            cl::CL_GL_TEXTURE_TARGET => info.uint(target),
            cl::CL_GL_MIPMAP_LEVEL => info.int(level),
            _ => info.unknown(name),
        }
    }

    fn clEnqueueAcquireGLObjects(
        queue: Handle<Queue>,
        objects: List<Handle<Memory>>,
        events: Events,
    ) -> Status {
        events.submit(queue, cl::CL_COMMAND_ACQUIRE_GL_OBJECTS, |queue, submission| {
            queue.acquire_from_gl(&arcs(&objects.objects("memory objects")?), submission)
        })
    }

    fn clEnqueueReleaseGLObjects(
        queue: Handle<Queue>,
        objects: List<Handle<Memory>>,
        events: Events,
    ) -> Status {
        events.submit(queue, cl::CL_COMMAND_RELEASE_GL_OBJECTS, |queue, submission| {
            queue.release_to_gl(&arcs(&objects.objects("memory objects")?), submission)
        })
    }

    fn clCreateEventFromGLsyncKHR(context: Handle<Context>, sync: usize) -> Result<Handle<Event>> {
        Event::of_gl_fence(&*context.get()?, sync).map(Handle::publish)
    }
);
