//! Points in a stream: waiting for them, and telling their time.

use crate::context::{Context, Current};
use crate::tuning::{
    LONGEST_PAUSE, LONGEST_SLEEP, ORIGIN_NANOSECONDS, SLEEP_DIVISOR, SPIN,
    SUBMISSION_GAP_NANOSECONDS,
};
use sorrel_libcuda::{EVENT_DISABLE_TIMING, Handle, STREAM_NON_BLOCKING, Status, fetch};
use sorrel_runtime::Result;
use sorrel_runtime::device::Fence;
use sorrel_runtime::device::gpu::RecentKernels;
use sorrel_sys::clock::now;
use sorrel_sys::sync::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

/// What a context's events share.
#[derive(Default)]
pub struct Events {
    /// Those that are free for reuse: the untimed ones, and the timed ones.
    spare: [Mutex<Vec<Handle>>; 2],
    clock: Mutex<Clock>,
    /// When an operation was last submitted.
    pub last_submission: AtomicU64,
}

#[derive(Default)]
struct Clock {
    /// A stream with no work, on which an event is passed as soon as it is recorded.
    stream: Option<Handle>,
    origin: Option<Arc<Origin>>,
}

/// An event, and the host's time when it was passed.
struct Origin {
    event: Event,
    nanoseconds: u64,
}

struct Event {
    context: Arc<Context>,
    handle: Handle,
    timed: bool,
    /// [`Events::last_submission`] when it was recorded.
    last_submission: u64,
}

pub struct GpuFence {
    event: Event,
    origin: Option<Arc<Origin>>,
    recent: RecentKernels,
}

impl Event {
    fn record(
        context: &Arc<Context>,
        cuda: &Current,
        stream: Handle,
        timed: bool,
    ) -> Result<Self, Status> {
        let spare = context.events.spare[usize::from(timed)].lock().pop();
        let flags = if timed { 0 } else { EVENT_DISABLE_TIMING };
        // SAFETY: `fetch` passes a valid place.
        let create = || fetch(|event| unsafe { (cuda.create_event)(event, flags) });
        let event = Self {
            context: context.clone(),
            handle: spare.map_or_else(create, Ok)?,
            timed,
            last_submission: context.events.last_submission.load(Relaxed),
        };
        // SAFETY: both handles are alive.
        unsafe { (cuda.record_event)(event.handle, stream) }.result()?;
        Ok(event)
    }

    fn wait(&self, cuda: &Current) -> Status {
        // A query takes a lock in the driver, so it gives way to a thread that is submitting.
        let is_submitting = || {
            let last = self.context.events.last_submission.load(Relaxed);
            last != self.last_submission && now().saturating_sub(last) < SUBMISSION_GAP_NANOSECONDS
        };
        poll(|_| {
            let paused = Instant::now();
            while is_submitting() && paused.elapsed() < LONGEST_PAUSE {
                std::hint::spin_loop();
            }
            // SAFETY: the event is alive.
            unsafe { (cuda.query_event)(self.handle) }
        })
    }
}

/// Asks, with the time waited so far, until the answer is not [`Status::NOT_READY`]. The driver's
/// own wait either spins for ever or is slow to wake.
pub fn poll(mut query: impl FnMut(Duration) -> Status) -> Status {
    let started = Instant::now();
    loop {
        let waited = started.elapsed();
        match query(waited) {
            Status::NOT_READY if waited > SPIN => {
                sleep((waited / SLEEP_DIVISOR).min(LONGEST_SLEEP))
            }
            Status::NOT_READY => {}
            status => return status,
        }
    }
}

/// Runs a fence's `wait`, whose failure is put down to the `recent` kernels.
pub fn wait(
    context: &Context,
    recent: &RecentKernels,
    wait: impl FnOnce(&Current) -> Status,
) -> Result<()> {
    let cuda = match context.enter() {
        Err(_) if context.has_ended_cleanly() => return Ok(()),
        entered => entered?,
    };
    cuda.check(wait(&cuda), recent)?;
    context.activity.free_if_idle(&cuda);
    Ok(())
}

/// A fence after work that is known to have ended.
pub struct Passed;

impl Fence for Passed {
    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn time(&self) -> Result<u64> {
        Ok(now())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if !self.context.is_inherited() {
            self.context.events.spare[usize::from(self.timed)].lock().push(self.handle);
        }
    }
}

impl Origin {
    fn recent(context: &Arc<Context>, cuda: &Current) -> Result<Arc<Self>, Status> {
        let mut clock = context.events.clock.lock();
        if let Some(origin) = &clock.origin
            && now() - origin.nanoseconds < ORIGIN_NANOSECONDS
        {
            return Ok(origin.clone());
        }
        let stream = clock.stream.map_or_else(|| create_stream(cuda), Ok)?;
        clock.stream = Some(stream);
        let event = Event::record(context, cuda, stream, true)?;
        event.wait(cuda).result()?;
        Ok(clock.origin.insert(Arc::new(Self { event, nanoseconds: now() })).clone())
    }
}

pub fn new_stream(cuda: &Current) -> Result<Handle> {
    create_stream(cuda).map_err(|status| cuda.context.error(status, "making a stream"))
}

fn create_stream(cuda: &Current) -> Result<Handle, Status> {
    // SAFETY: `fetch` passes a valid place.
    fetch(|stream| unsafe { (cuda.create_stream)(stream, STREAM_NON_BLOCKING) })
}

impl GpuFence {
    pub fn record(
        context: &Arc<Context>,
        stream: Handle,
        timed: bool,
        recent: RecentKernels,
    ) -> Result<Self> {
        let cuda = context.enter()?;
        // A kernel's fault may show here first.
        let failure = |status: Status| match status.is_fault() {
            true => context.error(status, &recent),
            false => context.error(status, "recording an event"),
        };
        let origin = timed.then(|| Origin::recent(context, &cuda)).transpose().map_err(failure)?;
        let event = Event::record(context, &cuda, stream, timed).map_err(failure)?;
        Ok(Self { event, origin, recent })
    }

    pub fn handle(&self) -> Handle {
        self.event.handle
    }
}

impl Fence for GpuFence {
    fn wait(&self) -> Result<()> {
        wait(&self.event.context, &self.recent, |cuda| self.event.wait(cuda))
    }

    fn time(&self) -> Result<u64> {
        let Some(origin) = &self.origin else { return Ok(now()) };
        let cuda = match self.event.context.enter() {
            Err(_) if self.event.context.has_ended_cleanly() => return Ok(now()),
            entered => entered?,
        };
        // SAFETY: `fetch` passes a valid place, and both events are alive.
        let milliseconds = cuda.fetch("timing a command", |time| unsafe {
            (cuda.elapsed)(time, origin.event.handle, self.event.handle)
        })?;
        Ok(origin.nanoseconds + (f64::from(milliseconds) * 1e6) as u64)
    }
}
