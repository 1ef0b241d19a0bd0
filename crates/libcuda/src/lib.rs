//! NVIDIA's driver API, opened at run time: as much of `cuda.h` as the GPU device and the
//! compiler use. It comes with the display driver, so no toolkit is needed.

use libloading::Library;
use sorrel_sys::sync::LazyLock;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

/// CUDA 11.8, whose driver reads the PTX that we write for every GPU up to `sm_90`.
const OLDEST_VERSION: c_int = 11_080;

/// A `CUresult`.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(pub c_uint);

/// A context, stream, event, module, function, graph or link state.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Handle(pub usize);

/// One side of a [`Copy3d`].
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct CopySide {
    pub origin_and_level: [usize; 4],
    pub memory_type: c_uint,
    pub host: u64,
    pub device: u64,
    pub array_and_reserved: [usize; 2],
    pub pitch: u64,
    pub height: u64,
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Copy3d {
    pub from: CopySide,
    pub to: CopySide,
    pub extent: [u64; 3],
}

/// Values of `CUdevice_attribute`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum DeviceAttribute {
    MaxBlockX = 2,
    MaxBlockY = 3,
    MaxBlockZ = 4,
    ClockKilohertz = 13,
    Multiprocessors = 16,
    EccEnabled = 32,
    L2Bytes = 38,
    Major = 75,
    Minor = 76,
    MaxSharedBytesOptIn = 97,
}

/// Values of `CUfunction_attribute`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum FunctionAttribute {
    MaxThreadsPerBlock = 0,
    LocalBytes = 3,
    MaxDynamicSharedBytes = 8,
}

/// Values of `CUjit_option`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum JitOption {
    ErrorLog = 5,
    ErrorLogBytes = 6,
    OptimisationLevel = 7,
}

pub const POINTER_MEMORY_TYPE: c_uint = 2;
pub const MEMORY_HOST: c_uint = 1;
pub const MEMORY_UNIFIED: c_uint = 4;
pub const HOST_PORTABLE_AND_MAPPED: c_uint = 3;
pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const EVENT_DISABLE_TIMING: c_uint = 2;
pub const CAPTURE_RELAXED: c_uint = 2;
pub const INPUT_PTX: c_uint = 1;
pub const LIMIT_STACK_BYTES: c_uint = 0;

macro_rules! functions {
    ($($field:ident = $symbol:literal ($($parameter:ty),*);)*) => {
        /// The driver's entry points. Each has the contract that `cuda.h` gives it.
        pub struct Driver {
            $(pub $field: unsafe extern "C" fn($($parameter),*) -> Status,)*
        }

        impl Driver {
            fn resolve(library: &Library) -> Result<Self, String> {
                Ok(Self {
                    // SAFETY: the symbol has this signature in `cuda.h`.
                    $($field: unsafe {
                        std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($parameter),*) -> Status>(
                            symbol(library, $symbol)?,
                        )
                    },)*
                })
            }
        }
    };
}

functions! {
    init = c"cuInit"(c_uint);
    version = c"cuDriverGetVersion"(*mut c_int);
    error_text = c"cuGetErrorString"(Status, *mut *const c_char);
    device_count = c"cuDeviceGetCount"(*mut c_int);
    device = c"cuDeviceGet"(*mut c_int, c_int);
    device_name = c"cuDeviceGetName"(*mut u8, c_int, c_int);
    device_uuid = c"cuDeviceGetUuid_v2"(*mut [u8; 16], c_int);
    device_memory = c"cuDeviceTotalMem_v2"(*mut u64, c_int);
    device_attribute = c"cuDeviceGetAttribute"(*mut c_int, DeviceAttribute, c_int);
    retain_context = c"cuDevicePrimaryCtxRetain"(*mut Handle, c_int);
    push_context = c"cuCtxPushCurrent_v2"(Handle);
    pop_context = c"cuCtxPopCurrent_v2"(*mut Handle);
    limit = c"cuCtxGetLimit"(*mut usize, c_uint);
    set_limit = c"cuCtxSetLimit"(c_uint, usize);
    allocate = c"cuMemAlloc_v2"(*mut u64, u64);
    free = c"cuMemFree_v2"(u64);
    allocate_host = c"cuMemHostAlloc"(*mut u64, u64, c_uint);
    free_host = c"cuMemFreeHost"(u64);
    pointer_attribute = c"cuPointerGetAttribute"(*mut c_uint, c_uint, u64);
    copy = c"cuMemcpyAsync"(u64, u64, u64, Handle);
    copy_3d = c"cuMemcpy3DAsync_v2"(*const Copy3d, Handle);
    set_8 = c"cuMemsetD8Async"(u64, u8, u64, Handle);
    set_16 = c"cuMemsetD16Async"(u64, u16, u64, Handle);
    set_32 = c"cuMemsetD32Async"(u64, u32, u64, Handle);
    load_module = c"cuModuleLoadDataEx"(*mut Handle, *const u8, c_uint, *const JitOption, *mut usize);
    unload_module = c"cuModuleUnload"(Handle);
    function = c"cuModuleGetFunction"(*mut Handle, Handle, *const c_char);
    function_attribute = c"cuFuncGetAttribute"(*mut c_int, FunctionAttribute, Handle);
    set_function_attribute = c"cuFuncSetAttribute"(Handle, FunctionAttribute, c_int);
    launch = c"cuLaunchKernel"(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *const *const u8, usize
    );
    create_stream = c"cuStreamCreate"(*mut Handle, c_uint);
    destroy_stream = c"cuStreamDestroy_v2"(Handle);
    stream_wait = c"cuStreamWaitEvent"(Handle, Handle, c_uint);
    query_stream = c"cuStreamQuery"(Handle);
    write_value = c"cuStreamWriteValue64_v2"(Handle, u64, u64, c_uint);
    create_event = c"cuEventCreate"(*mut Handle, c_uint);
    record_event = c"cuEventRecord"(Handle, Handle);
    query_event = c"cuEventQuery"(Handle);
    elapsed = c"cuEventElapsedTime"(*mut f32, Handle, Handle);
    begin_capture = c"cuStreamBeginCapture_v2"(Handle, c_uint);
    end_capture = c"cuStreamEndCapture"(Handle, *mut Handle);
    instantiate_graph = c"cuGraphInstantiateWithFlags"(*mut Handle, Handle, u64);
    destroy_graph = c"cuGraphDestroy"(Handle);
    launch_graph = c"cuGraphLaunch"(Handle, Handle);
    destroy_graph_instance = c"cuGraphExecDestroy"(Handle);
    create_link = c"cuLinkCreate_v2"(c_uint, *const JitOption, *mut usize, *mut Handle);
    add_to_link = c"cuLinkAddData_v2"(Handle, c_uint, *const u8, usize, *const c_char, c_uint, usize, usize);
    complete_link = c"cuLinkComplete"(Handle, *mut *const u8, *mut usize);
    destroy_link = c"cuLinkDestroy"(Handle);
}

