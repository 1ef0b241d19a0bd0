//! Keeps denormals in atomic additions of `float`.
//!
//! The GPU's own addition flushes them in global memory. That cannot show unless the term is tiny:
//! a denormal vanishes beside a larger one anyway, and no sum with it is denormal. So a tiny term
//! takes a loop of exchanges, which ends at once where the term is too small to change the sum.

use crate::llvm::{AtomicOperation, Builder, IntPredicate, Opcode, Ordering, Value, space};

/// The bits of 2^-100.
const LEAST_PLAIN_TERM: u32 = 27 << 23;
const SIGN: u32 = 1 << 31;

pub fn keep_denormals(function: Value) {
    let may_flush = |it: &Value| {
        it.is(Opcode::LLVMAtomicRMW)
            && it.atomic_operation() == AtomicOperation::LLVMAtomicRMWBinOpFAdd
            && it.ty() == it.context().float(32)
            && it.operand(0).ty().address_space() != space::LOCAL
    };
    function.instructions().filter(may_flush).collect::<Vec<_>>().into_iter().for_each(guard);
}

fn guard(addition: Value) {
    let (builder, context) = (Builder::before(addition), addition.context());
    let (address, term, word) = (addition.operand(0), addition.operand(1), context.int(32));
    let size = builder.and(builder.bitcast(term, word), context.i32(!SIGN));
    let is_plain = builder.compare(IntPredicate::LLVMIntUGE, size, context.i32(LEAST_PLAIN_TERM));
    let Some(next) = addition.next().filter(|_| is_plain.as_u64() != Some(1)) else { return };
    let (head, rest) = (addition.block(), next.split_block());
    let (plain, exchange) = (addition.split_block(), addition.function().append_block());
    head.terminator().erase();
    Builder::at_end(head).branch(is_plain, plain, exchange);

    builder.move_to_end(exchange);
    let sum = |bits| {
        let sum = builder.binary(Opcode::LLVMFAdd, builder.bitcast(bits, term.ty()), term);
        builder.bitcast(sum, word)
    };
    let expected = builder.phi(word);
    let orderings = (addition.ordering(), reading(addition.ordering()));
    let outcome = builder.compare_exchange(address, expected, sum(expected), orderings);
    let seen = builder.extract_value(outcome, 0);
    expected.add_incoming(word.zero(), head);
    expected.add_incoming(seen, exchange);
    let old = builder.bitcast(seen, term.ty());
    let is_unchanged = builder.compare(IntPredicate::LLVMIntEQ, sum(seen), seen);
    let mut is_done = builder.extract_value(outcome, 1);
    // Only a write releases.
    if matches!(
        addition.ordering(),
        Ordering::LLVMAtomicOrderingMonotonic | Ordering::LLVMAtomicOrderingAcquire
    ) {
        is_done = builder.or(is_done, is_unchanged);
    }
    builder.branch(is_done, rest, exchange);
    if addition.is_used() {
        let merged = Builder::before(rest.first()).phi(term.ty());
        addition.replace_uses(merged);
        merged.add_incoming(addition, plain);
        merged.add_incoming(old, exchange);
    }
}

/// The part of an ordering that an exchange has when it fails.
fn reading(ordering: Ordering) -> Ordering {
    match ordering {
        Ordering::LLVMAtomicOrderingRelease => Ordering::LLVMAtomicOrderingMonotonic,
        Ordering::LLVMAtomicOrderingAcquireRelease => Ordering::LLVMAtomicOrderingAcquire,
        same => same,
    }
}
