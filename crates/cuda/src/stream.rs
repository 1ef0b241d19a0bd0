//! A command queue's CUDA stream, and command buffers as CUDA graphs.

use crate::PRINTF_BUFFER_BYTES;
use crate::context::{Context, Current};
use crate::event::{GpuFence, Passed, new_stream};
use crate::external::Semaphore;
use crate::flag::Flag;
use crate::kernel::{Code, Kernel, has_much_private_memory};
use crate::memory::{Memory, Side};
use crate::staging::Staging;
use crate::transfer::Transfers;
use sorrel_libcuda::{CAPTURE_RELAXED, Handle, fetch};
use sorrel_protocol::metadata::PrintfSite;
use sorrel_runtime::device::gpu::{GpuCode, PrintfBuffer, RecentKernels};
use sorrel_runtime::device::{
    DeviceAddress, Fence, HostAddress, Launch, LoadedKernel, MemoryKind, NdRange, Operation, Place,
    Recording, Stream, Strided,
};
use sorrel_runtime::{Result, error};
use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub struct GpuStream {
    context: Arc<Context>,
    handle: Handle,
    recent: RecentKernels,
    /// The kernels before the latest fence, which may still be running.
    earlier: RecentKernels,
    printf_buffer: Option<Memory>,
    staging: Staging,
}

struct Graph {
    context: Arc<Context>,
    handle: Handle,
    recent: RecentKernels,
}

fn downcast<T: Any>(object: &dyn Any) -> Result<&T> {
    object.downcast_ref().ok_or_else(|| error!(InvalidOperation, "the object is another device's"))
}

impl GpuStream {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            context: context.clone(),
            handle: new_stream(&context.enter()?)?,
            recent: RecentKernels::default(),
            earlier: RecentKernels::default(),
            printf_buffer: None,
            staging: Staging::default(),
        })
    }

    fn begin_interval(&mut self) {
        if !self.recent.is_empty() {
            self.earlier = std::mem::take(&mut self.recent);
        }
    }

    /// A fault shows in whichever call comes next, and is then put down to the kernels before it.
    fn check(
        &self,
        done: Result<(), sorrel_libcuda::Status>,
        action: impl fmt::Display,
    ) -> Result<()> {
        done.map_err(|status| match status.is_fault() {
            true if self.recent.is_empty() => self.context.error(status, &self.earlier),
            true => self.context.error(status, &self.recent),
            false => self.context.error(status, action),
        })
    }

    /// # Safety
    ///
    /// As for [`Stream::submit`].
    unsafe fn launch(
        &mut self,
        cuda: &Current,
        kernel: &Code,
        launch: &Launch,
        printf: Option<DeviceAddress>,
    ) -> Result<()> {
        // SAFETY: as the caller promises.
        let start = || unsafe { kernel.launch(cuda, self.handle, launch, printf) };
        let done = match has_much_private_memory(kernel.limits()) {
            true => self.context.stack_limit.watch(cuda, start),
            false => start(),
        };
        self.check(done, format_args!("launching kernel '{}'", kernel.name))?;
        self.recent.add(&kernel.name);
        Ok(())
    }

    /// Runs a kernel that prints to its end, so that one buffer serves every launch.
    ///
    /// # Safety
    ///
    /// As for [`Stream::submit`].
    unsafe fn launch_and_print(
        &mut self,
        cuda: &Current,
        kernel: &Code,
        launch: &Launch,
        sites: &[PrintfSite],
    ) -> Result<()> {
        let layout = PrintfBuffer { capacity: PRINTF_BUFFER_BYTES };
        let new = || Memory::new(&self.context, MemoryKind::Device, layout.bytes(), 0);
        let buffer = self.printf_buffer.take().map_or_else(new, Ok)?;
        let address = self.printf_buffer.insert(buffer).address();
        let transfers = Transfers { cuda, stream: self.handle };
        let (header, action) = (layout.empty_header(), "moving printf output");
        let from = Side::Pageable(HostAddress::of(header.as_ptr()));
        // SAFETY: the header fits the buffer, and the driver has read pageable memory when it
        // returns. The launch is as the caller promises.
        unsafe {
            self.check(transfers.copy(from, Side::Reached(address), header.len() as u64), action)?;
            self.launch(cuda, kernel, launch, Some(address))?;
        }
        self.fence(false)?.wait()?;
        layout.drain(&kernel.name, sites, |offset, bytes| {
            let from = Side::Reached(address.offset(offset));
            let to = Side::Pageable(HostAddress::of(bytes.as_mut_ptr()));
            // SAFETY: `drain` reads within the buffer, and the copy is over when we return.
            self.check(unsafe { transfers.copy(from, to, bytes.len() as u64) }, action)?;
            self.fence(false)?.wait()
        })
    }
}

/// Whether the GPU can do the operation with no help from the host.
fn needs_no_host(operation: &Operation<'_>) -> bool {
    let is_pinned = |place: Place| place.downcast::<Memory>().is_some();
    match *operation {
        Operation::Launch(launch) => downcast::<Kernel>(launch.kernel).is_ok_and(|kernel| {
            !kernel.description().uses_printf && !has_much_private_memory(kernel.limits())
        }),
        Operation::Copy { from, to, .. } => is_pinned(from) && is_pinned(to),
        Operation::CopyRect { from, to, .. } => is_pinned(from.start) && is_pinned(to.start),
        Operation::Fill { .. } | Operation::FillRect { .. } | Operation::Prefetch { .. } => true,
        Operation::Replay(_) | Operation::Semaphore { .. } => false,
    }
}

