//! The bytes behind a memory object and all its views, in each memory that needs them.

use super::held::{HeldPlace, clear_new};
use super::validity::Validity;
use crate::device::{Allocation, MemoryKind, MemoryModel, Operation};
use crate::sync::Mutex;
use crate::{Context, Error, ErrorKind, HostPointer, LogicalDevice, Result};
use std::ops::Range;
use std::sync::Arc;

/// One memory of a context: the host's, or that of a device that allocates its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Site(pub(super) usize);

impl Site {
    pub const HOST: Self = Self(0);
    /// Stands for the source of bytes that have never been written.
    pub(super) const ZEROS: Self = Self(u64::BITS as usize - 1);
    pub const MAX_DEVICES: usize = Self::ZEROS.0 - 1;

    pub fn of_device(index: usize) -> Self {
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
    /// The bytes never move: every device reaches them, or they are device USM.
    Single(HeldPlace),
    Replicated(Box<Replicas>),
}

pub(crate) struct Replicas {
    size: u64,
    /// The device of each site but the host's.
    devices: Vec<Arc<LogicalDevice>>,
    /// The sites whose devices work in the host's copy, and so have none of their own.
    in_host_copy: u64,
    pinning: Pinning,
    copies: Mutex<Copies>,
}

/// Whether a device should allocate the host's copy. That is slow, and makes transfers faster.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pinning {
    Never,
    /// If it is first needed for a device's transfer or mapping.
    OnDemand,
    Always,
}

struct Copies {
    /// By site. Each is allocated when a command first needs it.
    starts: Vec<Option<HeldPlace>>,
    validity: Validity,
}

fn refused(error: Error) -> Error {
    error.with_kind(ErrorKind::MemObjectAllocationFailure)
}

impl Storage {
    /// With `given`, that memory is the host's copy and holds the first contents.
    pub fn new(
        context: &Context,
        size: u64,
        given: Option<HostPointer>,
        wants_mapping: bool,
    ) -> Result<Self> {
        let locate = |pointer| context.locate(pointer, size, ErrorKind::InvalidBufferSize);
        let given = given.map(locate).transpose()?;
        let devices: Vec<_> = context.devices_with_sites().cloned().collect();
        let sites = (0..).map(Site::of_device).zip(&devices);
        let mut validity = Validity::new(size);
        let in_host_copy: u64 = match &given {
            Some(given) => {
                let reaching = sites.filter(|(_, device)| device.reaches(given.place()));
                if reaching.clone().count() == devices.len() || given.host_address().is_none() {
                    return Ok(Self::Single(given.clone()));
                }
                validity.own(&(0..size), Site::HOST);
                reaching.map(|(site, _)| site.bit()).sum()
            }
            None if devices.is_empty() => {
                let memory = context.devices()[0].backend().allocate(MemoryKind::Host, size, 0);
                return memory.map(HeldPlace::start_of).map(Self::Single).map_err(refused);
            }
            None => sites
                .filter(|(_, device)| device.properties().memory_model == MemoryModel::Integrated)
                .map(|(site, _)| site.bit())
                .next()
                .unwrap_or(0),
        };
        let pinning = match (wants_mapping, devices.len() == context.devices().len()) {
            (true, _) => Pinning::Always,
            (false, true) => Pinning::OnDemand,
            (false, false) => Pinning::Never,
        };
        let starts = [given].into_iter().chain(devices.iter().map(|_| None)).collect();
        let copies = Mutex::new(Copies { starts, validity });
        Ok(Self::Replicated(Box::new(Replicas { size, devices, in_host_copy, pinning, copies })))
    }

    /// One whose copy in a device's `site` exists already, and holds the first contents.
    pub fn around(context: &Context, size: u64, site: Site, copy: Box<dyn Allocation>) -> Self {
        let devices: Vec<_> = context.devices_with_sites().cloned().collect();
        let (mut starts, mut validity) = (vec![None; devices.len() + 1], Validity::new(size));
        starts[site.0] = Some(HeldPlace::start_of(copy));
        validity.own(&(0..size), site);
        let (pinning, copies) = (Pinning::OnDemand, Mutex::new(Copies { starts, validity }));
        Self::Replicated(Box::new(Replicas { size, devices, in_host_copy: 0, pinning, copies }))
    }

