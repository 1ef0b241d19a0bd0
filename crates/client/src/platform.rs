//! Platforms, devices and their properties.

use crate::error::check;
use crate::loader::{self, Handle};
use crate::{Error, Result, cl};
use bytemuck::Pod;
use std::ffi::c_void;
use std::ptr::null_mut;

/// No property or build log is this long, so a driver that says so has answered with garbage.
const MAX_ANSWER: usize = 64 << 20;

#[derive(Clone, Copy)]
pub struct Platform(Handle);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Device(pub(crate) Handle);

/// An object with properties.
pub trait Query {
    const CALL: &'static str;

    fn bytes(&self, key: u32) -> Result<Vec<u8>>;

    fn text(&self, key: u32) -> Result<String> {
        self.bytes(key).map(|bytes| text(&bytes))
    }

    fn value<T: Pod>(&self, key: u32) -> Result<T> {
        let bytes = self.bytes(key)?;
        bytemuck::try_pod_read_unaligned(&bytes)
            .map_err(|_| Error::Size { call: Self::CALL, size: bytes.len() })
    }
}

pub(crate) fn text(bytes: &[u8]) -> String {
    let before_nul = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(before_nul).trim().to_owned()
}

/// Asks for an answer's size, and then for the answer.
pub(crate) fn answer(
    call: &'static str,
    get: impl Fn(usize, *mut c_void, *mut usize) -> i32,
) -> Result<Vec<u8>> {
    let mut size = 0;
    check(call, get(0, null_mut(), &mut size))?;
    if size > MAX_ANSWER {
        return Err(Error::Size { call, size });
    }
    let mut bytes = vec![0; size];
    if size > 0 {
        check(call, get(size, bytes.as_mut_ptr().cast(), null_mut()))?;
    }
    Ok(bytes)
}

/// Asks for a count of handles, and then for the handles. The code `none` means an empty list.
fn handles(
    call: &'static str,
    none: i32,
    get: impl Fn(u32, *mut Handle, *mut u32) -> i32,
) -> Result<Vec<Handle>> {
    let mut count = 0;
    match get(0, null_mut(), &mut count) {
        code if code == none => return Ok(Vec::new()),
        code => check(call, code)?,
    }
    let size = count as usize * size_of::<Handle>();
    if size > MAX_ANSWER {
        return Err(Error::Size { call, size });
    }
    let mut handles = vec![null_mut(); count as usize];
    if count > 0 {
        check(call, get(count, handles.as_mut_ptr(), null_mut()))?;
    }
    Ok(handles)
}

pub fn platforms() -> Result<Vec<Platform>> {
    let get = loader::clGetPlatformIDs()?;
    // SAFETY: `handles` passes room for `n` handles.
    let list = |n, out, count| unsafe { get(n, out, count) };
    let found = handles("clGetPlatformIDs", cl::PLATFORM_NOT_FOUND_KHR, list)?;
    Ok(found.into_iter().map(Platform).collect())
}

impl Platform {
    pub fn devices(self, types: u64) -> Result<Vec<Device>> {
        let get = loader::clGetDeviceIDs()?;
        // SAFETY: the loader gave this platform, and `handles` passes room for `n` handles.
        let list = |n, out, count| unsafe { get(self.0, types, n, out, count) };
        Ok(handles("clGetDeviceIDs", cl::DEVICE_NOT_FOUND, list)?.into_iter().map(Device).collect())
    }
}

impl Query for Platform {
    const CALL: &'static str = "clGetPlatformInfo";

    fn bytes(&self, key: u32) -> Result<Vec<u8>> {
        let get = loader::clGetPlatformInfo()?;
        // SAFETY: the loader gave this platform, and `answer` passes room for `size` bytes.
        answer(Self::CALL, |size, out, used| unsafe { get(self.0, key, size, out, used) })
    }
}

impl Query for Device {
    const CALL: &'static str = "clGetDeviceInfo";

    fn bytes(&self, key: u32) -> Result<Vec<u8>> {
        let get = loader::clGetDeviceInfo()?;
        // SAFETY: the driver gave this device, and `answer` passes room for `size` bytes.
        answer(Self::CALL, |size, out, used| unsafe { get(self.0, key, size, out, used) })
    }
}

impl Device {
    pub fn has_extension(self, name: &str) -> bool {
        let list = self.text(cl::DEVICE_EXTENSIONS).unwrap_or_default();
        list.split_whitespace().any(|extension| extension == name)
    }
}
