//! Where commands are enqueued, for one device.

use crate::command::Command;
use crate::device::{Device, Stream};
use crate::memory::Site;
use crate::scheduler::{Enqueue, QueueOrder};
use crate::sync::Mutex;
use crate::{Context, Event, Header, LogicalDevice, OnDevice, Result, trace};
use opencl_sys as cl;
use sorrel_sys::clock::now;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueSettings {
    pub out_of_order: bool,
    pub profiling: bool,
}

#[repr(C)]
pub struct Queue {
    pub header: Header,
    pub device: Arc<LogicalDevice>,
    pub settings: QueueSettings,
    /// Present if kernels enqueue on it, and the host does not.
    pub on_device: Option<OnDevice>,
    pub given_properties: Vec<u64>,
    pub(crate) site: Site,
    /// The queue's place in the scheduler.
    pub(crate) index: usize,
    pub(crate) stream: Option<Mutex<Box<dyn Stream>>>,
    /// See [`Stream::has_put_off`].
    has_put_off: Option<Arc<AtomicBool>>,
    /// The queue's number in the profile, if one is being written.
    pub(crate) traced: Option<u64>,
    pub context: Arc<Context>,
}

/// All that an enqueue says beside the command itself.
#[derive(Clone, Copy)]
pub struct Submission<'a> {
    /// For the event's `CL_EVENT_COMMAND_TYPE`.
    pub command_type: u32,
    pub wait_list: &'a [&'a Arc<Event>],
    pub wants_event: bool,
    pub blocking: bool,
}

impl Queue {
    pub fn new(
        context: &Arc<Context>,
        device: &Arc<LogicalDevice>,
        settings: QueueSettings,
        given_properties: Vec<u64>,
    ) -> Result<Arc<Self>> {
        Self::make(context, device, settings, None, given_properties)
    }

    pub(crate) fn make(
        context: &Arc<Context>,
        device: &Arc<LogicalDevice>,
        settings: QueueSettings,
        on_device: Option<OnDevice>,
        given_properties: Vec<u64>,
    ) -> Result<Arc<Self>> {
        context.require_device(device)?;
        device.require_not_forked()?;
        let stream = if on_device.is_none() { device.backend().stream()? } else { None };
        Ok(Arc::new(Self {
            header: Header::default(),
            device: device.clone(),
            settings,
            on_device,
            given_properties,
            site: context.site_of(device),
            index: context.scheduler.add_queue(),
            has_put_off: stream.as_ref().and_then(|stream| stream.has_put_off()),
            stream: stream.map(Mutex::new),
            traced: on_device.is_none().then(trace::next_queue).flatten(),
            context: context.clone(),
        }))
    }

    pub(crate) fn backend(&self) -> &dyn Device {
        &**self.device.backend()
    }

    pub(crate) fn is_timed(&self) -> bool {
        self.settings.profiling || self.traced.is_some()
    }

    /// The time, if anything will ask for it.
    pub(crate) fn clock(&self) -> u64 {
        if self.is_timed() { now() } else { 0 }
    }

    /// Returns an event if the submission wants one.
    pub fn enqueue(
        self: &Arc<Self>,
        command: Command,
        submission: Submission<'_>,
    ) -> Result<Option<Arc<Event>>> {
        self.add(command, submission, QueueOrder::default())
    }

    /// A command that ends when the wait list has, or without one, all earlier commands. Later
    /// commands wait for it if it is a `barrier`.
    pub fn enqueue_marker(
        self: &Arc<Self>,
        barrier: bool,
        submission: Submission<'_>,
    ) -> Result<Option<Arc<Event>>> {
        let ordering =
            QueueOrder { after_all: submission.wait_list.is_empty(), before_all: barrier };
        self.add(Command::nothing(self), submission, ordering)
    }

    pub fn require_events(&self, wait_list: &[&Arc<Event>]) -> Result<()> {
        let check = |event: &&Arc<Event>| {
            self.context.require_own(event.context(), "an event of the wait list")
        };
        wait_list.iter().try_for_each(check)
    }

    fn add(
        self: &Arc<Self>,
        command: Command,
        submission: Submission<'_>,
        mut ordering: QueueOrder,
    ) -> Result<Option<Arc<Event>>> {
        let Submission { command_type, wait_list, wants_event, blocking } = submission;
        self.require_on_host()?;
        self.require_events(wait_list)?;
        self.device.require_not_forked()?;
        if self.context.gl.get().is_some() {
            let is_fence =
                |it: &&Arc<Event>| it.command_type == cl::CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR;
            crate::ensure!(
                command_type == cl::CL_COMMAND_ACQUIRE_GL_OBJECTS
                    || !wait_list.iter().any(is_fence),
                InvalidEvent,
                "only clEnqueueAcquireGLObjects waits for the event of an OpenGL fence"
            );
        }
        if self.context.has_foreign_memory.load(Ordering::Relaxed) {
            command.warn_of_unacquired();
        }
        if !self.settings.out_of_order {
            ordering = QueueOrder { after_all: true, before_all: true };
        }
        let event = (wants_event || blocking).then(|| Event::of_command(self, command_type));
        let request = Enqueue { queue: self, event: event.as_ref(), wait_list, ordering, blocking };
        self.context.scheduler.enqueue(command, &request)?;
        Ok(event.filter(|_| wants_event))
    }

    pub fn flush(&self) {
        self.start_put_off();
        match self.has_put_off {
            Some(_) => self.context.scheduler.flush_beyond_streams(),
            None => self.context.scheduler.flush(),
        }
    }

    pub(crate) fn start_put_off(&self) {
        if let Some(stream) = &self.stream
            && self.has_put_off.as_ref().is_some_and(|it| it.load(Ordering::Relaxed))
        {
            stream.lock().flush();
        }
    }

    /// Waits for every command enqueued so far. Fails if one of them has failed, and the
    /// application has not been told.
    pub fn finish(&self) -> Result<()> {
        self.require_on_host()?;
        self.context.scheduler.finish(self.index)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.context.scheduler.remove_queue(self.index);
    }
}
