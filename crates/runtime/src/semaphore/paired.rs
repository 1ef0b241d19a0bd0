//! A semaphore that the runtime keeps by itself.
//!
//! Signals and waits are paired in the order of their enqueues. A wait is then a command with the
//! signal's event in its wait list, so on a GPU one stream waits for another without the host.

use super::has_ended;
use crate::sync::Mutex;
use crate::{Context, Event, Result, Stage, error};
use opencl_sys as cl;
use sorrel_sys::imported::Offered;
use std::collections::VecDeque;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Paired(Mutex<State>);

/// At most one of the first two queues has anything in it.
#[derive(Default)]
struct State {
    /// The signals that no wait has been paired with.
    signals: VecDeque<Arc<Event>>,
    /// What stands in for the signal of each wait that came first.
    gates: VecDeque<Arc<Event>>,
    /// Pairs of a signal and a wait that may not have ended.
    pairs: VecDeque<[Arc<Event>; 2]>,
}

/// An event that ends when a sync file is signalled. The number -1 stands for one that has been.
fn signal_of_file(context: &Arc<Context>, number: i32) -> Result<Arc<Event>> {
    let refusal =
        |cause| error!(InvalidValue, "the sync file {number} cannot be imported: {cause}");
    let file = (number != -1).then(|| Offered::new(number)).transpose().map_err(refusal)?;
    let event = Event::of_other_api(context, cl::CL_COMMAND_SEMAPHORE_SIGNAL_KHR);
    let own = event.clone();
    let end =
        move |outcome: std::io::Result<()>| {
            own.end(outcome.map_err(|cause| {
                error!(OutOfResources, "the wait for a sync file failed: {cause}")
            }));
        };
    match file {
        Some(file) => {
            file.on_signal(end).map_err(refusal).inspect_err(|_| _ = event.end(Ok(())))?
        }
        None => end(Ok(())),
    }
    Ok(event)
}

// An event's last reference may take its queue with it, so these drop none under the lock.
impl Paired {
    /// Puts a sync file in the place of whatever signal the semaphore has.
    pub fn import(&self, context: &Arc<Context>, number: i32) -> Result<()> {
        let signal = signal_of_file(context, number)?;
        let earlier = std::mem::take(&mut self.0.lock().signals);
        drop(earlier);
        self.add_signal(&signal);
        Ok(())
    }

    pub fn is_signalled(&self) -> bool {
        let state = self.0.lock();
        let unwaited = state.pairs.iter().filter(|pair| !has_ended(&pair[1])).map(|pair| &pair[0]);
        unwaited.chain(&state.signals).any(|signal| has_ended(signal))
    }

    pub fn add_signal(&self, signal: &Arc<Event>) {
        let mut state = self.0.lock();
        let Some(gate) = state.gates.pop_front() else {
            // A semaphore that is signalled twice is still only signalled.
            let _earlier = state.signals.pop_back_if(|last| has_ended(last));
            state.signals.push_back(signal.clone());
            drop(state);
            return;
        };
        drop(state);
        signal.on(Stage::Ended, Box::new(move |_, outcome| _ = gate.end(outcome.map(drop))));
    }

    /// The signal that the next wait would take, if it has been enqueued.
    pub fn next_signal(&self) -> Option<Arc<Event>> {
        self.0.lock().signals.front().cloned()
    }

    /// The event that the next wait must wait for.
    pub fn take_signal(&self, context: &Arc<Context>) -> Arc<Event> {
        let mut state = self.0.lock();
        state.signals.pop_front().unwrap_or_else(|| {
            let gate = Event::user(context, cl::CL_COMMAND_SEMAPHORE_SIGNAL_KHR);
            state.gates.push_back(gate.clone());
            gate
        })
    }

    pub fn add_pair(&self, pair: [Arc<Event>; 2]) {
        let mut state = self.0.lock();
        let ended = state.pairs.iter().take_while(|pair| has_ended(&pair[1])).count();
        let _ended: Vec<_> = state.pairs.drain(..ended).collect();
        state.pairs.push_back(pair);
        drop(state);
    }
}

impl Drop for Paired {
    fn drop(&mut self) {
        let gates = std::mem::take(&mut self.0.lock().gates);
        for gate in gates {
            gate.end(Err(error!(
                InvalidSemaphore,
                "a semaphore was released before it was signalled"
            )));
        }
    }
}
