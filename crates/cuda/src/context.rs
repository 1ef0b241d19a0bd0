//! A GPU's CUDA context, and the two ways in which it can be lost: a fault and a fork.

use crate::event::Events;
use crate::flag::Flags;
use sorrel_libcuda::{Driver, Handle, Status, fetch};
use sorrel_runtime::device::Device;
use sorrel_runtime::{Error, Result, ensure, error};
use sorrel_sys::fork::generation;
use sorrel_sys::sync::OnceLock;
use std::fmt::Display;
use std::ops::Deref;
use std::sync::Arc;

pub struct Context {
    driver: &'static Driver,
    device: i32,
    generation: u32,
    /// Made on first use, since that takes a tenth of a second or more. It is the primary context,
    /// which an application that also uses CUDA has paid for already.
    handle: OnceLock<Handle>,
    fault: OnceLock<String>,
    pub events: Events,
    pub flags: Flags,
    pub host: Option<Arc<dyn Device>>,
}

/// The context is this thread's current one, until this is dropped. It gives the driver's functions.
pub struct Current<'a> {
    pub context: &'a Context,
}

impl Context {
    pub fn new(driver: &'static Driver, device: i32, host: Option<Arc<dyn Device>>) -> Self {
        let (handle, fault) = (OnceLock::new(), OnceLock::new());
        Self {
            driver,
            device,
            generation: generation(),
            handle,
            fault,
            events: Events::default(),
            flags: Flags::default(),
            host,
        }
    }

    pub fn is_inherited(&self) -> bool {
        generation() != self.generation
    }

    pub fn enter(&self) -> Result<Current<'_>> {
        ensure!(
            !self.is_inherited(),
            OutOfResources,
            "the GPU cannot be used in this process: it was forked after NVIDIA's driver had started"
        );
        if let Some(fault) = self.fault.get() {
            return Err(error!(OutOfResources, "{fault}; the GPU is lost to this process"));
        }
        let handle = match self.handle.get() {
            Some(handle) => handle,
            None => {
                // SAFETY: `fetch` passes a valid place.
                let made =
                    fetch(|handle| unsafe { (self.driver.retain_context)(handle, self.device) });
                let made = made.map_err(|status| self.error(status, "starting the GPU"))?;
                self.handle.get_or_init(|| made)
            }
        };
        // SAFETY: the context is never released.
        let pushed = unsafe { (self.driver.push_context)(*handle) };
        pushed.result().map_err(|status| self.error(status, "using the GPU"))?;
        Ok(Current { context: self })
    }

    /// `action` is the subject of the sentence, such as "a copy".
    #[cold]
    pub fn error(&self, status: Status, action: impl Display) -> Error {
        let sentence = format!("{action} failed on the GPU: {}", self.driver.describe(status));
        if status.is_fault() {
            error!(OutOfResources, "{}", self.fault.get_or_init(|| sentence))
        } else {
            error!(OutOfResources, "{sentence}")
        }
    }
}

impl Current<'_> {
    pub fn check(&self, status: Status, action: impl Display) -> Result<()> {
        status.result().map_err(|status| self.context.error(status, action))
    }

    /// Makes a call that returns a value through a pointer.
    pub fn fetch<T: Default>(
        &self,
        action: &str,
        call: impl FnOnce(*mut T) -> Status,
    ) -> Result<T> {
        fetch(call).map_err(|status| self.context.error(status, action))
    }
}

impl Deref for Current<'_> {
    type Target = Driver;

    fn deref(&self) -> &Driver {
        self.context.driver
    }
}

impl Drop for Current<'_> {
    fn drop(&mut self) {
        // SAFETY: `enter` pushed the context on this thread.
        unsafe { (self.pop_context)(&mut Handle::default()) };
    }
}
