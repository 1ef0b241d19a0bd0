//! Mapping: the application gets the address of the host's own copy, so the CPU copies nothing.
//!
//! A buffer over device USM has no such copy. Each of its mappings gets host memory of its own.

use super::{Command, Layout, Work};
use crate::device::HostAddress;
use crate::memory::{Effect, HeldPlace, Memory, Site};
use crate::{Queue, Result, error};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MapAccess {
    pub reads: bool,
    pub writes: bool,
    /// The application will replace every byte.
    pub discards: bool,
}

/// A region that the application has mapped.
struct Mapping {
    layout: Layout,
    writes: bool,
    /// What the application got, if the object itself cannot be mapped.
    staging: Option<HeldPlace>,
}

/// A memory object's mappings, by the address that the application got. The latest comes last.
#[derive(Default)]
pub(crate) struct Mappings {
    by_address: BTreeMap<HostAddress, SmallVec<[Mapping; 1]>>,
    count: usize,
}

impl Mappings {
    pub fn count(&self) -> usize {
        self.count
    }

    fn add(&mut self, address: HostAddress, mapping: Mapping) {
        self.by_address.entry(address).or_default().push(mapping);
        self.count += 1;
    }

    fn take(&mut self, address: HostAddress) -> Option<Mapping> {
        let alike = self.by_address.get_mut(&address)?;
        let mapping = alike.pop()?;
        if alike.is_empty() {
            self.by_address.remove(&address);
        }
        self.count -= 1;
        Some(mapping)
    }
}

/// A new mapping, and the command after which it holds the object's bytes.
pub struct Mapped {
    pub command: Command,
    pub address: HostAddress,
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
        Self::map(queue, buffer, access, Layout::linear(offset, bytes)?)
    }

    pub fn map_image(
        queue: &Queue,
        image: &Arc<Memory>,
        access: MapAccess,
        origin: [u64; 4],
        region: [u64; 3],
    ) -> Result<Mapped> {
        Self::map(queue, image, access, queue.require_image(image)?.layout(origin, region)?)
    }

    fn map(
        queue: &Queue,
        memory: &Arc<Memory>,
        access: MapAccess,
        layout: Layout,
    ) -> Result<Mapped> {
        let range = memory.require_range(layout.span())?;
        memory.flags.require_host_access(access.reads, access.writes)?;
        if access.writes {
            memory.flags.require_mutable()?;
        }
        let effect = match access {
            MapAccess { discards: true, .. } if layout.is_contiguous() => Effect::Overwrite,
            MapAccess { writes: true, .. } => Effect::Modify,
            _ => Effect::Read,
        };
        let (mut command, mut staging) = (Self::new(Site::HOST, Work::Nothing), None);
        let object = memory.place(Site::HOST, queue.site)?;
        let mut address = object.host_address().map(|start| start.offset(layout.start));
        if address.is_none() {
            let host = staging.insert(HeldPlace::on_host(range.end - range.start)?).clone();
            address = host.host_address();
            command.0.site = queue.site;
            command.set_copy(
                &queue.device,
                "map",
                (object, layout),
                (host, layout.without_offset()),
            );
        }
        let address = address.expect("host memory is mapped");
        command.add_use(memory.clone(), range, effect);
        command.0.transfer = Some(("map", layout.bytes()));
        memory.mappings.lock().add(address, Mapping { layout, writes: access.writes, staging });
        Ok(Mapped { command, address })
    }

    pub fn unmap(queue: &Queue, memory: &Arc<Memory>, address: HostAddress) -> Result<Self> {
        queue.context.require_own(&memory.context, "the memory object")?;
        let unknown =
            || error!(InvalidValue, "{:#x} is not a mapping of the memory object", address.bits());
        let Mapping { layout, writes, staging } =
            memory.mappings.lock().take(address).ok_or_else(unknown)?;
        let mut command = Self::nothing(queue);
        let effect = if layout.is_contiguous() { Effect::Overwrite } else { Effect::Modify };
        match staging {
            _ if !writes => {}
            Some(host) => {
                let object = (command.place_use(memory, layout.span(), effect)?, layout);
                command.set_copy(&queue.device, "unmap", (host, layout.without_offset()), object);
            }
            None => {
                // A kernel on another part of the object may have fetched this one too, meanwhile.
                command.0.site = Site::HOST;
                command.add_use(memory.clone(), layout.span(), effect);
            }
        }
        command.0.transfer = Some(("unmap", layout.bytes()));
        Ok(command)
    }
}

impl Memory {
    /// Undoes a mapping whose command could not be enqueued.
    pub fn forget_mapping(&self, address: HostAddress) {
        drop(self.mappings.lock().take(address));
    }
}
