//! Just enough safe wrapping to build a kernel, run it and read its results.
//!
//! Each object shows its raw handle for every other call, and releases it when dropped.

use crate::{check, cl, create, device, query_text, try_create};
use bytemuck::Pod;
use std::ffi::{CStr, CString, c_char, c_void};
use std::marker::PhantomData;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

/// A context and an in-order queue on the device under test.
pub struct Session {
    pub device: cl::cl_device_id,
    pub context: cl::cl_context,
    pub queue: cl::cl_command_queue,
    messages: &'static Mutex<Vec<String>>,
}

#[derive(Debug)]
pub struct Program {
    pub raw: cl::cl_program,
    pub device: cl::cl_device_id,
}

#[derive(Debug)]
pub struct BuildFailure {
    pub status: cl::cl_int,
    pub log: String,
}

#[derive(Debug)]
pub struct Kernel {
    pub raw: cl::cl_kernel,
}

#[derive(Debug)]
pub struct Buffer<T> {
    pub raw: cl::cl_mem,
    pub length: usize,
    element: PhantomData<T>,
}

/// A `__local` argument of this many bytes.
pub struct Local(pub usize);

/// The sizes of a launch. An empty `local` or `offset` is passed as a null pointer.
#[derive(Clone, Debug, Default)]
pub struct Range {
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    pub offset: Vec<usize>,
}

/// A kernel argument: a number, an array of numbers, a [`Buffer`], [`Local`] or a raw handle.
pub trait Argument {
    fn size_and_value(&self) -> (usize, *const c_void) {
        (size_of_val(self), std::ptr::from_ref(self).cast())
    }
}

macro_rules! plain_arguments {
    ($($name:ty)*) => { $(impl Argument for $name {})* };
}
plain_arguments!(i8 u8 i16 u16 i32 u32 i64 u64 f32 f64 *mut c_void);

impl<T: Pod, const N: usize> Argument for [T; N] {}

impl<T: Pod> Argument for Vec<T> {
    fn size_and_value(&self) -> (usize, *const c_void) {
        (size_of_val(self.as_slice()), self.as_ptr().cast())
    }
}

impl<T> Argument for Buffer<T> {
    fn size_and_value(&self) -> (usize, *const c_void) {
        self.raw.size_and_value()
    }
}

impl Argument for Local {
    fn size_and_value(&self) -> (usize, *const c_void) {
        (self.0, null())
    }
}

impl<T> Buffer<T> {
    /// Takes over a reference to any memory object.
    pub fn adopt(raw: cl::cl_mem, length: usize) -> Self {
        Self { raw, length, element: PhantomData }
    }
}

impl Range {
    pub fn new(global: &[usize], local: &[usize]) -> Self {
        Self { global: global.to_vec(), local: local.to_vec(), offset: Vec::new() }
    }
}

impl From<usize> for Range {
    fn from(items: usize) -> Self {
        Self::new(&[items], &[])
    }
}

extern "C" fn record(text: *const c_char, _: *const c_void, _: usize, messages: *mut c_void) {
    // SAFETY: the driver passes a C string, and the leaked list that `Session::new` gave it.
    let (text, messages) = unsafe { (CStr::from_ptr(text), &*messages.cast::<Mutex<Vec<_>>>()) };
    messages.lock().unwrap().push(text.to_string_lossy().into_owned());
}

impl Session {
    #[track_caller]
    pub fn new() -> Self {
        let [session] = Self::together([device()]);
        session
    }

    /// A session on each device, all in one context.
    #[track_caller]
    pub fn together<const COUNT: usize>(devices: [cl::cl_device_id; COUNT]) -> [Self; COUNT] {
        Self::try_together(devices, null()).expect("the context is made")
    }

    /// A session whose context has these properties, which end in 0, or the status that refused them.
    pub fn with_properties(properties: &[isize]) -> Result<Self, cl::cl_int> {
        assert_eq!(properties.last(), Some(&0));
        Self::try_together([device()], properties.as_ptr()).map(|[session]| session)
    }

