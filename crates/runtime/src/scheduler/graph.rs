//! The commands that have not ended, and what each of them waits for.
//!
//! This is plain data: it starts nothing and takes no lock but an event's.

use super::{Enqueue, QueueOrder};
use crate::command::{Command, SharedUse};
use crate::device::Fence;
use crate::tuning::{KEPT_NODES, SEARCH_BUDGET};
use crate::{Error, ErrorKind, Event, Queue, Result, error};
use slab::Slab;
use smallvec::SmallVec;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::RangeBounds;
use std::sync::Arc;

/// Names a node. It goes stale when the node ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NodeId {
    slot: usize,
    /// Later nodes have higher ones.
    pub(super) serial: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reason {
    QueueOrder,
    /// Queue order behind a command that was already poisoned, whose failure is not passed on.
    OrderOnly,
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
    shared: Vec<SharedUse>,
    queue_blockers: u32,
    listed_blockers: u32,
    dependents: SmallVec<[(NodeId, Reason); 1]>,
    /// Set when something that it waits for has failed. It is then *poisoned*: it will not run, and
    /// only keeps its place in its queue.
    pub failure: Option<Error>,
    /// Passed when the command has ended. Each node in flight that has an event has one.
    pub fence: Option<Arc<dyn Fence>>,
    /// The commands in other streams that its stream must wait for.
    pub foreign: Vec<(NodeId, Arc<dyn Fence>)>,
    /// Whether a thread must be woken when it ends.
    pub awaited: bool,
    /// Whether its own enqueue has returned its failure.
    is_reported: bool,
}

/// A command that a stream has.
pub(super) struct InFlight {
    pub id: NodeId,
    pub command: Command,
    /// Later commands that end with this one, kept for the objects that they hold.
    pub coalesced: Vec<Command>,
    pub start: Option<Arc<dyn Fence>>,
    pub end: Option<Arc<dyn Fence>>,
    pub foreign: Vec<NodeId>,
    pub failure: Option<Error>,
}

#[derive(Default)]
pub(super) struct QueueState {
    /// What each new command waits for. In an in-order queue, every command is a barrier.
    barrier: Option<NodeId>,
    /// Commands that have all ended only when the whole queue has.
    pub frontier: SmallVec<[NodeId; 1]>,
    pub in_flight: VecDeque<InFlight>,
    /// Whether an [`Action::Retire`] for this queue is ready or running.
    pub retiring: bool,
    /// The failures that the application has not been told of, by their commands' serial numbers.
    unreported: BTreeMap<u64, Error>,
}

pub(super) enum Action {
    Start(NodeId),
    /// Wait for the oldest commands in this queue's stream, and end them.
    Retire(Arc<Queue>),
    /// Call the callbacks that are due, for which the system has granted no thread.
    CallBack,
}

#[derive(Default)]
pub(super) struct Graph {
    nodes: Slab<Node>,
    pub queues: Slab<QueueState>,
    pub ready: VecDeque<Action>,
    /// The nodes by what they use and by serial number, so that a free looks at no others.
    users: BTreeMap<(SharedUse, u64), NodeId>,
    /// Counts the nodes ever added.
    pub serial: u64,
    /// Workers retire the commands up to this serial number, and leave later ones in flight for now.
    due_serial: u64,
}

impl QueueState {
    /// Fails with the first unreported failure among these commands, and forgets the others.
    #[inline]
    pub fn take_unreported(&mut self, serials: impl RangeBounds<u64>) -> Result<()> {
        if self.unreported.is_empty() {
            return Ok(());
        }
        let taken: Vec<_> = self.unreported.extract_if(serials, |_, _| true).collect();
        let Some((_, cause)) = taken.first() else { return Ok(()) };
        let kind = match cause.kind() {
            kind @ (ErrorKind::OutOfHostMemory | ErrorKind::MemObjectAllocationFailure) => kind,
            _ => ErrorKind::OutOfResources,
        };
        Err(Error::new(kind, format!("an earlier command in the queue failed: {cause}")))
    }
}

