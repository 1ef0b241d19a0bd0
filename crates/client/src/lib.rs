//! A small client of any OpenCL driver, for the `sorrel` command and the benchmark.
//!
//! The ICD loader is opened on first use, so that its absence is an error and not a failure to
//! start. Each call is named to an [observer](observe) first, so that a crash can be pinned on it.

pub mod cl;
mod error;
mod loader;
mod objects;
mod platform;

pub use error::{Error, Result};
pub use loader::{LOADER, observe, open_loader};
pub use objects::{Argument, Context, Kernel, Memory, Program, Queue, Svm};
pub use platform::{Device, Platform, Query, platforms};

/// The variables that say where the drivers that we know keep compiled kernels.
pub const CACHE_VARIABLES: [&str; 4] =
    ["XDG_CACHE_HOME", "SORREL_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"];
