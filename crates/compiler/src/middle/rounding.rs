//! Decides, once, how each floating-point operation of the program rounds.
//!
//! LLVM uses its freedom to fuse and reorder as the code around an operation suggests. A kernel's
//! results would then change when its specialised code arrives. So this pass takes what the build
//! options allow and is worth having, and then takes the freedom away.

use super::library;
use crate::llvm::{Builder, Module, Opcode, Value};
use llvm_sys::{LLVMFastMathAllowContract, LLVMFastMathAllowReciprocal};
use sorrel_protocol::target::Floats;

/// What `-cl-mad-enable` puts on a function.
pub const MAY_FUSE: &str = "less-precise-fpmad";

pub fn decide(module: Module, floats: &Floats) {
    let intrinsics = module.functions().filter(|it| it.name().starts_with("llvm.fmuladd."));
    for call in intrinsics.flat_map(Value::calls).collect::<Vec<_>>() {
        let (builder, operands) = (Builder::before(call), call.arguments());
        // Halves are not fused unasked, so they round alike on devices with and without the instruction.
        let bits = call.ty().scalar().bits();
        let result = if bits > 16 && floats.of_width(bits).fused_fma {
            builder.intrinsic("llvm.fma", &[call.ty()], &operands)
        } else {
            let product = builder.binary(Opcode::LLVMFMul, operands[0], operands[1]);
            builder.binary(Opcode::LLVMFAdd, product, operands[2])
        };
        call.replace(result);
    }
    for function in module.definitions().filter(|it| it.property(library::MARK).is_none()) {
        let may_fuse = function.property(MAY_FUSE).is_some_and(|it| it == "true");
        let relaxed = function.instructions().filter(|it| may_fuse || it.fast_math() != 0);
        let relaxed: Vec<Value> = relaxed.collect();
        for operation in relaxed {
            let flags = operation.fast_math();
            operation.fix_rounding();
            if flags & LLVMFastMathAllowReciprocal != 0 && operation.is(Opcode::LLVMFDiv) {
                multiply_by_reciprocal(operation);
            } else if may_fuse || flags & LLVMFastMathAllowContract != 0 {
                fuse(operation, floats);
            }
        }
    }
}

/// The reciprocal of a divisor that is constant, uniform or used again is worked out only once.
fn multiply_by_reciprocal(division: Value) {
    if division.ty().scalar().bits() == 32 && !division.operand(0).is_constant() {
        let builder = Builder::before(division);
        let reciprocal =
            builder.binary(Opcode::LLVMFDiv, division.ty().real(1.0), division.operand(1));
        division.replace(builder.binary(Opcode::LLVMFMul, division.operand(0), reciprocal));
    }
}

/// Turns a sum or a difference with a product that nothing else uses into one `fma`.
fn fuse(sum: Value, floats: &Floats) {
    let subtracts = sum.is(Opcode::LLVMFSub);
    let is_sum = subtracts || sum.is(Opcode::LLVMFAdd);
    if !is_sum || !floats.of_width(sum.ty().scalar().bits()).fused_fma {
        return;
    }
    let is_product = |value: Value| value.is(Opcode::LLVMFMul) && value.users().len() == 1;
    let Some(side) = (0..2).find(|&side| is_product(sum.operand(side))) else { return };
    let (builder, product) = (Builder::before(sum), sum.operand(side));
    let signed = |value, negative| if negative { builder.float_negate(value) } else { value };
    let factor = signed(product.operand(0), subtracts && side == 1);
    let term = signed(sum.operand(1 - side), subtracts && side == 0);
    sum.replace(builder.intrinsic("llvm.fma", &[sum.ty()], &[factor, product.operand(1), term]));
}
