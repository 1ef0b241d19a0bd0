//! The operations that LLVM has only as x86 intrinsics.

use crate::llvm::{Builder, Value};
use sorrel_protocol::target::SimdLevel;

/// The estimate of the reciprocal of a `float` or a vector of them, or of its square root.
///
/// At one level every width gives the same bits, so all forms of a kernel agree.
pub fn estimate(b: &Builder, x: Value, root: bool, level: SimdLevel) -> Value {
    let (ty, lanes) = (x.ty(), x.ty().lanes());
    let range = |vector, other, picks: std::ops::Range<u32>| {
        b.shuffle(vector, other, &picks.collect::<Vec<_>>())
    };
    if lanes == 1 {
        return b.extract_element(estimate(b, b.splat(x, 4), root, level), b.context().i32(0));
    }
    if lanes < 4 {
        let wide = estimate(b, range(x, x, 0..4), root, level);
        return range(wide, wide, 0..lanes);
    }
    if lanes > level.vector_bytes() / 4 {
        let [low, high] = [0, lanes / 2]
            .map(|from| estimate(b, range(x, x, from..from + lanes / 2), root, level));
        return range(low, high, 0..lanes);
    }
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

/// Picks lanes of `vector` by `indices`, which are 32-bit and in range.
pub fn permute(b: &Builder, vector: Value, indices: Value, level: SimdLevel) -> Value {
    let (ty, context) = (vector.ty(), b.context());
    let lanes = ty.lanes();
    if let Some(picks) =
        (0..lanes).map(|lane| constant_lane(indices, lane)).collect::<Option<Vec<u32>>>()
    {
        return b.shuffle(vector, vector, &picks);
    }
    let name = match lanes {
        _ if ty.element().bits() != 32 || lanes > level.vector_bytes() / 4 => None,
        16 => Some("llvm.x86.avx512.permvar.si.512"),
        8 => Some("llvm.x86.avx2.permd"),
        _ => None,
    };
    if let Some(name) = name {
        let bits = b.bitcast(vector, context.int(32).vector(lanes));
        return b.bitcast(b.intrinsic(name, &[], &[bits, indices]), ty);
    }
    (0..lanes).map(|lane| context.i32(lane)).fold(ty.poison(), |result, lane| {
        b.insert_element(result, b.extract_element(vector, b.extract_element(indices, lane)), lane)
    })
}

fn constant_lane(vector: Value, lane: u32) -> Option<u32> {
    Some(vector.is_constant().then(|| vector.element(lane))??.as_u64()? as u32)
}
