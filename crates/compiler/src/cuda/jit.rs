//! Compiles PTX here, where the build's limits apply and its result is cached.

use super::error::CudaError;
use super::grid::Grid;
use super::registers;
use sorrel_libcuda::PtxCompiler;
use sorrel_protocol::job::{Effort, Job};

/// A cubin, or `None` if the application's own process will have to make it. That is so where the
/// PTX compiler cannot be found, or belongs to another driver than the one that will load the code.
/// `log` gets what `-cl-nv-verbose` asks for.
pub fn compile(
    ptx: &str,
    grid: &Grid,
    job: &Job,
    sm: u32,
    log: &mut String,
) -> Result<Option<Vec<u8>>, CudaError> {
    let driver = &job.target.driver;
    let compiler = if driver.is_empty() { None } else { PtxCompiler::get().ok() };
    let Some(compiler) = compiler.filter(|it| it.identity() == *driver) else { return Ok(None) };
    let asked = job.options.assembler;
    let highest = if job.effort == Effort::Full { 3 } else { 1 };
    let mut options = vec![
        format!("--gpu-name=sm_{sm}"),
        format!("--opt-level={}", asked.level.unwrap_or(highest).min(highest)),
    ];
    options.extend(asked.max_registers.map(|count| format!("--maxrregcount={count}")));
    // The report also tells whether registers were spilled.
    options.push("--verbose".into());
    let roomy = registers::with_room_for_grid(ptx, grid).filter(|_| asked.max_registers.is_none());
    let roomy = roomy.and_then(|ptx| compiler.compile(&ptx, &options).ok());
    let (cubin, report) = match roomy.filter(|(_, report)| !registers::spills(report)) {
        Some(compiled) => compiled,
        None => compiler.compile(ptx, &options)?,
    };
    log.extend(report.lines().filter(|_| asked.verbose).map(|line| format!("{line}\n")));
    Ok(Some(cubin))
}
