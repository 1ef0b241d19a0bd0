//! Sharing with OpenGL: `cl_khr_gl_sharing` and `cl_khr_gl_event`.
//!
//! A shared object has storage like any other. An acquire copies OpenGL's bytes to the host's copy,
//! and a release copies them back if a command may have changed them, so it works on every device.

use crate::command::Command;
use crate::memory::{Effect, ImageFormat, ImageShape, MemoryFlags, MemoryRequest, Owner, Shape};
use crate::sync::spawn_thread;
use crate::{Context, Error, ErrorKind, Event, Memory, Queue, Result, Submission, error};
use opencl_sys as cl;
use sorrel_libgl::Fault;
pub use sorrel_libgl::{Kind, Name, Object, ShareGroup, Source};
use sorrel_protocol::metadata::ImageType;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A context's tie to OpenGL.
pub struct Sharing {
    pub group: ShareGroup,
    /// `CL_CONTEXT_INTEROP_USER_SYNC`: the application orders the two APIs itself.
    pub is_left_to_user: bool,
}

impl From<sorrel_libgl::Error> for Error {
    fn from(error: sorrel_libgl::Error) -> Self {
        let kind = match error.fault {
            Fault::ShareGroup => ErrorKind::InvalidGlShareGroup,
            Fault::Target => ErrorKind::InvalidValue,
            Fault::Object => ErrorKind::InvalidGlObject,
            Fault::Level => ErrorKind::InvalidMipLevel,
            Fault::Format => ErrorKind::InvalidImageFormatDescriptor,
            Fault::Unsupported => ErrorKind::InvalidOperation,
            Fault::Resources => ErrorKind::OutOfResources,
        };
        Self::new(kind, error.sentence)
    }
}

impl Context {
    /// Ties a context that has just been made to OpenGL.
    pub fn share_with(&self, sharing: Sharing) {
        self.gl.get_or_init(|| sharing);
    }

    fn sharing(&self) -> Result<&Sharing> {
        let refusal = || error!(InvalidContext, "the context was made without CL_GL_CONTEXT_KHR");
        self.gl.get().ok_or_else(refusal)
    }
}

/// The image that shows an object, unless it is a buffer.
fn image_for(object: &Object) -> Option<(ImageFormat, ImageShape)> {
    let (format, [width, second, third]) = (object.format?, object.levels[0].1.map(|it| it as u64));
    let (kind, layers) = match object.kind {
        Kind::Buffer | Kind::TextureBuffer => (ImageType::D1Buffer, 0),
        Kind::Texture1d => (ImageType::D1, 0),
        Kind::Texture1dArray => (ImageType::D1Array, second),
        Kind::Texture2d | Kind::Renderbuffer => (ImageType::D2, 0),
        Kind::Texture2dArray => (ImageType::D2Array, third),
        Kind::Texture3d => (ImageType::D3, 0),
    };
    let levels = Some(object.levels.len() as u32).filter(|&count| count > 1).unwrap_or(0);
    let (height, depth, row_pitch, slice_pitch) = (second, third, 0, 0);
    let shape = ImageShape { kind, width, height, depth, layers, row_pitch, slice_pitch, levels };
    Some((ImageFormat { order: format.order, data_type: format.data_type }, shape))
}

impl Memory {
    pub fn from_gl(context: &Arc<Context>, flags: u64, name: Name) -> Result<Arc<Self>> {
        let group = &context.sharing()?.group;
        let flags = MemoryFlags::parse(flags, MemoryFlags::DEVICE_ACCESS)?;
        let flags = if flags.is_empty() { MemoryFlags::READ_WRITE } else { flags };
        let object = group.describe(name)?;
        let request = MemoryRequest { context, flags: 0, pointer: None, given_properties: vec![] };
        let memory = match image_for(&object) {
            Some((format, shape)) => Self::image_with_own_storage(request, flags, format, shape)?,
            None => {
                let (size, too_large) = (object.bytes() as u64, ErrorKind::OutOfResources);
                Self::root(request, flags, Shape::Buffer, size, too_large)?
            }
        };
        Ok(Arc::new(memory.standing_for(Owner::Gl(object))))
    }
}

