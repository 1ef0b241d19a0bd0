//! Decides when each command of a context runs, and on which thread.
//!
//! Handing a command to another thread costs more than a small one takes, so it is avoided:
//!
//! - A quick command that waits for nothing runs inside the call that enqueues it.
//! - A thread that waits for a command runs it, and whatever it depends on.
//! - Workers run the rest: at once after a flush, and otherwise within a few milliseconds.
//!
//! An *action* is what a thread can do next: start a command, or retire some that a stream has.
//! One lock guards the whole state, and nothing slow happens under it. Whoever makes an action ready
//! either takes it next or calls [`Scheduler::dispatch`], so no ready action is ever forgotten.

mod callbacks;
mod fork;
mod graph;
#[cfg(test)]
mod model;
mod stream;
mod workers;

pub(crate) use graph::NodeId;

use crate::command::{Command, SharedUse};
use crate::event::Stage;
use crate::sync::{Condvar, Mutex, MutexGuard};
use crate::tuning::{SCANNED_ACTIONS, SPIN_NANOSECONDS, STREAM_SPIN_NANOSECONDS};
use crate::{ApplicationAddress, Error, Event, Queue, Result};
use callbacks::{Callbacks, CallbacksOf};
use graph::{Action, Graph, Node, Phase, QueueState};
use sorrel_sys::clock::now;
use sorrel_sys::fork::generation;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{self, AtomicU64};
use stream::Started;
use workers::{Urgency, Workers};

/// A command's place among those of its queue.
#[derive(Clone, Copy, Default)]
pub(crate) struct QueueOrder {
    pub after_all: bool,
    pub before_all: bool,
}

pub(crate) struct Enqueue<'a> {
    pub queue: &'a Arc<Queue>,
    pub event: Option<&'a Arc<Event>>,
    pub wait_list: &'a [&'a Arc<Event>],
    pub ordering: QueueOrder,
    pub blocking: bool,
}

pub(crate) struct Scheduler {
    state: Mutex<State>,
    /// Idle workers wait here.
    work: Condvar,
    /// Threads wait here for the end of an awaited node.
    progress: Condvar,
    /// Counts those ends, for the threads that spin.
    awaited_ends: AtomicU64,
    /// The threads that call callbacks wait here.
    callback_due: Condvar,
    callback_returned: Condvar,
}

struct State {
    graph: Graph,
    workers: Workers,
    callbacks: Callbacks,
    sleeping_waiters: usize,
    /// The context is gone, so its threads may end.
    is_closed: bool,
    /// The process that the counts of threads hold for.
    generation: u32,
}

type Guard<'a> = MutexGuard<'a, State>;

/// What a thread does after an action.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Afterwards {
    /// It looks for the next action, or calls [`Scheduler::dispatch`].
    Continue,
    /// It returns to the application, with the command's error.
    Return,
}

impl Scheduler {
    pub fn new(worker_limit: usize) -> Arc<Self> {
        let state = State {
            graph: Graph::default(),
            workers: Workers::new(worker_limit),
            callbacks: Callbacks::default(),
            sleeping_waiters: 0,
            is_closed: false,
            generation: generation(),
        };
        Arc::new(Self {
            state: Mutex::new(state),
            work: Condvar::default(),
            progress: Condvar::default(),
            awaited_ends: AtomicU64::new(0),
            callback_due: Condvar::default(),
            callback_returned: Condvar::default(),
        })
    }

