//! A device's state in this process, and the ways in which it can be lost: a fault, a fork and the
//! process's exit.

use crate::clock::Clock;
use crate::memory::Pool;
use crate::stream::VulkanStream;
use crate::{exit, listing};
use ash::vk;
use sorrel_libvulkan::{Adapter, Cause, Gpu};
use sorrel_runtime::device::gpu::RecentKernels;
use sorrel_runtime::device::{Device, Properties};
use sorrel_runtime::{Error, Result, ensure, error};
use sorrel_sys::fork::generation;
use sorrel_sys::sync::{LazyLock, Mutex, OnceLock};
use sorrel_sys::thread;
use std::fmt::Display;
use std::ops::Deref;
use std::sync::Arc;

/// It lives as long as the process, as its device does.
pub struct Context {
    pub adapter: Adapter,
    pub properties: Properties,
    pub host: LazyLock<Option<Arc<dyn Device>>>,
    /// For operations outside any queue.
    pub spare_streams: Mutex<Vec<VulkanStream>>,
    pub recent: Mutex<RecentKernels>,
    /// The driver is loaded on first use, so that listing devices costs little and cannot crash.
    opened: OnceLock<Result<Opened, Cause>>,
    fault: OnceLock<String>,
}

pub struct Opened {
    pub gpu: Gpu,
    /// Vulkan lets one thread at a time submit to a queue.
    pub queues: Vec<Mutex<vk::Queue>>,
    pub pool: Pool,
    pub clock: Clock,
    /// The pipeline of [`crate::copier`], once it is needed and if it compiles.
    pub copier: OnceLock<Option<vk::Pipeline>>,
    /// What [`crate::reset`] submits, once it is needed.
    pub empty_commands: OnceLock<Result<vk::CommandBuffer, vk::Result>>,
    generation: u32,
}

/// Leave to call the driver. The process's exit waits until it is dropped.
pub struct Entered {
    pub context: &'static Context,
    opened: &'static Opened,
    _call: exit::Call,
}

impl Context {
    pub fn new(adapter: Adapter, host: fn() -> Option<Arc<dyn Device>>) -> &'static Self {
        Box::leak(Box::new(Self {
            properties: listing::properties(&adapter),
            adapter,
            host: LazyLock::new(host),
            spare_streams: Mutex::default(),
            recent: Mutex::default(),
            opened: OnceLock::new(),
            fault: OnceLock::new(),
        }))
    }

    pub fn enter(&'static self) -> Result<Entered> {
        let exiting = || error!(OutOfResources, "the GPU cannot be used while the process exits");
        let call = exit::Call::begin().ok_or_else(exiting)?;
        let opened = self.opened.get_or_init(|| self.open()).as_ref();
        let name = &self.properties.name;
        let opened =
            opened.map_err(|why| error!(OutOfResources, "{name} cannot be used: {why}"))?;
        ensure!(
            opened.generation == generation(),
            OutOfResources,
            "the GPU cannot be used in this process: it was forked after Vulkan's driver had started"
        );
        if let Some(fault) = self.fault.get() {
            return Err(error!(OutOfResources, "{fault}; the GPU is lost to this process"));
        }
        Ok(Entered { context: self, opened, _call: call })
    }

    pub fn is_open(&self) -> bool {
        self.opened.get().is_some()
    }

    fn open(&self) -> Result<Opened, Cause> {
        // The driver's threads inherit the mask, and must not take the application's signals.
        let gpu = thread::with_signals_blocked(|| Gpu::open(&self.adapter))?;
        Ok(Opened {
            queues: gpu.queues.iter().copied().map(Mutex::new).collect(),
            gpu,
            pool: Pool::default(),
            clock: Clock::default(),
            copier: OnceLock::new(),
            empty_commands: OnceLock::new(),
            generation: generation(),
        })
    }
}

impl Entered {
    pub fn api(&self) -> &'static ash::Device {
        &self.opened.gpu.api
    }

    /// `action` is the subject of the sentence, such as "a copy".
    pub fn check<T>(&self, result: Result<T, vk::Result>, action: impl Display) -> Result<T> {
        result.map_err(|code| match code {
            vk::Result::ERROR_DEVICE_LOST => self.lose(code),
            vk::Result::ERROR_OUT_OF_HOST_MEMORY => {
                error!(OutOfHostMemory, "{action} failed: Vulkan's driver is out of host memory")
            }
            _ => error!(OutOfResources, "{action} failed on the GPU with VK_{code:?}"),
        })
    }

    /// Gives the device up, since work that was accepted will never run.
    #[cold]
    pub fn lose(&self, code: vk::Result) -> Error {
        let recent = self.context.recent.lock().to_string();
        let hint = match code {
            vk::Result::ERROR_DEVICE_LOST => {
                ": it may have used a bad address, or one of its work-groups may have run for \
                 longer than the system's watchdog allows"
            }
            _ => "",
        };
        let sentence = || format!("{recent} failed on the GPU with VK_{code:?}{hint}");
        error!(OutOfResources, "{}", self.context.fault.get_or_init(sentence))
    }
}

impl Deref for Entered {
    type Target = Opened;

    fn deref(&self) -> &Opened {
        self.opened
    }
}
