//! OpenCL objects and their rules.
//!
//! The C ABI makes these objects from the application's arguments and turns their errors into
//! codes. A back end implements [`device::Device`]. All that lies between is here.

pub mod command;
mod context;
pub mod device;
mod device_queue;
mod error;
mod event;
pub mod gl;
mod header;
pub mod host_memory;
mod host_pointer;
pub mod kernel;
mod logical_device;
pub mod memory;
pub mod program;
mod queue;
pub mod sampler;
mod scheduler;
mod semaphore;
pub mod specialise;
mod sync;
mod trace;
mod tuning;
pub mod watch;

pub use context::{Context, Listener};
pub use device_queue::OnDevice;
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, Stage};
pub use header::{Destructors, Header};
pub use host_pointer::{ApplicationAddress, HostPointer};
pub use kernel::Kernel;
pub use logical_device::{LogicalDevice, Partition};
pub use memory::Memory;
pub use program::Program;
pub use queue::{Queue, QueueSettings, Submission};
pub use sampler::Sampler;
pub use semaphore::{Semaphore, SemaphoreLink};
