//! How the driver gets code: build options, the cache, program binaries and the compiler process.

pub mod binary;
pub mod cache;
mod client;
mod installation;
mod limits;
pub mod options;
mod pool;
mod program_jobs;
pub mod saved;
mod service;
mod tuning;

pub use installation::{CompilerNotFound, compiler_path};
pub use pool::release_compilers;
pub use program_jobs::ProgramJobs;
pub use service::{build, is_cold_run, rebuild};
