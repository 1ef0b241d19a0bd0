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
        let inside: FxHashSet<Value> =
            blocks().flat_map(|block| function[block].values()).collect();
        let retries = insts().any(|value| is_retry(function, value, &inside));
        let body = Body { functions, function, inside, retries };
        let mut seen: FxHashSet<Value> = insts().filter(|&value| body.observes(value)).collect();
        let location = function[*seen.iter().min()?].location;
        loop {
            let known = seen.len();
            // What was seen may come back through a variable, such as a helper's out parameter.
            if seen.iter().any(|&value| may_write_variable(function, value)) {
                seen.extend(insts().filter(|&value| may_read_variable(&function[value].op)));
            }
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

fn may_read_variable(op: &Op) -> bool {
    matches!(op, Op::Load(Access { space: Space::Private | Space::Generic, .. }))
}

fn may_write_variable(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    match inst.op {
        Op::Store(access) => matches!(access.space, Space::Private | Space::Generic),
        Op::Call(_) => inst.args.iter().any(|&arg| function[arg].ty.is_ptr()),
        _ => false,
    }
}

/// Whether this is a compare-and-exchange that expects another value in each pass of the loop whose
/// values are `inside`. One that insists on the same value waits for somebody to store it.
fn is_retry(function: &Function, value: Value, inside: &FxHashSet<Value>) -> bool {
    let inst = &function[value];
    matches!(inst.op, Op::Atomic(Atomic::CompareExchange, _))
        && inside.contains(&inst.args[1])
        && !function[inst.args[2]].op.is_floating()
}

struct Body<'a> {
    functions: &'a Functions,
    function: &'a Function,
    /// The values that the loop defines.
    inside: FxHashSet<Value>,
    /// The loop has a compare-and-exchange that it retries, so loads only fetch a value for that.
    retries: bool,
}

impl Body<'_> {
    /// Whether an addition draws a ticket. One that the loop takes back again tries for a semaphore.
    fn draws_ticket(&self, addition: Value) -> bool {
        let args = &self.function[addition].args;
        let takes_back = |&other: &Value| {
            let inst = &self.function[other];
            let adds_again =
                matches!(inst.op, Op::Atomic(Atomic::Add, _)) && inst.args[1] == args[1];
            matches!(inst.op, Op::Atomic(op, _) if op != Atomic::Load)
                && inst.args[0] == args[0]
                && !adds_again
        };
        self.function.constant(args[1]) != Some(0) && !self.inside.iter().any(takes_back)
    }

    /// Whether an instruction can see another work-item's progress.
    fn observes(&self, value: Value) -> bool {
        let &Self { functions, function, retries, .. } = self;
        match function[value].op {
            Op::Load(access) => access.volatile && access.space != Space::Private && !retries,
            Op::Atomic(Atomic::Load, _) => !retries,
            Op::Atomic(Atomic::Store, _) => false,
            Op::Atomic(Atomic::Add, _) => !self.draws_ticket(value),
            Op::Atomic(..) => !is_retry(function, value, &self.inside),
            Op::Call(callee) => {
                let polls = |op: &Op| match *op {
                    Op::Load(access) => access.volatile && access.space != Space::Private,
                    _ => matches!(op, Op::Atomic(..)),
                };
                // A checked run's report of a fault counts with an atomic, which the kernel cannot see.
                let answers = |id: &FunctionId| !functions[*id].reports_fault;
                let mut reached = callees_first(functions, callee).into_iter().filter(answers);
                reached.any(|id| functions[id].any_op(polls))
            }
            _ => false,
        }
    }
}
