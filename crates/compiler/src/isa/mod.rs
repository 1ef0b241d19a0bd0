//! What the CPU's two lowerings ask of an instruction set. `x86` and `aarch64` have the answers.

mod machines;

use crate::llvm::{AttributeOwner, Builder, Module, Value};
use crate::{aarch64, x86};
pub use aarch64::dot::instruction as own_operation;
pub use machines::Machines;
use sorrel_ir as ir;
use sorrel_protocol::target::{Architecture, CpuTarget, CpuVendor, SimdLevel};

pub fn vector_target(processor: CpuTarget) -> ir::Target {
    let target = match processor.level {
        SimdLevel::Sse42 => ir::Target::SSE42,
        SimdLevel::Avx2 => ir::Target::AVX2,
        SimdLevel::Avx512 => ir::Target::AVX512,
        SimdLevel::Neon => ir::Target::NEON,
        SimdLevel::Armv82 => ir::Target::ARMV82,
    };
    if processor.vendor == CpuVendor::Intel { target.on_intel() } else { target }
}

/// Puts [operations of the instruction set's own](own_operation) in place of built-in functions.
pub fn substitute_built_ins(module: Module, level: SimdLevel) {
    if level == SimdLevel::Armv82 {
        aarch64::dot::substitute(module);
    }
}

/// Tells LLVM what to make a function fast for.
pub fn tune(function: Value, target: CpuTarget) {
    match target.level.architecture() {
        Architecture::X86_64 => x86::tune(function, target),
        Architecture::AArch64 => aarch64::tune(function, target.level),
    }
    function.add_attribute(AttributeOwner::Function, "nounwind");
    // A launch may flush denormals, so a test of a float's bits must not become a comparison.
    function.set_property("denormal-fp-math", "dynamic,dynamic");
}

/// The last change to a function before its code is generated.
pub fn finish(function: Value, target: CpuTarget) {
    tune(function, target);
    match target.level {
        SimdLevel::Sse42 | SimdLevel::Avx2 => {}
        SimdLevel::Avx512 => {
            x86::ternary::separate_logic_from_masks(function);
            x86::logic::merge_logic(function);
            x86::masked_loads::keep_apart(function);
        }
        SimdLevel::Neon | SimdLevel::Armv82 => aarch64::finish(function),
    }
}

/// The estimate of the reciprocal of a `float` or a vector of them, or of its square root.
///
/// At one level every width gives the same bits, so all forms of a kernel agree.
pub fn estimate(b: &Builder, x: Value, root: bool, level: SimdLevel) -> Value {
    in_registers(b, &[x], level, &|it| match level.architecture() {
        Architecture::X86_64 => x86::estimate(b, it[0], root, level),
        Architecture::AArch64 => aarch64::estimate(b, it[0], root),
    })
}

/// Does an operation on 32-bit lanes by an instruction that takes from four to a register of them.
pub fn in_registers(
    b: &Builder,
    operands: &[Value],
    level: SimdLevel,
    instruction: &dyn Fn(&[Value]) -> Value,
) -> Value {
    let lanes = operands[0].ty().lanes();
    let range = |vector, other, picks: std::ops::Range<u32>| {
        b.shuffle(vector, other, &picks.collect::<Vec<_>>())
    };
    let on = |part: &dyn Fn(Value) -> Value| {
        in_registers(b, &operands.iter().map(|&x| part(x)).collect::<Vec<_>>(), level, instruction)
    };
    if lanes == 1 {
        return b.extract_element(on(&|x| b.splat(x, 4)), b.context().i32(0));
    }
    if lanes < 4 {
        let wide = on(&|x| range(x, x, 0..4));
        return range(wide, wide, 0..lanes);
    }
    if lanes > level.vector_bytes() / 4 {
        let [low, high] = [0, lanes / 2].map(|from| on(&|x| range(x, x, from..from + lanes / 2)));
        return range(low, high, 0..lanes);
    }
    instruction(operands)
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
    let native = match level.architecture() {
        Architecture::X86_64 => x86::permute(b, vector, indices, level),
        Architecture::AArch64 => aarch64::permute(b, vector, indices),
    };
    native.unwrap_or_else(|| {
        (0..lanes).map(|lane| context.i32(lane)).fold(ty.poison(), |result, lane| {
            let picked = b.extract_element(vector, b.extract_element(indices, lane));
            b.insert_element(result, picked, lane)
        })
    })
}

fn constant_lane(vector: Value, lane: u32) -> Option<u32> {
    Some(vector.is_constant().then(|| vector.element(lane))??.as_u64()? as u32)
}
