//! Managed memory, whose pages the driver moves to whichever side touches them.
//!
//! A GPU that is asked to hold more of it than there is room for can hang. The driver does not say
//! which pages are on the GPU already, so all blocks together must fit in what is still free. A block
//! that would not is not made, and one that stops fitting is told to stay with the host.

use crate::context::Current;
use crate::tuning::{MANAGED_MARGIN_SHARE, MOST_PINNED_BYTES};
use sorrel_libcuda::{
    ADVICE_ACCESSED_BY, ADVICE_PREFERRED_LOCATION, ATTACH_GLOBAL, DeviceAttribute, HOST_DEVICE,
    Handle, Status, fetch,
};
use sorrel_sys::log;
use sorrel_sys::sync::Mutex;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Managed(Mutex<Movable>);

/// The blocks that may move to the GPU.
#[derive(Default)]
struct Movable {
    sizes: BTreeMap<u64, u64>,
    bytes: u64,
}

/// The GPU's free memory, less some for the driver's own later needs.
fn room(cuda: &Current) -> Option<u64> {
    let managed = cuda.managed.as_ref()?;
    // SAFETY: both results go to locals.
    let free = fetch(|free| unsafe { (managed.free_memory)(free, &mut 0) }).ok()?;
    Some(free.saturating_sub(cuda.context.memory_bytes / MANAGED_MARGIN_SHARE))
}

impl Managed {
    /// The start of a new block, or `None` if it must be pinned instead.
    pub fn allocate(&self, cuda: &Current, bytes: u64) -> Option<u64> {
        let managed = cuda.managed.as_ref().filter(|_| bytes > MOST_PINNED_BYTES)?;
        // Without this, as on Windows, WSL and Maxwell, the host crashes if it touches any block
        // while any kernel runs.
        let concurrent = cuda.attribute(cuda.context.device, DeviceAttribute::ConcurrentManaged);
        concurrent.ok().filter(|&it| it != 0)?;
        let mut movable = self.0.lock();
        if movable.bytes.saturating_add(bytes) > room(cuda)? {
            log(format_args!("{bytes} shared bytes stay with the host: the GPU is too full"));
            return None;
        }
        // SAFETY: `fetch` passes a valid place.
        let start =
            fetch(|start| unsafe { (managed.allocate)(start, bytes, ATTACH_GLOBAL) }).ok()?;
        movable.sizes.insert(start, bytes);
        movable.bytes += bytes;
        Some(start)
    }

    pub fn bytes(&self) -> u64 {
        self.0.lock().bytes
    }

    /// Comes before the block is freed.
    pub fn forget(&self, start: u64) {
        let mut movable = self.0.lock();
        movable.bytes -= movable.sizes.remove(&start).unwrap_or(0);
    }

    /// Comes after device memory has been taken. The largest blocks give way first.
    pub fn keep_within_room(&self, cuda: &Current) {
        let mut movable = self.0.lock();
        let Some(managed) = cuda.managed.as_ref().filter(|_| movable.bytes > 0) else { return };
        let room = room(cuda).unwrap_or(0);
        while movable.bytes > room
            && let Some((&start, &bytes)) = movable.sizes.iter().max_by_key(|&(_, bytes)| bytes)
        {
            log(format_args!("{bytes} shared bytes now stay with the host: the GPU is too full"));
            // SAFETY: a block that is listed has not been freed.
            unsafe {
                (managed.advise)(start, bytes, ADVICE_PREFERRED_LOCATION, HOST_DEVICE);
                (managed.advise)(start, bytes, ADVICE_ACCESSED_BY, cuda.context.device);
            }
            movable.sizes.remove(&start);
            movable.bytes -= bytes;
        }
    }

    /// Moves a part of the block at `start` at once, which is much faster than page by page.
    ///
    /// # Safety
    ///
    /// The part lies in the block, which lives until the stream has passed this.
    pub unsafe fn prefetch(
        &self,
        cuda: &Current,
        stream: Handle,
        start: u64,
        (address, bytes): (u64, u64),
        to_host: bool,
    ) -> Result<(), Status> {
        let may_move = to_host || self.0.lock().sizes.contains_key(&start);
        let Some(managed) = cuda.managed.as_ref().filter(|_| may_move) else { return Ok(()) };
        let side = if to_host { HOST_DEVICE } else { cuda.context.device };
        // SAFETY: as the caller promises.
        let status = unsafe { (managed.prefetch)(address, bytes, side, stream) };
        // It is only a hint.
        if status.is_fault() { Err(status) } else { Ok(()) }
    }
}