impl Node {
    fn blockers(&mut self, reason: Reason) -> &mut u32 {
        match reason {
            Reason::QueueOrder | Reason::OrderOnly => &mut self.queue_blockers,
            Reason::WaitList => &mut self.listed_blockers,
        }
    }

    fn is_free(&self) -> bool {
        self.queue_blockers == 0 && (self.listed_blockers == 0 || self.failure.is_some())
    }

    fn fail_after(&mut self, cause: &Error) {
        // Down a chain of commands, the sentence stays that of the first.
        self.failure.get_or_insert_with(|| match cause.kind() {
            ErrorKind::DependencyFailed | ErrorKind::Cancelled => cause.clone(),
            ErrorKind::UserStatus(_) => {
                error!(Cancelled, "an event that the command waits for failed: {cause}")
            }
            _ => error!(DependencyFailed, "an event that the command waits for failed: {cause}"),
        });
    }

    /// Leaves the wait for `earlier` to the device, if it can take it.
    fn follows_on_device(&mut self, id: NodeId, earlier: &Node) -> bool {
        let (Some(queue), Some(other)) = (&self.queue, &earlier.queue) else { return false };
        if !self.streamed || earlier.phase != Phase::InFlight || earlier.failure.is_some() {
            return false;
        }
        if Arc::ptr_eq(queue, other) {
            return true;
        }
        let fence = earlier.fence.as_ref().filter(|_| Arc::ptr_eq(&queue.device, &other.device));
        self.foreign.extend(fence.map(|fence| (id, fence.clone())));
        fence.is_some()
    }
}

impl Graph {
    pub fn node(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(id.slot).filter(|node| node.serial == id.serial)
    }

    pub fn node_mut(&mut self, id: NodeId) -> Option<&mut Node> {
        self.nodes.get_mut(id.slot).filter(|node| node.serial == id.serial)
    }

    pub fn make_due(&mut self, serial: u64) {
        self.due_serial = self.due_serial.max(serial);
    }

    /// Something may wait for the end of any command so far.
    pub fn make_all_due(&mut self) {
        self.due_serial = self.serial;
    }

    /// Whether a worker should take a ready action now.
    pub fn is_due(&self, action: &Action) -> bool {
        let Action::Retire(queue) = action else { return true };
        self.queues[queue.index].in_flight.front().is_none_or(|it| it.id.serial <= self.due_serial)
    }

    pub fn ids(&self, wanted: impl Fn(&Node) -> bool) -> Vec<NodeId> {
        let nodes = self.nodes.iter().filter(|(_, node)| wanted(node));
        nodes.map(|(slot, node)| NodeId { slot, serial: node.serial }).collect()
    }

    pub fn users_of(&self, used: SharedUse) -> impl Iterator<Item = NodeId> {
        self.users.range((used, 0)..=(used, u64::MAX)).map(|(_, &id)| id)
    }

    /// One that is `running` fails in a forked child, which lacks the thread that would end it.
    pub fn add_user_event(&mut self, running: Option<Arc<Event>>) -> NodeId {
        self.serial += 1;
        let serial = self.serial;
        let phase = if running.is_some() { Phase::Running } else { Phase::Blocked };
        let node = Node { serial, phase, event: running, ..Node::default() };
        NodeId { slot: self.nodes.insert(node), serial }
    }

    /// Whether `goal` waits, through any number of commands, for something that only the application
    /// can end.
    pub fn awaits_application(&self, goal: NodeId) -> bool {
        let (mut open, mut seen) = (
            self.ids(|node| node.queue.is_none() && node.phase == Phase::Blocked),
            BTreeSet::new(),
        );
        while let Some(id) = open.pop() {
            if id == goal {
                return true;
            }
            if let Some(node) = self.node(id).filter(|_| seen.insert(id.serial)) {
                open.extend(node.dependents.iter().map(|&(later, _)| later));
            }
        }
        false
    }

