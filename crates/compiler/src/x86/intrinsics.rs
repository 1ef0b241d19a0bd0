//! The operations that LLVM has only as x86 intrinsics.

use crate::llvm::{Builder, Value};
use sorrel_protocol::target::SimdLevel;

/// `x` has at least four lanes, and fits a register.
pub fn estimate(b: &Builder, x: Value, root: bool, level: SimdLevel) -> Value {
    let (ty, lanes) = (x.ty(), x.ty().lanes());
    let name = if root { "rsqrt" } else { "rcp" };
    match (level, lanes) {
        (SimdLevel::Avx512, _) => {
            let all = b.context().int(lanes.max(8)).all_ones();
            b.intrinsic(
                &format!("llvm.x86.avx512.{name}14.ps.{}", 32 * lanes),
                &[],
                &[x, ty.zero(), all],
            )
        }
        (_, 8) => b.intrinsic(&format!("llvm.x86.avx.{name}.ps.256"), &[], &[x]),
        _ => b.intrinsic(&format!("llvm.x86.sse.{name}.ps"), &[], &[x]),
    }
}

/// `None` if no instruction picks lanes of this type.
pub fn permute(b: &Builder, vector: Value, indices: Value, level: SimdLevel) -> Option<Value> {
    let (ty, lanes) = (vector.ty(), vector.ty().lanes());
    let name = match lanes {
        _ if ty.element().bits() != 32 || lanes > level.vector_bytes() / 4 => return None,
        16 => "llvm.x86.avx512.permvar.si.512",
        8 => "llvm.x86.avx2.permd",
        _ => return None,
    };
    let bits = b.bitcast(vector, b.context().int(32).vector(lanes));
    Some(b.bitcast(b.intrinsic(name, &[], &[bits, indices]), ty))
}
