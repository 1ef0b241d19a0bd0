//! A kernel's code on the GPU, and its launches.

use crate::WARP;
use crate::context::Current;
use crate::program::Module;
use crate::tuning::{GRAPH_PRIVATE_BYTES, MUCH_PRIVATE_BYTES};
use sorrel_libcuda::{FunctionAttribute, Handle, KernelNode, Status};
use sorrel_protocol::abi::{CUDA_MAX_BLOCKS as MAX_BLOCKS, gpu_local_start, gpu_symbol};
use sorrel_protocol::metadata::{self, Executable, PrintfSite};
use sorrel_protocol::target::Generator;
use sorrel_runtime::Result;
use sorrel_runtime::device::gpu::{GpuCode, GpuKernel, Grid, grids};
use sorrel_runtime::device::{DeviceAddress, KernelLimits, Launch};
use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The shared memory that a kernel may have without asking.
const PLAIN_SHARED_BYTES: u64 = 48 << 10;

pub type Kernel = GpuKernel<Code>;

/// One compiled form of a kernel.
pub struct Code {
    module: Arc<Module>,
    function: Handle,
    /// No other code ever has this number, while a handle may be used again.
    serial: u64,
    pub name: Arc<str>,
    limits: KernelLimits,
    /// Present if the kernel prints.
    pub printf_sites: Option<Vec<PrintfSite>>,
}

/// All that the driver is told about one grid.
#[derive(Clone, PartialEq, Eq)]
pub struct Dispatch {
    pub shape: Shape,
    grid: Grid,
    arguments: Vec<u8>,
}

/// What decides whether the driver accepts a dispatch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    code: u64,
    threads: [u32; 3],
    shared_bytes: u32,
}

impl GpuCode for Code {
    fn limits(&self) -> KernelLimits {
        self.limits
    }
}

impl Code {
    /// `module` is the loaded code of `executable`, whose kernel number `index` is `kernel`.
    pub fn new(
        module: Arc<Module>,
        executable: &Executable,
        kernel: &metadata::Kernel,
        index: usize,
    ) -> Result<Self> {
        static LOADED: AtomicU64 = AtomicU64::new(0);
        let serial = LOADED.fetch_add(1, Ordering::Relaxed);
        let symbol = CString::new(gpu_symbol(index, &kernel.name)).unwrap_or_default();
        let cuda = module.context.enter()?;
        let action = &format!("loading kernel '{}'", kernel.name);
        // SAFETY: `fetch` passes a valid place, the module is alive, and the name is a C string.
        let function = cuda.fetch(action, |function| unsafe {
            (cuda.function)(function, module.handle, symbol.as_ptr())
        })?;
        let attribute = |name| {
            // SAFETY: `fetch` passes a valid place, and the function is alive.
            cuda.fetch(action, |value| unsafe { (cuda.function_attribute)(value, name, function) })
        };
        let limits = KernelLimits {
            max_group_size: attribute(FunctionAttribute::MaxThreadsPerBlock)? as u64,
            preferred_group_multiple: WARP,
            private_bytes: attribute(FunctionAttribute::LocalBytes)? as u64,
        };
        if has_much_private_memory(limits) {
            module.context.stack_limit.add_user();
        }
        drop(cuda);
        let printf_sites = kernel.uses_printf.then(|| executable.printf_sites.clone());
        Ok(Self {
            module,
            function,
            serial,
            name: kernel.name.as_str().into(),
            limits,
            printf_sites,
        })
    }

    /// The grids of a launch that has a local size.
    pub fn dispatches<'a>(
        &self,
        launch: &'a Launch,
        printf: Option<DeviceAddress>,
    ) -> impl Iterator<Item = Dispatch> + use<'a> {
        let start = if launch.local_bytes > 0 { self.local_start() } else { 0 };
        let (code, shared_bytes) = (self.serial, (start + launch.local_bytes) as u32);
        let grids = grids(launch.range, launch.range.local.unwrap_or([1; 3]), MAX_BLOCKS, printf);
        grids.map(move |grid| Dispatch {
            shape: Shape { code, threads: grid.group_size, shared_bytes },
            grid,
            arguments: launch.arguments.to_vec(),
        })
    }

    fn local_start(&self) -> u64 {
        match self.module.device.target.generator {
            Generator::Cuda { sm } => gpu_local_start(sm),
            _ => 0,
        }
    }

    /// Shows `call` the dispatch as the driver takes it, with the parameters of [`GpuLaunch`].
    ///
    /// [`GpuLaunch`]: sorrel_protocol::abi::GpuLaunch
    pub fn describe<T>(&self, dispatch: &Dispatch, call: impl FnOnce(&KernelNode) -> T) -> T {
        let Dispatch { shape, grid, arguments } = dispatch;
        let parameters = [std::ptr::from_ref(&grid.launch).cast(), arguments.as_ptr()];
        call(&KernelNode {
            function: self.function,
            blocks: grid.groups,
            threads: shape.threads,
            shared_bytes: shape.shared_bytes,
            parameters: parameters.as_ptr(),
            extra: 0,
        })
    }

    /// # Safety
    ///
    /// This code made the dispatch, whose addresses are valid until it has run.
    pub unsafe fn launch(
        &self,
        cuda: &Current,
        stream: Handle,
        dispatch: &Dispatch,
    ) -> Result<(), Status> {
        if u64::from(dispatch.shape.shared_bytes) > PLAIN_SHARED_BYTES {
            let most = (self.local_start() + self.module.device.local_memory_bytes) as i32;
            let attribute = FunctionAttribute::MaxDynamicSharedBytes;
            // SAFETY: the function is alive.
            unsafe { (cuda.set_function_attribute)(self.function, attribute, most) }.result()?;
        }
        let start = || {
            self.describe(dispatch, |node| {
                let &KernelNode { function, blocks: [x, y, z], threads: [u, v, w], .. } = node;
                let (shared, parameters) = (node.shared_bytes, node.parameters);
                // SAFETY: as the caller promises, and the parameters are copied.
                unsafe { (cuda.launch)(function, x, y, z, u, v, w, shared, stream, parameters, 0) }
            })
        };
        match has_much_private_memory(self.limits) {
            true => self.module.context.stack_limit.watch(cuda, start).result(),
            false => start().result(),
        }
    }
}

pub fn suits_a_graph(limits: KernelLimits) -> bool {
    limits.private_bytes <= GRAPH_PRIVATE_BYTES
}

/// Whether code is a user of the [`crate::stack::StackLimit`].
fn has_much_private_memory(limits: KernelLimits) -> bool {
    limits.private_bytes >= MUCH_PRIVATE_BYTES
}

impl Drop for Code {
    fn drop(&mut self) {
        if has_much_private_memory(self.limits)
            && let Ok(cuda) = self.module.context.enter()
        {
            self.module.context.stack_limit.remove_user(&cuda);
        }
    }
}
