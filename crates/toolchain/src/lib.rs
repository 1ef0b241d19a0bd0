//! How the driver gets code: build options, the cache, program binaries and the compiler process.

pub mod binary;
pub mod cache;
mod client;
mod installation;
mod limits;
pub mod options;
pub mod processor;
mod service;

pub use client::release_compilers;
pub use installation::compiler_path;
pub use service::{build, cached};
