//! LLVM intrinsics, which DPC++ leaves in its modules as imported functions.

use super::{Body, emit};
use crate::error::{Result, ensure};
use crate::types::Type;
use crate::value::{Value, list, quoted};

/// These only compute numbers, and the compiler has them for every target.
const KNOWN: &str = "abs acos asin atan atan2 bitreverse bswap canonicalize ceil copysign cos cosh ctlz \
    ctpop cttz exp exp10 exp2 fabs floor fma fmuladd fptosi fptoui frexp fshl fshr is ldexp llrint \
    llround log log10 log2 lrint lround maximum maximumnum maxnum minimum minimumnum minnum modf \
    nearbyint pow powi ptrmask rint round roundeven sadd scmp sin sincos sinh smax smin smul sqrt ssub \
    tan tanh trunc uadd ucmp umax umin umul usub vector";

impl Body<'_, '_> {
    /// `name` is like `llvm.atan2.f32`.
    pub(super) fn imported_intrinsic(
        &mut self,
        name: &str,
        ty: &Type,
        arguments: &[Value],
    ) -> Result<Value> {
        let stem = name.split('.').nth(1).unwrap_or_default();
        ensure!(KNOWN.split(' ').any(|word| word == stem), "Sorrel lacks the intrinsic {name}");
        let (symbol, arguments) = (quoted(name), list(arguments));
        let Type::Struct(definition) = ty else {
            return Ok(emit!(self, ty, "call {ty} @{symbol}({arguments})"));
        };
        // An intrinsic's struct has no name, so to LLVM it is another type than the module's.
        let unnamed = format!("{{ {} }}", list(&definition.members));
        let results = emit!(self, ty, "call {unnamed} @{symbol}({arguments})").text;
        let members = definition.members.iter().enumerate();
        let parts =
            members.map(|(index, ty)| emit!(self, ty, "extractvalue {unnamed} {results}, {index}"));
        let parts: Vec<Value> = parts.collect();
        self.construct(ty, &parts)
    }
}
