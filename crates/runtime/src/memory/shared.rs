//! Memory that the application and kernels name by address: SVM and USM.

use super::MemoryFlags;
use super::held::clear_new;
use crate::device::{Allocation, DeviceAddress, MemoryKind, Place, SharedMemory};
use crate::sync::Mutex;
use crate::{
    ApplicationAddress, Context, Error, ErrorKind, LogicalDevice, Result, bail, ensure, error,
};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The largest alignment that can be asked for: a huge page, which host memory has anyway.
const MAX_ALIGNMENT: u64 = 2 << 20;

#[derive(Clone)]
pub enum SharedKind {
    Svm,
    Host,
    Device(Arc<LogicalDevice>),
    Shared(Option<Arc<LogicalDevice>>),
}

impl SharedKind {
    pub fn device(&self) -> Option<&Arc<LogicalDevice>> {
        match self {
            Self::Device(device) | Self::Shared(Some(device)) => Some(device),
            _ => None,
        }
    }
}

/// Commands hold it, so it outlives a free that comes before they end.
pub struct SharedAllocation {
    pub kind: SharedKind,
    pub start: ApplicationAddress,
    pub size: u64,
    /// The flags that the application gave, to give back.
    pub flags: u64,
    pub(crate) allocator: Arc<LogicalDevice>,
    memory: Box<dyn Allocation>,
    /// The bytes that are mapped from each address, as `clEnqueueSVMMap` was told.
    pub(crate) mapped: Mutex<BTreeMap<ApplicationAddress, u64>>,
}

impl SharedAllocation {
    pub(crate) fn allocation(&self) -> &dyn Allocation {
        &*self.memory
    }

    pub(crate) fn require_extent(
        &self,
        address: ApplicationAddress,
        bytes: u64,
        kind: ErrorKind,
    ) -> Result<()> {
        let offset = address.offset_from(self.start);
        if bytes <= self.size - offset {
            return Ok(());
        }
        let size = self.size;
        let message = format!("{bytes} bytes at offset {offset} end past the allocation's {size}");
        Err(Error::new(kind, message))
    }
}

impl SharedMemory {
    /// Refuses unless this is at least `needed`. `who` names the device or context that has it.
    pub(crate) fn require(self, needed: Self, who: &str) -> Result<()> {
        let what = match needed {
            Self::None | Self::DeviceOnly => "USM",
            Self::Coarse => "SVM, host USM or shared USM",
            Self::System => "system SVM",
        };
        ensure!(self >= needed, InvalidOperation, "{who} does not support {what}");
        Ok(())
    }
}

/// A context's allocations, by their first address.
#[derive(Default)]
pub(crate) struct SharedHeap {
    allocations: Mutex<BTreeMap<ApplicationAddress, Arc<SharedAllocation>>>,
    largest: AtomicU64,
}

impl SharedHeap {
    /// The size of the largest allocation that there has been.
    pub fn largest(&self) -> u64 {
        self.largest.load(Ordering::Relaxed)
    }

    /// The start and the size of every allocation that a device reaches.
    pub fn extents(&self, device: &LogicalDevice) -> Vec<(DeviceAddress, u64)> {
        let start =
            |it: &SharedAllocation| device.backend().address_of(Place::start_of(&*it.memory));
        self.allocations.lock().values().filter_map(|it| Some((start(it)?, it.size))).collect()
    }

    /// The allocation that `address` points into.
    pub fn find(&self, address: ApplicationAddress) -> Option<Arc<SharedAllocation>> {
        // Every transfer asks, and most contexts never have an allocation.
        if self.largest() == 0 {
            return None;
        }
        let allocations = self.allocations.lock();
        let (_, below) = allocations.range(..=address).next_back()?;
        (address.offset_from(below.start) < below.size).then(|| below.clone())
    }
}

/// One of some disjoint allocations that shares a byte with the `size` bytes from `start` on.
fn overlapping<T>(
    allocations: &BTreeMap<ApplicationAddress, T>,
    size_of: impl Fn(&T) -> u64,
    start: ApplicationAddress,
    size: u64,
) -> Option<&T> {
    let (other, last) = allocations.range(..ApplicationAddress(start.0 + size)).next_back()?;
    (other.0 + size_of(last) > start.0).then_some(last)
}

impl Context {
    fn shared_memory(&self) -> SharedMemory {
        self.most(|device| device.shared_memory)
    }

    /// Refuses unless some device has at least this level.
    pub fn require_shared_memory(&self, needed: SharedMemory) -> Result<()> {
        self.shared_memory().require(needed, "the context")
    }

