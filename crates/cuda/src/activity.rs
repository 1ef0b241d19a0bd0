//! Whether any of our work is running on a GPU, and what is put off until none is.
//!
//! The driver waits for every kernel before it frees a block or unloads a module. So that a release
//! does not, those are kept until the GPU is idle.

use crate::context::{Context, Current};
use crate::event::poll;
use crate::tuning::{EXIT_PATIENCE, KEPT_BYTES, LEAST_KEPT_BYTES};
use sorrel_libcuda::{Handle, Status};
use sorrel_sys::sync::Mutex;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};

#[derive(Default)]
pub struct Activity {
    /// The streams that have been given work since they were last seen idle.
    busy: Mutex<BTreeSet<Handle>>,
    /// How many streams hold launches back.
    holding: AtomicUsize,
    unused: Mutex<Vec<Resource>>,
    unused_bytes: AtomicU64,
}

/// Something of the driver's that must be given back.
pub enum Resource {
    DeviceMemory(u64),
    PinnedMemory(u64),
    Module(Handle),
    /// With the address at which it is mapped.
    ImportedMemory(Handle, u64),
    ImportedSemaphore(Handle),
}

impl Activity {
    /// The stream is not being captured, and is passed to [`Self::forget`] before it is destroyed.
    pub fn note_work(&self, stream: Handle) {
        self.busy.lock().insert(stream);
    }

    /// A stream has begun to hold launches back, or has started them. The second comes after
    /// [`Self::note_work`], and never if they could not be started.
    pub fn note_holding(&self, is_holding: bool) {
        if is_holding {
            self.holding.fetch_add(1, SeqCst)
        } else {
            self.holding.fetch_sub(1, SeqCst)
        };
    }

    pub fn forget(&self, stream: Handle) {
        self.busy.lock().remove(&stream);
    }

    /// Whether all work had ended without a fault, when the driver was last asked.
    pub fn was_idle(&self) -> bool {
        self.holding.load(SeqCst) == 0 && self.busy.lock().is_empty()
    }

    /// The status of all streams together.
    fn query(&self, cuda: &Current) -> Status {
        if self.holding.load(SeqCst) > 0 {
            return Status::NOT_READY;
        }
        let mut busy = self.busy.lock();
        while let Some(&stream) = busy.first() {
            // SAFETY: a stream is alive while it is in the set.
            match unsafe { (cuda.query_stream)(stream) } {
                Status::SUCCESS => busy.pop_first(),
                status => return status,
            };
        }
        Status::SUCCESS
    }

    /// Frees a resource of about this size, now or when the GPU is next seen idle.
    ///
    /// # Safety
    ///
    /// It was made under this context, and nothing uses it any more.
    pub unsafe fn release(&self, cuda: &Current, resource: Resource, bytes: u64) {
        let mut unused = self.unused.lock();
        unused.push(resource);
        let bytes = bytes.max(LEAST_KEPT_BYTES);
        let kept = self.unused_bytes.fetch_add(bytes, Relaxed) + bytes;
        drop(unused);
        if kept > KEPT_BYTES { self.free_all(cuda) } else { self.free_if_idle(cuda) }
    }

    pub fn is_idle(&self, cuda: &Current) -> bool {
        self.query(cuda) == Status::SUCCESS
    }

    pub fn free_if_idle(&self, cuda: &Current) {
        if self.unused_bytes.load(Relaxed) > 0 && self.is_idle(cuda) {
            self.free_all(cuda);
        }
    }

    /// Frees what was released, even if that means waiting for kernels.
    pub fn free_all(&self, cuda: &Current) {
        let unused = {
            let mut unused = self.unused.lock();
            self.unused_bytes.store(0, Relaxed);
            std::mem::take(&mut *unused)
        };
        for resource in unused {
            // SAFETY: as the caller of `release` promised.
            unsafe {
                match resource {
                    Resource::DeviceMemory(start) => (cuda.free)(start),
                    Resource::PinnedMemory(start) => (cuda.free_host)(start),
                    Resource::Module(module) => (cuda.unload_module)(module),
                    Resource::ImportedMemory(memory, start) => {
                        let freed = (cuda.free)(start);
                        cuda.external.as_ref().map_or(freed, |api| (api.destroy_memory)(memory))
                    }
                    Resource::ImportedSemaphore(semaphore) => (cuda.external.as_ref())
                        .map_or(Status::SUCCESS, |api| (api.destroy_semaphore)(semaphore)),
                }
            };
        }
    }
}

/// Has these GPUs' work end before the driver shuts down at exit. The application's later exit
/// handlers can then still finish their queues. Call it once, after the driver has started, since
/// handlers run in the reverse order of their registration.
pub fn finish_at_exit(contexts: Vec<Arc<Context>>) {
    static CONTEXTS: Mutex<Vec<Arc<Context>>> = Mutex::new(Vec::new());
    extern "C" fn finish() {
        let contexts = std::mem::take(&mut *CONTEXTS.lock());
        for cuda in contexts.iter().filter(|it| it.is_started()).filter_map(|it| it.enter().ok()) {
            poll(|waited| match cuda.context.activity.query(&cuda) {
                Status::NOT_READY if waited > EXIT_PATIENCE => Status::SUCCESS,
                status => status,
            });
        }
    }
    *CONTEXTS.lock() = contexts;
    sorrel_sys::exit::register(finish);
}
