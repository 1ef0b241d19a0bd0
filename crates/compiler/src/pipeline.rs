//! Takes one job from its inputs to its goal.

use crate::llvm::{Context, Module};
use crate::{cpu, cuda, front, middle};
use sorrel_protocol::job::{self, Goal, Input, Job, Listing, Output, Product};
use sorrel_protocol::options::Options;
use sorrel_protocol::target::Generator;

pub fn compile(job: &Job, machines: &mut cpu::Machines) -> Output {
    let is_checked = job.target.checks.is_some();
    if (is_checked || !job.target.debuggable) && middle::is_for_debugger(&job.options) {
        // Unoptimised code keeps every pointer in memory, where the checks lose track of its object.
        let options = Options { opt_disable: false, ..job.options.clone() };
        return compile(&Job { options, ..job.clone() }, machines);
    }
    if let Generator::Cpu(target) = job.target.generator
        && job.goal != Goal::Module
    {
        machines.prepare(target, job);
    }
    let mut output = Output { cacheable: true, ..Output::default() };
    let result = Context::scope(|context| {
        context.discard_names(job.listing.is_none() && !is_checked);
        build(context, job, machines, &mut output)
    });
    match result {
        Ok(product) => output.product = Some(product),
        Err(reason) => reason.lines().for_each(|line| output.log += &format!("error: {line}\n")),
    }
    output
}

/// An error is the sentences to add to the log. Clang writes its own there, and leaves none.
fn build(
    context: Context,
    job: &Job,
    machines: &mut cpu::Machines,
    output: &mut Output,
) -> Result<Product, String> {
    let module = front::link_inputs(context, job, output)?;
    let stored = match job.goal {
        Goal::Specialised(_) => job::Module::default(),
        Goal::Module | Goal::Executable => store(module, job),
    };
    if job.goal == Goal::Module {
        output.listing = (job.listing == Some(Listing::Llvm)).then(|| module.to_string());
        return Ok(Product { module: stored, executable: None });
    }
    if let Generator::Cuda { sm } = job.target.generator {
        cuda::begin(module, job, sm);
    }
    let program = middle::prepare(module, job)?;
    output.listing = (job.listing == Some(Listing::Clean)).then(|| module.to_string());
    let executable = match job.target.generator {
        Generator::Cpu(target) => {
            cpu::generate(program, job, target, machines.get(target, job), &mut output.listing)?
        }
        Generator::Cuda { sm } => cuda::generate(program, job, sm, &mut output.listing)?,
    };
    Ok(Product { module: stored, executable: Some(executable) })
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
