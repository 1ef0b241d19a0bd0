//! A device that is as unlike the CPU as the runtime allows, and the least that a back end can be.
//!
//! It has memory of its own, which is never mapped and does not start as zeros. Its addresses are
//! not the host's, and fault if the host follows one. It has no `double`, images or SVM. The API
//! tests run on it to show that the runtime and the C ABI assume none of those things.
//!
//! The CPU device does the work, on translated addresses. Only a kernel's arguments are translated,
//! so a kernel cannot follow a pointer that it loads from memory.

mod memory;
mod program;

use memory::Memory;
use sorrel_protocol::job::Product;
use sorrel_protocol::options::Options;
use sorrel_runtime::device::{
    Allocation, BuiltProgram, Device, DeviceAddress, DeviceKind, LoadedProgram, MemoryKind,
    MemoryModel, Operation, Place, Properties, Provider, SharedMemory, Strided,
};
use sorrel_runtime::{Result, bail, ensure};
use std::sync::Arc;

sorrel_icd::driver![
    Provider { name: "test", kind: DeviceKind::Gpu, find: |_| find() },
    sorrel_cpu::PROVIDER
];

/// The last two need kernels to follow addresses that are not arguments, which nothing translates.
const MISSING_FEATURES: &[&str] = &[
    "cl_khr_fp64",
    "__opencl_c_images",
    "cl_ext_buffer_device_address",
    "__opencl_c_device_enqueue",
];

struct TestDevice {
    properties: Properties,
    cpu: Arc<dyn Device>,
}

fn find() -> Vec<Arc<dyn Device>> {
    let Ok(cpu) = sorrel_cpu::device() else { return Vec::new() };
    let mut properties = Properties {
        kind: DeviceKind::Gpu,
        name: "Sorrel's test device".to_owned(),
        uuid: *b"Sorrel test 0001",
        partitionable: false,
        uses_host_cores: false,
        memory_model: MemoryModel::Discrete,
        shared_memory: SharedMemory::DeviceOnly,
        ..cpu.properties().clone()
    };
    properties.target.features = properties.target.features.without(MISSING_FEATURES);
    vec![Arc::new(TestDevice { properties, cpu })]
}

/// Calls `run` with the same operation in the CPU device's terms.
fn translate<T>(operation: &Operation<'_>, run: impl FnOnce(&Operation<'_>) -> T) -> Result<T> {
    let translated = match *operation {
        Operation::Launch(ref launch) => {
            return program::translate(launch, |launch| run(&Operation::Launch(launch)));
        }
        Operation::Copy { from, to, bytes } => {
            let side = |place| memory::own_or_mapped(Strided::row(place), [bytes, 1, 1]);
            Operation::Copy { from: side(from)?.start, to: side(to)?.start, bytes }
        }
        Operation::CopyRect { from, to, extent } => {
            let side = |side| memory::own_or_mapped(side, extent);
            Operation::CopyRect { from: side(from)?, to: side(to)?, extent }
        }
        Operation::Fill { to, bytes, pattern } => {
            let to = memory::own(Strided::row(to), [bytes, 1, 1])?.start;
            Operation::Fill { to, bytes, pattern }
        }
        Operation::FillRect { to, extent, pattern } => {
            Operation::FillRect { to: memory::own(to, extent)?, extent, pattern }
        }
        Operation::Prefetch { .. } | Operation::Replay(_) | Operation::Semaphore { .. } => {
            bail!(InvalidOperation, "the test device has neither shared memory nor streams")
        }
    };
    Ok(run(&translated))
}

impl Device for TestDevice {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn allocate(&self, kind: MemoryKind, size: u64, alignment: u64) -> Result<Box<dyn Allocation>> {
        ensure!(kind == MemoryKind::Device, InvalidOperation, "the test device maps no memory");
        Ok(Box::new(Memory::new(size, alignment)?))
    }

    fn address_of(&self, place: Place<'_>) -> Option<DeviceAddress> {
        Some(place.downcast::<Memory>()?.address().offset(place.offset))
    }

    fn load(&self, product: &Arc<Product>, options: &Options) -> Result<Arc<dyn LoadedProgram>> {
        let built = BuiltProgram::new(product, options, &self.properties.target)?;
        Ok(Arc::new(program::Program { built, on_cpu: self.cpu.load(product, options)? }))
    }

    unsafe fn execute(&self, operation: &Operation<'_>) -> Result<()> {
        // SAFETY: the translation names the same bytes, so the caller's promise holds for it.
        translate(operation, |operation| unsafe { self.cpu.execute(operation) })?
    }

    fn is_quick(&self, operation: &Operation<'_>) -> bool {
        translate(operation, |operation| self.cpu.is_quick(operation)).unwrap_or(false)
    }
}
