//! The batches of one stream, and the timeline semaphore that counts those that have ended.
//!
//! A submission costs as much as ten commands, so small commands gather in an open *batch*. It is
//! submitted when it holds enough work, or when somebody waits for it. Nothing waits for a batch
//! that has not been submitted, so streams can share one of Vulkan's queues without a deadlock.
//!
//! The lock of the open batch comes before that of the submitted ones, and a queue's comes last.

use crate::context::{Context, Entered};
use crate::memory::Memory;
use crate::pace::{Pace, Plan};
use crate::{clock, exit, reset};
use ash::prelude::VkResult;
use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use sorrel_libvulkan::AdapterKind;
use sorrel_runtime::Result;
use sorrel_sys::clock::now;
use sorrel_sys::sync::{Mutex, MutexGuard};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// A batch is submitted once it holds this much work, or this long after the one before. Drivers
/// take 5 to 20 µs for a submission.
pub const GATHER_NANOSECONDS: u64 = 100_000;
/// A stream that is this far ahead of the device waits for it. This only bounds memory.
const MAX_SUBMITTED: usize = 256;
const KEPT_BATCHES: usize = 16;
const TIMESTAMPS: usize = 16;
/// Waking from the driver's own wait takes some 50 µs, which is a few percent of this.
const SPIN: Duration = Duration::from_millis(2);
/// How often a sleeping thread looks whether the process is exiting.
const SLEEP: Duration = Duration::from_millis(50);

pub struct Timeline {
    pub context: &'static Context,
    queue: usize,
    semaphore: vk::Semaphore,
    /// The number of the latest batch that was submitted, and of the latest that was retired.
    submitted: AtomicU64,
    passed: AtomicU64,
    open: Mutex<Open>,
    closed: Mutex<Closed>,
}

#[derive(Default)]
struct Open {
    batch: Option<Batch>,
    last_submission: u64,
}

#[derive(Default)]
struct Closed {
    submitted: VecDeque<Batch>,
    spare: Vec<Handles>,
    latest_time: u64,
}

#[derive(Clone, Copy)]
struct Handles {
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    timestamps: vk::QueryPool,
}

pub struct Batch {
    handles: Handles,
    /// The use of each timestamp.
    stamps: Vec<Stamp>,
    /// What it waits for in other streams.
    awaited: Vec<(Arc<Timeline>, u64)>,
    /// Binary semaphores that are shared with another API.
    awaited_shared: Option<vk::Semaphore>,
    signalled_shared: Option<vk::Semaphore>,
    /// The stage of the latest command. The first follows commands of any stage.
    latest: Option<Stage>,
    /// A guess at the time that its commands take.
    pub nanoseconds: u64,
    /// Whether anybody has its number, and so may be waiting for its end.
    pub is_named: bool,
    pipeline: vk::Pipeline,
    /// Memory that only its commands use.
    held: Vec<Memory>,
    submission_time: u64,
}

pub enum Stamp {
    /// The time is wanted on the host's clock.
    Time(Arc<AtomicU64>),
    SliceStart,
    /// It follows a [`Stamp::SliceStart`].
    SliceEnd(Arc<Pace>, Plan),
}

/// The right to add commands to a timeline.
pub struct Recorder<'a> {
    pub vulkan: &'a Entered,
    pub timeline: &'a Timeline,
    open: MutexGuard<'a, Open>,
}

impl Handles {
    fn new(vulkan: &Entered) -> VkResult<Self> {
        let api = vulkan.api();
        let pool = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::TRANSIENT)
            .queue_family_index(vulkan.gpu.adapter.queue_family);
        let timestamps = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(TIMESTAMPS as u32);
        // SAFETY: each object is new, and the pool is destroyed only if it is not returned.
        unsafe {
            let pool = api.create_command_pool(&pool, None)?;
            let one =
                vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let made = api.allocate_command_buffers(&one).and_then(|commands| {
                let timestamps = api.create_query_pool(&timestamps, None)?;
                api.reset_query_pool(timestamps, 0, TIMESTAMPS as u32);
                Ok(Self { pool, commands: commands[0], timestamps })
            });
            made.inspect_err(|_| api.destroy_command_pool(pool, None))
        }
    }

    /// # Safety
    ///
    /// The device has done with them.
    unsafe fn destroy(self, api: &ash::Device) {
        // SAFETY: as the caller promises.
        unsafe {
            api.destroy_command_pool(self.pool, None);
            api.destroy_query_pool(self.timestamps, None);
        }
    }
}

