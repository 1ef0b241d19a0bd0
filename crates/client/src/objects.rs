//! Contexts and what lives in them. Each object holds one reference, which it gives up when dropped.

use crate::error::check;
use crate::loader::{self, Handle};
use crate::platform::{answer, text};
use crate::{Device, Error, Query, Result, cl};
use std::ffi::{CString, c_void};
use std::ptr::{from_ref, null, null_mut};

type Release = fn() -> Result<unsafe extern "C" fn(Handle) -> i32>;

struct Owned {
    handle: Handle,
    release: Release,
}

impl Owned {
    fn new(
        call: &'static str,
        release: Release,
        create: impl FnOnce(*mut i32) -> Handle,
    ) -> Result<Self> {
        let mut code = 0;
        let handle = create(&mut code);
        check(call, code).map(|()| Self { handle, release })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if let Ok(release) = (self.release)() {
            // SAFETY: `release` is the function for this kind of handle, and we own a reference.
            unsafe { release(self.handle) };
        }
    }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Nul(text.to_owned()))
}

/// A context of one device.
pub struct Context(Owned, Device);
/// An in-order queue.
pub struct Queue(Owned);
pub struct Program(Owned, Device);
pub struct Kernel(Owned, Device);

/// A buffer or a 2D image.
pub struct Memory {
    owned: Owned,
    bytes: usize,
    image_region: Option<[usize; 3]>,
}

/// Coarse-grained SVM. The commands that use it must have ended before it is dropped.
pub struct Svm<'a> {
    context: &'a Context,
    start: *mut c_void,
    bytes: usize,
}

impl Drop for Svm<'_> {
    fn drop(&mut self) {
        if let Ok(free) = loader::clSVMFree() {
            // SAFETY: the context is live, and gave this memory.
            unsafe { free(self.context.0.handle, self.start) };
        }
    }
}

pub enum Argument<'a> {
    Svm(&'a Svm<'a>),
    Memory(&'a Memory),
    Local(usize),
    Value(&'a [u8]),
}

#[repr(C)]
struct ImageDescription {
    image_type: u32,
    width: usize,
    height: usize,
    /// Depth, layers, two pitches, the two 32-bit counts and the buffer.
    unused: [usize; 6],
}

impl Context {
    pub fn new(device: Device) -> Result<Self> {
        let create = loader::clCreateContext()?;
        // SAFETY: one live device is listed, and the other pointers may be null.
        let create = |code| unsafe { create(null(), 1, &device.0, null(), null_mut(), code) };
        Ok(Self(Owned::new("clCreateContext", loader::clReleaseContext, create)?, device))
    }

    pub fn device(&self) -> Device {
        self.1
    }

    pub fn queue(&self) -> Result<Queue> {
        let create = loader::clCreateCommandQueue()?;
        // SAFETY: both handles are live.
        let create = |code| unsafe { create(self.0.handle, self.1.0, 0, code) };
        Owned::new("clCreateCommandQueue", loader::clReleaseCommandQueue, create).map(Queue)
    }

    pub fn buffer(&self, bytes: usize) -> Result<Memory> {
        let create = loader::clCreateBuffer()?;
        // SAFETY: the context is live, and these flags need no host pointer.
        let create =
            |code| unsafe { create(self.0.handle, cl::MEM_READ_WRITE, bytes, null_mut(), code) };
        let owned = Owned::new("clCreateBuffer", loader::clReleaseMemObject, create)?;
        Ok(Memory { owned, bytes, image_region: None })
    }

    pub fn svm(&self, bytes: usize) -> Result<Svm<'_>> {
        let allocate = loader::clSVMAlloc()?;
        // SAFETY: the context is live.
        let start = unsafe { allocate(self.0.handle, cl::MEM_READ_WRITE, bytes, 0) };
        // The call has no code of its own.
        check("clSVMAlloc", if start.is_null() { cl::MEM_OBJECT_ALLOCATION_FAILURE } else { 0 })?;
        Ok(Svm { context: self, start, bytes })
    }

    /// A 2D image with channel order [`cl::R`] or [`cl::RGBA`], of [`cl::UNORM_INT8`] or [`cl::FLOAT`].
    pub fn image(&self, format: [u32; 2], width: usize, height: usize) -> Result<Memory> {
        let pixel_bytes = match format {
            [cl::R, cl::UNORM_INT8] => 1,
            [cl::R, cl::FLOAT] | [cl::RGBA, cl::UNORM_INT8] => 4,
            [cl::RGBA, cl::FLOAT] => 16,
            _ => panic!("the pixel size of the format {format:x?} is not known"),
        };
        let description =
            ImageDescription { image_type: cl::MEM_OBJECT_IMAGE2D, width, height, unused: [0; 6] };
        let description = from_ref(&description).cast();
        let create = loader::clCreateImage()?;
        // SAFETY: the context is live, and the two structures have the layouts of `CL/cl.h`.
        let create = |code| unsafe {
            create(self.0.handle, cl::MEM_READ_WRITE, &format, description, null_mut(), code)
        };
        let owned = Owned::new("clCreateImage", loader::clReleaseMemObject, create)?;
        let bytes = width * height * pixel_bytes;
        Ok(Memory { owned, bytes, image_region: Some([width, height, 1]) })
    }

    pub fn source_program(&self, source: &str) -> Result<Program> {
        let create = loader::clCreateProgramWithSource()?;
        // SAFETY: the context is live, and one string is passed with its length.
        self.program("clCreateProgramWithSource", |code| unsafe {
            create(self.0.handle, 1, &source.as_ptr(), &source.len(), code)
        })
    }

    pub fn il_program(&self, il: &[u8]) -> Result<Program> {
        let create = loader::clCreateProgramWithIL()?;
        // SAFETY: the context is live, and the bytes are passed with their length.
        self.program("clCreateProgramWithIL", |code| unsafe {
            create(self.0.handle, il.as_ptr(), il.len(), code)
        })
    }

    /// As [`Self::il_program`], through `cl_khr_il_program`, for platforms before OpenCL 2.1.
    pub fn il_program_khr(&self, il: &[u8]) -> Result<Program> {
        const CALL: &str = "clCreateProgramWithILKHR";
        let platform = self.1.value::<usize>(cl::DEVICE_PLATFORM)? as Handle;
        let (name, find) = (c_string(CALL)?, loader::clGetExtensionFunctionAddressForPlatform()?);
        // SAFETY: the device gave this platform, and the name ends in NUL.
        let create = unsafe { find(platform, name.as_ptr()) }.ok_or(Error::NoFunction(CALL))?;
        loader::announce(CALL);
        // SAFETY: the context is live, and the bytes are passed with their length.
        self.program(CALL, |code| unsafe { create(self.0.handle, il.as_ptr(), il.len(), code) })
    }

    pub fn binary_program(&self, binary: &[u8]) -> Result<Program> {
        let create = loader::clCreateProgramWithBinary()?;
        // SAFETY: the handles are live, and one binary is passed with its length for one device.
        self.program("clCreateProgramWithBinary", |code| unsafe {
            create(self.0.handle, 1, &self.1.0, &binary.len(), &binary.as_ptr(), null_mut(), code)
        })
    }

    fn program(
        &self,
        call: &'static str,
        create: impl FnOnce(*mut i32) -> Handle,
    ) -> Result<Program> {
        Ok(Program(Owned::new(call, loader::clReleaseProgram, create)?, self.1))
    }
}

