//! Binary semaphores: `cl_khr_semaphore`, and the import of a sync file.
//!
//! Signals and waits are paired in the order of their enqueues. A wait is then a command with the
//! signal's event in its wait list, so on a GPU one stream waits for another without the host.

use crate::command::Command;
use crate::sync::Mutex;
use crate::{
    Context, Event, Header, LogicalDevice, Queue, Result, Stage, Submission, ensure, error,
};
use opencl_sys as cl;
use sorrel_sys::imported::Offered;
use std::collections::VecDeque;
use std::sync::Arc;

#[repr(C)]
pub struct Semaphore {
    pub header: Header,
    pub context: Arc<Context>,
    pub device: Arc<LogicalDevice>,
    pub given_properties: Vec<u64>,
    is_imported: bool,
    state: Mutex<State>,
}

/// At most one of the two queues has anything in it.
#[derive(Default)]
struct State {
    /// The signals that no wait has been paired with.
    signals: VecDeque<Arc<Event>>,
    /// What stands in for the signal of each wait that came first.
    gates: VecDeque<Arc<Event>>,
    /// Pairs of a signal and a wait that may not have ended.
    pairs: VecDeque<[Arc<Event>; 2]>,
}

fn has_ended(event: &Event) -> bool {
    !event.stage().is_ok_and(|stage| stage != Stage::Ended)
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

impl Semaphore {
    /// `sync_file` is a descriptor to import.
    pub fn new(
        context: &Arc<Context>,
        device: Option<&Arc<LogicalDevice>>,
        sync_file: Option<i32>,
        given_properties: Vec<u64>,
    ) -> Result<Arc<Self>> {
        ensure!(
            device.is_some() || context.devices().len() == 1,
            InvalidProperty,
            "in a context of several devices, a semaphore needs CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR"
        );
        let device = device.unwrap_or(&context.devices()[0]).clone();
        context.require_device(&device)?;
        let signal = sync_file.map(|number| signal_of_file(context, number)).transpose();
        let signal = signal.map_err(|error| error.with_kind(crate::ErrorKind::InvalidProperty))?;
        Ok(Arc::new(Self {
            header: Header::default(),
            context: context.clone(),
            device,
            given_properties,
            is_imported: sync_file.is_some(),
            state: Mutex::new(State { signals: signal.into_iter().collect(), ..State::default() }),
        }))
    }

    /// Puts another sync file in the place of whatever signal the semaphore has.
    pub fn import_again(&self, number: i32) -> Result<()> {
        ensure!(self.is_imported, InvalidSemaphore, "the semaphore was not made from a sync file");
        let signal = signal_of_file(&self.context, number)?;
        let earlier = std::mem::take(&mut self.state.lock().signals);
        drop(earlier);
        self.add_signal(&signal);
        Ok(())
    }

    pub fn is_signalled(&self) -> bool {
        self.context.scheduler.flush();
        let state = self.state.lock();
        let unwaited = state.pairs.iter().filter(|pair| !has_ended(&pair[1])).map(|pair| &pair[0]);
        unwaited.chain(&state.signals).any(|signal| has_ended(signal))
    }

    // An event's last reference may take its queue with it, so these drop none under the lock.

    fn add_signal(&self, signal: &Arc<Event>) {
        let mut state = self.state.lock();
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

    /// The event that the next wait must wait for.
    fn take_signal(&self) -> Arc<Event> {
        let mut state = self.state.lock();
        state.signals.pop_front().unwrap_or_else(|| {
            let gate = Event::user(&self.context, cl::CL_COMMAND_SEMAPHORE_SIGNAL_KHR);
            state.gates.push_back(gate.clone());
            gate
        })
    }

    fn add_pair(&self, pair: [Arc<Event>; 2]) {
        let mut state = self.state.lock();
        let ended = state.pairs.iter().take_while(|pair| has_ended(&pair[1])).count();
        let _ended: Vec<_> = state.pairs.drain(..ended).collect();
        state.pairs.push_back(pair);
        drop(state);
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        let gates = std::mem::take(&mut self.state.lock().gates);
        for gate in gates {
            gate.end(Err(error!(
                InvalidSemaphore,
                "a semaphore was released before it was signalled"
            )));
        }
    }
}

impl Queue {
    fn require_semaphores(
        &self,
        semaphores: &[&Arc<Semaphore>],
        wait_list: &[&Arc<Event>],
    ) -> Result<()> {
        self.require_on_host()?;
        self.device.require_not_forked()?;
        for semaphore in semaphores {
            ensure!(
                Arc::ptr_eq(&semaphore.device, &self.device),
                InvalidCommandQueue,
                "a semaphore of the list is for another device than the queue's"
            );
            self.context.require_own(&semaphore.context, "a semaphore of the list")?;
        }
        match wait_list.iter().find_map(|event| event.stage().err()) {
            Some(cause) => {
                Err(error!(DependencyFailed, "an event of the wait list failed: {cause}"))
            }
            None => Ok(()),
        }
    }

    pub fn signal_semaphores(
        self: &Arc<Self>,
        semaphores: &[&Arc<Semaphore>],
        submission: Submission<'_>,
    ) -> Result<Option<Arc<Event>>> {
        self.require_semaphores(semaphores, submission.wait_list)?;
        let event =
            self.enqueue(Command::nothing(self), Submission { wants_event: true, ..submission })?;
        for (semaphore, signal) in semaphores.iter().zip(event.iter().cycle()) {
            semaphore.add_signal(signal);
        }
        Ok(event.filter(|_| submission.wants_event))
    }

    pub fn wait_for_semaphores(
        self: &Arc<Self>,
        semaphores: &[&Arc<Semaphore>],
        submission: Submission<'_>,
    ) -> Result<Option<Arc<Event>>> {
        self.require_semaphores(semaphores, submission.wait_list)?;
        let signals: Vec<_> = semaphores.iter().map(|semaphore| semaphore.take_signal()).collect();
        let wait_list: Vec<_> = submission.wait_list.iter().copied().chain(&signals).collect();
        let with_signals = Submission { wait_list: &wait_list, wants_event: true, ..submission };
        let event = self.enqueue(Command::nothing(self), with_signals)?;
        for ((semaphore, signal), wait) in semaphores.iter().zip(&signals).zip(event.iter().cycle())
        {
            semaphore.add_pair([signal.clone(), wait.clone()]);
        }
        Ok(event.filter(|_| submission.wants_event))
    }
}