impl Batch {
    pub fn commands(&self) -> vk::CommandBuffer {
        self.handles.commands
    }

    pub fn is_empty(&self) -> bool {
        self.latest.is_none()
    }

    /// Makes the next commands, which are of `stage`, see all that the earlier ones wrote.
    pub fn order(&mut self, api: &ash::Device, stage: Stage) {
        let both = Stage::COMPUTE_SHADER | Stage::TRANSFER;
        let reads = Access::SHADER_READ | Access::TRANSFER_READ;
        let from = self.latest.replace(stage).unwrap_or(both);
        self.barrier(api, from, both, reads | writes_of(both));
    }

    /// Says whether another pipeline was bound before.
    pub fn bind(&mut self, api: &ash::Device, pipeline: vk::Pipeline) -> bool {
        let is_new = std::mem::replace(&mut self.pipeline, pipeline) != pipeline;
        if is_new {
            // SAFETY: the batch is being recorded.
            unsafe {
                api.cmd_bind_pipeline(self.commands(), vk::PipelineBindPoint::COMPUTE, pipeline)
            };
        }
        is_new
    }

    fn barrier(&self, api: &ash::Device, from: Stage, to: Stage, access: Access) {
        let memory =
            [vk::MemoryBarrier::default().src_access_mask(writes_of(from)).dst_access_mask(access)];
        let plain = vk::DependencyFlags::empty();
        // SAFETY: the batch is being recorded.
        unsafe { api.cmd_pipeline_barrier(self.commands(), from, to, plain, &memory, &[], &[]) };
    }

    /// Has the time noted at which all earlier commands have ended. There must be room: see
    /// [`Recorder::batch_for_stamps`].
    pub fn stamp(&mut self, api: &ash::Device, stamp: Stamp) {
        let (Handles { commands, timestamps, .. }, index) = (self.handles, self.stamps.len());
        assert!(index < TIMESTAMPS);
        // SAFETY: the batch is being recorded, and this query was reset and is unused.
        unsafe {
            api.cmd_write_timestamp(commands, Stage::BOTTOM_OF_PIPE, timestamps, index as u32)
        };
        self.stamps.push(stamp);
    }
}

fn writes_of(stages: Stage) -> Access {
    let with = |stage, access| if stages.contains(stage) { access } else { Access::empty() };
    with(Stage::COMPUTE_SHADER, Access::SHADER_WRITE)
        | with(Stage::TRANSFER, Access::TRANSFER_WRITE)
}

impl Timeline {
    pub fn new(vulkan: &Entered) -> Result<Arc<Self>> {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the device has timeline semaphores.
        let semaphore = unsafe { vulkan.api().create_semaphore(&info, None) };
        let timeline = Arc::new(Self {
            context: vulkan.context,
            queue: MADE.fetch_add(1, Ordering::Relaxed) % vulkan.queues.len(),
            semaphore: vulkan.check(semaphore, "making a queue")?,
            submitted: AtomicU64::new(0),
            passed: AtomicU64::new(0),
            open: Mutex::default(),
            closed: Mutex::default(),
        });
        exit::note(&timeline);
        Ok(timeline)
    }

    pub fn recorder<'a>(&'a self, vulkan: &'a Entered) -> Recorder<'a> {
        Recorder { vulkan, timeline: self, open: self.open.lock() }
    }

    pub fn has_passed(&self, number: u64) -> bool {
        self.passed.load(Ordering::Acquire) >= number
    }

    /// The number of the latest batch, submitted or not.
    pub fn latest(&self) -> u64 {
        let open = self.open.lock();
        self.submitted.load(Ordering::Acquire) + u64::from(open.batch.is_some())
    }

    /// As [`Self::latest`], for somebody who may wait for it.
    pub fn name_latest(&self) -> u64 {
        let mut open = self.open.lock();
        let is_open = open.batch.as_mut().map(|batch| batch.is_named = true).is_some();
        self.submitted.load(Ordering::Acquire) + u64::from(is_open)
    }

