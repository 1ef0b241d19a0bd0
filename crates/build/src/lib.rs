//! What the driver and the compiler share: options, jobs, metadata, binaries and the cache.

pub mod abi;
pub mod binary;
pub mod cache;
pub mod check;
mod client;
pub mod environment;
pub mod features;
mod host;
pub mod il;
mod installation;
pub mod job;
mod limits;
pub mod metadata;
pub mod options;
pub mod printf;
pub mod process;
pub mod ranges;
mod service;
pub mod wire;
pub mod work_item;

pub use client::release_compilers;
pub use environment::log;
pub use installation::compiler_path;
pub use service::{build, cached};
