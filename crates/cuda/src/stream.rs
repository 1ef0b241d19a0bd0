//! A command queue's CUDA stream, and command buffers as CUDA graphs.

use crate::PRINTF_BUFFER_BYTES;
use crate::context::Context;
use crate::event::{GpuFence, Passed, new_stream};
use crate::external::Semaphore;
use crate::flag::Flag;
use crate::kernel::{Code, Kernel, suits_a_graph};
use crate::memory::{Memory, Side, prefetch};
use crate::replay::{Prepared, Starter};
use crate::staging::Staging;
use crate::transfer::Transfers;
use sorrel_libcuda::{CAPTURE_RELAXED, Handle, fetch};
use sorrel_protocol::metadata::PrintfSite;
use sorrel_runtime::device::gpu::{GpuCode, PrintfBuffer, RecentKernels, Sequences};
use sorrel_runtime::device::{
    DeviceAddress, Fence, HostAddress, Launch, LoadedKernel, MemoryKind, NdRange, Operation, Place,
    Recording, Stream, Strided,
};
use sorrel_runtime::{Result, error};
use sorrel_sys::clock::now;
use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct GpuStream {
    starter: Starter,
    /// A stream that is being captured has none.
    sequences: Option<Sequences<Starter>>,
    is_holding: Arc<AtomicBool>,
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
        let starter = Starter::new(context, new_stream(&context.enter()?)?);
        let sequences = Some(Sequences::default());
        Ok(Self {
            starter,
            sequences,
            is_holding: Arc::default(),
            printf_buffer: None,
            staging: Staging::default(),
        })
    }

    /// Starts the launches that are held back, and gives the kernels that a fence comes after.
    fn begin_interval(&mut self) -> &Starter {
        self.flush();
        if !self.starter.recent.is_empty() {
            self.starter.earlier = std::mem::take(&mut self.starter.recent);
        }
        &self.starter
    }

    /// Runs a `step` of the stream's sequences, if it has any.
    fn with_sequences<T>(
        &mut self,
        step: impl FnOnce(&mut Sequences<Starter>, &mut Starter) -> T,
    ) -> Option<T> {
        let sequences = self.sequences.as_mut()?;
        let was_holding = sequences.is_holding();
        let result = step(sequences, &mut self.starter);
        self.is_holding.store(sequences.is_holding(), Ordering::Relaxed);
        let context = &self.starter.context;
        // Launches that are lost with the GPU stay on record as unfinished.
        if sequences.is_holding() != was_holding && !(was_holding && context.is_lost()) {
            context.activity.note_holding(!was_holding);
        }
        Some(result)
    }

    /// # Safety
    ///
    /// As for [`Stream::submit`]. `printf` is present if the kernel prints.
    unsafe fn launch(
        &mut self,
        code: &Arc<Code>,
        launch: &Launch,
        printf: Option<DeviceAddress>,
    ) -> Result<()> {
        let is_plain = printf.is_none() && suits_a_graph(code.limits());
        code.dispatches(launch, printf).try_for_each(|dispatch| {
            // SAFETY: the caller's promise is passed on.
            let launch = unsafe { Prepared::new(code.clone(), dispatch) };
            if is_plain && self.sequences.is_some() {
                self.with_sequences(|it, starter| it.add(starter, launch)).unwrap_or(Ok(()))
            } else {
                self.flush();
                let context = self.starter.context.clone();
                self.starter.launch_plainly(&context.enter()?, &launch)
            }
        })
    }

    /// Runs a kernel that prints to its end, so that one buffer serves every launch.
    ///
    /// # Safety
    ///
    /// As for [`Stream::submit`].
    unsafe fn launch_and_print(
        &mut self,
        kernel: &Arc<Code>,
        launch: &Launch,
        sites: &[PrintfSite],
    ) -> Result<()> {
        self.flush();
        let context = self.starter.context.clone();
        let cuda = &context.enter()?;
        let layout = PrintfBuffer { capacity: PRINTF_BUFFER_BYTES };
        let new = || Memory::new(&context, MemoryKind::Device, layout.bytes(), 0);
        let buffer = self.printf_buffer.take().map_or_else(new, Ok)?;
        let address = self.printf_buffer.insert(buffer).address();
        let transfers = Transfers { cuda, stream: self.starter.stream };
        let (header, action) = (layout.empty_header(), "moving printf output");
        let from = Side::Pageable(HostAddress::of(header.as_ptr()));
        // SAFETY: the header fits the buffer, and the driver has read pageable memory when it
        // returns. The launch is as the caller promises.
        unsafe {
            self.starter
                .check(transfers.copy(from, Side::Reached(address), header.len() as u64), action)?;
            self.launch(kernel, launch, Some(address))?;
        }
        self.fence(false)?.wait()?;
        layout.drain(&kernel.name, sites, |offset, bytes| {
            let from = Side::Reached(address.offset(offset));
            let to = Side::Pageable(HostAddress::of(bytes.as_mut_ptr()));
            // SAFETY: `drain` reads within the buffer, and the copy is over when we return.
            self.starter.check(unsafe { transfers.copy(from, to, bytes.len() as u64) }, action)?;
            self.fence(false)?.wait()
        })
    }
}

/// Whether the GPU can do the operation with no help from the host.
fn needs_no_host(operation: &Operation<'_>) -> bool {
    let is_pinned = |place: Place| place.downcast::<Memory>().is_some();
    match *operation {
        Operation::Launch(launch) => downcast::<Kernel>(launch.kernel).is_ok_and(|kernel| {
            !kernel.description().uses_printf && suits_a_graph(kernel.limits())
        }),
        Operation::Copy { from, to, .. } => is_pinned(from) && is_pinned(to),
        Operation::CopyRect { from, to, .. } => is_pinned(from.start) && is_pinned(to.start),
        Operation::Fill { .. } | Operation::FillRect { .. } => true,
        Operation::Prefetch { .. } | Operation::Replay(_) | Operation::Semaphore { .. } => false,
    }
}

