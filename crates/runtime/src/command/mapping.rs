//! Mapping: the application gets the address of the host's own copy, so the CPU copies nothing.

use super::{Command, Layout, Work};
use crate::memory::{Effect, Memory, Site};
use crate::{Queue, Result, error};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MapAccess {
    pub reads: bool,
    pub writes: bool,
    /// The application will replace every byte.
    pub discards: bool,
}

/// A region that the application has mapped.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mapping {
    address: u64,
    layout: Layout,
    writes: bool,
}

/// A new mapping, and the command after which it holds the object's bytes.
pub struct Mapped {
    pub command: Command,
    pub address: u64,
}

impl Command {
    pub fn map_buffer(
        queue: &Queue,
        buffer: &Arc<Memory>,
        access: MapAccess,
        offset: u64,
        bytes: u64,
    ) -> Result<Mapped> {
        queue.require_buffer(buffer)?;
        Self::map(buffer, access, Layout::linear(offset, bytes)?)
    }

    pub fn map_image(
        queue: &Queue,
        image: &Arc<Memory>,
        access: MapAccess,
        origin: [u64; 3],
        region: [u64; 3],
    ) -> Result<Mapped> {
        Self::map(image, access, queue.require_image(image)?.layout(origin, region)?)
    }

    fn map(memory: &Arc<Memory>, access: MapAccess, layout: Layout) -> Result<Mapped> {
        let range = memory.require_range(layout.span())?;
        memory.flags.require_host_access(access.reads, access.writes)?;
        let effect = match access {
            MapAccess { discards: true, .. } if layout.is_contiguous() => Effect::Overwrite,
            MapAccess { writes: true, .. } => Effect::Modify,
            _ => Effect::Read,
        };
        let mut command = Self::new(Site::HOST, Work::Nothing);
        let address = command.add_use(memory.clone(), range, effect)?.address + layout.start;
        command.0.transfer = Some(("map", layout.bytes()));
        memory.mappings.lock().push(Mapping { address, layout, writes: access.writes });
        Ok(Mapped { command, address })
    }

    pub fn unmap(queue: &Queue, memory: &Arc<Memory>, address: u64) -> Result<Self> {
        queue.context.require_own(&memory.context, "the memory object")?;
        let Mapping { layout, writes, .. } = memory.take_mapping(address)?;
        let mut command = Self::nothing(queue);
        if writes {
            // A kernel on another part of the object may have fetched this one too, meanwhile.
            command.0.site = Site::HOST;
            let effect = if layout.is_contiguous() { Effect::Overwrite } else { Effect::Modify };
            command.add_use(memory.clone(), layout.span(), effect)?;
        }
        command.0.transfer = Some(("unmap", layout.bytes()));
        Ok(command)
    }
}

impl Memory {
    fn take_mapping(&self, address: u64) -> Result<Mapping> {
        let mut mappings = self.mappings.lock();
        let index = mappings.iter().rposition(|mapping| mapping.address == address);
        let unknown = || error!(InvalidValue, "{address:#x} is not a mapping of the memory object");
        Ok(mappings.remove(index.ok_or_else(unknown)?))
    }

    /// Undoes a mapping whose command could not be enqueued.
    pub fn forget_mapping(&self, address: u64) {
        drop(self.take_mapping(address));
    }
}
