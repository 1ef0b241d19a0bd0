//! A set of devices that share memory objects, programs and events.

use crate::device::Properties;
use crate::memory::{SharedHeap, Site};
use crate::scheduler::Scheduler;
use crate::{Destructors, Error, Header, LogicalDevice, Result, ensure};
use std::sync::Arc;

/// Takes each error's sentence.
pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

#[repr(C)]
pub struct Context {
    pub header: Header,
    devices: Vec<Arc<LogicalDevice>>,
    /// The property list that the application gave, to give back.
    pub given_properties: Vec<u64>,
    listener: Option<Listener>,
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) shared: SharedHeap,
    pub destructors: Destructors,
}

impl Context {
    /// A device that is listed twice counts once.
    pub fn new(
        listed: &[Arc<LogicalDevice>],
        given_properties: Vec<u64>,
        listener: Option<Listener>,
    ) -> Result<Arc<Self>> {
        let mut devices: Vec<Arc<LogicalDevice>> = Vec::new();
        for device in listed {
            if !devices.iter().any(|known| Arc::ptr_eq(known, device)) {
                devices.push(device.clone());
            }
        }
        ensure!(!devices.is_empty(), InvalidValue, "a context needs at least one device");
        let gpus = devices.iter().filter(|device| !device.is_cpu()).count();
        ensure!(
            gpus < Site::LIMIT,
            OutOfResources,
            "a context holds up to {} GPUs, not {gpus}",
            Site::LIMIT - 1
        );
        let cpus = devices.iter().filter(|device| device.is_cpu());
        let cores = cpus.map(|device| device.properties().compute_units as usize).max();
        let workers = cores.unwrap_or(0).clamp(2, 8).max(devices.len());
        Ok(Arc::new(Self {
            header: Header::default(),
            devices,
            given_properties,
            listener,
            scheduler: Scheduler::new(workers),
            shared: SharedHeap::default(),
            destructors: Destructors::default(),
        }))
    }

    pub fn devices(&self) -> &[Arc<LogicalDevice>] {
        &self.devices
    }

    pub fn require_device(&self, device: &Arc<LogicalDevice>) -> Result<()> {
        ensure!(
            self.devices.iter().any(|own| Arc::ptr_eq(own, device)),
            InvalidDevice,
            "{} is not one of the context's devices",
            device.properties().name
        );
        Ok(())
    }

    /// Refuses an object of another context. `what` names it.
    pub fn require_own(&self, owner: &Context, what: &str) -> Result<()> {
        ensure!(std::ptr::eq(self, owner), InvalidContext, "{what} belongs to another context");
        Ok(())
    }

    /// Refuses unless some device has the feature. `what` names it.
    pub(crate) fn require_feature(&self, feature: &str, what: &str) -> Result<()> {
        let offered = self.devices.iter().any(|device| device.has(feature));
        ensure!(offered, InvalidOperation, "no device of the context supports {what}");
        Ok(())
    }

    /// The largest value of a limit among the devices.
    pub(crate) fn most<T: Ord>(&self, limit: impl Fn(&Properties) -> T) -> T {
        let first = limit(self.devices[0].properties());
        self.devices[1..].iter().map(|device| limit(device.properties())).fold(first, T::max)
    }

    pub(crate) fn gpus(&self) -> impl Iterator<Item = &Arc<LogicalDevice>> {
        self.devices.iter().filter(|device| !device.is_cpu())
    }

    /// The memory that one of the context's devices works in.
    pub(crate) fn site_of(&self, device: &Arc<LogicalDevice>) -> Site {
        self.gpus().position(|gpu| Arc::ptr_eq(gpu, device)).map_or(Site::HOST, Site::gpu)
    }

    /// Tells the application why something failed. `subject` names the call or command.
    pub fn report(&self, subject: &str, error: &Error) {
        let sentence = format!("{subject}: {error}");
        sorrel_sys::log(format_args!("{sentence}"));
        if let Some(listener) = &self.listener {
            listener(&sentence);
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.scheduler.close();
    }
}