impl GpuStream {
    /// Runs an operation, or records it if the stream is being captured.
    ///
    /// # Safety
    ///
    /// As for [`Stream::submit`].
    unsafe fn start(&mut self, operation: &Operation<'_>) -> Result<()> {
        let context = self.context.clone();
        let cuda = &context.enter()?;
        context.events.submissions.fetch_add(1, Ordering::Relaxed);
        let transfers = Transfers { cuda, stream: self.handle };
        let side = |place| Side::of(&context, place);
        let rect = |box_: Strided<_>| side(box_.start).map(|start| box_.at(start));
        // SAFETY: the caller's promise is passed on.
        let (done, action) = unsafe {
            match *operation {
                Operation::Launch(ref launch) => {
                    let (code, local) = downcast::<Kernel>(launch.kernel)?.choose(launch)?;
                    let range = &NdRange { local: Some(local), ..*launch.range };
                    let (code, launch) = (&*code, &Launch { range, ..*launch });
                    return match &code.printf_sites {
                        Some(sites) => self.launch_and_print(cuda, code, launch, sites),
                        None => self.launch(cuda, code, launch, None),
                    };
                }
                Operation::Copy { from, to, bytes } => {
                    let (from, to) = (side(from)?, side(to)?);
                    if self.staging.suits(&context, cuda, from, to, bytes) {
                        let recent =
                            if self.recent.is_empty() { &self.earlier } else { &self.recent };
                        return self.staging.copy(&context, &transfers, recent, (from, to), bytes);
                    }
                    (transfers.copy(from, to, bytes), "a copy")
                }
                Operation::CopyRect { from, to, extent } => {
                    (transfers.copy_rect(rect(from)?, rect(to)?, extent), "a copy")
                }
                Operation::Fill { to, bytes, pattern } => {
                    (transfers.fill(side(to)?, bytes, pattern), "a fill")
                }
                Operation::FillRect { to, extent, pattern } => {
                    (transfers.fill_rect(rect(to)?, extent, pattern), "a fill")
                }
                // Shared memory stays in the host's, so there is nowhere to move it.
                Operation::Prefetch { .. } => return Ok(()),
                Operation::Semaphore { semaphore, signals } => {
                    let semaphore = downcast::<Semaphore>(semaphore)?;
                    (semaphore.submit(cuda, self.handle, signals)?.result(), "using a semaphore")
                }
                Operation::Replay(recording) => {
                    let graph = downcast::<Graph>(recording)?;
                    self.recent.add_all(&graph.recent);
                    ((cuda.launch_graph)(graph.handle, self.handle).result(), "a command buffer")
                }
            }
        };
        self.check(done, action)
    }
}

impl Stream for GpuStream {
    unsafe fn submit(&mut self, operation: &Operation<'_>) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.start(operation) }?;
        self.context.activity.note_work(self.handle);
        Ok(())
    }

    fn fence(&mut self, timed: bool) -> Result<Arc<dyn Fence>> {
        self.begin_interval();
        match GpuFence::record(&self.context, self.handle, timed, self.earlier.clone()) {
            Err(_) if self.context.has_ended_cleanly() => Ok(Arc::new(Passed)),
            fence => Ok(Arc::new(fence?)),
        }
    }

    fn mark_end(&mut self) -> Result<Arc<dyn Fence>> {
        self.begin_interval();
        match Flag::record(&self.context, self.handle, &self.earlier) {
            Some(flag) => Ok(Arc::new(flag)),
            None => self.fence(false),
        }
    }

    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()> {
        let (cuda, event) = (self.context.enter()?, downcast::<GpuFence>(fence)?.handle());
        // SAFETY: both handles are alive, and the stream takes the event's present state.
        self.check(
            unsafe { (cuda.stream_wait)(self.handle, event, 0) }.result(),
            "waiting for a queue",
        )
    }

    fn record(&mut self, operations: &[Operation<'_>]) -> Result<Option<Arc<dyn Recording>>> {
        if operations.is_empty() || !operations.iter().all(needs_no_host) {
            return Ok(None);
        }
        let cuda = self.context.enter()?;
        let mut capture = Self::new(&self.context)?;
        let action = "recording a command buffer";
        // SAFETY: a stream that captures runs nothing, and the graph is destroyed once, after use.
        let handle = unsafe {
            cuda.check((cuda.begin_capture)(capture.handle, CAPTURE_RELAXED), action)?;
            let captured = operations.iter().try_for_each(|operation| capture.start(operation));
            let instance =
                fetch(|graph| (cuda.end_capture)(capture.handle, graph)).and_then(|graph| {
                    let instance = fetch(|instance| (cuda.instantiate_graph)(instance, graph, 0));
                    (cuda.destroy_graph)(graph);
                    instance
                });
            captured?;
            instance.map_err(|status| self.context.error(status, action))?
        };
        let recent = std::mem::take(&mut capture.recent);
        Ok(Some(Arc::new(Graph { context: self.context.clone(), handle, recent })))
    }
}

impl Drop for GpuStream {
    fn drop(&mut self) {
        if let Ok(cuda) = self.context.enter() {
            self.context.activity.forget(self.handle);
            // SAFETY: the stream is ours.
            unsafe { (cuda.destroy_stream)(self.handle) };
        }
    }
}

impl Recording for Graph {}

impl Drop for Graph {
    fn drop(&mut self) {
        if let Ok(cuda) = self.context.enter() {
            // SAFETY: the instance is ours, and the driver lets a replay in flight finish.
            unsafe { (cuda.destroy_graph_instance)(self.handle) };
        }
    }
}
