//! Decides when each command of a context runs, and on which thread.
//!
//! Handing a command to another thread costs more than a small one takes, so it is avoided:
//!
//! - A quick command that waits for nothing runs inside the call that enqueues it.
//! - A thread that waits for a command runs it, and whatever it depends on.
//! - Workers run the rest: at once after a flush, and otherwise within a few milliseconds.
//!
//! One lock guards the whole state, and nothing slow happens under it. Whoever makes a job ready
//! either takes it next or calls [`Scheduler::leave`], so no ready job is ever forgotten.

mod fork;
mod graph;
mod lane;
#[cfg(test)]
mod model;
mod workers;

pub(crate) use graph::Ticket;

use crate::command::{Command, SharedUse};
use crate::event::{DueCallbacks, Stage};
use crate::sync::{Condvar, Mutex, MutexGuard};
use crate::{Error, Event, Queue, Result, process};
use graph::{Graph, Job, Node, Phase, QueueState};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{self, AtomicU64};
use workers::{Crew, Urgency};

/// How long a waiting thread spins before it sleeps. Waking it would take about as long.
const SPIN_NANOSECONDS: u64 = if cfg!(test) { 0 } else { 30_000 };

/// How many ready jobs a waiting thread looks through for one that brings its goal nearer.
const SCANNED_JOBS: usize = 16;

/// A command's place among those of its queue.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ordering {
    pub after_all: bool,
    pub before_all: bool,
}

pub(crate) struct Request<'a> {
    pub queue: &'a Arc<Queue>,
    pub event: Option<&'a Arc<Event>>,
    pub wait_list: &'a [&'a Arc<Event>],
    pub ordering: Ordering,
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
}

struct State {
    graph: Graph,
    crew: Crew,
    sleeping_waiters: usize,
}

type Guard<'a> = MutexGuard<'a, State>;

/// What a thread does after a job.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Afterwards {
    /// It looks for the next job, or calls [`Scheduler::leave`].
    Stay,
    /// It returns to the application, with the command's error.
    Return,
}

impl Scheduler {
    pub fn new(worker_limit: usize) -> Arc<Self> {
        let state =
            State { graph: Graph::default(), crew: Crew::new(worker_limit), sleeping_waiters: 0 };
        let scheduler = Arc::new(Self {
            state: Mutex::new(state),
            work: Condvar::default(),
            progress: Condvar::default(),
            awaited_ends: AtomicU64::new(0),
        });
        fork::watch(&scheduler);
        scheduler
    }

