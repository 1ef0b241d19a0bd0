//! Uses the GPU's approximate instructions wherever OpenCL's error limits allow them.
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

/// A function as `after * instruction(before * x)`.
struct Recipe {
    before: f64,
    instruction: &'static str,
    after: f64,
}

fn recipe(function: &str, options: &Options) -> Option<Recipe> {
    let native = function.strip_prefix("native_");
    let (before, instruction, after) = match (native.unwrap_or(function), native.is_some()) {
        ("sqrt", true) => (1.0, "sqrt.approx.ftz.f", 1.0),
        ("rsqrt", true) => (1.0, "rsqrt.approx.ftz.f", 1.0),
        ("sqrt", _) if !options.correctly_rounded_divide_sqrt => (1.0, "sqrt.approx.f", 1.0),
        ("rsqrt", _) => (1.0, "rsqrt.approx.f", 1.0),
        ("exp2", true) => (1.0, "ex2.approx.ftz", 1.0),
        ("exp", true) => (LOG2_E, "ex2.approx.ftz", 1.0),
        ("exp10", true) => (LOG2_10, "ex2.approx.ftz", 1.0),
        ("log2", true) => (1.0, "lg2.approx.ftz.f", 1.0),
        ("log", true) => (1.0, "lg2.approx.ftz.f", LN_2),
        ("log10", true) => (1.0, "lg2.approx.ftz.f", LOG10_2),
        ("sin", true) => (1.0, "sin.approx.ftz.f", 1.0),
        ("cos", true) => (1.0, "cos.approx.ftz.f", 1.0),
        _ => return None,
    };
    Some(Recipe { before, instruction, after })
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

pub fn use_hardware_functions(module: Module, options: &Options) {
    for function in module.functions().filter(|it| it.is_declaration()) {
        let Some(recipe) = unary_float_function(function).and_then(|name| recipe(&name, options))
        else {
            continue;
        };
        for call in function.calls() {
            let builder = Builder::before(call);
            let times = |value: Value, factor: f64| match factor {
                1.0 => value,
                _ => builder.binary(Opcode::LLVMFMul, value, value.ty().real(factor)),
            };
            call.replace(each_lane(&builder, call.ty(), &call.arguments(), |x| {
                let overloads =
                    if recipe.instruction.ends_with(".f") { &[][..] } else { &[x[0].ty()] };
                let name = format!("llvm.nvvm.{}", recipe.instruction);
                times(
                    builder.intrinsic(&name, overloads, &[times(x[0], recipe.before)]),
                    recipe.after,
                )
            }));
        }
    }
}

/// A division may be 2.5 ulp off, and `div.full` is within 2.
pub fn relax_divisions(module: Module, options: &Options) {
    if options.correctly_rounded_divide_sqrt {
        return;
    }
    let all = module.definitions().flat_map(Value::instructions);
    let divisions = all.filter(|it| it.is(Opcode::LLVMFDiv) && is_single(it.ty()));
    let name =
        if options.denorms_are_zero { "llvm.nvvm.div.full.ftz" } else { "llvm.nvvm.div.full" };
    for division in divisions.collect::<Vec<_>>() {
        let builder = Builder::before(division);
        let operands: Vec<Value> = division.operands().collect();
        division.replace(each_lane(&builder, division.ty(), &operands, |pair| {
            builder.intrinsic(name, &[], pair)
        }));
    }
}

/// Sets [`sorrel_protocol::metadata::Kernel::approximates`].
pub fn note_uses(program: &mut Program) -> Result<()> {
    let roots: Vec<Value> = program.kernels.iter().map(|kernel| kernel.function).collect();
    let is_approximate = |it: &Value| {
        it.name().starts_with("llvm.nvvm.")
            || Primitive::of(*it).is_some_and(Primitive::is_estimate)
    };
    let calls = program.module.functions().filter(is_approximate).flat_map(Value::calls);
    let callers: HashSet<Value> = calls.map(Value::function).collect();
    let reaching = CallGraph::new(&roots)?.reaching(|function| callers.contains(&function));
    for kernel in &mut program.kernels {
        kernel.metadata.approximates = reaching.contains(&kernel.function);
    }
    Ok(())
}

/// A value of type `ty`, whose lanes `scalar` makes from those of the operands.
fn each_lane(
    builder: &Builder,
    ty: Type,
    operands: &[Value],
    scalar: impl Fn(&[Value]) -> Value,
) -> Value {
    if !ty.is_vector() {
        return scalar(operands);
    }
    (0..ty.lanes()).map(|lane| builder.context().i32(lane)).fold(ty.poison(), |result, lane| {
        let parts: Vec<Value> =
            operands.iter().map(|&it| builder.extract_element(it, lane)).collect();
        builder.insert_element(result, scalar(&parts), lane)
    })
}
