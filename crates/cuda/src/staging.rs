//! Large copies to and from the application's own memory, which the GPU cannot reach.
//!
//! They pass through two pinned buffers. While the GPU moves one, all the host's cores fill or
//! empty the other. NVIDIA's driver does the same with one core, which is slower than the bus.

use crate::context::{Context, Current};
use crate::event::GpuFence;
use crate::memory::{Memory, Side};
use crate::transfer::Transfers;
use crate::tuning::{STAGING_CHUNK_BYTES, WORTH_STAGING_BYTES};
use sorrel_libcuda::{POINTER_MEMORY_TYPE, fetch};
use sorrel_runtime::Result;
use sorrel_runtime::device::gpu::RecentKernels;
use sorrel_runtime::device::{Fence, MemoryKind, Operation, Place};
use std::sync::Arc;

#[derive(Default)]
pub struct Staging {
    memory: Option<Memory>,
    /// The GPU's latest use of each buffer.
    uses: [Option<GpuFence>; 2],
}

impl Staging {
    /// Whether this copy should be staged, and can be.
    pub fn suits(
        &mut self,
        context: &Arc<Context>,
        cuda: &Current,
        from: Side,
        to: Side,
        bytes: u64,
    ) -> bool {
        // A pointer from a mapping is the application's, and pinned all the same.
        let is_unpinned = |side: Side| {
            // SAFETY: `fetch` passes a valid place, and the driver takes any address.
            fetch(|kind| unsafe {
                (cuda.pointer_attribute)(kind, POINTER_MEMORY_TYPE, side.unified())
            })
            .is_err()
        };
        let has_cores =
            context.host.as_ref().is_some_and(|host| host.properties().compute_units > 1);
        let wanted = bytes >= WORTH_STAGING_BYTES
            && has_cores
            && from.is_pageable() != to.is_pageable()
            && is_unpinned(if from.is_pageable() { from } else { to });
        if wanted && self.memory.is_none() {
            self.memory = Memory::new(context, MemoryKind::Host, 2 * STAGING_CHUNK_BYTES, 0).ok();
        }
        wanted && self.memory.is_some()
    }

    /// Returns when it has done with the pageable side.
    ///
    /// # Safety
    ///
    /// [`Self::suits`] holds, and both sides are valid for `bytes` until the stream has passed this.
    pub unsafe fn copy(
        &mut self,
        context: &Arc<Context>,
        transfers: &Transfers,
        recent: &RecentKernels,
        (from, to): (Side, Side),
        bytes: u64,
    ) -> Result<()> {
        let (Some(memory), Some(host)) = (&self.memory, &context.host) else { return Ok(()) };
        // At least four chunks, so that most of the two sides' work overlaps.
        let chunk = (bytes / 4).next_multiple_of(4096).min(STAGING_CHUNK_BYTES);
        let chunks = bytes.div_ceil(chunk) as usize;
        let (outward, [pageable, reached]) = match to.is_pageable() {
            true => (true, [to, from]),
            false => (false, [from, to]),
        };
        let Side::Pageable(pageable) = pageable else { return Ok(()) };
        // A chunk's offset in the copy, that of its buffer, and its bytes.
        let part = |index: usize| {
            let offset = index as u64 * chunk;
            (offset, index as u64 % 2 * STAGING_CHUNK_BYTES, chunk.min(bytes - offset))
        };
        let on_host = |index, earlier: Option<GpuFence>| {
            earlier.map_or(Ok(()), |fence| fence.wait())?;
            let (offset, buffer, bytes) = part(index);
            let own = Place::start_of(&pageable).offset(offset);
            let pinned = Place::start_of(memory).offset(buffer);
            let (from, to) = if outward { (pinned, own) } else { (own, pinned) };
            // SAFETY: the chunk lies in both sides, and the GPU has done with the buffer.
            unsafe { host.execute(&Operation::Copy { from, to, bytes }) }
        };
        let on_gpu = |index| {
            let (offset, buffer, bytes) = part(index);
            let (own, pinned) =
                (reached.offset(offset), Side::Reached(memory.address().offset(buffer)));
            let (from, to) = if outward { (own, pinned) } else { (pinned, own) };
            // SAFETY: the chunk lies in both sides, and the host waits for the fence to use the buffer.
            unsafe { transfers.copy(from, to, bytes) }.map_err(|why| context.error(why, recent))?;
            GpuFence::record(context, transfers.stream, false, recent.clone()).map(Some)
        };
        if outward {
            self.uses[0] = on_gpu(0)?;
        }
        for index in 0..chunks {
            if outward && index + 1 < chunks {
                self.uses[(index + 1) % 2] = on_gpu(index + 1)?;
            }
            on_host(index, self.uses[index % 2].take())?;
            if !outward {
                self.uses[index % 2] = on_gpu(index)?;
            }
        }
        Ok(())
    }
}
