//! The device's programs and kernels, which are the CPU device's.

use crate::memory;
use sorrel_protocol::abi::ALIGNMENT;
use sorrel_protocol::job::Product;
use sorrel_protocol::metadata::Argument;
use sorrel_runtime::device::{
    BuiltProgram, DeviceAddress, KernelLimits, Launch, LoadedKernel, LoadedProgram, NdRange,
};
use sorrel_runtime::{Result, error};
use std::any::Any;
use std::sync::Arc;

pub struct Program {
    pub built: Arc<BuiltProgram>,
    pub on_cpu: Arc<dyn LoadedProgram>,
}

struct Kernel {
    arguments: Vec<Argument>,
    on_cpu: Arc<dyn LoadedKernel>,
}

impl LoadedProgram for Program {
    fn kernel(&self, index: usize) -> Result<Arc<dyn LoadedKernel>> {
        let arguments = self.built.kernel(index)?.arguments.clone();
        Ok(Arc::new(Kernel { arguments, on_cpu: self.on_cpu.kernel(index)? }))
    }

    /// The device defers no kernel itself, but it takes the CPU device's binaries.
    fn load_bundle(&self, bundle: &Arc<Product>) -> Result<Arc<dyn LoadedProgram>> {
        Ok(Arc::new(Self {
            built: self.built.bundle(bundle)?,
            on_cpu: self.on_cpu.load_bundle(bundle)?,
        }))
    }
}

impl LoadedKernel for Kernel {
    fn limits(&self) -> KernelLimits {
        self.on_cpu.limits()
    }

    fn suggest_local_size(&self, range: &NdRange) -> [u64; 3] {
        self.on_cpu.suggest_local_size(range)
    }
}

/// Calls `run` with the same launch in the CPU device's terms.
pub fn translate<T>(launch: &Launch<'_>, run: impl FnOnce(Launch<'_>) -> T) -> Result<T> {
    let foreign = || error!(InvalidKernel, "the kernel was not built for the test device");
    let kernel: &Kernel = (launch.kernel as &dyn Any).downcast_ref().ok_or_else(foreign)?;
    let mut padded = vec![0u8; launch.arguments.len() + ALIGNMENT];
    let start = padded.as_ptr().align_offset(ALIGNMENT);
    let arguments = &mut padded[start..][..launch.arguments.len()];
    arguments.copy_from_slice(launch.arguments);
    let mut pointers = launch.pointers.to_vec();
    for pointer in &mut pointers {
        let argument = &kernel.arguments[pointer.index as usize];
        let DeviceAddress(slot) = memory::translate(launch.slot(argument))?;
        arguments[argument.offset as usize..][..8].copy_from_slice(&slot.to_le_bytes());
        pointer.start = memory::translate(pointer.start)?;
    }
    Ok(run(Launch { kernel: &*kernel.on_cpu, arguments, pointers: &pointers, ..*launch }))
}
