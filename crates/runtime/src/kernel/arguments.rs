//! Setting a kernel's arguments.

use super::{Kernel, Variant};
use crate::device::DeviceAddress;
use crate::memory::{Memory, Shape};
use crate::program::ImageFormats;
use crate::{ApplicationAddress, HostPointer, Queue, Result, Sampler, bail, ensure};
use smallvec::SmallVec;
use sorrel_protocol::abi::ALIGNMENT;
use sorrel_protocol::metadata::{Access, ArgumentKind};
use std::sync::{Arc, Weak};

/// A value for an argument.
pub enum ArgumentValue<'a> {
    Bytes(&'a [u8]),
    /// The size of a `__local` argument.
    Local(u64),
    Memory(Option<&'a Arc<Memory>>),
    Sampler(&'a Sampler),
    Queue(&'a Arc<Queue>),
    Svm(Option<HostPointer>),
    Usm(Option<HostPointer>),
    /// An address in a buffer, on the device that the kernel will run on.
    Address(DeviceAddress),
}

#[derive(Clone)]
pub(super) enum Stored {
    Unset,
    Bytes(SmallVec<[u8; 16]>),
    Local(u64),
    /// The specification says that a kernel does not keep its arguments alive.
    Memory(Weak<Memory>),
    Queue(Weak<Queue>),
    /// Through SVM, a kernel may follow any pointer that it loads.
    Pointer {
        address: ApplicationAddress,
        is_svm: bool,
    },
    Address(DeviceAddress),
}

#[derive(Clone)]
pub(super) struct Arguments {
    pub values: Vec<Stored>,
    /// The allocations that the kernel reaches without an argument, for SVM and for USM.
    pub indirect: [Vec<ApplicationAddress>; 2],
    /// Addresses in the buffers that it reaches without an argument.
    pub indirect_buffers: Vec<DeviceAddress>,
    /// One bit for each kind of memory of which the kernel may reach all.
    pub open_kinds: u8,
}

impl Arguments {
    pub fn new(count: usize) -> Self {
        Self {
            values: vec![Stored::Unset; count],
            indirect: Default::default(),
            indirect_buffers: Vec::new(),
            open_kinds: 0,
        }
    }
}

/// Memory that a kernel may be allowed to reach through any pointer.
#[derive(Clone, Copy, Debug)]
pub enum Indirect {
    System,
    HostUsm,
    DeviceUsm,
    SharedUsm,
}

impl Kernel {
    pub fn set_argument(&self, index: u32, value: ArgumentValue<'_>) -> Result<()> {
        let argument = self.argument(index)?;
        let takes_address = matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant);
        let is_svm = matches!(value, ArgumentValue::Svm(_));
        let word = |bits: u64| Stored::Bytes(SmallVec::from_slice(&bits.to_le_bytes()));
        let stored = match (value, argument.kind) {
            (ArgumentValue::Bytes(bytes), ArgumentKind::Integer | ArgumentKind::Value) => {
                ensure!(
                    bytes.len() == argument.size as usize,
                    InvalidArgSize,
                    "{} has {} bytes, not {}",
                    self.describe(index),
                    argument.size,
                    bytes.len()
                );
                Stored::Bytes(SmallVec::from_slice(bytes))
            }
            (ArgumentValue::Local(bytes), ArgumentKind::Local) => Stored::Local(bytes),
            (ArgumentValue::Sampler(sampler), ArgumentKind::Sampler) => {
                self.program.context.require_own(&sampler.context, "the sampler")?;
                word(sampler.bits())
            }
            (ArgumentValue::Queue(queue), ArgumentKind::Queue) => {
                ensure!(
                    queue.on_device.is_some() && Arc::ptr_eq(&queue.context, &self.program.context),
                    InvalidDeviceQueue,
                    "{} takes a queue that was made with CL_QUEUE_ON_DEVICE in its context",
                    self.describe(index)
                );
                Stored::Queue(Arc::downgrade(queue))
            }
            (
                ArgumentValue::Memory(None) | ArgumentValue::Svm(None) | ArgumentValue::Usm(None),
                _,
            ) if takes_address => word(0),
            (ArgumentValue::Memory(None), _) => {
                bail!(InvalidMemObject, "{} cannot be null", self.describe(index))
            }
            (ArgumentValue::Memory(Some(memory)), kind) => {
                self.require_fitting(index, kind, memory)?;
                Stored::Memory(Arc::downgrade(memory))
            }
            (ArgumentValue::Svm(Some(pointer)) | ArgumentValue::Usm(Some(pointer)), _)
                if takes_address =>
            {
                Stored::Pointer { address: pointer.address(), is_svm }
            }
            (ArgumentValue::Address(DeviceAddress(0)), _) if takes_address => word(0),
            (ArgumentValue::Address(address), _) if takes_address => Stored::Address(address),
            (ArgumentValue::Address(_), _) => {
                bail!(InvalidArgIndex, "{} is not a global pointer", self.describe(index))
            }
            _ => {
                bail!(InvalidArgValue, "{} does not take this kind of value", self.describe(index))
            }
        };
        self.arguments.lock().values[index as usize] = stored;
        Ok(())
    }

    fn require_fitting(&self, index: u32, kind: ArgumentKind, memory: &Memory) -> Result<()> {
        self.program.context.require_own(&memory.context, "the memory object")?;
        match (kind, &memory.shape) {
            (ArgumentKind::Global, Shape::Buffer)
                if memory.flags.is_immutable() && self.writes_through(index)? =>
            {
                bail!(
                    InvalidArgValue,
                    "{} is written through, and the buffer was made with CL_MEM_IMMUTABLE_EXT",
                    self.describe(index)
                )
            }
            (ArgumentKind::Global | ArgumentKind::Constant, Shape::Buffer)
            | (ArgumentKind::Pipe(_), Shape::Pipe { .. }) => Ok(()),
            (ArgumentKind::Image(wanted, access), Shape::Image(image))
                if wanted == image.argument_type() || wanted == image.shape.kind =>
            {
                let (reads, writes) = (memory.flags.device_reads(), memory.flags.device_writes());
                ensure!(
                    (reads || access != Access::ReadOnly)
                        && (writes || access != Access::WriteOnly)
                        && (!memory.flags.is_immutable() || access == Access::ReadOnly),
                    InvalidArgValue,
                    "{} is {access:?}, which the image's memory flags forbid",
                    self.describe(index)
                );
                Ok(())
            }
            _ => bail!(
                InvalidMemObject,
                "{} is of the kind {kind:?}, and the memory object is not",
                self.describe(index)
            ),
        }
    }

    /// Programs often leave `const` off a pointer that they only read, so this asks the compiler. Its
    /// answer is only a bound for a kernel that follows pointers or is checked.
    fn writes_through(&self, index: u32) -> Result<bool> {
        let variant = self.for_queries(&self.first)?;
        let kernel = variant.metadata();
        let argument = &kernel.arguments[index as usize];
        let is_const = argument.info.as_ref().is_some_and(|info| info.is_const);
        Ok(argument.writes && !is_const && !kernel.follows_pointers && !kernel.checked)
    }

    /// The formats of the kernel's images, if all of those are set and none is packed.
    pub(super) fn image_formats(&self) -> Option<ImageFormats> {
        let is_image = |&index: &usize| {
            matches!(self.signature().arguments[index].kind, ArgumentKind::Image(..))
        };
        let format = |index: usize| {
            let Stored::Memory(memory) = self.arguments.lock().values[index].clone() else {
                return None;
            };
            let Shape::Image(image) = &memory.upgrade()?.shape else { return None };
            // General code has no way to read these, whatever it is told.
            (!image.format.is_packed()).then(|| (index as u32, image.format_bits()))
        };
        (0..self.signature().arguments.len()).filter(is_image).map(format).collect()
    }

    /// What an error message calls an argument.
    pub fn describe(&self, index: u32) -> String {
        let kernel = self.signature();
        let info = kernel.arguments.get(index as usize).and_then(|argument| argument.info.as_ref());
        let name = info.map(|info| format!(" ({} {})", info.type_name, info.name));
        format!("argument {index}{} of the kernel {}", name.unwrap_or_default(), kernel.name)
    }

    /// Replaces the list of SVM or USM pointers that the kernel reaches without an argument.
    pub fn set_indirect_pointers(&self, is_svm: bool, addresses: Vec<ApplicationAddress>) {
        self.arguments.lock().indirect[usize::from(is_svm)] = addresses;
    }

    /// Replaces the list of buffers that the kernel reaches without an argument.
    pub fn set_indirect_buffers(&self, addresses: Vec<DeviceAddress>) {
        self.arguments.lock().indirect_buffers = addresses;
    }

    pub fn allow_indirect(&self, kind: Indirect, allowed: bool) {
        let open_kinds = &mut self.arguments.lock().open_kinds;
        *open_kinds = *open_kinds & !(1 << kind as u8) | u8::from(allowed) << kind as u8;
    }

    /// The local memory of a work-group, with the `__local` arguments as they are now.
    pub fn local_bytes(&self, variant: &Variant) -> u64 {
        let arguments = self.arguments.lock();
        let sizes = arguments.values.iter().filter_map(|value| match *value {
            Stored::Local(bytes) => Some(bytes.saturating_add(variant.metadata().local_padding)),
            _ => None,
        });
        sizes.fold(variant.metadata().local_bytes, |used, bytes| place_local(used, bytes).end)
    }
}

/// The place of a `__local` argument of `bytes` bytes, after `used` bytes of local memory.
pub(super) fn place_local(used: u64, bytes: u64) -> std::ops::Range<u64> {
    let start = used.checked_next_multiple_of(ALIGNMENT as u64).unwrap_or(u64::MAX);
    start..start.saturating_add(bytes)
}
