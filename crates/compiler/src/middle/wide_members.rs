//! Refuses the structs whose members would move when a module takes on its target's data layout.
//!
//! `spir64` aligns an integer of over 64 bits to 8 bytes, and the targets align it to 16. Clang pads
//! a plain `long long` to 16 by itself, so this concerns only packed structs and `_BitInt`.

use crate::error::{Error, Result};
use crate::llvm::{DataLayout, Module, Opcode, Type, Value};

const TARGET_ALIGNMENT: u64 = 16;

pub fn refuse_unaligned(module: Module) -> Result<()> {
    let steps = module
        .definitions()
        .flat_map(Value::instructions)
        .filter(|it| it.is(Opcode::LLVMGetElementPtr));
    let mut types = steps.map(Value::indexed_type).chain(module.variables().map(Value::value_type));
    match types.any(|ty| moves(ty, module.layout())) {
        true => Err(Error::UnalignedWideMember),
        false => Ok(()),
    }
}

fn moves(ty: Type, layout: DataLayout) -> bool {
    if ty.is_array() {
        return moves(ty.element(), layout);
    }
    let is_off = |bytes: u64| !bytes.is_multiple_of(TARGET_ALIGNMENT);
    let field_moves = |(index, field)| {
        moves(field, layout)
            || is_widened(ty, layout)
                && is_widened(field, layout)
                && is_off(layout.field_offset(ty, index))
    };
    is_widened(ty, layout) && is_off(layout.size(ty))
        || ty.is_struct() && (0..).zip(ty.fields()).any(field_moves)
}

/// Whether a type's alignment rises. That of a packed struct stays 1.
fn is_widened(ty: Type, layout: DataLayout) -> bool {
    match ty {
        _ if ty.is_array() => is_widened(ty.element(), layout),
        _ if ty.is_struct() => {
            ty.fields().into_iter().any(|it| is_widened(it, layout)) && layout.alignment(ty) > 1
        }
        _ => ty.is_int() && ty.bits() > 64,
    }
}