impl Program {
    pub fn build(self, options: &str) -> Result<Self> {
        let (options, build) = (c_string(options)?, loader::clBuildProgram()?);
        // SAFETY: the handles are live, and the options end in NUL.
        match unsafe { build(self.0.handle, 1, &self.1.0, options.as_ptr(), null(), null_mut()) } {
            0 => Ok(self),
            code => Err(Error::Build { code, log: self.log().unwrap_or_default() }),
        }
    }

    fn log(&self) -> Result<String> {
        let get = loader::clGetProgramBuildInfo()?;
        // SAFETY: the handles are live, and `answer` passes room for `size` bytes.
        let log = answer("clGetProgramBuildInfo", |size, out, used| unsafe {
            get(self.0.handle, self.1.0, cl::PROGRAM_BUILD_LOG, size, out, used)
        })?;
        Ok(text(&log))
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let (name, create) = (c_string(name)?, loader::clCreateKernel()?);
        // SAFETY: the program is live, and the name ends in NUL.
        let create = |code| unsafe { create(self.0.handle, name.as_ptr(), code) };
        Ok(Kernel(Owned::new("clCreateKernel", loader::clReleaseKernel, create)?, self.1))
    }
}

impl Kernel {
    pub fn set(&self, index: u32, argument: Argument) -> Result<()> {
        let (size, value) = match argument {
            Argument::Svm(svm) => {
                let set = loader::clSetKernelArgSVMPointer()?;
                // SAFETY: the kernel is live.
                let code = unsafe { set(self.0.handle, index, svm.start) };
                return check("clSetKernelArgSVMPointer", code);
            }
            Argument::Memory(memory) => {
                (size_of::<Handle>(), from_ref(&memory.owned.handle).cast())
            }
            Argument::Local(bytes) => (bytes, null()),
            Argument::Value(bytes) => (bytes.len(), bytes.as_ptr().cast()),
        };
        let set = loader::clSetKernelArg()?;
        // SAFETY: the kernel is live, and `value` is null or has `size` bytes.
        check("clSetKernelArg", unsafe { set(self.0.handle, index, size, value) })
    }