fn symbol(library: &Library, name: &CStr) -> Result<*mut c_void, String> {
    // SAFETY: only the symbol's address is read, and the library is never closed.
    let address = unsafe { library.get::<*mut c_void>(name.to_bytes_with_nul()) };
    let too_old = || format!("NVIDIA's driver is broken or too old: it lacks {name:?}");
    address.map(|address| *address).ok().filter(|address| !address.is_null()).ok_or_else(too_old)
}

impl Driver {
    /// The initialised driver, or a sentence that says why there is none.
    pub fn get() -> Result<&'static Self, &'static str> {
        static DRIVER: LazyLock<Result<Driver, String>> = LazyLock::new(Driver::open);
        DRIVER.as_ref().map_err(String::as_str)
    }

    fn open() -> Result<Self, String> {
        // SAFETY: NVIDIA's library may be loaded into any process.
        let library = unsafe { Library::new("libcuda.so.1") }
            .map_err(|why| format!("NVIDIA's driver cannot be loaded: {why}"))?;
        let driver = Self::resolve(&std::mem::ManuallyDrop::new(library))?;
        let mut version = 0;
        // SAFETY: the version goes to a local, and `cuInit` takes no flags.
        let status = unsafe {
            (driver.version)(&mut version);
            if version < OLDEST_VERSION {
                let (major, minor) = (version / 1000, version % 1000 / 10);
                return Err(format!(
                    "NVIDIA's driver is too old: it has CUDA {major}.{minor}, not 11.8"
                ));
            }
            (driver.init)(0)
        };
        match status {
            Status::SUCCESS => Ok(driver),
            _ => Err(format!("NVIDIA's driver does not start: {}", driver.describe(status))),
        }
    }

    /// The version of CUDA that the driver implements, which decides the cubins that it takes.
    pub fn identity(&self) -> String {
        // SAFETY: `fetch` passes a valid place.
        let version = fetch(|version| unsafe { (self.version)(version) }).unwrap_or(0);
        format!("CUDA {version}")
    }

    /// The driver's words for a status, and its number.
    pub fn describe(&self, status: Status) -> String {
        let mut text = std::ptr::null();
        // SAFETY: the driver leaves null, or a C string that lives for ever.
        let words = unsafe {
            (self.error_text)(status, &mut text);
            if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
        };
        format!("{} (CUDA error {})", words.to_string_lossy(), status.0)
    }

    /// The devices that answer.
    pub fn devices(&self) -> Vec<c_int> {
        let mut count = 0;
        // SAFETY: the count goes to a local.
        unsafe { (self.device_count)(&mut count) };
        let device = |ordinal| {
            // SAFETY: `fetch` passes a valid place.
            fetch(|device| unsafe { (self.device)(device, ordinal) }).ok()
        };
        (0..count).filter_map(device).collect()
    }

    pub fn attribute(&self, device: c_int, attribute: DeviceAttribute) -> Result<u32, Status> {
        // SAFETY: `fetch` passes a valid place.
        fetch(|value| unsafe { (self.device_attribute)(value, attribute, device) })
            .map(|value| value as u32)
    }

    /// The compute capability, such as 90 for `sm_90`.
    pub fn architecture(&self, device: c_int) -> Result<u32, Status> {
        let major = self.attribute(device, DeviceAttribute::Major)?;
        Ok(major * 10 + self.attribute(device, DeviceAttribute::Minor)?)
    }
}

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const NOT_READY: Self = Self(600);

    pub fn result(self) -> Result<(), Self> {
        if self == Self::SUCCESS { Ok(()) } else { Err(self) }
    }

    /// Whether a kernel did something after which its context can never be used again.
    pub fn is_fault(self) -> bool {
        matches!(self.0, 700 | 702 | 710 | 714..=719)
    }
}

/// Makes a call that returns a value through a pointer.
pub fn fetch<T: Default>(call: impl FnOnce(*mut T) -> Status) -> Result<T, Status> {
    let mut value = T::default();
    call(&mut value).result().map(|()| value)
}
