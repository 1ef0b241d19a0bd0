//! Memory and semaphores that are shared by descriptor.

use crate::gpu::buffer_info;
use crate::instance::Instance;
use crate::{Buffer, Gpu, MemoryClass};
use ash::prelude::VkResult;
use ash::{khr, vk};
use serde::{Deserialize, Serialize};
use std::ffi::CStr;

const OPAQUE_MEMORY: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;

type SemaphoreKind = vk::ExternalSemaphoreHandleTypeFlags;

/// What an adapter shares.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Descriptors {
    pub imports_memory: bool,
    /// Whether it imports and exports opaque descriptors of binary semaphores.
    pub shares_semaphores: bool,
    pub exports_sync_files: bool,
}

impl Descriptors {
    /// `has` says whether the adapter has an extension.
    pub(crate) fn of(
        instance: &Instance,
        adapter: vk::PhysicalDevice,
        has: impl Fn(&'static CStr) -> bool,
    ) -> Self {
        use vk::ExternalSemaphoreFeatureFlags as Can;
        let semaphores = |kind, wanted| {
            let asked = vk::PhysicalDeviceExternalSemaphoreInfo::default().handle_type(kind);
            let (api, mut answer) = (&instance.api, vk::ExternalSemaphoreProperties::default());
            // SAFETY: the adapter is the instance's.
            unsafe {
                api.get_physical_device_external_semaphore_properties(adapter, &asked, &mut answer)
            };
            has(khr::external_semaphore_fd::NAME)
                && answer.external_semaphore_features.contains(wanted)
        };
        let asked = vk::PhysicalDeviceExternalBufferInfo::default()
            .usage(buffer_info(1).usage)
            .handle_type(OPAQUE_MEMORY);
        let (api, mut buffers) = (&instance.api, vk::ExternalBufferProperties::default());
        // SAFETY: the adapter is the instance's.
        unsafe {
            api.get_physical_device_external_buffer_properties(adapter, &asked, &mut buffers)
        };
        let memory = buffers.external_memory_properties.external_memory_features;
        Self {
            imports_memory: has(khr::external_memory_fd::NAME)
                && memory.contains(vk::ExternalMemoryFeatureFlags::IMPORTABLE)
                && !memory.contains(vk::ExternalMemoryFeatureFlags::DEDICATED_ONLY),
            shares_semaphores: semaphores(
                SemaphoreKind::OPAQUE_FD,
                Can::IMPORTABLE | Can::EXPORTABLE,
            ),
            exports_sync_files: semaphores(SemaphoreKind::SYNC_FD, Can::EXPORTABLE),
        }
    }

    pub(crate) fn extensions(self) -> impl Iterator<Item = &'static CStr> {
        let has_semaphores = self.shares_semaphores || self.exports_sync_files;
        let memory = self.imports_memory.then_some(khr::external_memory_fd::NAME);
        memory.into_iter().chain(has_semaphores.then_some(khr::external_semaphore_fd::NAME))
    }
}

impl Gpu {
    /// A buffer over the first `bytes` bytes of an exported allocation. It is not mapped.
    ///
    /// # Safety
    ///
    /// The adapter has [`Descriptors::imports_memory`], and `bytes` is not zero.
    pub unsafe fn import_memory(&self, descriptor: i32, bytes: u64) -> VkResult<Buffer> {
        let mut external =
            vk::ExternalMemoryBufferCreateInfo::default().handle_types(OPAQUE_MEMORY);
        let info = buffer_info(bytes).push_next(&mut external);
        // OpenCL does not say which type of memory the exporter chose.
        self.new_buffer(&info, MemoryClass::Device, Some(descriptor))
    }

    fn semaphore_api(&self) -> khr::external_semaphore_fd::Device {
        khr::external_semaphore_fd::Device::new(&self.instance.api, &self.api)
    }

    /// # Safety
    ///
    /// The adapter has [`Descriptors::shares_semaphores`].
    pub unsafe fn import_semaphore(&self, descriptor: i32) -> VkResult<vk::Semaphore> {
        // SAFETY: as the caller promises, and nothing has used the new semaphore.
        unsafe {
            let semaphore = self.api.create_semaphore(&vk::SemaphoreCreateInfo::default(), None)?;
            let info = vk::ImportSemaphoreFdInfoKHR::default()
                .semaphore(semaphore)
                .handle_type(SemaphoreKind::OPAQUE_FD)
                .fd(descriptor);
            let imported = self.semaphore_api().import_semaphore_fd(&info).map(|()| semaphore);
            imported.inspect_err(|_| self.api.destroy_semaphore(semaphore, None))
        }
    }

    /// # Safety
    ///
    /// The adapter exports this kind.
    pub unsafe fn exportable_semaphore(&self, kind: SemaphoreKind) -> VkResult<vk::Semaphore> {
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(kind);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut export);
        // SAFETY: as the caller promises.
        unsafe { self.api.create_semaphore(&info, None) }
    }

    /// # Safety
    ///
    /// The semaphore was made for this kind. For a sync file, its signal has been submitted.
    pub unsafe fn export(&self, semaphore: vk::Semaphore, kind: SemaphoreKind) -> VkResult<i32> {
        let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(semaphore).handle_type(kind);
        // SAFETY: as the caller promises.
        unsafe { self.semaphore_api().get_semaphore_fd(&info) }
    }
}
