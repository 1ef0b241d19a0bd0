//! The commands that have not ended, and what each of them waits for.
//!
//! This is plain data: it starts nothing and takes no lock but an event's.

use super::{Ordering, Request};
use crate::command::{Command, SharedUse};
use crate::device::Fence;
use crate::{Error, ErrorKind, Event, Queue, error};
use slab::Slab;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::Arc;

/// Room for this many nodes is kept when a burst of commands is over.
const KEPT_NODES: usize = 1024;

/// How many nodes a search for a path may visit.
const SEARCH_BUDGET: usize = 64;

/// Names a node. It goes stale when the node ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket {
    slot: usize,
    serial: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reason {
    QueueOrder,
    /// Queue order behind a command that was already doomed, whose failure is not passed on.
    Turn,
    WaitList,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Phase {
    #[default]
    Blocked,
    Ready,
    /// A thread is running it, or submitting it to a stream.
    Running,
    /// A stream has it.
    InFlight,
}

/// A command, or with no queue, a user event.
#[derive(Default)]
pub(super) struct Node {
    serial: u64,
    pub phase: Phase,
    pub queue: Option<Arc<Queue>>,
    pub command: Option<Command>,
    pub event: Option<Arc<Event>>,
    /// Whether the command goes to its queue's stream.
    pub streamed: bool,
    pub shared: SharedUse,
    queue_blockers: u32,
    listed_blockers: u32,
    dependents: SmallVec<[(Ticket, Reason); 1]>,
    /// Set when something that it waits for has failed. It then only keeps its place in its queue.
    pub failure: Option<Error>,
    /// Passed when the command has ended. Each node in flight that has an event has one.
    pub fence: Option<Arc<dyn Fence>>,
    /// The commands in other streams that its stream must wait for.
    pub foreign: Vec<(Ticket, Arc<dyn Fence>)>,
    /// Whether a thread must be woken when it ends.
    pub awaited: bool,
}

/// A command that a stream has.
pub(super) struct Flight {
    pub ticket: Ticket,
    pub command: Command,
    /// Later commands that end with this one, kept for the objects that they hold.
    pub riders: Vec<Command>,
    pub start: Option<Arc<dyn Fence>>,
    pub end: Option<Arc<dyn Fence>>,
    pub foreign: Vec<Ticket>,
    pub failure: Option<Error>,
}

#[derive(Default)]
pub(super) struct QueueState {
    /// What each new command waits for. In an in-order queue, every command is a barrier.
    barrier: Option<Ticket>,
    /// Commands that have all ended only when the whole queue has.
    pub frontier: SmallVec<[Ticket; 1]>,
    pub flights: VecDeque<Flight>,
    /// Whether a [`Job::Settle`] for this queue is ready or running.
    pub settling: bool,
    /// The first failure that no event could carry to the application.
    pub unreported: Option<Error>,
}

pub(super) enum Job {
    Start(Ticket),
    /// Wait for the oldest commands in this queue's stream, and end them.
    Settle(Arc<Queue>),
}

#[derive(Default)]
pub(super) struct Graph {
    nodes: Slab<Node>,
    pub queues: Slab<QueueState>,
    pub ready: VecDeque<Job>,
    /// Counts the nodes ever added.
    pub serial: u64,
}

impl Node {
    fn blockers(&mut self, reason: Reason) -> &mut u32 {
        match reason {
            Reason::QueueOrder | Reason::Turn => &mut self.queue_blockers,
            Reason::WaitList => &mut self.listed_blockers,
        }
    }

    /// Whether nothing would follow from the command's end, but that its objects are let go.
    pub fn is_unseen(&self) -> bool {
        self.event.is_none() && self.dependents.is_empty() && !self.awaited
    }

    fn is_free(&self) -> bool {
        self.queue_blockers == 0 && (self.listed_blockers == 0 || self.failure.is_some())
    }

    fn fail_after(&mut self, cause: &Error) {
        // Down a chain of commands, the sentence stays that of the first.
        self.failure.get_or_insert_with(|| match cause.kind() {
            ErrorKind::DependencyFailed => cause.clone(),
            _ => error!(DependencyFailed, "an event that the command waits for failed: {cause}"),
        });
    }

    /// Leaves the wait for `earlier` to the device, if it can take it.
    fn follows_on_device(&mut self, ticket: Ticket, earlier: &Node) -> bool {
        let (Some(queue), Some(other)) = (&self.queue, &earlier.queue) else { return false };
        if !self.streamed || earlier.phase != Phase::InFlight || earlier.failure.is_some() {
            return false;
        }
        if Arc::ptr_eq(queue, other) {
            return true;
        }
        let fence = earlier.fence.as_ref().filter(|_| Arc::ptr_eq(&queue.device, &other.device));
        self.foreign.extend(fence.map(|fence| (ticket, fence.clone())));
        fence.is_some()
    }
}

impl Graph {
    pub fn node(&self, ticket: Ticket) -> Option<&Node> {
        self.nodes.get(ticket.slot).filter(|node| node.serial == ticket.serial)
    }

    pub fn node_mut(&mut self, ticket: Ticket) -> Option<&mut Node> {
        self.nodes.get_mut(ticket.slot).filter(|node| node.serial == ticket.serial)
    }

    pub fn tickets(&self, wanted: impl Fn(&Node) -> bool) -> Vec<Ticket> {
        let nodes = self.nodes.iter().filter(|(_, node)| wanted(node));
        nodes.map(|(slot, node)| Ticket { slot, serial: node.serial }).collect()
    }

    pub fn add_user_event(&mut self) -> Ticket {
        self.serial += 1;
        let serial = self.serial;
        Ticket { slot: self.nodes.insert(Node { serial, ..Node::default() }), serial }
    }

    /// Also says whether the command waits for nothing. The caller must then see it started.
    pub fn add_command(&mut self, command: Command, request: &Request<'_>) -> (Ticket, bool) {
        let queue = request.queue;
        self.serial += 1;
        let ticket = Ticket { slot: self.nodes.vacant_key(), serial: self.serial };
        let mut node = Node {
            serial: ticket.serial,
            queue: Some(queue.clone()),
            event: request.event.cloned(),
            streamed: command.is_streamed(queue),
            shared: command.shared_use(),
            command: Some(command),
            ..Node::default()
        };
        for earlier in self.take_place(queue.index, ticket, request.ordering) {
            self.link(&mut node, ticket, earlier, Reason::QueueOrder);
        }
        for event in request.wait_list {
            let earlier = event.ticket.get();
            if !earlier.is_some_and(|&it| self.link(&mut node, ticket, it, Reason::WaitList))
                && let Err(cause) = event.stage()
            {
                node.fail_after(&cause);
            }
        }
        let free = node.is_free();
        node.phase = if free { Phase::Ready } else { Phase::Blocked };
        // A stream does not say when the command starts, so nothing else would move the event on.
        if let Some(event) = request.event.filter(|_| free && node.streamed) {
            event.mark_submitted(queue.clock());
        }
        self.nodes.insert(node);
        (ticket, free)
    }

    /// Puts `ticket` at the end of a queue, and returns the commands that it comes after.
    fn take_place(
        &mut self,
        queue: usize,
        ticket: Ticket,
        ordering: Ordering,
    ) -> SmallVec<[Ticket; 1]> {
        let Self { queues, nodes, .. } = self;
        let state = &mut queues[queue];
        let earlier = match ordering.after_all {
            true => std::mem::take(&mut state.frontier),
            false => state.barrier.into_iter().collect(),
        };
        if state.frontier.len() == state.frontier.capacity() {
            let lives = |it: &mut Ticket| nodes.get(it.slot).is_some_and(|n| n.serial == it.serial);
            state.frontier.retain(lives);
            state.frontier.reserve(state.frontier.len());
        }
        state.frontier.push(ticket);
        if ordering.before_all {
            state.barrier = Some(ticket);
        }
        earlier
    }

    /// Makes `node` wait for `earlier`, and says whether that has yet to end.
    fn link(&mut self, node: &mut Node, ticket: Ticket, earlier: Ticket, reason: Reason) -> bool {
        let Some(blocker) = self.node_mut(earlier) else { return false };
        let reason = match (&blocker.failure, reason) {
            (Some(_), Reason::QueueOrder) => Reason::Turn,
            (Some(cause), _) => {
                node.fail_after(cause);
                reason
            }
            (None, _) => reason,
        };
        if !node.follows_on_device(earlier, blocker) {
            blocker.dependents.push((ticket, reason));
            *node.blockers(reason) += 1;
        }
        true
    }

    /// Marks all that depends on a failed node at once, so that which commands fail does not depend
    /// on how soon the ones before them end.
    fn doom(&mut self, dependents: &[(Ticket, Reason)], cause: &Error) {
        let mut open = dependents.to_vec();
        while let Some((ticket, reason)) = open.pop() {
            let spared = |node: &&mut Node| node.phase == Phase::Blocked && node.failure.is_none();
            if let Some(node) =
                self.node_mut(ticket).filter(spared).filter(|_| reason != Reason::Turn)
            {
                node.fail_after(cause);
                open.extend(&node.dependents);
            }
        }
    }

    fn unblock(&mut self, ticket: Ticket, reason: Reason) {
        let blocked = self.node_mut(ticket).filter(|node| node.phase == Phase::Blocked);
        let Some(node) = blocked else { return };
        *node.blockers(reason) -= 1;
        if node.is_free() {
            node.phase = Phase::Ready;
            if let (Some(event), Some(queue)) = (&node.event, &node.queue) {
                event.mark_submitted(queue.clock());
            }
            self.ready.push_back(Job::Start(ticket));
        }
    }

    /// Notes that a stream has the command, and frees the dependents that the device can hold back.
    pub fn take_off(&mut self, queue: &Arc<Queue>, flight: Flight) {
        let ticket = flight.ticket;
        let node = &mut self.nodes[ticket.slot];
        node.phase = Phase::InFlight;
        node.fence.clone_from(&flight.end);
        node.failure.clone_from(&flight.failure);
        for (dependent, reason) in std::mem::take(&mut node.dependents) {
            if self.node(dependent).is_none() {
                continue;
            }
            let Some((node, later)) = self.nodes.get2_mut(ticket.slot, dependent.slot) else {
                continue;
            };
            if later.follows_on_device(ticket, node) {
                self.unblock(dependent, reason);
            } else {
                node.dependents.push((dependent, reason));
            }
        }
        let state = &mut self.queues[queue.index];
        state.flights.push_back(flight);
        if !std::mem::replace(&mut state.settling, true) {
            self.ready.push_back(Job::Settle(queue.clone()));
        }
    }

    /// The flight of a queue's last command, if no fence marks its end yet.
    pub fn open_flight(&self, queue: usize) -> Option<&Flight> {
        let QueueState { flights, frontier, barrier, .. } = &self.queues[queue];
        let is_last = |ticket| frontier[..] == [ticket] && *barrier == Some(ticket);
        flights.back().filter(|it| it.end.is_none() && it.failure.is_none() && is_last(it.ticket))
    }

    /// Takes a node out and passes its end on. The caller must drop it without the lock.
    pub fn end(&mut self, ticket: Ticket, failure: Option<&Error>) -> Node {
        let node = self.nodes.remove(ticket.slot);
        if let Some(cause) = failure {
            self.doom(&node.dependents, cause);
        }
        for &(dependent, reason) in &node.dependents {
            self.unblock(dependent, reason);
        }
        if self.nodes.is_empty() && self.nodes.capacity() > KEPT_NODES {
            self.nodes = Slab::new();
            self.ready.shrink_to(KEPT_NODES);
        }
        node
    }

    /// Whether `goal` is known to wait for `job`. A thread that waits for `goal` takes only such a
    /// job: any other may run for long, or wait for something that this thread has yet to do.
    pub fn leads_to(&self, job: &Job, goal: Ticket) -> bool {
        let Some(queue) = self.node(goal).and_then(|node| node.queue.as_ref()) else {
            return false;
        };
        let mut open: SmallVec<[Ticket; 8]> = match job {
            Job::Settle(settled) => return Arc::ptr_eq(settled, queue),
            Job::Start(ticket) => [*ticket].into_iter().collect(),
        };
        for _ in 0..SEARCH_BUDGET {
            let Some(ticket) = open.pop() else { break };
            let Some(node) = self.node(ticket).filter(|_| ticket.serial <= goal.serial) else {
                continue;
            };
            let same_queue = node.queue.as_ref().is_some_and(|own| Arc::ptr_eq(own, queue));
            if ticket == goal || (same_queue && !queue.settings.out_of_order) {
                return true;
            }
            open.extend(node.dependents.iter().take(SEARCH_BUDGET).map(|&(later, _)| later));
        }
        false
    }
}