impl Command {
    /// Takes objects over from OpenGL, or gives them back.
    fn exchange_with_gl(queue: &Queue, objects: &[&Arc<Memory>], acquires: bool) -> Result<Self> {
        for memory in objects {
            queue.context.require_own(&memory.context, "a memory object of the list")?;
            memory.gl_object()?;
        }
        Self::exchange(queue, objects, acquires, move |memory, foreign, host| {
            if !acquires && !foreign.is_changed.load(Relaxed) {
                return Ok(());
            }
            let (group, size) = (&memory.context.sharing()?.group, memory.size as usize);
            host.fetch(memory, if acquires { Effect::Overwrite } else { Effect::Read })?;
            // SAFETY: the host's copy has the object's size, and no other command may use an
            // object while it changes hands.
            let bytes = unsafe { std::slice::from_raw_parts_mut(host.address().as_ptr(), size) };
            match acquires {
                true => group.read(memory.gl_object()?, bytes)?,
                false => group.write(memory.gl_object()?, bytes)?,
            }
            foreign.is_changed.store(false, Relaxed);
            Ok(())
        })
    }
}

impl Queue {
    /// The commands that the calling thread has given OpenGL come before the acquire.
    pub fn acquire_from_gl(
        self: &Arc<Self>,
        objects: &[&Arc<Memory>],
        submission: Submission<'_>,
    ) -> Result<Option<Arc<Event>>> {
        if objects.is_empty() {
            return self.enqueue(Command::nothing(self), submission);
        }
        let sharing = self.context.sharing()?;
        let command = Command::exchange_with_gl(self, objects, true)?;
        if !sharing.is_left_to_user {
            sharing.group.finish_current();
        }
        self.enqueue_exchange(command, objects, true, submission)
    }

    /// The commands that the calling thread gives OpenGL next come after the release. Nothing lets
    /// OpenGL wait for the host, so this waits, unless that might be for ever.
    pub fn release_to_gl(
        self: &Arc<Self>,
        objects: &[&Arc<Memory>],
        submission: Submission<'_>,
    ) -> Result<Option<Arc<Event>>> {
        if objects.is_empty() {
            return self.enqueue(Command::nothing(self), submission);
        }
        let sharing = self.context.sharing()?;
        let command = Command::exchange_with_gl(self, objects, false)?;
        let waits = !sharing.is_left_to_user && sharing.group.is_in_use_here();
        let with_event = Submission { wants_event: submission.wants_event || waits, ..submission };
        let event = self.enqueue_exchange(command, objects, false, with_event)?;
        let scheduler = &self.context.scheduler;
        if let Some(event) = event.as_ref().filter(|it| waits && !scheduler.awaits_application(it))
        {
            scheduler.wait_for_event(event)?;
        }
        Ok(event.filter(|_| submission.wants_event))
    }
}

impl Event {
    /// An event that ends when a fence of OpenGL's is passed.
    pub fn of_gl_fence(context: &Arc<Context>, sync: usize) -> Result<Arc<Self>> {
        let fence = context.sharing()?.group.follow(sync)?;
        let event = Self::of_other_api(context, cl::CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR);
        let Some(fence) = fence else {
            event.end(Ok(()));
            return Ok(event);
        };
        let own = event.clone();
        let wait =
            move || own.end(own.context().sharing().and_then(|it| Ok(it.group.wait(fence)?)));
        spawn_thread("sorrel-fence", move || _ = wait()).map_err(|cause| {
            event.end(Ok(()));
            error!(OutOfResources, "the system grants no thread to wait for the fence: {cause}")
        })?;
        Ok(event)
    }
}
