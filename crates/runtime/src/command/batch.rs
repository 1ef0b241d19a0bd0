//! Command buffers: commands that are validated once and replayed as one.
//!
//! A sync point can only name an earlier command, so the order of recording meets them all. A batch
//! never changes: an update makes the next replay build another, and earlier replays keep theirs.

use super::{Command, MutableCommand, SharedUse, Work};
use crate::device::Recording;
use crate::sync::Mutex;
use crate::tuning::QUICK_COMMANDS;
use crate::{Header, Queue, Result, bail, ensure, error};
use std::sync::Arc;

#[repr(C)]
pub struct CommandBuffer {
    pub header: Header,
    pub queue: Arc<Queue>,
    pub given_properties: Vec<u64>,
    pub settings: BufferSettings,
    pub(super) state: Mutex<State>,
}

#[derive(Clone, Copy, Debug)]
pub struct BufferSettings {
    pub is_mutable: bool,
    /// The application promises that no update adds work-groups.
    pub adds_no_groups: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    Recording,
    /// It has been finalised, and a launch still lacks an argument.
    Incomplete,
    Executable,
}

#[derive(Default)]
pub(super) struct State {
    /// `None` stands for a launch that lacks an argument.
    pub commands: Vec<Option<Arc<Command>>>,
    pub mutable: Vec<Arc<MutableCommand>>,
    pub is_final: bool,
    /// The commands as they are now, and whether the device has been asked to record them.
    pub batch: Option<(Arc<Batch>, bool)>,
}

pub(crate) struct Batch {
    /// The device's own form of the commands.
    pub(super) recording: Option<Arc<dyn Recording>>,
    pub(super) commands: Vec<Arc<Command>>,
    /// Whether one of them cannot go to a stream.
    pub(super) needs_host: bool,
    pub(super) shared_uses: Vec<SharedUse>,
}

impl Batch {
    fn new(queue: &Queue, commands: Vec<Arc<Command>>, records: bool) -> Result<Arc<Self>> {
        let mut recording = None;
        let needs_host = commands.iter().any(|command| command.0.work.needs_host());
        if let Some(stream) = queue.stream.as_ref().filter(|_| records && !needs_host) {
            let operations: Vec<_> =
                commands.iter().filter_map(|it| it.0.work.operation()).collect();
            recording = stream.lock().record(&operations)?;
        }
        let mut shared_uses: Vec<_> = commands.iter().flat_map(|it| it.shared_uses()).collect();
        shared_uses.sort_unstable();
        shared_uses.dedup();
        Ok(Arc::new(Self { recording, commands, needs_host, shared_uses }))
    }

    pub(super) fn is_quick(&self, queue: &Queue) -> bool {
        self.commands.len() <= QUICK_COMMANDS && self.commands.iter().all(|it| it.is_quick(queue))
    }
}

impl State {
    /// Refuses unless a command that waits for these points can be appended.
    pub fn require_room(&self, sync_points: &[u32]) -> Result<()> {
        ensure!(!self.is_final, InvalidOperation, "the command buffer has been finalised");
        let known = 1..=self.commands.len() as u32;
        if let Some(point) = sync_points.iter().find(|point| !known.contains(point)) {
            bail!(InvalidSyncPointWaitList, "{point} is not a sync point of the command buffer");
        }
        Ok(())
    }

    fn complete_commands(&self) -> Option<Vec<Arc<Command>>> {
        self.commands.iter().cloned().collect()
    }
}

impl CommandBuffer {
    pub fn new(
        queue: &Arc<Queue>,
        settings: BufferSettings,
        given_properties: Vec<u64>,
    ) -> Arc<Self> {
        let (header, state) = (Header::default(), Mutex::default());
        Arc::new(Self { header, queue: queue.clone(), given_properties, settings, state })
    }

    pub fn readiness(&self) -> Readiness {
        match &*self.state.lock() {
            state if !state.is_final => Readiness::Recording,
            state if state.commands.iter().any(Option::is_none) => Readiness::Incomplete,
            _ => Readiness::Executable,
        }
    }

    /// Appends the command that `make` returns for the buffer's queue, and returns its sync point.
    pub fn record(
        &self,
        sync_points: &[u32],
        make: impl FnOnce(&Queue) -> Result<Command>,
    ) -> Result<u32> {
        let mut state = self.state.lock();
        state.require_room(sync_points)?;
        state.commands.push(Some(Arc::new(make(&self.queue)?)));
        Ok(state.commands.len() as u32)
    }

    pub fn finalise(&self) -> Result<()> {
        let mut state = self.state.lock();
        ensure!(!state.is_final, InvalidOperation, "the command buffer has already been finalised");
        if let Some(commands) = state.complete_commands() {
            state.batch = Some((Batch::new(&self.queue, commands, true)?, true));
        }
        state.is_final = true;
        Ok(())
    }

    /// The command that replays the buffer on `queue`.
    pub fn replay(&self, queue: &Queue) -> Result<Command> {
        let mut state = self.state.lock();
        ensure!(state.is_final, InvalidOperation, "the command buffer has not been finalised");
        self.queue.context.require_own(&queue.context, "the queue")?;
        ensure!(
            Arc::ptr_eq(&self.queue.device, &queue.device),
            InvalidDevice,
            "the command buffer was recorded for another device"
        );
        if let Some((batch, true)) = &state.batch {
            return Ok(Command::new(queue.site, Work::Replay(batch.clone())));
        }
        let commands = state.complete_commands().ok_or_else(|| {
            error!(
                InvalidOperation,
                "a launch in the command buffer has an argument that is not set"
            )
        })?;
        // A buffer that is updated before each replay would never gain from the device's recording.
        let records = state.batch.is_some();
        let batch = Batch::new(&self.queue, commands, records)?;
        state.batch = Some((batch.clone(), records));
        Ok(Command::new(queue.site, Work::Replay(batch)))
    }
}
