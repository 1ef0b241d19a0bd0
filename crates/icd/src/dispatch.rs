//! How loaders find the entry points: by their place in a table, or by name.

use crate::abi::{Signature, agree};
use crate::api::{
    buffer, command_buffer, context, device, enqueue, event, external, gl, image, kernel,
    kernel_info, mutable_dispatch, platform, program, program_info, queue, sampler, semaphore,
    shared, unsupported,
};
use opencl_sys::cl_icd::cl_icd_dispatch;
use std::mem::{offset_of, transmute_copy};

/// `CL_ICD2_TAG_KHR`: it invites a loader to keep a table of its own.
const ICD2_TAG: usize = 0x4F50_454E_434C_3331;

/// The table that every object starts with. Two of its slots hold [`ICD2_TAG`] and no function.
#[repr(C)]
pub union Dispatch {
    functions: cl_icd_dispatch,
    words: [usize; size_of::<cl_icd_dispatch>() / size_of::<usize>()],
}

pub static DISPATCH: Dispatch = {
    let mut table = Dispatch { functions: FUNCTIONS };
    // SAFETY: it only writes, and nothing calls these two through the table.
    unsafe {
        table.words[offset_of!(cl_icd_dispatch, clGetPlatformIDs) / size_of::<usize>()] = ICD2_TAG;
        table.words[offset_of!(cl_icd_dispatch, clUnloadCompiler) / size_of::<usize>()] = ICD2_TAG;
    }
    table
};

/// Fills a slot. It does not compile unless the function is called as the slot's type says.
const fn offer<Ours: Signature, Declared: Signature>(function: *const ()) -> Option<Declared> {
    assert!(agree::<Ours, Declared>(), "an entry point differs from its declaration");
    refuse(function)
}

/// Fills a slot with a function that may ignore its last parameters, as C allows.
const fn refuse<Declared: Signature>(function: *const ()) -> Option<Declared> {
    // SAFETY: both are addresses of functions, and only the loader makes the call.
    unsafe { transmute_copy(&function) }
}

/// Defines `FUNCTIONS` and `address`. An entry is `NAME in MODULE`, or `NAME = FUNCTION in MODULE`.
macro_rules! functions {
    (
        core { $($name:ident $(= $function:ident)? in $($module:ident)::+,)* }
        by_name { $($extension:ident $(= $same:ident)? in $($place:ident)::+,)* }
        refused { $($refused:ident: $refusal:path,)* }
        absent { $($absent:ident,)* }
    ) => {
        const FUNCTIONS: cl_icd_dispatch = cl_icd_dispatch {
            $($name: functions!(@offer [$($module)+] $($function)? $name),)*
            $($refused: refuse($refusal as *const ()),)*
            $($absent: None,)*
        };

        fn address(name: &str) -> Option<*const ()> {
            Some(match name {
                $(stringify!($name) => functions!(@address [$($module)+] $($function)? $name),)*
                $(stringify!($extension) => {
                    functions!(@address [$($place)+] $($same)? $extension)
                })*
                _ => return None,
            })
        }
    };
    (@offer [$($module:ident)+] $function:ident $($alias:ident)?) => {
        offer::<$($module::)+$function, _>($($module::)+$function as *const ())
    };
    (@address [$($module:ident)+] $function:ident $($alias:ident)?) => {
        $($module::)+$function as *const ()
    };
}

