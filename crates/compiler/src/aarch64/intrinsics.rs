//! The operations that LLVM has only as NEON intrinsics.

use crate::llvm::{Builder, Opcode, Value};

/// `x` fills a register. NEON's estimates have 8 bits, and the library is promised 11.
pub fn estimate(b: &Builder, x: Value, root: bool) -> Value {
    let ty = x.ty();
    if !root {
        // A refined estimate would be no faster.
        return b.binary(Opcode::LLVMFDiv, ty.real(1.0), x);
    }
    let times = |left, right| b.binary(Opcode::LLVMFMul, left, right);
    let first = b.intrinsic("llvm.aarch64.neon.frsqrte", &[ty], &[x]);
    let step = b.intrinsic("llvm.aarch64.neon.frsqrts", &[ty], &[times(x, first), first]);
    // For zero and infinity the step is NaN, and the first estimate is exact. Any other is near 1.
    times(first, b.intrinsic("llvm.aarch64.neon.fminnm", &[ty], &[step, ty.real(2.0)]))
}

/// Looks the bytes of 32-bit lanes up in a table of up to four registers. `None` for other types.
pub fn permute(b: &Builder, vector: Value, indices: Value) -> Option<Value> {
    let (ty, context) = (vector.ty(), b.context());
    if ty.element().is_pointer() || ty.element().bits() != 32 || !matches!(ty.lanes(), 4 | 8 | 16) {
        return None;
    }
    let (count, byte) = (ty.lanes() / 4, context.int(8));
    let registers = |words: Value| -> Vec<Value> {
        let bytes = b.bitcast(words, byte.vector(16 * count));
        let register = |index: u32| (16 * index..16 * (index + 1)).collect::<Vec<_>>();
        (0..count).map(|index| b.shuffle(bytes, bytes, &register(index))).collect()
    };
    let [spread, ramp] = [0x0404_0404, 0x0302_0100].map(|it| b.splat(context.i32(it), ty.lanes()));
    let (table, name) = (registers(vector), format!("llvm.aarch64.neon.tbl{count}"));
    let look_up =
        |places| b.intrinsic(&name, &[byte.vector(16)], &[&table[..], &[places]].concat());
    let places = registers(b.add(b.mul(indices, spread), ramp));
    let mut parts: Vec<Value> = places.into_iter().map(look_up).collect();
    while parts.len() > 1 {
        let both: Vec<u32> = (0..2 * parts[0].ty().lanes()).collect();
        parts = parts.chunks(2).map(|pair| b.shuffle(pair[0], pair[1], &both)).collect();
    }
    Some(b.bitcast(parts[0], ty))
}
