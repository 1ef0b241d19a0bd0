//! Acquires and releases: commands by which memory objects change hands with another API.

use super::{Command, Work};
use crate::device::HostAddress;
use crate::memory::{Effect, Foreign, HeldPlace, Memory, Site};
use crate::{Event, Queue, Result, Submission};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// The host's copy of an object that is changing hands.
pub(crate) struct HostCopy(HeldPlace);

impl HostCopy {
    pub fn address(&self) -> HostAddress {
        self.0.host_address().expect("the host's copy is mapped")
    }

    pub fn fetch(&self, memory: &Memory, effect: Effect) -> Result<()> {
        memory.fetch(Site::HOST, &(0..memory.size), effect)
    }
}

fn exchange_name(acquires: bool) -> &'static str {
    if acquires { "acquire" } else { "release" }
}

impl Effect {
    /// What an acquire or a release does with the copy that the other API sees.
    pub(crate) fn of_exchange(acquires: bool) -> Self {
        if acquires { Self::Overwrite } else { Self::Read }
    }
}

impl Command {
    /// A command that calls `hand_over` for each object. Its bytes move only if that fetches them.
    pub(crate) fn exchange(
        queue: &Queue,
        objects: &[&Arc<Memory>],
        acquires: bool,
        hand_over: impl Fn(&Memory, &Foreign, &HostCopy) -> Result<()> + Send + Sync + 'static,
    ) -> Result<Self> {
        let mut held = Vec::new();
        for &memory in objects {
            let host = HostCopy(memory.place(Site::HOST, queue.site)?);
            held.extend(memory.foreign.clone().map(|foreign| (memory.clone(), foreign, host)));
        }
        let run = move || held.iter().try_for_each(|it| hand_over(&it.0, &it.1, &it.2));
        let mut command = Self::new(Site::HOST, Work::Exchange(Box::new(run)));
        let bytes = objects.iter().map(|memory| memory.size).sum();
        command.0.transfer = Some((exchange_name(acquires), bytes));
        Ok(command)
    }

    /// The same for objects that the other API shares with the queue's device. It needs no host.
    pub(crate) fn exchange_in_place(
        queue: &Queue,
        objects: &[&Arc<Memory>],
        acquires: bool,
    ) -> Self {
        let mut command = Self::nothing(queue);
        for &memory in objects {
            command.add_use(memory.clone(), 0..memory.size, Effect::of_exchange(acquires));
        }
        command.0.transfer = Some((exchange_name(acquires), 0));
        command
    }

    /// Warns of each object that the command uses while another API has it.
    pub(crate) fn warn_of_unacquired(&self) {
        if self.0.transfer.is_some_and(|(name, _)| name == exchange_name(true)) {
            return;
        }
        if let Work::Replay(batch) = &self.0.work {
            batch.commands.iter().for_each(|command| command.warn_of_unacquired());
        }
        for memory in self.0.uses.iter().map(|it| &it.memory) {
            if let Some(foreign) = &memory.foreign {
                foreign.warn_unless_acquired(&memory.context, || self.title());
            }
        }
    }
}

impl Queue {
    pub(crate) fn enqueue_exchange(
        self: &Arc<Self>,
        command: Command,
        objects: &[&Arc<Memory>],
        acquires: bool,
        submission: Submission<'_>,
    ) -> Result<Option<Arc<Event>>> {
        let event = self.enqueue(command, submission)?;
        let foreign = objects.iter().filter_map(|memory| memory.foreign.as_ref());
        foreign.for_each(|foreign| foreign.is_acquired.store(acquires, Relaxed));
        Ok(event)
    }
}
