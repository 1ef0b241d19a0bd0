//! Makes a loop of compare-and-exchange sleep while the memory system is crowded.
//!
//! ```c
//! do expected = seen;
//! while ((seen = atomic_cmpxchg(sum, expected, as_uint(as_float(expected) + term))) != expected);
//! ```
//!
//! An address takes one success for each round trip, and the retries of all other warps make that trip
//! long. So a warp in which the exchange was slow, and failed in every lane, sleeps in proportion and
//! repeats it. That is legal for any exchange: one that fails changes nothing, so the warp might as well
//! have come later. Its lanes stay in lock step, and none sleeps on a lock that it has just won.

use crate::llvm::{Block, Builder, IntPredicate, Opcode, Value, space};
use std::collections::HashSet;

/// A round trip of more cycles than this has queued. On an H200, half as many gain a little more
/// where threads contend, and lose where they do not.
const QUIET_CYCLES: u32 = 3000;
/// The mean sleep, for each cycle beyond those. On an H200, 2 suits sums at random addresses best, and 8
/// those of an image's rings. At 32 some are slower than with no sleep.
const NANOSECONDS_EACH: u32 = 4;
/// The hardware sleeps no longer at a time.
const LONGEST_NANOSECONDS: u32 = 1_000_000;
/// Multiplying by it spreads the clock's low bits, so that the sleepers wake apart.
const SCATTER: u32 = 0x9e37_79b1;

/// Needs Volta's `nanosleep`. Comes after LLVM's last clean-up.
pub fn sleep_when_crowded(function: Value) {
    retried_exchanges(function).into_iter().for_each(repeat_after_sleep);
}

/// Those that a loop repeats at one address outside local memory until it succeeds.
fn retried_exchanges(function: Value) -> Vec<Value> {
    let may_queue = |it: &Value| {
        it.is(Opcode::LLVMAtomicCmpXchg) && it.operand(0).ty().address_space() != space::LOCAL
    };
    let mut exchanges: Vec<Value> = function.instructions().filter(may_queue).collect();
    let loops = if exchanges.is_empty() { Vec::new() } else { function.loops() };
    let bodies: Vec<HashSet<_>> =
        loops.iter().map(|it| it.blocks.iter().copied().collect()).collect();
    exchanges.retain(|&exchange| {
        bodies.iter().rfind(|body| body.contains(&exchange.block())).is_some_and(|body| {
            let address = exchange.operand(0);
            let moves = address.is_instruction() && body.contains(&address.block());
            !moves && decides_exit(exchange, body)
        })
    });
    exchanges
}

fn decides_exit(exchange: Value, body: &HashSet<Block>) -> bool {
    let (mut seen, mut pending) = (HashSet::new(), vec![exchange]);
    while let Some(value) = pending.pop() {
        if value.is(Opcode::LLVMBr) && value.successors().iter().any(|it| !body.contains(it)) {
            return true;
        }
        let users = value.users().into_iter().filter(|it| body.contains(&it.block()));
        pending.extend(users.filter(|&it| seen.insert(it)));
    }
    false
}

fn repeat_after_sleep(exchange: Value) {
    let (builder, context, function) =
        (Builder::before(exchange), exchange.context(), exchange.function());
    let clock = || builder.intrinsic("llvm.nvvm.read.ptx.sreg.clock", &[], &[]);
    let together = builder.intrinsic("llvm.nvvm.activemask", &[], &[]);
    let started = clock();
    let rest = exchange.next().expect("a block ends in a terminator").split_block();
    let outcome = Builder::before(rest.first()).phi(exchange.ty());
    exchange.replace_uses(outcome);
    let (head, failed, crowded) =
        (exchange.block(), function.append_block(), function.append_block());
    head.terminator().erase();
    builder.move_to_end(head);
    let in_any_lane = |it| builder.intrinsic("llvm.nvvm.vote.any.sync", &[], &[together, it]);
    builder.branch(in_any_lane(builder.extract_value(exchange, 1)), rest, failed);

    builder.move_to_end(failed);
    let (now, quiet) = (clock(), context.i32(QUIET_CYCLES));
    let cycles = builder.sub(now, started);
    builder.branch(
        in_any_lane(builder.compare(IntPredicate::LLVMIntUGT, cycles, quiet)),
        crowded,
        rest,
    );

    builder.move_to_end(crowded);
    let most = context.i32(LONGEST_NANOSECONDS / NANOSECONDS_EACH / 2);
    let excess = builder.intrinsic("llvm.umin", &[now.ty()], &[builder.sub(cycles, quiet), most]);
    let range = builder.mul(excess, context.i32(2 * NANOSECONDS_EACH));
    let fraction = builder.mul(now, context.i32(SCATTER));
    let nanoseconds = builder.intrinsic("llvm.nvvm.mulhi.ui", &[], &[range, fraction]);
    builder.intrinsic("llvm.nvvm.nanosleep", &[], &[nanoseconds]);
    let [address, expected, new] = [0, 1, 2].map(|place| exchange.operand(place));
    let again = builder.compare_exchange(address, expected, new, exchange.exchange_orderings());
    builder.jump(rest);
    for (value, from) in [(exchange, head), (exchange, failed), (again, crowded)] {
        outcome.add_incoming(value, from);
    }
}
