//! The instructions that work on several small numbers in one register.

use super::inline_ptx;
use crate::dot_products;
use crate::llvm::{Builder, Module, Value};

/// Uses `dp4a`, which is exact, for the dot products of four bytes.
pub fn use_dot_products(module: Module) {
    dot_products::substitute(module, |builder, [x, y], signs| {
        let [first, second] = signs.map(|is_signed| if is_signed { 's' } else { 'u' });
        let name = format!("llvm.nvvm.idp4a.{first}.{second}");
        builder.intrinsic(&name, &[], &[x, y, x.ty().zero()])
    });
}

/// Fuses the `mad` of halves, and the sums of their products that the source lets be contracted. The
/// hardware does two in one instruction. This comes before the library is linked.
pub fn fuse_halves(module: Module) {
    let may_fuse = |function: &Value| {
        let (name, ty) = (function.name(), function.value_type().return_type());
        (name.starts_with("llvm.fmuladd.") || name.starts_with("_Z3madD"))
            && function.is_declaration()
            && ty.scalar() == ty.context().float(16)
            && function.value_type() == ty.function(&[ty; 3])
    };
    for call in module.functions().filter(may_fuse).flat_map(Value::calls).collect::<Vec<_>>() {
        // The common passes would take LLVM's own `fma` apart into lanes.
        let name = match call.ty().is_vector().then(|| call.ty().lanes()) {
            None => "_Z3fmaDhDhDh".to_owned(),
            Some(lanes @ (2 | 3 | 4 | 8 | 16)) => format!("_Z3fmaDv{lanes}_DhS_S_"),
            Some(_) => continue,
        };
        if module
            .function(&name)
            .is_none_or(|it| it.is_declaration() && it.value_type() == call.called_type())
        {
            call.replace(Builder::before(call).call_named(&name, call.ty(), &call.arguments()));
        }
    }
}

/// `-cl-denorms-are-zero` is for `float` and `double`, but LLVM flushes `half` along with `float`.
pub fn keep_denormals(ptx: &str) -> String {
    inline_ptx::edit_lines(inline_ptx::lines(ptx), |line| {
        let name = line.split_whitespace().next()?;
        (name.ends_with(".f16") || name.ends_with(".f16x2")).then(|| line.replacen(".ftz", "", 1))
    })
}
