//! The progress of a command, or of something that the application does itself.

use crate::scheduler::NodeId;
use crate::sync::Mutex;
use crate::{Context, Error, Header, Queue, Result, bail, ensure, error};
use sorrel_sys::sync::OnceLock;
use std::sync::Arc;

/// The steps of a command, in order. One that fails is `Ended` too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Queued,
    Submitted,
    Running,
    Ended,
}

/// Gets the stage that it waited for, or the error that ended the command.
pub type Callback = Box<dyn FnOnce(&Event, Result<Stage>) + Send>;

#[repr(C)]
pub struct Event {
    pub header: Header,
    origin: Origin,
    /// The application's name for the kind of command.
    pub command_type: u32,
    pub(crate) id: OnceLock<NodeId>,
    state: Mutex<State>,
}

enum Origin {
    Queue(Arc<Queue>),
    User(Arc<Context>),
    OtherApi(Arc<Context>),
}

struct State {
    stage: Stage,
    failure: Option<Error>,
    /// When each stage was reached, if the queue is timed.
    times: [u64; 4],
    /// When the command's kernel ended, if the command then waited for the kernel's children.
    kernel_end: Option<u64>,
    callbacks: Vec<(Stage, Callback)>,
}

/// Callbacks whose moment has come, to be called once no lock is held.
#[derive(Default)]
#[must_use]
pub(crate) struct DueCallbacks(Vec<(Callback, Result<Stage>)>);

impl DueCallbacks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn call(self, event: &Event) {
        self.0.into_iter().for_each(|(callback, status)| callback(event, status));
    }
}

impl Event {
    fn new(origin: Origin, command_type: u32, stage: Stage, time: u64) -> Arc<Self> {
        let state = State {
            stage,
            failure: None,
            times: [time; 4],
            kernel_end: None,
            callbacks: Vec::new(),
        };
        Arc::new(Self {
            header: Header::default(),
            origin,
            command_type,
            id: OnceLock::new(),
            state: Mutex::new(state),
        })
    }

    pub(crate) fn of_command(queue: &Arc<Queue>, command_type: u32) -> Arc<Self> {
        Self::new(Origin::Queue(queue.clone()), command_type, Stage::Queued, queue.clock())
    }

    pub fn user(context: &Arc<Context>, command_type: u32) -> Arc<Self> {
        let event = Self::new(Origin::User(context.clone()), command_type, Stage::Submitted, 0);
        context.scheduler.add_user_event(&event, None);
        event
    }

    /// An event that the runtime ends, when work that another API already has is done.
    pub(crate) fn of_other_api(context: &Arc<Context>, command_type: u32) -> Arc<Self> {
        let event = Self::new(Origin::OtherApi(context.clone()), command_type, Stage::Submitted, 0);
        context.scheduler.add_user_event(&event, Some(event.clone()));
        event
    }

    pub fn context(&self) -> &Arc<Context> {
        match &self.origin {
            Origin::Queue(queue) => &queue.context,
            Origin::User(context) | Origin::OtherApi(context) => context,
        }
    }

    /// `None` for a user event.
    pub fn queue(&self) -> Option<&Arc<Queue>> {
        match &self.origin {
            Origin::Queue(queue) => Some(queue),
            Origin::User(_) | Origin::OtherApi(_) => None,
        }
    }

    pub(crate) fn stage(&self) -> Result<Stage> {
        let state = self.state.lock();
        state.failure.clone().map_or(Ok(state.stage), Err)
    }

    /// The stage, or why the command failed. Programs poll without flushing, so this flushes.
    pub fn poll(&self) -> Result<Stage> {
        let mut stage = self.stage();
        if stage.as_ref().is_ok_and(|&stage| stage != Stage::Ended) {
            self.context().scheduler.flush();
            stage = self.stage();
        }
        if let (Err(_), Some(queue), Some(&id)) = (&stage, self.queue(), self.id.get()) {
            self.context().scheduler.acknowledge(queue, id);
        }
        stage
    }

    /// Waits for every event, even if one has failed. It also fails with the failure of an earlier
    /// command in their queues that the application has not been told of.
    pub fn wait_for_all(events: &[Arc<Self>]) -> Result<()> {
        let Some(first) = events.first() else { bail!(InvalidValue, "the list has no event") };
        for event in events {
            first.context().require_own(event.context(), "an event of the list")?;
        }
        let wait = |event: &Arc<Self>| first.context().scheduler.wait_for_event(event);
        let unreported = events.iter().map(wait).fold(Ok(()), Result::and);
        let failure = events.iter().find_map(|event| event.stage().err());
        failure
            .map_or(unreported, |cause| Err(error!(DependencyFailed, "an event failed: {cause}")))
    }

