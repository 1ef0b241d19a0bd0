//! The threads that run the commands that nobody waits for.
//!
//! Most programs enqueue and then wait, and so run their commands themselves. Waking a worker for
//! each enqueue would only slow them down. So while commands keep coming, one idle worker polls:
//! it looks at the ready actions once per tick, and needs no waking.
//!
//! Nor does a worker follow a stream closely, which would keep the driver's locks from the thread that
//! submits. It retires a command only once that is *due*: a tick old, or with something waiting for it.

use super::graph::Action;
use super::{Guard, Scheduler, State};
use crate::sync::spawn_thread;
use crate::tuning::{
    EXTRA_THREADS, IDLE_LIMIT, LONGEST_TICK, POLLING_TICKS, RETIRE_INTERVAL, SHORTEST_TICK,
};
use sorrel_sys::fork::generation;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Urgency {
    /// Within a tick.
    Soon,
    Now,
}

#[derive(Default)]
pub(super) struct Workers {
    limit: usize,
    count: usize,
    /// Workers that will look at the ready actions within a tick, those that are starting included.
    polling: usize,
    sleeping: usize,
    /// Threads in [`Scheduler::block_on`].
    blocked: usize,
    /// The ticks that are left to poll for.
    ticks_left: u32,
}

impl Workers {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn has_threads(&self) -> bool {
        self.count > 0
    }

    pub fn forget_threads(&mut self) {
        *self = Self::new(self.limit);
    }
}

impl Scheduler {
    /// Sees to it that a worker will look at the ready actions. False if the system grants no thread.
    pub(super) fn wake_worker(self: &Arc<Self>, state: &mut State, urgency: Urgency) -> bool {
        self.wake_callback_thread(state);
        if state.graph.ready.is_empty() {
            return true;
        }
        let State { workers, graph, .. } = state;
        if urgency == Urgency::Soon || !graph.ready.iter().any(|it| graph.is_due(it)) {
            workers.ticks_left = POLLING_TICKS;
            if workers.polling > 0 {
                return true;
            }
        }
        if workers.polling + workers.sleeping > 0 {
            self.work.notify_one();
        } else if workers.count < workers.limit + workers.blocked.min(EXTRA_THREADS) {
            let scheduler = self.clone();
            if let Err(error) = spawn_thread("sorrel-queue", move || scheduler.serve()) {
                sorrel_sys::log(format_args!("commands run on the calling thread: {error}"));
                return false;
            }
            workers.count += 1;
            workers.polling += 1;
        }
        true
    }

    /// Gives the lock up, and leaves the ready actions to the workers. Without any, it runs them.
    pub(super) fn dispatch<'a>(self: &'a Arc<Self>, mut state: Guard<'a>, urgency: Urgency) {
        while !self.wake_worker(&mut state, urgency)
            && let Some(action) = state.graph.ready.pop_front()
        {
            self.run(state, action);
            state = self.lock();
        }
    }

    /// Does something that may take any time, while other threads see to the ready actions.
    pub(super) fn block_on<T>(
        self: &Arc<Self>,
        mut state: Guard<'_>,
        slow: impl FnOnce() -> T,
    ) -> T {
        state.workers.blocked += 1;
        self.wake_worker(&mut state, Urgency::Soon);
        drop(state);
        let result = slow();
        let mut state = self.lock();
        state.workers.blocked = state.workers.blocked.saturating_sub(1);
        result
    }

    fn serve(self: Arc<Self>) {
        let born = generation();
        let mut state = self.lock();
        state.workers.polling -= 1;
        let (mut tick, mut has_slept_long, mut has_retired) = (SHORTEST_TICK, false, false);
        // If a native kernel forks, the child's scheduler does not count this thread.
        while born == generation() {
            let serial = state.graph.serial;
            if let Some(action) =
                state.take_action(usize::MAX, |it, action| it.graph.is_due(action))
            {
                has_retired = matches!(action, Action::Retire(_));
                self.wake_worker(&mut state, Urgency::Now);
                self.run(state, action);
                state = self.lock();
                (tick, has_slept_long) = (SHORTEST_TICK, false);
                // The only worker may be too busy ever to poll.
                if !has_retired {
                    state.graph.make_due(serial);
                }
            } else if !state.graph.ready.is_empty() && state.workers.polling == 0 {
                let pause = if has_retired { RETIRE_INTERVAL } else { SHORTEST_TICK };
                state.workers.polling += 1;
                (state, _) = self.work.wait_for(state, pause);
                state.workers.polling -= 1;
                state.graph.make_due(serial);
                (has_retired, has_slept_long) = (false, false);
            } else if state.is_closed || has_slept_long {
                state.workers.count -= 1;
                return;
            } else if state.workers.ticks_left > 0 && state.workers.polling == 0 {
                state.workers.ticks_left -= 1;
                state.workers.polling += 1;
                (state, _) = self.work.wait_for(state, tick);
                tick = LONGEST_TICK.min(2 * tick);
                state.workers.polling -= 1;
            } else {
                state.workers.sleeping += 1;
                (state, has_slept_long) = self.work.wait_for(state, IDLE_LIMIT);
                state.workers.sleeping -= 1;
            }
        }
    }
}
