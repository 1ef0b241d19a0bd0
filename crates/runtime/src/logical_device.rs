//! A device as the application sees it: a whole one, or a part of another.

use crate::device::{Device, DeviceAddress, DeviceKind, MemoryModel, Place, Properties, Sharing};
use crate::{Header, Result, ensure, error};
use sorrel_sys::fork::generation;
use std::sync::Arc;

#[repr(C)]
pub struct LogicalDevice {
    pub header: Header,
    backend: Arc<dyn Device>,
    parent: Option<(Arc<LogicalDevice>, Partition)>,
    /// The process that found the device.
    generation: u32,
}

/// How to share a device's compute units out.
#[derive(Clone, Debug)]
pub enum Partition {
    Equally(u64),
    ByCounts(Vec<u64>),
}

impl LogicalDevice {
    pub fn root(backend: Arc<dyn Device>) -> Arc<Self> {
        Arc::new(Self {
            header: Header::default(),
            backend,
            parent: None,
            generation: generation(),
        })
    }

    pub fn backend(&self) -> &Arc<dyn Device> {
        &self.backend
    }

    pub fn properties(&self) -> &Properties {
        self.backend.properties()
    }

    /// A GPU's driver has threads and descriptors of its own, which do not survive a fork.
    pub(crate) fn require_not_forked(&self) -> Result<()> {
        ensure!(
            self.generation == generation() || self.properties().kind == DeviceKind::Cpu,
            OutOfResources,
            "{} cannot be used in a process that was forked after the device was found",
            self.properties().name
        );
        Ok(())
    }

    /// Whether the device cannot reach all of the process's memory, and so allocates its own.
    pub(crate) fn allocates_its_own(&self) -> bool {
        self.properties().memory_model != MemoryModel::Process
    }

    pub(crate) fn reaches(&self, place: Place<'_>) -> bool {
        self.backend.address_of(place).is_some()
    }

    /// Where the device's kernels reach a place that they must reach.
    pub(crate) fn address_of(&self, place: Place<'_>) -> Result<DeviceAddress> {
        self.backend.address_of(place).ok_or_else(|| {
            let name = &self.properties().name;
            error!(InvalidOperation, "{name} cannot reach the USM that the memory object lies in")
        })
    }

    pub(crate) fn sharing(&self) -> Result<&dyn Sharing> {
        let name = &self.properties().name;
        self.backend.sharing().ok_or_else(|| error!(InvalidDevice, "{name} shares no descriptors"))
    }

    /// Whether the device has this extension or OpenCL C feature.
    pub fn has(&self, feature: &str) -> bool {
        self.properties().target.features.has(feature)
    }

    pub fn parent(&self) -> Option<&Arc<Self>> {
        self.parent.as_ref().map(|(parent, _)| parent)
    }

    /// The partition that made this device.
    pub fn partition(&self) -> Option<&Partition> {
        self.parent.as_ref().map(|(_, partition)| partition)
    }

    /// This device, its parent, and so on.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |device| device.parent().map(Arc::as_ref))
    }

    pub fn max_sub_devices(&self) -> u32 {
        let properties = self.properties();
        let divisible = properties.partitionable && properties.compute_units > 1;
        if divisible { properties.compute_units } else { 0 }
    }

    /// The compute units of each sub-device that `partition` would make.
    pub fn shares(&self, partition: &Partition) -> Result<Vec<u32>> {
        let units = u64::from(self.max_sub_devices());
        ensure!(units > 0, InvalidValue, "{} cannot be partitioned", self.properties().name);
        match partition {
            &Partition::Equally(share) => {
                ensure!(share > 0, InvalidValue, "a sub-device needs at least one compute unit");
                ensure!(
                    share <= units,
                    InvalidDevicePartitionCount,
                    "a sub-device of {share} compute units does not fit in the device's {units}"
                );
                ensure!(
                    share < units,
                    DevicePartitionFailed,
                    "{share} compute units are the whole device"
                );
                Ok(vec![share as u32; (units / share) as usize])
            }
            Partition::ByCounts(counts) => {
                let total = counts.iter().fold(0u64, |sum, &count| sum.saturating_add(count));
                ensure!(
                    (1..=units).contains(&total),
                    InvalidDevicePartitionCount,
                    "the counts {counts:?} must add up to between 1 and {units} compute units"
                );
                Ok(counts.iter().map(|&count| count as u32).collect())
            }
        }
    }

    pub fn split(self: &Arc<Self>, partition: &Partition) -> Result<Vec<Arc<Self>>> {
        let mut end = 0;
        let part = |share: u32| {
            end += share;
            let backend = self.backend.partition(end - share..end)?;
            let parent = Some((self.clone(), partition.clone()));
            Ok(Arc::new(Self {
                header: Header::default(),
                backend,
                parent,
                generation: self.generation,
            }))
        };
        self.shares(partition)?.into_iter().map(part).collect()
    }
}
