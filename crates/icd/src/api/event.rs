//! Events.

use crate::abi::{Handle, Info, List, UserData, arcs, code};
use opencl_sys as cl;
use sorrel_runtime::{Context, Error, ErrorKind, Event, Result, Stage, bail};

const STAGES: [(Stage, i32); 4] = [
    (Stage::Queued, cl::CL_QUEUED),
    (Stage::Submitted, cl::CL_SUBMITTED),
    (Stage::Running, cl::CL_RUNNING),
    (Stage::Ended, cl::CL_COMPLETE),
];

fn status(stage: Result<Stage>) -> i32 {
    stage.map_or_else(|error| code(error.kind()), |stage| STAGES[stage as usize].1)
}

entry_points!(
    fn clCreateUserEvent(context: Handle<Context>) -> Result<Handle<Event>> {
        Ok(Handle::publish(Event::user(&*context.get()?, cl::CL_COMMAND_USER)))
    }

    fn clSetUserEventStatus(event: Handle<Event>, status: i32) -> Status {
        // A thread that this wakes may release the event before the call returns.
        let event = std::sync::Arc::clone(&*event.get()?);
        event.set_status(match status {
            cl::CL_COMPLETE => Ok(()),
            ..0 => {
                let message = format!("the application set a user event's status to {status}");
                Err(Error::new(ErrorKind::UserStatus(status), message))
            }
            _ => bail!(InvalidValue, "the status {status} is neither CL_COMPLETE nor negative"),
        })
    }

    fn clRetainEvent(event: Handle<Event>) -> Status {
        event.retain()
    }

    fn clReleaseEvent(event: Handle<Event>) -> Status {
        event.release()
    }

    fn clWaitForEvents(events: List<Handle<Event>>) -> Status {
        // The events' own callbacks may release them meanwhile.
        let events = events.objects("events")?;
        let held: smallvec::SmallVec<[_; 4]> = arcs(&events).into_iter().cloned().collect();
        Event::wait_for_all(&held)
    }

    fn clGetEventInfo(handle: Handle<Event>, name: u32, info: Info) -> Status {
        let event = handle.get()?;
        match name {
            cl::CL_EVENT_COMMAND_QUEUE => info.optional_handle(event.queue()),
            cl::CL_EVENT_CONTEXT => info.handle(&**event.context()),
            cl::CL_EVENT_COMMAND_TYPE => info.uint(event.command_type),
            cl::CL_EVENT_COMMAND_EXECUTION_STATUS => info.int(status(event.poll())),
            cl::CL_EVENT_REFERENCE_COUNT => info.uint(handle.references()?),
            _ => info.unknown(name),
        }
    }

    fn clGetEventProfilingInfo(event: Handle<Event>, name: u32, info: Info) -> Status {
        let event = event.get()?;
        let stage = match name {
            cl::CL_PROFILING_COMMAND_QUEUED => Stage::Queued,
            cl::CL_PROFILING_COMMAND_SUBMIT => Stage::Submitted,
            cl::CL_PROFILING_COMMAND_START => Stage::Running,
            cl::CL_PROFILING_COMMAND_END => return info.ulong(event.own_end()?),
            cl::CL_PROFILING_COMMAND_COMPLETE => Stage::Ended,
            _ => return info.unknown(name),
        };
        info.ulong(event.time(stage)?)
    }

    fn clSetEventCallback(
        event: Handle<Event>,
        awaited: i32,
        callback: Option<extern "C" fn(Handle<Event>, i32, UserData)>,
        data: UserData,
    ) -> Status {
        let event = std::sync::Arc::clone(&*event.get()?);
        let Some(callback) = callback else { bail!(InvalidValue, "the callback is null") };
        let Some(&(stage, _)) = STAGES[1..].iter().find(|&&(_, status)| status == awaited) else {
            bail!(InvalidValue, "{awaited} is not CL_SUBMITTED, CL_RUNNING or CL_COMPLETE")
        };
        event.on(
            stage,
            Box::new(move |event, stage| callback(Handle::of(event), status(stage), data)),
        );
        Ok(())
    }
);
