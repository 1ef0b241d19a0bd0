//! OpenCL objects and their rules, in safe code.

pub mod device;
mod error;
pub mod host_memory;
pub mod log;
pub mod process;

pub use error::{Error, ErrorKind, Result};
