//! The bytes behind a memory object and all its views, in each memory that needs them.

use super::validity::Validity;
use crate::device::{Allocation, MemoryKind, Operation, Place};
use crate::host_memory::HostMemory;
use crate::sync::Mutex;
use crate::{Context, ErrorKind, HostPointer, LogicalDevice, Result};
use std::ops::Range;
use std::sync::Arc;

/// One memory of a context: the host's, or that of one of its GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Site(pub(super) usize);

impl Site {
    pub const HOST: Self = Self(0);
    pub const LIMIT: usize = u64::BITS as usize;

    pub fn gpu(index: usize) -> Self {
        Self(index + 1)
    }

    pub(super) fn bit(self) -> u64 {
        1 << self.0
    }
}

/// What a command does with some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Read,
    Modify,
    /// It replaces every byte, so the old ones need not be fetched.
    Overwrite,
}

pub(crate) enum Storage {
    /// Every device of the context reaches the same bytes.
    Single(Block),
    Replicated(Box<Replicas>),
}

pub(crate) struct Block {
    place: Place,
    /// Absent for the application's own memory.
    _owner: Option<Arc<dyn Allocation>>,
}

pub(crate) struct Replicas {
    size: u64,
    gpus: Vec<Arc<LogicalDevice>>,
    /// Whether the host's copy is worth pinning, which is slow.
    pinned: bool,
    copies: Mutex<Copies>,
}

struct Copies {
    /// By site. Each is allocated when a command first needs it.
    blocks: Vec<Option<Block>>,
    validity: Validity,
}

impl Block {
    fn owning(allocation: Arc<dyn Allocation>, pageable: bool) -> Self {
        Self { place: Place { address: allocation.address(), pageable }, _owner: Some(allocation) }
    }

    fn on_host(size: u64) -> Result<Self> {
        Ok(Self::owning(Arc::new(HostMemory::new(size, 0)?), true))
    }
}

impl Storage {
    /// With `given`, that memory is the host's copy and holds the first contents.
    pub fn new(
        context: &Context,
        size: u64,
        given: Option<HostPointer>,
        wants_mapping: bool,
    ) -> Result<Self> {
        if let Some(pointer) = given
            && let Some(shared) = context.shared.find(pointer.address())
        {
            shared.require_extent(pointer.address(), size, ErrorKind::InvalidBufferSize)?;
            let place = Place { address: pointer.address(), pageable: false };
            return Ok(Self::Single(Block { place, _owner: Some(shared) }));
        }
        let given = given.map(|pointer| Block { place: pointer.place(), _owner: None });
        let gpus: Vec<_> = context.gpus().cloned().collect();
        if gpus.is_empty() {
            let refused =
                |error: crate::Error| error.with_kind(ErrorKind::MemObjectAllocationFailure);
            return given
                .map_or_else(|| Block::on_host(size), Ok)
                .map(Self::Single)
                .map_err(refused);
        }
        let mut validity = Validity::new(size);
        if given.is_some() {
            validity.own(&(0..size), Site::HOST);
        }
        let blocks = [given].into_iter().chain(gpus.iter().map(|_| None)).collect();
        let pinned = wants_mapping || gpus.len() == context.devices().len();
        let copies = Mutex::new(Copies { blocks, validity });
        Ok(Self::Replicated(Box::new(Replicas { size, gpus, pinned, copies })))
    }

    /// Where the first byte is, or will be, in `site`.
    pub fn place(&self, site: Site) -> Result<Place> {
        match self {
            Self::Single(block) => Ok(block.place),
            Self::Replicated(replicas) => replicas.place(&mut replicas.copies.lock(), site),
        }
    }

    /// Brings the current bytes of `range` to `site`, as far as `effect` needs them.
    pub fn fetch(&self, site: Site, range: &Range<u64>, effect: Effect) -> Result<()> {
        let Self::Replicated(replicas) = self else { return Ok(()) };
        let mut copies = replicas.copies.lock();
        replicas.place(&mut copies, site)?;
        if effect != Effect::Overwrite {
            for (part, source) in copies.validity.missing(range, site) {
                replicas.transfer(&mut copies, &part, source, site)?;
            }
        }
        if effect != Effect::Read {
            copies.validity.own(range, site);
        }
        Ok(())
    }
}

impl Replicas {
    fn place(&self, copies: &mut Copies, site: Site) -> Result<Place> {
        if let Some(block) = &copies.blocks[site.0] {
            return Ok(block.place);
        }
        let allocate = |gpu: usize, kind| {
            let allocation = self.gpus[gpu].backend().allocate(kind, self.size, 0)?;
            Ok(Block::owning(allocation.into(), false))
        };
        let block: Result<Block> = match site {
            Site::HOST if self.pinned => {
                allocate(0, MemoryKind::Host).or_else(|_| Block::on_host(self.size))
            }
            Site::HOST => Block::on_host(self.size),
            Site(gpu) => allocate(gpu - 1, MemoryKind::Device),
        };
        let block =
            block.map_err(|error| error.with_kind(ErrorKind::MemObjectAllocationFailure))?;
        Ok(copies.blocks[site.0].insert(block).place)
    }

    fn transfer(&self, copies: &mut Copies, part: &Range<u64>, from: Site, to: Site) -> Result<()> {
        if from != Site::HOST && to != Site::HOST {
            // Two GPUs may have no path between them.
            self.transfer(copies, part, from, Site::HOST)?;
            return self.transfer(copies, part, Site::HOST, to);
        }
        let copy = Operation::Copy {
            from: self.place(copies, from)?.offset(part.start),
            to: self.place(copies, to)?.offset(part.start),
            bytes: part.end - part.start,
        };
        // SAFETY: both blocks hold the storage's whole size, and live as long as `copies`.
        unsafe { self.gpus[from.0.max(to.0) - 1].backend().execute(&copy) }?;
        copies.validity.share(part, to);
        Ok(())
    }
}
