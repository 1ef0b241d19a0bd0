//! The test kit: reaches the driver as an application does, through the system's ICD loader.
//!
//! A test starts with [`Session::new`] or [`platform`]. The first such call builds the driver and
//! the compiler, makes Sorrel the process's only platform, and gives it an empty cache.
//! `docs/testing.md` lists the variables that choose another tree or device.

mod child;
mod device_queue;
pub mod host;
mod info;
mod session;
#[cfg_attr(unix, path = "system/linux.rs")]
#[cfg_attr(windows, path = "system/windows.rs")]
pub mod system;
mod tree;
mod usm;

pub use child::{Child, ChildOutput, in_child};
pub use device_queue::{DeviceQueue, has_device_queues};
pub use info::{
    device, device_info, device_text, has_extension, platform, query, query_list, query_text,
};
/// The raw API. Call [`platform`] or [`Session::new`] before any of its functions.
pub use opencl_sys as cl;
pub use session::{Argument, Buffer, BuildFailure, Kernel, Local, Program, Range, Session};
pub use tree::{Tree, scratch_folder, tree};

/// Panics unless `status` is `CL_SUCCESS`.
#[track_caller]
pub fn check(status: cl::cl_int) {
    assert_eq!(status, cl::CL_SUCCESS, "an OpenCL call failed");
}

/// Calls a function that reports its status through its last parameter.
pub fn try_create<T>(call: impl FnOnce(*mut cl::cl_int) -> T) -> Result<T, cl::cl_int> {
    let mut status = cl::cl_int::MAX;
    let object = call(&mut status);
    if status == cl::CL_SUCCESS { Ok(object) } else { Err(status) }
}

/// As [`try_create`], and panics if the call fails.
#[track_caller]
pub fn create<T>(call: impl FnOnce(*mut cl::cl_int) -> T) -> T {
    match try_create(call) {
        Ok(object) => object,
        Err(status) => panic!("an OpenCL call failed with {status}"),
    }
}
