//! Turns a kernel, its arguments as they are now, and a range into a command.

use super::arguments::{Indirect, Stored, place_local};
use super::family::Family;
use super::{Kernel, Variant};
use crate::command::{Command, Work};
use crate::device::{
    CheckedMemory, DeviceAddress, Launch, NdRange, Place, PointerArgument, Properties, SharedMemory,
};
use crate::memory::{Effect, Memory, Shape};
use crate::{ApplicationAddress, ErrorKind, Queue, Result, bail, ensure};
use smallvec::SmallVec;
use sorrel_protocol::abi::ALIGNMENT;
use sorrel_protocol::metadata::{Access, Argument, ArgumentKind};
use std::sync::Arc;

pub(crate) struct PreparedLaunch {
    pub(super) variant: Arc<Variant>,
    pub range: NdRange,
    pub(super) block: ArgumentBlock,
    pub(super) pointers: SmallVec<[PointerArgument; 4]>,
    pub(super) local_bytes: u64,
    pub other_memory_bytes: u64,
    pub(super) has_unusual_images: bool,
    pub(super) checked: Option<Box<CheckedMemory>>,
    /// Present if the host enqueues the kernel, and it uses device queues or their events.
    pub family: Option<Box<Family>>,
}

/// Aligned bytes within an ordinary allocation, which is much cheaper than an aligned one.
pub(super) struct ArgumentBlock {
    padded: Vec<u8>,
    start: usize,
}

impl ArgumentBlock {
    pub fn new(bytes: usize) -> Self {
        let mut padded = Vec::<u8>::with_capacity(bytes + ALIGNMENT);
        let start = padded.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        padded.resize(start + bytes, 0);
        Self { padded, start }
    }

    fn set(&mut self, argument: &Argument, bytes: &[u8]) {
        self.write(argument.offset, bytes);
    }

    pub fn write(&mut self, offset: u32, bytes: &[u8]) {
        self.padded[self.start + offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }
}

impl PreparedLaunch {
    pub fn name(&self) -> &str {
        &self.variant.metadata().name
    }

    pub fn has_code_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.variant, &other.variant)
    }

    /// Makes room for a `__local` argument, and returns what the argument holds.
    pub(super) fn add_local(&mut self, index: u32, bytes: u64) -> u64 {
        let bytes = bytes.saturating_add(self.variant.metadata().local_padding);
        let part = place_local(self.local_bytes, bytes);
        self.local_bytes = part.end;
        if let Some(checked) = &mut self.checked {
            checked.local_arguments.push((index, bytes));
        }
        part.start
    }

    /// Refuses a launch that the device cannot run, and settles a local size that the kernel requires.
    pub(super) fn validate(&mut self, device: &Properties) -> Result<()> {
        require_addressable(&self.range)?;
        self.range.local = self.variant.checked_local_size(device, &self.range)?;
        ensure!(
            self.local_bytes <= device.local_memory_bytes,
            OutOfResources,
            "the kernel {} needs {} bytes of local memory, and the device has {}",
            self.name(),
            self.local_bytes,
            device.local_memory_bytes
        );
        Ok(())
    }

    pub fn borrow(&self) -> Launch<'_> {
        Launch {
            kernel: &*self.variant.code,
            range: &self.range,
            arguments: &self.block.padded[self.block.start..],
            pointers: &self.pointers,
            local_bytes: self.local_bytes,
            other_memory_bytes: self.other_memory_bytes,
            has_unusual_images: self.has_unusual_images,
            checked: self.checked.as_deref(),
        }
    }
}

/// A launch whose arguments are being filled in.
struct Binder<'a> {
    queue: &'a Queue,
    command: Command,
    launch: PreparedLaunch,
}

