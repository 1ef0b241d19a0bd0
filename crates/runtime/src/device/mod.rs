//! What a back end implements.
//!
//! The runtime validates every argument, orders commands, moves buffers between memories and keeps
//! alive whatever a command uses. A device sees only [`Operation`]s on [`Place`]s, and reports
//! only what nobody could foresee.
//!
//! A device runs operations in one of two ways. [`Device::execute`] returns when the work is done,
//! and the calling thread takes part in it. That thread is the one that enqueued a quick command,
//! one that waits for a result, or the runtime's own. A device that also has [`Stream`]s gets its
//! queues' commands through them, without waiting for one before the next.

mod built;
pub mod gpu;
mod local_size;
mod memory;
mod opaque;
mod operation;
mod properties;
mod texture;

pub use built::BuiltProgram;
pub use local_size::fit_local_size;
pub use memory::{Allocation, DeviceAddress, HostAddress, MemoryKind, Place, Strided};
pub use opaque::{DeviceSemaphore, SemaphoreFile, Sharing};
pub use operation::{CheckedMemory, Launch, NdRange, Operation, PointerArgument};
pub use properties::{DeviceKind, MemoryModel, PciAddress, Properties, SharedMemory};
pub use texture::ImageTextures;

use crate::host_memory::HostMemory;
use crate::{Result, bail};
use sorrel_protocol::abi::ImageDescriptor;
use sorrel_protocol::job::Product;
use sorrel_protocol::options::Options;
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// One piece of hardware, or a part of one. Any method may be called from many threads at once.
pub trait Device: Send + Sync {
    fn properties(&self) -> &Properties;

    /// False while using the device would first have to start it, which takes time and memory.
    /// Where any of a context's devices would do, the runtime takes one that has started.
    fn is_started(&self) -> bool {
        true
    }

    /// Allocates at least `size` bytes, aligned to `alignment` (zero or a power of two) and to
    /// [`sorrel_protocol::abi::ALIGNMENT`]. A device may refuse [`MemoryKind::Host`] unless it is
    /// [`MemoryModel::Integrated`] or offers SVM. The default suits [`MemoryModel::Process`].
    fn allocate(&self, kind: MemoryKind, size: u64, alignment: u64) -> Result<Box<dyn Allocation>> {
        let _ = kind;
        Ok(Box::new(HostMemory::new(size, alignment)?))
    }

    /// Where the device's kernels reach a place, which may lie in anybody's allocation. They reach
    /// all that the device itself allocated. The default suits [`MemoryModel::Process`].
    fn address_of(&self, place: Place<'_>) -> Option<DeviceAddress> {
        place.host_address().map(|address| DeviceAddress(address.bits()))
    }

    /// Lets the device's texture units read an image, if it has any that can.
    fn textures(&self, image: &ImageDescriptor) -> Result<Option<Box<dyn ImageTextures>>> {
        let _ = image;
        Ok(None)
    }

    /// Makes a built program ready to run, with its own program-scope variables. `product` holds
    /// an executable for [`Properties::target`], and `options` are those that it was built with.
    /// After [`crate::ErrorKind::InvalidBinary`], the program is built afresh and loaded once more.
    fn load(&self, product: &Arc<Product>, options: &Options) -> Result<Arc<dyn LoadedProgram>>;

    /// Whether its programs have [`LoadedProgram::load_bundle`], so that a build may defer kernels.
    fn loads_bundles(&self) -> bool {
        false
    }

