//! Commands on a device that has streams.
//!
//! Such a command is submitted as soon as all that it waits for has been submitted to the same
//! device. It is then in flight, until a settling thread has seen a later fence passed. Only a
//! command with an event gets a fence of its own. One that nothing can name does not even get a
//! node: it rides with the flight before it.

use super::graph::{Flight, Job};
use super::{Afterwards, Guard, Request, Scheduler, Ticket};
use crate::command::Command;
use crate::device::{Fence, Stream};
use crate::{Error, Queue, Result};
use std::ops::ControlFlow;
use std::sync::Arc;

/// How many of a flight's latest commands are searched for one that holds all that a new one does.
const SEARCHED_RIDERS: usize = 4;

pub(super) struct Boarding {
    pub ticket: Ticket,
    pub command: Command,
    pub foreign: Vec<(Ticket, Arc<dyn Fence>)>,
    /// Why the command must not run. It still ends in its turn.
    pub doom: Option<Error>,
    pub has_event: bool,
}

impl Scheduler {
    /// Submits a command as part of its queue's last flight, or gives it back if it needs a node.
    pub(super) fn ride(
        &self,
        command: Command,
        request: &Request<'_>,
    ) -> ControlFlow<Result<()>, Command> {
        let Request { queue, event, wait_list, ordering, blocking } = *request;
        let is_nameless = event.is_none() && wait_list.is_empty() && queue.traced.is_none();
        let is_plain = ordering.after_all && ordering.before_all && !blocking;
        let may_ride = is_nameless && is_plain && command.is_streamed(queue);
        let Some(lane) =
            queue.lane.as_ref().filter(|_| may_ride && command.shared_use().is_empty())
        else {
            return ControlFlow::Continue(command);
        };
        // No flight is fenced, or taken from the list, while the lane is held.
        let mut stream = lane.lock();
        let is_held = self.lock().graph.open_flight(queue.index).map(|flight| {
            let latest = flight.riders.iter().rev().chain([&flight.command]);
            latest.take(SEARCHED_RIDERS).any(|earlier| earlier.holds_all_of(&command))
        });
        let Some(is_held) = is_held else { return ControlFlow::Continue(command) };
        let outcome = command.fetch_memory().and_then(|()| command.submit(&mut **stream));
        if !is_held && let Some(flight) = self.lock().graph.queues[queue.index].flights.back_mut() {
            flight.riders.push(command);
        }
        ControlFlow::Break(outcome)
    }

    pub(super) fn submit(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        boarding: Boarding,
        then: Afterwards,
    ) -> Result<()> {
        let Some(lane) = &queue.lane else { return Ok(()) };
        let Boarding { ticket, command, foreign, doom, has_event } = boarding;
        let awaited = foreign.iter().map(|&(ticket, _)| ticket).collect();
        let mut flight = Flight {
            ticket,
            command,
            riders: Vec::new(),
            start: None,
            end: None,
            foreign: awaited,
            failure: doom,
        };
        let mut stream = lane.lock();
        let mut outcome = Ok(());
        if flight.failure.is_none() {
            outcome = foreign.iter().try_for_each(|(_, fence)| stream.wait_for(&**fence));
            outcome = outcome.and_then(|()| board(&mut **stream, queue, &mut flight, has_event));
            flight.failure = outcome.clone().err();
        }
        let unheard = outcome.as_ref().err().filter(|_| then == Afterwards::Stay);
        let unheard = unheard.map(|error| (flight.command.title(), error));

        // The lane is held until the flight is listed, so that the list has the stream's order.
        let mut state = self.lock();
        drop(stream);
        if let Some((_, error)) = unheard.as_ref().filter(|_| !has_event) {
            state.graph.queues[queue.index].unreported.get_or_insert_with(|| (*error).clone());
        }
        let backlog = state.graph.ready.len();
        state.graph.take_off(queue, flight);
        self.part(state, backlog, then);
        if let Some((title, error)) = unheard {
            queue.context.report(&title, error);
        }
        outcome
    }

    /// Waits for the first fence in a queue's stream, and ends the commands before it.
    pub(super) fn settle(self: &Arc<Self>, state: Guard<'_>, queue: &Arc<Queue>) {
        let (flights, passed) = self.block_on(state, || {
            let (flights, fence) = self.oldest_flights(queue);
            let passed = fence.and_then(|fence| fence.wait());
            // The application must never see a command end before one that it waited for.
            flights.iter().flat_map(|flight| &flight.foreign).for_each(|&it| self.wait(it));
            (flights, passed)
        });
        if let Err(error) = &passed {
            queue
                .context
                .report(&format!("a command on {}", queue.device.properties().name), error);
        }
        let time = |fence: Option<Arc<dyn Fence>>| fence.and_then(|fence| fence.time().ok());
        let land = |flight: Flight| {
            let failure = flight.failure.or(passed.clone().err());
            let timed = flight.start.is_some() && failure.is_none();
            let span = timed.then(|| Some(time(flight.start)?..time(flight.end)?)).flatten();
            if let Some(span) = &span {
                flight.command.trace(queue, span.clone());
            }
            (flight.ticket, span, failure)
        };
        let landed: Vec<_> = flights.into_iter().map(land).collect();

        let mut state = self.lock();
        let mut ended = Vec::with_capacity(landed.len());
        for (ticket, span, failure) in landed {
            let event = state.graph.node(ticket).and_then(|node| node.event.as_ref());
            if let (Some(event), Some(span)) = (event, &span) {
                event.correct_start(span.start);
            }
            ended.push(self.end(&mut state, ticket, span.map_or(0, |span| span.end), failure));
        }
        let own = &mut state.graph.queues[queue.index];
        own.unreported = own.unreported.take().or(passed.err());
        own.settling = !own.flights.is_empty();
        if own.settling {
            state.graph.ready.push_back(Job::Settle(queue.clone()));
        }
        if ended.iter().all(|(_, due)| due.is_empty()) {
            drop(state);
            return;
        }
        self.block_on(state, || {
            for (node, due) in ended {
                if let Some(event) = &node.event {
                    due.call(event);
                }
            }
        });
    }

    /// Takes the flights up to the first that has a fence. If none has, all share a new one.
    fn oldest_flights(&self, queue: &Queue) -> (Vec<Flight>, Result<Arc<dyn Fence>>) {
        let mut stream = queue.lane.as_ref().map(|lane| lane.lock());
        let mut state = self.lock();
        let listed = &mut state.graph.queues[queue.index].flights;
        let fenced = listed.iter().position(|flight| flight.end.is_some());
        let flights: Vec<_> =
            listed.drain(..fenced.map_or(listed.len(), |last| last + 1)).collect();
        drop(state);
        let fence = match (flights.last().and_then(|flight| flight.end.clone()), &mut stream) {
            (Some(fence), _) => Ok(fence),
            (None, Some(stream)) => stream.mark_end(),
            (None, None) => Err(crate::error!(InvalidCommandQueue, "the queue has no stream")),
        };
        (flights, fence)
    }
}

fn board(
    stream: &mut dyn Stream,
    queue: &Queue,
    flight: &mut Flight,
    has_event: bool,
) -> Result<()> {
    let timed = queue.traced.is_some() || (has_event && queue.settings.profiling);
    flight.command.fetch_memory()?;
    if timed {
        flight.start = Some(stream.fence(true)?);
    }
    flight.command.submit(stream)?;
    if timed || has_event {
        flight.end = Some(stream.fence(timed)?);
    }
    Ok(())
}
