//! Queues for kernels to enqueue on.

use crate::{Argument, Session, cl, create, device_info};

/// It is a kernel argument, and is released when dropped.
#[derive(Debug)]
#[repr(transparent)]
pub struct DeviceQueue(pub cl::cl_command_queue);

impl Argument for DeviceQueue {}

pub fn has_device_queues() -> bool {
    device_info::<u64>(cl::CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES) != 0
}

impl Session {
    #[track_caller]
    pub fn device_queue(&self, bytes: u64, is_default: bool) -> DeviceQueue {
        let plain = cl::CL_QUEUE_ON_DEVICE | cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        let flags = plain | if is_default { cl::CL_QUEUE_ON_DEVICE_DEFAULT } else { 0 };
        let properties =
            [cl::CL_QUEUE_PROPERTIES.into(), flags, cl::CL_QUEUE_SIZE.into(), bytes, 0];
        // SAFETY: valid handles, and a list that ends in 0.
        DeviceQueue(create(|e| unsafe {
            cl::clCreateCommandQueueWithProperties(
                self.context,
                self.device,
                properties.as_ptr(),
                e,
            )
        }))
    }
}

impl Drop for DeviceQueue {
    fn drop(&mut self) {
        // SAFETY: this holds one reference.
        unsafe { cl::clReleaseCommandQueue(self.0) };
    }
}