    pub fn submit_up_to(&self, vulkan: &Entered, number: u64) -> Result<()> {
        let is_open = || self.submitted.load(Ordering::Acquire) < number;
        if is_open() {
            let mut recorder = self.recorder(vulkan);
            if is_open() {
                recorder.submit()?;
            }
        }
        Ok(())
    }

    /// Returns when the batch of this number has been retired.
    pub fn wait(&self, number: u64) -> Result<()> {
        if !self.has_passed(number) {
            self.submit_up_to(&self.context.enter()?, number)?;
        }
        self.wait_for_submitted(number)
    }

    pub fn wait_for_submitted(&self, number: u64) -> Result<()> {
        let started = Instant::now();
        // A device in software needs the core that a spinning thread would take.
        let spins = self.context.adapter.kind != AdapterKind::Software;
        while !self.has_passed(number) {
            let vulkan = &self.context.enter()?;
            while spins && started.elapsed() < SPIN && self.counter(vulkan)? < number {
                std::hint::spin_loop();
            }
            self.retire_after(vulkan, number, SLEEP)?;
        }
        Ok(())
    }

    /// Waits for all the work, but not past `deadline`. Whoever waits for it later hears any error.
    pub fn finish_by(&self, deadline: Instant) {
        let submitted = || self.submitted.load(Ordering::Acquire);
        // An application that has made an instance of its own may have put a layer's handler first.
        if self.has_passed(submitted()) && self.open.lock().batch.is_none() {
            return;
        }
        let Ok(vulkan) = &self.context.enter() else { return };
        let left = || deadline.saturating_duration_since(Instant::now());
        // A thread that holds the open batch may be waiting for the earlier ones.
        if self.retire_after(vulkan, submitted(), left()).is_ok() && !left().is_zero() {
            let _ = self.recorder(vulkan).submit();
            let _ = self.retire_after(vulkan, submitted(), left());
        }
    }

    fn counter(&self, vulkan: &Entered) -> Result<u64> {
        // SAFETY: the semaphore is alive.
        let counter = unsafe { vulkan.api().get_semaphore_counter_value(self.semaphore) };
        match counter.map_err(|code| vulkan.lose(code))? {
            // Some drivers say in this way that the device is lost.
            u64::MAX => Err(vulkan.lose(vk::Result::ERROR_DEVICE_LOST)),
            counter => Ok(counter),
        }
    }

    /// Retires the batches up to `number`, if they end within `patience`.
    ///
    /// The counter alone proves nothing: a reset signals it too. Some drivers report that in a wait,
    /// and for the others there is [`reset`].
    fn retire_after(&self, vulkan: &Entered, number: u64, patience: Duration) -> Result<()> {
        let (semaphores, numbers) = ([self.semaphore], [number]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&numbers);
        // SAFETY: the semaphore is alive.
        match unsafe { vulkan.api().wait_semaphores(&info, patience.as_nanos() as u64) } {
            Ok(()) => {}
            Err(vk::Result::TIMEOUT) => return Ok(()),
            Err(code) => return Err(vulkan.lose(code)),
        }
        let closed = &mut *self.closed.lock();
        let is_old = |batch: &Batch| now() >= batch.submission_time + reset::SUSPECT_NANOSECONDS;
        if !self.has_passed(number) && closed.submitted.front().is_some_and(is_old) {
            vulkan.rule_out_reset(self.queue)?;
        }
        while !self.has_passed(number)
            && let Some(batch) = closed.submitted.pop_front()
        {
            closed.retire(vulkan, batch).map_err(|code| vulkan.lose(code))?;
            self.passed.fetch_add(1, Ordering::Release);
        }
        Ok(())
    }

    /// Retires what has ended, without waiting.
    fn catch_up(&self, vulkan: &Entered) -> Result<()> {
        if self.has_passed(self.submitted.load(Ordering::Acquire)) {
            return Ok(());
        }
        match self.counter(vulkan)? {
            ended if self.has_passed(ended) => Ok(()),
            ended => self.retire_after(vulkan, ended, Duration::ZERO),
        }
    }
}

