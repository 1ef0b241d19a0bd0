//! Commands: validated work, with every place resolved for one queue's device.
//!
//! A command holds each memory object and allocation that its places and addresses lie in. The
//! application's own memory comes as a [`crate::HostPointer`]. That is what makes running it sound.

mod batch;
mod buffer;
mod exchange;
mod host;
mod image;
mod layout;
mod mapping;
mod mutable;
mod relay;
mod shared;
mod transfer;

pub use batch::{BufferSettings, CommandBuffer, Readiness};
pub(crate) use layout::Layout;
pub use layout::Rect;
pub(crate) use mapping::Mappings;
pub use mapping::{MapAccess, Mapped};
pub use mutable::{Dispatch, Fields, MutableCommand, Update};
pub use transfer::Direction;

use crate::device::{DeviceSemaphore, Operation, Stream, Strided};
use crate::kernel::PreparedLaunch;
use crate::memory::{Effect, HeldPlace, Memory, SharedAllocation, Site};
use crate::trace::{self, Activity};
use crate::{ApplicationAddress, Queue, Result, error};
use batch::Batch;
use relay::Relay;
use smallvec::SmallVec;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub struct Command(Box<Parts>);

pub(crate) struct Parts {
    /// The memory in which the command works.
    pub site: Site,
    pub uses: SmallVec<[Use; 4]>,
    pub shared: Vec<Arc<SharedAllocation>>,
    pub work: Work,
    /// What the profile calls a transfer, and its bytes.
    pub transfer: Option<(&'static str, u64)>,
}

/// What a command does with some bytes of a memory object.
pub(crate) struct Use {
    pub memory: Arc<Memory>,
    pub range: Range<u64>,
    pub effect: Effect,
}

pub(crate) enum Work {
    /// Bringing the memory objects to the site is all.
    Nothing,
    Launch(PreparedLaunch),
    Copy {
        from: Strided<HeldPlace>,
        to: Strided<HeldPlace>,
        extent: [u64; 3],
    },
    Fill {
        to: Strided<HeldPlace>,
        extent: [u64; 3],
        pattern: SmallVec<[u8; 16]>,
    },
    Prefetch {
        parts: Vec<(HeldPlace, u64)>,
        to_host: bool,
    },
    /// A copy or fill of memory that only other devices reach.
    Relay(Box<Relay>),
    /// The application's own code.
    Call(Box<dyn Fn() + Send + Sync>),
    /// Memory objects change hands with another API.
    Exchange(Box<dyn Fn() -> Result<()> + Send + Sync>),
    Replay(Arc<Batch>),
    /// The device signals each of these, or waits for each.
    Semaphores {
        list: Vec<Arc<dyn DeviceSemaphore>>,
        signals: bool,
    },
}

/// SVM or USM that a command may touch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SharedUse {
    /// The allocation that starts here.
    Allocation(ApplicationAddress),
    Any,
}

impl Command {
    pub(crate) fn new(site: Site, work: Work) -> Self {
        Self(Box::new(Parts {
            site,
            uses: SmallVec::new(),
            shared: Vec::new(),
            work,
            transfer: None,
        }))
    }

    /// A command that only takes its place among the others.
    pub fn nothing(queue: &Queue) -> Self {
        Self::new(queue.site, Work::Nothing)
    }

    pub(crate) fn parts(&mut self) -> &mut Parts {
        &mut self.0
    }

    pub(crate) fn add_use(&mut self, memory: Arc<Memory>, range: Range<u64>, effect: Effect) {
        self.0.uses.push(Use { memory, range, effect });
    }

    /// Notes a use of a memory object, and returns the object's place in the command's site.
    fn place_use(
        &mut self,
        memory: &Arc<Memory>,
        range: Range<u64>,
        effect: Effect,
    ) -> Result<HeldPlace> {
        self.add_use(memory.clone(), range, effect);
        memory.place(self.0.site, self.0.site)
    }

    pub(crate) fn is_streamed(&self, queue: &Queue) -> bool {
        queue.stream.is_some() && self.0.site == queue.site && !self.0.work.needs_host()
    }

    /// Whether the thread that enqueues the command should start it.
    pub(crate) fn is_quick(&self, queue: &Queue) -> bool {
        // The other API is safest to call while one of the application's threads waits for it.
        if matches!(self.0.work, Work::Exchange(_)) {
            return true;
        }
        if queue.stream.is_some() {
            return self.is_streamed(queue);
        }
        match &self.0.work {
            Work::Call(_) | Work::Relay(_) => false,
            Work::Launch(launch) if launch.family.is_some() => false,
            Work::Replay(batch) => batch.is_quick(queue),
            // Through shared memory, a kernel may wait for what the host does after the enqueue.
            Work::Launch(launch) if launch.other_memory_bytes > 0 || !self.0.shared.is_empty() => {
                false
            }
            work => work.operation().is_none_or(|operation| queue.backend().is_quick(&operation)),
        }
    }

    pub(crate) fn shared_uses(&self) -> Vec<SharedUse> {
        match &self.0.work {
            Work::Launch(launch) if launch.other_memory_bytes > 0 => vec![SharedUse::Any],
            Work::Replay(batch) => batch.shared_uses.clone(),
            _ => self.0.shared.iter().map(|shared| SharedUse::Allocation(shared.start)).collect(),
        }
    }

