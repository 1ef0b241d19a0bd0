//! Commands on a device that has streams.
//!
//! Such a command is submitted as soon as all that it waits for has been submitted to the same
//! device. It is then in flight, until a thread has seen a later fence passed and retires it. Only a
//! command with an event gets a fence of its own. One that nothing can name does not even get a
//! node: it is coalesced with the command before it.

use super::graph::{Action, InFlight};
use super::{Afterwards, Enqueue, Guard, NodeId, Scheduler};
use crate::command::Command;
use crate::device::{Fence, Stream};
use crate::tuning::SEARCHED_COALESCED;
use crate::{Error, Queue, Result};
use std::ops::ControlFlow;
use std::sync::Arc;

/// A command that has been taken out of its node, to be run or submitted.
pub(super) struct Started {
    pub id: NodeId,
    pub command: Command,
    pub foreign: Vec<(NodeId, Arc<dyn Fence>)>,
    /// Why the command must not run. It still ends in its turn.
    pub poison: Option<Error>,
    pub has_event: bool,
}

impl Scheduler {
    /// Submits a command as part of its queue's last, or gives it back if it needs a node.
    pub(super) fn coalesce(
        &self,
        command: Command,
        request: &Enqueue<'_>,
    ) -> ControlFlow<Result<()>, Command> {
        let Enqueue { queue, event, wait_list, ordering, blocking } = *request;
        let is_nameless = event.is_none() && wait_list.is_empty() && queue.traced.is_none();
        let is_plain = ordering.after_all && ordering.before_all && !blocking;
        let qualifies = is_nameless && is_plain && command.is_streamed(queue);
        let Some(stream) =
            queue.stream.as_ref().filter(|_| qualifies && command.shared_uses().is_empty())
        else {
            return ControlFlow::Continue(command);
        };
        // Nothing in flight is fenced, or taken from the list, while the stream is held.
        let mut stream = stream.lock();
        let is_held = self.lock().graph.unfenced_tail(queue.index).map(|tail| {
            let latest = tail.coalesced.iter().rev().chain([&tail.command]);
            latest.take(SEARCHED_COALESCED).any(|earlier| earlier.holds_all_of(&command))
        });
        let Some(is_held) = is_held else { return ControlFlow::Continue(command) };
        let outcome = command.fetch_memory().and_then(|()| command.submit(&mut **stream));
        if !is_held && let Some(tail) = self.lock().graph.queues[queue.index].in_flight.back_mut() {
            tail.coalesced.push(command);
        }
        ControlFlow::Break(outcome)
    }

    pub(super) fn submit(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        started: Started,
        then: Afterwards,
    ) -> Result<()> {
        let Some(stream) = &queue.stream else { return Ok(()) };
        let Started { id, command, foreign, poison, has_event } = started;
        let mut entry = InFlight {
            id,
            command,
            coalesced: Vec::new(),
            start: None,
            end: None,
            foreign: foreign.iter().map(|&(id, _)| id).collect(),
            failure: poison,
        };
        let mut stream = stream.lock();
        let mut outcome = Ok(());
        if entry.failure.is_none() {
            outcome = foreign.iter().try_for_each(|(_, fence)| stream.wait_for(&**fence));
            outcome =
                outcome.and_then(|()| submit_fenced(&mut **stream, queue, &mut entry, has_event));
            entry.failure = outcome.clone().err();
        }
        let to_report = outcome.as_ref().err().filter(|_| then == Afterwards::Continue);
        let to_report = to_report.map(|error| (entry.command.title(), error));

        // The stream is held until the entry is listed, so that the list has the stream's order.
        let mut state = self.lock();
        drop(stream);
        if outcome.is_err() && then == Afterwards::Return {
            state.graph.mark_reported(id);
        }
        let backlog = state.graph.ready.len();
        state.graph.mark_in_flight(queue, entry);
        self.unlock_after_action(state, backlog, then);
        if let Some((title, error)) = to_report {
            queue.context.report(&title, error);
        }
        outcome
    }

    /// Waits for the first fence in a queue's stream, and ends the commands before it.
    pub(super) fn retire(self: &Arc<Self>, state: Guard<'_>, queue: &Arc<Queue>) {
        let (entries, passed) = self.block_on(state, || {
            let (entries, fence) = self.take_oldest(queue);
            let passed = fence.and_then(|fence| fence.wait());
            // The application must never see a command end before one that it waited for.
            entries.iter().flat_map(|entry| &entry.foreign).for_each(|&it| self.wait(it));
            (entries, passed)
        });
        if let Err(error) = &passed {
            let subject = format!("a command on {}", queue.device.properties().name);
            queue.context.report(&subject, error);
        }
        let time = |fence: Option<Arc<dyn Fence>>| fence.and_then(|fence| fence.time().ok());
        let conclude = |entry: InFlight| {
            let failure = entry.failure.or(passed.clone().err());
            let timed = entry.start.is_some() && failure.is_none();
            let span = timed.then(|| Some(time(entry.start)?..time(entry.end)?)).flatten();
            if let Some(span) = &span {
                entry.command.trace(queue, span.clone());
            }
            (entry.id, span, failure)
        };
        let outcomes: Vec<_> = entries.into_iter().map(conclude).collect();

        let mut ended = Vec::with_capacity(outcomes.len());
        let mut state = self.lock();
        for (id, span, failure) in outcomes {
            let event = state.graph.node(id).and_then(|node| node.event.as_ref());
            if let (Some(event), Some(span)) = (event, &span) {
                event.correct_start(span.start);
            }
            ended.push(self.end(&mut state, id, span.map_or(0, |span| span.end), failure));
        }
        let own = &mut state.graph.queues[queue.index];
        own.retiring = !own.in_flight.is_empty();
        if own.retiring {
            state.graph.ready.push_back(Action::Retire(queue.clone()));
        }
        drop(state);
    }

    /// Takes the entries up to the first that has a fence. If none has, all share a new one.
    fn take_oldest(&self, queue: &Queue) -> (Vec<InFlight>, Result<Arc<dyn Fence>>) {
        let mut stream = queue.stream.as_ref().map(|stream| stream.lock());
        let mut state = self.lock();
        let listed = &mut state.graph.queues[queue.index].in_flight;
        let fenced = listed.iter().position(|entry| entry.end.is_some());
        let entries: Vec<_> =
            listed.drain(..fenced.map_or(listed.len(), |last| last + 1)).collect();
        drop(state);
        let fence = match (entries.last().and_then(|entry| entry.end.clone()), &mut stream) {
            (Some(fence), _) => Ok(fence),
            (None, Some(stream)) => stream.mark_end(),
            (None, None) => Err(crate::error!(InvalidCommandQueue, "the queue has no stream")),
        };
        (entries, fence)
    }
}

/// Submits a command between the fences that its event or the profile needs.
fn submit_fenced(
    stream: &mut dyn Stream,
    queue: &Queue,
    entry: &mut InFlight,
    has_event: bool,
) -> Result<()> {
    let timed = queue.traced.is_some() || (has_event && queue.settings.profiling);
    entry.command.fetch_memory()?;
    if timed {
        entry.start = Some(stream.fence(true)?);
    }
    entry.command.submit(stream)?;
    if timed || has_event {
        entry.end = Some(stream.fence(timed)?);
    }
    Ok(())
}
