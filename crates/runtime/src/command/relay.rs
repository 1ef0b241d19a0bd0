//! Copies and fills of device USM that the queue's own device cannot reach.
//!
//! The device that allocated the memory does the work. Between two such devices the bytes pass
//! through the host.

use super::Work;
use crate::device::{Operation, Place, Strided};
use crate::host_memory::HostMemory;
use crate::memory::HeldPlace;
use crate::{LogicalDevice, Result, error};
use std::sync::Arc;

/// The most of a plain copy that is in the host's memory at one time. It only bounds that memory.
const PIECE_BYTES: u64 = 16 << 20;

pub(crate) struct Relay {
    work: Work,
    /// The devices that read the source and that write the destination.
    devices: [Arc<LogicalDevice>; 2],
}

impl Work {
    /// The same copy or fill, left to other devices if `own` cannot do it.
    pub(super) fn relayed_unless_on(self, own: &Arc<LogicalDevice>) -> Self {
        let allocator = |place: &HeldPlace| match place.shared() {
            Some(shared) if !own.reaches(place.place()) => Some(shared.allocator.clone()),
            _ => None,
        };
        let devices = match &self {
            Self::Fill { to, .. } => allocator(&to.start).map(|it| [it.clone(), it]),
            Self::Copy { from, to, .. } => {
                let sides = [&from.start, &to.start];
                let is_mapped = sides.map(|side| side.host_address().is_some());
                match [0, 1].map(|side| allocator(sides[side]).filter(|_| !is_mapped[side])) {
                    [None, None] => None,
                    [Some(reader), None] if is_mapped[1] => Some([reader.clone(), reader]),
                    [None, Some(writer)] if is_mapped[0] => Some([writer.clone(), writer]),
                    others => Some(others.map(|other| other.unwrap_or_else(|| own.clone()))),
                }
            }
            _ => None,
        };
        match devices {
            Some(devices) => Self::Relay(Box::new(Relay { work: self, devices })),
            None => self,
        }
    }
}

impl Relay {
    pub(super) fn run(&self) -> Result<()> {
        let [reader, writer] = &self.devices;
        match self.work.operation() {
            Some(operation) if Arc::ptr_eq(reader, writer) => {
                // SAFETY: the work holds its places, and was checked against their sizes.
                unsafe { writer.backend().execute(&operation) }
            }
            Some(Operation::Copy { from, to, bytes }) => {
                let between = HostMemory::new(bytes.min(PIECE_BYTES), 0)?;
                (0..bytes).step_by(PIECE_BYTES as usize).try_for_each(|done| {
                    let sides = [from, to].map(|side| Strided::row(side.offset(done)));
                    self.pass(sides, [PIECE_BYTES.min(bytes - done), 1, 1], &between)
                })
            }
            Some(Operation::CopyRect { from, to, extent }) => {
                self.pass([from, to], extent, &HostMemory::new(extent.iter().product(), 0)?)
            }
            _ => Err(error!(InvalidOperation, "only a copy passes between two devices")),
        }
    }

    /// Moves a box of the work's copy through `between`, which has room for its bytes.
    fn pass(
        &self,
        [from, to]: [Strided<Place<'_>>; 2],
        extent: [u64; 3],
        between: &HostMemory,
    ) -> Result<()> {
        let (row_pitch, slice_pitch) = (extent[0], extent[0] * extent[1]);
        let packed = Strided { start: Place::start_of(between), row_pitch, slice_pitch };
        let [reader, writer] = &self.devices;
        // SAFETY: the work holds both boxes, and each device reaches its own side.
        unsafe {
            reader.backend().execute(&Operation::copy(from, packed, extent))?;
            writer.backend().execute(&Operation::copy(packed, to, extent))
        }
    }
}
