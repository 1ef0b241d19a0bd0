//! Recorded launches that can be changed: `cl_khr_command_buffer_mutable_dispatch`.
//!
//! Each keeps a kernel object of its own. An update changes a copy of that, and makes the launch
//! anew, so it is checked as any launch is, and one that fails changes nothing.

use super::{Command, CommandBuffer};
use crate::device::NdRange;
use crate::sync::Mutex;
use crate::{Header, Kernel, Queue, Result, ensure};
use opencl_sys as cl;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

bitflags::bitflags! {
    /// The parts of a launch that may be changed.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Fields: u64 {
        const GLOBAL_OFFSET = cl::CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR;
        const GLOBAL_SIZE = cl::CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR;
        const LOCAL_SIZE = cl::CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR;
        const ARGUMENTS = cl::CL_MUTABLE_DISPATCH_ARGUMENTS_KHR;
        const EXEC_INFO = cl::CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;
    }
}

#[repr(C)]
pub struct MutableCommand {
    pub header: Header,
    /// It keeps the command alive.
    pub buffer: Weak<CommandBuffer>,
    /// The kernel that was recorded, whose own arguments no longer matter.
    pub kernel: Arc<Kernel>,
    pub given_properties: Vec<u64>,
    fields: Fields,
    /// The command's place in its buffer.
    index: usize,
    dispatch: Mutex<Dispatch>,
}

/// All that makes a launch.
pub struct Dispatch {
    pub kernel: Arc<Kernel>,
    pub range: NdRange,
}

/// The changes of one update so far, by their commands' places.
pub struct Update<'a> {
    buffer: &'a CommandBuffer,
    drafts: BTreeMap<usize, (Arc<MutableCommand>, Dispatch)>,
}

impl Dispatch {
    fn duplicate(&self) -> Self {
        Self { kernel: self.kernel.duplicate(), range: self.range }
    }

    /// `None` if an argument is not set yet, and `may_wait` for it.
    fn command(&self, queue: &Queue, may_wait: bool) -> Result<Option<Arc<Command>>> {
        if may_wait && self.kernel.lacks_argument_on(queue)? {
            return Ok(None);
        }
        Ok(Some(Arc::new(self.kernel.launch(queue, self.range)?)))
    }

    /// Whether the groups are all of one size, if the application has chosen it.
    fn is_uniform(&self) -> Option<bool> {
        let NdRange { global, local, .. } = self.range;
        local.map(|local| (0..3).all(|axis| global[axis].is_multiple_of(local[axis])))
    }
}

impl MutableCommand {
    pub fn range(&self) -> NdRange {
        self.dispatch.lock().range
    }
}

impl Update<'_> {
    /// The launch of `command`, of which the caller will change these fields.
    pub fn change(
        &mut self,
        command: &Arc<MutableCommand>,
        fields: Fields,
    ) -> Result<&mut Dispatch> {
        let is_own = std::ptr::eq(command.buffer.as_ptr(), self.buffer);
        ensure!(is_own, InvalidMutableCommand, "the command belongs to another command buffer");
        if let Some((name, _)) = (fields - command.fields).iter_names().next() {
            crate::bail!(
                InvalidOperation,
                "the command was recorded without CL_MUTABLE_DISPATCH_{name}_KHR"
            );
        }
        let draft = || (command.clone(), command.dispatch.lock().duplicate());
        Ok(&mut self.drafts.entry(command.index).or_insert_with(draft).1)
    }
}

impl CommandBuffer {
    /// As [`Self::record`], for a launch whose `fields` can be changed later.
    pub fn record_mutable(
        self: &Arc<Self>,
        sync_points: &[u32],
        recorded: Dispatch,
        fields: Fields,
        given_properties: Vec<u64>,
    ) -> Result<(u32, Arc<MutableCommand>)> {
        let (mut state, own) = (self.state.lock(), recorded.duplicate());
        state.require_room(sync_points)?;
        let may_wait = self.settings.is_mutable && fields.contains(Fields::ARGUMENTS);
        state.commands.push(own.command(&self.queue, may_wait)?);
        let command = Arc::new(MutableCommand {
            header: Header::default(),
            buffer: Arc::downgrade(self),
            kernel: recorded.kernel,
            given_properties,
            fields,
            index: state.commands.len() - 1,
            dispatch: Mutex::new(own),
        });
        state.mutable.push(command.clone());
        Ok((state.commands.len() as u32, command))
    }

    /// Makes all the changes that `change` asks for, or none. Replays that are enqueued stay as they are.
    pub fn update(&self, change: impl FnOnce(&mut Update<'_>) -> Result<()>) -> Result<()> {
        // What is replaced may hold the last reference to a buffer, so it outlives the lock.
        let (mut replaced, _batch);
        let mut state = self.state.lock();
        ensure!(state.is_final, InvalidOperation, "the command buffer has not been finalised");
        ensure!(
            self.settings.is_mutable,
            InvalidOperation,
            "the command buffer was made without CL_COMMAND_BUFFER_MUTABLE_KHR"
        );
        let mut update = Update { buffer: self, drafts: BTreeMap::new() };
        change(&mut update)?;
        replaced = Vec::new();
        for (command, draft) in update.drafts.values() {
            replaced.push(draft.command(&self.queue, true)?);
            let uniformity = command.dispatch.lock().is_uniform().zip(draft.is_uniform());
            ensure!(
                uniformity.is_none_or(|(before, after)| before == after),
                InvalidOperation,
                "the update would change whether the local size divides the global size {:?}",
                draft.range.global
            );
        }
        for ((index, (command, draft)), made) in update.drafts.into_iter().zip(&mut replaced) {
            std::mem::swap(&mut state.commands[index], made);
            *command.dispatch.lock() = draft;
        }
        _batch = state.batch.take_if(|_| !replaced.is_empty());
        Ok(())
    }
}
