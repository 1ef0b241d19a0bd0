//! How loaders find the entry points: by their place in a table, or by name.

use crate::api::{
    buffer, command_buffer, context, device, enqueue, event, image, kernel, kernel_info, platform,
    program, program_info, queue, sampler, shared, unsupported,
};

#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Address(*const ());

// SAFETY: it points to code, or is a plain number.
unsafe impl Sync for Address {}

/// A name, which is empty if the function is not offered by name, and an address.
type Function = (&'static str, Address);

macro_rules! function {
    ($module:ident::$name:ident) => {
        function!($module::$name as $name)
    };
    ($parent:ident::$module:ident::$name:ident) => {
        (stringify!($name), Address($parent::$module::$name as *const ()))
    };
    ($module:ident::$name:ident as $alias:ident) => {
        (stringify!($alias), Address($module::$name as *const ()))
    };
}

/// A slot of an extension that is not advertised, which a loader would call all the same.
macro_rules! refusal {
    ($function:path) => {
        ("", Address($function as *const ()))
    };
}

/// A slot that only exists on Windows.
const fn absent() -> Function {
    ("", Address(std::ptr::null()))
}

/// In the order of `cl_icd_dispatch`.
const SLOTS: [Function; 150] = [
    function!(platform::clGetPlatformIDs),
    function!(platform::clGetPlatformInfo),
    function!(device::clGetDeviceIDs),
    function!(device::clGetDeviceInfo),
    function!(context::clCreateContext),
    function!(context::clCreateContextFromType),
    function!(context::clRetainContext),
    function!(context::clReleaseContext),
    function!(context::clGetContextInfo),
    function!(queue::clCreateCommandQueue),
    function!(queue::clRetainCommandQueue),
    function!(queue::clReleaseCommandQueue),
    function!(queue::clGetCommandQueueInfo),
    function!(queue::clSetCommandQueueProperty),
    function!(buffer::clCreateBuffer),
    function!(image::clCreateImage2D),
    function!(image::clCreateImage3D),
    function!(buffer::clRetainMemObject),
    function!(buffer::clReleaseMemObject),
    function!(image::clGetSupportedImageFormats),
    function!(buffer::clGetMemObjectInfo),
    function!(image::clGetImageInfo),
    function!(sampler::clCreateSampler),
    function!(sampler::clRetainSampler),
    function!(sampler::clReleaseSampler),
    function!(sampler::clGetSamplerInfo),
    function!(program::clCreateProgramWithSource),
    function!(program::clCreateProgramWithBinary),
    function!(program::clRetainProgram),
    function!(program::clReleaseProgram),
    function!(program::clBuildProgram),
    function!(platform::clUnloadCompiler),
    function!(program_info::clGetProgramInfo),
    function!(program_info::clGetProgramBuildInfo),
    function!(kernel::clCreateKernel),
    function!(kernel::clCreateKernelsInProgram),
    function!(kernel::clRetainKernel),
    function!(kernel::clReleaseKernel),
    function!(kernel::clSetKernelArg),
    function!(kernel_info::clGetKernelInfo),
    function!(kernel_info::clGetKernelWorkGroupInfo),
    function!(event::clWaitForEvents),
    function!(event::clGetEventInfo),
    function!(event::clRetainEvent),
    function!(event::clReleaseEvent),
    function!(event::clGetEventProfilingInfo),
    function!(queue::clFlush),
    function!(queue::clFinish),
    function!(enqueue::buffer::clEnqueueReadBuffer),
    function!(enqueue::buffer::clEnqueueWriteBuffer),
    function!(enqueue::buffer::clEnqueueCopyBuffer),
    function!(enqueue::image::clEnqueueReadImage),
    function!(enqueue::image::clEnqueueWriteImage),
    function!(enqueue::image::clEnqueueCopyImage),
    function!(enqueue::image::clEnqueueCopyImageToBuffer),
    function!(enqueue::image::clEnqueueCopyBufferToImage),
    function!(enqueue::buffer::clEnqueueMapBuffer),
    function!(enqueue::image::clEnqueueMapImage),
    function!(enqueue::buffer::clEnqueueUnmapMemObject),
    function!(enqueue::kernel::clEnqueueNDRangeKernel),
    function!(enqueue::kernel::clEnqueueTask),
    function!(enqueue::kernel::clEnqueueNativeKernel),
    function!(enqueue::order::clEnqueueMarker),
    function!(enqueue::order::clEnqueueWaitForEvents),
    function!(enqueue::order::clEnqueueBarrier),
    function!(platform::clGetExtensionFunctionAddress),
    refusal!(unsupported::clCreateFromGLBuffer),
    refusal!(unsupported::clCreateFromGLTexture),
    refusal!(unsupported::clCreateFromGLTexture),
    refusal!(unsupported::clCreateFromGLBuffer),
    refusal!(unsupported::clShareWithGraphics),
    refusal!(unsupported::clShareWithGraphics),
    refusal!(unsupported::clShareWithGraphics),
    refusal!(unsupported::clShareWithGraphics),
    refusal!(unsupported::clShareWithGraphics),
    absent(),
    absent(),
    absent(),
    absent(),
    absent(),
    absent(),
    function!(event::clSetEventCallback),
    function!(buffer::clCreateSubBuffer),
    function!(buffer::clSetMemObjectDestructorCallback),
    function!(event::clCreateUserEvent),
    function!(event::clSetUserEventStatus),
    function!(enqueue::buffer::clEnqueueReadBufferRect),
    function!(enqueue::buffer::clEnqueueWriteBufferRect),
    function!(enqueue::buffer::clEnqueueCopyBufferRect),
    refusal!(unsupported::clCreateSubDevicesEXT),
    refusal!(device::clRetainDevice),
    refusal!(device::clReleaseDevice),
    refusal!(unsupported::clCreateEventFromGLsyncKHR),
    function!(device::clCreateSubDevices),
    function!(device::clRetainDevice),
    function!(device::clReleaseDevice),
    function!(image::clCreateImage),
    function!(program::clCreateProgramWithBuiltInKernels),
    function!(program::clCompileProgram),
    function!(program::clLinkProgram),
    function!(platform::clUnloadPlatformCompiler),
    function!(kernel_info::clGetKernelArgInfo),
    function!(enqueue::buffer::clEnqueueFillBuffer),
    function!(enqueue::image::clEnqueueFillImage),
    function!(enqueue::buffer::clEnqueueMigrateMemObjects),
    function!(enqueue::order::clEnqueueMarkerWithWaitList),
    function!(enqueue::order::clEnqueueBarrierWithWaitList),
    function!(platform::clGetExtensionFunctionAddressForPlatform),
    refusal!(unsupported::clCreateFromGLTexture),
    absent(),
    absent(),
    absent(),
    absent(),
    absent(),
    absent(),
    absent(),
    absent(),
    absent(),
    absent(),
    refusal!(unsupported::clCreateFromEGLImageKHR),
    refusal!(unsupported::clShareWithGraphics),
    refusal!(unsupported::clShareWithGraphics),
    refusal!(unsupported::clCreateEventFromEGLSyncKHR),
    function!(queue::clCreateCommandQueueWithProperties),
    function!(buffer::clCreatePipe),
    function!(buffer::clGetPipeInfo),
    function!(shared::clSVMAlloc),
    function!(shared::clSVMFree),
    function!(enqueue::shared::clEnqueueSVMFree),
    function!(enqueue::shared::clEnqueueSVMMemcpy),
    function!(enqueue::shared::clEnqueueSVMMemFill),
    function!(enqueue::shared::clEnqueueSVMMap),
    function!(enqueue::shared::clEnqueueSVMUnmap),
    function!(sampler::clCreateSamplerWithProperties),
    function!(kernel::clSetKernelArgSVMPointer),
    function!(kernel::clSetKernelExecInfo),
    function!(kernel_info::clGetKernelSubGroupInfo as clGetKernelSubGroupInfoKHR),
    function!(kernel::clCloneKernel),
    function!(program::clCreateProgramWithIL),
    function!(enqueue::shared::clEnqueueSVMMigrateMem),
    function!(device::clGetDeviceAndHostTimer),
    function!(device::clGetHostTimer),
    function!(kernel_info::clGetKernelSubGroupInfo),
    function!(unsupported::clSetDefaultDeviceCommandQueue),
    function!(unsupported::clSetProgramReleaseCallback),
    function!(program::clSetProgramSpecializationConstant),
    function!(buffer::clCreateBufferWithProperties),
    function!(image::clCreateImageWithProperties),
    function!(context::clSetContextDestructorCallback),
    function!(kernel_info::clGetKernelSuggestedLocalWorkSize),
];

const EXTENSIONS: &[Function] = &[
    function!(command_buffer::clCommandBarrierWithWaitListKHR),
    function!(command_buffer::clCommandCopyBufferKHR),
    function!(command_buffer::clCommandCopyBufferRectKHR),
    function!(command_buffer::clCommandCopyBufferToImageKHR),
    function!(command_buffer::clCommandCopyImageKHR),
    function!(command_buffer::clCommandCopyImageToBufferKHR),
    function!(command_buffer::clCommandFillBufferKHR),
    function!(command_buffer::clCommandFillImageKHR),
    function!(command_buffer::clCommandNDRangeKernelKHR),
    function!(command_buffer::clCommandSVMMemFillKHR),
    function!(command_buffer::clCommandSVMMemcpyKHR),
    function!(command_buffer::clCreateCommandBufferKHR),
    function!(command_buffer::clEnqueueCommandBufferKHR),
    function!(command_buffer::clFinalizeCommandBufferKHR),
    function!(command_buffer::clGetCommandBufferInfoKHR),
    function!(command_buffer::clReleaseCommandBufferKHR),
    function!(command_buffer::clRetainCommandBufferKHR),
    function!(enqueue::shared::clEnqueueMemAdviseINTEL),
    function!(enqueue::shared::clEnqueueMemFillINTEL),
    function!(enqueue::shared::clEnqueueMemcpyINTEL),
    function!(enqueue::shared::clEnqueueMemsetINTEL),
    function!(enqueue::shared::clEnqueueMigrateMemINTEL),
    function!(kernel::clSetKernelArgMemPointerINTEL),
    function!(platform::clIcdGetFunctionAddressForPlatformKHR),
    function!(platform::clIcdSetPlatformDispatchDataKHR),
    function!(shared::clDeviceMemAllocINTEL),
    function!(shared::clGetMemAllocInfoINTEL),
    function!(shared::clHostMemAllocINTEL),
    function!(shared::clMemBlockingFreeINTEL),
    function!(shared::clMemFreeINTEL),
    function!(shared::clSharedMemAllocINTEL),
    function!(platform::clGetPlatformIDs as clIcdGetPlatformIDsKHR),
    function!(program::clCreateProgramWithIL as clCreateProgramWithILKHR),
    function!(queue::clCreateCommandQueueWithProperties as clCreateCommandQueueWithPropertiesKHR),
    function!(
        kernel_info::clGetKernelSuggestedLocalWorkSize as clGetKernelSuggestedLocalWorkSizeKHR
    ),
];

/// The slots of `clGetPlatformIDs` and `clUnloadCompiler`, which no loader calls.
const TAGGED_SLOTS: [usize; 2] = [0, 31];

/// `CL_ICD2_TAG_KHR`: it invites a loader to keep a table of its own.
const ICD2_TAG: usize = 0x4F50_454E_434C_3331;

pub static DISPATCH: [Address; SLOTS.len()] = {
    let mut table = [Address(std::ptr::without_provenance(ICD2_TAG)); SLOTS.len()];
    let mut slot = 0;
    while slot < SLOTS.len() {
        if slot != TAGGED_SLOTS[0] && slot != TAGGED_SLOTS[1] {
            table[slot] = SLOTS[slot].1;
        }
        slot += 1;
    }
    table
};

/// The address of the function called `name`, or 0.
pub fn any_function(name: &[u8]) -> u64 {
    let mut functions = SLOTS.iter().chain(EXTENSIONS);
    let found = functions.find(|(known, _)| !name.is_empty() && known.as_bytes() == name);
    found.map_or(0, |(_, address)| address.0 as u64)
}

/// ocl-icd looks `clGetPlatformInfo` up as if it were an extension's.
pub fn extension_function(name: &[u8]) -> u64 {
    let is_offered =
        name.ends_with(b"KHR") || name.ends_with(b"INTEL") || name == b"clGetPlatformInfo";
    if is_offered { any_function(name) } else { 0 }
}
