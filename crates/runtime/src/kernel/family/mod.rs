//! Runs a kernel that the host enqueued, and all that it and its descendants enqueue, as one command.
//!
//! The thread that runs the command launches the kernel and reads the
//! [mailbox](sorrel_protocol::enqueue). It then launches the commands that are ready, oldest first, and
//! reads the mailbox again, until none is left. A device needs nothing for this but launches and copies.

mod graph;
mod mailbox;

pub(crate) use mailbox::Mailbox;

use super::launch::ArgumentBlock;
use super::{PreparedLaunch, Variant};
use crate::device::{CheckedMemory, NdRange, PointerArgument};
use crate::program::Loaded;
use crate::trace::{self, Activity};
use crate::tuning::CHILDREN_IN_FLIGHT;
use crate::{
    Context, Error, ErrorKind, LogicalDevice, OnDevice, Queue, Result, bail, ensure, error,
};
use graph::{COMPLETE, Command, Graph, Times};
use mailbox::Exchange;
use smallvec::SmallVec;
use sorrel_protocol::enqueue::{
    self, BlockLimits, Child, Counts, FREE_LIST, HEAD, MAX_NOTES, NOTE_BYTES, NOTES, Note,
    REFUSALS, ROOT, Record, Settings,
};
use sorrel_protocol::metadata::Role;
use sorrel_sys::clock::now;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) struct Family {
    context: Arc<Context>,
    device: Arc<LogicalDevice>,
    /// It has the blocks that the kernel can enqueue.
    loaded: Arc<Loaded>,
    /// The size of each queue that the kernel can name. The default queue comes first.
    queue_bytes: Vec<u32>,
    has_default_queue: bool,
    /// When the kernel itself last ended, or 0.
    kernel_end: AtomicU64,
}

impl Family {
    pub(super) fn new(
        queue: &Queue,
        loaded: &Arc<Loaded>,
        on_device: &[Arc<Queue>],
        has_default_queue: bool,
    ) -> Result<Box<Self>> {
        let family = Self {
            context: queue.context.clone(),
            device: queue.device.clone(),
            loaded: loaded.clone(),
            queue_bytes: on_device.iter().filter_map(|it| Some(it.on_device?.bytes)).collect(),
            has_default_queue,
            kernel_end: AtomicU64::new(0),
        };
        // The default queue comes on top of the arguments.
        let limit = u64::from(OnDevice::MAX_QUEUES + 1) * u64::from(OnDevice::MAX_BYTES);
        ensure!(
            family.log_bytes() <= limit,
            OutOfResources,
            "the kernel's device queues have {} bytes together, and the limit is {limit}",
            family.log_bytes()
        );
        Ok(Box::new(family))
    }

    fn log_bytes(&self) -> u64 {
        self.queue_bytes.iter().copied().map(u64::from).sum()
    }

    pub fn kernel_end(&self) -> Option<u64> {
        Some(self.kernel_end.load(Relaxed)).filter(|&time| time != 0)
    }

    /// `root` is this family's launch, and its command keeps alive all that it reaches. `traced` is the
    /// queue under which the children go into the profile.
    pub fn run(&self, root: &PreparedLaunch, traced: Option<u64>) -> Result<()> {
        let mut run = Run::new(self, root, traced)?;
        // A mailbox that has seen a failure of the device is not used again.
        run.root()?;
        while run.children()? {}

        let subject = || format!("the kernel {}", root.name());
        if let (count @ 1.., Some(why)) = (run.refusals, run.first_refusal) {
            let calls = if count == 1 { "1 call".to_owned() } else { format!("{count} calls") };
            let sentence =
                error!(OutOfResources, "{calls} on the device failed, first since {why}");
            self.context.report(&subject(), &sentence);
        }
        run.mailbox.forget_events(run.graph.supply().fresh);
        let _replaced =
            self.context.device_side(&self.device).spare_mailbox.lock().replace(run.mailbox);
        match run.graph.outcome() {
            Ok(COMPLETE) => Ok(()),
            Ok(status) => Err(Error::new(
                ErrorKind::UserStatus(status),
                format!(
                    "a command that {} enqueued did not run, since a kernel set a user event's \
                     status to {status}",
                    subject()
                ),
            )),
            Err(count) => bail!(
                OutOfResources,
                "{count} of the commands that {} enqueued can never start: they wait for a user event \
                 that no kernel has set, or for a command that they descend from",
                subject()
            ),
        }
    }
}