    /// Ends a user event.
    pub fn set_status(self: &Arc<Self>, outcome: Result<()>) -> Result<()> {
        let is_users = matches!(self.origin, Origin::User(_));
        ensure!(is_users, InvalidEvent, "the event is not a user event");
        let ended = self.end(outcome);
        ensure!(ended, InvalidOperation, "the user event's status has already been set");
        Ok(())
    }

    /// Ends an event that has no queue, and says whether it had yet to end.
    pub(crate) fn end(self: &Arc<Self>, outcome: Result<()>) -> bool {
        self.context().scheduler.end_user_event(self, outcome)
    }

    /// Has another thread call `callback` once `stage` is reached, which it may be already.
    pub fn on(self: &Arc<Self>, stage: Stage, callback: Callback) {
        let mut state = self.state.lock();
        if state.stage < stage {
            state.callbacks.push((stage, callback));
            drop(state);
            return self.context().scheduler.flush();
        }
        let status = state.failure.clone().map_or(Ok(stage), Err);
        drop(state);
        self.context().scheduler.call_back(self, DueCallbacks(vec![(callback, status)]));
    }

    /// When the command reached `stage`.
    pub fn time(&self, stage: Stage) -> Result<u64> {
        ensure!(
            self.queue().is_some_and(|queue| queue.settings.profiling),
            ProfilingInfoNotAvailable,
            "the event does not come from a queue with CL_QUEUE_PROFILING_ENABLE"
        );
        ensure!(
            matches!(self.poll(), Ok(Stage::Ended)),
            ProfilingInfoNotAvailable,
            "the command has not completed"
        );
        Ok(self.state.lock().times[stage as usize])
    }

    /// When the command itself ended. The kernels that it enqueued end at the time of [`Stage::Ended`].
    pub fn own_end(&self) -> Result<u64> {
        let end = self.time(Stage::Ended)?;
        Ok(self.state.lock().kernel_end.unwrap_or(end))
    }

    pub(crate) fn note_kernel_end(&self, time: u64) {
        self.state.lock().kernel_end = Some(time);
    }

    /// Moves on to `stage` at `time`, through any stages between.
    pub(crate) fn advance(&self, stage: Stage, time: u64, failure: Option<Error>) -> DueCallbacks {
        let mut state = self.state.lock();
        for next in state.stage as usize + 1..=stage as usize {
            // A device's clock may lie a little behind the host's.
            state.times[next] = time.max(state.times[next - 1]);
        }
        state.stage = stage;
        state.failure.clone_from(&failure);
        if state.callbacks.is_empty() {
            return DueCallbacks::default();
        }
        let due = state.callbacks.extract_if(.., |(awaited, _)| *awaited <= stage);
        let status = |awaited| failure.clone().map_or(Ok(awaited), Err);
        DueCallbacks(due.map(|(awaited, callback)| (callback, status(awaited))).collect())
    }

    /// Notes that nothing holds the command back any more. Callbacks hear of it when it starts.
    pub(crate) fn mark_submitted(&self, time: u64) {
        let mut state = self.state.lock();
        state.stage = Stage::Submitted;
        state.times[Stage::Submitted as usize] = time;
    }

    /// Notes the time of the start that the device measured. Callbacks hear of it at the end.
    pub(crate) fn correct_start(&self, time: u64) {
        let mut state = self.state.lock();
        state.stage = Stage::Running;
        state.times[Stage::Running as usize] = time.max(state.times[Stage::Submitted as usize]);
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // Nobody can end this user event any more, so what waits for it would wait for ever.
        if let (None, Some(&id)) = (self.queue(), self.id.get())
            && matches!(self.stage(), Ok(Stage::Submitted))
        {
            // Its callbacks must not be able to revive it.
            self.header.invalidate();
            let cause = error!(InvalidEvent, "a user event was released before its status was set");
            self.context().scheduler.abandon_user_event(id, cause.clone());
            // They get its handle, so they cannot be left to another thread.
            self.advance(Stage::Ended, 0, Some(cause)).call(self);
        }
    }
}