    /// Whether `other` launches the same kernel, on memory objects that this one uses too.
    pub(crate) fn holds_all_of(&self, other: &Self) -> bool {
        let (Work::Launch(own), Work::Launch(launch)) = (&self.0.work, &other.0.work) else {
            return false;
        };
        let holds = |it: &Use| self.0.uses.iter().any(|own| Arc::ptr_eq(&own.memory, &it.memory));
        own.has_code_of(launch) && other.0.shared.is_empty() && other.0.uses.iter().all(holds)
    }

    /// Brings the current bytes of the command's memory objects to its site.
    pub(crate) fn fetch_memory(&self) -> Result<()> {
        if let Work::Replay(batch) = &self.0.work {
            return batch.commands.iter().try_for_each(|command| command.fetch_memory());
        }
        self.0.shared.iter().try_for_each(|shared| shared.allocation().require_mapping())?;
        // A copy within one object must fetch its source before it claims its destination.
        let (reads, rest): (SmallVec<[_; 8]>, SmallVec<[_; 8]>) =
            self.0.uses.iter().partition(|it| it.effect != Effect::Overwrite);
        let fetch = |it: &Use| it.memory.fetch(self.0.site, &it.range, it.effect);
        reads.into_iter().chain(rest).try_for_each(fetch)
    }

    /// Runs the command to its end.
    pub(crate) fn execute(&self, queue: &Queue) -> Result<()> {
        contain(|| {
            self.fetch_memory()?;
            if let Work::Launch(launch @ PreparedLaunch { family: Some(family), .. }) = &self.0.work
            {
                return family.run(launch, queue.traced);
            }
            // SAFETY: the command was made for this device, and holds what it points into.
            self.each_operation(&mut |operation| unsafe { queue.backend().execute(operation) })
        })
    }

    /// Starts a command whose memory has been fetched. It must live until the stream has passed it.
    pub(crate) fn submit(&self, stream: &mut dyn Stream) -> Result<()> {
        // SAFETY: as in `execute`, and the scheduler keeps the command while it is in flight.
        contain(|| self.each_operation(&mut |operation| unsafe { stream.submit(operation) }))
    }

    fn each_operation(&self, run: &mut dyn FnMut(&Operation<'_>) -> Result<()>) -> Result<()> {
        match &self.0.work {
            Work::Call(call) => {
                call();
                Ok(())
            }
            &Work::Prefetch { ref parts, to_host } => {
                parts.iter().try_for_each(|(start, bytes)| {
                    run(&Operation::Prefetch { place: start.place(), bytes: *bytes, to_host })
                })
            }
            Work::Relay(relay) => relay.run(),
            // The profile has one line for a whole command buffer.
            Work::Launch(launch @ PreparedLaunch { family: Some(family), .. }) => {
                family.run(launch, None)
            }
            Work::Exchange(exchange) => exchange(),
            &Work::Semaphores { ref list, signals } => list
                .iter()
                .try_for_each(|it| run(&Operation::Semaphore { semaphore: &**it, signals })),
            Work::Replay(batch) => match &batch.recording {
                Some(recording) => run(&Operation::Replay(&**recording)),
                None => batch.commands.iter().try_for_each(|command| command.each_operation(run)),
            },
            work => work.operation().map_or(Ok(()), |operation| run(&operation)),
        }
    }

    /// When the kernel itself ended, once a command that may have had children has run.
    pub(crate) fn kernel_end(&self) -> Option<u64> {
        let Work::Launch(launch) = &self.0.work else { return None };
        launch.family.as_ref()?.kernel_end()
    }

    /// What an error message calls the command.
    pub(crate) fn title(&self) -> String {
        match (&self.0.work, self.0.transfer) {
            (Work::Launch(launch), _) => format!("the kernel {}", launch.name()),
            (_, Some(("acquire", bytes))) => format!("an acquire of {bytes} bytes"),
            (_, Some((name, bytes))) => format!("a {name} of {bytes} bytes"),
            _ => "a command".into(),
        }
    }

    pub(crate) fn trace(&self, queue: &Queue, time: Range<u64>) {
        let Some(number) = queue.traced else { return };
        let activity = match (&self.0.work, self.0.transfer) {
            (Work::Launch(launch), _) => {
                let (global, local) = (launch.range.global, launch.range.local);
                Activity::Kernel { name: launch.name(), global, local }
            }
            (Work::Replay(_), _) => Activity::Replay { name: "command buffer" },
            (_, Some((name, bytes))) => Activity::Transfer { name, bytes },
            _ => return,
        };
        trace::record(activity, &queue.device, number, time);
    }
}

impl Work {
    /// Whether a thread of the host must carry the work out, once all before it has ended.
    fn needs_host(&self) -> bool {
        match self {
            Self::Call(_) | Self::Relay(_) | Self::Exchange(_) => true,
            Self::Launch(launch) => launch.family.is_some(),
            Self::Replay(batch) => batch.needs_host,
            _ => false,
        }
    }

    /// The work as one operation, if that is what it is.
    fn operation(&self) -> Option<Operation<'_>> {
        Some(match *self {
            Self::Launch(ref launch) => Operation::Launch(launch.borrow()),
            Self::Copy { ref from, ref to, extent } => {
                Operation::copy(from.at(from.start.place()), to.at(to.start.place()), extent)
            }
            Self::Fill { ref to, extent: [bytes, 1, 1], ref pattern } => {
                Operation::Fill { to: to.start.place(), bytes, pattern }
            }
            Self::Fill { ref to, extent, ref pattern } => {
                Operation::FillRect { to: to.at(to.start.place()), extent, pattern }
            }
            _ => return None,
        })
    }
}

/// A fault in a back end fails one command. Otherwise all that waits for it would wait for ever.
fn contain(work: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(error!(OutOfResources, "Sorrel met an internal error")))
}
