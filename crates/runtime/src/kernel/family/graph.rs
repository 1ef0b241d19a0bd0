//! Which of a family's commands may run, and when its events complete. No device takes part in this.
//!
//! An event is *open* for its own command and for each command that descends from it and has not
//! ended. A command without an event counts towards the nearest ancestor that has one, or towards the
//! root. So a chain of kernels that each enqueue the next takes no memory as it grows.

use slab::Slab;
use sorrel_protocol::enqueue::{MAX_EVENTS, Note, ROOT, Record, Supply};
use std::collections::VecDeque;
use std::ops::Range;

/// `CL_COMPLETE`. Every other status is negative.
pub const COMPLETE: i32 = 0;

pub struct Command {
    pub record: Record,
    /// Negative if an event that it waits for has failed. It then ends without running.
    pub status: i32,
    blockers: usize,
}

impl Command {
    /// The event that stays open for it, and for what it enqueues.
    pub fn owner(&self) -> u32 {
        self.record.event.unwrap_or(self.record.parent)
    }
}

#[derive(Default)]
struct Event {
    is_complete: bool,
    /// The first failure among the commands that it was open for.
    status: i32,
    open: u64,
    /// The event that stays open for this one.
    parent: u32,
    waiters: Vec<usize>,
    is_released: bool,
    capture: Option<u64>,
    /// When its own command ran, and when the last of the others ended.
    span: Range<u64>,
    last_end: u64,
}

/// What a kernel can learn of an event that has completed.
#[derive(Debug, PartialEq, Eq)]
pub enum Times {
    /// For the event's slot, in case a kernel asks later.
    Kept(u32, [u64; 2]),
    /// For the address that a kernel has named.
    Wanted(u64, [u64; 2]),
}

pub struct Graph {
    /// By number. The first is the root's.
    events: Vec<Event>,
    blocked: Slab<Command>,
    ready: VecDeque<Command>,
    /// The bytes that each queue can still take. A command gives its own back when it starts.
    rooms: Vec<u32>,
    free_list: Vec<u32>,
    /// How much of the free list the mailbox has too.
    published: usize,
    /// Present if a kernel may ask for times.
    times: Option<Vec<Times>>,
}

impl Graph {
    /// The root is open for the kernel that the host enqueued.
    pub fn new(queue_bytes: &[u32], keeps_times: bool) -> Self {
        Self {
            events: vec![Event { open: 1, ..Event::default() }],
            blocked: Slab::new(),
            ready: VecDeque::new(),
            rooms: queue_bytes.to_vec(),
            free_list: Vec::new(),
            published: 0,
            times: keeps_times.then(Vec::new),
        }
    }

    pub fn rooms(&self) -> &[u32] {
        &self.rooms
    }

    pub fn supply(&self) -> Supply {
        Supply { recycled: self.free_list.len() as u32, fresh: self.events.len() as u32 }
    }

    /// The end of the free list that the mailbox lacks, and the index at which it starts.
    pub fn publish_free_list(&mut self) -> (usize, &[u32]) {
        let start = std::mem::replace(&mut self.published, self.free_list.len());
        (start, &self.free_list[start..])
    }