struct Run<'a> {
    family: &'a Family,
    root: &'a PreparedLaunch,
    traced: Option<u64>,
    /// By number.
    blocks: Vec<Arc<Variant>>,
    /// Present if the program asks for its commands' times.
    stores_times: Option<Arc<Variant>>,
    settings: Settings,
    mailbox: Mailbox,
    graph: Graph,
    refusals: u64,
    first_refusal: Option<&'static str>,
}

impl<'a> Run<'a> {
    fn new(family: &'a Family, root: &'a PreparedLaunch, traced: Option<u64>) -> Result<Self> {
        let (loaded, device) = (&family.loaded, family.device.properties());
        let (mut blocks, mut stores_times) = (Vec::new(), None);
        for (index, kernel) in loaded.kernels().iter().enumerate() {
            match kernel.role {
                Role::Application => {}
                Role::Block { number, is_counted } => {
                    blocks.push((number, is_counted, loaded.general(index)?));
                }
                Role::StoresTimes => stores_times = Some(loaded.general(index)?),
            }
        }
        blocks.sort_by_key(|&(number, ..)| number);
        let narrow = |size: u64| size.min(u32::MAX.into()) as u32;
        let limits = blocks.iter().map(|(_, is_counted, block)| BlockLimits {
            max_group_size: narrow(block.limits.max_group_size),
            preferred_group_multiple: narrow(block.limits.preferred_group_multiple),
            sub_group_size: block.metadata().sub_group_size,
            local_bytes: narrow(block.metadata().local_bytes),
            uniform_groups: block.metadata().uniform_groups,
            is_counted: *is_counted,
        });
        let settings = Settings {
            has_default_queue: family.has_default_queue,
            explains: loaded.explains_refusals,
            max_local_size: device.max_local_size.map(narrow),
            local_memory_bytes: narrow(device.local_memory_bytes),
            blocks: limits.collect(),
        };
        let bytes = settings.log(family.queue_bytes.len()) + family.log_bytes();
        let spare = family.context.device_side(&family.device).spare_mailbox.lock().take();
        let spare = spare.filter(|mailbox| mailbox.bytes >= bytes);
        Ok(Self {
            family,
            root,
            traced,
            blocks: blocks.into_iter().map(|(.., block)| block).collect(),
            graph: Graph::new(&family.queue_bytes, stores_times.is_some()),
            stores_times,
            settings,
            mailbox: spare.map_or_else(|| Mailbox::new(&family.device, bytes), Ok)?,
            refusals: 0,
            first_refusal: None,
        })
    }

    fn root(&mut self) -> Result<()> {
        let root = self.root;
        let mut launch = PreparedLaunch {
            pointers: root.pointers.clone(),
            local_bytes: root.local_bytes,
            other_memory_bytes: root.other_memory_bytes.max(self.mailbox.bytes),
            checked: root.checked.clone(),
            ..self.blank(&root.variant, root.range)
        };
        launch.block.write(0, root.borrow().arguments);
        self.pass_mailbox(&mut launch, ROOT);
        self.turn(Vec::new(), &[launch], false)?;
        self.family.kernel_end.store(now(), Relaxed);
        self.graph.end_root();
        Ok(())
    }

