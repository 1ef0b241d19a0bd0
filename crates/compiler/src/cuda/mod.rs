//! The NVIDIA target: PTX for every kernel, compiled by the driver where there is one.

mod approximate;
mod carries;
mod entry;
mod error;
mod inline_ptx;
mod jit;
mod lanes;
mod memory;
mod narrow_stores;
mod primitives;
mod reductions;
mod sub_group_size;
mod symbols;
#[cfg(test)]
mod tests;
mod tiny_sums;
mod variables;
mod warp;

use crate::error::{Error, Result};
use crate::generator::CodeGenerator;
use crate::llvm::{AttributeOwner, Machine, Module};
use crate::middle::{self, Program};
use error::CudaError;
use llvm_sys::target_machine::LLVMCodeGenOptLevel;
use sorrel_protocol::job::{Effort, Job, Listing};
use sorrel_protocol::metadata::Executable;

/// PTX runs on every later GPU too, so one newer than these gets the last.
const ARCHITECTURES: [u32; 7] = [70, 72, 75, 80, 86, 89, 90];
const PTX_VERSION: &str = "+ptx78";

const INLINE: &str = "always-inline,globaldce,function(sroa,early-cse,simplifycfg)";
const INFER_SPACES: &str = "function(infer-address-spaces)";
/// The common clean-up leaves loops rolled. A GPU wants several loads in flight, and so unrolling.
const OPTIMISE: &str = "function(instcombine<no-verify-fixpoint>,loop-mssa(licm),\
    loop-unroll<O3;no-peeling>,sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,\
    infer-alignment)";

/// The PTX compiler of CUDA 13.0 takes `~x & 255` for 0 where a branch shows that `x` is 0. So
/// LLVM puts such values in first. At full effort its code generator does that unasked.
const SUBSTITUTE: &str = "function(gvn<no-pre;no-load-pre;no-memdep>)";

pub struct PtxGenerator<'a> {
    job: &'a Job,
    sm: u32,
    log: String,
}

impl<'a> PtxGenerator<'a> {
    pub fn new(job: &'a Job, sm: u32) -> Self {
        Self { job, sm, log: String::new() }
    }
}

impl CodeGenerator for PtxGenerator<'_> {
    /// Each piece of code is a module of its own.
    fn shares_variables(&self) -> bool {
        false
    }

    fn before_library(&mut self, module: Module) {
        inline_ptx::describe(module);
        approximate::use_instructions(module, &self.job.options);
    }

    fn generate(&mut self, program: Program, listing: &mut Option<String>) -> Result<Executable> {
        generate(program, self.job, self.sm, listing, &mut self.log)
    }

    fn log(&self) -> &str {
        &self.log
    }
}

fn generate(
    mut program: Program,
    job: &Job,
    sm: u32,
    listing: &mut Option<String>,
    log: &mut String,
) -> Result<Executable> {
    let Some(architecture) = ARCHITECTURES.into_iter().rfind(|&known| known <= sm) else {
        return Err(CudaError::TooOld { sm, oldest: ARCHITECTURES[0] }.into());
    };
    let module = program.module;
    inline_ptx::check_operands(module)?;
    approximate::note_uses(&mut program)?;
    let level = match job.effort {
        Effort::Full => LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
        Effort::Low => LLVMCodeGenOptLevel::LLVMCodeGenLevelLess,
    };
    let machine =
        Machine::new("nvptx64-nvidia-cuda", &format!("sm_{architecture}"), PTX_VERSION, level);
    lower(&program, job, sm, &machine)?;
    if job.listing == Some(Listing::Llvm) {
        *listing = Some(module.to_string());
    }
    let ptx =
        inline_ptx::drop_empty_statements(&symbols::join_stand_ins(machine.assembly(module)?));
    let ptx = reductions::drop_unused_results(&narrow_stores::keep_bits(&ptx));
    if job.listing == Some(Listing::Assembly) {
        *listing = Some(ptx.clone());
    }
    let cubin = if job.listing.is_none() { jit::compile(&ptx, job, sm, log)? } else { None };
    Ok(program.into_executable(cubin.unwrap_or_else(|| ptx.into_bytes()), &job.options))
}

fn lower(program: &Program, job: &Job, sm: u32, machine: &Machine) -> Result<()> {
    let module = program.module;
    module.strip_debug_info();
    module
        .variables()
        .filter(|variable| !variable.is_declaration())
        .for_each(|it| it.internalise());
    // The inliner has spent the budget. What it left out of line stays there, whatever it is marked.
    module
        .definitions()
        .for_each(|it| it.remove_attribute(AttributeOwner::Function, "alwaysinline"));
    let facts = middle::specialisation(job);
    memory::mark_read_only_loads(
        module,
        &program.kernels,
        facts.is_some_and(|facts| facts.disjoint_buffers),
    )?;
    variables::align(module)?;
    let locals = memory::local_offsets(program);
    let shared = memory::local_start(module, sm);
    let kernels = primitives::lower(program)?;
    for (index, (kernel, body)) in program.kernels.iter().zip(kernels).enumerate() {
        entry::add(index, &kernel.metadata, facts, body, shared)?;
    }
    module.run_passes("globaldce", None);
    module.flatten_address_spaces();
    machine.adopt(module);
    for function in module.definitions() {
        function.add_attribute(AttributeOwner::Function, "nounwind");
        if job.options.denorms_are_zero {
            function.set_property("denormal-fp-math-f32", "preserve-sign,preserve-sign");
        }
    }
    module.run_passes(INLINE, Some(machine));
    memory::hide_null_pointers(module);
    module.run_passes(INFER_SPACES, Some(machine));
    module.definitions().for_each(middle::unroll::restore_factors);
    let passes = if job.effort == Effort::Full { OPTIMISE } else { SUBSTITUTE };
    module.run_passes(passes, Some(machine));
    inline_ptx::replace_markers(module);
    module.definitions().for_each(carries::chain);
    if !job.options.denorms_are_zero {
        module.definitions().for_each(tiny_sums::keep_denormals);
    }
    memory::scope_atomics(module);
    memory::keep_null_pointers(module);
    memory::hide_null_pointers(module);
    memory::place_locals(module, sm, &locals);
    symbols::rename(module);
    symbols::break_cycles(module);
    if cfg!(debug_assertions) {
        module.verify().map_err(Error::InvalidCode)?;
    }
    Ok(())
}