impl Binder<'_> {
    fn memory(
        &mut self,
        index: u32,
        argument: &Argument,
        memory: Arc<Memory>,
    ) -> Result<DeviceAddress> {
        let writable = memory.flags.device_writes();
        // Kernels do write to buffers that were made read-only, and other drivers let them.
        let changes = match argument.kind {
            ArgumentKind::Image(_, access) => access != Access::ReadOnly,
            ArgumentKind::Pipe(_) => true,
            _ => argument.writes,
        };
        // `changes` is only a bound, and the host's copy of an immutable object may be read-only pages.
        let changes = changes && !memory.flags.is_immutable();
        let effect = if changes { Effect::Modify } else { Effect::Read };
        let (bytes, start) = (memory.size, memory.address_on(self.queue)?);
        let (slot, image_format) = match &memory.shape {
            Shape::Image(image) => {
                let (descriptor, contents) = image.descriptor(self.queue, start)?;
                let needs_texture = self.queue.device.properties().target.hardware.texture_units;
                self.launch.has_unusual_images |=
                    image.format.is_packed() || needs_texture && contents.textures.pixels == 0;
                let copies = &self.launch.variant.metadata().descriptor_copies;
                if let Some(&(_, offset)) = copies.iter().find(|copy| copy.0 == index) {
                    self.launch.block.write(offset, contents.head());
                }
                (descriptor, image.format_bits())
            }
            _ => (start, 0),
        };
        self.launch.pointers.push(PointerArgument { index, start, bytes, writable, image_format });
        if memory.addressed_root().is_some() {
            self.reach_buffer(memory.clone());
        }
        self.command.add_use(memory, 0..bytes, effect);
        Ok(slot)
    }

    /// Notes that the kernel may read or write the buffer through a pointer that it loads.
    fn reach_buffer(&mut self, buffer: Arc<Memory>) {
        let effect = if buffer.flags.is_immutable() { Effect::Read } else { Effect::Modify };
        let bytes = buffer.size;
        self.launch.other_memory_bytes = self.launch.other_memory_bytes.max(bytes);
        self.command.add_use(buffer, 0..bytes, effect);
    }

    /// Any address may be passed, as long as the kernel does not follow it.
    fn address(&mut self, index: u32, argument: &Argument, address: DeviceAddress) -> Result<()> {
        match self.queue.context.addressed.find(self.queue.site, address) {
            Some(buffer) => _ = self.memory(index, argument, buffer)?,
            None => self.launch.other_memory_bytes = u64::MAX,
        }
        Ok(())
    }

    /// Returns what the argument holds on the device.
    fn pointer(
        &mut self,
        index: u32,
        address: ApplicationAddress,
        is_svm: bool,
    ) -> Result<DeviceAddress> {
        let heap = &self.queue.context.shared;
        let device = &self.queue.device;
        let reaches_all = device.properties().shared_memory == SharedMemory::System;
        let inside = heap.find(address);
        let other = match &inside {
            None => u64::MAX,
            Some(_) if is_svm && reaches_all => heap.largest(),
            Some(_) => 0,
        };
        self.launch.other_memory_bytes = self.launch.other_memory_bytes.max(other);
        // A pointer just past an allocation's end is as good as one into it.
        let shared = inside
            .or_else(|| heap.find(ApplicationAddress(address.0 - 1)).filter(|_| !reaches_all));
        let start = (shared.as_ref())
            .and_then(|shared| device.backend().address_of(Place::start_of(shared.allocation())));
        let is_system = shared.is_none();
        let (Some(shared), Some(start)) = (shared, start) else {
            // USM lets any value be passed, as long as the kernel does not follow it.
            ensure!(
                !is_svm || (is_system && reaches_all),
                InvalidOperation,
                "argument {index} is {}, which {} cannot reach",
                if is_system { "a system pointer" } else { "another device's memory" },
                device.properties().name
            );
            self.launch.other_memory_bytes = u64::MAX;
            return Ok(DeviceAddress(address.0));
        };
        let (bytes, slot) = (shared.size, start.offset(address.offset_from(shared.start)));
        let pointer = PointerArgument { index, start, bytes, writable: true, image_format: 0 };
        self.launch.pointers.push(pointer);
        self.command.parts().shared.push(shared);
        Ok(slot)
    }
}

