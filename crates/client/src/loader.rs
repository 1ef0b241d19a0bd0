//! The ICD loader's functions.

use crate::{Error, Result};
use libloading::Library;
use std::ffi::{c_char, c_void};
use std::sync::OnceLock;

pub const LOADER: &str = if cfg!(windows) { "OpenCL.dll" } else { "libOpenCL.so.1" };

pub(crate) type Handle = *mut c_void;
pub(crate) type CreateWithIl = unsafe extern "C" fn(Handle, *const u8, usize, *mut i32) -> Handle;
type In = *const c_void;
type Out = *mut c_void;

static OBSERVER: OnceLock<fn(&'static str)> = OnceLock::new();

/// Has `observer` told the name of each OpenCL call before it is made. The first observer stays.
pub fn observe(observer: fn(&'static str)) {
    OBSERVER.get_or_init(|| observer);
}

pub(crate) fn announce(call: &'static str) {
    if let Some(observer) = OBSERVER.get() {
        observer(call);
    }
}

/// Opens the loader, which loads no driver until it is first called.
pub fn open_loader() -> Result<()> {
    library().map(drop)
}

fn library() -> Result<&'static Library> {
    static LIBRARY: OnceLock<Result<Library>> = OnceLock::new();
    // SAFETY: the loader is made to be opened by any program, and it is never closed.
    let open = || unsafe { Library::new(LOADER) }.map_err(|e| Error::NoLoader(e.to_string()));
    LIBRARY.get_or_init(open).as_ref().map_err(Clone::clone)
}

/// Declares, for each C function, a Rust function that returns its address.
macro_rules! functions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {$(
        #[allow(non_snake_case, clippy::type_complexity)]
        pub(crate) fn $name() -> Result<unsafe extern "C" fn($($parameter),*) -> $result> {
            type Function = unsafe extern "C" fn($($parameter),*) -> $result;
            static FUNCTION: OnceLock<Option<Function>> = OnceLock::new();
            let (library, name) = (library()?, stringify!($name));
            let function = FUNCTION.get_or_init(|| {
                // SAFETY: the type is the one in `CL/cl.h`, and the library stays open.
                unsafe { library.get::<Function>(name.as_bytes()) }.ok().map(|symbol| *symbol)
            });
            announce(name);
            function.ok_or(Error::NoFunction(name))
        }
    )*};
}

functions! {
    clGetPlatformIDs(u32, *mut Handle, *mut u32) -> i32;
    clGetPlatformInfo(Handle, u32, usize, Out, *mut usize) -> i32;
    clGetDeviceIDs(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
    clGetDeviceInfo(Handle, u32, usize, Out, *mut usize) -> i32;
    clGetExtensionFunctionAddressForPlatform(Handle, *const c_char) -> Option<CreateWithIl>;
    clCreateContext(In, u32, *const Handle, In, Out, *mut i32) -> Handle;
    clReleaseContext(Handle) -> i32;
    clCreateCommandQueue(Handle, Handle, u64, *mut i32) -> Handle;
    clReleaseCommandQueue(Handle) -> i32;
    clCreateBuffer(Handle, u64, usize, Out, *mut i32) -> Handle;
    clCreateImage(Handle, u64, *const [u32; 2], In, Out, *mut i32) -> Handle;
    clReleaseMemObject(Handle) -> i32;
    clCreateProgramWithSource(Handle, u32, *const *const u8, *const usize, *mut i32) -> Handle;
    clCreateProgramWithIL(Handle, *const u8, usize, *mut i32) -> Handle;
    clCreateProgramWithBinary(
        Handle, u32, *const Handle, *const usize, *const *const u8, *mut i32, *mut i32
    ) -> Handle;
    clBuildProgram(Handle, u32, *const Handle, *const c_char, In, Out) -> i32;
    clGetProgramBuildInfo(Handle, Handle, u32, usize, Out, *mut usize) -> i32;
    clReleaseProgram(Handle) -> i32;
    clCreateKernel(Handle, *const c_char, *mut i32) -> Handle;
    clSetKernelArg(Handle, u32, usize, In) -> i32;
    clGetKernelWorkGroupInfo(Handle, Handle, u32, usize, Out, *mut usize) -> i32;
    clReleaseKernel(Handle) -> i32;
    clEnqueueNDRangeKernel(
        Handle, Handle, u32, *const usize, *const usize, *const usize, u32, In, Out
    ) -> i32;
    clEnqueueReadBuffer(Handle, Handle, u32, usize, usize, *mut u8, u32, In, Out) -> i32;
    clEnqueueWriteBuffer(Handle, Handle, u32, usize, usize, *const u8, u32, In, Out) -> i32;
    clEnqueueCopyBuffer(Handle, Handle, Handle, usize, usize, usize, u32, In, Out) -> i32;
    clEnqueueReadImage(
        Handle, Handle, u32, &[usize; 3], &[usize; 3], usize, usize, *mut u8, u32, In, Out
    ) -> i32;
    clEnqueueWriteImage(
        Handle, Handle, u32, &[usize; 3], &[usize; 3], usize, usize, *const u8, u32, In, Out
    ) -> i32;
    clSVMAlloc(Handle, u64, usize, u32) -> Out;
    clSVMFree(Handle, Out) -> ();
    clSetKernelArgSVMPointer(Handle, u32, In) -> i32;
    clEnqueueSVMMap(Handle, u32, u64, Out, usize, u32, In, Out) -> i32;
    clEnqueueSVMUnmap(Handle, Out, u32, In, Out) -> i32;
    clFinish(Handle) -> i32;
}
