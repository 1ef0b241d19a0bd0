//! Calls the application's event callbacks, in the order in which they became due.
//!
//! They run on threads of their own. An application's thread may hold a lock that its callback takes,
//! and a callback that ran inside the call that made it due could nest without end.
//!
//! One thread calls at a time. While callbacks queue behind it, a second stands by, and takes over
//! if one of them lasts: it may be waiting for a later one.

use super::graph::Action;
use super::{Guard, Scheduler, State};
use crate::Event;
use crate::event::DueCallbacks;
use crate::sync::{spawn_thread, thread_local};
use crate::tuning::{CALLBACK_TAKEOVER, CALLBACK_WAIT, EXTRA_THREADS, IDLE_LIMIT};
use sorrel_sys::fork::generation;
use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

thread_local! {
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Says whose callbacks some are, without keeping anything alive.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Label {
    serial: u64,
    event: usize,
    queue: Option<usize>,
}

/// The callbacks that a blocking call waits for.
#[derive(Clone, Copy)]
pub(super) enum CallbacksOf<'a> {
    Event(&'a Event),
    Queue(usize),
}

#[derive(Default)]
pub(super) struct Callbacks {
    queued: VecDeque<(Label, Arc<Event>, DueCallbacks)>,
    running: Vec<Label>,
    /// The running one that holds the queue up.
    current: Option<Label>,
    serial: u64,
    threads: usize,
    /// Threads that will look at the queue without being woken: new ones, and those that stand by.
    alert: usize,
    sleeping: usize,
    /// Threads in [`Scheduler::wait_for_callbacks`].
    waiters: usize,
    /// Whether such a wait has run out. These callbacks then seem to wait for their caller.
    has_timed_out: bool,
}

impl CallbacksOf<'_> {
    fn includes(self, label: &Label) -> bool {
        match self {
            Self::Event(event) => label.event == std::ptr::from_ref(event).addr(),
            Self::Queue(index) => label.queue == Some(index),
        }
    }
}

impl Callbacks {
    /// The caller must then call [`Scheduler::wake_callback_thread`].
    pub fn push(&mut self, event: &Arc<Event>, due: DueCallbacks) {
        if !due.is_empty() {
            self.serial += 1;
            let queue = event.queue().map(|queue| queue.index);
            let label = Label { serial: self.serial, event: Arc::as_ptr(event).addr(), queue };
            self.queued.push_back((label, event.clone(), due));
        }
    }

    pub fn has_threads(&self) -> bool {
        self.threads > 0
    }

    pub fn forget_threads(&mut self) {
        let queued = std::mem::take(&mut self.queued);
        *self = Self { queued, serial: self.serial, ..Self::default() };
    }

    /// Whether any of `wanted`, up to the one numbered `last`, has yet to return.
    fn is_outstanding(&self, wanted: CallbacksOf<'_>, last: u64) -> bool {
        let labels = self.running.iter().chain(self.queued.iter().map(|call| &call.0));
        labels.take_while(|it| it.serial <= last).any(|it| wanted.includes(it))
    }
}

impl Scheduler {
    /// Has callbacks called whose moment had passed when they were set.
    pub fn call_back(self: &Arc<Self>, event: &Arc<Event>, due: DueCallbacks) {
        let mut state = self.lock();
        state.callbacks.push(event, due);
        self.dispatch(state, super::Urgency::Now);
    }

    /// Sees to it that a thread will look at the queued callbacks.
    #[inline]
    pub(super) fn wake_callback_thread(self: &Arc<Self>, state: &mut State) {
        let callbacks = &mut state.callbacks;
        if callbacks.queued.is_empty() || (callbacks.alert > 0 && callbacks.current.is_some()) {
            return;
        }
        if callbacks.alert + callbacks.sleeping > 0 {
            return self.callback_due.notify_one();
        }
        let scheduler = self.clone();
        let serve = move || scheduler.serve_callbacks();
        if callbacks.threads < EXTRA_THREADS && spawn_thread("sorrel-callback", serve).is_ok() {
            callbacks.threads += 1;
            callbacks.alert += 1;
        } else if callbacks.current.is_none()
            && !state.graph.ready.iter().any(|action| matches!(action, Action::CallBack))
        {
            state.graph.ready.push_back(Action::CallBack);
        }
    }

    /// Gives callbacks that are due the time to return. Many programs expect that of a blocking call,
    /// though the specification does not promise it. Others hold a lock that the callback needs, so
    /// the wait is bounded.
    pub(super) fn wait_for_callbacks<'a>(
        self: &'a Arc<Self>,
        mut state: Guard<'a>,
        wanted: CallbacksOf<'_>,
    ) -> Guard<'a> {
        let last = state.callbacks.serial;
        let mut started = None;
        while state.callbacks.is_outstanding(wanted, last)
            && !state.callbacks.has_timed_out
            && !IS_IN_CALLBACK.with(Cell::get)
        {
            self.wake_callback_thread(&mut state);
            if !state.callbacks.has_threads() {
                break;
            }
            self.wake_worker(&mut state, super::Urgency::Now);
            let waited = started.get_or_insert_with(Instant::now).elapsed();
            let timed_out;
            state.callbacks.waiters += 1;
            (state, timed_out) =
                self.callback_returned.wait_for(state, CALLBACK_WAIT.saturating_sub(waited));
            state.callbacks.waiters -= 1;
            state.callbacks.has_timed_out |= timed_out;
        }
        state
    }

    /// Where the system grants no thread, whoever dispatches calls them, still without nesting.
    pub(super) fn call_back_in_place<'a>(self: &'a Arc<Self>, mut state: Guard<'a>) {
        while state.callbacks.current.is_none() && !state.callbacks.queued.is_empty() {
            state = self.call_next(state);
        }
    }

    fn call_next<'a>(self: &'a Arc<Self>, mut state: Guard<'a>) -> Guard<'a> {
        let Some((label, event, due)) = state.callbacks.queued.pop_front() else { return state };
        state.callbacks.current = Some(label);
        state.callbacks.running.push(label);
        self.wake_callback_thread(&mut state);
        drop(state);
        let was_in_callback = IS_IN_CALLBACK.with(|it| it.replace(true));
        due.call(&event);
        // Once a wait has returned, the application's next release must be the last.
        drop(event);
        IS_IN_CALLBACK.with(|it| it.set(was_in_callback));
        let mut state = self.lock();
        state.callbacks.running.retain(|running| *running != label);
        state.callbacks.current.take_if(|current| *current == label);
        if state.callbacks.waiters > 0 {
            self.callback_returned.notify_all();
        }
        state
    }

    fn serve_callbacks(self: Arc<Self>) {
        let born = generation();
        let mut state = self.lock();
        state.callbacks.alert -= 1;
        let mut has_slept_long = false;
        // If a callback forks, the child's scheduler does not count this thread.
        while born == generation() {
            let current = state.callbacks.current;
            if state.callbacks.queued.is_empty() {
                if state.is_closed || has_slept_long {
                    state.callbacks.threads -= 1;
                    return;
                }
                state.callbacks.sleeping += 1;
                (state, has_slept_long) = self.callback_due.wait_for(state, IDLE_LIMIT);
                state.callbacks.sleeping -= 1;
            } else if current.is_none() {
                (state, has_slept_long) = (self.call_next(state), false);
            } else {
                let timed_out;
                state.callbacks.alert += 1;
                (state, timed_out) = self.callback_due.wait_for(state, CALLBACK_TAKEOVER);
                state.callbacks.alert -= 1;
                state.callbacks.current.take_if(|now| timed_out && Some(*now) == current);
            }
        }
    }
}
