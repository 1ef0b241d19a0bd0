//! A semaphore of the device's own driver, which another API signals or waits for too.
//!
//! Drivers demand that a signal be submitted before its wait. So each command on the semaphore
//! follows the one before it, and its enqueue returns only once the device has it.

use super::has_ended;
use crate::Event;
use crate::device::DeviceSemaphore;
use crate::sync::Mutex;
use std::sync::Arc;

pub(super) struct Shared {
    pub on_device: Arc<dyn DeviceSemaphore>,
    latest: Mutex<Option<Step>>,
}

#[derive(Clone)]
pub(super) struct Step {
    pub event: Arc<Event>,
    pub signals: bool,
}

impl Shared {
    pub fn new(on_device: Arc<dyn DeviceSemaphore>) -> Self {
        Self { on_device, latest: Mutex::default() }
    }

    /// What the next command must follow. A wait for a signal that has failed would hang the device,
    /// so it fails too.
    pub fn predecessor(&self, signals: bool) -> Option<Arc<Event>> {
        let latest = self.latest.lock().clone();
        let matters = |step: &Step| !has_ended(&step.event) || (step.signals && !signals);
        latest.filter(matters).map(|step| step.event)
    }

    /// The latest command, if it is a signal. The other API may have taken that since.
    pub fn signal(&self) -> Option<Arc<Event>> {
        let latest = self.latest.lock().clone();
        latest.filter(|step| step.signals).map(|step| step.event)
    }

    pub fn set_latest(&self, step: Option<Step>) {
        // An event's last reference may take its queue with it, so it outlives the lock.
        let _earlier = std::mem::replace(&mut *self.latest.lock(), step);
    }
}
