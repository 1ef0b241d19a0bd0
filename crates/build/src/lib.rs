//! What the driver and the compiler share: options, jobs, metadata, binaries and the cache.

pub mod abi;
pub mod features;
pub mod job;
pub mod metadata;
pub mod options;
pub mod wire;
