//! A set of devices that share memory objects, programs and events.

use crate::device::Properties;
use crate::device_queue::DeviceSide;
use crate::gl::Sharing;
use crate::memory::{AddressedBuffers, SharedHeap, Site};
use crate::scheduler::Scheduler;
use crate::{Destructors, Error, Header, LogicalDevice, Result, ensure};
use sorrel_sys::sync::OnceLock;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// Takes each error's sentence.
pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

#[repr(C)]
pub struct Context {
    pub header: Header,
    devices: Vec<Arc<LogicalDevice>>,
    /// The property list that the application gave, to give back.
    pub given_properties: Vec<u64>,
    listener: Option<Listener>,
    pub(crate) gl: OnceLock<Sharing>,
    /// Whether any object has been shared with another API.
    pub(crate) has_foreign_memory: AtomicBool,
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) shared: SharedHeap,
    pub(crate) addressed: AddressedBuffers,
    /// One for each device.
    device_sides: Vec<DeviceSide>,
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
        let apart = devices.iter().filter(|device| device.allocates_its_own()).count();
        ensure!(
            apart <= Site::MAX_DEVICES,
            OutOfResources,
            "a context holds up to {} devices with memory of their own, not {apart}",
            Site::MAX_DEVICES
        );
        let on_host = devices.iter().map(|it| it.properties()).filter(|it| it.uses_host_cores);
        let cores = on_host.map(|properties| properties.compute_units as usize).max();
        let workers = cores.unwrap_or(0).clamp(2, 8).max(devices.len());
        Ok(Arc::new(Self {
            header: Header::default(),
            device_sides: devices.iter().map(|_| DeviceSide::default()).collect(),
            devices,
            given_properties,
            listener,
            gl: OnceLock::new(),
            has_foreign_memory: AtomicBool::new(false),
            scheduler: Scheduler::new(workers),
            shared: SharedHeap::default(),
            addressed: AddressedBuffers::default(),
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

    /// The devices that have a [`Site`] of their own, in the order of those.
    pub(crate) fn devices_with_sites(&self) -> impl Iterator<Item = &Arc<LogicalDevice>> {
        self.devices.iter().filter(|device| device.allocates_its_own())
    }

    /// The memory that one of the context's devices works in.
    pub(crate) fn site_of(&self, device: &Arc<LogicalDevice>) -> Site {
        let index = self.devices_with_sites().position(|own| Arc::ptr_eq(own, device));
        index.map_or(Site::HOST, Site::of_device)
    }

    /// `device` is one of the context's.
    pub(crate) fn device_side(&self, device: &Arc<LogicalDevice>) -> &DeviceSide {
        let index = self.devices.iter().position(|own| Arc::ptr_eq(own, device));
        &self.device_sides[index.expect("a queue's device is one of its context's")]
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
