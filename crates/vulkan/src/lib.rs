//! Runs commands on any GPU, through Vulkan.
//!
//! A `stream` turns operations into Vulkan commands, by way of `launch` and `transfer`. Its
//! `timeline` gathers them into batches, submits those, and learns when they have ended.

mod clock;
mod context;
mod copier;
mod exit;
mod external;
mod launch;
mod listing;
mod memory;
mod pace;
mod program;
mod reset;
mod stream;
mod timeline;
mod transfer;

use context::Context;
use sorrel_protocol::job::Product;
use sorrel_protocol::options::Options;
use sorrel_runtime::Result;
use sorrel_runtime::device::{
    Allocation, Device, DeviceAddress, LoadedProgram, MemoryKind, Operation, Place, Properties,
    Search, Sharing, Stream,
};
use std::sync::Arc;

/// The GPUs that Sorrel can use. The log says why any is left out. No driver is loaded until a
/// device is used. `host` gives the device that makes large copies of host memory.
pub fn devices(search: &Search, host: fn() -> Option<Arc<dyn Device>>) -> Vec<Arc<dyn Device>> {
    let device = |adapter| Arc::new(VulkanDevice(Context::new(adapter, host))) as Arc<dyn Device>;
    listing::adapters(search).into_iter().map(device).collect()
}

struct VulkanDevice(&'static Context);

impl Device for VulkanDevice {
    fn properties(&self) -> &Properties {
        &self.0.properties
    }

    fn allocate(&self, kind: MemoryKind, size: u64, alignment: u64) -> Result<Box<dyn Allocation>> {
        Ok(Box::new(memory::Memory::new(&self.0.enter()?, kind, size, alignment)?))
    }

    fn address_of(&self, place: Place<'_>) -> Option<DeviceAddress> {
        Some(memory::Memory::of(self.0, place)?.address().offset(place.offset))
    }

    fn load(&self, product: &Arc<Product>, options: &Options) -> Result<Arc<dyn LoadedProgram>> {
        Ok(Arc::new(program::Program::load(self.0, product, options)?))
    }

    unsafe fn execute(&self, operation: &Operation<'_>) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { stream::execute(self.0, operation) }
    }

    fn is_started(&self) -> bool {
        self.0.is_open()
    }

    fn sharing(&self) -> Option<&dyn Sharing> {
        Some(self)
    }

    fn is_quick(&self, _: &Operation<'_>) -> bool {
        false
    }

    fn stream(&self) -> Result<Option<Box<dyn Stream>>> {
        Ok(Some(Box::new(stream::VulkanStream::new(self.0)?)))
    }
}
