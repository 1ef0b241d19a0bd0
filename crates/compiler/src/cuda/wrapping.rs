//! Hides from LLVM's code generator the narrow indices that may have wrapped.
//!
//! ```c
//! middle[x] + middle[(char)(x + 1)]
//! ```
//!
//! The strength reduction of LLVM 22 subtracts two such indices in their own narrow type, and so takes the
//! second address for the first plus one element. At `x == 127` it is 255 elements before it. The pass
//! that moves constants out of indices takes `(char)(n + 1)` for `(char)n + 1`, with or without a sign.
//! Neither looks through a `freeze`, and later passes remove it.

use crate::llvm::{Builder, Opcode, Value};
use std::collections::{HashMap, HashSet};

/// Two indices with smaller constants are less than 2^31 apart on their account.
const LARGE_CONSTANT: u64 = 1 << 28;

/// How a part of an index gets to 64 bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Extension {
    None,
    Zero,
    Sign,
}

/// Comes after LLVM's last clean-up.
pub fn hide(function: Value) {
    let addresses = function.instructions().filter(|it| it.is(Opcode::LLVMGetElementPtr));
    // Each is an instruction, and the place of an operand that is an index or part of one.
    let mut pending = Vec::new();
    for address in addresses {
        for (place, index) in (0..).zip(address.operands()).skip(1) {
            let is_narrow = index.ty().is_int() && index.ty().bits() < 64;
            pending.push((
                address,
                place,
                if is_narrow { Extension::Sign } else { Extension::None },
            ));
        }
    }
    let (mut seen, mut frozen, mut constants) = (HashSet::new(), HashMap::new(), HashMap::new());
    while let Some(use_of_part @ (user, place, extension)) = pending.pop() {
        let part = user.operand(place);
        if !seen.insert(use_of_part) || !part.is_instruction() || !part.ty().is_int() {
            continue;
        }
        let misleads = match extension {
            Extension::None => false,
            Extension::Zero => part.is(Opcode::LLVMTrunc),
            Extension::Sign => {
                may_wrap(part) || constant_part(part, &mut constants) >= LARGE_CONSTANT
            }
        };
        if misleads {
            user.set_operand(place, *frozen.entry(part).or_insert_with(|| freeze(part)));
        } else if part.is(Opcode::LLVMSExt) {
            pending.push((part, 0, Extension::Sign));
        } else if part.is(Opcode::LLVMZExt) {
            pending.push((part, 0, Extension::Zero));
        } else if is_arithmetic(part) || part.is(Opcode::LLVMXor) || part.is(Opcode::LLVMTrunc) {
            pending.extend((0..part.operand_count()).map(|place| (part, place, extension)));
        }
    }
}

/// Whether LLVM sees a sum or a multiple in it.
fn is_arithmetic(value: Value) -> bool {
    use Opcode::{LLVMAdd, LLVMMul, LLVMOr, LLVMPHI, LLVMShl, LLVMSub};
    matches!(value.opcode(), Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMOr | LLVMPHI))
}

fn may_wrap(value: Value) -> bool {
    use Opcode::{LLVMAdd, LLVMFreeze, LLVMMul, LLVMShl, LLVMSub, LLVMTrunc, LLVMXor};
    let is_large = |it: Value| it.as_i64().is_some_and(|it| it.unsigned_abs() >= LARGE_CONSTANT);
    match value.opcode() {
        Some(LLVMFreeze) => false,
        _ if value.ty().bits() < 32 => true,
        Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl) if !value.no_signed_wrap() => true,
        Some(LLVMTrunc | LLVMXor) => true,
        _ => is_arithmetic(value) && value.operands().any(is_large),
    }
}

/// A bound on the constant that is left when an index is multiplied out, as `(y + 3) * 1024` leaves 3072.
fn constant_part(value: Value, known: &mut HashMap<Value, u64>) -> u64 {
    if !value.is_instruction() || !is_arithmetic(value) && !value.is(Opcode::LLVMSExt) {
        return value.as_i64().map_or(0, i64::unsigned_abs);
    }
    if let Some(&part) = known.get(&value) {
        return part;
    }
    // A loop's variable comes back to itself.
    known.insert(value, 0);
    let parts: Vec<u64> = value.operands().map(|it| constant_part(it, known)).collect();
    let part = match value.opcode() {
        Some(Opcode::LLVMMul) => parts[0].saturating_mul(parts[1]),
        Some(Opcode::LLVMShl) => parts[0].saturating_mul(1 << parts[1].min(63)),
        Some(Opcode::LLVMPHI) => parts.into_iter().max().unwrap_or(0),
        _ => parts.into_iter().fold(0, u64::saturating_add),
    };
    known.insert(value, part);
    part
}

fn freeze(value: Value) -> Value {
    let mut later = std::iter::successors(value.next(), |it| it.next());
    let next = later.find(|it| !it.is(Opcode::LLVMPHI)).expect("a block ends in a terminator");
    Builder::before(next).freeze(value)
}
