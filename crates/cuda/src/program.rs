//! A program's module on the GPU, and its kernels.

use crate::context::{Context, Current};
use crate::{WARP, grid};
use sorrel_build::abi::gpu_symbol;
use sorrel_build::job::Product;
use sorrel_build::metadata::PrintfSite;
use sorrel_libcuda::{FunctionAttribute, Handle, JitOption, Status};
use sorrel_runtime::device::{
    KernelLimits, Launch, LoadedKernel, LoadedProgram, NdRange, Properties, fit_local_size,
};
use sorrel_runtime::{Result, error};
use std::ffi::{CStr, CString};
use std::sync::Arc;

/// The largest group that we choose. It fills a multiprocessor at any register count.
const CHOSEN_GROUP: u64 = 256;
/// The shared memory that a kernel may have without asking.
const PLAIN_SHARED_BYTES: u64 = 48 << 10;

pub struct Program(Arc<Module>);

struct Module {
    context: Arc<Context>,
    handle: Handle,
    product: Arc<Product>,
    multiprocessors: u64,
    max_local_size: [u64; 3],
    local_memory_bytes: u64,
}

pub struct Kernel {
    module: Arc<Module>,
    function: Handle,
    pub name: Arc<str>,
    limits: KernelLimits,
    required_local_size: Option<[u64; 3]>,
    uniform_groups: bool,
    uses_printf: bool,
}

impl Program {
    pub fn load(
        context: &Arc<Context>,
        device: &Properties,
        product: &Arc<Product>,
    ) -> Result<Self> {
        let missing = || error!(InvalidProgramExecutable, "the program has no machine code");
        // The code is a cubin, or PTX if it was made where there was no driver to compile it.
        let code = [&product.executable.as_ref().ok_or_else(missing)?.code[..], &[0]].concat();
        let cuda = context.enter()?;
        let (mut handle, mut log) = (Handle::default(), [0u8; 1024]);
        let options = [JitOption::ErrorLog, JitOption::ErrorLogBytes];
        let mut values = [log.as_mut_ptr() as usize, log.len() - 1];
        // SAFETY: the code ends in a zero byte, and each option has its value.
        let status = unsafe {
            (cuda.load_module)(&mut handle, code.as_ptr(), 2, options.as_ptr(), values.as_mut_ptr())
        };
        if status != Status::SUCCESS {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            let error = context.error(status, "loading the program");
            return Err(error!(OutOfResources, "{}", format!("{error}\n{log}").trim_end()));
        }
        Ok(Self(Arc::new(Module {
            context: context.clone(),
            handle,
            product: product.clone(),
            multiprocessors: device.compute_units.into(),
            max_local_size: device.max_local_size,
            local_memory_bytes: device.local_memory_bytes,
        })))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if let Ok(cuda) = self.context.enter() {
            // SAFETY: the module is ours, and its kernels, which keep it alive, are gone.
            unsafe { (cuda.unload_module)(self.handle) };
        }
    }
}

impl LoadedProgram for Program {
    fn kernel(&self, index: usize) -> Result<Arc<dyn LoadedKernel>> {
        let module = &self.0;
        let missing = || error!(InvalidKernelName, "the program has no kernel number {index}");
        let executable = module.product.executable.as_ref();
        let kernel = executable.and_then(|code| code.kernels.get(index)).ok_or_else(missing)?;
        let symbol = CString::new(gpu_symbol(index, &kernel.name)).map_err(|_| missing())?;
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
        Ok(Arc::new(Kernel {
            module: module.clone(),
            function,
            name: kernel.name.as_str().into(),
            limits,
            required_local_size: kernel.required_local_size,
            uniform_groups: kernel.uniform_groups,
            uses_printf: kernel.uses_printf,
        }))
    }
}

impl Kernel {
    /// Present if the kernel prints.
    pub fn printf_sites(&self) -> Option<&[PrintfSite]> {
        let executable = self.module.product.executable.as_ref();
        executable.filter(|_| self.uses_printf).map(|executable| &executable.printf_sites[..])
    }

    /// # Safety
    ///
    /// The launch's addresses, and `printf` if the kernel prints, are valid until it has run.
    pub unsafe fn launch(
        &self,
        cuda: &Current,
        stream: Handle,
        launch: &Launch,
        printf: u64,
    ) -> Result<(), Status> {
        if launch.local_bytes > PLAIN_SHARED_BYTES {
            let (name, most) =
                (FunctionAttribute::MaxDynamicSharedBytes, self.module.local_memory_bytes);
            // SAFETY: the function is alive.
            unsafe { (cuda.set_function_attribute)(self.function, name, most as i32) }.result()?;
        }
        let local = launch.range.local.unwrap_or_else(|| self.suggest_local_size(launch.range));
        grid::grids(launch.range, local, printf).try_for_each(|grid| {
            let parameters = [std::ptr::from_ref(&grid.launch).cast(), launch.arguments.as_ptr()];
            let ([bx, by, bz], [tx, ty, tz]) = (grid.blocks, grid.threads);
            let (shared, parameters) = (launch.local_bytes as u32, parameters.as_ptr());
            // SAFETY: these are the parameters that `GpuLaunch` describes, and they are copied.
            unsafe {
                (cuda.launch)(self.function, bx, by, bz, tx, ty, tz, shared, stream, parameters, 0)
            }
            .result()
        })
    }
}

impl LoadedKernel for Kernel {
    fn limits(&self) -> KernelLimits {
        self.limits
    }

    fn suggest_local_size(&self, range: &NdRange) -> [u64; 3] {
        self.required_local_size.unwrap_or_else(|| {
            let items = range.global.into_iter().fold(1, u64::saturating_mul);
            let room = (items / self.module.multiprocessors).clamp(WARP, CHOSEN_GROUP);
            let room = room.min(self.limits.max_group_size);
            fit_local_size(
                range.global,
                room,
                [WARP, 1, 1],
                self.module.max_local_size,
                !self.uniform_groups,
            )
        })
    }
}
