//! Compiles PTX here, where the build's limits apply and its result is cached.

use super::error::CudaError;
use sorrel_libcuda::PtxCompiler;
use sorrel_protocol::job::{Effort, Job};

/// A cubin, or `None` if the application's own process will have to make it. That is so where the
/// PTX compiler cannot be found, or belongs to another driver than the one that will load the code.
pub fn compile(ptx: &str, job: &Job, sm: u32) -> Result<Option<Vec<u8>>, CudaError> {
    let driver = &job.target.driver;
    let compiler = if driver.is_empty() { None } else { PtxCompiler::get().ok() };
    let Some(compiler) = compiler.filter(|it| it.identity() == *driver) else { return Ok(None) };
    let level = if job.effort == Effort::Full { 3 } else { 1 };
    Ok(Some(compiler.compile(ptx, sm, level)?))
}
