//! LLVM intrinsics, which DPC++ leaves in its modules as imported functions.

use super::calls::{pointer, signed};
use super::{Body, emit};
use crate::error::{Result, bail, ensure};
use crate::types::Type;
use crate::value::{Value, list, quoted};

/// These only compute a number, and every target has them.
const KEPT: &str = "abs bitreverse bswap canonicalize ceil copysign ctlz ctpop cttz fabs floor fmuladd \
    fptosi fptoui fshl fshr is maximum maximumnum maxnum minimum minimumnum minnum nearbyint ptrmask \
    rint roundeven sadd scmp smax smin smul sqrt ssub trunc uadd ucmp umax umin umul usub vector";

/// LLVM would call the C library for these, and OpenCL C has a function of the same name.
const BUILT_IN: &str = "acos asin atan atan2 cos cosh exp exp10 exp2 fma ldexp log log10 log2 pow round \
    sin sinh tan tanh";

impl Body<'_, '_> {
    /// `name` is like `llvm.atan2.f32`.
    pub(super) fn imported_intrinsic(
        &mut self,
        name: &str,
        ty: &Type,
        arguments: &[Value],
    ) -> Result<Value> {
        let stem = name.split('.').nth(1).unwrap_or_default();
        let is_in = |words: &str| words.split(' ').any(|word| word == stem);
        if is_in(KEPT) {
            return Ok(emit!(self, ty, "call {ty} @{}({})", quoted(name), list(arguments)));
        }
        let function = match stem {
            "powi" => "pown",
            "lround" | "llround" => "round",
            "lrint" | "llrint" => "rint",
            "frexp" | "modf" | "sincos" => stem,
            _ if is_in(BUILT_IN) => stem,
            _ => bail!("Sorrel lacks the intrinsic {name}"),
        };
        ensure!(!arguments.is_empty(), "{name} needs arguments");
        let number = &arguments[0].ty;
        let mut list = arguments.iter().map(signed).collect::<Result<Vec<_>>>()?;
        if let Type::Struct(_) = ty {
            // OpenCL C gives the second result through a pointer.
            let second = ty.part(1)?;
            let place = self.allocate("result", second, second.alignment());
            list.push(pointer(&place, second)?);
            let first = self.built_in(function, number, &list);
            let second = emit!(self, second, "load {second}, {place}");
            return self.construct(ty, &[first, second]);
        }
        let result = self.built_in(function, number, &list);
        Ok(if ty.is_integer() { self.cast("fptosi", &result, ty) } else { result })
    }
}
