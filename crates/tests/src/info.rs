//! The platform and device under test, and typed info queries.

use crate::{check, cl, tree};
use std::ffi::c_void;
use std::ptr::null_mut;

pub fn platform() -> cl::cl_platform_id {
    tree();
    let mut platform = null_mut();
    // SAFETY: there is room for one platform.
    check(unsafe { cl::clGetPlatformIDs(1, &mut platform, null_mut()) });
    platform
}

/// The CPU device, or the GPU under `SORREL_TEST_DEVICE=gpu`.
pub fn device() -> cl::cl_device_id {
    let kind = match std::env::var("SORREL_TEST_DEVICE").as_deref() {
        Ok("gpu") => cl::CL_DEVICE_TYPE_GPU,
        Ok("cpu") | Err(_) => cl::CL_DEVICE_TYPE_CPU,
        Ok(other) => panic!("SORREL_TEST_DEVICE is `{other}`, and not `cpu` or `gpu`"),
    };
    let mut device = null_mut();
    // SAFETY: there is room for one device.
    check(unsafe { cl::clGetDeviceIDs(platform(), kind, 1, &mut device, null_mut()) });
    device
}

/// Runs a `clGet*Info` call, given its last three arguments. `T` is a number, handle or C struct.
#[track_caller]
pub fn query_list<T: Copy>(call: impl Fn(usize, *mut c_void, *mut usize) -> cl::cl_int) -> Vec<T> {
    let mut bytes = 0;
    check(call(0, null_mut(), &mut bytes));
    assert_eq!(bytes % size_of::<T>(), 0, "the answer has {bytes} bytes");
    let count = bytes / size_of::<T>();
    let mut values = Vec::<T>::with_capacity(count);
    // SAFETY: the capacity is `count`, and any bytes make a `T`, as documented above.
    unsafe {
        values.as_mut_ptr().write_bytes(0, count);
        values.set_len(count);
    }
    check(call(bytes, values.as_mut_ptr().cast(), null_mut()));
    values
}

/// As [`query_list`], for an answer that is exactly one `T`.
#[track_caller]
pub fn query<T: Copy>(call: impl Fn(usize, *mut c_void, *mut usize) -> cl::cl_int) -> T {
    let values = query_list(call);
    assert_eq!(values.len(), 1, "the answer is not one value");
    values[0]
}

/// As [`query_list`], for an answer that is a string.
#[track_caller]
pub fn query_text(call: impl Fn(usize, *mut c_void, *mut usize) -> cl::cl_int) -> String {
    let mut bytes = query_list::<u8>(call);
    assert_eq!(bytes.pop(), Some(0), "the string has no terminator");
    String::from_utf8_lossy(&bytes).into_owned()
}

#[track_caller]
pub fn device_info<T: Copy>(name: cl::cl_device_info) -> T {
    // SAFETY: `query` passes a buffer of the size that it states.
    query(|size, value, used| unsafe { cl::clGetDeviceInfo(device(), name, size, value, used) })
}

#[track_caller]
pub fn device_text(name: cl::cl_device_info) -> String {
    // SAFETY: `query_text` passes a buffer of the size that it states.
    query_text(|size, text, used| unsafe { cl::clGetDeviceInfo(device(), name, size, text, used) })
}

pub fn has_extension(name: &str) -> bool {
    device_text(cl::CL_DEVICE_EXTENSIONS).split(' ').any(|extension| extension == name)
}
