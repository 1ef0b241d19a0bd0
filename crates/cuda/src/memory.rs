//! Device memory, and the pinned and managed memory that the host and the GPU reach at one address.

use crate::activity::Resource;
use crate::context::{Context, Current};
use crate::external::ImportedMemory;
use crate::pool;
use crate::tuning::{CLEARED_ON_GPU_BYTES, CLEARED_ON_GPU_SHARE};
use sorrel_libcuda::{HOST_PORTABLE_AND_MAPPED, Handle, Status, fetch};
use sorrel_runtime::device::{Allocation, DeviceAddress, HostAddress, MemoryKind, Place};
use sorrel_runtime::{Result, error};
use std::sync::Arc;

/// What the driver promises of every allocation.
const DRIVER_ALIGNMENT: u64 = 256;

pub struct Memory {
    context: Arc<Context>,
    source: Source,
    /// What the driver gave, and how much.
    start: u64,
    bytes: u64,
    /// The first byte at the alignment that was asked for.
    address: u64,
    pub is_cleared: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Pool,
    /// Device memory that the pool could not give.
    Device,
    Pinned,
    Managed,
}

fn allocate(cuda: &Current, kind: MemoryKind, bytes: u64) -> Result<(Source, u64), Status> {
    // SAFETY: `fetch` passes a valid place.
    unsafe {
        if kind == MemoryKind::Shared
            && let Some(start) = cuda.context.managed.allocate(cuda, bytes)
        {
            Ok((Source::Managed, start))
        } else if kind != MemoryKind::Device {
            let start = fetch(|start| (cuda.allocate_host)(start, bytes, HOST_PORTABLE_AND_MAPPED));
            Ok((Source::Pinned, start?))
        } else if let Some(start) = pool::allocate(cuda, bytes) {
            Ok((Source::Pool, start))
        } else {
            Ok((Source::Device, fetch(|start| (cuda.allocate)(start, bytes))?))
        }
    }
}

impl Memory {
    pub fn new(
        context: &Arc<Context>,
        kind: MemoryKind,
        size: u64,
        alignment: u64,
    ) -> Result<Self> {
        let cuda = context.enter()?;
        let alignment = alignment.max(DRIVER_ALIGNMENT);
        let bytes = size.max(1).saturating_add(alignment - DRIVER_ALIGNMENT);
        let made = allocate(&cuda, kind, bytes).or_else(|_| {
            context.activity.free_all(&cuda);
            allocate(&cuda, kind, bytes)
        });
        let (source, start) = made.map_err(|status| match status {
            Status::OUT_OF_MEMORY if kind == MemoryKind::Device => {
                error!(MemObjectAllocationFailure, "the GPU has no room for {size} more bytes")
            }
            Status::OUT_OF_MEMORY => error!(OutOfHostMemory, "the system cannot pin {size} bytes"),
            _ => context.error(status, format_args!("allocating {size} bytes")),
        })?;
        if kind == MemoryKind::Device {
            context.managed.keep_within_room(&cuda);
        }
        let address = start.next_multiple_of(alignment);
        Ok(Self { context: context.clone(), source, start, bytes, address, is_cleared: false })
    }

    /// Whether the GPU should clear it, although the host could. A busy GPU might keep us waiting.
    pub fn is_cleared_faster_on_gpu(&self) -> bool {
        self.source == Source::Managed
            && self.bytes >= CLEARED_ON_GPU_BYTES
            && self.context.managed.bytes() <= self.context.memory_bytes / CLEARED_ON_GPU_SHARE
            && self.context.enter().is_ok_and(|cuda| self.context.activity.is_idle(&cuda))
    }

    fn is_mapped(&self) -> bool {
        matches!(self.source, Source::Pinned | Source::Managed)
    }

    pub fn address(&self) -> DeviceAddress {
        DeviceAddress(self.address)
    }
}

impl Allocation for Memory {
    fn host_address(&self) -> Option<HostAddress> {
        self.is_mapped().then(|| HostAddress::of(self.address as *const u8))
    }

    fn starts_zeroed(&self) -> bool {
        self.is_cleared
    }

    fn require_mapping(&self) -> Result<()> {
        match self.source {
            Source::Pinned => self.context.require_pinned_memory(),
            // Its pages may be on a GPU that has been lost.
            Source::Managed => self.context.enter().map(drop),
            Source::Pool | Source::Device => Ok(()),
        }
    }
}

/// A GPU reaches its own memory, and what any of NVIDIA's GPUs has pinned.
pub fn address_of(context: &Arc<Context>, place: Place<'_>) -> Option<DeviceAddress> {
    let Some(memory) = place.downcast::<Memory>() else {
        return Some(place.downcast::<ImportedMemory>()?.address_in(context)?.offset(place.offset));
    };
    let is_reached = memory.source == Source::Pinned || Arc::ptr_eq(&memory.context, context);
    is_reached.then(|| memory.address().offset(place.offset))
}

/// Moves managed memory of this GPU to one side. Any other stays where it is.
///
/// # Safety
///
/// The allocation has `bytes` bytes from `place` on, until the stream has passed this.
pub unsafe fn prefetch(
    cuda: &Current,
    stream: Handle,
    place: Place<'_>,
    bytes: u64,
    to_host: bool,
) -> Result<(), Status> {
    let is_own =
        |it: &&Memory| it.source == Source::Managed && std::ptr::eq(&*it.context, cuda.context);
    place.downcast::<Memory>().filter(is_own).map_or(Ok(()), |memory| {
        let part = (memory.address + place.offset, bytes);
        // SAFETY: as the caller promises.
        unsafe { cuda.context.managed.prefetch(cuda, stream, memory.start, part, to_host) }
    })
}

/// One side of a copy or fill. The driver takes both kinds of address in one parameter.
#[derive(Clone, Copy)]
pub enum Side {
    Reached(DeviceAddress),
    /// Host memory that Sorrel has not pinned.
    Pageable(HostAddress),
}

impl Side {
    pub fn of(context: &Arc<Context>, place: Place<'_>) -> Result<Self> {
        let reached = address_of(context, place).map(Self::Reached);
        let side = reached.or_else(|| place.host_address().map(Self::Pageable));
        side.ok_or_else(|| error!(InvalidValue, "the memory is another device's"))
    }

    pub fn is_pageable(self) -> bool {
        matches!(self, Self::Pageable(_))
    }

    #[must_use]
    pub fn offset(self, bytes: u64) -> Self {
        match self {
            Self::Reached(address) => Self::Reached(address.offset(bytes)),
            Self::Pageable(address) => Self::Pageable(address.offset(bytes)),
        }
    }

    /// The address in CUDA's one space for the host and all GPUs.
    pub fn unified(self) -> u64 {
        match self {
            Self::Reached(address) => address.0,
            Self::Pageable(address) => address.bits(),
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Ok(cuda) = self.context.enter() {
            let (activity, start, bytes) = (&self.context.activity, self.start, self.bytes);
            // SAFETY: `new` allocated this, and no command uses it any more.
            unsafe {
                match self.source {
                    Source::Pool => pool::free(&cuda, start, bytes),
                    Source::Device => activity.release(&cuda, Resource::DeviceMemory(start), bytes),
                    Source::Managed => {
                        self.context.managed.forget(start);
                        activity.release(&cuda, Resource::DeviceMemory(start), bytes);
                    }
                    Source::Pinned => activity.release(&cuda, Resource::PinnedMemory(start), bytes),
                }
            }
        }
    }
}
