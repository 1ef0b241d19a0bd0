//! Command queues.

use super::bits;
use super::device_info::QUEUE_PROPERTIES;
use crate::abi::{Handle, Info, Properties};
use opencl_sys as cl;
use sorrel_runtime::{
    Context, ErrorKind, LogicalDevice, Queue, QueueSettings, Result, bail, ensure,
};
use std::sync::Arc;

const ON_DEVICE: u64 = cl::CL_QUEUE_ON_DEVICE | cl::CL_QUEUE_ON_DEVICE_DEFAULT;

fn settings(flags: u64) -> Result<QueueSettings> {
    let unknown = flags & !(QUEUE_PROPERTIES | ON_DEVICE);
    ensure!(unknown == 0, InvalidValue, "{unknown:#x} is not a queue property");
    ensure!(
        flags & ON_DEVICE == 0,
        InvalidQueueProperties,
        "only clCreateCommandQueueWithProperties makes a device-side queue"
    );
    Ok(QueueSettings {
        out_of_order: flags & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
        profiling: flags & cl::CL_QUEUE_PROFILING_ENABLE != 0,
    })
}

/// A device that has a default queue gives that one again, with one more reference.
fn device_queue(
    context: &Arc<Context>,
    device: &Arc<LogicalDevice>,
    (flags, size): (u64, Option<u64>),
    given: Vec<u64>,
) -> Result<Handle<Queue>> {
    let (settings, is_default) =
        (settings(flags & !ON_DEVICE)?, flags & cl::CL_QUEUE_ON_DEVICE_DEFAULT != 0);
    ensure!(
        flags & cl::CL_QUEUE_ON_DEVICE != 0 || !device.has_device_queues(),
        InvalidValue,
        "CL_QUEUE_ON_DEVICE_DEFAULT needs CL_QUEUE_ON_DEVICE"
    );
    let queue = Queue::on_device(context, device, settings, (size, is_default), given)?;
    // It has a handle before another thread can be given it.
    let handle = Handle::publish(queue.clone());
    let Some(earlier) = is_default.then(|| queue.offer_as_default()).flatten() else {
        return Ok(handle);
    };
    handle.release()?;
    let handle = Handle::of(&*earlier);
    handle.retain().map(|()| handle)
}

fn flags(Queue { settings, on_device, .. }: &Queue) -> u64 {
    bits([
        (on_device.is_some(), cl::CL_QUEUE_ON_DEVICE),
        (on_device.is_some_and(|it| it.is_default), cl::CL_QUEUE_ON_DEVICE_DEFAULT),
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
        let flags = flags.unwrap_or(0);
        if flags & ON_DEVICE != 0 {
            return device_queue(&context, &device, (flags, size), given);
        }
        let settings = settings(flags)?;
        ensure!(size.is_none(), InvalidValue, "only a device-side queue has CL_QUEUE_SIZE");
        Queue::new(&context, &device, settings, given).map(Handle::publish)
    }

    fn clSetDefaultDeviceCommandQueue(
        context: Handle<Context>,
        device: Handle<LogicalDevice>,
        queue: Handle<Queue>,
    ) -> Status {
        let (context, device, queue) = (context.get()?, device.get()?, queue.get());
        context.set_default_device_queue(&device, queue.as_deref().map_err(Clone::clone))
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
            cl::CL_QUEUE_PROPERTIES => info.ulong(flags(&queue)),
            cl::CL_QUEUE_PROPERTIES_ARRAY => info.list(&queue.given_properties),
            cl::CL_QUEUE_DEVICE_DEFAULT => info.optional_handle(queue.default_on_device().as_ref()),
            cl::CL_QUEUE_SIZE => match queue.on_device {
                Some(on_device) => info.uint(on_device.bytes),
                None => bail!(InvalidCommandQueue, "only a device-side queue has a size"),
            },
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
        let queue = queue.get()?;
        queue.require_on_host().map(|()| queue.flush())
    }

    fn clFinish(queue: Handle<Queue>) -> Status {
        // A callback may release the queue meanwhile.
        Arc::clone(&*queue.get()?).finish()
    }
);
