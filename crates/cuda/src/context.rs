//! A GPU's CUDA context, which Sorrel shares with the application, and the ways to lose it.

use crate::activity::Activity;
use crate::event::Events;
use crate::flag::Flags;
use crate::managed::Managed;
use crate::pool::Pool;
use crate::stack::StackLimit;
use sorrel_libcuda::{CAPTURE_RELAXED, Driver, Handle, Status, fetch};
use sorrel_runtime::device::Device;
use sorrel_runtime::{Error, Result, ensure, error};
use sorrel_sys::fork::generation;
use sorrel_sys::sync::OnceLock;
use std::fmt::{self, Display};
use std::ops::Deref;
use std::sync::Arc;

pub struct Context {
    driver: &'static Driver,
    pub device: i32,
    pub memory_bytes: u64,
    generation: u32,
    /// Made on first use, since that takes a tenth of a second or more.
    primary: OnceLock<Primary>,
    loss: OnceLock<Loss>,
    pub activity: Activity,
    pub events: Events,
    pub flags: Flags,
    pub pool: OnceLock<Option<Pool>>,
    pub managed: Managed,
    pub stack_limit: StackLimit,
    pub host: Option<Arc<dyn Device>>,
}

/// The GPU's primary context, which an application that also uses CUDA has paid for already.
struct Primary {
    handle: Handle,
    /// It changes when the context is reset, while the handle may not.
    id: Option<u64>,
}

/// Why the process cannot use the GPU any more.
enum Loss {
    /// A kernel faulted, or could not be started after its enqueue had succeeded. This names it.
    Fault(String),
    Reset,
    Shutdown,
}

/// The context is this thread's current one, until this is dropped. It gives the driver's functions.
pub struct Current<'a> {
    pub context: &'a Context,
    /// What the thread's capture mode was.
    capture_mode: Option<u32>,
}

impl Display for Loss {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Fault(sentence) => sentence,
            Self::Reset => "the application has reset the GPU, as cudaDeviceReset does",
            Self::Shutdown => {
                "NVIDIA's driver has shut down, as it does before each exit handler that was \
                 registered before the GPUs were listed"
            }
        })
    }
}

impl Context {
    pub fn new(
        driver: &'static Driver,
        device: i32,
        memory_bytes: u64,
        host: Option<Arc<dyn Device>>,
    ) -> Self {
        Self {
            driver,
            device,
            memory_bytes,
            generation: generation(),
            primary: OnceLock::new(),
            loss: OnceLock::new(),
            activity: Activity::default(),
            events: Events::default(),
            flags: Flags::default(),
            pool: OnceLock::new(),
            managed: Managed::default(),
            stack_limit: StackLimit::default(),
            host,
        }
    }

    pub fn is_started(&self) -> bool {
        self.primary.get().is_some()
    }

    pub fn is_lost(&self) -> bool {
        self.loss.get().is_some()
    }

    pub fn is_inherited(&self) -> bool {
        generation() != self.generation
    }

    /// Whether the driver has shut down after all our work had ended, so that no wait can fail.
    pub fn has_ended_cleanly(&self) -> bool {
        matches!(self.loss.get(), Some(Loss::Shutdown)) && self.activity.was_idle()
    }

    /// Refuses if the memory that was pinned under this context may have been unmapped.
    pub fn require_pinned_memory(&self) -> Result<()> {
        match self.loss.get() {
            Some(Loss::Fault(_)) if !self.is_inherited() => Ok(()),
            _ => self.enter().map(drop),
        }
    }

    /// The only way to the driver's functions, so no handle is used once it has been destroyed.
    pub fn enter(&self) -> Result<Current<'_>> {
        ensure!(
            !self.is_inherited(),
            OutOfResources,
            "the GPU cannot be used in this process: it was forked after NVIDIA's driver had started"
        );
        if let Some(loss) = self.loss.get() {
            return Err(error!(OutOfResources, "{loss}; the GPU is lost to this process"));
        }
        let primary = self.primary().map_err(|status| self.error(status, "starting the GPU"))?;
        let pushed = match primary.id.zip(self.id_of(primary.handle)) {
            Some((first, Ok(now))) if now != first => Status::CONTEXT_IS_DESTROYED,
            Some((_, Err(Status::CONTEXT_IS_DESTROYED))) => Status::CONTEXT_IS_DESTROYED,
            // SAFETY: the context is never released.
            _ => unsafe { (self.driver.push_context)(primary.handle) },
        };
        pushed.result().map_err(|status| self.error(status, "using the GPU"))?;
        // In any other mode, a query or an allocation of ours would fail while the application
        // captures a graph, and would ruin that graph.
        Ok(Current { context: self, capture_mode: self.exchange_capture_mode(CAPTURE_RELAXED) })
    }

    fn primary(&self) -> Result<&Primary, Status> {
        if let Some(primary) = self.primary.get() {
            return Ok(primary);
        }
        // SAFETY: `fetch` passes a valid place.
        let handle = fetch(|handle| unsafe { (self.driver.retain_context)(handle, self.device) })?;
        let id = self.id_of(handle).and_then(Result::ok);
        Ok(self.primary.get_or_init(|| Primary { handle, id }))
    }

    fn id_of(&self, handle: Handle) -> Option<Result<u64, Status>> {
        let ids = self.driver.context_ids.as_ref()?;
        // SAFETY: `fetch` passes a valid place, and a retained context's handle outlasts a reset.
        Some(fetch(|id| unsafe { (ids.get)(handle, id) }))
    }

    fn exchange_capture_mode(&self, mut mode: u32) -> Option<u32> {
        // SAFETY: the mode is a local.
        unsafe { (self.driver.capture_mode.as_ref()?.exchange)(&mut mode) }.result().ok()?;
        Some(mode)
    }

    /// Makes every later use of the GPU fail.
    #[cold]
    pub fn lose(&self, cause: &Error) {
        self.loss.get_or_init(|| Loss::Fault(cause.to_string()));
    }

    /// `action` is the subject of the sentence, such as "a copy".
    #[cold]
    pub fn error(&self, status: Status, action: impl Display) -> Error {
        let sentence = || format!("{action} failed on the GPU: {}", self.driver.describe(status));
        let loss = match status {
            Status::DEINITIALIZED => Loss::Shutdown,
            Status::CONTEXT_IS_DESTROYED => Loss::Reset,
            _ if status.is_fault() => Loss::Fault(sentence()),
            _ => return error!(OutOfResources, "{}", sentence()),
        };
        error!(OutOfResources, "{}", self.loss.get_or_init(|| loss))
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
        if let Some(mode) = self.capture_mode {
            self.context.exchange_capture_mode(mode);
        }
        // SAFETY: `enter` pushed the context on this thread.
        unsafe { (self.pop_context)(&mut Handle::default()) };
    }
}