impl Closed {
    /// Reads the times of a batch that has ended, and makes its handles ready for another.
    fn retire(&mut self, vulkan: &Entered, batch: Batch) -> VkResult<()> {
        let (api, adapter, handles) = (vulkan.api(), &vulkan.gpu.adapter, batch.handles);
        let ticks = &mut [0u64; TIMESTAMPS][..batch.stamps.len()];
        // SAFETY: the batch has ended, and wrote these timestamps.
        unsafe {
            if !ticks.is_empty() {
                let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
                api.get_query_pool_results(handles.timestamps, 0, ticks, flags)?;
                api.reset_query_pool(handles.timestamps, 0, ticks.len() as u32);
            }
            if self.spare.len() < KEPT_BATCHES {
                api.reset_command_pool(handles.pool, vk::CommandPoolResetFlags::empty())?;
                self.spare.push(handles);
            } else {
                handles.destroy(api);
            }
        }
        let mut origin = None;
        for (index, stamp) in batch.stamps.iter().enumerate() {
            match stamp {
                Stamp::Time(place) => {
                    let read = || vulkan.clock.origin(&vulkan.gpu, ticks[ticks.len() - 1]);
                    let time = origin.get_or_insert_with(read).time(adapter, ticks[index]);
                    // A new origin must not make time run backwards, nor ahead of the host.
                    self.latest_time = self.latest_time.max(time.min(now()));
                    place.store(self.latest_time, Ordering::Release);
                }
                Stamp::SliceStart => {}
                Stamp::SliceEnd(pace, plan) => {
                    let time = clock::nanoseconds_between(adapter, ticks[index - 1], ticks[index]);
                    pace.note(plan, time.max(1) as u64);
                }
            }
        }
        Ok(())
    }
}