impl Kernel {
    fn on_queue(&self, queue: &Queue) -> Result<Arc<Variant>> {
        queue.require_on_host()?;
        queue.context.require_own(&self.program.context, "the kernel")?;
        let home = self.home(Some(&queue.device));
        let home = home.map_err(|error| error.with_kind(ErrorKind::InvalidProgramExecutable))?;
        home.loaded.for_launch(home.index, || self.image_formats())
    }

    fn bind<'a>(
        &self,
        queue: &'a Queue,
        variant: &Arc<Variant>,
        range: NdRange,
    ) -> Result<Binder<'a>> {
        let kernel = variant.metadata();
        let arguments = self.arguments.lock();
        let has_indirect = arguments.indirect.iter().any(|addresses| !addresses.is_empty());
        let launch = PreparedLaunch {
            variant: variant.clone(),
            range,
            block: ArgumentBlock::new(kernel.argument_bytes as usize),
            pointers: SmallVec::new(),
            local_bytes: kernel.local_bytes,
            checked: kernel.checked.then(|| {
                let mut allocations = queue.context.shared.extents(&queue.device);
                allocations.extend(queue.context.addressed.extents(queue.site));
                Box::new(CheckedMemory { allocations, ..CheckedMemory::default() })
            }),
            other_memory_bytes: match arguments.open_kinds {
                kinds if kinds & 1 << Indirect::System as u8 != 0 => u64::MAX,
                0 if !has_indirect => 0,
                _ => queue.context.shared.largest(),
            },
            has_unusual_images: false,
            family: None,
        };
        let default_queue = kernel.mailbox_offset.and_then(|_| queue.default_on_device());
        let (has_default, mut device_queues) =
            (default_queue.is_some(), Vec::from_iter(default_queue));
        let mut binder = Binder { queue, command: Command::nothing(queue), launch };
        for ((value, argument), index) in arguments.values.iter().zip(&kernel.arguments).zip(0..) {
            let slot = match value {
                Stored::Unset => bail!(InvalidKernelArgs, "{} is not set", self.describe(index)),
                Stored::Bytes(bytes) => {
                    binder.launch.block.set(argument, bytes);
                    continue;
                }
                &Stored::Local(bytes) => binder.launch.add_local(index, bytes),
                Stored::Queue(given) => match given.upgrade() {
                    Some(given) if Arc::ptr_eq(&given.device, &queue.device) => {
                        number_queue(&mut device_queues, given)
                    }
                    Some(_) => bail!(
                        InvalidDeviceQueue,
                        "{} is a queue of another device",
                        self.describe(index)
                    ),
                    None => bail!(InvalidKernelArgs, "{} has been released", self.describe(index)),
                },
                Stored::Memory(memory) => match memory.upgrade() {
                    Some(memory) => binder.memory(index, argument, memory)?.0,
                    None if is_unused(argument) => 0,
                    None => bail!(InvalidKernelArgs, "{} has been released", self.describe(index)),
                },
                &Stored::Pointer { address, is_svm } => binder.pointer(index, address, is_svm)?.0,
                &Stored::Address(address) => {
                    binder.address(index, argument, address)?;
                    address.0
                }
            };
            binder.launch.block.set(argument, &slot.to_le_bytes());
        }
        let find = |&address| queue.context.addressed.find(queue.site, address);
        for buffer in arguments.indirect_buffers.iter().filter_map(find) {
            binder.reach_buffer(buffer);
        }
        if has_indirect {
            let listed = arguments.indirect.iter().flatten();
            binder
                .command
                .parts()
                .shared
                .extend(listed.filter_map(|&it| queue.context.shared.find(it)));
        }
        if kernel.mailbox_offset.is_some() {
            let loaded = &self.home(Some(&queue.device))?.loaded;
            binder.launch.family = Some(Family::new(queue, loaded, &device_queues, has_default)?);
        }
        Ok(binder)
    }

    /// Whether an argument is not set yet, of a kernel that the queue could otherwise launch.
    pub(crate) fn lacks_argument_on(&self, queue: &Queue) -> Result<bool> {
        self.on_queue(queue)?;
        Ok(self.arguments.lock().values.iter().any(|value| matches!(value, Stored::Unset)))
    }

    /// A range with a global size of 0 gives a command that does nothing.
    pub fn launch(&self, queue: &Queue, range: NdRange) -> Result<Command> {
        let variant = self.on_queue(queue)?;
        let Binder { mut command, mut launch, .. } = self.bind(queue, &variant, range)?;
        launch.validate(queue.device.properties())?;
        if !range.global.contains(&0) {
            command.parts().work = Work::Launch(launch);
        }
        Ok(command)
    }

    /// The local size that a launch of `range` would get.
    pub fn suggest_local_size(&self, queue: &Queue, range: NdRange) -> Result<[u64; 3]> {
        let variant = self.on_queue(queue)?;
        self.bind(queue, &variant, range)?;
        ensure!(!range.global.contains(&0), InvalidGlobalWorkSize, "the global size is 0");
        require_addressable(&range)?;
        let required = variant.required_local_size(range.global);
        Ok(required.unwrap_or_else(|| variant.code.suggest_local_size(&range)))
    }
}