    /// The device that allocates mapped memory for all. Any memory does for a device that reaches
    /// the whole process, so the others come first. Among those, the one that was `named` comes
    /// first, and then one that has started.
    fn allocator_for_all<'a>(
        &'a self,
        named: Option<&'a Arc<LogicalDevice>>,
    ) -> &'a Arc<LogicalDevice> {
        let is_in_use = |device: &Arc<LogicalDevice>| {
            named.is_some_and(|it| Arc::ptr_eq(it, device)) || device.backend().is_started()
        };
        let able = named.into_iter().chain(self.devices());
        let able = able.filter(|device| device.properties().shared_memory >= SharedMemory::Coarse);
        able.min_by_key(|device| (!device.allocates_its_own(), !is_in_use(device)))
            .unwrap_or(&self.devices()[0])
    }

    pub fn allocate_svm(
        &self,
        flags: u64,
        size: u64,
        alignment: u64,
    ) -> Result<ApplicationAddress> {
        let fine = MemoryFlags::SVM_FINE_GRAIN_BUFFER;
        let allowed = MemoryFlags::DEVICE_ACCESS | fine | MemoryFlags::SVM_ATOMICS;
        let parsed = MemoryFlags::parse(flags, allowed)?;
        ensure!(
            parsed.contains(fine) || !parsed.contains(MemoryFlags::SVM_ATOMICS),
            InvalidValue,
            "CL_MEM_SVM_ATOMICS needs CL_MEM_SVM_FINE_GRAIN_BUFFER"
        );
        ensure!(
            !parsed.contains(fine) || self.shared_memory() == SharedMemory::System,
            InvalidValue,
            "no device of the context supports fine-grained SVM"
        );
        self.allocate_shared(SharedKind::Svm, flags, size, alignment)
    }

    pub fn allocate_shared(
        &self,
        kind: SharedKind,
        flags: u64,
        size: u64,
        alignment: u64,
    ) -> Result<ApplicationAddress> {
        let (memory_kind, needed) = match kind {
            SharedKind::Device(_) => (MemoryKind::Device, SharedMemory::DeviceOnly),
            SharedKind::Host => (MemoryKind::Host, SharedMemory::Coarse),
            // Among several memories, it stays in the one that all devices reach.
            _ if self.devices_with_sites().nth(1).is_some() => {
                (MemoryKind::Host, SharedMemory::Coarse)
            }
            SharedKind::Shared(_) | SharedKind::Svm => (MemoryKind::Shared, SharedMemory::Coarse),
        };
        if let Some(device) = kind.device() {
            self.require_device(device)?;
            device.properties().shared_memory.require(needed, &device.properties().name)?;
        }
        self.require_shared_memory(needed)?;
        self.require_allocatable(size, ErrorKind::InvalidBufferSize)?;
        ensure!(
            alignment == 0 || (alignment.is_power_of_two() && alignment <= MAX_ALIGNMENT),
            InvalidValue,
            "the alignment {alignment} is not a power of two up to {MAX_ALIGNMENT}"
        );
        let allocator = match &kind {
            SharedKind::Device(device) => device.clone(),
            _ => self.allocator_for_all(kind.device()).clone(),
        };
        // With a byte to spare, a pointer just past the end is never the start of the next allocation.
        let padded = size + u64::from(size < allocator.properties().max_allocation_bytes);
        let memory = allocator.backend().allocate(memory_kind, padded, alignment)?;
        let place = Place::start_of(&*memory);
        let start = ApplicationAddress(match place.host_address() {
            Some(address) if memory_kind != MemoryKind::Device => address.bits(),
            _ => allocator.address_of(place)?.0,
        });
        // No command need name the memory before a kernel reads it, so this cannot be put off.
        // SAFETY: the allocation has `size` bytes, and nobody else has it yet.
        unsafe { clear_new(place, size, Some(&allocator)) }?;
        self.shared.largest.fetch_max(size, Ordering::Relaxed);
        let mapped = Mutex::default();
        let allocation = SharedAllocation { kind, start, size, flags, allocator, memory, mapped };
        let mut allocations = self.shared.allocations.lock();
        // Each Vulkan device has an address space of its own, and chooses the addresses itself.
        if let Some(other) = overlapping(&allocations, |it| it.size, start, size) {
            bail!(
                OutOfResources,
                "{} chose the address {start}, which is in memory of {}: \
                 give each of the two devices a context of its own",
                allocation.allocator.properties().name,
                other.allocator.properties().name
            );
        }
        allocations.insert(start, Arc::new(allocation));
        Ok(start)
    }

    pub fn find_shared(&self, address: ApplicationAddress) -> Option<Arc<SharedAllocation>> {
        self.shared.find(address)
    }

    /// With `blocking`, first waits for the commands that may use the allocation.
    pub fn free_shared(&self, start: ApplicationAddress, blocking: bool) -> Result<()> {
        let unknown = || error!(InvalidValue, "no allocation of the context starts at {start}");
        if blocking {
            self.shared.find(start).filter(|found| found.start == start).ok_or_else(unknown)?;
            self.scheduler.wait_for_users(start);
        }
        let removed = self.shared.allocations.lock().remove(&start);
        removed.map(drop).ok_or_else(unknown)
    }
}

#[cfg(test)]
mod tests {
    use super::{ApplicationAddress, BTreeMap, overlapping};

    #[test]
    fn allocations_overlap_only_if_they_share_a_byte() {
        let sizes =
            BTreeMap::from([(100, 10), (200, 20)].map(|it| (ApplicationAddress(it.0), it.1)));
        let met =
            |start, size| overlapping(&sizes, |&it| it, ApplicationAddress(start), size).copied();
        assert_eq!([met(90, 10), met(110, 90), met(220, 1)], [None; 3]);
        assert_eq!([met(90, 11), met(109, 1), met(150, 500)], [Some(10), Some(10), Some(20)]);
    }
}
