//! Finds the calls of the integer dot products, for a target that has an instruction for them.

use crate::llvm::{Builder, Module, Value};

/// For each pair of operands: its letters in a packed function's name, its mangled vectors, and
/// which of the two is signed.
const OPERANDS: [(&str, &str, [bool; 2]); 4] = [
    ("uu_uint", "Dv4_hS_", [false, false]),
    ("ss_int", "Dv4_cS_", [true, true]),
    ("us_int", "Dv4_hDv4_c", [false, true]),
    ("su_int", "Dv4_cDv4_h", [true, false]),
];

/// Comes before the library is linked, so a function with no body is the built-in one.
/// `product` gets two words of four bytes, and which of them are signed.
pub fn substitute(module: Module, product: impl Fn(&Builder, [Value; 2], [bool; 2]) -> Value) {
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
