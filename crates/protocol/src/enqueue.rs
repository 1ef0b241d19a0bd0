//! The memory through which kernels enqueue commands. Its other side is `builtins/cl/enqueue.cl`.
//!
//! A *family* is a kernel that the host enqueued, with all that it and its descendants enqueue. It has
//! one such memory, its *mailbox*. Kernels append to the mailbox with atomic counters. The runtime reads
//! and empties it between their launches, so the two sides never use it at once.
//!
//! | part | holds |
//! | --- | --- |
//! | slots | For each event, its references and whether it has completed. |
//! | free list | A stack of the events that may be used again. |
//! | notes | What kernels did to events. |
//! | head | [`Counts`], [`Settings`], each queue's room, and each block's [`BlockLimits`]. |
//! | log | A [`Record`] of each command. |
//!
//! Events and queues are numbered from 1, and blocks from 0. A number is what a kernel's handle holds.

/// `CL_DEVICE_MAX_ON_DEVICE_EVENTS`.
pub const MAX_EVENTS: u32 = 1 << 16;
/// Stands for the kernel that the host enqueued, where an event is expected.
pub const ROOT: u32 = 0;

/// The hidden last argument of a kernel that uses the mailbox: its address, and the event that stays
/// open for the commands that this launch enqueues.
pub const HIDDEN_BYTES: u32 = 16;

pub const SLOT_BYTES: u64 = 24;
pub const NOTE_BYTES: u64 = 16;
/// Between two launches an event is set, captured and released at most once each.
pub const MAX_NOTES: u32 = 3 * MAX_EVENTS;

// Where the parts start. The first slot belongs to no event, and the second is padding.
pub const FREE_LIST: u64 = SLOT_BYTES * (MAX_EVENTS as u64 + 2);
pub const NOTES: u64 = FREE_LIST + 4 * MAX_EVENTS as u64;
pub const HEAD: u64 = NOTES + NOTE_BYTES * MAX_NOTES as u64;

/// The words of the head that come before the rooms.
const FIXED_WORDS: usize = 16;
const BLOCK_WORDS: usize = 6;
const MARKER: u32 = u32::MAX;

/// Reads numbers from the front of some bytes. Kernels can write anywhere, so nothing is trusted.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn word(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(self.bytes(4)?.try_into().ok()?))
    }

    fn long(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.bytes(8)?.try_into().ok()?))
    }

    fn triple(&mut self) -> Option<[u64; 3]> {
        Some([self.long()?, self.long()?, self.long()?])
    }
}

/// What kernels have added since the head was written, which sets all of these to zero.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub log_bytes: u32,
    pub notes: u32,
    /// It includes attempts that found no event.
    pub events_taken: u32,
    pub refusals: u32,
    /// An index into [`REFUSALS`].
    pub first_refusal: u32,
}

impl Counts {
    pub const BYTES: usize = 20;

    pub fn read(bytes: [u8; Self::BYTES]) -> Self {
        let words = bytes.as_chunks().0;
        let [log_bytes, notes, events_taken, refusals, first_refusal] =
            std::array::from_fn(|index| u32::from_le_bytes(words[index]));
        Self { log_bytes, notes, events_taken, refusals, first_refusal }
    }
}

/// Why a built-in function failed, in the order of the library's `Refusal`.
pub const REFUSALS: [&str; 9] = [
    "the queue is not a device queue, as when there is no default one (CLK_INVALID_QUEUE)",
    "the range does not have 1 to 3 dimensions, or its sizes overflow (CLK_INVALID_NDRANGE)",
    "the local size has a 0, or is more than the block takes (CLK_INVALID_NDRANGE)",
    "the program was built for uniform work-groups, and the local size does not divide the global \
     size (CLK_INVALID_NDRANGE)",
    "the wait list does not match its length, or has an event that is not valid \
     (CLK_INVALID_EVENT_WAIT_LIST)",
    "a local argument has no bytes (CLK_INVALID_ARG_SIZE)",
    "the block needs more local memory than the device has (CLK_OUT_OF_RESOURCES)",
    "the queue is full, and CL_QUEUE_SIZE makes a larger one (CLK_DEVICE_QUEUE_FULL)",
    "all of the device's events are in use (CLK_EVENT_ALLOCATION_FAILURE)",
];

/// What kernels check a command against, so that an enqueue that succeeds can be launched.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Whether queue 1 is the default queue.
    pub has_default_queue: bool,
    /// Whether a refusal has its own code, as under `-g`, and not `CLK_ENQUEUE_FAILURE`.
    pub explains: bool,
    pub max_local_size: [u32; 3],
    pub local_memory_bytes: u32,
    pub blocks: Vec<BlockLimits>,
}

