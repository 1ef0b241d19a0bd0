//! An OpenGL context that is current on the test's thread, and an OpenCL context that shares it.

use crate::support::{input, output};
use sorrel_tests::cl::{
    CL_CONTEXT_PLATFORM, CL_EGL_DISPLAY_KHR, CL_GL_CONTEXT_KHR, CL_GLX_DISPLAY_KHR, cl_mem,
    clCreateFromGLBuffer, clEnqueueAcquireGLObjects, clEnqueueReleaseGLObjects,
};
use sorrel_tests::{Buffer, Session, platform};
use std::ffi::{CString, c_void};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::ptr::null;

/// Calls a function of OpenGL, EGL, GLX or Xlib. The arguments' types make its signature.
macro_rules! gl {
    ($name:ident($($argument:expr),*)) => { gl!($name($($argument),*) -> ()) };
    ($name:ident($($argument:expr),*) -> $result:ty) => {{
        let address = $crate::canvas::address(stringify!($name));
        // SAFETY: the tests give each function the arguments of its specification.
        #[allow(clippy::missing_transmute_annotations)]
        let function: extern "C" fn($(gl!(@any $argument)),*) -> $result = unsafe { std::mem::transmute(address) };
        function($($argument),*)
    }};
    (@any $argument:expr) => { _ };
}

pub const ARRAY_BUFFER: u32 = 0x8892;
pub const TEXTURE_2D: u32 = 0x0DE1;
pub const RGBA8: u32 = 0x8058;

pub fn address(name: &str) -> *mut c_void {
    let library = match name.as_bytes()[0] {
        b'X' => c"libX11.so.6",
        b'e' => c"libEGL.so.1",
        _ => c"libGL.so.1",
    };
    let text = CString::new(name).unwrap();
    // SAFETY: both are C strings, and the library is the system's.
    let address =
        unsafe { libc::dlsym(libc::dlopen(library.as_ptr(), libc::RTLD_LAZY), text.as_ptr()) };
    assert!(!address.is_null(), "{library:?} lacks {name}");
    address
}

pub struct XServer(Child);

impl XServer {
    /// Starts a server on a free display, and points this process at it. No other thread runs yet.
    pub fn start() -> Self {
        let mut command = Command::new("Xvfb");
        command.args("-displayfd 1 -nolisten tcp -noreset -screen 0 640x640x24".split(' '));
        let mut child =
            command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb starts");
        let number = BufReader::new(child.stdout.take().unwrap()).lines().next();
        // SAFETY: no other thread runs.
        unsafe {
            std::env::set_var(
                "DISPLAY",
                format!(":{}", number.expect("Xvfb finds a display").unwrap()),
            );
            std::env::set_var("LIBGL_ALWAYS_SOFTWARE", "1");
        }
        sorrel_tests::tree();
        gl!(XInitThreads());
        Self(child)
    }
}

