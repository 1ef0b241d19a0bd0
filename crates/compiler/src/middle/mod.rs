//! What happens between the front ends and the targets, and serves every target.
//!
//! [`prepare`] takes a linked `spir64` module and leaves each kernel as one clean function, with the
//! built-in library inlined. Its only undefined functions are LLVM's intrinsics and the primitives
//! about work-items, sub-groups, generic pointers, estimates and the `printf` buffer.

pub mod access;
mod alignment;
mod assembly;
mod attributes;
mod bound;
mod c_library;
pub mod calls;
mod choices;
mod cleanup;
mod components;
mod conversions;
mod deferral;
pub mod divergence;
pub mod enqueue;
mod facts;
pub mod flow;
mod inline;
mod instrumentation;
mod library;
mod locals;
pub mod lock_step;
pub mod matrices;
mod normalise;
pub mod ordering;
pub mod parameter;
pub mod primitives;
mod printf;
mod recursion;
mod rounding;
mod signature;
#[cfg(test)]
pub mod tests;
mod tuning;
mod undefined;
pub mod unroll;
pub mod variables;
mod walks;
mod wide_members;

use crate::error::Result;
use crate::llvm::{Linkage, Module, Value};
pub use attributes::keeping_bit_operations;
use calls::CallGraph;
pub use instrumentation::Instrumentation;
use sorrel_protocol::check::Table;
use sorrel_protocol::job::{Goal, Job, Specialisation};
use sorrel_protocol::metadata::{self, Executable, PrintfSite};
use sorrel_protocol::options::Options;

pub struct Program {
    pub module: Module,
    pub kernels: Vec<Kernel>,
    /// The kernels that get no code yet, each with its index among all.
    deferred: Vec<(usize, metadata::Kernel)>,
    printf_sites: Vec<PrintfSite>,
    global_variable_bytes: u64,
    checks: Option<Table>,
}

pub struct Kernel {
    /// Nothing calls it. Each parameter holds its argument's slot, except that a `Local` one is the
    /// pointer itself, and a struct is a constant pointer to its slot.
    pub function: Value,
    pub metadata: metadata::Kernel,
    /// The `__local` variables that it reaches, with their offsets. A variable has one offset in
    /// all kernels.
    pub locals: Vec<(Value, u64)>,
}

impl Kernel {
    /// No C identifier has a dot, so this clashes with nothing.
    pub fn entry_symbol(&self) -> String {
        calls::suffixed(&self.metadata.name, "entry")
    }
}

impl Program {
    pub fn into_executable(mut self, code: Vec<u8>, options: &Options) -> Executable {
        // The application sees neither the mailbox's argument nor that of the checks.
        for Kernel { metadata, .. } in &mut self.kernels {
            let hidden =
                usize::from(metadata.mailbox_offset.is_some()) + usize::from(metadata.checked);
            metadata.arguments.truncate(metadata.arguments.len() - hidden);
        }
        let mut kernels: Vec<_> = self.kernels.into_iter().map(|kernel| kernel.metadata).collect();
        self.deferred.into_iter().for_each(|(index, kernel)| kernels.insert(index, kernel));
        Executable {
            code,
            kernels,
            printf_sites: self.printf_sites,
            global_variable_bytes: self.global_variable_bytes,
            flush_denormals: options.denorms_are_zero,
            checks: self.checks,
        }
    }
}

/// Whether the code must stay as it was written. Each option alone leaves it at full speed.
pub fn is_for_debugger(options: &Options) -> bool {
    options.debug && options.opt_disable
}

pub fn specialisation(job: &Job) -> Option<&Specialisation> {
    match &job.goal {
        Goal::Specialised(specialisation) => Some(specialisation),
        Goal::Module | Goal::Executable | Goal::Deferring(_) | Goal::Bundle(_) => None,
    }
}

