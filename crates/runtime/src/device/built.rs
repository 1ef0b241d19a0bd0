//! What every back end does with the program that [`super::Device::load`] is given.

use crate::{Result, error};
use sorrel_protocol::job::Product;
use sorrel_protocol::metadata::{Executable, Kernel};
use sorrel_protocol::options::Options;
use sorrel_protocol::target::Target;
use std::sync::Arc;

/// A program's general code, and what it takes to compile variants of its kernels.
pub struct BuiltProgram {
    /// It has an executable.
    product: Arc<Product>,
    pub(crate) options: Options,
    pub(crate) target: Target,
}

impl BuiltProgram {
    pub fn new(product: &Arc<Product>, options: &Options, target: &Target) -> Result<Arc<Self>> {
        let missing = || error!(InvalidProgramExecutable, "the program has no machine code");
        product.executable.as_ref().ok_or_else(missing)?;
        let (product, options, target) = (product.clone(), options.clone(), target.clone());
        Ok(Arc::new(Self { product, options, target }))
    }

    pub fn product(&self) -> &Arc<Product> {
        &self.product
    }

    pub fn executable(&self) -> &Executable {
        self.product.executable.as_ref().expect("`new` has checked")
    }

    /// The kernel that [`super::LoadedProgram::kernel`] means by `index`.
    pub fn kernel(&self, index: usize) -> Result<&Kernel> {
        let missing = || error!(InvalidKernelName, "the program has no kernel number {index}");
        self.executable().kernels.get(index).ok_or_else(missing)
    }
}
