//! A program's module on the GPU.

use crate::context::Context;
use crate::kernel::{Code, Kernel};
use sorrel_libcuda::{Handle, JitOption, Status};
use sorrel_protocol::job::Product;
use sorrel_protocol::metadata::Executable;
use sorrel_protocol::options::Options;
use sorrel_runtime::device::{LoadedKernel, LoadedProgram, Properties};
use sorrel_runtime::specialise::{Recipe, Specialiser};
use sorrel_runtime::{Result, error};
use std::ffi::CStr;
use std::sync::Arc;

pub struct Program {
    module: Arc<Module>,
    product: Arc<Product>,
    options: Options,
}

pub struct Module {
    pub context: Arc<Context>,
    pub device: Properties,
    pub handle: Handle,
}

fn executable(product: &Product) -> Result<&Executable> {
    let missing = || error!(InvalidProgramExecutable, "the program has no machine code");
    product.executable.as_ref().ok_or_else(missing)
}

impl Program {
    pub fn load(
        context: &Arc<Context>,
        device: &Properties,
        product: &Arc<Product>,
        options: &Options,
    ) -> Result<Self> {
        let module = Module::load(context, device, &executable(product)?.code)?;
        Ok(Self { module, product: product.clone(), options: options.clone() })
    }
}

impl Module {
    /// `code` is a cubin, or PTX if it was made where there was no driver to compile it.
    fn load(context: &Arc<Context>, device: &Properties, code: &[u8]) -> Result<Arc<Self>> {
        let (cuda, code) = (context.enter()?, [code, &[0]].concat());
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
        Ok(Arc::new(Self { context: context.clone(), device: device.clone(), handle }))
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
        let program = executable(&self.product)?;
        let missing = || error!(InvalidKernelName, "the program has no kernel number {index}");
        let description = program.kernels.get(index).ok_or_else(missing)?;
        let general = Code::new(self.module.clone(), program, description, index)?;
        let base = self.module.clone();
        let recipe = Recipe {
            product: self.product.clone(),
            options: self.options.clone(),
            target: base.device.target.clone(),
            kernel: description.name.clone(),
            load: Box::new(move |executable, kernel| {
                let module = Module::load(&base.context, &base.device, &executable.code)?;
                Code::new(module, executable, kernel, 0)
            }),
        };
        // A variant is a module of its own, and so could not share the program's variables.
        let specialiser = Specialiser::new(recipe, description, program.global_variable_bytes == 0);
        Ok(Arc::new(Kernel::new(description.clone(), general, specialiser)))
    }
}
