//! Runs commands on the processor's cores.

/// Defines a function with the calling convention of generated code, which is Linux's on every system.
macro_rules! callable_by_kernels {
    ($(#[$attribute:meta])* unsafe fn $($rest:tt)*) => {
        #[cfg(not(windows))]
        $(#[$attribute])* unsafe extern "C" fn $($rest)*
        #[cfg(windows)]
        $(#[$attribute])* unsafe extern "sysv64" fn $($rest)*
    };
}

#[cfg(target_arch = "x86_64")]
#[path = "x86_64/mod.rs"]
mod arch;
#[cfg(target_arch = "aarch64")]
#[path = "aarch64/mod.rs"]
mod arch;
mod check;
mod fibers;
mod kernel;
mod loader;
mod machine;
mod pool;
mod program;
mod tiling;
mod transfer;
mod tuning;
mod wait;
mod workspace;

pub use machine::{UnsupportedProcessor, detect_processor, target};

use kernel::Kernel;
use loader::LoadedObject;
use pool::Pool;
use program::Program;
use sorrel_protocol::job::Product;
use sorrel_protocol::options::Options;
use sorrel_runtime::device::{
    Allocation, BuiltProgram, Device, DeviceKind, Launch, LoadedProgram, MemoryKind, Operation,
    Properties, Provider,
};
use sorrel_runtime::host_memory::HostMemory;
use sorrel_runtime::{Result, error};
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use transfer::Transfer;
use tuning::{CACHE_BYTES_PER_UNIT, QUICK_NANOSECONDS};

pub const PROVIDER: Provider = Provider {
    name: "cpu",
    kind: DeviceKind::Cpu,
    find: |_| {
        let complain = |error: &_| sorrel_sys::log(format_args!("there is no CPU device: {error}"));
        device().inspect_err(complain).into_iter().collect()
    },
};

/// The processor as a device. Making it starts no thread and writes nothing.
pub fn device() -> Result<Arc<dyn Device>> {
    let processor = detect_processor().map_err(|why| error!(DeviceNotAvailable, "{why}"))?;
    let units = Pool::get().units();
    Ok(Arc::new(Cpu { properties: machine::properties(processor, units), units: 0..units }))
}

struct Cpu {
    properties: Properties,
    /// This device's part of the pool.
    units: Range<u32>,
}

impl Cpu {
    fn outgrows_caches(&self, bytes: u64) -> bool {
        bytes > self.properties.cache_bytes.max(self.units.len() as u64 * CACHE_BYTES_PER_UNIT)
    }
}

fn kernel_of<'a>(launch: &Launch<'a>) -> Option<&'a Kernel> {
    (launch.kernel as &dyn Any).downcast_ref()
}

impl Device for Cpu {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn allocate(&self, _: MemoryKind, size: u64, alignment: u64) -> Result<Box<dyn Allocation>> {
        let memory = HostMemory::cleared_by(size, alignment, |used| transfer::clear(used, self))?;
        Ok(Box::new(memory))
    }

    fn load(&self, product: &Arc<Product>, options: &Options) -> Result<Arc<dyn LoadedProgram>> {
        let built = BuiltProgram::new(product, options, &self.properties.target)?;
        let image = Arc::new(LoadedObject::load(&built.executable().code, None)?);
        let (base, compute_units) = (image.clone(), self.properties.compute_units);
        Ok(Arc::new(Program { built, image, base, compute_units }))
    }

    fn loads_bundles(&self) -> bool {
        true
    }

    unsafe fn execute(&self, operation: &Operation<'_>) -> Result<()> {
        if let Operation::Launch(launch) = operation {
            let foreign = || error!(InvalidKernel, "the kernel was not built for the CPU");
            // SAFETY: the caller's promise is passed on.
            return unsafe { kernel_of(launch).ok_or_else(foreign)?.launch(self, launch) };
        }
        // Host memory needs no hint.
        if !matches!(operation, Operation::Prefetch { .. }) {
            let unmapped = || error!(InvalidValue, "the CPU cannot reach the memory");
            // SAFETY: the caller's promise is passed on.
            unsafe { Transfer::of(operation).ok_or_else(unmapped)?.run(self) };
        }
        Ok(())
    }

    fn is_quick(&self, operation: &Operation<'_>) -> bool {
        let expected = match operation {
            Operation::Launch(launch) => kernel_of(launch)
                .filter(|kernel| kernel.is_bounded(launch))
                .and_then(|kernel| kernel.expected_nanoseconds(launch.range)),
            _ => Some(Transfer::of(operation).map_or(0, |transfer| transfer.nanoseconds())),
        };
        expected.is_some_and(|time| time < QUICK_NANOSECONDS * self.units.len().min(4) as u64)
    }

    fn partition(&self, units: Range<u32>) -> Result<Arc<dyn Device>> {
        let compute_units = units.end - units.start;
        let properties = Properties {
            compute_units,
            partitionable: compute_units > 1,
            ..self.properties.clone()
        };
        let first = self.units.start + units.start;
        Ok(Arc::new(Self { properties, units: first..first + compute_units }))
    }
}
