//! The Vulkan target: a compute shader for every kernel, by way of our own IR.

mod assembly;
mod data;
mod error;
mod fences;
mod traps;

use crate::approximate::{self, Approximation};
use crate::error::Result;
use crate::generator::CodeGenerator;
use crate::import;
use crate::llvm::Module;
use crate::middle::{self, Kernel, Program, ordering, primitives};
use data::Layout;
use error::VulkanError;
use sorrel_protocol::job::{Job, Listing};
use sorrel_protocol::metadata::{ArgumentKind, Executable, Remark};
use sorrel_protocol::shader::Shaders;
use sorrel_protocol::target::VulkanTarget;
use sorrel_shader::{Compiled, Foreign, Request};

/// Wider accesses need the alignment that LLVM can prove.
const PREPARE: &str = "function(infer-alignment)";

pub struct ShaderGenerator<'a> {
    job: &'a Job,
    target: VulkanTarget,
}

impl<'a> ShaderGenerator<'a> {
    pub fn new(job: &'a Job, target: VulkanTarget) -> Self {
        Self { job, target }
    }

    fn compile(
        &self,
        kernel: &Kernel,
        acquires: bool,
        layout: &Layout,
    ) -> Result<Compiled, VulkanError> {
        let metadata = &kernel.metadata;
        let refusal = |cause| VulkanError::Kernel { name: metadata.name.clone(), cause };
        let program = import::import(kernel).map_err(|cause| refusal(cause.to_string()))?;
        let symbols: Vec<_> = program.origin.symbols.iter().map(|&it| layout.symbol(it)).collect();
        let disjoint = middle::specialisation(self.job).is_some_and(|facts| facts.disjoint_buffers);
        // A kernel that acquires may see what the host or another kernel writes meanwhile.
        let read_only =
            metadata.arguments.iter().filter(|it| !acquires && it.is_constant(disjoint));
        let request = Request {
            target: self.target,
            symbols: &symbols,
            read_only: &read_only.map(|argument| argument.offset).collect::<Vec<_>>(),
            has_local_memory: !kernel.locals.is_empty()
                || metadata.arguments.iter().any(|argument| argument.kind == ArgumentKind::Local),
        };
        sorrel_shader::compile(program.functions, program.kernel, &request)
            .map_err(|cause| refusal(cause.to_string()))
    }
}

impl CodeGenerator for ShaderGenerator<'_> {
    fn before_library(&mut self, module: Module) {
        traps::announce(module);
        let options = &self.job.options;
        approximate::substitute(module, options, |builder, operation, operands| {
            let operation = match operation {
                // Relaxed math asks for no more than Vulkan gives.
                Approximation::Divide if options.unsafe_math => Foreign::NativeDivide,
                Approximation::Divide => Foreign::Divide,
                Approximation::Sqrt => Foreign::Sqrt,
                Approximation::Rsqrt => Foreign::Rsqrt,
                Approximation::NativeSqrt => Foreign::NativeSqrt,
                Approximation::NativeRsqrt => Foreign::NativeRsqrt,
                Approximation::Exp2 => Foreign::NativeExp2,
                Approximation::Log2 => Foreign::NativeLog2,
                Approximation::Sin => Foreign::NativeSin,
                Approximation::Cos => Foreign::NativeCos,
            };
            primitives::call_generator_operation(builder, operation.number(), operands)
        });
    }

    fn generate(
        &mut self,
        mut program: Program,
        listing: &mut Option<String>,
    ) -> Result<Executable> {
        approximate::note_uses(&mut program, |it| primitives::generator_operation(it).is_some())?;
        assembly::remove(program.module);
        traps::remove(program.module);
        let roots: Vec<_> = program.kernels.iter().map(|kernel| kernel.function).collect();
        let acquiring = ordering::acquiring(&roots)?;
        fences::order_totally(program.module);
        program.module.run_passes(PREPARE, None);
        if self.job.listing == Some(Listing::Llvm) {
            *listing = Some(program.module.to_string());
        }
        let layout = Layout::new(program.module)?;
        let mut kernels = Vec::new();
        for kernel in &mut program.kernels {
            let compiled = self.compile(kernel, acquiring.contains(&kernel.function), &layout)?;
            let text = match self.job.listing {
                Some(Listing::Ir) => Some(compiled.function.to_string()),
                Some(Listing::Assembly) => {
                    let code = sorrel_shader::disassemble(&compiled.shader);
                    Some(format!("; Kernel {}\n{code}", kernel.metadata.name))
                }
                _ => None,
            };
            text.into_iter().for_each(|text| *listing.get_or_insert_default() += &text);
            kernel.metadata.private_bytes = compiled.private_bytes;
            if !compiled.shared_functions.is_empty() {
                let text = format!(
                    "{} functions are too large to inline, so its calls go round a loop",
                    compiled.shared_functions.len()
                );
                kernel.metadata.remarks.push(Remark { location: kernel.function.location(), text });
            }
            kernels.push(compiled.shader);
        }
        let code = Shaders { kernels, data: layout.data }.to_bytes();
        Ok(program.into_executable(code, &self.job.options))
    }
}
