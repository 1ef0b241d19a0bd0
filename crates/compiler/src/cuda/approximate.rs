//! NVIDIA's instructions for the operations that may be approximate.

use super::inline_ptx;
use crate::approximate::{self, Approximation};
use crate::error::Result;
use crate::llvm::{Builder, Module, Opcode, Value};
use crate::middle::Program;
use crate::middle::calls::CallGraph;
use sorrel_protocol::options::Options;

pub fn use_instructions(module: Module, options: &Options) {
    approximate::substitute(module, options, |builder, operation, operands| {
        if let Some(exact) = with_literal(builder, operation, operands) {
            return exact;
        }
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

/// What the source spells out is the same in all of a kernel's code, so LLVM may work it out.
fn with_literal(builder: &Builder, operation: Approximation, operands: &[Value]) -> Option<Value> {
    let (last, ty) = (operands[operands.len() - 1], operands[0].ty());
    let number = f32::from_bits(last.as_bits()? as u32);
    let real = |result: f32| result.is_normal().then(|| ty.real(result.into()));
    match operation {
        _ if !number.is_normal() => None,
        Approximation::Divide => {
            Some(builder.binary(Opcode::LLVMFMul, operands[0], real(number.recip())?))
        }
        Approximation::Sqrt | Approximation::NativeSqrt => real(number.sqrt()),
        Approximation::Rsqrt | Approximation::NativeRsqrt => {
            real(f64::from(number).sqrt().recip() as f32)
        }
        Approximation::Exp2 | Approximation::Log2 | Approximation::Sin | Approximation::Cos => None,
    }
}

/// Only inline PTX counts, since `folding.rs` hides the operands of the other instructions.
pub fn note_uses(program: &mut Program) -> Result<()> {
    let roots: Vec<Value> = program.kernels.iter().map(|kernel| kernel.function).collect();
    let reaching =
        CallGraph::new(&roots)?.reaching(|it| it.instructions().any(inline_ptx::is_approximate));
    for kernel in &mut program.kernels {
        kernel.metadata.approximates = reaching.contains(&kernel.function);
    }
    Ok(())
}
