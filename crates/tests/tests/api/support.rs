//! Short forms of the raw calls.

use sorrel_tests::cl::{
    CL_BUFFER_CREATE_TYPE_REGION, CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL,
    CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL, CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
    CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU,
    CL_EVENT_COMMAND_EXECUTION_STATUS, CL_INVALID_OPERATION, CL_MAP_READ, CL_MAP_WRITE,
    CL_MEM_TYPE_DEVICE_INTEL, CL_MEM_TYPE_HOST_INTEL, CL_MEM_TYPE_SHARED_INTEL,
    CL_QUEUE_PROPERTIES, cl_command_queue, cl_event, clCreateCommandQueueWithProperties,
    clCreateSubBuffer, clCreateUserEvent, clEnqueueMapBuffer, clEnqueueNDRangeKernel,
    clGetEventInfo, clReleaseEvent, clSetUserEventStatus, clWaitForEvents,
};
use sorrel_tests::{Buffer, Session, check, device_info, has_extension};
use std::ffi::c_void;
use std::ptr::{null, null_mut};

/// Calls an OpenCL function and returns its result.
macro_rules! call {
    ($function:ident $(.$method:ident)? ($($argument:expr),* $(,)?)) => {
        // SAFETY: the tests pass null, pointers to their own live data, and the driver's handles.
        unsafe { $function $(.$method)? ($($argument),*) }
    };
}

/// Calls a function that must succeed.
macro_rules! ok {
    ($($call:tt)*) => { sorrel_tests::check(call!($($call)*)) };
}

/// Calls a function that takes `errcode_ret` last, and returns a `Result`.
macro_rules! attempt {
    ($function:ident($($argument:expr),* $(,)?)) => {
        sorrel_tests::try_create(|status| call!($function($($argument,)* status)))
    };
}

macro_rules! new {
    ($($call:tt)*) => { attempt!($($call)*).unwrap() };
}

/// Enqueues a command, with a wait list or none, and returns a `Result` of its event.
macro_rules! try_enqueue {
    ($function:ident($($argument:expr),* $(,)?) $(, $($event:expr),+)?) => {{
        let (list, mut event): (&[sorrel_tests::cl::cl_event], _) = (&[$($($event.0),+)?], std::ptr::null_mut());
        let start = if list.is_empty() { std::ptr::null() } else { list.as_ptr() };
        match call!($function($($argument,)* list.len() as u32, start, &raw mut event)) {
            sorrel_tests::cl::CL_SUCCESS => Ok($crate::support::Event(event)),
            status => Err(status),
        }
    }};
}

macro_rules! enqueue {
    ($($call:tt)*) => { try_enqueue!($($call)*).unwrap() };
}

/// Runs a query, given all but its last three arguments.
macro_rules! info {
    ($kind:ident, $function:ident($($argument:expr),*)) => {
        sorrel_tests::$kind(|size, value, used| call!($function($($argument,)* size, value, used)))
    };
}

/// Looks an extension's function up, given its parameter and result types.
macro_rules! extension {
    ($name:ident: fn($($parameter:ty),*) -> $result:ty) => {
        let name = concat!(stringify!($name), "\0").as_ptr().cast();
        let platform = sorrel_tests::platform();
        let find = sorrel_tests::cl::clGetExtensionFunctionAddressForPlatform;
        let address = call!(find(platform, name));
        let function: Option<unsafe extern "C" fn($($parameter),*) -> $result> = {
            // SAFETY: the types are those of the extension's specification. Null becomes `None`.
            unsafe { std::mem::transmute(address) }
        };
        #[allow(non_snake_case)]
        let $name = function.expect("the platform has the function");
    };
}

#[derive(Debug)]
pub struct Event(pub cl_event);

// SAFETY: OpenCL's calls on events are thread-safe.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

impl Event {
    pub fn user(session: &Session) -> Self {
        Self(new!(clCreateUserEvent(session.context)))
    }

    pub fn set(&self, status: i32) {
        ok!(clSetUserEventStatus(self.0, status));
    }

    pub fn wait(&self) -> i32 {
        call!(clWaitForEvents(1, &raw const self.0))
    }

    pub fn status(&self) -> i32 {
        info!(query, clGetEventInfo(self.0, CL_EVENT_COMMAND_EXECUTION_STATUS))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        ok!(clReleaseEvent(self.0));
    }
}

pub fn input<T>(values: &[T]) -> *const c_void {
    values.as_ptr().cast()
}

pub fn output<T>(values: &mut [T]) -> *mut c_void {
    values.as_mut_ptr().cast()
}

pub fn is_cpu() -> bool {
    device_info::<u64>(CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU
}

pub fn has_svm(capability: u64) -> bool {
    device_info::<u64>(CL_DEVICE_SVM_CAPABILITIES) & capability != 0
}

/// The kinds of USM that the device has. It must refuse the others.
pub fn usm_kinds(session: &Session) -> Vec<u32> {
    let kinds = [
        (CL_MEM_TYPE_HOST_INTEL, CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL),
        (CL_MEM_TYPE_DEVICE_INTEL, CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL),
        (CL_MEM_TYPE_SHARED_INTEL, CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL),
    ];
    let is_offered = |&(kind, query): &(u32, u32)| {
        let offered =
            has_extension("cl_intel_unified_shared_memory") && device_info::<u64>(query) != 0;
        assert!(offered || session.usm(kind, 4, 0) == Err(CL_INVALID_OPERATION));
        offered
    };
    kinds.into_iter().filter(is_offered).map(|(kind, _)| kind).collect()
}

/// Maps all of a buffer for reading and writing, and waits for that.
pub fn map<T>(session: &Session, buffer: &Buffer<T>) -> *mut T {
    let (flags, bytes) = (CL_MAP_READ | CL_MAP_WRITE, buffer.length * size_of::<T>());
    new!(clEnqueueMapBuffer(session.queue, buffer.raw, 1, flags, 0, bytes, 0, null(), null_mut()))
        .cast()
}

pub fn queue_with(session: &Session, flags: u64) -> cl_command_queue {
    let properties = [CL_QUEUE_PROPERTIES.into(), flags, 0u64];
    new!(clCreateCommandQueueWithProperties(session.context, session.device, properties.as_ptr()))
}

/// Enqueues a launch of `items` work-items in one dimension.
pub fn launch(queue: cl_command_queue, kernel: &sorrel_tests::Kernel, items: usize) -> Event {
    enqueue!(clEnqueueNDRangeKernel(queue, kernel.raw, 1, null(), &raw const items, null()))
}

/// A kernel that adds one to each element of `buffer`.
pub fn incrementer(session: &Session, buffer: &Buffer<u32>) -> sorrel_tests::Kernel {
    let source = "kernel void increment(global uint *a) { a[get_global_id(0)]++; }";
    let kernel = session.build(source, "").kernel("increment");
    check(kernel.set(0, buffer));
    kernel
}

pub fn sub_buffer<T>(
    parent: &Buffer<T>,
    flags: u64,
    origin: usize,
    size: usize,
) -> Result<Buffer<T>, i32> {
    let region = [origin, size];
    let raw = attempt!(clCreateSubBuffer(
        parent.raw,
        flags,
        CL_BUFFER_CREATE_TYPE_REGION,
        input(&region)
    ));
    raw.map(|raw| Buffer::adopt(raw, size / size_of::<T>()))
}