    pub fn preferred_size_multiple(&self) -> Result<usize> {
        let (mut value, key) = (0usize, cl::KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
        let (get, out) = (loader::clGetKernelWorkGroupInfo()?, (&raw mut value).cast());
        // SAFETY: the handles are live, and `out` has room for the size that is passed.
        let code =
            unsafe { get(self.0.handle, self.1.0, key, size_of::<usize>(), out, null_mut()) };
        check("clGetKernelWorkGroupInfo", code).map(|()| value)
    }
}

impl Queue {
    /// Enqueues a kernel. An empty `local` leaves the local size to the driver.
    ///
    /// A CPU device runs the kernel in this process, so a kernel that strays from its buffers can
    /// corrupt it. This crate's clients run only kernels of their own, in child processes.
    pub fn launch(&self, kernel: &Kernel, global: &[usize], local: &[usize]) -> Result<()> {
        assert!(local.is_empty() || local.len() == global.len());
        let local = if local.is_empty() { null() } else { local.as_ptr() };
        let (queue, kernel, dimensions) = (self.0.handle, kernel.0.handle, global.len() as u32);
        let enqueue = loader::clEnqueueNDRangeKernel()?;
        // SAFETY: the handles are live, and each size is null or has `dimensions` entries.
        check("clEnqueueNDRangeKernel", unsafe {
            enqueue(
                queue,
                kernel,
                dimensions,
                null(),
                global.as_ptr(),
                local,
                0,
                null(),
                null_mut(),
            )
        })
    }

    /// Writes all of `memory`, and waits.
    pub fn write(&self, memory: &Memory, bytes: &[u8]) -> Result<()> {
        assert_eq!(bytes.len(), memory.bytes);
        let (queue, to, from) = (self.0.handle, memory.owned.handle, bytes.as_ptr());
        if let Some(region) = &memory.image_region {
            let write = loader::clEnqueueWriteImage()?;
            // SAFETY: the handles are live, the call blocks, and `from` has the image's size.
            return check("clEnqueueWriteImage", unsafe {
                write(queue, to, 1, &[0; 3], region, 0, 0, from, 0, null(), null_mut())
            });
        }
        let write = loader::clEnqueueWriteBuffer()?;
        // SAFETY: the handles are live, the call blocks, and `from` has the size that is passed.
        check("clEnqueueWriteBuffer", unsafe {
            write(queue, to, 1, 0, bytes.len(), from, 0, null(), null_mut())
        })
    }

    /// Reads all of `memory`, and waits.
    pub fn read(&self, memory: &Memory, bytes: &mut [u8]) -> Result<()> {
        assert_eq!(bytes.len(), memory.bytes);
        let (queue, from, to) = (self.0.handle, memory.owned.handle, bytes.as_mut_ptr());
        if let Some(region) = &memory.image_region {
            let read = loader::clEnqueueReadImage()?;
            // SAFETY: the handles are live, the call blocks, and `to` has the image's size.
            return check("clEnqueueReadImage", unsafe {
                read(queue, from, 1, &[0; 3], region, 0, 0, to, 0, null(), null_mut())
            });
        }
        let read = loader::clEnqueueReadBuffer()?;
        // SAFETY: the handles are live, the call blocks, and `to` has the size that is passed.
        check("clEnqueueReadBuffer", unsafe {
            read(queue, from, 1, 0, bytes.len(), to, 0, null(), null_mut())
        })
    }

    /// Maps all of `svm` while `access` runs.
    pub fn map<T>(&self, svm: &mut Svm, access: impl FnOnce(&mut [u8]) -> T) -> Result<T> {
        let (queue, Svm { start, bytes, .. }) = (self.0.handle, &*svm);
        let map = loader::clEnqueueSVMMap()?;
        // SAFETY: the queue is live, the map blocks, and the slice is gone before the unmap.
        unsafe {
            let flags = cl::MAP_READ_AND_WRITE;
            check("clEnqueueSVMMap", map(queue, 1, flags, *start, *bytes, 0, null(), null_mut()))?;
            let result = access(std::slice::from_raw_parts_mut(start.cast(), *bytes));
            let code = loader::clEnqueueSVMUnmap()?(queue, *start, 0, null(), null_mut());
            check("clEnqueueSVMUnmap", code).and_then(|()| self.finish()).map(|()| result)
        }
    }

    /// Enqueues a copy of all of the buffer `from`.
    pub fn copy(&self, from: &Memory, to: &Memory) -> Result<()> {
        let (bytes, from, to) = (from.bytes, from.owned.handle, to.owned.handle);
        let copy = loader::clEnqueueCopyBuffer()?;
        // SAFETY: the handles are live, and the driver checks the range.
        check("clEnqueueCopyBuffer", unsafe {
            copy(self.0.handle, from, to, 0, 0, bytes, 0, null(), null_mut())
        })
    }

    pub fn finish(&self) -> Result<()> {
        let finish = loader::clFinish()?;
        // SAFETY: the queue is live.
        check("clFinish", unsafe { finish(self.0.handle) })
    }
}
