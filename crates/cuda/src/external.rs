//! Memory and semaphores that are shared with Vulkan, by opaque descriptors.
//!
//! CUDA imports both, and makes neither. So a semaphore that is to be exported is made by the GPU's
//! *twin*, which is the same hardware under Vulkan, and imported like any other.

use crate::Gpu;
use crate::activity::Resource;
use crate::context::{Context, Current};
use sorrel_libcuda::external::{
    External, MappedPart, MemoryHandle, SemaphoreHandle, SemaphoreParameters,
};
use sorrel_libcuda::{Handle, Status, fetch};
use sorrel_runtime::device::{
    Allocation, Device, DeviceAddress, DeviceSemaphore, HostAddress, SemaphoreFile, Sharing,
};
use sorrel_runtime::{Error, Result, error};
use sorrel_sys::imported::Offered;
use sorrel_sys::sync::OnceLock;
use std::sync::Arc;

/// Finds the device with this UUID among those of another driver.
pub type FindTwin = fn([u8; 16]) -> Option<Arc<dyn Device>>;

pub struct Twin {
    find: FindTwin,
    found: OnceLock<Option<Arc<dyn Device>>>,
}

impl Twin {
    pub fn new(find: FindTwin) -> Self {
        Self { find, found: OnceLock::new() }
    }
}

pub struct ImportedMemory {
    context: Arc<Context>,
    handle: Handle,
    address: u64,
    bytes: u64,
}

pub struct Semaphore {
    context: Arc<Context>,
    handle: Handle,
    /// The twin's, if it made this one.
    original: Option<Arc<dyn DeviceSemaphore>>,
}

fn functions<'a>(cuda: &'a Current) -> Result<&'a External> {
    cuda.external.as_ref().ok_or_else(|| error!(InvalidDevice, "NVIDIA's driver imports nothing"))
}

fn refusal(cuda: &Current, status: Status, what: &str) -> Error {
    if status == Status::OUT_OF_MEMORY || status.is_fault() {
        return cuda.context.error(status, "an import");
    }
    let words = cuda.describe(status);
    error!(InvalidProperty, "the descriptor is not one of {what} on this GPU: {words}")
}

impl Gpu {
    fn twin(&self) -> Option<&dyn Sharing> {
        let Twin { find, found } = &self.twin;
        found.get_or_init(|| find(self.properties.uuid)).as_ref()?.sharing()
    }

    fn semaphore(&self, descriptor: i32) -> Result<Semaphore> {
        let (cuda, description) = (self.context.enter()?, SemaphoreHandle::opaque(descriptor));
        let api = functions(&cuda)?;
        // SAFETY: `fetch` passes a valid place, and the description is a local.
        let handle = fetch(|handle| unsafe { (api.import_semaphore)(handle, &description) })
            .map_err(|status| refusal(&cuda, status, "a binary semaphore"))?;
        Ok(Semaphore { context: self.context.clone(), handle, original: None })
    }
}

impl Sharing for Gpu {
    fn import_memory(&self, descriptor: i32, bytes: u64) -> Result<Box<dyn Allocation>> {
        let (cuda, description) = (self.context.enter()?, MemoryHandle::opaque(descriptor, bytes));
        let api = functions(&cuda)?;
        let refusal = |status| refusal(&cuda, status, &format!("{bytes} bytes of memory"));
        // SAFETY: `fetch` passes valid places, the descriptions are locals, and the handle is ours.
        let (handle, address) = unsafe {
            let handle = fetch(|it| (api.import_memory)(it, &description)).map_err(refusal)?;
            let mapped = fetch(|start| (api.map_memory)(start, handle, &MappedPart::first(bytes)));
            (handle, mapped.inspect_err(|_| _ = (api.destroy_memory)(handle)).map_err(refusal)?)
        };
        Ok(Box::new(ImportedMemory { context: self.context.clone(), handle, address, bytes }))
    }

    fn import_semaphore(&self, descriptor: i32) -> Result<Arc<dyn DeviceSemaphore>> {
        Ok(Arc::new(self.semaphore(descriptor)?))
    }

    fn exports(&self, kind: SemaphoreFile) -> bool {
        kind == SemaphoreFile::Opaque && self.twin().is_some_and(|twin| twin.exports(kind))
    }

    fn new_semaphore(&self, kind: SemaphoreFile) -> Result<Arc<dyn DeviceSemaphore>> {
        let missing = || error!(InvalidProperty, "only NVIDIA's Vulkan driver makes semaphores");
        let original = self.twin().ok_or_else(missing)?.new_semaphore(kind)?;
        let failure = |cause| error!(OutOfResources, "a semaphore could not be made: {cause}");
        let offered = Offered::new(original.export()?).map_err(failure)?;
        let imported = offered.with_copy(|copy| self.semaphore(copy));
        offered.close();
        let mut semaphore = imported.map_err(failure)??;
        semaphore.original = Some(original);
        Ok(Arc::new(semaphore))
    }
}

impl ImportedMemory {
    pub fn address_in(&self, context: &Arc<Context>) -> Option<DeviceAddress> {
        Arc::ptr_eq(&self.context, context).then_some(DeviceAddress(self.address))
    }
}

impl Allocation for ImportedMemory {
    fn host_address(&self) -> Option<HostAddress> {
        None
    }
}

impl Drop for ImportedMemory {
    fn drop(&mut self) {
        if let Ok(cuda) = self.context.enter() {
            let resource = Resource::ImportedMemory(self.handle, self.address);
            // SAFETY: both are ours, and no command uses the memory any more.
            unsafe { self.context.activity.release(&cuda, resource, self.bytes) };
        }
    }
}

impl Semaphore {
    /// Has a stream signal the semaphore, or wait for it.
    ///
    /// # Safety
    ///
    /// The stream is alive, and the semaphore lives until the stream has passed this point.
    pub unsafe fn submit(&self, cuda: &Current, stream: Handle, signals: bool) -> Result<Status> {
        let api = functions(cuda)?;
        let call = if signals { api.signal } else { api.wait };
        // SAFETY: as the caller promises, and each list has one entry.
        Ok(unsafe { call(&self.handle, &SemaphoreParameters::default(), 1, stream) })
    }
}

impl DeviceSemaphore for Semaphore {
    fn export(&self) -> Result<i32> {
        let imported = || error!(InvalidValue, "an imported semaphore cannot be exported");
        self.original.as_ref().ok_or_else(imported)?.export()
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        if let Ok(cuda) = self.context.enter() {
            let resource = Resource::ImportedSemaphore(self.handle);
            // SAFETY: it is ours, and each command that used it has ended.
            unsafe { self.context.activity.release(&cuda, resource, 0) };
        }
    }
}
