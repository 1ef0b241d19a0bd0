//! The end of a stream's work, as a word that the GPU writes to the host's memory.
//!
//! The host sees that sooner than it sees an event, and watches it without the driver's lock. But no
//! other stream can wait for it, and it tells no time.

use crate::context::{Context, Current};
use crate::event::{poll, wait};
use crate::tuning::SPIN;
use sorrel_libcuda::{HOST_PORTABLE_AND_MAPPED, Handle, Status, fetch};
use sorrel_runtime::Result;
use sorrel_runtime::device::Fence;
use sorrel_runtime::device::gpu::RecentKernels;
use sorrel_sys::clock::now;
use sorrel_sys::sync::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// They fill the smallest page. A wait that finds none free uses an event.
const WORDS: u64 = 64;
/// Each word has a cache line of its own.
const SPACING: u64 = 64;

/// The words that are free. Their page is pinned on first use, and kept like the context.
#[derive(Default)]
pub struct Flags(Mutex<Option<Vec<&'static AtomicU64>>>);

pub struct Flag {
    context: Arc<Context>,
    stream: Handle,
    /// It is used only under the context, since a reset unmaps it.
    word: &'static AtomicU64,
    was_written: AtomicBool,
    recent: RecentKernels,
}

fn pin_words(cuda: &Current) -> Vec<&'static AtomicU64> {
    // SAFETY: `fetch` passes a valid place. The words are aligned, lie in the page, and are never
    // freed.
    unsafe {
        let page =
            fetch(|page| (cuda.allocate_host)(page, WORDS * SPACING, HOST_PORTABLE_AND_MAPPED));
        let addresses =
            page.into_iter().flat_map(|page| (0..WORDS).map(move |it| page + it * SPACING));
        addresses.map(|address| AtomicU64::from_ptr(address as *mut u64)).collect()
    }
}

impl Flag {
    /// `None` if no word is free, or the driver refuses. `stream` must outlive the wait.
    pub fn record(context: &Arc<Context>, stream: Handle, recent: &RecentKernels) -> Option<Self> {
        let cuda = context.enter().ok()?;
        let word = context.flags.0.lock().get_or_insert_with(|| pin_words(&cuda)).pop()?;
        word.store(0, Ordering::Relaxed);
        // SAFETY: the stream is alive, and the GPU reaches the word at the host's address.
        unsafe { (cuda.write_value)(stream, word.as_ptr() as u64, 1, 0) }.result().ok()?;
        Some(Self {
            context: context.clone(),
            stream,
            word,
            was_written: AtomicBool::new(false),
            recent: recent.clone(),
        })
    }
}

impl Fence for Flag {
    fn wait(&self) -> Result<()> {
        wait(&self.context, &self.recent, |cuda| {
            let is_written = || self.word.load(Ordering::Acquire) != 0;
            let status = poll(|waited| match is_written() {
                true => Status::SUCCESS,
                // After a fault the word is never written, and only the driver can tell.
                // SAFETY: the stream outlives the wait.
                false if waited > SPIN => unsafe { (cuda.query_stream)(self.stream) },
                false => Status::NOT_READY,
            });
            self.was_written.store(is_written(), Ordering::Relaxed);
            status
        })
    }

    fn time(&self) -> Result<u64> {
        Ok(now())
    }
}

impl Drop for Flag {
    fn drop(&mut self) {
        // A word that the GPU may yet write cannot serve again.
        if !self.context.is_inherited() && *self.was_written.get_mut() {
            self.context.flags.0.lock().get_or_insert_default().push(self.word);
        }
    }
}
