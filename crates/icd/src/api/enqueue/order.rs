//! Markers and barriers.

use super::Events;
use crate::abi::{Handle, List, Out, arcs};
use opencl_sys as cl;
use sorrel_runtime::{Event, Queue, Result, Submission, ensure};
use std::sync::Arc;

/// The calls of OpenCL 1.0, which have a wait list or an event but not both.
fn enqueue_plain(
    queue: &Arc<Queue>,
    wait_list: &[&Arc<Event>],
    is_barrier: bool,
) -> Result<Option<Arc<Event>>> {
    let command_type = if is_barrier { cl::CL_COMMAND_BARRIER } else { cl::CL_COMMAND_MARKER };
    let submission =
        Submission { command_type, wait_list, wants_event: !is_barrier, blocking: false };
    queue.enqueue_marker(is_barrier, submission)
}

entry_points!(
    fn clEnqueueMarkerWithWaitList(queue: Handle<Queue>, events: Events) -> Status {
        events.submit(queue, cl::CL_COMMAND_MARKER, |queue, submission| {
            queue.enqueue_marker(false, submission)
        })
    }

    fn clEnqueueBarrierWithWaitList(queue: Handle<Queue>, events: Events) -> Status {
        events.submit(queue, cl::CL_COMMAND_BARRIER, |queue, submission| {
            queue.enqueue_marker(true, submission)
        })
    }

    fn clEnqueueMarker(queue: Handle<Queue>, event: Out<Handle<Event>>) -> Status {
        let queue = queue.get()?;
        ensure!(!event.is_null(), InvalidValue, "the place for the event is null");
        if let Some(marker) = enqueue_plain(&queue, &[], false)? {
            event.set(Handle::publish(marker));
        }
        Ok(())
    }

    fn clEnqueueBarrier(queue: Handle<Queue>) -> Status {
        enqueue_plain(&*queue.get()?, &[], true).map(drop)
    }

    fn clEnqueueWaitForEvents(queue: Handle<Queue>, events: List<Handle<Event>>) -> Status {
        let queue = queue.get()?;
        events.get_some("events")?;
        enqueue_plain(&queue, &arcs(&events.objects("events")?), true).map(drop)
    }
);
