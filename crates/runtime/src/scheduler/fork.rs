//! Lets the child of a `fork` go on with its parent's contexts.
//!
//! The fork protocol leaves the scheduler's state whole, but the threads that it counts on are gone.
//! Whoever first takes the lock in the child repairs it.

use super::State;
use super::graph::{Action, Node, Phase};
use crate::error;

impl State {
    /// Fails the commands that were running, which would otherwise never end. Nothing is dropped,
    /// since a destructor may take this lock or call the application.
    #[cold]
    pub(super) fn repair_after_fork(&mut self) {
        self.generation = sorrel_sys::fork::generation();
        self.workers.forget_threads();
        self.callbacks.forget_threads();
        self.sleeping_waiters = 0;
        let cause = error!(OutOfResources, "the process forked while a command was running");
        let is_lost = |node: &Node| matches!(node.phase, Phase::Running | Phase::InFlight);
        for id in self.graph.ids(is_lost) {
            std::mem::forget(self.end(id, 0, Some(cause.clone())));
        }
        for (_, queue) in &mut self.graph.queues {
            std::mem::forget(std::mem::take(&mut queue.in_flight));
            queue.retiring = false;
        }
        let is_start = |action: &Action| matches!(action, Action::Start(_));
        let (starts, others) =
            std::mem::take(&mut self.graph.ready).into_iter().partition(is_start);
        self.graph.ready = starts;
        std::mem::forget(others);
    }
}
