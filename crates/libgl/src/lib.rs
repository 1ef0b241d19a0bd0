//! Reads and writes an application's OpenGL objects. No library is opened until a context asks.
//!
//! Sorrel makes a GL context of its own in the application's share group. That context is current
//! only during a job, on a thread that is started for the job while the caller waits. So the
//! application's contexts keep their threads and their state, and nothing of ours is bound when
//! the application closes its display.

#[macro_use]
mod library;
mod egl;
mod fence;
mod formats;
mod gl;
mod glx;
mod object;
mod transfer;

pub use fence::Fence;
pub use object::{Kind, Name, Object};

use gl::Gl;
use sorrel_sys::fork::generation;
use sorrel_sys::sync::{Condvar, Mutex};
use sorrel_sys::thread;
use std::ffi::CStr;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    pub fault: Fault,
    pub sentence: String,
}

/// What an error is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    ShareGroup,
    Target,
    Object,
    Level,
    Format,
    /// A library is missing, or cannot do what was asked.
    Unsupported,
    Resources,
}

impl Fault {
    fn because<T>(self, sentence: impl Into<String>) -> Result<T> {
        Err(Error { fault: self, sentence: sentence.into() })
    }
}

/// A context of the application's, by the handles of its window system.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    Glx { display: usize, context: usize },
    Egl { display: usize, context: usize },
}

/// Our own context, in one window system. It is used by one thread at a time.
trait Binding: Send + Sync {
    /// Makes it current on this thread, which has no other, and says whether that worked.
    fn bind(&self) -> bool;
    fn unbind(&self);
    /// Whether this thread has any context of this window system.
    fn has_current(&self) -> bool;
    /// A function of OpenGL, or 0.
    fn function(&self, name: &CStr) -> usize;
    fn destroy(&self);
}

/// The objects that a context of the application's shares with ours.
pub struct ShareGroup {
    binding: Box<dyn Binding>,
    gl: Gl,
    /// Whether it is OpenGL ES, which has fewer ways to read an object.
    is_embedded: bool,
    generation: u32,
    /// A job is running. It holds no lock, since a fork would have to wait for the GPU.
    is_busy: Mutex<bool>,
    freed: Condvar,
}

fn on_own_thread<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::run_apart("sorrel-gl", work).unwrap_or_else(|cause| {
        Fault::Resources.because(format!("the system grants no thread for OpenGL: {cause}"))
    })
}

impl ShareGroup {
    /// # Safety
    ///
    /// A GLX display is an open connection. Any other handle may hold anything.
    pub unsafe fn join(source: Source) -> Result<Self> {
        let group = on_own_thread(|| {
            let (binding, is_embedded): (Box<dyn Binding>, _) = match source {
                Source::Glx { display, context } => {
                    // SAFETY: as the caller promises.
                    (Box::new(unsafe { glx::Context::beside(display, context) }?), false)
                }
                Source::Egl { display, context } => {
                    let own = egl::Context::beside(display, context)?;
                    let is_embedded = own.is_embedded();
                    (Box::new(own), is_embedded)
                }
            };
            let gl =
                Gl::resolve(|name| binding.function(name)).inspect_err(|_| binding.destroy())?;
            let (is_busy, freed) = Default::default();
            Ok(Self { binding, gl, is_embedded, generation: generation(), is_busy, freed })
        })?;
        let prepared = group.run(|| {
            group.prepare();
            Ok(())
        });
        prepared.map(|()| group).map_err(|error| Error { fault: Fault::ShareGroup, ..error })
    }

    /// Whether an OpenGL context is current on the calling thread.
    pub fn is_in_use_here(&self) -> bool {
        self.generation == generation() && self.binding.has_current()
    }

    /// Waits for the commands of the calling thread's context, if it has one.
    pub fn finish_current(&self) {
        if self.is_in_use_here() {
            // SAFETY: a context is current.
            unsafe { (self.gl.glFinish)() };
        }
    }

    /// Runs a job with our context current.
    fn run<T: Send>(&self, job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        if self.generation != generation() {
            return Fault::Resources
                .because("OpenGL cannot be used in a process that was forked after it was shared");
        }
        let mut is_busy = self.is_busy.lock();
        while std::mem::replace(&mut *is_busy, true) {
            is_busy = self.freed.wait(is_busy);
        }
        drop(is_busy);
        let outcome = on_own_thread(|| {
            if !self.binding.bind() {
                return Fault::Resources.because(
                    "the OpenGL context cannot be made current: its display may be closed",
                );
            }
            // SAFETY: our context is current.
            unsafe { (self.gl.glGetError)() };
            let outcome = job();
            self.binding.unbind();
            outcome
        });
        *self.is_busy.lock() = false;
        self.freed.notify_one();
        outcome
    }
}

impl Drop for ShareGroup {
    fn drop(&mut self) {
        // The application does not know when our threads run, and may be closing its display just
        // now. The context then goes with that.
        if self.generation == generation() && !thread::is_ours() {
            self.binding.destroy();
        }
    }
}
