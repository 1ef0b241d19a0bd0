//! Device memory, and pinned host memory that the GPU reaches at the same address.

use crate::context::Context;
use sorrel_libcuda::{HOST_PORTABLE_AND_MAPPED, Status, fetch};
use sorrel_runtime::device::{Allocation, DeviceAddress, HostAddress, MemoryKind, Place};
use sorrel_runtime::{Result, error};
use std::sync::Arc;

/// What the driver promises of every allocation.
const DRIVER_ALIGNMENT: u64 = 256;

pub struct Memory {
    context: Arc<Context>,
    on_device: bool,
    start: u64,
    address: u64,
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
        let on_device = kind == MemoryKind::Device;
        // SAFETY: `fetch` passes a valid place.
        let made = fetch(|start| unsafe {
            match on_device {
                true => (cuda.allocate)(start, bytes),
                false => (cuda.allocate_host)(start, bytes, HOST_PORTABLE_AND_MAPPED),
            }
        });
        let start = made.map_err(|status| match status {
            Status::OUT_OF_MEMORY if on_device => {
                error!(MemObjectAllocationFailure, "the GPU has no room for {size} more bytes")
            }
            Status::OUT_OF_MEMORY => error!(OutOfHostMemory, "the system cannot pin {size} bytes"),
            _ => context.error(status, format_args!("allocating {size} bytes")),
        })?;
        Ok(Self {
            context: context.clone(),
            on_device,
            start,
            address: start.next_multiple_of(alignment),
        })
    }

    pub fn address(&self) -> DeviceAddress {
        DeviceAddress(self.address)
    }
}

impl Allocation for Memory {
    fn host_address(&self) -> Option<HostAddress> {
        (!self.on_device).then(|| HostAddress::of(self.address as *const u8))
    }
}

/// A GPU reaches its own memory, and what any of NVIDIA's GPUs has pinned.
pub fn address_of(context: &Arc<Context>, place: Place<'_>) -> Option<DeviceAddress> {
    let memory = place.downcast::<Memory>()?;
    let is_reached = !memory.on_device || Arc::ptr_eq(&memory.context, context);
    is_reached.then(|| memory.address().offset(place.offset))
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
            let free = if self.on_device { cuda.free } else { cuda.free_host };
            // SAFETY: `new` allocated this, and no command uses it any more.
            unsafe { free(self.start) };
        }
    }
}
