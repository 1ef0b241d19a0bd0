//! Uses a GPU's approximate instructions wherever OpenCL's error limits allow them.
//!
//! This comes before the library is linked, and so applies to the program's own calls and divisions
//! alone. The library's functions count on correctly rounded ones.

use crate::error::Result;
use crate::llvm::{Builder, Module, Opcode, Type, Value};
use crate::middle::Program;
use crate::middle::calls::CallGraph;
use crate::middle::primitives::Primitive;
use sorrel_protocol::options::Options;
use std::collections::HashSet;
use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

/// An operation on `float`. The first three keep OpenCL's limits for all arguments, and the others
/// have the accuracy of the `native_` functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approximation {
    Divide,
    Sqrt,
    Rsqrt,
    NativeSqrt,
    NativeRsqrt,
    Exp2,
    Log2,
    Sin,
    Cos,
}

/// Replaces each call and division that may be approximate by what `emit` makes of its scalars.
pub fn substitute(
    module: Module,
    options: &Options,
    emit: impl Fn(&Builder, Approximation, &[Value]) -> Value,
) {
    for function in module.functions().filter(|it| it.is_declaration()).collect::<Vec<_>>() {
        let Some(formula) = unary_float_function(function).and_then(|name| formula(&name, options))
        else {
            continue;
        };
        for call in function.calls() {
            let builder = Builder::before(call);
            let times = |value: Value, factor: f64| match factor {
                1.0 => value,
                _ => builder.binary(Opcode::LLVMFMul, value, value.ty().real(factor)),
            };
            call.replace(builder.each_lane(call.ty(), &call.arguments(), |x| {
                let result = emit(&builder, formula.operation, &[times(x[0], formula.before)]);
                times(result, formula.after)
            }));
        }
    }
    if options.correctly_rounded_divide_sqrt {
        return;
    }
    let all = module.definitions().flat_map(Value::instructions);
    let divisions = all.filter(|it| it.is(Opcode::LLVMFDiv) && is_single(it.ty()));
    for division in divisions.collect::<Vec<_>>() {
        let builder = Builder::before(division);
        let operands: Vec<Value> = division.operands().collect();
        division.replace(builder.each_lane(division.ty(), &operands, |pair| {
            emit(&builder, Approximation::Divide, pair)
        }));
    }
}

/// A function as `after * operation(before * x)`.
struct Formula {
    before: f64,
    operation: Approximation,
    after: f64,
}

fn formula(function: &str, options: &Options) -> Option<Formula> {
    use Approximation::{Cos, Exp2, Log2, NativeRsqrt, NativeSqrt, Rsqrt, Sin, Sqrt};
    let native = function.strip_prefix("native_");
    let (before, operation, after) = match (native.unwrap_or(function), native.is_some()) {
        ("sqrt", true) => (1.0, NativeSqrt, 1.0),
        ("rsqrt", true) => (1.0, NativeRsqrt, 1.0),
        ("sqrt", _) if !options.correctly_rounded_divide_sqrt => (1.0, Sqrt, 1.0),
        ("rsqrt", _) => (1.0, Rsqrt, 1.0),
        ("exp2", true) => (1.0, Exp2, 1.0),
        ("exp", true) => (LOG2_E, Exp2, 1.0),
        ("exp10", true) => (LOG2_10, Exp2, 1.0),
        ("log2", true) => (1.0, Log2, 1.0),
        ("log", true) => (1.0, Log2, LN_2),
        ("log10", true) => (1.0, Log2, LOG10_2),
        ("sin", true) => (1.0, Sin, 1.0),
        ("cos", true) => (1.0, Cos, 1.0),
        _ => return None,
    };
    Some(Formula { before, operation, after })
}

/// The name of a function of one `float` or vector of them, from its mangled form.
fn unary_float_function(function: Value) -> Option<String> {
    let (symbol, ty) = (function.name(), function.value_type().return_type());
    let rest = symbol.strip_prefix("_Z")?;
    let (length, rest) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
    let fits = is_single(ty) && function.value_type() == ty.function(&[ty]);
    rest.get(..length.parse().ok()?).filter(|_| fits).map(String::from)
}

fn is_single(ty: Type) -> bool {
    ty.scalar() == ty.context().float(32)
}

/// Sets [`sorrel_protocol::metadata::Kernel::approximates`]. `is_own` tells the functions that the
/// generator calls for an [`Approximation`].
pub fn note_uses(program: &mut Program, is_own: impl Fn(Value) -> bool) -> Result<()> {
    let roots: Vec<Value> = program.kernels.iter().map(|kernel| kernel.function).collect();
    let is_approximate =
        |it: &Value| is_own(*it) || Primitive::of(*it).is_some_and(Primitive::is_estimate);
    let calls = program.module.functions().filter(is_approximate).flat_map(Value::calls);
    let callers: HashSet<Value> = calls.map(Value::function).collect();
    let reaching = CallGraph::new(&roots)?.reaching(|function| callers.contains(&function));
    for kernel in &mut program.kernels {
        kernel.metadata.approximates = reaching.contains(&kernel.function);
    }
    Ok(())
}
