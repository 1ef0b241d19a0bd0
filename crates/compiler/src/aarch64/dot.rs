//! The integer dot products of Armv8.2, which sum four products of bytes in each 32-bit lane.
//!
//! That is one work-item's `dot(char4, char4)`, so the call becomes an operation on two words, which
//! the vectoriser widens like any other. Both instructions are exact, as the library's code is.

use crate::llvm::{Builder, Module, Opcode, Value};
use crate::middle::primitives::{call_generator_operation, generator_operation};
use crate::{dot_products, isa};
use sorrel_protocol::target::SimdLevel;

const UNSIGNED: u16 = 0;
const SIGNED: u16 = 1;

pub fn substitute(module: Module) {
    dot_products::substitute(module, product);
}

fn product(b: &Builder, [x, y]: [Value; 2], signs: [bool; 2]) -> Value {
    let signed = |x, y| call_generator_operation(b, SIGNED, &[x, y]);
    match signs {
        [false, false] => call_generator_operation(b, UNSIGNED, &[x, y]),
        [true, true] => signed(x, y),
        [true, false] => product(b, [y, x], [false, true]),
        [false, true] => {
            // With its top bit flipped, an unsigned byte reads as a signed one that is 128 less.
            let tops = b.context().i32(0x8080_8080);
            b.sub(signed(b.binary(Opcode::LLVMXor, x, tops), y), signed(tops, y))
        }
    }
}

/// The operation `number` on words or on vectors of them.
pub fn instruction(b: &Builder, number: u16, operands: &[Value]) -> Value {
    let name = if number == SIGNED { "llvm.aarch64.neon.sdot" } else { "llvm.aarch64.neon.udot" };
    isa::in_registers(b, operands, SimdLevel::Armv82, &|words| {
        let (sums, bytes) = (words[0].ty(), b.context().int(8).vector(16));
        let [x, y] = [0, 1].map(|at| b.bitcast(words[at], bytes));
        b.intrinsic(name, &[sums, bytes], &[sums.zero(), x, y])
    })
}

/// Does the operations that are left in scalar code.
pub fn lower(function: Value) {
    let numbered = |call: Value| Some((call, generator_operation(call.callee()?)?));
    for (call, number) in function.instructions().filter_map(numbered).collect::<Vec<_>>() {
        call.replace(instruction(&Builder::before(call), number, &call.arguments()));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_built_in_products_of_bytes_are_replaced() {
        crate::pass_tests::check("cpu/arm_dot", super::substitute);
    }
}
