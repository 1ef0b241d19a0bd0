//! Gives a conversion to an integer some value when it is out of range.
//!
//! OpenCL leaves that value to the implementation. To LLVM it is poison, and once it knows the
//! operand it deletes the code around a branch on the result. `(int)(10.0f / n)` would empty a
//! kernel that is specialised for `n == 0`. So each conversion is frozen, and stays so: the lanes'
//! numbers are constants after widening, and a code generator takes the spare bits of a `uchar`
//! that is poison for zeros, and lets them spill into the components beside it.

use super::calls::source_name;
use super::library;
use super::primitives::Primitive;
use crate::llvm::{Builder, Module, Opcode, Value};

fn is_conversion(value: Value) -> bool {
    value.is(Opcode::LLVMFPToSI) || value.is(Opcode::LLVMFPToUI)
}

/// The library keeps its own operands in range, but for the conversions that do not saturate.
fn may_overflow(function: Value) -> bool {
    let name = source_name(function);
    function.property(library::MARK).is_none()
        || name.starts_with("convert_") && !name.contains("_sat")
}

/// Comes before any of LLVM's passes, and again for the library once that is linked.
pub fn freeze(module: Module) {
    let is_frozen = |it: Value| matches!(it.users()[..], [user] if user.is(Opcode::LLVMFreeze));
    let functions = module.definitions().filter(|&it| may_overflow(it));
    let conversions =
        functions.flat_map(Value::instructions).filter(|&it| is_conversion(it) && !is_frozen(it));
    for conversion in conversions.collect::<Vec<_>>() {
        let builder = Builder::before(conversion.next().expect("a block ends in a terminator"));
        let frozen = builder.freeze(conversion);
        conversion.replace_uses(frozen);
        frozen.set_operand(0, conversion);
    }
}

/// Comes after the clean-up. Where an id went to a float and back, the freeze has moved to that id,
/// and would hide it.
pub fn thaw_ids(module: Module) {
    let ids = [Primitive::GlobalId, Primitive::LocalId, Primitive::GroupId].map(Some);
    let is_frozen = |it: &Value| {
        it.is(Opcode::LLVMFreeze) && ids.contains(&Primitive::called_by(it.operand(0)))
    };
    let instructions = module.definitions().flat_map(Value::instructions);
    for frozen in instructions.filter(is_frozen).collect::<Vec<_>>() {
        frozen.replace(frozen.operand(0));
    }
}
