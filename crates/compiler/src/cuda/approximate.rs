//! NVIDIA's instructions for the operations that may be approximate.

use super::inline_ptx;
use crate::approximate::{self, Approximation};
use crate::error::Result;
use crate::llvm::{Module, Value};
use crate::middle::Program;
use crate::middle::calls::CallGraph;
use sorrel_protocol::options::Options;

pub fn use_instructions(module: Module, options: &Options) {
    approximate::substitute(module, options, |builder, operation, operands| {
        let name = match operation {
            // A division may be 2.5 ulp off, and `div.full` is within 2.
            Approximation::Divide if options.denorms_are_zero => "div.full.ftz",
            Approximation::Divide => "div.full",
            Approximation::Sqrt => "sqrt.approx.f",
            Approximation::Rsqrt => "rsqrt.approx.f",
            Approximation::NativeSqrt => "sqrt.approx.ftz.f",
            Approximation::NativeRsqrt => "rsqrt.approx.ftz.f",
            Approximation::Exp2 => "ex2.approx.ftz",
            Approximation::Log2 => "lg2.approx.ftz.f",
            Approximation::Sin => "sin.approx.ftz.f",
            Approximation::Cos => "cos.approx.ftz.f",
        };
        let overloads =
            if operation == Approximation::Exp2 { &[operands[0].ty()][..] } else { &[] };
        builder.intrinsic(&format!("llvm.nvvm.{name}"), overloads, operands)
    });
}

pub fn note_uses(program: &mut Program) -> Result<()> {
    approximate::note_uses(program, |function| function.name().starts_with("llvm.nvvm."))?;
    let roots: Vec<Value> = program.kernels.iter().map(|kernel| kernel.function).collect();
    let reaching =
        CallGraph::new(&roots)?.reaching(|it| it.instructions().any(inline_ptx::is_approximate));
    for kernel in &mut program.kernels {
        kernel.metadata.approximates |= reaching.contains(&kernel.function);
    }
    Ok(())
}
