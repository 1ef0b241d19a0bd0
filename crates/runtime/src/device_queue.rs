//! Queues that kernels enqueue on.
//!
//! Such a queue is only a size. Each kernel that the host enqueues has that much room in a mailbox of
//! its own, so kernels that run at once never fill each other's queues.

use crate::kernel::Mailbox;
use crate::sync::Mutex;
use crate::{Context, LogicalDevice, Queue, QueueSettings, Result, ensure};
use std::sync::{Arc, Weak};

#[derive(Clone, Copy, Debug)]
pub struct OnDevice {
    pub bytes: u32,
    /// Whether it was made to be the default queue. Another may have replaced it since.
    pub is_default: bool,
}

impl OnDevice {
    /// Room for about 30,000 launches of a block that captures two pointers.
    pub const PREFERRED_BYTES: u32 = 4 << 20;
    pub const MAX_BYTES: u32 = 32 << 20;
    /// The queues of the largest size that one kernel can be given.
    pub const MAX_QUEUES: u32 = 32;
}

/// What a context keeps for device-side enqueue on one of its devices.
#[derive(Default)]
pub(crate) struct DeviceSide {
    default_queue: Mutex<Weak<Queue>>,
    /// The mailbox of the last family that ended, for the next.
    pub spare_mailbox: Mutex<Option<Mailbox>>,
}

impl LogicalDevice {
    pub fn has_device_queues(&self) -> bool {
        self.has("__opencl_c_device_enqueue")
    }
}

impl Queue {
    /// It becomes the default queue only through [`Self::offer_as_default`].
    pub fn on_device(
        context: &Arc<Context>,
        device: &Arc<LogicalDevice>,
        settings: QueueSettings,
        (bytes, is_default): (Option<u64>, bool),
        given_properties: Vec<u64>,
    ) -> Result<Arc<Self>> {
        context.require_device(device)?;
        let name = &device.properties().name;
        ensure!(
            device.has_device_queues(),
            InvalidQueueProperties,
            "{name} has no device-side queues"
        );
        ensure!(
            settings.out_of_order,
            InvalidValue,
            "CL_QUEUE_ON_DEVICE needs CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE"
        );
        let bytes = bytes.filter(|&bytes| bytes != 0).unwrap_or(OnDevice::PREFERRED_BYTES.into());
        ensure!(
            bytes <= OnDevice::MAX_BYTES.into(),
            InvalidValue,
            "a device-side queue has up to {} bytes, not {bytes}",
            OnDevice::MAX_BYTES
        );
        let on_device = OnDevice { bytes: bytes as u32, is_default };
        Self::make(context, device, settings, Some(on_device), given_properties)
    }

    pub fn require_on_host(&self) -> Result<()> {
        ensure!(
            self.on_device.is_none(),
            InvalidCommandQueue,
            "the queue was made with CL_QUEUE_ON_DEVICE, and only kernels can use it"
        );
        Ok(())
    }

    /// The default device queue of this queue's device.
    pub fn default_on_device(&self) -> Option<Arc<Self>> {
        self.context.device_side(&self.device).default_queue.lock().upgrade()
    }

    /// Makes this the default queue unless there is one, which it then returns.
    pub fn offer_as_default(self: &Arc<Self>) -> Option<Arc<Self>> {
        let mut default = self.context.device_side(&self.device).default_queue.lock();
        let earlier = default.upgrade();
        if earlier.is_none() {
            *default = Arc::downgrade(self);
        }
        earlier
    }
}

impl Context {
    /// Kernels that were enqueued before keep the default queue that they had.
    pub fn set_default_device_queue(
        &self,
        device: &Arc<LogicalDevice>,
        queue: Result<&Arc<Queue>>,
    ) -> Result<()> {
        self.require_device(device)?;
        let name = &device.properties().name;
        ensure!(device.has_device_queues(), InvalidOperation, "{name} has no device-side queues");
        let queue = queue?;
        let is_own = std::ptr::eq(self, &*queue.context) && Arc::ptr_eq(&queue.device, device);
        ensure!(
            is_own && queue.on_device.is_some(),
            InvalidCommandQueue,
            "the queue is not a device-side queue of {name} in this context"
        );
        *self.device_side(device).default_queue.lock() = Arc::downgrade(queue);
        Ok(())
    }
}
