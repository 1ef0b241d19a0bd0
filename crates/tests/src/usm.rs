//! The calls of `cl_intel_unified_shared_memory` that several groups of tests make.

use crate::{Kernel, Session, cl, platform, try_create};
use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

/// Looks an extension's function up. `T` is its `_t` type.
fn function<T>(name: &CStr) -> T {
    assert_eq!(size_of::<T>(), size_of::<usize>());
    // SAFETY: each caller gives the name's own type, an optional function, of which null is `None`.
    unsafe {
        let address = cl::clGetExtensionFunctionAddressForPlatform(platform(), name.as_ptr());
        std::mem::transmute_copy(&address)
    }
}

impl Session {
    /// `kind` is a `CL_MEM_TYPE_..._INTEL`. An alignment of 0 is the default one.
    pub fn usm(&self, kind: u32, bytes: usize, alignment: u32) -> Result<*mut c_void, cl::cl_int> {
        let (context, device) = (self.context, self.device);
        let on_host = function::<cl::clHostMemAllocINTEL_t>(c"clHostMemAllocINTEL").unwrap();
        let on_device = function::<cl::clDeviceMemAllocINTEL_t>(match kind {
            cl::CL_MEM_TYPE_SHARED_INTEL => c"clSharedMemAllocINTEL",
            _ => c"clDeviceMemAllocINTEL",
        });
        // SAFETY: the handles are valid, and there are no properties.
        try_create(|e| unsafe {
            match kind {
                cl::CL_MEM_TYPE_HOST_INTEL => on_host(context, null(), bytes, alignment, e),
                _ => on_device.unwrap()(context, device, null(), bytes, alignment, e),
            }
        })
    }

    /// Frees USM once the commands that use it have ended, and returns the status.
    ///
    /// # Safety
    ///
    /// Nothing uses the memory afterwards.
    pub unsafe fn free_usm(&self, start: *mut c_void) -> cl::cl_int {
        let free = function::<cl::clMemBlockingFreeINTEL_t>(c"clMemBlockingFreeINTEL").unwrap();
        // SAFETY: as the caller promises.
        unsafe { free(self.context, start) }
    }

    /// A blocking copy, which returns its status.
    ///
    /// # Safety
    ///
    /// Each side is USM of the context, or `bytes` bytes of the test's own.
    pub unsafe fn copy_usm(
        &self,
        to: *mut c_void,
        from: *const c_void,
        bytes: usize,
    ) -> cl::cl_int {
        let copy = function::<cl::clEnqueueMemcpyINTEL_t>(c"clEnqueueMemcpyINTEL").unwrap();
        // SAFETY: as the caller promises.
        unsafe { copy(self.queue, 1, to, from, bytes, 0, null(), null_mut()) }
    }
}

impl Kernel {
    /// Sets a pointer argument, and returns the status.
    ///
    /// # Safety
    ///
    /// The kernel follows the pointer only within USM.
    pub unsafe fn set_usm(&self, index: u32, pointer: *const c_void) -> cl::cl_int {
        let set = function::<cl::clSetKernelArgMemPointerINTEL_t>(c"clSetKernelArgMemPointerINTEL");
        // SAFETY: as the caller promises.
        unsafe { set.unwrap()(self.raw, index, pointer) }
    }
}
