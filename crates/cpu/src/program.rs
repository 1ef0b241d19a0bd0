//! A program's machine code in memory.

use crate::kernel::Kernel;
use crate::loader::LoadedObject;
use crate::tuning::MAX_SCRATCH_BYTES;
use sorrel_protocol::abi::{Entry, MAX_CPU_GROUP_SIZE};
use sorrel_protocol::check::Table;
use sorrel_protocol::job::Product;
use sorrel_protocol::metadata::{self, CpuCode, Executable, PrintfSite};
use sorrel_runtime::device::{BuiltProgram, LoadedKernel, LoadedProgram};
use sorrel_runtime::specialise::Specialiser;
use sorrel_runtime::watch::WatchedCode;
use sorrel_runtime::{Result, error};
use std::sync::Arc;

/// The general code of a program or of one bundle, and what it takes to compile special code.
pub struct Program {
    pub built: Arc<BuiltProgram>,
    pub image: Arc<LoadedObject>,
    /// The object that has the program's variables. Only in a bundle is it not `image`.
    pub base: Arc<LoadedObject>,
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
    pub watched: Option<WatchedCode>,
    _image: Arc<LoadedObject>,
}

impl Code {
    /// `image` is the loaded code of `executable`, and `kernel` one of its kernels.
    pub fn new(
        image: Arc<LoadedObject>,
        executable: &Executable,
        kernel: &metadata::Kernel,
    ) -> Result<Self> {
        let missing = || error!(InvalidBinary, "kernel '{}' has no code for the CPU", kernel.name);
        let traits = kernel.cpu.clone().ok_or_else(missing)?;
        let address = image.symbol(traits.symbol.as_bytes()).ok_or_else(missing)?;
        Ok(Self {
            // SAFETY: the compiler gives this symbol that signature, and `image` keeps it mapped.
            entry: unsafe { std::mem::transmute::<usize, Entry>(address) },
            watched: WatchedCode::new(kernel, &traits),
            traits,
            printf_sites: kernel.uses_printf.then(|| executable.printf_sites.clone()),
            flush_denormals: executable.flush_denormals,
            checks: executable.checks.clone(),
            _image: image,
        })
    }
}

impl LoadedProgram for Program {
    fn kernel(&self, index: usize) -> Result<Arc<dyn LoadedKernel>> {
        let (description, base) = (self.built.kernel(index)?, self.base.clone());
        let general = Code::new(self.image.clone(), self.built.executable(), description)?;
        let load = move |executable: &Executable, kernel: &metadata::Kernel| {
            Code::new(
                Arc::new(LoadedObject::load(&executable.code, Some(&base))?),
                executable,
                kernel,
            )
        };
        let specialiser = Specialiser::new(
            &self.built,
            description,
            general.traits.specialisable,
            None,
            None,
            load,
        );
        Ok(Arc::new(Kernel::new(self, description.clone(), general, specialiser)))
    }

    fn load_bundle(&self, bundle: &Arc<Product>) -> Result<Arc<dyn LoadedProgram>> {
        let (built, base) = (self.built.bundle(bundle)?, self.base.clone());
        let image = Arc::new(LoadedObject::load(&built.executable().code, Some(&base))?);
        Ok(Arc::new(Self { built, image, base, compute_units: self.compute_units }))
    }

    fn promised_group_size(&self, deferred: &metadata::Kernel) -> Option<u64> {
        // The other half of the scratch is for the values that are kept across barriers.
        let fits = deferred.private_bytes <= MAX_SCRATCH_BYTES / MAX_CPU_GROUP_SIZE / 2;
        fits.then_some(MAX_CPU_GROUP_SIZE)
    }
}