    fn lock(&self) -> Guard<'_> {
        let mut state = self.state.lock();
        if state.generation != generation() {
            state.repair_after_fork();
        }
        state
    }

    /// Lets the threads end. No command or callback is left, since each keeps its context alive.
    pub fn close(&self) {
        let mut state = self.lock();
        state.is_closed = true;
        if state.workers.has_threads() {
            self.work.notify_all();
        }
        if state.callbacks.has_threads() {
            self.callback_due.notify_all();
        }
    }

    pub fn add_queue(&self) -> usize {
        self.lock().graph.queues.insert(QueueState::default())
    }

    pub fn remove_queue(&self, index: usize) {
        self.lock().graph.queues.remove(index);
    }

    /// `running` is the same event, if a thread of ours will end it and the application need not.
    pub fn add_user_event(&self, event: &Event, running: Option<Arc<Event>>) {
        event.id.get_or_init(|| self.lock().graph.add_user_event(running));
    }

    /// Whether the event cannot end until the application has done something more.
    pub fn awaits_application(&self, event: &Event) -> bool {
        event.id.get().is_some_and(|&id| self.lock().graph.awaits_application(id))
    }

    /// Fails if the command ran at once and the device refused it. A blocking command also fails with
    /// its own failure, or with that of an earlier command that the application has not been told of.
    pub fn enqueue(self: &Arc<Self>, command: Command, request: &Enqueue<'_>) -> Result<()> {
        let command = match self.coalesce(command, request) {
            ControlFlow::Break(outcome) => return outcome,
            ControlFlow::Continue(command) => command,
        };
        let at_once = request.blocking || command.is_quick(request.queue);
        let mut state = self.lock();
        let (id, free) = state.graph.add_command(command, request);
        if let Some(event) = request.event {
            event.id.get_or_init(|| id);
        }
        if free && (at_once || state.is_poisoned(id)) {
            self.start(state, id, Afterwards::Return)?;
        } else if free {
            state.graph.ready.push_back(Action::Start(id));
            self.dispatch(state, Urgency::Soon);
        } else {
            drop(state);
        }
        if !request.blocking {
            return Ok(());
        }
        let unreported =
            self.wait_and_report(request.queue, id, CallbacksOf::Queue(request.queue.index));
        request.event.map_or(Ok(Stage::Ended), |event| event.stage())?;
        unreported
    }

    pub fn flush(self: &Arc<Self>) {
        let mut state = self.lock();
        state.graph.make_all_due();
        self.dispatch(state, Urgency::Now);
    }

    /// A flush for a queue whose stream needs no fence to start its work.
    pub fn flush_beyond_streams(self: &Arc<Self>) {
        self.dispatch(self.lock(), Urgency::Now);
    }

    pub fn finish(self: &Arc<Self>, queue: usize) -> Result<()> {
        let mut state = self.lock();
        for id in state.graph.queues[queue].frontier.clone() {
            state = self.work_towards(state, id);
        }
        let outcome = state.graph.queues[queue].take_unreported(..);
        self.dispatch(self.wait_for_callbacks(state, CallbacksOf::Queue(queue)), Urgency::Now);
        outcome
    }

    /// Fails if a command in the event's queue has failed, and the application has not been told.
    pub fn wait_for_event(self: &Arc<Self>, event: &Event) -> Result<()> {
        let Some(&id) = event.id.get() else { return Ok(()) };
        match event.queue() {
            Some(queue) => self.wait_and_report(queue, id, CallbacksOf::Event(event)),
            None => {
                let state = self.work_towards(self.lock(), id);
                let state = self.wait_for_callbacks(state, CallbacksOf::Event(event));
                self.dispatch(state, Urgency::Now);
                Ok(())
            }
        }
    }

    /// Notes that the application has seen the failure of a command, and so knows of those before
    /// it in an in-order queue.
    pub fn acknowledge(&self, queue: &Queue, id: NodeId) {
        let first = if queue.settings.out_of_order { id.serial } else { 0 };
        let _ = self.lock().graph.queues[queue.index].take_unreported(first..=id.serial);
    }

    fn wait_and_report(
        self: &Arc<Self>,
        queue: &Queue,
        goal: NodeId,
        callbacks: CallbacksOf<'_>,
    ) -> Result<()> {
        // The GPU should not run dry while this thread waits for an earlier command.
        queue.start_put_off();
        let state = self.lock();
        let urgency = if state.graph.node(goal).is_some() { Urgency::Now } else { Urgency::Soon };
        let mut state = self.work_towards(state, goal);
        let outcome = state.graph.queues[queue.index].take_unreported(..=goal.serial);
        self.dispatch(self.wait_for_callbacks(state, callbacks), urgency);
        outcome
    }

    fn wait(self: &Arc<Self>, goal: NodeId) {
        let state = self.lock();
        if state.graph.node(goal).is_some() {
            self.dispatch(self.work_towards(state, goal), Urgency::Now);
        }
    }

    /// Returns when a stream has the event's command, or it has ended. If that needs something more
    /// of the application, it returns false at once.
    pub fn hand_to_device(self: &Arc<Self>, event: &Event) -> bool {
        let Some(&id) = event.id.get() else { return true };
        let state = self.lock();
        if state.graph.node(id).is_none_or(|node| node.phase == Phase::InFlight) {
            return true;
        }
        let can_end = !state.graph.awaits_application(id);
        self.dispatch(if can_end { self.work_towards(state, id) } else { state }, Urgency::Now);
        can_end
    }

    /// Waits for the commands enqueued so far that may touch the allocation that starts here.
    pub fn wait_for_users(self: &Arc<Self>, start: ApplicationAddress) {
        let ids: Vec<_> = {
            let graph = &self.lock().graph;
            graph
                .users_of(SharedUse::Allocation(start))
                .chain(graph.users_of(SharedUse::Any))
                .collect()
        };
        ids.into_iter().for_each(|id| self.wait(id));
    }

    /// Says whether the event had yet to end.
    pub fn end_user_event(self: &Arc<Self>, event: &Arc<Event>, outcome: Result<()>) -> bool {
        let mut state = self.lock();
        let Some(&id) = event.id.get().filter(|&&id| state.graph.node(id).is_some()) else {
            return false;
        };
        state.callbacks.push(event, event.advance(Stage::Ended, 0, outcome.clone().err()));
        let state = self.pass_on_user_event(state, id, outcome.err());
        self.dispatch(self.wait_for_callbacks(state, CallbacksOf::Event(event)), Urgency::Now);
        true
    }

    /// Fails what waits for a user event that is being dropped.
    pub fn abandon_user_event(self: &Arc<Self>, id: NodeId, cause: Error) {
        self.dispatch(self.pass_on_user_event(self.lock(), id, Some(cause)), Urgency::Now);
    }

    fn pass_on_user_event<'a>(
        self: &'a Arc<Self>,
        mut state: Guard<'a>,
        id: NodeId,
        failure: Option<Error>,
    ) -> Guard<'a> {
        // A user event's node holds no last reference, which must be dropped without the lock.
        self.end(&mut state, id, 0, failure.clone());
        // The commands that cannot run now have all failed by the time the call returns.
        let poisoned = |state: &State, action: &Action| matches!(*action, Action::Start(it) if state.is_poisoned(it));
        while failure.is_some()
            && let Some(action) = state.take_action(usize::MAX, poisoned)
        {
            self.run(state, action);
            state = self.lock();
        }
        state
    }

    /// Returns when `goal` has ended. The caller must then call [`Self::dispatch`].
    fn work_towards<'a>(self: &'a Arc<Self>, mut state: Guard<'a>, goal: NodeId) -> Guard<'a> {
        let mut spin_deadline = None;
        while state.graph.node(goal).is_some() {
            let mut action = state
                .take_action(SCANNED_ACTIONS, |state, action| state.graph.leads_to(action, goal));
            if action.is_none() {
                state.graph.make_all_due();
            }
            if !self.wake_worker(&mut state, Urgency::Now) && action.is_none() {
                action = state.graph.ready.pop_front();
            }
            if let Some(action) = action {
                self.run(state, action);
                state = self.lock();
                continue;
            }
            let mut patience = SPIN_NANOSECONDS;
            if let Some(node) = state.graph.node_mut(goal) {
                node.awaited = true;
                patience =
                    if node.phase == Phase::InFlight { STREAM_SPIN_NANOSECONDS } else { patience };
            }
            let has_spun = spin_deadline.is_some_and(|deadline| now() >= deadline);
            let deadline = *spin_deadline.get_or_insert_with(|| now() + patience);
            if has_spun {
                state.sleeping_waiters += 1;
                state = self.progress.wait(state);
                state.sleeping_waiters -= 1;
            } else {
                self.spin(state, deadline);
                state = self.lock();
            }
        }
        state
    }

    fn spin(&self, state: Guard<'_>, deadline: u64) {
        let ends = || self.awaited_ends.load(atomic::Ordering::Relaxed);
        let before = ends();
        drop(state);
        while ends() == before && now() < deadline {
            std::hint::spin_loop();
        }
    }

    /// The caller must look at the ready actions again afterwards.
    fn run<'a>(self: &'a Arc<Self>, state: Guard<'a>, action: Action) {
        match action {
            // With `Continue`, an error goes to the event, the queue and the context's listener.
            Action::Start(id) => drop(self.start(state, id, Afterwards::Continue)),
            Action::CallBack => self.call_back_in_place(state),
            Action::Retire(queue) => self.retire(state, &queue),
        }
    }

    /// Runs a ready command, or gives it to its stream.
    fn start(self: &Arc<Self>, mut state: Guard<'_>, id: NodeId, then: Afterwards) -> Result<()> {
        let Some(node) = state.graph.node_mut(id) else { return Ok(()) };
        let (Some(command), Some(queue)) = (node.command.take(), node.queue.clone()) else {
            return Ok(());
        };
        node.phase = Phase::Running;
        let (streamed, poison) = (node.streamed, node.failure.clone());
        let foreign = std::mem::take(&mut node.foreign);
        let has_event = node.event.is_some();
        let began = queue.clock();
        // A stream may have other commands before this one, and does not say when it starts.
        if let Some(event) = node.event.as_ref().filter(|_| poison.is_none() && !streamed)
            && let due = event.advance(Stage::Running, began, None)
            && !due.is_empty()
        {
            let event = event.clone();
            state.callbacks.push(&event, due);
            self.wake_callback_thread(&mut state);
        }
        drop(state);
        if streamed {
            return self.submit(&queue, Started { id, command, foreign, poison, has_event }, then);
        }

        let outcome = if poison.is_some() { Ok(()) } else { command.execute(&queue) };
        let (ended, kernel_end) = (queue.clock(), command.kernel_end());
        if poison.is_none() && outcome.is_ok() {
            command.trace(&queue, began..kernel_end.unwrap_or(ended));
        }
        if let Some(error) = outcome.as_ref().err().filter(|_| then == Afterwards::Continue) {
            queue.context.report(&command.title(), error);
        }
        // Once a wait has returned, the application's next release must be the last.
        drop(command);

        let mut state = self.lock();
        if outcome.is_err() && then == Afterwards::Return {
            state.graph.mark_reported(id);
        }
        if let Some(time) = kernel_end
            && let Some(event) = state.graph.node(id).and_then(|node| node.event.as_ref())
        {
            event.note_kernel_end(time);
        }
        let backlog = state.graph.ready.len();
        let _node = self.end(&mut state, id, ended, poison.or(outcome.clone().err()));
        self.unlock_after_action(state, backlog, then);
        outcome
    }

    /// `backlog` is how many actions were ready before this one made more.
    fn unlock_after_action(self: &Arc<Self>, state: Guard<'_>, backlog: usize, then: Afterwards) {
        if then == Afterwards::Return {
            let mut fresh = state.graph.ready.iter().skip(backlog);
            let is_urgent = fresh.any(|action| state.graph.is_due(action));
            self.dispatch(state, if is_urgent { Urgency::Now } else { Urgency::Soon });
        }
    }

    /// Ends a node, and wakes the threads that this concerns.
    fn end(
        self: &Arc<Self>,
        state: &mut State,
        id: NodeId,
        time: u64,
        failure: Option<Error>,
    ) -> Option<Node> {
        let node = state.end(id, time, failure)?;
        self.wake_callback_thread(state);
        if node.awaited {
            self.awaited_ends.fetch_add(1, atomic::Ordering::Relaxed);
            if state.sleeping_waiters > 0 {
                self.progress.notify_all();
            }
        }
        Some(node)
    }
}

impl State {
    /// Returns the node, to be dropped without the lock, unless a fork has ended it already.
    fn end(&mut self, id: NodeId, time: u64, failure: Option<Error>) -> Option<Node> {
        let node = self.graph.end(id, failure.as_ref())?;
        if let Some(event) = &node.event {
            self.callbacks.push(event, event.advance(Stage::Ended, time, failure));
        }
        Some(node)
    }

    fn is_poisoned(&self, id: NodeId) -> bool {
        self.graph.node(id).is_some_and(|node| node.failure.is_some())
    }

    /// Takes the first `wanted` action among the first `scanned`.
    fn take_action(
        &mut self,
        scanned: usize,
        wanted: impl Fn(&Self, &Action) -> bool,
    ) -> Option<Action> {
        let place =
            self.graph.ready.iter().take(scanned).position(|action| wanted(self, action))?;
        self.graph.ready.remove(place)
    }
}
