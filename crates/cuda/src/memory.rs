//! Device memory, and pinned host memory that the GPU reaches at the same address.

use crate::context::Context;
use sorrel_libcuda::{HOST_PORTABLE_AND_MAPPED, Status, fetch};
use sorrel_runtime::device::{Allocation, MemoryKind};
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
}

impl Allocation for Memory {
    fn address(&self) -> u64 {
        self.address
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