impl Drop for XServer {
    fn drop(&mut self) {
        // SAFETY: the process is our child. This signal lets it remove its socket.
        unsafe { libc::kill(self.0.id() as i32, libc::SIGTERM) };
        self.0.wait().unwrap();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Glx,
    Egl,
    /// OpenGL ES, under EGL.
    Embedded,
}

pub struct Canvas {
    pub system: System,
    pub session: Session,
    /// The platform, the context and the display, each after its name, and then 0.
    pub properties: [isize; 7],
}

fn open_glx() -> [isize; 2] {
    let display = gl!(XOpenDisplay(0usize) -> isize);
    let (pbuffer_bit, mut count) = ([0x8010, 4, 0], 0);
    let configs = gl!(glXChooseFBConfig(display, 0, &pbuffer_bit, &raw mut count) -> *const isize);
    assert!(count > 0);
    // SAFETY: the list has `count` items.
    let config = unsafe { *configs };
    let context = gl!(glXCreateNewContext(display, config, 0x8014, 0usize, 1) -> isize);
    let surface = gl!(glXCreatePbuffer(display, config, &[0x8040, 1, 0x8041, 1, 0]) -> usize);
    assert_ne!(gl!(glXMakeContextCurrent(display, surface, surface, context) -> i32), 0);
    [context, display]
}

fn open_egl(api: u32, minor: i32) -> [isize; 2] {
    const SURFACELESS: u32 = 0x31DD;
    let display = gl!(eglGetPlatformDisplay(SURFACELESS, 0usize, 0usize) -> isize);
    assert_ne!(gl!(eglInitialize(display, 0usize, 0usize) -> u32), 0);
    gl!(eglBindAPI(api));
    let version = [0x3098, 3, 0x30FB, minor, 0x3038];
    let context = gl!(eglCreateContext(display, 0usize, 0usize, &version) -> isize);
    assert_ne!(gl!(eglMakeCurrent(display, 0usize, 0usize, context) -> u32), 0);
    [context, display]
}

impl Canvas {
    pub fn new(system: System) -> Self {
        let ([context, display], name) = match system {
            System::Glx => (open_glx(), CL_GLX_DISPLAY_KHR),
            System::Egl => (open_egl(0x30A2, 3), CL_EGL_DISPLAY_KHR),
            System::Embedded => (open_egl(0x30A0, 2), CL_EGL_DISPLAY_KHR),
        };
        let properties = [
            CL_CONTEXT_PLATFORM,
            platform() as isize,
            CL_GL_CONTEXT_KHR,
            context,
            name,
            display,
            0,
        ];
        gl!(glPixelStorei(0x0CF5, 1));
        Self { system, session: Session::with_properties(&properties).unwrap(), properties }
    }

    pub fn unbind(&self) {
        match self.system {
            System::Glx => gl!(glXMakeContextCurrent(self.properties[5], 0usize, 0usize, 0usize)),
            _ => gl!(eglReleaseThread()),
        }
    }

    /// A new buffer of OpenGL's, which stays bound, and its twin in OpenCL.
    pub fn buffer(&self, values: &[u32]) -> (u32, Buffer<u32>) {
        let name = generate(|name| gl!(glGenBuffers(1, name)));
        gl!(glBindBuffer(ARRAY_BUFFER, name));
        gl!(glBufferData(ARRAY_BUFFER, size_of_val(values), input(values), 0x88E8));
        (
            name,
            Buffer::adopt(new!(clCreateFromGLBuffer(self.session.context, 0, name)), values.len()),
        )
    }

    /// Does `work` between an acquire and a release, and waits for nothing itself.
    #[track_caller]
    pub fn holding<T>(&self, memory: cl_mem, work: impl FnOnce() -> T) -> T {
        enqueue!(clEnqueueAcquireGLObjects(self.session.queue, 1, &raw const memory));
        let result = work();
        let released =
            try_enqueue!(clEnqueueReleaseGLObjects(self.session.queue, 1, &raw const memory));
        assert!(released.is_ok(), "{released:?} {:?}", self.session.take_messages());
        result
    }
}

impl Drop for Canvas {
    fn drop(&mut self) {
        if self.properties[5] != 0 {
            self.unbind();
        }
    }
}

pub fn generate(make: impl FnOnce(*mut u32)) -> u32 {
    let mut name = 0;
    make(&mut name);
    name
}

/// What OpenGL sees in the bound buffer.
pub fn bound_values(length: usize) -> Vec<u32> {
    let mapped = gl!(glMapBufferRange(ARRAY_BUFFER, 0usize, 4 * length, 1) -> *const c_void);
    let mut values = vec![0; length];
    assert_ne!(mapped, null());
    // SAFETY: both have this many bytes.
    unsafe { output(&mut values).copy_from(mapped, 4 * length) };
    gl!(glUnmapBuffer(ARRAY_BUFFER));
    values
}

/// A new texture, which stays bound.
pub fn texture(target: u32) -> u32 {
    let name = generate(|name| gl!(glGenTextures(1, name)));
    gl!(glBindTexture(target, name));
    name
}