    /// Also says whether the command waits for nothing. The caller must then see it started.
    pub fn add_command(&mut self, command: Command, request: &Enqueue<'_>) -> (NodeId, bool) {
        let queue = request.queue;
        self.serial += 1;
        let id = NodeId { slot: self.nodes.vacant_key(), serial: self.serial };
        let mut node = Node {
            serial: id.serial,
            queue: Some(queue.clone()),
            event: request.event.cloned(),
            streamed: command.is_streamed(queue),
            shared: command.shared_uses(),
            command: Some(command),
            ..Node::default()
        };
        for earlier in self.append_to_queue(queue.index, id, request.ordering) {
            self.link(&mut node, id, earlier, Reason::QueueOrder);
        }
        for event in request.wait_list {
            let earlier = event.id.get();
            if !earlier.is_some_and(|&it| self.link(&mut node, id, it, Reason::WaitList))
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
        self.users.extend(node.shared.iter().map(|&used| ((used, id.serial), id)));
        self.nodes.insert(node);
        (id, free)
    }

    /// Puts `id` at the end of a queue, and returns the commands that it comes after.
    fn append_to_queue(
        &mut self,
        queue: usize,
        id: NodeId,
        ordering: QueueOrder,
    ) -> SmallVec<[NodeId; 1]> {
        let Self { queues, nodes, .. } = self;
        let state = &mut queues[queue];
        let earlier = match ordering.after_all {
            true => std::mem::take(&mut state.frontier),
            false => state.barrier.into_iter().collect(),
        };
        if state.frontier.len() == state.frontier.capacity() {
            let lives = |it: &mut NodeId| nodes.get(it.slot).is_some_and(|n| n.serial == it.serial);
            state.frontier.retain(lives);
            state.frontier.reserve(state.frontier.len());
        }
        state.frontier.push(id);
        if ordering.before_all {
            state.barrier = Some(id);
        }
        earlier
    }

    /// Makes `node` wait for `earlier`, and says whether that has yet to end.
    fn link(&mut self, node: &mut Node, id: NodeId, earlier: NodeId, reason: Reason) -> bool {
        let Some(blocker) = self.node_mut(earlier) else { return false };
        let reason = match (&blocker.failure, reason) {
            (Some(_), Reason::QueueOrder) => Reason::OrderOnly,
            (Some(cause), _) => {
                node.fail_after(cause);
                reason
            }
            (None, _) => reason,
        };
        if !node.follows_on_device(earlier, blocker) {
            blocker.dependents.push((id, reason));
            *node.blockers(reason) += 1;
            if blocker.streamed {
                self.make_all_due();
            }
        }
        true
    }

    /// Marks all that depends on a failed node at once, so that which commands fail does not depend
    /// on how soon the ones before them end.
    fn poison(&mut self, dependents: &[(NodeId, Reason)], cause: &Error) {
        let mut open = dependents.to_vec();
        while let Some((id, reason)) = open.pop() {
            let is_sound =
                |node: &&mut Node| node.phase == Phase::Blocked && node.failure.is_none();
            if let Some(node) =
                self.node_mut(id).filter(is_sound).filter(|_| reason != Reason::OrderOnly)
            {
                node.fail_after(cause);
                open.extend(&node.dependents);
            }
        }
    }

    fn unblock(&mut self, id: NodeId, reason: Reason) {
        let blocked = self.node_mut(id).filter(|node| node.phase == Phase::Blocked);
        let Some(node) = blocked else { return };
        *node.blockers(reason) -= 1;
        if node.is_free() {
            node.phase = Phase::Ready;
            if let (Some(event), Some(queue)) = (&node.event, &node.queue) {
                event.mark_submitted(queue.clock());
            }
            self.ready.push_back(Action::Start(id));
        }
    }

    /// Notes that a stream has the command, and frees the dependents that the device can hold back.
    pub fn mark_in_flight(&mut self, queue: &Arc<Queue>, entry: InFlight) {
        let id = entry.id;
        // In an out-of-order queue, later commands may be in front of it.
        if id.serial <= self.due_serial {
            self.make_all_due();
        }
        let node = &mut self.nodes[id.slot];
        node.phase = Phase::InFlight;
        node.fence.clone_from(&entry.end);
        node.failure.clone_from(&entry.failure);
        for (dependent, reason) in std::mem::take(&mut node.dependents) {
            if self.node(dependent).is_none() {
                continue;
            }
            let Some((node, later)) = self.nodes.get2_mut(id.slot, dependent.slot) else {
                continue;
            };
            if later.follows_on_device(id, node) {
                self.unblock(dependent, reason);
            } else {
                node.dependents.push((dependent, reason));
            }
        }
        let state = &mut self.queues[queue.index];
        state.in_flight.push_back(entry);
        if !std::mem::replace(&mut state.retiring, true) {
            self.ready.push_back(Action::Retire(queue.clone()));
        }
    }

    /// A queue's last command, if it is in flight and no fence marks its end yet.
    pub fn unfenced_tail(&self, queue: usize) -> Option<&InFlight> {
        let QueueState { in_flight, frontier, barrier, .. } = &self.queues[queue];
        let is_last = |id| frontier[..] == [id] && *barrier == Some(id);
        in_flight.back().filter(|it| it.end.is_none() && it.failure.is_none() && is_last(it.id))
    }

    pub fn mark_reported(&mut self, id: NodeId) {
        if let Some(node) = self.node_mut(id) {
            node.is_reported = true;
        }
    }

    /// Takes a node out and passes its end on. The caller must drop it without the lock.
    pub fn end(&mut self, id: NodeId, failure: Option<&Error>) -> Option<Node> {
        self.node(id)?;
        let node = self.nodes.remove(id.slot);
        for &used in &node.shared {
            self.users.remove(&(used, id.serial));
        }
        if let Some(cause) = failure {
            self.poison(&node.dependents, cause);
            let is_known = node.is_reported || cause.kind() == ErrorKind::Cancelled;
            if let Some(queue) = node.queue.as_ref().filter(|_| !is_known) {
                self.queues[queue.index].unreported.insert(id.serial, cause.clone());
            }
        }
        for &(dependent, reason) in &node.dependents {
            self.unblock(dependent, reason);
        }
        if self.nodes.is_empty() && self.nodes.capacity() > KEPT_NODES {
            self.nodes = Slab::new();
            self.ready.shrink_to(KEPT_NODES);
        }
        Some(node)
    }

    /// Whether `goal` is known to wait for `action`. A thread that waits for `goal` takes only such a
    /// action: any other may run for long, or wait for something that this thread has yet to do.
    pub fn leads_to(&self, action: &Action, goal: NodeId) -> bool {
        let Some(queue) = self.node(goal).and_then(|node| node.queue.as_ref()) else {
            return false;
        };
        let mut open: SmallVec<[NodeId; 8]> = match action {
            Action::Retire(retired) => return Arc::ptr_eq(retired, queue),
            Action::CallBack => return false,
            Action::Start(id) => [*id].into_iter().collect(),
        };
        for _ in 0..SEARCH_BUDGET {
            let Some(id) = open.pop() else { break };
            let Some(node) = self.node(id).filter(|_| id.serial <= goal.serial) else {
                continue;
            };
            let same_queue = node.queue.as_ref().is_some_and(|own| Arc::ptr_eq(own, queue));
            if id == goal || (same_queue && !queue.settings.out_of_order) {
                return true;
            }
            open.extend(node.dependents.iter().take(SEARCH_BUDGET).map(|&(later, _)| later));
        }
        false
    }
}
