//! Memory that the application and kernels name by address: SVM and USM.

use super::MemoryFlags;
use crate::command::SharedUse;
use crate::device::{Allocation, MemoryKind, SharedMemory};
use crate::sync::Mutex;
use crate::{Context, Error, ErrorKind, LogicalDevice, Result, ensure, error};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The largest alignment that can be asked for.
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
    pub start: u64,
    pub size: u64,
    /// The flags that the application gave, to give back.
    pub flags: u64,
    _memory: Box<dyn Allocation>,
}

impl Allocation for SharedAllocation {
    fn address(&self) -> u64 {
        self.start
    }
}

impl SharedAllocation {
    pub(crate) fn require_extent(&self, address: u64, bytes: u64, kind: ErrorKind) -> Result<()> {
        let offset = address - self.start;
        if bytes <= self.size - offset {
            return Ok(());
        }
        let size = self.size;
        let message = format!("{bytes} bytes at offset {offset} end past the allocation's {size}");
        Err(Error::new(kind, message))
    }

    /// Refuses another GPU's device memory, and a GPU's on the CPU.
    pub(crate) fn require_reachable(&self, user: &Arc<LogicalDevice>) -> Result<()> {
        if let SharedKind::Device(owner) = &self.kind {
            ensure!(
                Arc::ptr_eq(owner, user) || (owner.is_cpu() && user.is_cpu()),
                InvalidValue,
                "{} cannot reach the device memory of {}",
                user.properties().name,
                owner.properties().name
            );
        }
        Ok(())
    }
}

/// A context's allocations, by their first address.
#[derive(Default)]
pub(crate) struct SharedHeap {
    allocations: Mutex<BTreeMap<u64, Arc<SharedAllocation>>>,
    largest: AtomicU64,
}

impl SharedHeap {
    /// The size of the largest allocation that there has been.
    pub fn largest(&self) -> u64 {
        self.largest.load(Ordering::Relaxed)
    }

    /// The start and the size of every allocation.
    pub fn extents(&self) -> Vec<(u64, u64)> {
        self.allocations.lock().values().map(|it| (it.start, it.size)).collect()
    }

    /// The allocation that `address` points into.
    pub fn find(&self, address: u64) -> Option<Arc<SharedAllocation>> {
        // Every transfer asks, and most contexts never have an allocation.
        if self.largest() == 0 {
            return None;
        }
        let allocations = self.allocations.lock();
        let (_, below) = allocations.range(..=address).next_back()?;
        (address - below.start < below.size).then(|| below.clone())
    }
}

impl Context {
    pub fn shared_memory(&self) -> SharedMemory {
        self.most(|device| device.shared_memory)
    }

    pub fn require_shared_memory(&self) -> Result<()> {
        let offered = self.shared_memory() > SharedMemory::None;
        ensure!(
            offered,
            InvalidOperation,
            "no device of the context shares addresses with the host"
        );
        Ok(())
    }

    pub fn allocate_svm(&self, flags: u64, size: u64, alignment: u64) -> Result<u64> {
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
    ) -> Result<u64> {
        kind.device().map(|device| self.require_device(device)).transpose()?;
        self.require_shared_memory()?;
        self.require_allocatable(size, ErrorKind::InvalidBufferSize)?;
        ensure!(
            alignment == 0 || (alignment.is_power_of_two() && alignment <= MAX_ALIGNMENT),
            InvalidValue,
            "the alignment {alignment} is not a power of two up to {MAX_ALIGNMENT}"
        );
        // Only a GPU can make memory that both it and the CPU reach.
        let common = self.gpus().next().unwrap_or(&self.devices()[0]);
        let (device, memory_kind) = match &kind {
            SharedKind::Device(device) => (device, MemoryKind::Device),
            SharedKind::Shared(Some(gpu)) if !gpu.is_cpu() => (gpu, MemoryKind::Shared),
            SharedKind::Shared(_) | SharedKind::Svm => (common, MemoryKind::Shared),
            SharedKind::Host => (common, MemoryKind::Host),
        };
        let memory = device.backend().allocate(memory_kind, size, alignment)?;
        let start = memory.address();
        self.shared.largest.fetch_max(size, Ordering::Relaxed);
        let allocation = SharedAllocation { kind, start, size, flags, _memory: memory };
        self.shared.allocations.lock().insert(start, Arc::new(allocation));
        Ok(start)
    }

    pub fn find_shared(&self, address: u64) -> Option<Arc<SharedAllocation>> {
        self.shared.find(address)
    }

    /// With `blocking`, first waits for the commands that may use the allocation.
    pub fn free_shared(&self, start: u64, blocking: bool) -> Result<()> {
        let unknown = || error!(InvalidValue, "no allocation of the context starts at {start:#x}");
        if blocking {
            self.shared.find(start).filter(|found| found.start == start).ok_or_else(unknown)?;
            self.scheduler.wait_for_users(|user: &SharedUse| user.may_reach(start));
        }
        let removed = self.shared.allocations.lock().remove(&start);
        removed.map(drop).ok_or_else(unknown)
    }
}
