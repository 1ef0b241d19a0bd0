//! Our context under GLX, on the application's own connection to the X server.

use crate::{Binding, Fault, Result, library};
use sorrel_sys::sync::Mutex;
use std::ffi::{CStr, c_char};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

type Handler = Option<extern "C" fn(usize, usize) -> i32>;

functions!(Xlib {
    fn XAddExtension(usize) -> *const i32;
    fn XESetCloseDisplay(usize, i32, Handler) -> Handler;
    fn XFree(*mut usize) -> i32;
    fn XSetErrorHandler(Handler) -> Handler;
    fn XSync(usize, i32) -> i32;
});

functions!(Glx {
    fn glXChooseFBConfig(usize, i32, *const i32, *mut i32) -> *mut usize;
    fn glXDestroyContext(usize, usize);
    fn glXGetCurrentContext() -> usize;
    fn glXGetProcAddressARB(*const c_char) -> usize;
    fn glXMakeContextCurrent(usize, usize, usize, usize) -> i32;
    fn glXQueryContext(usize, usize, i32, *mut i32) -> i32;
});

functions!(Extensions {
    fn glXCreateContextAttribsARB(usize, usize, usize, i32, *const i32) -> usize;
});

const MAJOR_VERSION: i32 = 0x2091;
const MINOR_VERSION: i32 = 0x2092;
const SCREEN: i32 = 0x800C;
const FBCONFIG_ID: i32 = 0x8013;
const LOSE_CONTEXT_ON_RESET: i32 = 0x8252;
const RESET_STRATEGY: i32 = 0x8256;

/// The open displays that we have used, each with a flag that its closing sets.
static DISPLAYS: Mutex<Vec<(usize, Arc<AtomicBool>)>> = Mutex::new(Vec::new());

extern "C" fn note_closing(display: usize, _: usize) -> i32 {
    let mut displays = DISPLAYS.lock();
    displays.extract_if(.., |it| it.0 == display).for_each(|it| it.1.store(true, SeqCst));
    0
}

extern "C" fn ignore_error(_: usize, _: usize) -> i32 {
    0
}

pub struct Context {
    glx: Glx,
    display: usize,
    own: usize,
    /// Programs release their OpenCL context last, when the display's memory has been freed.
    is_closed: Arc<AtomicBool>,
}

impl Context {
    /// A new context that shares the objects of `other`.
    ///
    /// # Safety
    ///
    /// `display` is an open connection.
    pub unsafe fn beside(display: usize, other: usize) -> Result<Self> {
        /// Xlib has one handler of errors for the whole process.
        static HANDLER: Mutex<()> = Mutex::new(());
        let x = Xlib::resolve(library::open(&["libX11.so.6"])?)?;
        let glx = Glx::resolve(library::open(&["libGL.so.1", "libGLX.so.0"])?)?;
        // SAFETY: as the caller promises. The handler is put back before the lock is.
        unsafe {
            let extensions = Extensions::resolve(|name| (glx.glXGetProcAddressARB)(name.as_ptr()))?;
            // GLX reports a refusal as an X error, and the default handler ends the process.
            let handler = HANDLER.lock();
            (x.XSync)(display, 0);
            let before = (x.XSetErrorHandler)(Some(ignore_error));
            let own = create(x, glx, extensions, display, other);
            (x.XSync)(display, 0);
            (x.XSetErrorHandler)(before);
            drop(handler);
            Ok(Self { glx, display, own: own?, is_closed: watch(x, display) })
        }
    }
}

/// # Safety
///
/// `display` is an open connection.
unsafe fn create(
    x: Xlib,
    glx: Glx,
    more: Extensions,
    display: usize,
    other: usize,
) -> Result<usize> {
    let (mut screen, mut id, mut count) = (0, 0, 0);
    // SAFETY: as the caller promises. Each list ends, and each result has its place.
    unsafe {
        if (glx.glXQueryContext)(display, other, SCREEN, &mut screen) != 0 {
            return Fault::ShareGroup
                .because(format!("{other:#x} is not a context of the X display {display:#x}"));
        }
        (glx.glXQueryContext)(display, other, FBCONFIG_ID, &mut id);
        // A context that was made for a visual may not know its configuration, and any will do.
        let config = [[FBCONFIG_ID, id, 0], [0; 3]].into_iter().find_map(|wanted| {
            let list = (glx.glXChooseFBConfig)(display, screen, wanted.as_ptr(), &mut count);
            let first = (!list.is_null() && count > 0).then(|| *list);
            (!list.is_null()).then(|| (x.XFree)(list));
            first
        });
        // From version 3 on, a context can be current without a drawable. Contexts that share must
        // agree on what a reset does, and no query tells.
        let kinds = [(0, 0), (2, 0), (0, RESET_STRATEGY), (2, RESET_STRATEGY)];
        let own = kinds.into_iter().find_map(|(minor, reset)| {
            let list = [MAJOR_VERSION, 3, MINOR_VERSION, minor, reset, LOSE_CONTEXT_ON_RESET, 0];
            let own = (more.glXCreateContextAttribsARB)(display, config?, other, 1, list.as_ptr());
            (own != 0).then_some(own)
        });
        let refusal = || format!("GLX makes no context of version 3 that shares with {other:#x}");
        own.map_or_else(|| Fault::ShareGroup.because(refusal()), Ok)
    }
}

/// A flag that is set when the display is closed.
///
/// # Safety
///
/// `display` is an open connection.
unsafe fn watch(x: Xlib, display: usize) -> Arc<AtomicBool> {
    let mut displays = DISPLAYS.lock();
    if let Some((_, flag)) = displays.iter().find(|it| it.0 == display) {
        return flag.clone();
    }
    // SAFETY: as the caller promises. An extension's codes start with its number, and this library
    // is never unloaded.
    unsafe {
        if let Some(&extension) = (x.XAddExtension)(display).as_ref() {
            (x.XESetCloseDisplay)(display, extension, Some(note_closing));
        }
    }
    let flag = Arc::<AtomicBool>::default();
    displays.push((display, flag.clone()));
    flag
}

impl Binding for Context {
    fn bind(&self) -> bool {
        // SAFETY: the display is open, and the context is ours.
        !self.is_closed.load(SeqCst)
            && unsafe { (self.glx.glXMakeContextCurrent)(self.display, 0, 0, self.own) } != 0
    }

    fn unbind(&self) {
        // SAFETY: `bind` has just found the display open.
        unsafe { (self.glx.glXMakeContextCurrent)(self.display, 0, 0, 0) };
    }

    fn has_current(&self) -> bool {
        // SAFETY: it takes nothing.
        !self.is_closed.load(SeqCst) && unsafe { (self.glx.glXGetCurrentContext)() } != 0
    }

    fn function(&self, name: &CStr) -> usize {
        // SAFETY: the name is a C string.
        unsafe { (self.glx.glXGetProcAddressARB)(name.as_ptr()) }
    }

    fn destroy(&self) {
        if !self.is_closed.load(SeqCst) {
            // SAFETY: the display is open, and the context is ours.
            unsafe { (self.glx.glXDestroyContext)(self.display, self.own) };
        }
    }
}
