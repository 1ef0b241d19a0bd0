//! A command queue's stream, and the fences in it.
//!
//! A command buffer has no recording here. Its commands are submitted one by one, so that they
//! too are cut into slices and get specialised code.

use crate::context::Context;
use crate::external::Semaphore;
use crate::timeline::{Recorder, Stamp, Timeline};
use sorrel_runtime::device::{Fence, Operation, Stream, Strided};
use sorrel_runtime::{Result, bail, error};
use sorrel_sys::clock::now;
use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub struct VulkanStream {
    timeline: Arc<Timeline>,
    /// Timed fences come in pairs, round one command. Between them no batch is submitted early,
    /// since the pause until the next would count as the command's time.
    is_timing: bool,
}

/// The end of a batch.
struct VulkanFence {
    timeline: Arc<Timeline>,
    number: u64,
    time: Option<Arc<AtomicU64>>,
}

pub fn downcast<T: Any>(object: &dyn Any) -> Result<&T> {
    object.downcast_ref().ok_or_else(|| error!(InvalidOperation, "the object is another device's"))
}

/// Runs an operation to its end, outside any queue.
///
/// # Safety
///
/// As for [`sorrel_runtime::device::Device::execute`].
pub unsafe fn execute(context: &'static Context, operation: &Operation<'_>) -> Result<()> {
    let spare = context.spare_streams.lock().pop();
    let mut stream = spare.map_or_else(|| VulkanStream::new(context), Ok)?;
    // SAFETY: the memory is valid until we return, which is after the wait.
    let submitted = unsafe { stream.submit(operation) };
    let finished = stream.timeline.wait(stream.timeline.name_latest());
    context.spare_streams.lock().push(stream);
    submitted.and(finished)
}

impl VulkanStream {
    pub fn new(context: &'static Context) -> Result<Self> {
        Ok(Self { timeline: Timeline::new(&context.enter()?)?, is_timing: false })
    }
}

impl Recorder<'_> {
    /// # Safety
    ///
    /// As for [`Stream::submit`].
    unsafe fn record(&mut self, operation: &Operation<'_>) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe {
            match *operation {
                Operation::Launch(ref launch) => self.launch(launch),
                Operation::Copy { from, to, bytes } => {
                    self.copy(Strided::row(from), Strided::row(to), [bytes, 1, 1])
                }
                Operation::CopyRect { from, to, extent } => self.copy(from, to, extent),
                Operation::Fill { to, bytes, pattern } => {
                    self.fill(Strided::row(to), [bytes, 1, 1], pattern)
                }
                Operation::FillRect { to, extent, pattern } => self.fill(to, extent, pattern),
                // Shared memory stays in the host's, so there is nowhere to move it.
                Operation::Prefetch { .. } => Ok(()),
                Operation::Semaphore { semaphore, signals } => {
                    self.use_semaphore(downcast::<Semaphore>(semaphore)?.handle, signals)
                }
                Operation::Replay(_) => {
                    bail!(InvalidOperation, "the recording is another device's")
                }
            }
        }
    }
}

impl Stream for VulkanStream {
    unsafe fn submit(&mut self, operation: &Operation<'_>) -> Result<()> {
        let was_timing = std::mem::take(&mut self.is_timing);
        let vulkan = &self.timeline.context.enter()?;
        let mut recorder = self.timeline.recorder(vulkan);
        // SAFETY: as the caller promises.
        unsafe { recorder.record(operation) }?;
        self.is_timing = was_timing;
        if was_timing { Ok(()) } else { recorder.submit_if_due() }
    }

    fn fence(&mut self, timed: bool) -> Result<Arc<dyn Fence>> {
        let time = timed.then(|| Arc::new(AtomicU64::new(0)));
        if let Some(time) = &time {
            let is_end = std::mem::take(&mut self.is_timing);
            let vulkan = &self.timeline.context.enter()?;
            let mut recorder = self.timeline.recorder(vulkan);
            if !is_end {
                // Nothing then waits for this batch until the command has been added.
                recorder.submit_if(|batch| batch.is_named)?;
            }
            recorder.batch_for_stamps()?.stamp(vulkan.api(), Stamp::Time(time.clone()));
            if is_end {
                recorder.submit()?;
            }
            self.is_timing = !is_end;
        }
        let number = match self.is_timing {
            true => self.timeline.latest(),
            false => self.timeline.name_latest(),
        };
        Ok(Arc::new(VulkanFence { timeline: self.timeline.clone(), number, time }))
    }

    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()> {
        let VulkanFence { timeline: other, number, .. } = downcast(fence)?;
        if other.has_passed(*number) || Arc::ptr_eq(other, &self.timeline) {
            return Ok(());
        }
        let vulkan = &self.timeline.context.enter()?;
        other.submit_up_to(vulkan, *number)?;
        self.timeline.recorder(vulkan).follow(other, *number)
    }
}

impl Fence for VulkanFence {
    fn wait(&self) -> Result<()> {
        self.timeline.wait(self.number)
    }

    fn time(&self) -> Result<u64> {
        Ok(self.time.as_ref().map_or_else(now, |time| time.load(Ordering::Acquire)))
    }
}
