//! A program's machine code in memory.

use crate::kernel::Kernel;
use crate::loader::Image;
use sorrel_protocol::abi::Entry;
use sorrel_protocol::check::Table;
use sorrel_protocol::job::Product;
use sorrel_protocol::metadata::{self, CpuCode, Executable, PrintfSite};
use sorrel_protocol::options::Options;
use sorrel_protocol::target::Target;
use sorrel_runtime::device::{LoadedKernel, LoadedProgram};
use sorrel_runtime::specialise::Recipe;
use sorrel_runtime::{Result, error};
use std::sync::Arc;

/// The general code of every kernel, and what it takes to compile special code.
pub struct Program {
    pub product: Arc<Product>,
    pub options: Options,
    pub target: Target,
    pub image: Arc<Image>,
    pub compute_units: u32,
}

/// One compiled form of a kernel.
pub struct Code {
    pub entry: Entry,
    pub traits: CpuCode,
    /// Present if the kernel prints.
    pub printf_sites: Option<Vec<PrintfSite>>,
    pub flush_denormals: bool,
    pub checks: Option<Table>,
    _image: Arc<Image>,
}

pub fn executable(product: &Product) -> Result<&Executable> {
    let missing = || error!(InvalidProgramExecutable, "the program has no machine code");
    product.executable.as_ref().ok_or_else(missing)
}

impl Code {
    /// `image` is the loaded code of `executable`, and `kernel` one of its kernels.
    pub fn new(
        image: Arc<Image>,
        executable: &Executable,
        kernel: &metadata::Kernel,
    ) -> Result<Self> {
        let missing = || error!(InvalidBinary, "kernel '{}' has no code for the CPU", kernel.name);
        let traits = kernel.cpu.clone().ok_or_else(missing)?;
        let address = image.symbol(traits.symbol.as_bytes()).ok_or_else(missing)?;
        Ok(Self {
            // SAFETY: the compiler gives this symbol that signature, and `image` keeps it mapped.
            entry: unsafe { std::mem::transmute::<usize, Entry>(address) },
            traits,
            printf_sites: kernel.uses_printf.then(|| executable.printf_sites.clone()),
            flush_denormals: executable.flush_denormals,
            checks: executable.checks.clone(),
            _image: image,
        })
    }
}

impl Program {
    pub fn recipe(&self, kernel: &str) -> Recipe<Code> {
        let base = self.image.clone();
        Recipe {
            product: self.product.clone(),
            options: self.options.clone(),
            target: self.target.clone(),
            kernel: kernel.to_owned(),
            load: Box::new(move |executable, kernel| {
                Code::new(Arc::new(Image::load(&executable.code, Some(&base))?), executable, kernel)
            }),
        }
    }
}

impl LoadedProgram for Program {
    fn kernel(&self, index: usize) -> Result<Arc<dyn LoadedKernel>> {
        let executable = executable(&self.product)?;
        let missing = || error!(InvalidKernelName, "the program has no kernel number {index}");
        let description = executable.kernels.get(index).ok_or_else(missing)?;
        let general = Code::new(self.image.clone(), executable, description)?;
        Ok(Arc::new(Kernel::new(self, description.clone(), general)))
    }
}
