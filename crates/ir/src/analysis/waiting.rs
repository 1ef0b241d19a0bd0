//! Finds loops that may wait for another work-item, which lanes in lock step would never leave.

use super::Cfg;
use crate::passes::callees_first;
use crate::*;
use rustc_hash::FxHashSet;

/// A place where a loop's way out depends on what it reads from shared memory, if there is one.
///
/// Retrying a compare-and-exchange with the value last seen needs nobody's help, and neither does
/// drawing tickets from a counter, so those loops do not count. Nor does one with a barrier in
/// every pass, which lets all the others run.
pub fn waiting_loop(functions: &Functions, function: &Function) -> Option<Location> {
    let cfg = Cfg::new(function);
    cfg.order.iter().filter(|&&block| cfg.is_header(block)).find_map(|&header| {
        let blocks = || cfg.order.iter().copied().filter(|&block| cfg.in_loop(header, block));
        let every_pass =
            |block: Block| cfg.latches(header).all(|latch| cfg.dominates(block, latch));
        if blocks().any(|block| {
            matches!(function[block].terminator, Terminator::Barrier(_)) && every_pass(block)
        }) {
            return None;
        }
        let insts = || blocks().flat_map(|block| function[block].insts.iter().copied());
        let retries = insts().any(|value| is_retry(function, value));
        let mut seen: FxHashSet<Value> =
            insts().filter(|&value| observes(functions, function, value, retries)).collect();
        let location = function[*seen.iter().min()?].location;
        loop {
            let known = seen.len();
            for block in blocks() {
                for &value in &function[block].insts {
                    if function[value].args.iter().any(|arg| seen.contains(arg)) {
                        seen.insert(value);
                    }
                }
                let terminator = &function[block].terminator;
                if terminator.condition().is_some_and(|condition| seen.contains(&condition)) {
                    if function[block].successors().any(|next| !cfg.in_loop(header, next)) {
                        return Some(location);
                    }
                    // What merges after this branch, such as a `done` flag, tells which way it went.
                    let later = blocks().filter(|&next| cfg.rank(next) > cfg.rank(block));
                    seen.extend(later.flat_map(|next| function[next].params.iter().copied()));
                }
                for edge in terminator.edges() {
                    for (arg, &param) in edge.args.iter().zip(&function[edge.block].params) {
                        if seen.contains(arg) {
                            seen.insert(param);
                        }
                    }
                }
            }
            if seen.len() == known {
                return None;
            }
        }
    })
}

fn is_retry(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    let fixed = |value: Value| function[value].op.is_floating();
    matches!(inst.op, Op::Atomic(Atomic::CompareExchange, _))
        && !fixed(inst.args[1])
        && !fixed(inst.args[2])
}

/// Whether an instruction can see another work-item's progress. In a loop that `retries`, loads
/// only fetch the value to compare with.
fn observes(functions: &Functions, function: &Function, value: Value, retries: bool) -> bool {
    let inst = &function[value];
    match inst.op {
        Op::Load(access) => access.volatile && access.space != Space::Private && !retries,
        Op::Atomic(Atomic::Load, _) => !retries,
        Op::Atomic(Atomic::Store, _) => false,
        Op::Atomic(Atomic::Add, _) => function.constant(inst.args[1]) == Some(0),
        Op::Atomic(..) => !is_retry(function, value),
        Op::Call(callee) => {
            let polls = |op: &Op| match *op {
                Op::Load(access) => access.volatile && access.space != Space::Private,
                _ => matches!(op, Op::Atomic(..)),
            };
            // A checked run's report of a fault counts with an atomic, and has no result.
            let answers =
                |id: &FunctionId| !functions[*id].results.is_empty() || !functions[*id].cold;
            let mut reached = callees_first(functions, callee).into_iter().filter(answers);
            reached.any(|id| functions[id].any_op(polls))
        }
        _ => false,
    }
}