    /// Shows `look` where the first byte is, or will be, in `site`, for a queue that works in `user`.
    pub fn with_start<T>(
        &self,
        site: Site,
        user: Site,
        look: impl FnOnce(&HeldPlace) -> T,
    ) -> Result<T> {
        match self {
            Self::Single(start) => Ok(look(start)),
            Self::Replicated(replicas) => {
                let mut copies = replicas.copies.lock();
                replicas.start(&mut copies, replicas.copy_for(site), user).map(look)
            }
        }
    }

    /// Brings the current bytes of `range` to `site`, as far as `effect` needs them.
    pub fn fetch(&self, site: Site, range: &Range<u64>, effect: Effect) -> Result<()> {
        let replicas = match self {
            Self::Single(start) => return start.place().allocation.require_mapping(),
            Self::Replicated(replicas) => replicas,
        };
        let (site, mut copies) = (replicas.copy_for(site), replicas.copies.lock());
        replicas.start(&mut copies, site, site)?;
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
    /// The site whose copy a command in `site` works on.
    fn copy_for(&self, site: Site) -> Site {
        if self.in_host_copy & site.bit() == 0 { site } else { Site::HOST }
    }

    fn device(&self, site: Site) -> Option<&LogicalDevice> {
        Some(self.devices.get(site.0.checked_sub(1)?)?)
    }

    fn start<'a>(&self, copies: &'a mut Copies, site: Site, user: Site) -> Result<&'a HeldPlace> {
        match &mut copies.starts[site.0] {
            Some(start) => start.place().allocation.require_mapping().map(|()| &*start),
            missing => Ok(missing.insert(self.allocate(site, user).map_err(refused)?)),
        }
    }

    fn allocate(&self, site: Site, user: Site) -> Result<HeldPlace> {
        let through = |device: &LogicalDevice, kind| {
            device.backend().allocate(kind, self.size, 0).map(HeldPlace::start_of)
        };
        if let Some(device) = self.device(site) {
            return through(device, MemoryKind::Device);
        }
        if let Some(integrated) = self.device(Site(self.in_host_copy.trailing_zeros() as usize)) {
            return through(integrated, MemoryKind::Host);
        }
        let pinner = match self.pinning {
            Pinning::Never => None,
            Pinning::OnDemand => self.device(user),
            Pinning::Always => self.device(user).or_else(|| {
                self.devices.iter().map(Arc::as_ref).min_by_key(|it| !it.backend().is_started())
            }),
        };
        let pinned = pinner.and_then(|device| through(device, MemoryKind::Host).ok());
        pinned.map_or_else(|| HeldPlace::on_host(self.size), Ok)
    }

    fn transfer(&self, copies: &mut Copies, part: &Range<u64>, from: Site, to: Site) -> Result<()> {
        let (bytes, user) = (part.end - part.start, if to == Site::HOST { from } else { to });
        let mut at = |site| self.start(copies, site, user).map(|it| it.clone().offset(part.start));
        match (self.device(from), self.device(to)) {
            (_, device) if from == Site::ZEROS => {
                // SAFETY: the part lies in the copy, and no command has been let at it there.
                unsafe { clear_new(at(to)?.place(), bytes, device) }?;
            }
            (Some(device), None) | (None, Some(device)) => {
                let (from, to) = (at(from)?, at(to)?);
                let copy = Operation::Copy { from: from.place(), to: to.place(), bytes };
                // SAFETY: both copies hold the storage's whole size, and the host's is mapped.
                unsafe { device.backend().execute(&copy) }?;
            }
            // Two devices may have no path between them.
            _ => {
                self.transfer(copies, part, from, Site::HOST)?;
                return self.transfer(copies, part, Site::HOST, to);
            }
        }
        copies.validity.share(part, to);
        Ok(())
    }
}
