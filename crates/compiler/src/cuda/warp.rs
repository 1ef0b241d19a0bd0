//! Links in the ballot, the shuffles and the folds, from `warp.ll` and `fold.ll`.

use crate::error::Result;
use crate::llvm::{AttributeOwner, Builder, IntPredicate, Module, Opcode, Type, Value};
use crate::middle::primitives;

/// What fills the template: a suffix, a type, and the integer of its size.
const TYPES: [[&str; 3]; 4] = [
    ["i32", "i32", "i32"],
    ["i64", "i64", "i64"],
    ["f32", "float", "i32"],
    ["f64", "double", "i64"],
];

pub fn define_operations(module: Module) -> Result<()> {
    if !module.functions().any(|it| primitives::is_sub_group_operation(it) && it.is_used()) {
        return Ok(());
    }
    let fold = |[name, ty, bits]: [&str; 3]| {
        include_str!("fold.ll").replace("NAME", name).replace("TYPE", ty).replace("BITS", bits)
    };
    let text = include_str!("warp.ll").to_owned() + &TYPES.map(fold).concat();
    let operations = module.context().parse_text(&text)?;
    let undefined = operations.functions().filter(|it| it.is_declaration() && !it.is_intrinsic());
    undefined
        .filter(|&it| !super::lanes::is_query(it) && !primitives::is_primitive(it))
        .for_each(define_choice);
    let names: Vec<String> = operations.definitions().map(Value::name).collect();
    module.link_needed(operations)?;
    for function in names.iter().filter_map(|name| module.function(name)) {
        function.internalise();
        function.add_attribute(AttributeOwner::Function, "alwaysinline");
        function.add_attribute(AttributeOwner::Function, "convergent");
    }
    Ok(())
}

/// Defines `warp.combine` or `warp.identity`, whose last parameter is one of the `FOLD_` constants.
fn define_choice(function: Value) {
    let (builder, parameters) = (Builder::at_end(function.append_block()), function.parameters());
    let choices = match parameters[..] {
        [left, right, _] => combinations(&builder, left, right),
        _ => identities(function.value_type().return_type()),
    };
    let operation = parameters[parameters.len() - 1];
    let chosen = (0..).zip(&choices).fold(choices[0], |other, (number, &choice)| {
        let is_it =
            builder.compare(IntPredicate::LLVMIntEQ, operation, operation.ty().constant(number));
        builder.select(is_it, choice, other)
    });
    builder.ret(Some(chosen));
}

fn combinations(builder: &Builder, left: Value, right: Value) -> Vec<Value> {
    use Opcode::{LLVMAdd, LLVMAnd, LLVMFAdd, LLVMFMul, LLVMMul, LLVMOr, LLVMXor};
    let plain = |opcode| builder.binary(opcode, left, right);
    let intrinsic = |name| builder.intrinsic(name, &[left.ty()], &[left, right]);
    if left.ty().is_float() {
        return [[LLVMFAdd, LLVMFMul].map(plain), ["llvm.minnum", "llvm.maxnum"].map(intrinsic)]
            .concat();
    }
    let extremes = ["llvm.smin", "llvm.smax", "llvm.umin", "llvm.umax"].map(intrinsic);
    [&[LLVMAdd, LLVMMul].map(plain)[..], &extremes, &[LLVMAnd, LLVMOr, LLVMXor].map(plain)].concat()
}

fn identities(ty: Type) -> Vec<Value> {
    if ty.is_float() {
        return [0.0, 1.0, f64::INFINITY, f64::NEG_INFINITY].map(|value| ty.real(value)).into();
    }
    let (lowest, ones) = (1 << (ty.bits() - 1), u64::MAX >> (64 - ty.bits()));
    [0, 1, lowest - 1, lowest, ones, 0, ones, 0, 0].map(|value| ty.constant(value)).into()
}
