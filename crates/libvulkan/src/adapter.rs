//! What is known of an adapter before it is opened, and why one may be refused.

use crate::{Descriptors, Route};
use ash::vk;
use serde::{Deserialize, Serialize};
use sorrel_protocol::target::Target;
use sorrel_protocol::target::VulkanTarget;
use std::fmt;

/// The order is that in which adapters are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum AdapterKind {
    Discrete,
    Integrated,
    /// It runs on the host's cores.
    Software,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Adapter {
    pub name: String,
    pub kind: AdapterKind,
    pub vendor_id: u32,
    pub uuid: [u8; 16],
    /// The domain, bus, device and function.
    pub pci_address: Option<[u32; 4]>,
    /// The driver's name and version.
    pub driver: String,
    /// A [`vk::DriverId`].
    pub driver_id: i32,
    /// Changes whenever the driver's compiler does.
    pub pipeline_cache_uuid: [u8; 16],
    pub route: Route,
    pub facts: VulkanTarget,
    /// Whether a pipeline must ask for [`VulkanTarget::sub_group_size`] in order to get it.
    pub requests_sub_group_size: bool,
    /// Whether the device's clock and the host's can be read together.
    pub calibrates_clock: bool,
    pub descriptors: Descriptors,
    pub compute_units: Option<u32>,
    pub max_group_size: u32,
    pub max_groups: [u32; 3],
    pub local_memory_bytes: u32,
    pub memory: MemorySizes,
    /// Whether the device works at full speed in memory that the host reads at full speed.
    pub has_unified_memory: bool,
    /// Whether mapped memory has the same address on the host and on the device.
    pub has_one_pointer: bool,
    pub nanoseconds_per_tick: f32,
    pub timestamp_bits: u32,
    /// The family whose queues are used, and how many of them.
    pub queue_family: u32,
    pub queues: u32,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct MemorySizes {
    /// The heap of [`crate::MemoryClass::Device`].
    pub device_heap: u64,
    /// The heap of [`crate::MemoryClass::Host`], which may be the same one.
    pub host_heap: u64,
    pub largest_buffer: u64,
}

impl Adapter {
    pub fn target(&self) -> Target {
        let mut target =
            Target::vulkan(self.facts, self.driver.clone(), self.max_group_size.into());
        let optional = [
            (self.pci_address.is_some(), "cl_khr_pci_bus_info"),
            (self.descriptors.imports_memory, "cl_khr_external_memory_opaque_fd"),
            (self.descriptors.shares_semaphores, "cl_khr_external_semaphore_opaque_fd"),
        ];
        for (_, name) in optional.into_iter().filter(|&(has, _)| has) {
            target.features = target.features.with_if_possible(&[name]);
        }
        target
    }

    pub fn has_nvidia_driver(&self) -> bool {
        self.driver_id == vk::DriverId::NVIDIA_PROPRIETARY.as_raw()
    }
}

/// A driver or an adapter that gives no device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refusal {
    /// The adapter's name, or the path of the driver's manifest.
    pub subject: String,
    /// Present if the subject is an adapter.
    pub vendor_id: Option<u32>,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Cause {
    #[error("the Vulkan loader cannot be loaded: {0}")]
    NoLoader(String),
    #[error("the driver does not load")]
    NoDriver,
    #[error("the driver finds no GPU of its own")]
    NoAdapter,
    #[error("the driver could not be probed: {0}")]
    Crashed(String),
    #[error("it has Vulkan {0}.{1}, and Sorrel needs 1.2")]
    OldVulkan(u32, u32),
    #[error("it lacks {0}")]
    Lacks(String),
    #[error("lavapipe before Mesa 25 ends long loops early, without an error")]
    OldLavapipe,
    #[error("its driver cannot be loaded without the others, of which one crashes")]
    BesideCrash,
    #[error("{action} failed with {code}")]
    Failed { action: String, code: String },
    #[error("the driver or the hardware has changed since the device was listed")]
    Changed,
}

impl Cause {
    pub(crate) fn failed(action: &str) -> impl Fn(vk::Result) -> Self {
        move |code| Self::Failed { action: action.to_owned(), code: format!("VK_{code:?}") }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.subject, self.cause)
    }
}
