//! Turns a pointer that steps through a loop into its start and a count.
//!
//! In `for (p = a + gid; ..; p += n)`, each lane would carry a whole address of its own. As
//! `a + gid + count`, the lanes share the count, and what is known of `gid` still shapes the access.

use crate::llvm::{Builder, Opcode, Value, space};

pub fn count_steps(function: Value) {
    let is_walk = |it: &Value| {
        it.is(Opcode::LLVMPHI) && it.ty().is_pointer() && it.ty().address_space() != space::PRIVATE
    };
    for pointer in function.instructions().filter(is_walk).collect::<Vec<_>>() {
        let is_step = |it: Value| it.is(Opcode::LLVMGetElementPtr) && it.operand(0) == pointer;
        let ((start, before), (next, latch)) = match pointer.incoming()[..] {
            [first, again] | [again, first] if is_step(again.0) => (first, again),
            _ => continue,
        };
        let word = pointer.context().int(64);
        let count = Builder::before(pointer).phi(word);
        count.add_incoming(word.zero(), before);
        count.add_incoming(Builder::before(next).add_steps(count, next), latch);
        let body = pointer.block().instructions().find(|it| !it.is(Opcode::LLVMPHI));
        pointer.replace(Builder::before(body.unwrap_or(next)).offset(start, count));
    }
}
