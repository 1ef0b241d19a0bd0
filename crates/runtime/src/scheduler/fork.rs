//! Lets the child of a `fork` go on with its parent's contexts.
//!
//! A worker may hold its scheduler's lock at any moment, and the child would inherit it locked. So
//! the forking thread takes every such lock first, and both processes then let go.

use super::graph::{Job, Node, Phase};
use super::{Guard, Scheduler, State};
use crate::{Stage, error};
use sorrel_sys::process::lock;
use std::sync::{Arc, Mutex, MutexGuard, Once, Weak};

type Schedulers = Vec<Weak<Scheduler>>;

static SCHEDULERS: Mutex<Schedulers> = Mutex::new(Vec::new());
static HELD: Mutex<Option<Held>> = Mutex::new(None);

/// The locks that are held across a fork. The fields are dropped in this order.
struct Held {
    states: Vec<Guard<'static>>,
    _owners: Vec<Arc<Scheduler>>,
    _list: MutexGuard<'static, Schedulers>,
}

// SAFETY: the forking thread both stores it and takes it out.
unsafe impl Send for Held {}

pub(super) fn watch(scheduler: &Arc<Scheduler>) {
    static REGISTER: Once = Once::new();
    // SAFETY: the handlers are plain functions, and the library is never unloaded.
    REGISTER.call_once(|| unsafe {
        libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child));
    });
    let mut list = lock(&SCHEDULERS);
    if list.len() == list.capacity() {
        list.retain(|known| known.strong_count() > 0);
        let live = list.len();
        list.reserve(live);
    }
    list.push(Arc::downgrade(scheduler));
}

extern "C" fn before() {
    let list = lock(&SCHEDULERS);
    let owners: Vec<_> = list.iter().filter_map(Weak::upgrade).collect();
    // SAFETY: `Held` keeps each scheduler alive until after its guard is dropped.
    let states = owners.iter().map(|owner| unsafe { &*Arc::as_ptr(owner) }.lock()).collect();
    *lock(&HELD) = Some(Held { states, _owners: owners, _list: list });
}

extern "C" fn in_parent() {
    let held = lock(&HELD).take();
    drop(held);
}

extern "C" fn in_child() {
    let held = lock(&HELD).take();
    if let Some(mut held) = held {
        held.states.iter_mut().for_each(|state| state.forget_threads());
    }
}

impl State {
    /// The other threads are gone, and the commands that they were running will never end.
    fn forget_threads(&mut self) {
        self.crew.forget_threads();
        self.sleeping_waiters = 0;
        let cause = error!(OutOfResources, "the process forked while the command was running");
        let lost = |node: &Node| matches!(node.phase, Phase::Running | Phase::InFlight);
        for ticket in self.graph.tickets(lost) {
            let node = self.graph.end(ticket, Some(&cause));
            let failure = Some(cause.clone());
            let due = node.event.as_ref().map(|event| event.advance(Stage::Ended, 0, failure));
            // Callbacks and destructors belong to the parent, and could not run under the lock.
            std::mem::forget((node, due));
        }
        for (_, queue) in &mut self.graph.queues {
            std::mem::forget(std::mem::take(&mut queue.flights));
            queue.settling = false;
        }
        let is_start = |job: &Job| matches!(job, Job::Start(_));
        let (starts, settles) =
            std::mem::take(&mut self.graph.ready).into_iter().partition(is_start);
        self.graph.ready = starts;
        std::mem::forget(settles);
    }
}