#[derive(Clone, Copy, Debug)]
pub struct BlockLimits {
    pub max_group_size: u32,
    pub preferred_group_multiple: u32,
    pub sub_group_size: u32,
    /// The `__local` variables of the functions that it calls.
    pub local_bytes: u32,
    pub uniform_groups: bool,
    /// See [`crate::metadata::Role::Block`].
    pub is_counted: bool,
}

/// The events that kernels may take: the first `recycled` of the free list, and all from `fresh` on.
#[derive(Clone, Copy, Debug)]
pub struct Supply {
    pub recycled: u32,
    pub fresh: u32,
}

impl Settings {
    /// Where the log starts, in a family with this many queues.
    pub fn log(&self, queues: usize) -> u64 {
        let words = FIXED_WORDS + queues + BLOCK_WORDS * self.blocks.len();
        HEAD + (4 * words as u64).next_multiple_of(16)
    }

    /// The head of an empty mailbox. `rooms` has the bytes that each queue can still take.
    pub fn head(&self, supply: Supply, rooms: &[u32]) -> Vec<u8> {
        let mut words = vec![0; Counts::BYTES / 4];
        words.extend([supply.recycled, supply.fresh, self.has_default_queue.into()]);
        words.extend([rooms.len() as u32, self.explains.into()]);
        words.extend(self.max_local_size);
        let (blocks, log) = (self.blocks.len() as u32, self.log(rooms.len()) as u32);
        words.extend([self.local_memory_bytes, blocks, log]);
        words.extend(rooms);
        for block in &self.blocks {
            words.extend([block.max_group_size, block.preferred_group_multiple]);
            words.extend([block.sub_group_size, block.local_bytes]);
            words.extend([u32::from(block.uniform_groups), block.is_counted.into()]);
        }
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }
}

/// Where an event's slot says that it has completed, and the bytes that say so. `times` are what
/// `capture_event_profiling_info` gives.
pub fn completed_slot(event: u32, times: [u64; 2]) -> (u64, Vec<u8>) {
    let bytes = 1u32.to_le_bytes().into_iter().chain(times.into_iter().flat_map(u64::to_le_bytes));
    (SLOT_BYTES * u64::from(event) + 4, bytes.collect())
}

/// What a kernel did to an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// It gave a user event this status.
    Set(i32),
    /// It wants the event's times at this address, once the event has completed.
    Capture(u64),
    /// It gave up the last reference.
    Release,
}

impl Note {
    /// Returns the event too.
    pub fn read(bytes: &[u8]) -> Option<(u32, Self)> {
        let mut reader = Reader(bytes);
        let (kind, event, value) = (reader.word()?, reader.word()?, reader.long()?);
        let notes = [Self::Set(value as i32), Self::Capture(value), Self::Release];
        (1..=MAX_EVENTS).contains(&event).then_some((event, *notes.get(kind as usize)?))
    }
}

/// One command.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// What it takes of its queue's room.
    pub bytes: u32,
    pub queue: u32,
    /// The event in the hidden argument of the launch that enqueued it.
    pub parent: u32,
    pub event: Option<u32>,
    pub wait_list: Vec<u32>,
    /// `None` for a marker.
    pub child: Option<Child>,
}

/// A launch of a block.
#[derive(Clone, Debug, Default)]
pub struct Child {
    pub block: u32,
    pub work_dim: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
    /// The bytes of each `__local` argument.
    pub local_arguments: Vec<u64>,
    /// What the block has captured, with padding after it.
    pub literal: Vec<u8>,
}

impl Record {
    /// Takes the first record off `log`.
    pub fn read(log: &mut &[u8]) -> Option<Self> {
        let bytes = Reader(log).word()?;
        let mut reader = Reader(log.split_off(..bytes as usize)?.get(4..)?);
        let [queue, block, parent, event, waits, locals, work_dim] =
            [(); 7].map(|()| reader.word());
        let (offset, global, local) = (reader.triple()?, reader.triple()?, reader.triple()?);
        let local_arguments = (0..locals?).map(|_| reader.long()).collect::<Option<_>>()?;
        let wait_list: Vec<u32> = (0..waits?).map(|_| reader.word()).collect::<Option<_>>()?;
        reader.bytes(4 * (wait_list.len() % 2))?;
        let child = Child {
            block: block?,
            work_dim: work_dim?,
            offset,
            global,
            local: (local != [0; 3]).then_some(local),
            local_arguments,
            literal: reader.0.to_vec(),
        };
        let (parent, event) = (parent?, event?);
        let is_sound = parent.max(event) <= MAX_EVENTS
            && wait_list.iter().all(|event| (1..=MAX_EVENTS).contains(event))
            && (1..=3).contains(&child.work_dim);
        is_sound.then_some(Self {
            bytes,
            queue: queue?,
            parent,
            event: (event != 0).then_some(event),
            wait_list,
            child: (child.block != MARKER).then_some(child),
        })
    }
}
