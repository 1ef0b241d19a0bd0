//! Memory and semaphores that a device shares with another API, through its own driver.
//!
//! An *opaque* descriptor is one that only the driver which made it can read, on the same hardware.

use super::Allocation;
use crate::Result;
use std::any::Any;
use std::sync::Arc;

/// A kind of descriptor that stands for a semaphore.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SemaphoreFile {
    /// It names the semaphore itself, for all its signals.
    Opaque,
    /// Linux's sync file, which takes one signal away from the semaphore.
    Sync,
}

/// An import closes its descriptor, or keeps it, only if it succeeds.
pub trait Sharing {
    /// The first `bytes` bytes of an allocation. They need not be mapped.
    fn import_memory(&self, descriptor: i32, bytes: u64) -> Result<Box<dyn Allocation>>;

    fn import_semaphore(&self, descriptor: i32) -> Result<Arc<dyn DeviceSemaphore>>;

    fn exports(&self, kind: SemaphoreFile) -> bool;

    /// Asked only for a kind that the device [`Self::exports`].
    fn new_semaphore(&self, kind: SemaphoreFile) -> Result<Arc<dyn DeviceSemaphore>>;
}

/// A binary semaphore, for [`super::Operation::Semaphore`] on any stream of its device.
pub trait DeviceSemaphore: Any + Send + Sync {
    /// A new descriptor of the kind that it was made for. For a sync file, a signal has been
    /// submitted, and the answer may be -1 if that has happened.
    fn export(&self) -> Result<i32>;
}
