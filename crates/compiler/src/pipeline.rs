//! Takes one job from its inputs to its goal.

use crate::check::Checker;
use crate::error::Result;
use crate::generators::Generators;
use crate::llvm::{Context, Module};
use crate::middle::Instrumentation;
use crate::{front, middle};
use sorrel_protocol::assumption::Assumption;
use sorrel_protocol::job::{self, Goal, Input, Job, Listing, Output, Product};
use sorrel_protocol::metadata::Role;
use sorrel_protocol::options::Options;

/// Does one job after another. [`crate::initialise`] comes first.
#[derive(Default)]
pub struct Compiler {
    generators: Generators,
}

impl Compiler {
    pub fn compile(&mut self, job: &Job) -> Output {
        let is_checked = job.target.checks.is_some();
        if (is_checked || !job.target.debuggable) && middle::is_for_debugger(&job.options) {
            // Unoptimised code keeps every pointer in memory, where the checks lose track of its object.
            let options = Options { opt_disable: false, ..job.options.clone() };
            return self.compile(&Job { options, ..job.clone() });
        }
        let mut output = Output { cacheable: true, ..Output::default() };
        let result = Context::scope(|context| {
            context.discard_names(job.listing.is_none() && !is_checked);
            match job.goal {
                Goal::Module => link(context, job, &mut output),
                Goal::Executable | Goal::Deferring(_) | Goal::Bundle(_) | Goal::Specialised(_) => {
                    self.build(context, job, &mut output)
                }
            }
        });
        match result {
            Ok(product) => output.product = Some(product),
            Err(error) => {
                error.to_string().lines().for_each(|line| output.log += &format!("error: {line}\n"))
            }
        }
        output
    }

    fn build(&mut self, context: Context, job: &Job, output: &mut Output) -> Result<Product> {
        let mut generator = self.generators.start(job);
        let specialisation = middle::specialisation(job);
        let module = front::link_inputs(context, job, output)?;
        let is_whole = job.goal.chosen_kernels().is_none();
        let stored = if is_whole { store(module, job) } else { job::Module::default() };
        generator.before_library(module);
        let mut checker = job
            .target
            .checks
            .map(|checks| Checker::new(module, checks, job.target.max_group_size, specialisation));
        let facts = job.goal.facts();
        // Where no later code can stand in for the general code, that must take every image.
        let unusual_images = facts.unusual_images
            || !generator.shares_variables() && middle::variables::any_is_writable(module);
        let program = middle::prepare(
            module,
            job,
            unusual_images,
            checker.as_mut().map(|it| it as &mut dyn Instrumentation),
        )?;
        output.listing = (job.listing == Some(Listing::Clean)).then(|| module.to_string());
        let mut executable = generator.generate(program, &mut output.listing)?;
        output.log += generator.log();
        executable.kernels.iter_mut().for_each(|it| it.assumptions.extend(facts.assumptions()));
        if !unusual_images {
            for kernel in &mut executable.kernels {
                // A block may have captured an image.
                let is_block = matches!(kernel.role, Role::Block { .. });
                if is_block || kernel.has_images() {
                    kernel.assumptions.push(Assumption::NoUnusualImages);
                }
            }
        }
        Ok(Product { module: stored, executable: Some(executable) })
    }
}

fn link(context: Context, job: &Job, output: &mut Output) -> Result<Product> {
    let module = front::link_inputs(context, job, output)?;
    output.listing = (job.listing == Some(Listing::Llvm)).then(|| module.to_string());
    Ok(Product { module: store(module, job), executable: None })
}

fn store(module: Module, job: &Job) -> job::Module {
    let mut sources = Vec::new();
    for input in job.inputs.iter().filter(|_| !job.options.omit_source) {
        match input {
            Input::Source { text, headers } => sources.extend([text].into_iter().chain(headers)),
            Input::Module(earlier) => sources.extend(&earlier.sources),
            Input::SpirV { .. } | Input::Spir(_) => {}
        }
    }
    let bitcode = match job.inputs.as_slice() {
        [Input::Module(only)] => only.bitcode.clone(),
        _ => module.bitcode(),
    };
    job::Module { bitcode, sources: sources.into_iter().cloned().collect() }
}
