//! Buffers that kernels name by address: `cl_ext_buffer_device_address`.
//!
//! A buffer's copy in a site never moves, so such a buffer only has all its copies allocated at
//! once, and listed where a launch can find them. Its bytes migrate like any other's.

use super::{Memory, Site};
use crate::device::DeviceAddress;
use crate::sync::Mutex;
use crate::{Context, Result, error};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

const EXTENSION: &str = "cl_ext_buffer_device_address";

/// A site, an address there, and a serial number, since two buffers may be made over one pointer.
type Key = (Site, DeviceAddress, u64);

/// A context's buffers that have addresses.
#[derive(Default)]
pub(crate) struct AddressedBuffers {
    /// Each with its size.
    buffers: Mutex<BTreeMap<Key, (Weak<Memory>, u64)>>,
    count: AtomicU64,
}

/// A buffer's entries, one for each device of its context. They are removed on drop.
pub(super) struct Addresses {
    context: Arc<Context>,
    keys: Vec<Key>,
}

impl AddressedBuffers {
    /// The buffer that `address` points into, or just past, for a queue that works in `site`.
    pub fn find(&self, site: Site, address: DeviceAddress) -> Option<Arc<Memory>> {
        let buffers = self.buffers.lock();
        let below = (site, DeviceAddress(0), 0)..=(site, address, u64::MAX);
        let (&(_, start, _), (buffer, size)) = buffers.range(below).next_back()?;
        (address <= start.offset(*size)).then(|| buffer.upgrade())?
    }

    /// The start and the size of each buffer in `site`.
    pub fn extents(&self, site: Site) -> Vec<(DeviceAddress, u64)> {
        let buffers = self.buffers.lock();
        buffers.iter().filter(|(key, _)| key.0 == site).map(|(key, it)| (key.1, it.1)).collect()
    }
}

impl Drop for Addresses {
    fn drop(&mut self) {
        let mut buffers = self.context.addressed.buffers.lock();
        self.keys.iter().for_each(|key| drop(buffers.remove(key)));
    }
}

impl Context {
    pub fn require_device_addresses(&self) -> Result<()> {
        self.require_feature(EXTENSION, EXTENSION)
    }
}

impl Memory {
    /// Gives a new buffer its address on each device.
    pub(super) fn with_addresses(mut self) -> Result<Arc<Self>> {
        let context = self.context.clone();
        context.require_device_addresses()?;
        let serial = context.addressed.count.fetch_add(1, Relaxed);
        let keys = context.devices().iter().map(|device| {
            let site = context.site_of(device);
            Ok((site, device.address_of(self.place(site, site)?.place())?, serial))
        });
        let keys: Vec<Key> = keys.collect::<Result<_>>()?;
        self.addresses = Some(Addresses { context: context.clone(), keys: keys.clone() });
        let buffer = Arc::new(self);
        let entries = keys.into_iter().map(|key| (key, (Arc::downgrade(&buffer), buffer.size)));
        context.addressed.buffers.lock().extend(entries);
        Ok(buffer)
    }

    /// The buffer with addresses that this object is, or is a view of.
    pub(crate) fn addressed_root(self: &Arc<Self>) -> Option<&Arc<Self>> {
        match &self.parent {
            Some(parent) => parent.addressed_root(),
            None => self.addresses.is_some().then_some(self),
        }
    }

    /// Where each device of the context, in their order, reaches the buffer's first byte.
    pub fn device_addresses(self: &Arc<Self>) -> Result<Vec<DeviceAddress>> {
        let root = self.addressed_root().filter(|_| self.require_buffer().is_ok());
        let addresses = root.and_then(|root| root.addresses.as_ref()).ok_or_else(|| {
            error!(InvalidOperation, "the buffer lacks CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT")
        })?;
        Ok(addresses.keys.iter().map(|(_, start, _)| start.offset(self.offset)).collect())
    }
}