    /// Runs some of the commands that are ready. Returns false if nothing was left to do.
    fn children(&mut self) -> Result<bool> {
        // Where a launch waits anyway, the room that it has left is counted again after each.
        let most = if self.mailbox.has_stream() { CHILDREN_IN_FLIGHT } else { 1 };
        let (mut commands, mut children) = (Vec::new(), Vec::new());
        while commands.len() < most
            && let Some(command) = self.graph.start()
        {
            let runs = |child: &&Child| command.status == COMPLETE && !child.global.contains(&0);
            match command.record.child.as_ref().filter(runs) {
                Some(child) => {
                    children.push(self.child(child, &command)?);
                    commands.push(command);
                }
                None => self.graph.end(&command, 0..0),
            }
        }

        // These go first, since the commands may be waiting to read them.
        let (mut writes, mut launches) = (Vec::new(), Vec::new());
        for times in self.graph.take_times() {
            match times {
                Times::Kept(event, times) => writes.push(enqueue::completed_slot(event, times)),
                Times::Wanted(address, times) => launches.extend(self.store(address, times)),
            }
        }
        let stores = launches.len();
        launches.append(&mut children);
        if launches.is_empty() {
            return Ok(false);
        }
        let is_timed = self.traced.is_some() || self.stores_times.is_some();
        let spans = self.turn(writes, &launches, is_timed)?;
        for (index, command) in (stores..).zip(&commands) {
            let span = spans.get(index).cloned().unwrap_or_default();
            if let Some(queue) = self.traced {
                let (name, NdRange { global, local, .. }) =
                    (launches[index].name(), launches[index].range);
                let activity = Activity::Kernel { name, global, local };
                trace::record(activity, &self.family.device, queue, span.clone());
            }
            self.graph.end(command, span);
        }
        Ok(true)
    }

    /// Runs launches on an empty mailbox, and takes in what they leave there.
    fn turn(
        &mut self,
        mut writes: Vec<(u64, Vec<u8>)>,
        launches: &[PreparedLaunch],
        is_timed: bool,
    ) -> Result<Vec<Range<u64>>> {
        let (start, events) = self.graph.publish_free_list();
        writes.push((
            FREE_LIST + 4 * start as u64,
            events.iter().flat_map(|it| it.to_le_bytes()).collect(),
        ));
        writes.push((HEAD, self.settings.head(self.graph.supply(), self.graph.rooms())));
        let mut counts = [0; Counts::BYTES];
        // Kernels that enqueue nothing themselves need no mailbox, only its slots for those that follow.
        let uses_mailbox = launches.iter().any(|it| it.variant.metadata().mailbox_offset.is_some());
        if !uses_mailbox {
            writes.pop();
        }
        let reads = &mut [(HEAD, &mut counts[..if uses_mailbox { Counts::BYTES } else { 0 }])];
        // SAFETY: the launches are of the root's program, and reach only what the root's command holds.
        let spans = unsafe {
            self.mailbox.exchange(Exchange { writes: &writes, launches, reads, is_timed })
        }?;

        let counts = Counts::read(counts);
        self.refusals += u64::from(counts.refusals);
        if counts.refusals > 0 && self.first_refusal.is_none() {
            self.first_refusal = REFUSALS.get(counts.first_refusal as usize).copied();
        }
        self.graph.take_events(counts.events_taken);
        if counts.log_bytes > 0 || counts.notes > 0 {
            self.collect(counts)?;
        }
        Ok(spans)
    }

    fn collect(&mut self, counts: Counts) -> Result<()> {
        if u64::from(counts.log_bytes) > self.family.log_bytes() || counts.notes > MAX_NOTES {
            return Err(self.damaged());
        }
        let mut log = vec![0; counts.log_bytes as usize];
        let mut notes = vec![0; counts.notes as usize * NOTE_BYTES as usize];
        let start = self.settings.log(self.family.queue_bytes.len());
        let reads = &mut [(start, &mut log[..]), (NOTES, &mut notes[..])];
        // SAFETY: there is no launch.
        unsafe { self.mailbox.exchange(Exchange { reads, ..Exchange::default() }) }?;
        self.take_in(&log, &notes).ok_or_else(|| self.damaged())
    }

