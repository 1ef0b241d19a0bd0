//! The CPU target: an entry function for each kernel, and one object file for them all.

mod any_lane;
mod context;
mod entry;
mod long_blocks;
mod scalar;
mod waits;

use crate::error::{Error, Result};
use crate::generator::CodeGenerator;
use crate::isa::{self, Machines};
use crate::llvm::{Machine, Module, Value};
use crate::middle::{self, Kernel, Program};
use crate::vector::{self, Refusal, Request};
use sorrel_protocol::job::{Effort, Job, Listing};
use sorrel_protocol::metadata::{CpuCode, Executable, Remark};
use sorrel_protocol::options::Options;
use sorrel_protocol::target::{CpuTarget, Lowering};
use std::cell::RefCell;
use std::collections::HashSet;
use std::panic::{self, AssertUnwindSafe};

pub struct ObjectGenerator<'a> {
    job: &'a Job,
    target: CpuTarget,
    machines: &'a mut Machines,
}

impl<'a> ObjectGenerator<'a> {
    pub fn new(job: &'a Job, target: CpuTarget, machines: &'a mut Machines) -> Self {
        machines.prepare(target, optimises(job));
        Self { job, target, machines }
    }
}

impl CodeGenerator for ObjectGenerator<'_> {
    fn before_library(&mut self, module: Module) {
        isa::substitute_built_ins(module, self.target.level);
    }

    fn generate(&mut self, program: Program, listing: &mut Option<String>) -> Result<Executable> {
        let machine = self.machines.get(self.target, optimises(self.job));
        generate(program, self.job, self.target, machine, listing)
    }
}

fn optimises(job: &Job) -> bool {
    job.effort == Effort::Full && !middle::is_for_debugger(&job.options)
}

fn generate(
    mut program: Program,
    job: &Job,
    target: CpuTarget,
    machine: &Machine,
    listing: &mut Option<String>,
) -> Result<Executable> {
    let for_debugger = middle::is_for_debugger(&job.options);
    let module = program.module;
    machine.adopt(module);
    if job.options.debug {
        module.flatten_debug_info();
    }
    let request = Request {
        target,
        effort: job.effort,
        specialisation: middle::specialisation(job),
        options: &job.options,
        machine,
        ir_listing: (job.listing == Some(Listing::Ir)).then(RefCell::default),
    };
    let mut scalar: Vec<&mut Kernel> = Vec::new();
    for kernel in &mut program.kernels {
        let lowered = match target.lowering {
            _ if for_debugger => Err(Refusal::ForDebugger),
            Lowering::Scalar => Err(Refusal::ScalarRequested),
            Lowering::Vector | Lowering::Simd => vectorise(kernel, &request),
        };
        kernel.function.internalise();
        match lowered {
            Ok(code) => kernel.metadata.cpu = Some(code),
            Err(reason) => {
                let text = format!("work-items run one at a time: {reason}");
                kernel.metadata.remarks.push(Remark { location: kernel.function.location(), text });
                scalar.push(kernel);
            }
        }
    }
    let settings = scalar::Settings {
        target,
        machine,
        for_debugger,
        optimise: optimises(job),
        specialisable: request.is_specialisable(),
    };
    scalar::lower(module, &mut scalar, &settings)?;
    finish(module, target, &job.options)?;
    let is_provisional = request.specialisation.is_none() && request.is_specialisable();
    let ready = |module: Module| {
        let functions = module.definitions().filter(|_| is_provisional);
        functions.for_each(|function| long_blocks::cut(function, long_blocks::PIECE));
        module
    };
    *listing = match job.listing {
        Some(Listing::Llvm) => Some(module.to_string()),
        Some(Listing::Assembly) => Some(machine.assembly(ready(module.duplicate()))?),
        Some(Listing::Ir) => request.ir_listing.map(RefCell::into_inner),
        Some(Listing::Clean) | None => listing.take(),
    };
    Ok(program.into_executable(machine.object(ready(module))?, &job.options))
}

/// A fault in the vectoriser should cost a user speed, not the build. Tests want to hear of it.
fn vectorise(kernel: &mut Kernel, request: &Request) -> Result<CpuCode, Refusal> {
    let module = kernel.function.module();
    let before: HashSet<Value> = module.definitions().collect();
    panic::catch_unwind(AssertUnwindSafe(|| vector::lower(kernel, request))).unwrap_or_else(
        |fault| {
            if cfg!(debug_assertions) {
                panic::resume_unwind(fault);
            }
            module.definitions().filter(|it| !before.contains(it)).for_each(vector::discard);
            Err(Refusal::Fault)
        },
    )
}

fn finish(module: Module, target: CpuTarget, options: &Options) -> Result<()> {
    scalar::lower_estimates(module, target.level);
    scalar::lower_clock(module);
    module.run_passes("globaldce", None);
    if !options.debug {
        module.strip_debug_info();
    }
    module.definitions().for_each(|function| isa::finish(function, target));
    if cfg!(debug_assertions) {
        module.verify().map_err(Error::InvalidCode)?;
    }
    Ok(())
}
