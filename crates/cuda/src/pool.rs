//! Device memory from the driver's stream-ordered allocator, which waits for no kernel.
//!
//! The runtime frees memory only when no command uses it. So every allocation and release goes to
//! one stream that has no other work, and takes effect at once. The pool is our own, since the
//! GPU's default one and its settings are the application's.

use crate::context::Current;
use crate::event::new_stream;
use crate::tuning::KEPT_BYTES;
use sorrel_libcuda::{Handle, POOL_RELEASE_THRESHOLD, PoolProperties, fetch};

pub struct Pool {
    handle: Handle,
    stream: Handle,
}

impl Pool {
    fn of<'a>(cuda: &Current<'a>) -> Option<&'a Self> {
        let make = || {
            let (pools, properties) =
                (cuda.pools.as_ref()?, PoolProperties::on(cuda.context.device));
            // SAFETY: `fetch` passes a valid place, and the threshold has 64 bits.
            let handle = unsafe {
                let handle = fetch(|pool| (pools.create)(pool, &properties)).ok()?;
                (pools.set_attribute)(handle, POOL_RELEASE_THRESHOLD, &KEPT_BYTES);
                handle
            };
            Some(Self { handle, stream: new_stream(cuda).ok()? })
        };
        cuda.context.pool.get_or_init(make).as_ref()
    }
}

/// The start of memory that any stream may use. `None` if the GPU has no pools, or no room in one.
pub fn allocate(cuda: &Current, bytes: u64) -> Option<u64> {
    let (pools, &Pool { handle, stream }) = cuda.pools.as_ref().zip(Pool::of(cuda))?;
    // SAFETY: `fetch` passes a valid place, and the pool and its stream are never destroyed.
    unsafe {
        let start = fetch(|start| (pools.allocate)(start, bytes, handle, stream)).ok()?;
        (pools.wait_for_stream)(stream).result().ok().map(|()| start)
    }
}

/// # Safety
///
/// `start` came from [`allocate`] under this context, and nothing uses the memory any more.
pub unsafe fn free(cuda: &Current, start: u64) {
    if let Some((pools, &Pool { stream, .. })) = cuda.pools.as_ref().zip(Pool::of(cuda)) {
        // SAFETY: as the caller promises.
        unsafe {
            (pools.free)(start, stream);
            // The pool gives back what is over its threshold only during such a wait.
            (pools.wait_for_stream)(stream);
        }
    }
}
