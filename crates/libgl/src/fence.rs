//! Waits for the application's fences.

use crate::{Fault, Result, ShareGroup, gl};

/// A fence of our own, behind one of the application's, which may then be deleted.
#[must_use]
pub struct Fence(usize);

impl ShareGroup {
    /// A fence that is passed when `sync` is, or `None` if that has been passed already.
    pub fn follow(&self, sync: usize) -> Result<Option<Fence>> {
        let gl = &self.gl;
        if self.is_in_use_here() {
            // SAFETY: a context is current.
            unsafe { (gl.glFlush)() };
        }
        // SAFETY: our context is current, and OpenGL checks the name of a sync object.
        self.run(|| unsafe {
            if (gl.glIsSync)(sync) == 0 {
                return Fault::Object
                    .because(format!("{sync:#x} is not a sync object of the share group"));
            }
            if (gl.glClientWaitSync)(sync, 0, 0) != gl::TIMEOUT_EXPIRED {
                return Ok(None);
            }
            (gl.glWaitSync)(sync, 0, u64::MAX);
            let own = (gl.glFenceSync)(gl::SYNC_GPU_COMMANDS_COMPLETE, 0);
            (gl.glFlush)();
            Ok(Some(Fence(own)))
        })
    }

    pub fn wait(&self, Fence(own): Fence) -> Result<()> {
        const SECOND: u64 = 1_000_000_000;
        let gl = &self.gl;
        // SAFETY: our context is current, and the fence is ours.
        self.run(|| unsafe {
            let mut state = gl::TIMEOUT_EXPIRED;
            while state == gl::TIMEOUT_EXPIRED {
                state = (gl.glClientWaitSync)(own, 0, SECOND);
            }
            (gl.glDeleteSync)(own);
            match state {
                gl::WAIT_FAILED => Fault::Resources.because("OpenGL cannot wait for the fence"),
                _ => Ok(()),
            }
        })
    }
}
