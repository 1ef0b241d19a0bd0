//! Places that keep their allocation alive, for storages and commands to hold.

use super::SharedAllocation;
use crate::device::{Allocation, HostAddress, Operation, Place};
use crate::host_memory::HostMemory;
use crate::{Context, ErrorKind, HostPointer, LogicalDevice, Result};
use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct HeldPlace {
    holder: Holder,
    offset: u64,
}

#[derive(Clone)]
enum Holder {
    Runtime(Arc<dyn Allocation>),
    Shared(Arc<SharedAllocation>),
    /// The application keeps it alive: see [`HostPointer`].
    Application(HostAddress),
}

impl HeldPlace {
    pub fn start_of(allocation: Box<dyn Allocation>) -> Self {
        Self { holder: Holder::Runtime(allocation.into()), offset: 0 }
    }

    /// The start of new host memory.
    pub fn on_host(size: u64) -> Result<Self> {
        Ok(Self { holder: Holder::Runtime(Arc::new(HostMemory::new(size, 0)?)), offset: 0 })
    }

    pub fn within(shared: Arc<SharedAllocation>, offset: u64) -> Self {
        Self { holder: Holder::Shared(shared), offset }
    }

    #[must_use]
    pub fn offset(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    pub fn place(&self) -> Place<'_> {
        let allocation: &dyn Allocation = match &self.holder {
            Holder::Runtime(allocation) => &**allocation,
            Holder::Shared(shared) => shared.allocation(),
            Holder::Application(address) => address,
        };
        Place { allocation, offset: self.offset }
    }

    pub fn host_address(&self) -> Option<HostAddress> {
        self.place().host_address()
    }

    /// The SVM or USM that the place lies in.
    pub fn shared(&self) -> Option<&Arc<SharedAllocation>> {
        match &self.holder {
            Holder::Shared(shared) => Some(shared),
            _ => None,
        }
    }

    /// An address space and a position in it, by which places are compared. All mapped memory is
    /// one space, since two buffers may be made over the same bytes of the application's.
    pub fn position(&self) -> (usize, u64) {
        let place = self.place();
        match place.host_address() {
            Some(address) => (0, address.bits()),
            None => (std::ptr::from_ref(place.allocation).addr(), place.offset),
        }
    }
}

impl Context {
    /// What the application means by `bytes` bytes at `pointer`: a part of one of the context's
    /// allocations, or else its own memory. `too_long` is the error for passing an allocation's end.
    pub(crate) fn locate(
        &self,
        pointer: HostPointer,
        bytes: u64,
        too_long: ErrorKind,
    ) -> Result<HeldPlace> {
        let Some(shared) = self.shared.find(pointer.address()) else {
            let holder = Holder::Application(HostAddress::of(pointer.as_ptr()));
            return Ok(HeldPlace { holder, offset: 0 });
        };
        shared.require_extent(pointer.address(), bytes, too_long)?;
        let offset = pointer.address().offset_from(shared.start);
        Ok(HeldPlace::within(shared, offset))
    }
}

/// Gives bytes that have never been written the value zero. `device` is their allocator, if any.
///
/// # Safety
///
/// The allocation has `bytes` bytes from `to` on, and nothing else uses them.
pub(super) unsafe fn clear_new(
    to: Place<'_>,
    bytes: u64,
    device: Option<&LogicalDevice>,
) -> Result<()> {
    // SAFETY: as the caller promises.
    unsafe {
        match (to.host_address(), device) {
            _ if to.allocation.starts_zeroed() => {}
            (Some(address), _) => address.as_ptr().write_bytes(0, bytes as usize),
            (None, Some(device)) => {
                device.backend().execute(&Operation::Fill { to, bytes, pattern: &[0] })?;
            }
            (None, None) => unreachable!("memory that no device allocated is mapped"),
        }
    }
    Ok(())
}
