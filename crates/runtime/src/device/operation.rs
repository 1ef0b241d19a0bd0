//! The work that a device is given.

use super::{DeviceAddress, DeviceSemaphore, LoadedKernel, Place, Recording, Strided};
use sorrel_protocol::check::{Bounds, NULL_BYTES};
use sorrel_protocol::metadata::{Argument, ArgumentKind, Kernel};

/// Every command comes down to some of these. No size is zero, and no copy overlaps itself.
///
/// Each side of a copy is mapped, or is reached by the device. What is filled is reached by it.
#[derive(Clone, Copy)]
pub enum Operation<'a> {
    Launch(Launch<'a>),
    Copy {
        from: Place<'a>,
        to: Place<'a>,
        bytes: u64,
    },
    /// `extent` is the bytes of a row, the rows of a slice, and the slices.
    CopyRect {
        from: Strided<Place<'a>>,
        to: Strided<Place<'a>>,
        extent: [u64; 3],
    },
    /// The pattern's length is a power of two up to 128 that divides `bytes`.
    Fill {
        to: Place<'a>,
        bytes: u64,
        pattern: &'a [u8],
    },
    /// Fills each row as [`Operation::Fill`] does.
    FillRect {
        to: Strided<Place<'a>>,
        extent: [u64; 3],
        pattern: &'a [u8],
    },
    /// A hint that [`super::MemoryKind::Shared`] memory is about to be used on one side.
    Prefetch {
        place: Place<'a>,
        bytes: u64,
        to_host: bool,
    },
    /// Only ever submitted to a stream.
    Replay(&'a dyn Recording),
    /// Signals one of the device's semaphores, or waits for it. The driver has it when this returns.
    Semaphore {
        semaphore: &'a dyn DeviceSemaphore,
        signals: bool,
    },
}

impl<'a> Operation<'a> {
    /// The simplest operation that copies a box.
    pub(crate) fn copy(from: Strided<Place<'a>>, to: Strided<Place<'a>>, extent: [u64; 3]) -> Self {
        match extent {
            [bytes, 1, 1] => Self::Copy { from: from.start, to: to.start, bytes },
            _ => Self::CopyRect { from, to, extent },
        }
    }
}

/// The work-items of a launch. Unused dimensions have size 1 and offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub work_dim: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// The application's local size, or the one that the kernel requires. It keeps to the kernel's
    /// limits. With `None` the device chooses.
    pub local: Option<[u64; 3]>,
}

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub kernel: &'a dyn LoadedKernel,
    pub range: &'a NdRange,
    /// The finished argument block, aligned to [`sorrel_protocol::abi::ALIGNMENT`]. Image descriptors
    /// are already in the device's memory.
    pub arguments: &'a [u8],
    /// Each buffer, image, pipe and shared pointer that is not null, in the order of the arguments.
    pub pointers: &'a [PointerArgument],
    /// A group's local memory: the kernel's own variables, then its `__local` arguments.
    pub local_bytes: u64,
    /// The largest allocation that the kernel may reach outside `pointers`, through addresses that
    /// it loads: 0 if there is none, and `u64::MAX` if it may follow a system pointer.
    pub other_memory_bytes: u64,
    /// Whether the kernel may reach an unusual image, as a block may that has captured one.
    /// Such an image has a packed format, or the device's texture units cannot read it.
    pub has_unusual_images: bool,
    /// Present if the kernel is checked.
    pub checked: Option<&'a CheckedMemory>,
}

impl Launch<'_> {
    /// The address that a pointer, image or pipe argument holds.
    pub fn slot(&self, argument: &Argument) -> DeviceAddress {
        let bytes = self.arguments[argument.offset as usize..].first_chunk();
        DeviceAddress(bytes.map_or(0, |bytes| u64::from_le_bytes(*bytes)))
    }

    /// The bounds of an argument, if it is a pointer and the kernel is checked.
    pub fn bounds(&self, kernel: &Kernel, index: u32) -> Option<Bounds> {
        let (checked, argument) = (self.checked?, &kernel.arguments[index as usize]);
        if !matches!(argument.kind, ArgumentKind::Global | ArgumentKind::Constant) {
            let local = checked.local_arguments.iter().find(|local| local.0 == index);
            return local.map(|&(_, bytes)| Bounds::whole(bytes, true));
        }
        let DeviceAddress(address) = self.slot(argument);
        Some(match self.pointers.iter().find(|pointer| pointer.index == index) {
            Some(it) => {
                Bounds { offset: address - it.start.0, ..Bounds::whole(it.bytes, it.writable) }
            }
            None if address < NULL_BYTES => Bounds::default(),
            None => Bounds::open(address),
        })
    }
}

/// The sizes that a checked kernel needs beyond [`Launch::pointers`].
#[derive(Clone, Debug, Default)]
pub struct CheckedMemory {
    /// The index and the bytes of each `__local` argument.
    pub local_arguments: Vec<(u32, u64)>,
    /// The start and the bytes of each allocation of the context that kernels name by address.
    pub allocations: Vec<(DeviceAddress, u64)>,
    /// For a block, the arguments of the kernel that the host enqueued, and what a report calls each.
    pub inherited: Vec<(PointerArgument, String)>,
}

/// The bytes that a kernel may reach through one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PointerArgument {
    pub index: u32,
    /// The start of the buffer, sub-buffer, pixels or whole shared allocation. An SVM or USM
    /// argument may point into the middle of it.
    pub start: DeviceAddress,
    pub bytes: u64,
    /// False if the memory object was made with `CL_MEM_READ_ONLY`.
    pub writable: bool,
    /// An image's [`sorrel_protocol::abi::ImageDescriptor::format`], and 0 for anything else.
    pub image_format: u32,
}

impl PointerArgument {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.start < other.start.offset(other.bytes) && other.start < self.start.offset(self.bytes)
    }
}
