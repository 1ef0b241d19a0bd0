//! The front ends. Each turns one kind of input into a `spir64` module, in the shape that Clang gives.

mod blocks;
mod files;
mod source;
mod spir;
mod spirv;

use crate::error::{Error, Result};
use crate::llvm::{Context, Linkage, Module, Value};
use sorrel_protocol::job::{Goal, Input, Job, Output};

/// Reads each input and links them all.
pub fn link_inputs(context: Context, job: &Job, output: &mut Output) -> Result<Module> {
    let (first, rest) = job.inputs.split_first().ok_or(Error::NoInput)?;
    let linked = read(context, first, job, output)?;
    for input in rest {
        let piece = read(context, input, job, output)?;
        keep_own_inline_functions(piece, linked);
        linked.link(piece)?;
    }
    Ok(linked)
}

/// The linker keeps one `inline` function of each name. But in C they need not be alike, as when two
/// pieces read one header with different macros.
fn keep_own_inline_functions(piece: Module, others: Module) {
    let is_inline = |it: &Value| it.linkage() == Linkage::LLVMLinkOnceODRLinkage && !it.is_kernel();
    let clashes = |it: &Value| others.function(&it.name()).is_some_and(|it| !it.is_declaration());
    piece.definitions().filter(is_inline).filter(clashes).for_each(Value::internalise);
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