    fn try_together<const COUNT: usize>(
        devices: [cl::cl_device_id; COUNT],
        properties: *const isize,
    ) -> Result<[Self; COUNT], cl::cl_int> {
        // The context may outlive the sessions, and call back until it is gone.
        let messages: &'static Mutex<Vec<String>> = Box::leak(Box::default());
        let data = std::ptr::from_ref(messages).cast_mut().cast();
        // SAFETY: valid devices and properties, and the data that `record` expects. Each session
        // gets a reference of its own to the context.
        unsafe {
            let context = try_create(|e| {
                cl::clCreateContext(
                    properties,
                    COUNT as u32,
                    devices.as_ptr(),
                    Some(record),
                    data,
                    e,
                )
            })?;
            (1..COUNT).for_each(|_| check(cl::clRetainContext(context)));
            Ok(devices.map(|device| {
                let queue =
                    create(|e| cl::clCreateCommandQueueWithProperties(context, device, null(), e));
                Self { device, context, queue, messages }
            }))
        }
    }

    /// The sentences that the context's callback has received since the last call.
    pub fn take_messages(&self) -> Vec<String> {
        std::mem::take(&mut self.messages.lock().unwrap())
    }

    /// A program that is not built yet.
    #[track_caller]
    pub fn program(&self, source: impl AsRef<[u8]>) -> Program {
        let (text, length) = (source.as_ref().as_ptr().cast(), source.as_ref().len());
        // SAFETY: one string, with its length.
        let raw = create(|e| unsafe {
            cl::clCreateProgramWithSource(self.context, 1, &text, &length, e)
        });
        Program { raw, device: self.device }
    }

    /// A program that is not built yet, or the status that refused the module.
    pub fn program_from_il(&self, module: &[u8]) -> Result<Program, cl::cl_int> {
        let (bytes, length) = (module.as_ptr().cast(), module.len());
        // SAFETY: the range is that of a slice.
        try_create(|e| unsafe { cl::clCreateProgramWithIL(self.context, bytes, length, e) })
            .map(|raw| Program { raw, device: self.device })
    }

    /// A program that is not built yet, or the status that refused the binary.
    pub fn program_from_binary(&self, binary: &[u8]) -> Result<Program, cl::cl_int> {
        let (bytes, length, device) = (binary.as_ptr(), binary.len(), self.device);
        // SAFETY: one device, and one binary with its length.
        try_create(|e| unsafe {
            cl::clCreateProgramWithBinary(self.context, 1, &device, &length, &bytes, null_mut(), e)
        })
        .map(|raw| Program { raw, device })
    }

    pub fn try_build(
        &self,
        source: impl AsRef<[u8]>,
        options: &str,
    ) -> Result<Program, BuildFailure> {
        self.program(source).try_build(options)
    }

    #[track_caller]
    pub fn build(&self, source: impl AsRef<[u8]>, options: &str) -> Program {
        self.program(source).build(options)
    }

    /// A read-write buffer that holds a copy of `values`.
    #[track_caller]
    pub fn buffer<T: Pod>(&self, values: &[T]) -> Buffer<T> {
        let (bytes, data) = (size_of_val(values), values.as_ptr().cast_mut().cast());
        let flags = cl::CL_MEM_COPY_HOST_PTR;
        // SAFETY: the range is that of a slice, and it is only read.
        let raw = create(|e| unsafe { cl::clCreateBuffer(self.context, flags, bytes, data, e) });
        Buffer::adopt(raw, values.len())
    }

    #[track_caller]
    pub fn zeros<T: Pod>(&self, length: usize) -> Buffer<T> {
        self.buffer(&vec![T::zeroed(); length])
    }

    /// Waits for the queue, and returns the whole buffer.
    #[track_caller]
    pub fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Vec<T> {
        let mut values = vec![T::zeroed(); buffer.length];
        let (bytes, data) = (size_of_val(values.as_slice()), values.as_mut_ptr().cast());
        // SAFETY: the read blocks, and its range is that of `values`.
        check(unsafe {
            cl::clEnqueueReadBuffer(
                self.queue,
                buffer.raw,
                1,
                0,
                bytes,
                data,
                0,
                null(),
                null_mut(),
            )
        });
        values
    }

    /// Enqueues a kernel whose arguments are set, and returns the status.
    pub fn enqueue(&self, kernel: &Kernel, range: impl Into<Range>) -> cl::cl_int {
        let Range { global, local, offset } = range.into();
        let list = |sizes: &[usize]| {
            assert!(sizes.is_empty() || sizes.len() == global.len(), "the dimensions differ");
            if sizes.is_empty() { null() } else { sizes.as_ptr() }
        };
        // SAFETY: each list is null or has one size for each dimension.
        unsafe {
            cl::clEnqueueNDRangeKernel(
                self.queue,
                kernel.raw,
                global.len() as u32,
                list(&offset),
                list(&global),
                list(&local),
                0,
                null(),
                null_mut(),
            )
        }
    }

