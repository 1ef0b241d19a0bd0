//! Command buffers: commands that are validated once and replayed as one.
//!
//! A sync point can only name an earlier command, so the order of recording meets them all.

use super::{Command, SharedUse, Work};
use crate::device::Recording;
use crate::sync::Mutex;
use crate::tuning::QUICK_COMMANDS;
use crate::{Header, Queue, Result, bail, ensure};
use std::sync::Arc;

#[repr(C)]
pub struct CommandBuffer {
    pub header: Header,
    pub queue: Arc<Queue>,
    pub given_properties: Vec<u64>,
    state: Mutex<State>,
}

enum State {
    Recording(Vec<Command>),
    Executable(Arc<Batch>),
}

pub(crate) struct Batch {
    /// The device's own form of the commands.
    pub(super) recording: Option<Arc<dyn Recording>>,
    pub(super) commands: Vec<Command>,
    /// Whether one of them cannot go to a stream.
    pub(super) needs_host: bool,
    pub(super) shared_uses: Vec<SharedUse>,
}

impl Batch {
    pub(super) fn is_quick(&self, queue: &Queue) -> bool {
        self.commands.len() <= QUICK_COMMANDS && self.commands.iter().all(|it| it.is_quick(queue))
    }
}

impl CommandBuffer {
    pub fn new(queue: &Arc<Queue>, given_properties: Vec<u64>) -> Arc<Self> {
        let state = Mutex::new(State::Recording(Vec::new()));
        Arc::new(Self { header: Header::default(), queue: queue.clone(), given_properties, state })
    }

    pub fn is_executable(&self) -> bool {
        matches!(*self.state.lock(), State::Executable(_))
    }

    /// Appends the command that `make` returns for the buffer's queue, and returns its sync point.
    pub fn record(
        &self,
        sync_points: &[u32],
        make: impl FnOnce(&Queue) -> Result<Command>,
    ) -> Result<u32> {
        let mut state = self.state.lock();
        let State::Recording(commands) = &mut *state else {
            bail!(InvalidOperation, "the command buffer has been finalised")
        };
        let known = 1..=commands.len() as u32;
        if let Some(point) = sync_points.iter().find(|point| !known.contains(point)) {
            bail!(InvalidSyncPointWaitList, "{point} is not a sync point of the command buffer");
        }
        commands.push(make(&self.queue)?);
        Ok(commands.len() as u32)
    }

    pub fn finalise(&self) -> Result<()> {
        let mut state = self.state.lock();
        let State::Recording(commands) = &mut *state else {
            bail!(InvalidOperation, "the command buffer has already been finalised")
        };
        let mut recording = None;
        let needs_host = commands.iter().any(|command| command.0.work.needs_host());
        if let Some(stream) = self.queue.stream.as_ref().filter(|_| !needs_host) {
            let operations: Vec<_> =
                commands.iter().filter_map(|it| it.0.work.operation()).collect();
            recording = stream.lock().record(&operations)?;
        }
        let commands = std::mem::take(commands);
        let mut shared_uses: Vec<_> = commands.iter().flat_map(Command::shared_uses).collect();
        shared_uses.sort_unstable();
        shared_uses.dedup();
        *state =
            State::Executable(Arc::new(Batch { recording, commands, needs_host, shared_uses }));
        Ok(())
    }

    /// The command that replays the buffer on `queue`.
    pub fn replay(&self, queue: &Queue) -> Result<Command> {
        let State::Executable(batch) = &*self.state.lock() else {
            bail!(InvalidOperation, "the command buffer has not been finalised")
        };
        self.queue.context.require_own(&queue.context, "the queue")?;
        ensure!(
            Arc::ptr_eq(&self.queue.device, &queue.device),
            InvalidDevice,
            "the command buffer was recorded for another device"
        );
        Ok(Command::new(queue.site, Work::Replay(batch.clone())))
    }
}
