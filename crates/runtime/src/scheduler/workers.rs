//! The threads that run the commands that nobody waits for.
//!
//! Most programs enqueue and then wait, and so run their commands themselves. Waking a worker for
//! each enqueue would only slow them down. So while commands keep coming, one idle worker watches:
//! it looks at the ready jobs once per tick, and needs no waking.

use super::graph::{Job, Node};
use super::{Guard, Scheduler, State};
use crate::sync::spawn_thread;
use std::sync::Arc;
use std::time::Duration;

/// Each look takes a core from a kernel for a moment. So the tick doubles whenever the watcher
/// finds nothing to do, as it does while the application runs its own commands.
const SHORTEST_TICK: Duration = Duration::from_millis(1);
const LONGEST_TICK: Duration = Duration::from_millis(8);

/// A fence costs a stream as much as a small launch, and so does a wait for one beside a thread
/// that submits. So commands whose end nobody can see are settled no more often than this.
const SETTLING_PAUSE: Duration = Duration::from_millis(4);

/// A watcher goes to sleep after this many ticks in which no enqueue relied on it.
const PATIENCE_TICKS: u32 = 4;

/// A worker that has slept this long ends.
const RETIREMENT: Duration = Duration::from_secs(2);

/// How many workers may be added for threads that are stuck in callbacks or waiting for a device.
const STAND_INS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Urgency {
    /// Within a tick.
    Soon,
    Now,
}

#[derive(Default)]
pub(super) struct Crew {
    limit: usize,
    workers: usize,
    /// Workers that will look at the ready jobs within a tick, those that are starting included.
    watching: usize,
    sleeping: usize,
    /// Threads in [`Scheduler::block_on`].
    blocked: usize,
    /// The ticks that are left to watch.
    patience: u32,
    closed: bool,
}

impl Crew {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn forget_threads(&mut self) {
        *self = Self::new(self.limit);
    }
}

impl State {
    /// Whether the only ready job would end commands that have no event and that nobody waits for.
    fn can_settle_later(&self) -> bool {
        let (1, Some(Job::Settle(queue))) = (self.graph.ready.len(), self.graph.ready.front())
        else {
            return false;
        };
        let mut flights = self.graph.queues[queue.index].flights.iter();
        self.sleeping_waiters == 0
            && flights.all(|it| {
                it.end.is_none() && self.graph.node(it.ticket).is_none_or(Node::is_unseen)
            })
    }
}

impl Scheduler {
    /// Sees to it that a worker will look at the ready jobs. False if the system grants no thread.
    pub(super) fn call_worker(self: &Arc<Self>, state: &mut State, urgency: Urgency) -> bool {
        if state.graph.ready.is_empty() {
            return true;
        }
        let crew = &mut state.crew;
        if urgency == Urgency::Soon {
            crew.patience = PATIENCE_TICKS;
            if crew.watching > 0 {
                return true;
            }
        }
        if crew.watching + crew.sleeping > 0 {
            self.work.notify_one();
        } else if crew.workers < crew.limit + crew.blocked.min(STAND_INS) {
            let scheduler = self.clone();
            if let Err(error) = spawn_thread("sorrel-queue", move || scheduler.serve()) {
                sorrel_sys::log(format_args!("commands run on the calling thread: {error}"));
                return false;
            }
            crew.workers += 1;
            crew.watching += 1;
        }
        true
    }

    /// Gives the lock up, and leaves the ready jobs to the workers. Without any, it runs them.
    pub(super) fn leave<'a>(self: &'a Arc<Self>, mut state: Guard<'a>, urgency: Urgency) {
        while !self.call_worker(&mut state, urgency)
            && let Some(job) = state.graph.ready.pop_front()
        {
            self.run(state, job);
            state = self.lock();
        }
    }

    /// Does something that may take any time, while other threads see to the ready jobs.
    pub(super) fn block_on<T>(
        self: &Arc<Self>,
        mut state: Guard<'_>,
        slow: impl FnOnce() -> T,
    ) -> T {
        state.crew.blocked += 1;
        self.call_worker(&mut state, Urgency::Soon);
        drop(state);
        let result = slow();
        let mut state = self.lock();
        state.crew.blocked = state.crew.blocked.saturating_sub(1);
        result
    }

    /// Lets the workers end. No command is left, since each keeps its context alive.
    pub fn close(&self) {
        let mut state = self.lock();
        state.crew.closed = true;
        if state.crew.workers > 0 {
            self.work.notify_all();
        }
    }

    fn serve(self: Arc<Self>) {
        let mut state = self.lock();
        state.crew.watching -= 1;
        let (mut tick, mut has_slept_long, mut has_settled) = (SHORTEST_TICK, false, false);
        loop {
            if std::mem::take(&mut has_settled) && state.can_settle_later() {
                state.crew.watching += 1;
                (state, _) = self.work.wait_for(state, SETTLING_PAUSE);
                state.crew.watching -= 1;
            } else if let Some(job) = state.graph.ready.pop_front() {
                has_settled = matches!(job, Job::Settle(_));
                self.call_worker(&mut state, Urgency::Now);
                self.run(state, job);
                state = self.lock();
                (tick, has_slept_long) = (SHORTEST_TICK, false);
            } else if state.crew.closed || has_slept_long {
                state.crew.workers -= 1;
                return;
            } else if state.crew.patience > 0 && state.crew.watching == 0 {
                state.crew.patience -= 1;
                state.crew.watching += 1;
                (state, _) = self.work.wait_for(state, tick);
                tick = LONGEST_TICK.min(2 * tick);
                state.crew.watching -= 1;
            } else {
                state.crew.sleeping += 1;
                (state, has_slept_long) = self.work.wait_for(state, RETIREMENT);
                state.crew.sleeping -= 1;
            }
        }
    }
}
