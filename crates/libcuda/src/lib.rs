//! NVIDIA's libraries, opened at run time: as much of the driver API (`cuda.h`) as the GPU device
//! uses, and the PTX compiler. Both come with the display driver, so no toolkit is needed.

pub mod external;
mod ptx;
mod texture;

pub use ptx::{PtxCompiler, Refusal};
pub use texture::{AddressMode, ChannelType, TextureMemory, TextureSampling};

use libloading::Library;
use sorrel_sys::sync::LazyLock;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::mem::ManuallyDrop;

/// CUDA 11.8, whose driver reads the PTX that we write for every GPU up to `sm_90`.
const OLDEST_VERSION: c_int = 11_080;

/// A `CUresult`.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(pub c_uint);

/// A context, stream, event, module, function, graph or memory pool.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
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

/// `CUDA_KERNEL_NODE_PARAMS`, in the version of CUDA 11.
#[repr(C)]
pub struct KernelNode {
    pub function: Handle,
    pub blocks: [c_uint; 3],
    pub threads: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub parameters: *const *const u8,
    pub extra: usize,
}

/// `CUmemPoolProps`.
#[repr(C)]
pub struct PoolProperties {
    allocation_type: c_uint,
    handle_types: c_uint,
    location_type: c_uint,
    device: c_int,
    reserved: [usize; 9],
}

impl PoolProperties {
    /// A pool of this device's own memory, which no other process shares.
    pub fn on(device: c_int) -> Self {
        const PINNED: c_uint = 1;
        const DEVICE: c_uint = 1;
        let (handle_types, reserved) = (0, [0; 9]);
        Self { allocation_type: PINNED, handle_types, location_type: DEVICE, device, reserved }
    }
}

/// Why one of NVIDIA's libraries cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("NVIDIA's driver cannot be loaded: {0}")]
    Missing(#[from] libloading::Error),
    #[error("NVIDIA's driver is broken or too old: it lacks {0:?}")]
    Incomplete(&'static CStr),
    #[error("NVIDIA's driver is too old: it has CUDA {}.{}, not 11.8", .0 / 1000, .0 % 1000 / 10)]
    TooOld(c_int),
    #[error("NVIDIA's driver does not start: {0}")]
    Failed(String),
}

/// Values of `CUdevice_attribute`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum DeviceAttribute {
    MaxBlockX = 2,
    MaxBlockY = 3,
    MaxBlockZ = 4,
    MaxSharedBytes = 8,
    MaxRegistersPerBlock = 12,
    ClockKilohertz = 13,
    TextureAlignment = 14,
    Multiprocessors = 16,
    KernelTimeout = 17,
    Integrated = 18,
    EccEnabled = 32,
    PciBus = 33,
    PciDevice = 34,
    L2Bytes = 38,
    CopyEngines = 40,
    PciDomain = 50,
    TexturePitchAlignment = 51,
    MaxTextureRun = 69,
    MaxTexturePitch = 72,
    Major = 75,
    Minor = 76,
    ConcurrentManaged = 89,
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
    MaxRegisters = 0,
    ErrorLog = 5,
    ErrorLogBytes = 6,
    OptimisationLevel = 7,
}

impl JitOption {
    /// The options and values that stand for `ptxas --maxrregcount` and `--opt-level`.
    pub fn tuning(max_registers: Option<u32>, level: Option<u32>) -> Vec<(Self, usize)> {
        // The highest level is 3 for `ptxas`, and 4 here.
        let level = level.filter(|&it| it < 3).unwrap_or(4);
        let registers = max_registers.map(|count| (Self::MaxRegisters, count as usize));
        [(Self::OptimisationLevel, level as usize)].into_iter().chain(registers).collect()
    }
}

pub const POINTER_MEMORY_TYPE: c_uint = 2;
pub const MEMORY_HOST: c_uint = 1;
pub const MEMORY_UNIFIED: c_uint = 4;
pub const HOST_PORTABLE_AND_MAPPED: c_uint = 3;
pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const EVENT_DISABLE_TIMING: c_uint = 2;
pub const CAPTURE_RELAXED: c_uint = 2;
pub const POOL_RELEASE_THRESHOLD: c_uint = 4;
pub const ATTACH_GLOBAL: c_uint = 1;
pub const ADVICE_PREFERRED_LOCATION: c_uint = 3;
pub const ADVICE_ACCESSED_BY: c_uint = 5;
/// `CU_DEVICE_CPU`.
pub const HOST_DEVICE: c_int = -1;
pub const LIMIT_STACK_BYTES: c_uint = 0;

