//! What every back end does with the program that [`super::Device::load`] is given.

use crate::{Result, error};
use sorrel_protocol::job::Product;
use sorrel_protocol::metadata::{Executable, Kernel};
use sorrel_protocol::options::Options;
use sorrel_protocol::target::Target;
use sorrel_toolchain::ProgramJobs;
use std::sync::Arc;

/// A program's general code, and what it takes to compile variants of its kernels.
pub struct BuiltProgram {
    /// It has an executable, for the whole program or for one bundle.
    code: Arc<Product>,
    pub(crate) jobs: Arc<ProgramJobs>,
}

impl BuiltProgram {
    pub fn new(product: &Arc<Product>, options: &Options, target: &Target) -> Result<Arc<Self>> {
        Self::with_jobs(product, Arc::new(ProgramJobs::new(product, options, target)))
    }

    /// The same program, with the code that [`super::LoadedProgram::load_bundle`] is given.
    pub fn bundle(&self, bundle: &Arc<Product>) -> Result<Arc<Self>> {
        Self::with_jobs(bundle, self.jobs.clone())
    }

    fn with_jobs(code: &Arc<Product>, jobs: Arc<ProgramJobs>) -> Result<Arc<Self>> {
        let missing = || error!(InvalidProgramExecutable, "the program has no machine code");
        code.executable.as_ref().ok_or_else(missing)?;
        Ok(Arc::new(Self { code: code.clone(), jobs }))
    }

    /// What the whole program's build gave.
    pub fn product(&self) -> &Arc<Product> {
        self.jobs.product()
    }

    pub fn executable(&self) -> &Executable {
        self.code.executable.as_ref().expect("`with_jobs` has checked")
    }

    /// The kernel that [`super::LoadedProgram::kernel`] means by `index`.
    pub fn kernel(&self, index: usize) -> Result<&Kernel> {
        let missing = || error!(InvalidKernelName, "the program has no kernel number {index}");
        self.executable().kernels.get(index).ok_or_else(missing)
    }
}