functions! {
    core {
        clCreateBuffer in buffer,
        clCreateBufferWithProperties in buffer,
        clCreatePipe in buffer,
        clCreateSubBuffer in buffer,
        clGetMemObjectInfo in buffer,
        clGetPipeInfo in buffer,
        clReleaseMemObject in buffer,
        clRetainMemObject in buffer,
        clSetMemObjectDestructorCallback in buffer,
        clCreateContext in context,
        clCreateContextFromType in context,
        clGetContextInfo in context,
        clReleaseContext in context,
        clRetainContext in context,
        clSetContextDestructorCallback in context,
        clCreateSubDevices in device,
        clGetDeviceAndHostTimer in device,
        clGetDeviceIDs in device,
        clGetDeviceInfo in device,
        clGetHostTimer in device,
        clReleaseDevice in device,
        clRetainDevice in device,
        clEnqueueCopyBuffer in enqueue::buffer,
        clEnqueueCopyBufferRect in enqueue::buffer,
        clEnqueueFillBuffer in enqueue::buffer,
        clEnqueueMapBuffer in enqueue::buffer,
        clEnqueueMigrateMemObjects in enqueue::buffer,
        clEnqueueReadBuffer in enqueue::buffer,
        clEnqueueReadBufferRect in enqueue::buffer,
        clEnqueueUnmapMemObject in enqueue::buffer,
        clEnqueueWriteBuffer in enqueue::buffer,
        clEnqueueWriteBufferRect in enqueue::buffer,
        clEnqueueCopyBufferToImage in enqueue::image,
        clEnqueueCopyImage in enqueue::image,
        clEnqueueCopyImageToBuffer in enqueue::image,
        clEnqueueFillImage in enqueue::image,
        clEnqueueMapImage in enqueue::image,
        clEnqueueReadImage in enqueue::image,
        clEnqueueWriteImage in enqueue::image,
        clEnqueueNDRangeKernel in enqueue::kernel,
        clEnqueueNativeKernel in enqueue::kernel,
        clEnqueueTask in enqueue::kernel,
        clEnqueueBarrier in enqueue::order,
        clEnqueueBarrierWithWaitList in enqueue::order,
        clEnqueueMarker in enqueue::order,
        clEnqueueMarkerWithWaitList in enqueue::order,
        clEnqueueWaitForEvents in enqueue::order,
        clEnqueueSVMFree in enqueue::shared,
        clEnqueueSVMMap in enqueue::shared,
        clEnqueueSVMMemFill in enqueue::shared,
        clEnqueueSVMMemcpy in enqueue::shared,
        clEnqueueSVMMigrateMem in enqueue::shared,
        clEnqueueSVMUnmap in enqueue::shared,
        clCreateUserEvent in event,
        clGetEventInfo in event,
        clGetEventProfilingInfo in event,
        clReleaseEvent in event,
        clRetainEvent in event,
        clSetEventCallback in event,
        clSetUserEventStatus in event,
        clWaitForEvents in event,
        clCreateEventFromGLsyncKHR in gl,
        clCreateFromGLBuffer in gl,
        clCreateFromGLRenderbuffer in gl,
        clCreateFromGLTexture in gl,
        clCreateFromGLTexture2D in gl,
        clCreateFromGLTexture3D in gl,
        clEnqueueAcquireGLObjects in gl,
        clEnqueueReleaseGLObjects in gl,
        clGetGLContextInfoKHR in gl,
        clGetGLObjectInfo in gl,
        clGetGLTextureInfo in gl,
        clCreateImage in image,
        clCreateImage2D in image,
        clCreateImage3D in image,
        clCreateImageWithProperties in image,
        clGetImageInfo in image,
        clGetSupportedImageFormats in image,
        clCloneKernel in kernel,
        clCreateKernel in kernel,
        clCreateKernelsInProgram in kernel,
        clReleaseKernel in kernel,
        clRetainKernel in kernel,
        clSetKernelArg in kernel,
        clSetKernelArgSVMPointer in kernel,
        clSetKernelExecInfo in kernel,
        clGetKernelArgInfo in kernel_info,
        clGetKernelInfo in kernel_info,
        clGetKernelSubGroupInfo in kernel_info,
        clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo in kernel_info,
        clGetKernelSuggestedLocalWorkSize in kernel_info,
        clGetKernelWorkGroupInfo in kernel_info,
        clGetExtensionFunctionAddress in platform,
        clGetExtensionFunctionAddressForPlatform in platform,
        clGetPlatformIDs in platform,
        clGetPlatformInfo in platform,
        clUnloadCompiler in platform,
        clUnloadPlatformCompiler in platform,
        clBuildProgram in program,
        clCompileProgram in program,
        clCreateProgramWithBinary in program,
        clCreateProgramWithBuiltInKernels in program,
        clCreateProgramWithIL in program,
        clCreateProgramWithSource in program,
        clLinkProgram in program,
        clReleaseProgram in program,
        clRetainProgram in program,
        clSetProgramSpecializationConstant in program,
        clGetProgramBuildInfo in program_info,
        clGetProgramInfo in program_info,
        clCreateCommandQueue in queue,
        clCreateCommandQueueWithProperties in queue,
        clFinish in queue,
        clFlush in queue,
        clGetCommandQueueInfo in queue,
        clReleaseCommandQueue in queue,
        clRetainCommandQueue in queue,
        clSetCommandQueueProperty in queue,
        clCreateSampler in sampler,
        clCreateSamplerWithProperties in sampler,
        clGetSamplerInfo in sampler,
        clReleaseSampler in sampler,
        clRetainSampler in sampler,
        clSVMAlloc in shared,
        clSVMFree in shared,
        clSetDefaultDeviceCommandQueue in queue,
        clSetProgramReleaseCallback in unsupported,
    }
    by_name {
        clCommandBarrierWithWaitListKHR in command_buffer,
        clCommandCopyBufferKHR in command_buffer,
        clCommandCopyBufferRectKHR in command_buffer,
        clCommandCopyBufferToImageKHR in command_buffer,
        clCommandCopyImageKHR in command_buffer,
        clCommandCopyImageToBufferKHR in command_buffer,
        clCommandFillBufferKHR in command_buffer,
        clCommandFillImageKHR in command_buffer,
        clCommandNDRangeKernelKHR in command_buffer,
        clCommandSVMMemFillKHR in command_buffer,
        clCommandSVMMemcpyKHR in command_buffer,
        clCreateCommandBufferKHR in command_buffer,
        clEnqueueCommandBufferKHR in command_buffer,
        clFinalizeCommandBufferKHR in command_buffer,
        clGetCommandBufferInfoKHR in command_buffer,
        clReleaseCommandBufferKHR in command_buffer,
        clRetainCommandBufferKHR in command_buffer,
        clEnqueueMemAdviseINTEL in enqueue::shared,
        clEnqueueMemFillINTEL in enqueue::shared,
        clEnqueueMemcpyINTEL in enqueue::shared,
        clEnqueueMemsetINTEL in enqueue::shared,
        clEnqueueMigrateMemINTEL in enqueue::shared,
        clEnqueueAcquireExternalMemObjectsKHR in external,
        clEnqueueReleaseExternalMemObjectsKHR in external,
        clSetKernelArgDevicePointerEXT in kernel,
        clSetKernelArgMemPointerINTEL in kernel,
        clGetKernelSuggestedLocalWorkSizeKHR = clGetKernelSuggestedLocalWorkSize in kernel_info,
        clGetMutableCommandInfoKHR in mutable_dispatch,
        clUpdateMutableCommandsKHR in mutable_dispatch,
        clIcdGetFunctionAddressForPlatformKHR in platform,
        clIcdGetPlatformIDsKHR = clGetPlatformIDs in platform,
        clIcdSetPlatformDispatchDataKHR in platform,
        clCreateProgramWithILKHR = clCreateProgramWithIL in program,
        clCreateCommandQueueWithPropertiesKHR = clCreateCommandQueueWithProperties in queue,
        clCreateSemaphoreWithPropertiesKHR in semaphore,
        clEnqueueSignalSemaphoresKHR in semaphore,
        clEnqueueWaitSemaphoresKHR in semaphore,
        clGetSemaphoreHandleForTypeKHR in semaphore,
        clGetSemaphoreInfoKHR in semaphore,
        clReImportSemaphoreSyncFdKHR in semaphore,
        clReleaseSemaphoreKHR in semaphore,
        clRetainSemaphoreKHR in semaphore,
        clDeviceMemAllocINTEL in shared,
        clGetMemAllocInfoINTEL in shared,
        clHostMemAllocINTEL in shared,
        clMemBlockingFreeINTEL in shared,
        clMemFreeINTEL in shared,
        clSharedMemAllocINTEL in shared,
    }
    // Extensions that are not advertised, which a loader would call all the same.
    refused {
        clCreateSubDevicesEXT: unsupported::clCreateSubDevicesEXT,
        clRetainDeviceEXT: device::clRetainDevice,
        clReleaseDeviceEXT: device::clReleaseDevice,
        clCreateFromEGLImageKHR: unsupported::clCreateFromEGLImageKHR,
        clEnqueueAcquireEGLObjectsKHR: unsupported::clShareWithEGL,
        clEnqueueReleaseEGLObjectsKHR: unsupported::clShareWithEGL,
        clCreateEventFromEGLSyncKHR: unsupported::clCreateEventFromEGLSyncKHR,
    }
    // These exist only on Windows.
    absent {
        clGetDeviceIDsFromD3D10KHR,
        clCreateFromD3D10BufferKHR,
        clCreateFromD3D10Texture2DKHR,
        clCreateFromD3D10Texture3DKHR,
        clEnqueueAcquireD3D10ObjectsKHR,
        clEnqueueReleaseD3D10ObjectsKHR,
        clGetDeviceIDsFromD3D11KHR,
        clCreateFromD3D11BufferKHR,
        clCreateFromD3D11Texture2DKHR,
        clCreateFromD3D11Texture3DKHR,
        clCreateFromDX9MediaSurfaceKHR,
        clEnqueueAcquireD3D11ObjectsKHR,
        clEnqueueReleaseD3D11ObjectsKHR,
        clGetDeviceIDsFromDX9MediaAdapterKHR,
        clEnqueueAcquireDX9MediaSurfacesKHR,
        clEnqueueReleaseDX9MediaSurfacesKHR,
    }
}

/// The address of the function called `name`, or 0.
pub fn any_function(name: &[u8]) -> u64 {
    str::from_utf8(name).ok().and_then(address).map_or(0, |address| address as u64)
}

/// OpenGL sharing has no suffix, and ocl-icd looks `clGetPlatformInfo` up as if it were an extension's.
pub fn extension_function(name: &[u8]) -> u64 {
    let is_offered = [&b"KHR"[..], b"EXT", b"INTEL"].iter().any(|suffix| name.ends_with(suffix))
        || name.windows(2).any(|letters| letters == b"GL")
        || name == b"clGetPlatformInfo";
    if is_offered { any_function(name) } else { 0 }
}