    /// Runs an operation to its end, `printf` output included.
    ///
    /// # Safety
    ///
    /// Every place and address in `operation` is valid for its extent until the call returns, and a
    /// launch's kernel was loaded by this device or by one that shares its root.
    unsafe fn execute(&self, operation: &Operation<'_>) -> Result<()>;

    /// Whether the operation ends so soon (some tens of microseconds) that the thread that enqueues
    /// it should run it at once. Asked once per enqueue, so it must be cheap.
    fn is_quick(&self, operation: &Operation<'_>) -> bool;

    /// A new stream for one command queue, if the device has streams.
    fn stream(&self) -> Result<Option<Box<dyn Stream>>> {
        Ok(None)
    }

    /// Present if the device's driver reads or makes descriptors of its own.
    fn sharing(&self) -> Option<&dyn Sharing> {
        None
    }

    /// A device that uses only these of this device's compute units. Called only if
    /// [`Properties::partitionable`], with a range that is not empty and lies within them.
    fn partition(&self, units: Range<u32>) -> Result<Arc<dyn Device>> {
        bail!(DevicePartitionFailed, "the device cannot set compute units {units:?} apart")
    }
}

/// One back end's way to find its devices. A driver is a list of these.
pub struct Provider {
    /// A word of `SORREL_DEVICES`, which selects this provider.
    pub name: &'static str,
    /// The kind of all its devices. It is not asked until the application wants that kind.
    pub kind: DeviceKind,
    /// Called once. It logs why it leaves a device out, and fails in no other way.
    pub find: fn(&Search) -> Vec<Arc<dyn Device>>,
}

/// What a provider is told when it is asked for its devices.
#[derive(Default)]
pub struct Search {
    /// Whether the user has asked for this provider by its name.
    pub is_named: bool,
    /// The [`Properties::uuid`] of each device that another provider has found.
    pub served: Vec<[u8; 16]>,
}

/// A program's code on a device. It outlives its kernels.
pub trait LoadedProgram: Send + Sync {
    /// The kernel at this index of the executable's list. Asked once per kernel, on first use.
    fn kernel(&self, index: usize) -> Result<Arc<dyn LoadedKernel>>;

    /// Loads the code of kernels that the build deferred. It uses this program's variables.
    fn load_bundle(&self, bundle: &Arc<Product>) -> Result<Arc<dyn LoadedProgram>> {
        let _ = bundle;
        bail!(InvalidProgramExecutable, "the device takes a program's code only as a whole")
    }

    /// The largest group that a `deferred` kernel can have whatever its code turns out to be, unless
    /// that code might allow a larger one. Programs ask this of kernels that they never launch.
    fn promised_group_size(&self, deferred: &sorrel_protocol::metadata::Kernel) -> Option<u64> {
        let _ = deferred;
        None
    }
}

/// A kernel's code on a device, which gets its own type back through [`Any`].
pub trait LoadedKernel: Any + Send + Sync {
    fn limits(&self) -> KernelLimits;

    /// The local size that a launch of `range` gets when the application gives none. It keeps to
    /// the limits, and divides the global size if the kernel needs uniform groups.
    fn suggest_local_size(&self, range: &NdRange) -> [u64; 3];
}

#[derive(Clone, Copy, Debug)]
pub struct KernelLimits {
    pub max_group_size: u64,
    pub preferred_group_multiple: u64,
    pub private_bytes: u64,
}

/// Runs operations in the order of submission, while the host goes on. The runtime makes one call
/// at a time, from any thread, and drops a stream only when its work has ended.
pub trait Stream: Send {
    /// Starts an operation after all earlier ones. The argument block and the fill pattern are
    /// gone once the call returns.
    ///
    /// # Safety
    ///
    /// As for [`Device::execute`], with the memory valid until a later fence has been passed.
    unsafe fn submit(&mut self, operation: &Operation<'_>) -> Result<()>;

    /// Starts what the stream has put off, in the hope of more. A fence does that too, and the
    /// runtime asks for one within milliseconds of each operation.
    fn flush(&mut self) {}

    /// A flag that is set while [`Self::flush`] has something to do. So a flush need not wait for
    /// the stream while another thread makes a long copy. Without one, a flush asks for a fence.
    fn has_put_off(&self) -> Option<Arc<AtomicBool>> {
        None
    }

    /// Marks the end of all that was submitted so far. The runtime asks only when something needs
    /// to know, not after each operation. Only a `timed` fence is asked for its time.
    fn fence(&mut self, timed: bool) -> Result<Arc<dyn Fence>>;

    /// A fence that the host alone waits for, once and while this stream lives. It may cost less.
    fn mark_end(&mut self) -> Result<Arc<dyn Fence>> {
        self.fence(false)
    }

    /// Holds later operations back until a fence of another stream of this device is passed.
    fn wait_for(&mut self, fence: &dyn Fence) -> Result<()>;

    /// Turns a command buffer's operations into something that replays faster, if the device can.
    fn record(&mut self, operations: &[Operation<'_>]) -> Result<Option<Arc<dyn Recording>>> {
        let _ = operations;
        Ok(None)
    }
}

/// A point in a stream.
pub trait Fence: Any + Send + Sync {
    /// Blocks until the point is passed, and writes the `printf` output of the launches before it.
    /// It spins briefly, then sleeps. An error means that an operation before it failed.
    fn wait(&self) -> Result<()>;

    /// When the point was passed, on the clock of [`sorrel_sys::clock::now`]. Asked only once a
    /// `wait` on this fence or on a later one has returned.
    fn time(&self) -> Result<u64>;
}

/// What [`Stream::record`] made, for [`Operation::Replay`] on any stream of the same device.
pub trait Recording: Any + Send + Sync {}