impl GpuStream {
    /// Runs an operation, or records it if the stream is being captured.
    ///
    /// # Safety
    ///
    /// As for [`Stream::submit`].
    unsafe fn start(&mut self, operation: &Operation<'_>) -> Result<()> {
        self.starter.context.events.last_submission.store(now(), Ordering::Relaxed);
        if let Operation::Launch(launch) = operation {
            let (code, local) = downcast::<Kernel>(launch.kernel)?.choose(launch)?;
            let range = &NdRange { local: Some(local), ..*launch.range };
            let launch = &Launch { range, ..*launch };
            // SAFETY: the caller's promise is passed on.
            return unsafe {
                match &code.printf_sites {
                    Some(sites) => self.launch_and_print(&code, launch, sites),
                    None => self.launch(&code, launch, None),
                }
            };
        }
        self.flush();
        let context = self.starter.context.clone();
        let cuda = &context.enter()?;
        let transfers = Transfers { cuda, stream: self.starter.stream };
        let side = |place| Side::of(&context, place);
        let rect = |box_: Strided<_>| side(box_.start).map(|start| box_.at(start));
        // SAFETY: the caller's promise is passed on.
        let (done, action) = unsafe {
            match *operation {
                Operation::Launch(_) => unreachable!("it has been started"),
                Operation::Copy { from, to, bytes } => {
                    let (from, to) = (side(from)?, side(to)?);
                    if self.staging.suits(&context, cuda, from, to, bytes) {
                        let recent = self.starter.suspects();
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
                Operation::Prefetch { place, bytes, to_host } => {
                    (prefetch(cuda, transfers.stream, place, bytes, to_host), "a migration")
                }
                Operation::Semaphore { semaphore, signals } => {
                    let semaphore = downcast::<Semaphore>(semaphore)?;
                    (
                        semaphore.submit(cuda, transfers.stream, signals)?.result(),
                        "using a semaphore",
                    )
                }
                Operation::Replay(recording) => {
                    let graph = downcast::<Graph>(recording)?;
                    self.starter.recent.add_all(&graph.recent);
                    (
                        (cuda.launch_graph)(graph.handle, self.starter.stream).result(),
                        "a command buffer",
                    )
                }
            }
        };
        self.starter.check(done, action)
    }
}

impl Stream for GpuStream {
    unsafe fn submit(&mut self, operation: &Operation<'_>) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.start(operation) }?;
        self.starter.context.activity.note_work(self.starter.stream);
        Ok(())
    }

    fn flush(&mut self) {
        self.with_sequences(Sequences::end_run);
    }

    fn has_put_off(&self) -> Option<Arc<AtomicBool>> {
        Some(self.is_holding.clone())
    }

    fn fence(&mut self, timed: bool) -> Result<Arc<dyn Fence>> {
        let Starter { context, stream, earlier, .. } = self.begin_interval();
        match GpuFence::record(context, *stream, timed, earlier.clone()) {
            Err(_) if context.has_ended_cleanly() => Ok(Arc::new(Passed)),
            fence => Ok(Arc::new(fence?)),
        }
    }

    fn mark_end(&mut self) -> Result<Arc<dyn Fence>> {
        let Starter { context, stream, earlier, .. } = self.begin_interval();
        match Flag::record(context, *stream, earlier) {
            Some(flag) => Ok(Arc::new(flag)),
            None => self.fence(false),
        }
    }

    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()> {
        self.flush();
        let (cuda, event) = (self.starter.context.enter()?, downcast::<GpuFence>(fence)?.handle());
        // SAFETY: both handles are alive, and the stream takes the event's present state.
        self.starter.check(
            unsafe { (cuda.stream_wait)(self.starter.stream, event, 0) }.result(),
            "waiting for a queue",
        )
    }

    fn record(&mut self, operations: &[Operation<'_>]) -> Result<Option<Arc<dyn Recording>>> {
        if operations.is_empty() || !operations.iter().all(needs_no_host) {
            return Ok(None);
        }
        let cuda = self.starter.context.enter()?;
        let mut capture = Self::new(&self.starter.context)?;
        capture.sequences = None;
        let action = "recording a command buffer";
        // SAFETY: a stream that captures runs nothing, and the graph is destroyed once, after use.
        let handle = unsafe {
            cuda.check((cuda.begin_capture)(capture.starter.stream, CAPTURE_RELAXED), action)?;
            let captured = operations.iter().try_for_each(|operation| capture.start(operation));
            let instance = fetch(|graph| (cuda.end_capture)(capture.starter.stream, graph))
                .and_then(|graph| {
                    let instance = fetch(|instance| (cuda.instantiate_graph)(instance, graph, 0));
                    (cuda.destroy_graph)(graph);
                    instance
                });
            captured?;
            instance.map_err(|status| self.starter.context.error(status, action))?
        };
        let recent = std::mem::take(&mut capture.starter.recent);
        Ok(Some(Arc::new(Graph { context: self.starter.context.clone(), handle, recent })))
    }
}

impl Drop for GpuStream {
    fn drop(&mut self) {
        if let Ok(cuda) = self.starter.context.enter() {
            self.starter.context.activity.forget(self.starter.stream);
            // SAFETY: the stream is ours.
            unsafe { (cuda.destroy_stream)(self.starter.stream) };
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
