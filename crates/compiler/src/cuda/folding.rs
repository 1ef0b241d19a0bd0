//! Keeps NVIDIA's compiler from working out approximate instructions itself.
//!
//! It would round them correctly, which the hardware does not. A kernel's results would then change
//! when specialisation makes an operand constant. So an operand that it could come to know passes
//! through an operation with a zero that it cannot know.

use crate::llvm::{Assembly, AttributeOwner, Builder, Opcode, Value, space};
use std::collections::HashMap;

/// It only bounds the search for an operand's origin.
const DEPTH: u32 = 24;

pub fn hide_operands(function: Value) {
    let (mut origins, mut zero) = (Origins::default(), None);
    for call in function.instructions().filter(|&it| is_approximate(it)).collect::<Vec<_>>() {
        // A quotient is an exact product with the divisor's reciprocal.
        let place = call.arguments().len() as u32 - 1;
        let operand = call.operand(place);
        if !origins.is_unknown(operand, DEPTH) {
            let zero = *zero.get_or_insert_with(|| unknown_zero(function));
            let builder = Builder::before(call);
            let bits = builder.binary(Opcode::LLVMXor, builder.bitcast(operand, zero.ty()), zero);
            call.set_operand(place, builder.bitcast(bits, operand.ty()));
        }
    }
}

fn intrinsic_name(call: Value) -> Option<String> {
    call.callee().filter(|it| it.is_intrinsic()).map(Value::name)
}

fn is_approximate(call: Value) -> bool {
    call.ty() == call.context().float(32)
        && intrinsic_name(call).is_some_and(|it| it.contains(".approx") || it.contains("div.full"))
}

/// The top bit of the size of the block's shared memory.
fn unknown_zero(function: Value) -> Value {
    let (builder, context) = (Builder::before(function.entry().first()), function.context());
    let text = "mov.u32 $0, %dynamic_smem_size;".into();
    let code = Assembly { text, constraints: "=r".into(), is_volatile: false };
    let bytes = builder.call_assembly(&code, context.int(32), &[]);
    bytes.add_attribute(AttributeOwner::Function, "nounwind");
    builder.and(bytes, context.i32(1 << 31))
}

#[derive(Default)]
struct Origins(HashMap<Value, bool>);

impl Origins {
    /// Whether a value depends on memory or on the thread, however far its loops are unrolled.
    fn is_unknown(&mut self, value: Value, depth: u32) -> bool {
        if let Some(&known) = self.0.get(&value) {
            return known;
        }
        if depth == 0 || !value.is_instruction() {
            return false;
        }
        // A value that comes round a loop has to be unknown for another reason.
        self.0.insert(value, false);
        let operands: Vec<Value> = value.operands().collect();
        let name = intrinsic_name(value).unwrap_or_default();
        let mut is_unknown = |&it: &Value| self.is_unknown(it, depth - 1);
        let answer = match value.opcode() {
            Some(Opcode::LLVMLoad) => operands[0].ty().address_space() != space::PRIVATE,
            Some(Opcode::LLVMPHI) => operands.iter().all(is_unknown),
            Some(Opcode::LLVMSelect) => operands[1..].iter().all(is_unknown),
            Some(Opcode::LLVMExtractElement) => is_unknown(&operands[0]),
            Some(Opcode::LLVMShuffleVector | Opcode::LLVMInsertElement) => {
                operands[..2].iter().filter(|it| !it.is_undef()).all(is_unknown)
            }
            Some(
                Opcode::LLVMFAdd
                | Opcode::LLVMFSub
                | Opcode::LLVMFMul
                | Opcode::LLVMFNeg
                | Opcode::LLVMFPExt
                | Opcode::LLVMFPTrunc
                | Opcode::LLVMSIToFP
                | Opcode::LLVMUIToFP
                | Opcode::LLVMAdd
                | Opcode::LLVMSub,
            ) => operands.iter().any(is_unknown),
            // Its own operand is unknown, or has been hidden.
            Some(Opcode::LLVMCall) if is_approximate(value) => true,
            Some(Opcode::LLVMCall) => {
                let passes_on = ["llvm.fma.", "llvm.fabs.", "llvm.minnum.", "llvm.maxnum."];
                passes_on.iter().any(|it| name.starts_with(it)) && operands.iter().any(is_unknown)
            }
            _ => false,
        };
        self.0.insert(value, answer);
        answer
    }
}
