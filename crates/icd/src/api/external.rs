//! `cl_khr_external_memory`, and the queries of all that is imported.

use super::enqueue::Events;
use crate::abi::{Handle, Info, List, Parsed, Properties, arcs};
use opencl_sys as cl;
use sorrel_runtime::memory::Import;
use sorrel_runtime::{LogicalDevice, Memory, Queue, Result, ensure};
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
        ];
        let Parsed { given, values: [has_addresses, dma_buf], lists: [devices] } =
            properties.parse_with_lists(names, [cl::CL_MEM_DEVICE_HANDLE_LIST_KHR])?;
        ensure!(
            dma_buf.is_some() || devices.is_none(),
            InvalidProperty,
            "CL_MEM_DEVICE_HANDLE_LIST_KHR needs an external handle"
        );
        let devices = devices_of(&devices.unwrap_or_default())?;
        let import = dma_buf.map(|descriptor| Import { descriptor: descriptor as i32, devices });
        Ok(Self { given, has_addresses, import })
    }
}

/// The kinds of semaphore and of external handle, which are the same for the platform and each device.
pub fn answer(name: u32, is_platform: bool, info: Info) -> Result<()> {
    match (name, is_platform) {
        (cl::CL_PLATFORM_SEMAPHORE_TYPES_KHR, true)
        | (cl::CL_DEVICE_SEMAPHORE_TYPES_KHR, false) => info.uint(cl::CL_SEMAPHORE_TYPE_BINARY_KHR),
        _ if !cfg!(target_os = "linux") => info.unknown(name),
        (cl::CL_PLATFORM_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR, true)
        | (cl::CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR, false) => {
            info.uint(cl::CL_SEMAPHORE_HANDLE_SYNC_FD_KHR)
        }
        (cl::CL_PLATFORM_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, true)
        | (cl::CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, false) => info.list::<u32>(&[]),
        (cl::CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR, true)
        | (cl::CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR, false)
        | (cl::CL_DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR, false) => {
            info.uint(cl::CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR)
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
