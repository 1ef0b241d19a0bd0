//! `cl_khr_external_memory`, and the queries of all that is imported.

use super::enqueue::Events;
use crate::abi::{Handle, Info, List, Parsed, Properties, arcs};
use opencl_sys as cl;
use sorrel_runtime::device::SemaphoreFile;
use sorrel_runtime::memory::{Import, MemoryFile};
use sorrel_runtime::{LogicalDevice, Memory, Queue, Result, bail, ensure};
use std::sync::Arc;

/// What the properties of a new buffer or image ask for.
pub struct MemoryProperties {
    pub given: Vec<u64>,
    /// `CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT`.
    pub has_addresses: Option<u64>,
    pub import: Option<Import>,
}

pub fn devices_of(list: &[u64]) -> Result<Vec<Arc<LogicalDevice>>> {
    list.iter().map(|&it| Ok(Arc::clone(&*Handle::from_property(it).get()?))).collect()
}

impl MemoryProperties {
    pub fn parse(properties: Properties) -> Result<Self> {
        let names = [
            cl::CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT,
            cl::CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR.into(),
            cl::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR.into(),
        ];
        let Parsed { given, values: [has_addresses, dma_buf, opaque], lists: [devices] } =
            properties.parse_with_lists(names, [cl::CL_MEM_DEVICE_HANDLE_LIST_KHR])?;
        let file = match (dma_buf, opaque) {
            (Some(_), Some(_)) => bail!(InvalidProperty, "memory comes from one handle at most"),
            (Some(number), None) => Some((MemoryFile::DmaBuf, number)),
            (None, opaque) => opaque.map(|number| (MemoryFile::Opaque, number)),
        };
        ensure!(
            file.is_some() || devices.is_none(),
            InvalidProperty,
            "CL_MEM_DEVICE_HANDLE_LIST_KHR needs an external handle"
        );
        let devices = devices_of(&devices.unwrap_or_default())?;
        let import = file.map(|(kind, number)| Import { kind, descriptor: number as i32, devices });
        Ok(Self { given, has_addresses, import })
    }
}

pub const SEMAPHORE_FILES: [SemaphoreFile; 2] = [SemaphoreFile::Opaque, SemaphoreFile::Sync];

pub fn handle_type(kind: SemaphoreFile) -> u32 {
    match kind {
        SemaphoreFile::Opaque => cl::CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR,
        SemaphoreFile::Sync => cl::CL_SEMAPHORE_HANDLE_SYNC_FD_KHR,
    }
}

/// The kinds of semaphore and of external handle. With no device, they are those that all have.
pub fn answer(name: u32, device: Option<&LogicalDevice>, info: Info) -> Result<()> {
    let semaphores = |has: fn(&LogicalDevice, SemaphoreFile) -> bool| -> Vec<u32> {
        let is_offered = |&kind: &_| device.map_or(kind == SemaphoreFile::Sync, |it| has(it, kind));
        SEMAPHORE_FILES.into_iter().filter(is_offered).map(handle_type).collect()
    };
    match (name, device.is_none()) {
        (cl::CL_PLATFORM_SEMAPHORE_TYPES_KHR, true)
        | (cl::CL_DEVICE_SEMAPHORE_TYPES_KHR, false) => info.uint(cl::CL_SEMAPHORE_TYPE_BINARY_KHR),
        _ if !cfg!(target_os = "linux") => info.unknown(name),
        (cl::CL_PLATFORM_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR, true)
        | (cl::CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR, false) => {
            info.list(&semaphores(LogicalDevice::imports_semaphores))
        }
        (cl::CL_PLATFORM_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, true)
        | (cl::CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, false) => {
            info.list(&semaphores(LogicalDevice::exports_semaphores))
        }
        (cl::CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR, true)
        | (cl::CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR, false)
        | (cl::CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR, false) => {
            let all = [
                cl::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR,
                cl::CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR,
            ];
            let has_opaque = device.is_some_and(|it| it.has("cl_khr_external_memory_opaque_fd"));
            info.list(if has_opaque { &all } else { &all[1..] })
        }
        _ => info.unknown(name),
    }
}

entry_points!(
    fn clEnqueueAcquireExternalMemObjectsKHR(
        queue: Handle<Queue>,
        objects: List<Handle<Memory>>,
        events: Events,
    ) -> Status {
        events.submit(
            queue,
            cl::CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR,
            |queue, submission| {
                queue.exchange_external(
                    &arcs(&objects.objects("memory objects")?),
                    true,
                    submission,
                )
            },
        )
    }

    fn clEnqueueReleaseExternalMemObjectsKHR(
        queue: Handle<Queue>,
        objects: List<Handle<Memory>>,
        events: Events,
    ) -> Status {
        events.submit(
            queue,
            cl::CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR,
            |queue, submission| {
                queue.exchange_external(
                    &arcs(&objects.objects("memory objects")?),
                    false,
                    submission,
                )
            },
        )
    }
);
