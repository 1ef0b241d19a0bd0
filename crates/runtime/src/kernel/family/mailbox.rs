//! A mailbox's memory on its device, and the work that goes with it.

use crate::device::{
    Allocation, DeviceAddress, Fence, HostAddress, MemoryKind, Operation, Place, Stream,
};
use crate::kernel::PreparedLaunch;
use crate::{LogicalDevice, Result};
use sorrel_protocol::enqueue::{FREE_LIST, SLOT_BYTES};
use sorrel_sys::clock::now;
use std::ops::Range;
use std::sync::Arc;

pub(crate) struct Mailbox {
    device: Arc<LogicalDevice>,
    stream: Option<Box<dyn Stream>>,
    allocation: Box<dyn Allocation>,
    pub(super) address: DeviceAddress,
    pub(super) bytes: u64,
    /// The bytes of slots that must be cleared before the next launch.
    stale_bytes: u64,
}

/// One turn of the device: bytes go into the mailbox, kernels run, and bytes come out.
#[derive(Default)]
pub(super) struct Exchange<'a> {
    pub writes: &'a [(u64, Vec<u8>)],
    pub launches: &'a [PreparedLaunch],
    pub reads: &'a mut [(u64, &'a mut [u8])],
    /// Whether each launch's start and end are wanted.
    pub is_timed: bool,
}

enum Moment {
    Known(u64),
    InStream(Arc<dyn Fence>),
}

impl Moment {
    fn time(&self) -> Result<u64> {
        match self {
            Self::Known(time) => Ok(*time),
            Self::InStream(fence) => fence.time(),
        }
    }
}

impl Mailbox {
    pub(super) fn new(device: &Arc<LogicalDevice>, bytes: u64) -> Result<Self> {
        let allocation = device.backend().allocate(MemoryKind::Device, bytes, 0)?;
        Ok(Self {
            device: device.clone(),
            stream: device.backend().stream()?,
            address: device.address_of(Place::start_of(&*allocation))?,
            stale_bytes: if allocation.starts_zeroed() { 0 } else { FREE_LIST },
            allocation,
            bytes,
        })
    }

    /// Whether one launch can follow another without a wait of the host's.
    pub(super) fn has_stream(&self) -> bool {
        self.stream.is_some()
    }

    /// Ends a family that has used the events below `end`.
    pub(super) fn forget_events(&mut self, end: u32) {
        self.stale_bytes = if end > 1 { SLOT_BYTES * u64::from(end) } else { 0 };
    }

    /// Returns when all of it is done, with the launches' times if they were wanted.
    ///
    /// # Safety
    ///
    /// The launches were made for this device, and all that they reach is alive.
    pub(super) unsafe fn exchange(&mut self, exchange: Exchange<'_>) -> Result<Vec<Range<u64>>> {
        let is_timed = exchange.is_timed;
        // SAFETY: as the caller promises, and the stream is waited for even if a part was refused.
        let started = unsafe { self.start(exchange) };
        let ended = self.stream.as_mut().map_or(Ok(()), |stream| {
            if is_timed { stream.fence(false) } else { stream.mark_end() }?.wait()
        });
        let moments = started?;
        ended?;
        moments.iter().map(|(start, end)| Ok(start.time()?..end.time()?)).collect()
    }

    /// # Safety
    ///
    /// As for [`Self::exchange`], and the exchange's bytes stay valid until the stream has ended.
    unsafe fn start(&mut self, exchange: Exchange<'_>) -> Result<Vec<(Moment, Moment)>> {
        let Self { device, stream, allocation, bytes: size, stale_bytes, .. } = self;
        let own = |offset: u64, bytes: usize| {
            assert!(offset + bytes as u64 <= *size, "the bytes lie in the mailbox");
            Place { allocation: &**allocation, offset }
        };
        let run = |stream: &mut Option<Box<dyn Stream>>, operation: Operation<'_>| {
            // SAFETY: each place lies in the mailbox or in a slice, and the caller answers for launches.
            unsafe {
                match stream {
                    Some(stream) => stream.submit(&operation),
                    None => device.backend().execute(&operation),
                }
            }
        };
        let mark = |stream: &mut Option<Box<dyn Stream>>| match stream {
            Some(stream) => stream.fence(true).map(Moment::InStream),
            None => Ok(Moment::Known(now())),
        };

        if let bytes @ 1.. = std::mem::take(stale_bytes) {
            run(stream, Operation::Fill { to: own(0, bytes as usize), bytes, pattern: &[0; 4] })?;
        }
        for (offset, bytes) in exchange.writes.iter().filter(|(_, bytes)| !bytes.is_empty()) {
            let (host, to) = (HostAddress::of(bytes.as_ptr()), own(*offset, bytes.len()));
            run(
                stream,
                Operation::Copy { from: Place::start_of(&host), to, bytes: bytes.len() as u64 },
            )?;
        }
        let mut moments = Vec::new();
        for launch in exchange.launches {
            let start = exchange.is_timed.then(|| mark(stream)).transpose()?;
            run(stream, Operation::Launch(launch.borrow()))?;
            if let Some(start) = start {
                moments.push((start, mark(stream)?));
            }
        }
        for (offset, bytes) in exchange.reads.iter_mut().filter(|(_, bytes)| !bytes.is_empty()) {
            let (host, from) = (HostAddress::of(bytes.as_mut_ptr()), own(*offset, bytes.len()));
            run(
                stream,
                Operation::Copy { from, to: Place::start_of(&host), bytes: bytes.len() as u64 },
            )?;
        }
        Ok(moments)
    }
}
