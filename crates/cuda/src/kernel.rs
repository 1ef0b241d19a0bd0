//! A kernel's code on the GPU, and its launches.

use crate::WARP;
use crate::context::Current;
use crate::program::Module;
use crate::tuning::MUCH_PRIVATE_BYTES;
use sorrel_libcuda::{FunctionAttribute, Handle, Status};
use sorrel_protocol::abi::{CUDA_MAX_BLOCKS as MAX_BLOCKS, gpu_local_start, gpu_symbol};
use sorrel_protocol::metadata::{self, Executable, PrintfSite};
use sorrel_protocol::target::Generator;
use sorrel_runtime::Result;
use sorrel_runtime::device::gpu::{GpuCode, GpuKernel, grids};
use sorrel_runtime::device::{DeviceAddress, KernelLimits, Launch};
use std::ffi::CString;
use std::sync::Arc;

/// The shared memory that a kernel may have without asking.
const PLAIN_SHARED_BYTES: u64 = 48 << 10;

pub type Kernel = GpuKernel<Code>;

/// One compiled form of a kernel.
pub struct Code {
    module: Arc<Module>,
    function: Handle,
    pub name: Arc<str>,
    limits: KernelLimits,
    /// Present if the kernel prints.
    pub printf_sites: Option<Vec<PrintfSite>>,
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
        Ok(Self { module, function, name: kernel.name.as_str().into(), limits, printf_sites })
    }

    /// # Safety
    ///
    /// The launch has a local size. Its addresses, and `printf` if the kernel prints, are valid
    /// until it has run.
    pub unsafe fn launch(
        &self,
        cuda: &Current,
        stream: Handle,
        launch: &Launch,
        printf: Option<DeviceAddress>,
    ) -> Result<(), Status> {
        let start = match self.module.device.target.generator {
            Generator::Cuda { sm } if launch.local_bytes > 0 => gpu_local_start(sm),
            _ => 0,
        };
        let shared_bytes = start + launch.local_bytes;
        if shared_bytes > PLAIN_SHARED_BYTES {
            let most = (start + self.module.device.local_memory_bytes) as i32;
            // SAFETY: the function is alive.
            unsafe {
                (cuda.set_function_attribute)(
                    self.function,
                    FunctionAttribute::MaxDynamicSharedBytes,
                    most,
                )
            }
            .result()?;
        }
        grids(launch.range, launch.range.local.unwrap_or([1; 3]), MAX_BLOCKS, printf).try_for_each(
            |grid| {
                let parameters =
                    [std::ptr::from_ref(&grid.launch).cast(), launch.arguments.as_ptr()];
                let ([bx, by, bz], [tx, ty, tz]) = (grid.groups, grid.group_size);
                let (shared, parameters) = (shared_bytes as u32, parameters.as_ptr());
                // SAFETY: these are the parameters that `GpuLaunch` describes, and they are copied.
                unsafe {
                    (cuda.launch)(
                        self.function,
                        bx,
                        by,
                        bz,
                        tx,
                        ty,
                        tz,
                        shared,
                        stream,
                        parameters,
                        0,
                    )
                }
                .result()
            },
        )
    }
}

/// Whether code is a user of the [`crate::stack::StackLimit`].
pub fn has_much_private_memory(limits: KernelLimits) -> bool {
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
