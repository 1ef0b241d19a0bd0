//! Memory and semaphores that are shared with another user of the same driver.

use crate::VulkanDevice;
use crate::context::{Context, Entered};
use crate::memory::Memory;
use ash::prelude::VkResult;
use ash::vk::{self, ExternalSemaphoreHandleTypeFlags as Kind};
use sorrel_runtime::device::{Allocation, DeviceSemaphore, SemaphoreFile, Sharing};
use sorrel_runtime::{Result, bail, ensure, error};
use sorrel_sys::imported::Offered;
use std::sync::Arc;

pub struct Semaphore {
    context: &'static Context,
    pub handle: vk::Semaphore,
    /// What it was made to be exported as.
    kind: Option<Kind>,
}

impl Entered {
    /// NVIDIA's driver exports its own device's descriptors. Once it has been handed a plain file,
    /// it may fail the application's next allocation.
    fn require_plausible(&self, descriptor: i32) -> Result<()> {
        ensure!(
            !self.gpu.adapter.has_nvidia_driver()
                || Offered::new(descriptor).is_ok_and(Offered::is_device),
            InvalidProperty,
            "the descriptor is not one that NVIDIA's driver has exported"
        );
        Ok(())
    }

    fn check_import<T>(&self, result: VkResult<T>, what: &str) -> Result<T> {
        // The application has made an instance, and its layers have registered their exit handlers.
        crate::exit::watch();
        match result {
            // Drivers differ in what they answer to a stranger's descriptor.
            Err(code) if code != vk::Result::ERROR_DEVICE_LOST => {
                bail!(
                    InvalidProperty,
                    "the descriptor is not one of {what} on this GPU: VK_{code:?}"
                )
            }
            result => self.check(result, "an import"),
        }
    }
}

impl Sharing for VulkanDevice {
    fn import_memory(&self, descriptor: i32, bytes: u64) -> Result<Box<dyn Allocation>> {
        let can = self.0.adapter.descriptors.imports_memory;
        ensure!(can && bytes > 0, InvalidDevice, "Vulkan's driver cannot import this memory");
        let vulkan = &self.0.enter()?;
        vulkan.require_plausible(descriptor)?;
        // SAFETY: both conditions have just been checked.
        let buffer = unsafe { vulkan.gpu.import_memory(descriptor, bytes) };
        let buffer = vulkan.check_import(buffer, &format!("{bytes} bytes of memory"))?;
        Ok(Box::new(Memory::imported(self.0, buffer)))
    }

    fn import_semaphore(&self, descriptor: i32) -> Result<Arc<dyn DeviceSemaphore>> {
        let can = self.0.adapter.descriptors.shares_semaphores;
        ensure!(can, InvalidDevice, "Vulkan's driver cannot import a semaphore");
        let vulkan = &self.0.enter()?;
        vulkan.require_plausible(descriptor)?;
        // SAFETY: the condition has just been checked.
        let handle = unsafe { vulkan.gpu.import_semaphore(descriptor) };
        let handle = vulkan.check_import(handle, "a binary semaphore")?;
        Ok(Arc::new(Semaphore { context: self.0, handle, kind: None }))
    }

    fn exports(&self, kind: SemaphoreFile) -> bool {
        match kind {
            SemaphoreFile::Opaque => self.0.adapter.descriptors.shares_semaphores,
            SemaphoreFile::Sync => self.0.adapter.descriptors.exports_sync_files,
        }
    }

    fn new_semaphore(&self, kind: SemaphoreFile) -> Result<Arc<dyn DeviceSemaphore>> {
        ensure!(self.exports(kind), InvalidProperty, "Vulkan's driver exports no such semaphore");
        let kind = if kind == SemaphoreFile::Sync { Kind::SYNC_FD } else { Kind::OPAQUE_FD };
        let vulkan = &self.0.enter()?;
        // SAFETY: the condition has just been checked.
        let handle = unsafe { vulkan.gpu.exportable_semaphore(kind) };
        let handle = vulkan.check(handle, "making a semaphore")?;
        Ok(Arc::new(Semaphore { context: self.0, handle, kind: Some(kind) }))
    }
}

impl DeviceSemaphore for Semaphore {
    fn export(&self) -> Result<i32> {
        let imported = || error!(InvalidValue, "an imported semaphore cannot be exported");
        let (kind, vulkan) = (self.kind.ok_or_else(imported)?, &self.context.enter()?);
        // SAFETY: it was made for this kind, and the runtime asks for a sync file only after a signal.
        vulkan.check(unsafe { vulkan.gpu.export(self.handle, kind) }, "exporting a semaphore")
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        if let Ok(vulkan) = self.context.enter() {
            // SAFETY: it is ours, and each command that used it has ended.
            unsafe { vulkan.api().destroy_semaphore(self.handle, None) };
        }
    }
}