/// Runs the passes in their order. This alone reads the job, and hands each pass the facts it uses.
pub fn prepare(
    module: Module,
    job: &Job,
    unusual_images: bool,
    mut checker: Option<&mut dyn Instrumentation>,
) -> Result<Program> {
    let (target, options, for_debugger) =
        (&job.target, &job.options, is_for_debugger(&job.options));
    let (chosen, launch) = (job.goal.chosen_kernels(), job.goal.facts());

    let roles = enqueue::add_kernels(module);
    let mut described = signature::describe_kernels(
        module,
        chosen,
        &target.sub_groups,
        options.uniform_work_group_size,
    )?;
    described.iter_mut().for_each(|it| it.role = roles.get(&it.name).copied().unwrap_or_default());
    attributes::resolve_aliases(module);
    module.lower_opaque_types();
    let global_variable_bytes = variables::export(module, chosen.is_some());
    let mut kernels = normalise::isolate_kernels(module, described);
    module.run_passes("globaldce", None);
    attributes::forget(module);
    attributes::tolerate_idioms(module);
    attributes::let_nans_move(module);
    // A debugger looks for its lines when the program is built, and the checker keeps one table.
    let may_defer = matches!(job.goal, Goal::Deferring(_)) && !options.debug && checker.is_none();
    library::reserve_names(module)?;
    checker.iter_mut().for_each(|checker| checker.before_library());
    normalise::guard_divisions(module);
    components::narrow_stores(module);
    undefined::clear_folded(module);
    undefined::fill_components(module);
    conversions::freeze(module);
    let roots: Vec<Value> = kernels.iter().map(|kernel| kernel.function).collect();
    let graph = keeping_bit_operations(module, || recursion::remove(&roots))?;
    matrices::check(&graph, &kernels, target.features.has(matrices::FEATURE))?;
    normalise::forget_tail_calls(module);
    locals::clear_initialised(module, &graph);
    c_library::replace_intrinsics(module);
    library::link(module)?;
    attributes::tolerate_idioms(module);
    normalise::simplify_calls(module)?;
    enqueue::pass_mailbox(module, &mut kernels, target.features.has("__opencl_c_device_enqueue"))?;
    let deferred = match job.goal {
        Goal::Deferring(deferral) if may_defer => {
            deferral::set_aside(module, &mut kernels, deferral)?
        }
        _ => Vec::new(),
    };
    let roots: Vec<Value> = kernels.iter().map(|kernel| kernel.function).collect();
    conversions::freeze(module);
    let knows_formats = !launch.image_formats.is_empty();
    facts::fold_target_facts(
        module,
        &kernels,
        target,
        options.unsafe_math,
        unusual_images,
        knows_formats,
    );
    primitives::describe(module, target.max_group_size);

    let graph = CallGraph::new(&roots)?;
    normalise::mark_convergence(&graph);
    // Inlining would spread a helper's promises. A kernel's own wait for the clean-up, when the orders
    // of its atomics are constants.
    ordering::withdraw_promises(&graph, |function| !roots.contains(&function));
    alignment::align_local_variables(module);
    checker.iter_mut().for_each(|checker| checker.before_inlining());
    let offsets = locals::lay_out(module, &graph, &mut kernels);
    if !for_debugger {
        normalise::drop_idle_volatile(module);
        module.run_passes("function(lower-expect,sroa,early-cse,simplifycfg)", None);
    }
    rounding::decide(module, &target.floats);
    facts::specialise_arguments(&kernels, &launch);
    let graph = CallGraph::new(&roots)?;
    undefined::freeze_arguments(&graph);
    if for_debugger {
        inline::inline_built_ins(&graph);
    } else {
        inline::inline_calls(&graph, job.effort, knows_formats);
    }
    module.run_passes("globaldce", None);

    let graph = CallGraph::new(&roots)?;
    facts::fold_launch_facts(&graph, &kernels, &launch);
    checker.iter_mut().for_each(|checker| checker.after_inlining(&graph, &mut kernels));
    if target.dialect.lock_step && !for_debugger {
        lock_step::keep_order(&graph.bottom_up);
    }
    if !for_debugger {
        keeping_bit_operations(module, || cleanup::optimise(module, &graph, job.effort));
    }
    if target.hardware.group_on_one_thread {
        lock_step::remove_markers(module);
    }
    conversions::thaw_ids(module);
    let printf_sites = printf::lower(module)?;
    module.definitions().for_each(alignment::align_private_variables);
    module.run_passes("globaldce", None);

    let graph = CallGraph::new(&roots)?;
    wide_members::refuse_unaligned(module)?;
    assembly::refuse_foreign(&graph, target.dialect.inline_assembly)?;
    for kernel in &mut kernels {
        locals::attach(kernel, &graph, &offsets);
        access::summarise(kernel, &graph);
        kernel.metadata.instruction_bound = bound::instructions(kernel.function, &graph);
        debug_assert_eq!(kernel.function.linkage(), Linkage::LLVMExternalLinkage);
    }
    primitives::load_image_fields(module);
    let checks = checker.map(|checker| checker.finish(&mut kernels)).transpose()?;
    Ok(Program { module, kernels, deferred, printf_sites, global_variable_bytes, checks })
}
