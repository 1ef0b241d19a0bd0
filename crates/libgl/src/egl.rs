//! Our context under EGL, which checks every handle that it is given.

use crate::{Binding, Fault, Result, library};
use std::ffi::{CStr, c_char};

functions!(Egl {
    fn eglBindAPI(u32) -> u32;
    fn eglChooseConfig(usize, *const i32, *mut usize, i32, *mut i32) -> u32;
    fn eglCreateContext(usize, usize, usize, *const i32) -> usize;
    fn eglDestroyContext(usize, usize) -> u32;
    fn eglGetCurrentContext() -> usize;
    fn eglGetError() -> i32;
    fn eglGetProcAddress(*const c_char) -> usize;
    fn eglMakeCurrent(usize, usize, usize, usize) -> u32;
    fn eglQueryContext(usize, usize, i32, *mut i32) -> u32;
    fn eglReleaseThread() -> u32;
});

const CONFIG_ID: i32 = 0x3028;
const NONE: i32 = 0x3038;
const CLIENT_TYPE: i32 = 0x3097;
const MAJOR_VERSION: i32 = 0x3098;
const OPENGL_ES_API: i32 = 0x30A0;
const MINOR_VERSION: i32 = 0x30FB;
const RESET_STRATEGY_EXT: i32 = 0x3138;
const RESET_STRATEGY: i32 = 0x31BD;
const LOSE_CONTEXT_ON_RESET: i32 = 0x31BF;

pub struct Context {
    egl: Egl,
    display: usize,
    own: usize,
    api: i32,
}

impl Context {
    /// A new context that shares the objects of `other`. It changes the calling thread's EGL state.
    pub fn beside(display: usize, other: usize) -> Result<Self> {
        let egl = Egl::resolve(library::open(&["libEGL.so.1"])?)?;
        let (mut api, mut id, mut config, mut count) = (0, 0, 0, 0);
        // SAFETY: EGL checks the handles, each list ends, and each result has its place.
        unsafe {
            if (egl.eglQueryContext)(display, other, CLIENT_TYPE, &mut api) == 0 {
                (egl.eglReleaseThread)();
                return Fault::ShareGroup.because(format!(
                    "{other:#x} is not a context of the EGL display {display:#x}"
                ));
            }
            (egl.eglQueryContext)(display, other, CONFIG_ID, &mut id);
            if id > 0 {
                let wanted = [CONFIG_ID, id, NONE];
                (egl.eglChooseConfig)(display, wanted.as_ptr(), &mut config, 1, &mut count);
            }
            (egl.eglBindAPI)(api as u32);
            // Contexts that share must agree on what a reset does, and no query tells.
            let resets = [NONE, RESET_STRATEGY, RESET_STRATEGY_EXT];
            let own =
                resets.into_iter().flat_map(|it| [(0, it), (2, it)]).find_map(|(minor, reset)| {
                    let list = [
                        MAJOR_VERSION,
                        3,
                        MINOR_VERSION,
                        minor,
                        reset,
                        LOSE_CONTEXT_ON_RESET,
                        NONE,
                    ];
                    Some((egl.eglCreateContext)(display, config, other, list.as_ptr()))
                        .filter(|&it| it != 0)
                });
            let error = (egl.eglGetError)();
            (egl.eglReleaseThread)();
            match own {
                Some(own) => Ok(Self { egl, display, own, api }),
                None => Fault::ShareGroup.because(format!(
                    "EGL makes no context of version 3 that shares with {other:#x}: error {error:#X}"
                )),
            }
        }
    }

    pub fn is_embedded(&self) -> bool {
        self.api == OPENGL_ES_API
    }
}

impl Binding for Context {
    fn bind(&self) -> bool {
        // SAFETY: EGL checks the handles.
        unsafe {
            (self.egl.eglBindAPI)(self.api as u32);
            (self.egl.eglMakeCurrent)(self.display, 0, 0, self.own) != 0
        }
    }

    fn unbind(&self) {
        // SAFETY: EGL checks the handle.
        unsafe {
            (self.egl.eglMakeCurrent)(self.display, 0, 0, 0);
            (self.egl.eglReleaseThread)();
        }
    }

    fn has_current(&self) -> bool {
        // SAFETY: it takes nothing.
        unsafe { (self.egl.eglGetCurrentContext)() != 0 }
    }

    fn function(&self, name: &CStr) -> usize {
        // SAFETY: the name is a C string.
        unsafe { (self.egl.eglGetProcAddress)(name.as_ptr()) }
    }

    fn destroy(&self) {
        // SAFETY: EGL checks the handles.
        unsafe { (self.egl.eglDestroyContext)(self.display, self.own) };
    }
}
