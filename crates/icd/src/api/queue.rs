//! Command queues.

use super::bits;
use super::device_info::QUEUE_PROPERTIES;
use crate::abi::{Handle, Info, Properties};
use opencl_sys as cl;
use sorrel_runtime::{
    Context, ErrorKind, LogicalDevice, Queue, QueueSettings, Result, bail, ensure,
};

fn settings(flags: u64) -> Result<QueueSettings> {
    let on_device = cl::CL_QUEUE_ON_DEVICE | cl::CL_QUEUE_ON_DEVICE_DEFAULT;
    let unknown = flags & !(QUEUE_PROPERTIES | on_device);
    ensure!(unknown == 0, InvalidValue, "{unknown:#x} is not a queue property");
    ensure!(flags & on_device == 0, InvalidQueueProperties, "device-side queues are not supported");
    Ok(QueueSettings {
        out_of_order: flags & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
        profiling: flags & cl::CL_QUEUE_PROFILING_ENABLE != 0,
    })
}

fn flags(settings: QueueSettings) -> u64 {
    bits([
        (settings.out_of_order, cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
        (settings.profiling, cl::CL_QUEUE_PROFILING_ENABLE),
    ])
}

entry_points!(
    fn clCreateCommandQueue(
        context: Handle<Context>,
        device: Handle<LogicalDevice>,
        flags: u64,
    ) -> Result<Handle<Queue>> {
        Queue::new(&*context.get()?, &*device.get()?, settings(flags)?, Vec::new())
            .map(Handle::publish)
    }

    fn clCreateCommandQueueWithProperties(
        context: Handle<Context>,
        device: Handle<LogicalDevice>,
        properties: Properties,
    ) -> Result<Handle<Queue>> {
        let (context, device) = (context.get()?, device.get()?);
        let names = [cl::CL_QUEUE_PROPERTIES, cl::CL_QUEUE_SIZE].map(u64::from);
        let (given, [flags, size]) = properties.parse(names, ErrorKind::InvalidValue)?;
        let settings = settings(flags.unwrap_or(0))?;
        ensure!(size.is_none(), InvalidValue, "only a device-side queue has CL_QUEUE_SIZE");
        Queue::new(&context, &device, settings, given).map(Handle::publish)
    }

    fn clRetainCommandQueue(queue: Handle<Queue>) -> Status {
        queue.retain()
    }

    fn clReleaseCommandQueue(queue: Handle<Queue>) -> Status {
        queue.get()?.flush();
        queue.release()
    }

    fn clGetCommandQueueInfo(handle: Handle<Queue>, name: u32, info: Info) -> Status {
        let queue = handle.get()?;
        match name {
            cl::CL_QUEUE_CONTEXT => info.handle(&*queue.context),
            cl::CL_QUEUE_DEVICE => info.handle(&*queue.device),
            cl::CL_QUEUE_REFERENCE_COUNT => info.uint(handle.references()?),
            cl::CL_QUEUE_PROPERTIES => info.ulong(flags(queue.settings)),
            cl::CL_QUEUE_PROPERTIES_ARRAY => info.list(&queue.given_properties),
            cl::CL_QUEUE_DEVICE_DEFAULT => info.optional_handle::<Queue>(None),
            cl::CL_QUEUE_SIZE => bail!(InvalidCommandQueue, "only a device-side queue has a size"),
            _ => info.unknown(name),
        }
    }

    fn clSetCommandQueueProperty(
        queue: Handle<Queue>,
        changed: u64,
        _enable: u32,
        _old: usize,
    ) -> Status {
        queue.get()?;
        settings(changed)?;
        bail!(InvalidOperation, "since OpenCL 1.1 a queue's properties are fixed")
    }

    fn clFlush(queue: Handle<Queue>) -> Status {
        queue.get()?.flush();
        Ok(())
    }

    fn clFinish(queue: Handle<Queue>) -> Status {
        // A callback may release the queue meanwhile.
        std::sync::Arc::clone(&*queue.get()?).finish()
    }
);