    /// Sets every argument, runs the kernel and waits for it.
    #[track_caller]
    pub fn run(&self, kernel: &Kernel, range: impl Into<Range>, arguments: &[&dyn Argument]) {
        for (index, argument) in (0..).zip(arguments) {
            check(kernel.set(index, *argument));
        }
        let status = self.enqueue(kernel, range);
        assert_eq!(status, cl::CL_SUCCESS, "the launch failed: {:?}", self.take_messages());
        self.finish();
    }

    #[track_caller]
    pub fn finish(&self) {
        // SAFETY: the session owns the queue.
        check(unsafe { cl::clFinish(self.queue) });
    }
}

impl Default for Session {
    fn default() -> Self {
        Self::new()
    }
}

impl Program {
    pub fn try_build(self, options: &str) -> Result<Self, BuildFailure> {
        let options = CString::new(options).expect("options hold no zero byte");
        // SAFETY: one valid device, a C string and no callback.
        match unsafe {
            cl::clBuildProgram(self.raw, 1, &self.device, options.as_ptr(), None, null_mut())
        } {
            cl::CL_SUCCESS => Ok(self),
            status => Err(BuildFailure { status, log: self.log() }),
        }
    }

    #[track_caller]
    pub fn build(self, options: &str) -> Self {
        match self.try_build(options) {
            Ok(program) => program,
            Err(BuildFailure { status, log }) => panic!("the build failed with {status}:\n{log}"),
        }
    }

    pub fn log(&self) -> String {
        let name = cl::CL_PROGRAM_BUILD_LOG;
        // SAFETY: `query_text` passes a buffer of the size that it states.
        query_text(|size, text, used| unsafe {
            cl::clGetProgramBuildInfo(self.raw, self.device, name, size, text, used)
        })
    }

    /// The binary of a program that has one device.
    #[track_caller]
    pub fn binary(&self) -> Vec<u8> {
        // SAFETY: each query gets a buffer of the size stated, and the second a list of one pointer
        // to as many bytes as the first asked for.
        unsafe {
            let length = crate::query(|size, value, used| {
                cl::clGetProgramInfo(self.raw, cl::CL_PROGRAM_BINARY_SIZES, size, value, used)
            });
            let mut bytes = vec![0u8; length];
            let mut list = [bytes.as_mut_ptr()];
            let (size, list) = (size_of_val(&list), list.as_mut_ptr().cast());
            check(cl::clGetProgramInfo(self.raw, cl::CL_PROGRAM_BINARIES, size, list, null_mut()));
            bytes
        }
    }

    #[track_caller]
    pub fn kernel(&self, name: &str) -> Kernel {
        let name = CString::new(name).expect("a name holds no zero byte");
        // SAFETY: a valid program and a C string.
        Kernel { raw: create(|e| unsafe { cl::clCreateKernel(self.raw, name.as_ptr(), e) }) }
    }
}

impl Kernel {
    /// Sets one argument, and returns the status.
    pub fn set(&self, index: u32, argument: &dyn Argument) -> cl::cl_int {
        let (size, value) = argument.size_and_value();
        // SAFETY: `value` is null or points to `size` bytes of `argument`.
        unsafe { cl::clSetKernelArg(self.raw, index, size, value) }
    }
}

// SAFETY: OpenCL's calls on contexts and queues are thread-safe.
unsafe impl Send for Session {}
// SAFETY: as above.
unsafe impl Sync for Session {}
// SAFETY: OpenCL's calls on programs are thread-safe.
unsafe impl Send for Program {}
// SAFETY: as above.
unsafe impl Sync for Program {}
// SAFETY: OpenCL's calls on memory objects are thread-safe.
unsafe impl<T> Send for Buffer<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Buffer<T> {}
// SAFETY: a kernel may be used from any thread, by one at a time.
unsafe impl Send for Kernel {}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: the session holds one reference to each.
        unsafe {
            cl::clReleaseCommandQueue(self.queue);
            cl::clReleaseContext(self.context);
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: this holds one reference.
        unsafe { cl::clReleaseProgram(self.raw) };
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: this holds one reference.
        unsafe { cl::clReleaseKernel(self.raw) };
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: this holds one reference.
        unsafe { cl::clReleaseMemObject(self.raw) };
    }
}
