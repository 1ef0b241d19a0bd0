//! Turns the intrinsics for which LLVM would call the C library into calls of our own.
//!
//! Clang makes them from `__builtin_sinf` and its kin, and DPC++ leaves them in SPIR-V. A GPU has no
//! C library, and the host's would round otherwise. The library's `math/c_names.cl` has the callees.

use crate::llvm::{Builder, Module, Opcode, Type, Value};

/// These intrinsics have the name of their C function.
const SAME_NAME: [&str; 24] = [
    "acos", "asin", "atan", "atan2", "cos", "cosh", "exp", "exp10", "exp2", "fma", "ldexp",
    "llrint", "llround", "log", "log10", "log2", "lrint", "lround", "pow", "round", "sin", "sinh",
    "tan", "tanh",
];

/// The function, for `double`, that gives each result of an intrinsic.
fn functions(intrinsic: &str) -> Option<Vec<&str>> {
    Some(match intrinsic.split('.').nth(1)? {
        "powi" => vec!["__powi"],
        "sincos" => vec!["sin", "cos"],
        "modf" => vec!["__fraction", "__whole"],
        "frexp" => vec!["__mantissa", "__exponent"],
        name if SAME_NAME.contains(&name) => vec![name],
        _ => return None,
    })
}

/// Comes after the program's own functions have given up their names.
pub fn replace_intrinsics(module: Module) {
    for intrinsic in module.functions().filter(|it| it.is_intrinsic()) {
        let name = intrinsic.name();
        let Some(functions) = functions(&name) else { continue };
        for call in intrinsic.calls() {
            replace(call, &functions, &call.arguments());
        }
    }
    let instructions = module.definitions().flat_map(Value::instructions);
    for remainder in instructions.filter(|it| it.is(Opcode::LLVMFRem)) {
        replace(remainder, &["fmod"], &remainder.operands().collect::<Vec<_>>());
    }
}

fn replace(operation: Value, functions: &[&str], operands: &[Value]) {
    // OpenCL has no functions for `long double`.
    if !operands[0].ty().scalar().is_float() {
        return;
    }
    let (builder, ty) = (Builder::before(operation), operation.ty());
    let result = |name, ty: Type| {
        builder.each_lane(ty, operands, |it| call(&builder, name, ty.scalar(), it))
    };
    operation.replace(if ty.is_struct() {
        let parts = (0..).zip(ty.fields()).zip(functions);
        parts.fold(ty.poison(), |whole, ((index, ty), &name)| {
            builder.insert_value(whole, result(name, ty), index)
        })
    } else {
        result(functions[0], ty)
    });
}

/// C has no functions for `half`, so those for `float` serve. Only `fma` must not round twice.
fn call(builder: &Builder, name: &str, ty: Type, operands: &[Value]) -> Value {
    if name == "fma" && ty.bits() == 16 {
        return builder.call_named("_Z3fmaDhDhDh", ty, operands);
    }
    let (context, is_double) = (builder.context(), operands[0].ty().bits() == 64);
    let real = context.float(if is_double { 64 } else { 32 });
    let argument = |&it: &Value| match it.ty().is_int() {
        true => builder.resize(it, context.int(32), true),
        false => builder.cast(Opcode::LLVMFPExt, it, real),
    };
    let arguments: Vec<Value> = operands.iter().map(argument).collect();
    let symbol = format!("{name}{}", if is_double { "" } else { "f" });
    if ty.is_int() {
        builder.resize(builder.call_named(&symbol, context.int(64), &arguments), ty, true)
    } else {
        builder.cast(Opcode::LLVMFPTrunc, builder.call_named(&symbol, real, &arguments), ty)
    }
}