    pub fn take_times(&mut self) -> Vec<Times> {
        self.times.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Kernels have tried to take this many events from the supply.
    pub fn take_events(&mut self, count: u32) {
        let recycled = self.free_list.len().min(count as usize);
        self.free_list.truncate(self.free_list.len() - recycled);
        self.published = self.free_list.len();
        let end = (self.events.len() + count as usize - recycled).min(MAX_EVENTS as usize + 1);
        self.events.resize_with(end, Event::default);
    }

    /// Comes before the end of the command that enqueued this one. `None` means that the record is
    /// none that the library could have written.
    pub fn add(&mut self, record: Record) -> Option<()> {
        let room = self.rooms.get_mut((record.queue as usize).checked_sub(1)?)?;
        *room = room.checked_sub(record.bytes)?;
        self.events.get_mut(record.parent as usize).filter(|parent| parent.open > 0)?.open += 1;
        if let Some(number) = record.event {
            let is_new = |event: &&mut Event| event.open == 0 && !event.is_complete;
            let event = self.events.get_mut(number as usize).filter(is_new)?;
            (event.open, event.parent) = (1, record.parent);
        }
        let (key, mut blockers, mut status) = (self.blocked.vacant_key(), 0, COMPLETE);
        for &number in &record.wait_list {
            let event = self.events.get_mut(number as usize)?;
            if event.is_complete {
                keep_first(&mut status, event.status);
            } else {
                event.waiters.push(key);
                blockers += 1;
            }
        }
        let command = Command { record, status, blockers };
        match blockers {
            0 => self.ready.push_back(command),
            _ => _ = self.blocked.insert(command),
        }
        Some(())
    }

    /// Comes after the records of the same launches, which may name an event that this releases.
    pub fn apply(&mut self, number: u32, note: Note) -> Option<()> {
        let event = self.events.get_mut(number as usize)?;
        match note {
            Note::Set(_) if event.is_complete || event.open > 0 => return None,
            Note::Set(status) => {
                event.status = status.min(COMPLETE);
                self.complete(number);
            }
            Note::Capture(address) => event.capture = Some(address),
            Note::Release => {
                event.is_released = true;
                // A user event that was never set stays for as long as commands wait for it.
                if event.open == 0 && event.waiters.is_empty() {
                    self.recycle(number);
                }
            }
        }
        (self.free_list.len() < self.events.len()).then_some(())
    }

    /// The command that has been ready for longest.
    pub fn start(&mut self) -> Option<Command> {
        let command = self.ready.pop_front()?;
        self.rooms[command.record.queue as usize - 1] += command.record.bytes;
        Some(command)
    }

    pub fn end(&mut self, command: &Command, span: Range<u64>) {
        if let Some(number) = command.record.event {
            self.events[number as usize].span = span.clone();
        }
        self.close(command.owner(), command.status, span.end);
    }

    pub fn end_root(&mut self) {
        self.close(ROOT, COMPLETE, 0);
    }

    /// The family's status once nothing is ready, or how many commands can never start.
    pub fn outcome(&self) -> Result<i32, usize> {
        let root = &self.events[ROOT as usize];
        if root.open == 0 { Ok(root.status) } else { Err(self.blocked.len()) }
    }

    fn close(&mut self, mut number: u32, mut status: i32, mut time: u64) {
        loop {
            let event = &mut self.events[number as usize];
            keep_first(&mut event.status, status);
            event.last_end = event.last_end.max(time);
            event.open -= 1;
            if event.open > 0 || number == ROOT {
                return;
            }
            let parent = event.parent;
            (status, time) = (event.status, event.last_end);
            self.complete(number);
            number = parent;
        }
    }

    fn complete(&mut self, number: u32) {
        let event = &mut self.events[number as usize];
        event.is_complete = true;
        for key in std::mem::take(&mut event.waiters) {
            let waiter = &mut self.blocked[key];
            keep_first(&mut waiter.status, event.status);
            waiter.blockers -= 1;
            if waiter.blockers == 0 {
                self.ready.push_back(self.blocked.remove(key));
            }
        }
        if let Some(list) = &mut self.times {
            let times =
                [event.span.end, event.last_end].map(|end| end.saturating_sub(event.span.start));
            match event.capture {
                Some(address) => list.push(Times::Wanted(address, times)),
                None if event.is_released => {}
                None => list.push(Times::Kept(number, times)),
            }
        }
        if event.is_released {
            self.recycle(number);
        }
    }

    fn recycle(&mut self, number: u32) {
        self.events[number as usize] = Event::default();
        self.free_list.push(number);
    }
}

fn keep_first(status: &mut i32, later: i32) {
    if *status == COMPLETE {
        *status = later;
    }
}

#[cfg(test)]
mod tests {
    use super::{COMPLETE, Graph, MAX_EVENTS, Note, ROOT, Record, Times};

    fn record(parent: u32, event: Option<u32>, wait_list: &[u32]) -> Record {
        Record { bytes: 8, queue: 1, parent, event, wait_list: wait_list.into(), child: None }
    }

    #[test]
    fn an_event_completes_after_its_grandchildren_with_both_its_times() {
        let mut graph = Graph::new(&[64], true);
        graph.take_events(1);
        graph.add(record(ROOT, Some(1), &[])).unwrap();
        graph.add(record(ROOT, None, &[1])).unwrap();
        graph.end_root();
        let child = graph.start().unwrap();
        graph.add(record(child.owner(), None, &[])).unwrap();
        graph.end(&child, 10..13);
        let grandchild = graph.start().unwrap();
        assert!(grandchild.record.wait_list.is_empty() && graph.start().is_none());
        graph.end(&grandchild, 20..30);
        assert_eq!(graph.take_times(), [Times::Kept(1, [3, 20])]);
        let waiter = graph.start().unwrap();
        graph.end(&waiter, 0..0);
        assert_eq!((graph.outcome(), graph.rooms()), (Ok(COMPLETE), &[64][..]));
    }

    #[test]
    fn records_that_the_library_cannot_have_written_are_refused() {
        let damaged = [
            Record { queue: 0, ..record(ROOT, None, &[]) },
            Record { queue: 2, ..record(ROOT, None, &[]) },
            Record { bytes: 72, ..record(ROOT, None, &[]) },
            record(1, None, &[]),
            record(ROOT, Some(2), &[]),
            record(ROOT, None, &[2]),
        ];
        for record in damaged {
            let mut graph = Graph::new(&[64], false);
            graph.take_events(1);
            assert!(graph.add(record.clone()).is_none(), "{record:?}");
        }
    }

    #[test]
    fn released_events_are_taken_before_new_ones() {
        let mut graph = Graph::new(&[], false);
        graph.take_events(u32::MAX);
        assert_eq!(graph.supply().fresh, MAX_EVENTS + 1);
        [5, 9].into_iter().for_each(|event| graph.apply(event, Note::Release).unwrap());
        assert_eq!(graph.publish_free_list(), (0, &[5, 9][..]));
        graph.take_events(1);
        graph.apply(7, Note::Release).unwrap();
        assert_eq!(graph.publish_free_list(), (1, &[7][..]));
    }
}
