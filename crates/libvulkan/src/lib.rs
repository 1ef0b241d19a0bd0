//! The system's Vulkan drivers, opened at run time: what the Vulkan device, the probe in
//! `sorrel-compiler` and `sorrel doctor` share.
//!
//! An *adapter* is one GPU as one driver shows it. [`survey`] lists them without loading a driver
//! into the calling process, and [`Gpu::open`] loads the one driver that an adapter needs.

mod adapter;
mod describe;
mod external;
mod gpu;
mod instance;
pub mod probe;
mod survey;

pub use adapter::{Adapter, AdapterKind, Cause, MemorySizes, Refusal};
pub use external::Descriptors;
pub use gpu::{Buffer, Gpu, MemoryClass};
pub use instance::Route;
pub use survey::{Freshness, Survey, survey};
