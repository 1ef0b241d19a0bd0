//! Tells from the way that an offset is computed whether it is aligned.

use crate::llvm::{Opcode, Value};

/// How many values to look at. This only bounds the build's time: past it, the test stays in the code.
const BUDGET: u32 = 200;

/// How many of a value's lowest bits are sure to be zero, if those that `assume` takes are zero.
pub fn low_zeros(value: Value, assume: impl FnMut(Value) -> bool) -> u32 {
    Search { open: Vec::new(), budget: BUDGET, assume }.count(value)
}

struct Search<F> {
    open: Vec<Value>,
    budget: u32,
    assume: F,
}

impl<F: FnMut(Value) -> bool> Search<F> {
    fn count(&mut self, value: Value) -> u32 {
        if let Some(number) = value.as_u64() {
            return number.trailing_zeros();
        } else if self.open.contains(&value) || (self.assume)(value) {
            // A phi that feeds itself keeps whatever its other inputs have.
            return 64;
        } else if self.budget == 0 {
            return 0;
        }
        self.budget -= 1;
        self.open.push(value);
        let mut zeros = |operand| self.count(operand);
        let result = match value.opcode() {
            Some(
                Opcode::LLVMAdd
                | Opcode::LLVMSub
                | Opcode::LLVMOr
                | Opcode::LLVMPHI
                | Opcode::LLVMSExt
                | Opcode::LLVMZExt,
            ) => value.operands().map(zeros).min(),
            Some(Opcode::LLVMSelect) => value.operands().skip(1).map(zeros).min(),
            Some(Opcode::LLVMMul) => Some(zeros(value.operand(1)) + zeros(value.operand(0))),
            Some(Opcode::LLVMShl) => Some(
                zeros(value.operand(0)) + value.operand(1).as_u64().unwrap_or(0).min(64) as u32,
            ),
            _ => None,
        };
        self.open.pop();
        result.unwrap_or(0).min(64)
    }
}