    fn take_in(&mut self, mut log: &[u8], notes: &[u8]) -> Option<()> {
        while !log.is_empty() {
            self.graph.add(Record::read(&mut log)?)?;
        }
        let mut notes: Vec<_> =
            notes.chunks(NOTE_BYTES as usize).map(Note::read).collect::<Option<_>>()?;
        // One work-item may release an event while another is still writing its own note on it.
        notes.sort_by_key(|&(_, note)| note == Note::Release);
        notes.into_iter().try_for_each(|(event, note)| self.graph.apply(event, note))
    }

    fn damaged(&self) -> Error {
        error!(
            OutOfResources,
            "the kernel {} or one of its children has overwritten its device queue's memory, or used an \
             event after its release",
            self.root.name()
        )
    }

    /// A launch without arguments, which may follow any pointer that the root could.
    fn blank(&self, variant: &Arc<Variant>, range: NdRange) -> PreparedLaunch {
        let (root, kernel) = (self.root, variant.metadata());
        let inherit = |checked: &CheckedMemory| {
            let describe = |pointer: &PointerArgument| {
                let (index, root) = (pointer.index as usize, root.variant.metadata());
                let name = root.arguments[index].info.as_ref().map(|it| format!(" '{}'", it.name));
                (
                    *pointer,
                    format!(
                        "argument {index}{} of the kernel '{}'",
                        name.unwrap_or_default(),
                        root.name
                    ),
                )
            };
            let (allocations, inherited) =
                (checked.allocations.clone(), root.pointers.iter().map(describe).collect());
            Box::new(CheckedMemory { allocations, inherited, local_arguments: Vec::new() })
        };
        let sizes = root.pointers.iter().map(|pointer| pointer.bytes);
        PreparedLaunch {
            variant: variant.clone(),
            range,
            block: ArgumentBlock::new(kernel.argument_bytes as usize),
            pointers: SmallVec::new(),
            local_bytes: kernel.local_bytes,
            other_memory_bytes: sizes
                .fold(root.other_memory_bytes.max(self.mailbox.bytes), u64::max),
            checked: root.checked.as_deref().map(inherit),
            has_unusual_images: root.has_unusual_images,
            family: None,
        }
    }

    fn pass_mailbox(&self, launch: &mut PreparedLaunch, owner: u32) {
        if let Some(offset) = launch.variant.metadata().mailbox_offset {
            let words = [self.mailbox.address.0, owner.into()].map(u64::to_le_bytes);
            launch.block.write(offset, words.as_flattened());
        }
    }

    fn child(&self, child: &Child, command: &Command) -> Result<PreparedLaunch> {
        let &Child { block, work_dim, offset, global, local, .. } = child;
        let variant = self.blocks.get(block as usize).ok_or_else(|| self.damaged())?;
        let (own, locals) =
            variant.metadata().arguments.split_first().ok_or_else(|| self.damaged())?;
        let literal = child.literal.get(..own.size as usize);
        let literal = literal.filter(|_| locals.len() == child.local_arguments.len());

        let mut launch = self.blank(variant, NdRange { work_dim, offset, global, local });
        launch.block.write(own.offset, literal.ok_or_else(|| self.damaged())?);
        for ((argument, &bytes), index) in locals.iter().zip(&child.local_arguments).zip(1..) {
            let start = launch.add_local(index, bytes);
            launch.block.write(argument.offset, &start.to_le_bytes());
        }
        self.pass_mailbox(&mut launch, command.owner());
        // The library has made the same tests, but a kernel may have written over its record since.
        launch.validate(self.family.device.properties()).map_err(|_| self.damaged())?;
        Ok(launch)
    }

    /// The launch that stores an event's times where `capture_event_profiling_info` asked.
    fn store(&self, address: u64, times: [u64; 2]) -> Option<PreparedLaunch> {
        let variant = self.stores_times.as_ref()?;
        let one = NdRange { work_dim: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        let (mut launch, arguments) = (self.blank(variant, one), &variant.metadata().arguments);
        launch.block.write(arguments[0].offset, &address.to_le_bytes());
        launch.block.write(arguments[1].offset, times.map(u64::to_le_bytes).as_flattened());
        Some(launch)
    }
}