/// Defines a struct of a library's functions, each of which returns a [`Status`].
macro_rules! functions {
    (
        $(#[$doc:meta])* $visibility:vis struct $name:ident;
        $($field:ident = $symbol:literal ($($parameter:ty),*);)*
    ) => {
        $(#[$doc])*
        $visibility struct $name {
            $($visibility $field: unsafe extern "C" fn($($parameter),*) -> $crate::Status,)*
        }

        impl $name {
            /// `library` is never closed.
            pub(crate) fn resolve(library: &libloading::Library) -> Result<Self, $crate::Unavailable> {
                Ok(Self {
                    // SAFETY: the symbol has this signature in NVIDIA's header.
                    $($field: *unsafe { library.get($symbol.to_bytes_with_nul()) }
                        .map_err(|_| $crate::Unavailable::Incomplete($symbol))?,)*
                })
            }
        }
    };
}
use functions;

functions! {
    /// The entry points that every driver must have. Each has the contract that `cuda.h` gives it.
    pub struct Core;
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
    create_texture = c"cuTexObjectCreate"(*mut u64, *const TextureMemory, *const TextureSampling, usize);
    destroy_texture = c"cuTexObjectDestroy"(u64);
    load_module = c"cuModuleLoadDataEx"(*mut Handle, *const u8, c_uint, *const JitOption, *mut usize);
    unload_module = c"cuModuleUnload"(Handle);
    function = c"cuModuleGetFunction"(*mut Handle, Handle, *const c_char);
    variable = c"cuModuleGetGlobal_v2"(*mut u64, *mut u64, Handle, *const c_char);
    function_attribute = c"cuFuncGetAttribute"(*mut c_int, FunctionAttribute, Handle);
    set_function_attribute = c"cuFuncSetAttribute"(Handle, FunctionAttribute, c_int);
    launch = c"cuLaunchKernel"(
        Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *const *const u8, usize
    );
    create_stream = c"cuStreamCreate"(*mut Handle, c_uint);
    destroy_stream = c"cuStreamDestroy_v2"(Handle);
    stream_wait = c"cuStreamWaitEvent"(Handle, Handle, c_uint);
    wait_for_stream = c"cuStreamSynchronize"(Handle);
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
}

functions! {
    /// The stream-ordered allocator.
    pub struct Pools;
    create = c"cuMemPoolCreate"(*mut Handle, *const PoolProperties);
    set_attribute = c"cuMemPoolSetAttribute"(Handle, c_uint, *const u64);
    allocate = c"cuMemAllocFromPoolAsync"(*mut u64, u64, Handle, Handle);
    free = c"cuMemFreeAsync"(u64, Handle);
}

functions! {
    /// Graphs that are built node by node, and changed between their launches.
    pub struct Graphs;
    create = c"cuGraphCreate"(*mut Handle, c_uint);
    add_kernel = c"cuGraphAddKernelNode"(*mut Handle, Handle, *const Handle, usize, *const KernelNode);
    update_kernel = c"cuGraphExecKernelNodeSetParams"(Handle, Handle, *const KernelNode);
}

functions! {
    /// Memory that moves between the host and a GPU, in the calls' versions of CUDA 11.
    pub struct ManagedMemory;
    free_memory = c"cuMemGetInfo_v2"(*mut u64, *mut u64);
    allocate = c"cuMemAllocManaged"(*mut u64, u64, c_uint);
    advise = c"cuMemAdvise"(u64, u64, c_uint, c_int);
    prefetch = c"cuMemPrefetchAsync"(u64, u64, c_int, Handle);
}

functions! {
    /// How a thread's calls are treated while some stream is being captured.
    pub struct CaptureMode;
    exchange = c"cuThreadExchangeStreamCaptureMode"(*mut c_uint);
}

functions! {
    /// A number that a context keeps until it is reset. It came with CUDA 12.
    pub struct ContextIds;
    get = c"cuCtxGetId"(Handle, *mut u64);
}

/// The initialised driver. Sorrel does without each group of functions that it lacks.
pub struct Driver {
    core: Core,
    version: c_int,
    pub pools: Option<Pools>,
    pub graphs: Option<Graphs>,
    pub managed: Option<ManagedMemory>,
    pub capture_mode: Option<CaptureMode>,
    pub context_ids: Option<ContextIds>,
    pub external: Option<external::External>,
}

impl std::ops::Deref for Driver {
    type Target = Core;

    fn deref(&self) -> &Core {
        &self.core
    }
}

/// Opens a library for the rest of the process's life.
fn open_library(name: &str) -> Result<ManuallyDrop<Library>, Unavailable> {
    // SAFETY: NVIDIA's libraries may be loaded into any process.
    Ok(ManuallyDrop::new(unsafe { Library::new(name) }?))
}

/// Names a version of CUDA, such as 12090 for 12.9.
fn identity(version: c_int) -> String {
    format!("CUDA {version}")
}

impl Driver {
    pub fn get() -> Result<&'static Self, &'static Unavailable> {
        static DRIVER: LazyLock<Result<Driver, Unavailable>> = LazyLock::new(Driver::open);
        DRIVER.as_ref()
    }

    fn open() -> Result<Self, Unavailable> {
        let library = open_library("libcuda.so.1")?;
        let core = Core::resolve(&library)?;
        // SAFETY: `fetch` passes a valid place.
        let version = fetch(|version| unsafe { (core.version)(version) }).unwrap_or(0);
        if version < OLDEST_VERSION {
            return Err(Unavailable::TooOld(version));
        }
        let driver = Self {
            core,
            version,
            pools: Pools::resolve(&library).ok(),
            graphs: Graphs::resolve(&library).ok(),
            managed: ManagedMemory::resolve(&library).ok(),
            capture_mode: CaptureMode::resolve(&library).ok(),
            context_ids: ContextIds::resolve(&library).ok(),
            external: external::External::resolve(&library).ok(),
        };
        // SAFETY: `cuInit` takes no flags.
        match unsafe { (driver.init)(0) } {
            Status::SUCCESS => Ok(driver),
            status => Err(Unavailable::Failed(driver.describe(status))),
        }
    }

    /// The version of CUDA that the driver implements, which decides the cubins that it takes.
    pub fn identity(&self) -> String {
        identity(self.version)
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
    /// The driver's own exit handler has run.
    pub const DEINITIALIZED: Self = Self(4);
    pub const NOT_FOUND: Self = Self(500);
    pub const NOT_READY: Self = Self(600);
    pub const CONTEXT_IS_DESTROYED: Self = Self(709);

    pub fn result(self) -> Result<(), Self> {
        if self == Self::SUCCESS { Ok(()) } else { Err(self) }
    }

    /// Whether a module is damaged, or was made for another driver or GPU.
    pub fn is_foreign_code(self) -> bool {
        matches!(self.0, 200 | 209 | 300)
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