/// What a kernel calls a device queue: its place in the list, from 1 on.
fn number_queue(listed: &mut Vec<Arc<Queue>>, queue: Arc<Queue>) -> u64 {
    let index = listed.iter().position(|it| Arc::ptr_eq(it, &queue)).unwrap_or_else(|| {
        listed.push(queue);
        listed.len() - 1
    });
    index as u64 + 1
}

/// Whether a null pointer would do as well as any other.
fn is_unused(argument: &Argument) -> bool {
    let is_pointer = matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant);
    is_pointer && !argument.reads && !argument.writes
}

fn require_addressable(range: &NdRange) -> Result<()> {
    let NdRange { offset, global, .. } = range;
    ensure!(
        (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some()),
        InvalidGlobalOffset,
        "the global size {global:?} at the offset {offset:?} overflows"
    );
    ensure!(
        global.iter().try_fold(1u64, |items, &size| items.checked_mul(size)).is_some(),
        InvalidGlobalWorkSize,
        "the global size {global:?} has more than 2^64 work-items"
    );
    Ok(())
}

impl Variant {
    fn checked_local_size(&self, device: &Properties, range: &NdRange) -> Result<Option<[u64; 3]>> {
        let kernel = self.metadata();
        let (name, required, global) = (&kernel.name, kernel.required_local_size, range.global);
        let Some(local) = range.local.or_else(|| self.required_local_size(global)) else {
            return Ok(None);
        };
        if let Some(required) = required.filter(|&required| required != local) {
            bail!(
                InvalidWorkGroupSize,
                "the kernel {name} requires the local size {required:?}, not {local:?}"
            );
        }
        if global.contains(&0) {
            return Ok(None);
        }
        if let Some(required) = kernel.required_sub_group_count {
            let count = self.sub_groups().count_in(&local);
            ensure!(
                count == u64::from(required),
                InvalidWorkGroupSize,
                "the kernel {name} requires {required} sub-groups, \
                 and the local size {local:?} has {count}"
            );
        }
        let sides = device.max_local_size;
        let items = local.iter().fold(1u64, |items, &size| items.saturating_mul(size));
        let limit = self.limits.max_group_size;
        ensure!(
            (1..=limit).contains(&items),
            InvalidWorkGroupSize,
            "the local size {local:?} has {items} work-items, \
             and the kernel {name} takes 1 to {limit}"
        );
        ensure!(
            (0..3).all(|axis| local[axis] <= sides[axis]),
            InvalidWorkItemSize,
            "the local size {local:?} is over the device's {sides:?}"
        );
        ensure!(
            !kernel.uniform_groups || (0..3).all(|axis| global[axis].is_multiple_of(local[axis])),
            InvalidWorkGroupSize,
            "the local size {local:?} does not divide the global size {global:?}, \
             and the kernel {name} was built for uniform work-groups"
        );
        Ok(Some(local))
    }
}