    fn lock(&self) -> Guard<'_> {
        self.state.lock()
    }

    pub fn add_queue(&self) -> usize {
        self.lock().graph.queues.insert(QueueState::default())
    }

    pub fn remove_queue(&self, index: usize) {
        self.lock().graph.queues.remove(index);
    }

    pub fn add_user_event(&self, event: &Event) {
        event.ticket.get_or_init(|| self.lock().graph.add_user_event());
    }

    /// Fails only if the command ran at once and the device refused it.
    pub fn enqueue(self: &Arc<Self>, command: Command, request: &Request<'_>) -> Result<()> {
        let command = match self.ride(command, request) {
            ControlFlow::Break(outcome) => return outcome,
            ControlFlow::Continue(command) => command,
        };
        let at_once = request.blocking || command.is_quick(request.queue);
        let mut state = self.lock();
        let (ticket, free) = state.graph.add_command(command, request);
        if let Some(event) = request.event {
            event.ticket.get_or_init(|| ticket);
        }
        if free && (at_once || state.is_doomed(ticket)) {
            self.start(state, ticket, Afterwards::Return)?;
        } else if free {
            state.graph.ready.push_back(Job::Start(ticket));
            self.leave(state, Urgency::Soon);
        } else {
            drop(state);
        }
        if request.blocking {
            self.wait(ticket);
        }
        Ok(())
    }

    pub fn flush(self: &Arc<Self>) {
        self.leave(self.lock(), Urgency::Now);
    }

    pub fn finish(self: &Arc<Self>, queue: usize) -> Result<()> {
        let mut state = self.lock();
        for ticket in state.graph.queues[queue].frontier.clone() {
            state = self.work_towards(state, ticket);
        }
        let failure = state.graph.queues[queue].unreported.take();
        self.leave(state, Urgency::Now);
        failure.map_or(Ok(()), Err)
    }

    pub fn wait(self: &Arc<Self>, goal: Ticket) {
        let state = self.lock();
        if state.graph.node(goal).is_some() {
            self.leave(self.work_towards(state, goal), Urgency::Now);
        }
    }

    /// Waits for the commands enqueued so far whose use of shared memory is `wanted`.
    pub fn wait_for_users(self: &Arc<Self>, wanted: impl Fn(&SharedUse) -> bool) {
        let tickets = self.lock().graph.tickets(|node| wanted(&node.shared));
        tickets.into_iter().for_each(|ticket| self.wait(ticket));
    }

    /// Says whether the event had yet to end.
    pub fn end_user_event(self: &Arc<Self>, event: &Event, outcome: Result<()>) -> bool {
        let mut state = self.lock();
        let pending = event.ticket.get().filter(|&&ticket| state.graph.node(ticket).is_some());
        let Some(&ticket) = pending else { return false };
        let failure = outcome.err();
        let (_node, _) = self.end(&mut state, ticket, 0, failure.clone());
        let due = event.advance(Stage::Ended, 0, failure.clone());
        // The commands that cannot run now have all failed by the time the call returns.
        let doomed =
            |state: &State, job: &Job| matches!(*job, Job::Start(it) if state.is_doomed(it));
        while failure.is_some()
            && let Some(job) = state.take_job(usize::MAX, doomed)
        {
            self.run(state, job);
            state = self.lock();
        }
        self.leave(state, Urgency::Now);
        due.call(event);
        true
    }

    /// Returns when `goal` has ended. The caller must then call [`Self::leave`].
    fn work_towards<'a>(self: &'a Arc<Self>, mut state: Guard<'a>, goal: Ticket) -> Guard<'a> {
        let mut has_spun = false;
        while state.graph.node(goal).is_some() {
            let mut job =
                state.take_job(SCANNED_JOBS, |state, job| state.graph.leads_to(job, goal));
            if !self.call_worker(&mut state, Urgency::Now) && job.is_none() {
                job = state.graph.ready.pop_front();
            }
            if let Some(job) = job {
                self.run(state, job);
                state = self.lock();
                continue;
            }
            if let Some(node) = state.graph.node_mut(goal) {
                node.awaited = true;
            }
            if std::mem::replace(&mut has_spun, true) {
                state.sleeping_waiters += 1;
                state = self.progress.wait(state);
                state.sleeping_waiters -= 1;
            } else {
                self.spin(state);
                state = self.lock();
            }
        }
        state
    }

    fn spin(&self, state: Guard<'_>) {
        let ends = || self.awaited_ends.load(atomic::Ordering::Relaxed);
        let before = ends();
        drop(state);
        let deadline = process::now() + SPIN_NANOSECONDS;
        while ends() == before && process::now() < deadline {
            std::hint::spin_loop();
        }
    }

    /// The caller must look at the ready jobs again afterwards.
    fn run(self: &Arc<Self>, state: Guard<'_>, job: Job) {
        match job {
            // With `Stay`, an error goes to the event and the context's listener.
            Job::Start(ticket) => drop(self.start(state, ticket, Afterwards::Stay)),
            Job::Settle(queue) => self.settle(state, &queue),
        }
    }

    /// Runs a ready command, or gives it to its stream.
    fn start(
        self: &Arc<Self>,
        mut state: Guard<'_>,
        ticket: Ticket,
        then: Afterwards,
    ) -> Result<()> {
        let Some(node) = state.graph.node_mut(ticket) else { return Ok(()) };
        let (Some(command), Some(queue)) = (node.command.take(), node.queue.clone()) else {
            return Ok(());
        };
        node.phase = Phase::Running;
        let (streamed, doom) = (node.streamed, node.failure.clone());
        let foreign = std::mem::take(&mut node.foreign);
        let has_event = node.event.is_some();
        let began = queue.clock();
        // A stream may have other commands before this one, and does not say when it starts.
        let due = node.event.as_ref().filter(|_| doom.is_none() && !streamed).and_then(|event| {
            let due = event.advance(Stage::Running, began, None);
            (!due.is_empty()).then(|| (event.clone(), due))
        });
        match due {
            Some((event, due)) => self.call_back(state, &event, due),
            None => drop(state),
        }
        if streamed {
            let boarding = lane::Boarding { ticket, command, foreign, doom, has_event };
            return self.submit(&queue, boarding, then);
        }

        let outcome = if doom.is_some() { Ok(()) } else { command.execute(&queue) };
        let ended = queue.clock();
        if doom.is_none() && outcome.is_ok() {
            command.trace(&queue, began..ended);
        }
        let unheard = outcome.as_ref().err().filter(|_| then == Afterwards::Stay);
        if let Some(error) = unheard {
            queue.context.report(&command.title(), error);
        }
        // Once a wait has returned, the application's next release must be the last.
        drop(command);

        let mut state = self.lock();
        if let Some(error) = unheard.filter(|_| !has_event) {
            state.graph.queues[queue.index].unreported.get_or_insert_with(|| error.clone());
        }
        let backlog = state.graph.ready.len();
        let (node, due) = self.end(&mut state, ticket, ended, doom.or(outcome.clone().err()));
        if let Some(event) = node.event.as_ref().filter(|_| !due.is_empty()) {
            self.call_back(state, event, due);
            state = self.lock();
        }
        self.part(state, backlog, then);
        outcome
    }

    /// Gives the lock up after a job. `backlog` is how many jobs were ready before it made more.
    fn part(self: &Arc<Self>, state: Guard<'_>, backlog: usize, then: Afterwards) {
        if then == Afterwards::Return {
            let mut fresh = state.graph.ready.iter().skip(backlog);
            let has_freed = fresh.any(|job| matches!(job, Job::Start(_)));
            self.leave(state, if has_freed { Urgency::Now } else { Urgency::Soon });
        }
    }

    /// Ends a node. What it returns must be dropped, and called, without the lock.
    fn end(
        &self,
        state: &mut State,
        ticket: Ticket,
        time: u64,
        failure: Option<Error>,
    ) -> (Node, DueCallbacks) {
        let node = state.graph.end(ticket, failure.as_ref());
        let due = node.event.as_ref().map(|event| event.advance(Stage::Ended, time, failure));
        if node.awaited {
            self.awaited_ends.fetch_add(1, atomic::Ordering::Relaxed);
            if state.sleeping_waiters > 0 {
                self.progress.notify_all();
            }
        }
        (node, due.unwrap_or_default())
    }

    fn call_back(self: &Arc<Self>, state: Guard<'_>, event: &Event, due: DueCallbacks) {
        self.block_on(state, || due.call(event));
    }
}

impl State {
    fn is_doomed(&self, ticket: Ticket) -> bool {
        self.graph.node(ticket).is_some_and(|node| node.failure.is_some())
    }

    /// Takes the first `wanted` job among the first `scanned`.
    fn take_job(&mut self, scanned: usize, wanted: impl Fn(&Self, &Job) -> bool) -> Option<Job> {
        let place = self.graph.ready.iter().take(scanned).position(|job| wanted(self, job))?;
        self.graph.ready.remove(place)
    }
}
