//! Memory that a GPU's own driver has exported: `cl_khr_external_memory_opaque_fd`.
//!
//! One device imports it as its copy of the object, and so works in the other API's very bytes. An
//! acquire makes every other copy stale, and a release brings back what was changed in those.

use super::external::{External, Home};
use super::storage::Storage;
use super::{Memory, Owner};
use crate::{LogicalDevice, Result, ensure, error};
use sorrel_sys::imported::Offered;
use std::sync::Arc;

impl Memory {
    /// Gives a new object the bytes behind a descriptor, from the first of `devices` that reads it.
    pub(super) fn over_opaque(
        mut self,
        descriptor: i32,
        devices: Vec<Arc<LogicalDevice>>,
    ) -> Result<Self> {
        let context = self.context.clone();
        let users = if devices.is_empty() { context.devices() } else { &devices };
        for device in users {
            ensure!(
                device.has("cl_khr_external_memory_opaque_fd"),
                InvalidDevice,
                "{} cannot import an opaque descriptor, so CL_MEM_DEVICE_HANDLE_LIST_KHR must \
                 leave it out",
                device.properties().name
            );
        }
        let refusal =
            |cause| error!(InvalidValue, "the descriptor {descriptor} cannot be imported: {cause}");
        let offered = Offered::new(descriptor).map_err(refusal)?;
        let import = |device: &Arc<LogicalDevice>| -> Result<_> {
            let sharing = device.sharing()?;
            let imported = offered.with_copy(|copy| sharing.import_memory(copy, self.size));
            Ok((context.site_of(device), imported.map_err(refusal)??))
        };
        let first = import(&users[0]);
        let (site, allocation) = users[1..].iter().fold(first, |so_far, device| {
            so_far.or_else(|error| import(device).map_err(|_| error))
        })?;
        self.storage = Arc::new(Storage::around(&context, self.size, site, allocation));
        let home = Home::Device { site, offered };
        Ok(self.standing_for(Owner::External(External { home, devices })))
    }
}