impl Recorder<'_> {
    /// The open batch, or a new one.
    pub fn batch(&mut self) -> Result<&mut Batch> {
        let batch = match self.open.batch.take() {
            Some(batch) => batch,
            None => self.begin()?,
        };
        Ok(self.open.batch.insert(batch))
    }

    /// A batch with room for two more timestamps.
    pub fn batch_for_stamps(&mut self) -> Result<&mut Batch> {
        self.submit_if(|batch| batch.stamps.len() + 2 > TIMESTAMPS)?;
        self.batch()
    }

    fn begin(&mut self) -> Result<Batch> {
        let Self { vulkan, timeline, .. } = *self;
        timeline.catch_up(vulkan)?;
        timeline.wait_for_submitted(self.submitted().saturating_sub(MAX_SUBMITTED as u64))?;
        let spare = timeline.closed.lock().spare.pop();
        let once = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        let begun = spare.map_or_else(|| Handles::new(vulkan), Ok).and_then(|handles| {
            // SAFETY: the pool is new or was reset, and is ours alone.
            unsafe { vulkan.api().begin_command_buffer(handles.commands, &once) }.map(|()| handles)
        });
        Ok(Batch {
            handles: vulkan.check(begun, "recording commands")?,
            stamps: Vec::new(),
            awaited: Vec::new(),
            awaited_shared: None,
            signalled_shared: None,
            latest: None,
            nanoseconds: 0,
            is_named: false,
            pipeline: vk::Pipeline::null(),
            held: Vec::new(),
            submission_time: 0,
        })
    }

    fn submitted(&self) -> u64 {
        self.timeline.submitted.load(Ordering::Acquire)
    }

    /// Keeps memory until every command so far has ended.
    pub fn hold(&mut self, memory: Memory) {
        let mut closed;
        let latest = match &mut self.open.batch {
            Some(batch) => Some(batch),
            None => {
                closed = self.timeline.closed.lock();
                closed.submitted.back_mut()
            }
        };
        if let Some(batch) = latest {
            batch.held.push(memory);
        }
    }

    /// Holds later commands back until a submitted batch of another timeline has ended.
    pub fn follow(&mut self, other: &Arc<Timeline>, number: u64) -> Result<()> {
        // A wait holds back the whole of its batch.
        self.submit_if(|batch| !batch.is_empty() || batch.is_named)?;
        let awaited = &mut self.batch()?.awaited;
        match awaited.iter_mut().find(|(known, _)| Arc::ptr_eq(known, other)) {
            Some((_, known)) => *known = number.max(*known),
            None => awaited.push((other.clone(), number)),
        }
        Ok(())
    }

    /// Submits a signal of a binary semaphore, or a wait for it.
    ///
    /// # Safety
    ///
    /// It lives until the batch has ended, and the signal that a wait takes has been submitted.
    pub unsafe fn use_semaphore(&mut self, semaphore: vk::Semaphore, signals: bool) -> Result<()> {
        if signals {
            self.batch()?.signalled_shared = Some(semaphore);
        } else {
            self.submit_if(|batch| !batch.is_empty() || batch.is_named)?;
            self.batch()?.awaited_shared = Some(semaphore);
        }
        self.submit().map(drop)
    }

    /// Whether no command is left to run, or to wait for.
    pub fn is_idle(&self) -> Result<bool> {
        let is_busy = |batch: &Batch| !batch.is_empty() || !batch.awaited.is_empty();
        if self.open.batch.as_ref().is_some_and(is_busy) {
            return Ok(false);
        }
        self.timeline.catch_up(self.vulkan)?;
        Ok(self.timeline.has_passed(self.submitted()))
    }

    pub fn submit_if(&mut self, wanted: impl FnOnce(&Batch) -> bool) -> Result<()> {
        if self.open.batch.as_ref().is_some_and(wanted) {
            self.submit()?;
        }
        Ok(())
    }

    /// Submits the open batch if further gathering would leave the device idle for too long.
    pub fn submit_if_due(&mut self) -> Result<()> {
        let due = self.open.last_submission + GATHER_NANOSECONDS;
        self.submit_if(|batch| batch.nanoseconds >= GATHER_NANOSECONDS || now() >= due)
    }

    /// Submits the open batch, if there is one, and gives the number of the latest.
    pub fn submit(&mut self) -> Result<u64> {
        let Some(batch) = self.open.batch.take() else { return Ok(self.submitted()) };
        let Self { vulkan, timeline, .. } = *self;
        let (api, number) = (vulkan.api(), self.submitted() + 1);
        // A semaphore's signal does not make the device's writes visible to the host.
        if !batch.is_empty() {
            let both = Stage::COMPUTE_SHADER | Stage::TRANSFER;
            batch.barrier(api, both, Stage::HOST, Access::HOST_READ | Access::HOST_WRITE);
        }
        let binary = |semaphore: Option<_>| semaphore.map(|it| (it, 0));
        let others = batch.awaited.iter().map(|(other, number)| (other.semaphore, *number));
        let (awaited, awaited_numbers): (Vec<_>, Vec<_>) =
            others.chain(binary(batch.awaited_shared)).unzip();
        let stages = vec![Stage::ALL_COMMANDS; awaited.len()];
        let (signalled, numbers): (Vec<_>, Vec<_>) = [(timeline.semaphore, number)]
            .into_iter()
            .chain(binary(batch.signalled_shared))
            .unzip();
        let commands = [batch.commands()];
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&awaited_numbers)
            .signal_semaphore_values(&numbers);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&awaited)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&commands)
            .signal_semaphores(&signalled)
            .push_next(&mut values);
        timeline.closed.lock().submitted.push_back(Batch { submission_time: now(), ..batch });
        // SAFETY: the batch keeps its handles and semaphores alive, and the queue is locked.
        let submitted = unsafe {
            api.end_command_buffer(commands[0]).and_then(|()| {
                api.queue_submit(*vulkan.queues[timeline.queue].lock(), &[info], vk::Fence::null())
            })
        };
        submitted.map_err(|code| vulkan.lose(code))?;
        timeline.submitted.store(number, Ordering::Release);
        self.open.last_submission = now();
        Ok(number)
    }

    /// Returns when every command so far has ended.
    pub fn finish(&mut self) -> Result<()> {
        let number = self.submit()?;
        self.timeline.wait_for_submitted(number)
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        let Ok(vulkan) = &self.context.enter() else { return };
        if self.recorder(vulkan).finish().is_ok() {
            // SAFETY: every batch has ended, and so has any of another timeline that waited for one.
            unsafe {
                self.closed.get_mut().spare.drain(..).for_each(|it| it.destroy(vulkan.api()));
                vulkan.api().destroy_semaphore(self.semaphore, None);
            }
        }
    }
}
