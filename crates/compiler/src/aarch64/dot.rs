//! The integer dot products of Armv8.2, which sum four products of bytes in each 32-bit lane.
//!
//! That is one work-item's `dot(char4, char4)`, so the call becomes an operation on two words, which
//! the vectoriser widens like any other. Both instructions are exact, as the library's code is.

use crate::isa;
use crate::llvm::{Builder, Module, Opcode, Value};
use crate::middle::primitives::{call_generator_operation, generator_operation};
use sorrel_protocol::target::SimdLevel;

const UNSIGNED: u16 = 0;
const SIGNED: u16 = 1;

/// For each pair of operands: its letters in a packed function's name, its mangled vectors, and
/// which of the two is signed.
const OPERANDS: [(&str, &str, [bool; 2]); 4] = [
    ("uu_uint", "Dv4_hS_", [false, false]),
    ("ss_int", "Dv4_cS_", [true, true]),
    ("us_int", "Dv4_hDv4_c", [false, true]),
    ("su_int", "Dv4_cDv4_h", [true, false]),
];

/// Comes before the library is linked, so a function with no body is the built-in one.
pub fn substitute(module: Module) {
    let word = module.context().int(32);
    for (letters, vectors, signs) in OPERANDS {
        let (is_signed, bytes) = (signs != [false; 2], module.context().int(8).vector(4));
        let sum = if is_signed { "i" } else { "j" };
        let forms = [
            ("dot".into(), vectors.into(), vec![bytes; 2]),
            ("dot_acc_sat".into(), format!("{vectors}{sum}"), vec![bytes, bytes, word]),
            (format!("dot_4x8packed_{letters}"), "jj".into(), vec![word; 2]),
            (format!("dot_acc_sat_4x8packed_{letters}"), format!("jj{sum}"), vec![word; 3]),
        ];
        for (name, mangled, parameters) in forms {
            let function = module.function(&format!("_Z{}{name}{mangled}", name.len()));
            let calls = function.filter(|it| it.is_declaration()).map(Value::calls);
            let fits = |call: &Value| call.called_type() == word.function(&parameters);
            for call in calls.into_iter().flatten().filter(fits) {
                let (b, arguments) = (Builder::before(call), call.arguments());
                let result = product(&b, [0, 1].map(|at| b.bitcast(arguments[at], word)), signs);
                let add = if is_signed { "llvm.sadd.sat" } else { "llvm.uadd.sat" };
                let accumulate = |&sum: &Value| b.intrinsic(add, &[word], &[result, sum]);
                call.replace(arguments.get(2).map_or(result, accumulate));
            }
        }
    }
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
