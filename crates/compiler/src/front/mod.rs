//! The front ends. Each turns one kind of input into a `spir64` module, in the shape that Clang gives.

mod blocks;
mod files;
mod source;
mod spir;
mod spirv;

use crate::error::{Error, Result};
use crate::llvm::{Context, Module};
use sorrel_protocol::job::{Goal, Input, Job, Output};

/// Reads each input and links them all.
pub fn link_inputs(context: Context, job: &Job, output: &mut Output) -> Result<Module> {
    let (first, rest) = job.inputs.split_first().ok_or(Error::NoInput)?;
    let linked = read(context, first, job, output)?;
    for input in rest {
        linked.link(read(context, input, job, output)?)?;
    }
    Ok(linked)
}

fn read(context: Context, input: &Input, job: &Job, output: &mut Output) -> Result<Module> {
    match input {
        Input::Source { text, headers } => source::translate(context, text, headers, job, output),
        Input::SpirV { bytes, constants } => spirv::translate(context, bytes, constants),
        Input::Spir(bytes) => spir::read(context, bytes),
        Input::Module(stored) => {
            // Where nothing else is linked to it, most of a library-sized module need not be read.
            let parsed = if job.inputs.len() == 1 && job.goal != Goal::Module {
                context.parse_kernels(&stored.bitcode, job.goal.chosen_kernels())
            } else {
                context.parse_bitcode(&stored.bitcode)
            };
            parsed.map_err(Error::DamagedBitcode)
        }
    }
}
