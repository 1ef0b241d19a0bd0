//! A program's module on the GPU.

use crate::activity::Resource;
use crate::context::{Context, Current};
use crate::event::new_stream;
use crate::kernel::{Code, Kernel};
use sorrel_libcuda::{Handle, JitOption, Status};
use sorrel_protocol::abi::CUDA_VARIABLES;
use sorrel_protocol::assumption::Assumption;
use sorrel_protocol::job::Product;
use sorrel_protocol::metadata::{self, Executable};
use sorrel_protocol::options::{AssemblerOptions, Options};
use sorrel_runtime::device::{BuiltProgram, LoadedKernel, LoadedProgram, Properties};
use sorrel_runtime::{Error, ErrorKind, Result};
use std::ffi::{CStr, CString};
use std::sync::Arc;

pub struct Program {
    module: Arc<Module>,
    built: Arc<BuiltProgram>,
}

pub struct Module {
    pub context: Arc<Context>,
    pub device: Properties,
    pub handle: Handle,
    assembler: AssemblerOptions,
}

impl Program {
    pub fn load(
        context: &Arc<Context>,
        device: &Properties,
        product: &Arc<Product>,
        options: &Options,
    ) -> Result<Self> {
        let built = BuiltProgram::new(product, options, &device.target)?;
        Ok(Self {
            module: Module::load(context, device, &built.executable().code, options.assembler)?,
            built,
        })
    }
}

impl Module {
    /// `code` is a cubin, or PTX if it was made where there was no PTX compiler for this driver.
    fn load(
        context: &Arc<Context>,
        device: &Properties,
        code: &[u8],
        assembler: AssemblerOptions,
    ) -> Result<Arc<Self>> {
        let (cuda, code) = (context.enter()?, [code, &[0]].concat());
        let (mut handle, mut log) = (Handle::default(), [0u8; 1024]);
        let mut settings = JitOption::tuning(assembler.max_registers, assembler.level);
        settings.extend([
            (JitOption::ErrorLog, log.as_mut_ptr() as usize),
            (JitOption::ErrorLogBytes, log.len() - 1),
        ]);
        let (options, mut values): (Vec<_>, Vec<_>) = settings.into_iter().unzip();
        // SAFETY: the code ends in a zero byte, and each option has its value.
        let status = unsafe {
            (cuda.load_module)(
                &mut handle,
                code.as_ptr(),
                options.len() as u32,
                options.as_ptr(),
                values.as_mut_ptr(),
            )
        };
        if status != Status::SUCCESS {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            let error = context.error(status, "loading the program");
            let kind =
                if status.is_foreign_code() { ErrorKind::InvalidBinary } else { error.kind() };
            return Err(Error::new(kind, format!("{error}\n{log}").trim_end()));
        }
        Ok(Arc::new(Self { context: context.clone(), device: device.clone(), handle, assembler }))
    }

    /// The address and the size of its [`CUDA_VARIABLES`], if it has them.
    fn variables(&self, cuda: &Current) -> Result<Option<(u64, u64)>> {
        let (name, mut address, mut bytes) =
            (CString::new(CUDA_VARIABLES).unwrap_or_default(), 0, 0);
        // SAFETY: both results go to locals, the module is alive, and the name is a C string.
        let status =
            unsafe { (cuda.variable)(&mut address, &mut bytes, self.handle, name.as_ptr()) };
        if status == Status::NOT_FOUND {
            return Ok(None);
        }
        cuda.check(status, "finding the program's variables").map(|()| Some((address, bytes)))
    }

    /// Tells a variant where the variables of its program's `general` code are.
    fn share_variables(&self, general: &Self) -> Result<()> {
        let (cuda, action) = (self.context.enter()?, "sharing the program's variables");
        let Some((to, bytes)) = self.variables(&cuda)? else { return Ok(()) };
        let Some((from, _)) = general.variables(&cuda)?.filter(|it| it.1 >= bytes) else {
            return Err(Error::new(ErrorKind::InvalidBinary, format!("{action} found too few")));
        };
        // A stream of its own waits for no kernel.
        let stream = new_stream(&cuda)?;
        // SAFETY: both lists have that many bytes, and the stream is destroyed after its last use.
        let status = unsafe {
            let copied = (cuda.copy)(to, from, bytes, stream);
            let waited = (cuda.wait_for_stream)(stream);
            (cuda.destroy_stream)(stream);
            if copied == Status::SUCCESS { waited } else { copied }
        };
        cuda.check(status, action)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if let Ok(cuda) = self.context.enter() {
            // SAFETY: the module is ours, and its kernels, which keep it alive, are gone.
            unsafe { self.context.activity.release(&cuda, Resource::Module(self.handle), 0) };
        }
    }
}

impl LoadedProgram for Program {
    fn kernel(&self, index: usize) -> Result<Arc<dyn LoadedKernel>> {
        let Self { module, built } = self;
        let (description, base) = (built.kernel(index)?, module.clone());
        let general = Code::new(module.clone(), built.executable(), description, index)?;
        let load = move |executable: &Executable, kernel: &metadata::Kernel| {
            let module =
                Module::load(&base.context, &base.device, &executable.code, base.assembler)?;
            module.share_variables(&base)?;
            Code::new(module, executable, kernel, 0)
        };
        // The compiler leaves even this out of code whose variables no variant could share.
        let specialisable = description.assumptions.contains(&Assumption::SmallIds);
        Ok(Arc::new(Kernel::new(&module.device, built, description, general, specialisable, load)))
    }
}
