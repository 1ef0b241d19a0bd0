//! Hides from LLVM's code generator the signed indices that may have wrapped.
//!
//! ```c
//! middle[x] + middle[(char)(x + 1)]
//! ```
//!
//! The strength reduction of LLVM 22 subtracts two such indices in their own narrow type, and so takes the
//! second address for the first plus one element. At `x == 127` it is 255 elements before it. That pass
//! does not look through a `freeze`, and later ones remove it.

use crate::llvm::{Builder, Opcode, Value};
use std::collections::{HashMap, HashSet};

/// Two indices with smaller constants are less than 2^31 apart on their account.
const LARGE_CONSTANT: u64 = 1 << 28;

/// Comes after LLVM's last clean-up.
pub fn hide(function: Value) {
    let addresses = function.instructions().filter(|it| it.is(Opcode::LLVMGetElementPtr));
    // Each is an instruction, and the place of an operand that is a narrow index or part of one.
    let mut pending = Vec::new();
    for address in addresses {
        for (place, index) in (0..).zip(address.operands()).skip(1) {
            if index.is_instruction() && index.is(Opcode::LLVMSExt) {
                pending.push((index, 0));
            } else if index.ty().is_int() && index.ty().bits() < 64 {
                pending.push((address, place));
            }
        }
    }
    let (mut seen, mut frozen) = (HashSet::new(), HashMap::new());
    while let Some((user, place)) = pending.pop() {
        let part = user.operand(place);
        if !seen.insert((user, place)) || !part.is_instruction() || !part.ty().is_int() {
            continue;
        }
        if may_wrap(part) {
            user.set_operand(place, *frozen.entry(part).or_insert_with(|| freeze(part)));
        } else if is_arithmetic(part) {
            pending.extend((0..part.operand_count()).map(|place| (part, place)));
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

fn freeze(value: Value) -> Value {
    let mut later = std::iter::successors(value.next(), |it| it.next());
    let next = later.find(|it| !it.is(Opcode::LLVMPHI)).expect("a block ends in a terminator");
    Builder::before(next).freeze(value)
}
