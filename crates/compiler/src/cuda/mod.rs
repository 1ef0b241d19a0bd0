//! The NVIDIA target: PTX for every kernel, compiled by the driver where there is one.

mod approximate;
mod backoff;
mod carries;
mod copies;
mod disjoint;
mod elements;
mod entry;
mod error;
mod fences;
mod folding;
mod grid;
mod indices;
mod inline_ptx;
mod jit;
mod lanes;
mod matrices;
mod memory;
mod narrow_atomics;
mod narrow_stores;
mod optimise;
mod packed;
mod padding;
mod primitives;
mod reductions;
mod registers;
mod sharing;
mod sign_bits;
mod sub_group_size;
mod sweeps;
mod symbols;
mod tables;
#[cfg(test)]
mod tests;
mod textures;
mod tiny_sums;
mod unlocking;
mod variables;
mod warp;
mod wrapping;

use crate::error::{Error, Result};
use crate::generator::CodeGenerator;
use crate::llvm::{AttributeOwner, Machine, Module};
use crate::middle::{self, Program};
use error::CudaError;
use grid::Grid;
use llvm_sys::target_machine::LLVMCodeGenOptLevel;
use sorrel_protocol::abi::CUDA_VARIABLES;
use sorrel_protocol::assumption::Assumption;
use sorrel_protocol::job::{Effort, Input, Job, Listing, Specialisation};
use sorrel_protocol::metadata::Executable;
use sorrel_protocol::target::VOLTA;

/// PTX runs on every later GPU too, so one newer than these gets the last.
const ARCHITECTURES: [u32; 13] = [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 89, 90];
const PTX_VERSION: &str = "+ptx78";

const FIRST_WITH_DOT_PRODUCTS: u32 = 61;

const INLINE: &str = "always-inline,globaldce,function(sroa,early-cse,simplifycfg)";
const INFER_SPACES: &str = "function(infer-address-spaces)";

/// The PTX compiler of CUDA 13.0 takes `~x & 255` for 0 where a branch shows that `x` is 0. So
/// LLVM puts such values in first. At full effort its code generator does that unasked.
const SUBSTITUTE: &str = "function(gvn<no-pre;no-load-pre;no-memdep>)";

pub struct PtxGenerator<'a> {
    job: &'a Job,
    sm: u32,
    shares_variables: bool,
    log: String,
}

impl<'a> PtxGenerator<'a> {
    pub fn new(job: &'a Job, sm: u32) -> Self {
        Self { job, sm, shares_variables: true, log: String::new() }
    }
}

impl CodeGenerator for PtxGenerator<'_> {
    fn shares_variables(&self) -> bool {
        self.shares_variables
    }

    fn before_library(&mut self, module: Module) {
        // Only the code that has such a variable knows which of its copies is in use.
        self.shares_variables = !module.variables().any(variables::is_over_aligned);
        matrices::define_operations(module);
        inline_ptx::describe(module);
        approximate::use_instructions(module, &self.job.options);
        fences::narrow(module);
        if self.sm >= FIRST_WITH_DOT_PRODUCTS {
            packed::use_dot_products(module);
        }
        if self.job.target.floats.half.fused_fma {
            packed::fuse_halves(module);
        }
    }

    fn generate(&mut self, program: Program, listing: &mut Option<String>) -> Result<Executable> {
        generate(program, self.job, self.sm, self.shares_variables, listing, &mut self.log)
    }

    fn log(&self) -> &str {
        &self.log
    }
}

fn generate(
    mut program: Program,
    job: &Job,
    sm: u32,
    shares_variables: bool,
    listing: &mut Option<String>,
    log: &mut String,
) -> Result<Executable> {
    let Some(architecture) = ARCHITECTURES.into_iter().rfind(|&known| known <= sm) else {
        return Err(CudaError::TooOld { sm, oldest: ARCHITECTURES[0] }.into());
    };
    let module = program.module;
    inline_ptx::check_operands(module)?;
    approximate::note_uses(&mut program)?;
    program.kernels.iter_mut().for_each(|it| textures::make_room_for_copies(&mut it.metadata));
    let level = match job.effort {
        Effort::Full => LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
        Effort::Low => LLVMCodeGenOptLevel::LLVMCodeGenLevelLess,
    };
    let machine =
        Machine::new("nvptx64-nvidia-cuda", &format!("sm_{architecture}"), PTX_VERSION, level);
    let grid = plan_for_later_code(&mut program, job, shares_variables)?;
    let assumptions = lower(&program, &grid, job, sm, &machine)?;
    program.kernels.iter_mut().for_each(|it| it.metadata.assumptions.extend(&assumptions));
    if job.listing == Some(Listing::Llvm) {
        *listing = Some(module.to_string());
    }
    if middle::specialisation(job).is_none() && module.definitions().any(optimise::mixes_many_bits)
    {
        module.context().skip_straight_line_passes();
    }
    let ptx =
        inline_ptx::drop_empty_statements(&symbols::join_stand_ins(machine.assembly(module)?));
    let ptx = reductions::drop_unused_results(&narrow_stores::keep_bits(&ptx));
    let ptx = symbols::add_negative_offsets(&sign_bits::keep_other_bits(&ptx));
    let ptx = if job.options.denorms_are_zero { packed::keep_denormals(&ptx) } else { ptx };
    if job.listing == Some(Listing::Assembly) {
        *listing = Some(registers::with_room_for_grid(&ptx, &grid).unwrap_or_else(|| ptx.clone()));
    }
    let cubin = if job.listing.is_none() { jit::compile(&ptx, &grid, job, sm, log)? } else { None };
    Ok(program.into_executable(cubin.unwrap_or_else(|| ptx.into_bytes()), &job.options))
}

