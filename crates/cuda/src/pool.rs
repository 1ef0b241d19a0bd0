//! Device memory from the driver's stream-ordered allocator, which waits for no kernel.
//!
//! The runtime frees memory only when no command uses it. So every allocation and release goes to
//! one stream that has no other work, and takes effect at once. The pool is our own, since the
//! GPU's default one and its settings are the application's.

use crate::context::Current;
use crate::event::new_stream;
use crate::tuning::POOL_SHARE;
use sorrel_libcuda::{Handle, POOL_RELEASE_THRESHOLD, PoolProperties, fetch};
use std::sync::atomic::{AtomicU64, Ordering};

pub struct Pool {
    handle: Handle,
    stream: Handle,
    used_bytes: AtomicU64,
}

impl Pool {
    fn of<'a>(cuda: &Current<'a>) -> Option<&'a Self> {
        let make = || {
            let (pools, properties) =
                (cuda.pools.as_ref()?, PoolProperties::on(cuda.context.device));
            // SAFETY: `fetch` passes a valid place.
            let handle = unsafe { fetch(|pool| (pools.create)(pool, &properties)) }.ok()?;
            Some(Self { handle, stream: new_stream(cuda).ok()?, used_bytes: AtomicU64::new(0) })
        };
        cuda.context.pool.get_or_init(make).as_ref()
    }
}

/// The start of memory that any stream may use. `None` if the GPU has no pools, or no room in one.
pub fn allocate(cuda: &Current, bytes: u64) -> Option<u64> {
    let (pools, pool) = cuda.pools.as_ref().zip(Pool::of(cuda))?;
    // SAFETY: `fetch` passes a valid place, and the pool and its stream are never destroyed.
    unsafe {
        let start = fetch(|start| (pools.allocate)(start, bytes, pool.handle, pool.stream)).ok()?;
        (cuda.wait_for_stream)(pool.stream).result().ok()?;
        pool.used_bytes.fetch_add(bytes, Ordering::Relaxed);
        Some(start)
    }
}

/// # Safety
///
/// `start` came from [`allocate`] for these `bytes` under this context, and nothing uses the
/// memory any more.
pub unsafe fn free(cuda: &Current, start: u64, bytes: u64) {
    if let Some((pools, pool)) = cuda.pools.as_ref().zip(Pool::of(cuda)) {
        // The threshold counts the memory that is in use too.
        let used_bytes = pool.used_bytes.fetch_sub(bytes, Ordering::Relaxed) - bytes;
        let threshold = used_bytes + cuda.context.memory_bytes / POOL_SHARE;
        // SAFETY: as the caller promises, and the threshold has 64 bits.
        unsafe {
            (pools.set_attribute)(pool.handle, POOL_RELEASE_THRESHOLD, &threshold);
            (pools.free)(start, pool.stream);
            // The pool gives back what is over its threshold only during such a wait.
            (cuda.wait_for_stream)(pool.stream);
        }
    }
}
