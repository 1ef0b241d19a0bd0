//! Gives back the memory that kernels with large private arrays make the driver reserve.
//!
//! A launch raises the context's stack limit to what the kernel needs, and the driver then keeps
//! that much for every thread that the GPU can hold. The limit is the application's too, so we undo
//! only a rise that our own launch caused, and only if nobody has changed the limit since.

use crate::context::Current;
use sorrel_libcuda::{LIMIT_STACK_BYTES, fetch};
use sorrel_sys::sync::Mutex;

#[derive(Default)]
pub struct StackLimit(Mutex<State>);

#[derive(Default)]
struct State {
    /// The loaded kernels that have much private memory.
    users: usize,
    rise: Option<Rise>,
}

#[derive(Clone, Copy)]
struct Rise {
    from: usize,
    to: usize,
}

fn limit(cuda: &Current) -> Option<usize> {
    // SAFETY: `fetch` passes a valid place.
    fetch(|bytes| unsafe { (cuda.limit)(bytes, LIMIT_STACK_BYTES) }).ok()
}

impl StackLimit {
    pub fn add_user(&self) {
        self.0.lock().users += 1;
    }

    /// Notes what a user's launch does to the limit.
    pub fn watch<T>(&self, cuda: &Current, launch: impl FnOnce() -> T) -> T {
        let (before, launched) = (limit(cuda), launch());
        if let Some((before, to)) = before.zip(limit(cuda)).filter(|(before, to)| to > before) {
            let rise = &mut self.0.lock().rise;
            let from = rise.filter(|ours| ours.to == before).map_or(before, |ours| ours.from);
            *rise = Some(Rise { from, to });
        }
        launched
    }

    pub fn remove_user(&self, cuda: &Current) {
        let rise = {
            let mut state = self.0.lock();
            state.users -= 1;
            if state.users == 0 { state.rise.take() } else { None }
        };
        if let Some(Rise { from, .. }) = rise.filter(|ours| limit(cuda) == Some(ours.to)) {
            // SAFETY: a launch that needs more raises the limit again.
            unsafe { (cuda.set_limit)(LIMIT_STACK_BYTES, from) };
        }
    }
}