/// Joins the general code and its variants by their variables, and decides what this code may leave
/// to them. Where none can stand in for the general code, that must take every launch.
fn plan_for_later_code(program: &mut Program, job: &Job, shares_variables: bool) -> Result<Grid> {
    let facts = job.goal.facts();
    let local_bytes = program.kernels.first().map_or(0, |it| it.metadata.local_bytes);
    if !shares_variables {
        return Ok(Grid::new(&Specialisation { large: true, ..facts }, local_bytes));
    }
    if job.goal.chosen_kernels().is_some() {
        sharing::load_addresses(program.module);
    } else {
        sharing::list_addresses(program.module);
        // SYCL's runtime lets most kernels reach all shared memory, so their launches are not disjoint.
        let is_from_il = job.inputs.iter().any(|it| matches!(it, Input::SpirV { .. }));
        if job.effort == Effort::Full && !is_from_il {
            disjoint::assume(&mut program.kernels)?;
        }
    }
    Ok(Grid::new(&facts, local_bytes))
}

/// Returns what the code assumes, beyond the job's facts.
fn lower(
    program: &Program,
    grid: &Grid,
    job: &Job,
    sm: u32,
    machine: &Machine,
) -> Result<Vec<Assumption>> {
    let module = program.module;
    module.strip_debug_info();
    module
        .variables()
        .filter(|variable| !variable.is_declaration() && variable.name() != CUDA_VARIABLES)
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
    fences::settle_scopes(&program.kernels.iter().map(|it| it.function).collect::<Vec<_>>())?;
    variables::align(module)?;
    let locals = memory::local_offsets(program);
    let shared = memory::local_start(module, sm);
    let kernels = primitives::lower(program, grid)?;
    for (index, (kernel, body)) in program.kernels.iter().zip(kernels).enumerate() {
        entry::add(index, &kernel.metadata, grid, body, shared)?;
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
    textures::read_copies(program);
    memory::hide_null_pointers(module);
    module.run_passes(INFER_SPACES, Some(machine));
    module.definitions().for_each(middle::unroll::restore_factors);
    let mut assumptions = Vec::new();
    assumptions.extend(grid.has_small_ids.then_some(Assumption::SmallIds));
    assumptions.extend(grid.has_aligned_pointers.then_some(Assumption::AlignedPointers));
    if job.effort == Effort::Full {
        let is_small = middle::keeping_bit_operations(module, || optimise::run(module, machine));
        assumptions.extend(is_small.then_some(Assumption::SmallBuffers));
    } else {
        module.run_passes(SUBSTITUTE, Some(machine));
    }
    // In a cycle with two entries, the PTX compiler of CUDA 13.0 lets a warp's lanes part for good, and
    // still keeps an outer loop's counter in a register that they all share.
    module.definitions().for_each(middle::flow::make_reducible);
    if sm >= VOLTA {
        unlocking::meet_before_barriers(module);
    }
    module.definitions().for_each(copies::expand);
    module.definitions().for_each(folding::hide_operands);
    module.definitions().for_each(crate::selects::pick_bits);
    module.definitions().for_each(wrapping::hide);
    module.definitions().for_each(fences::lower_local);
    inline_ptx::replace_markers(module);
    module.definitions().for_each(carries::chain);
    if sm >= VOLTA {
        module.definitions().for_each(backoff::sleep_when_crowded);
    }
    if !job.options.denorms_are_zero {
        module.definitions().for_each(tiny_sums::keep_denormals);
    }
    module.definitions().for_each(narrow_atomics::hide_addresses);
    memory::scope_atomics(module, sm);
    memory::keep_null_pointers(module);
    memory::hide_null_pointers(module);
    memory::place_locals(module, sm, &locals);
    padding::spell_out(module);
    symbols::rename(module);
    symbols::break_cycles(module);
    if cfg!(debug_assertions) {
        module.verify().map_err(Error::InvalidCode)?;
    }
    Ok(assumptions)
}
