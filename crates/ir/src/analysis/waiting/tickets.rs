//! Tells a loop that draws tickets from a counter from one that waits for the counter to change.

use super::{Loop, Place};
use crate::{
    Access, Atomic, Binary, Block, Compare, Function, Inst, Op, Space, Terminator, Type, Value,
};
use rustc_hash::FxHashSet;

impl Loop<'_> {
    /// If an inner retry loop draws a ticket, its reads of the counter and the one that it starts from.
    pub(super) fn ticket_values(&self, inner: Block) -> Vec<Value> {
        let Self { function, cfg, lock_free, .. } = *self;
        let mut values: Vec<Value> =
            self.blocks_of(inner).flat_map(|block| function[block].values()).collect();
        // An amount that depends on the value seen may be zero, as in `old - (old > 0)`.
        let is_fixed = |amount: Value| !values.contains(&amount);
        let draws = |&&it: &&Value| {
            amount_added(function, it).is_some_and(is_fixed) && self.draws_ticket(it)
        };
        let Some(&draw) = values.iter().find(draws) else { return Vec::new() };
        let entries = cfg.predecessors[inner].iter().filter(|&&it| !cfg.in_loop(inner, it));
        let starts = entries.flat_map(|&from| function[from].terminator.operands());
        values.extend(starts.map(|start| lock_free.without_casts(start)));
        values.retain(|&value| lock_free.reads_same_address(value, draw));
        values
    }

    /// Whether an instruction draws a ticket. An addition that the loop takes back again tries for
    /// a semaphore.
    pub(super) fn draws_ticket(&self, value: Value) -> bool {
        let function = self.function;
        let Some(amount) = amount_added(function, value).filter(|_| !self.has_role) else {
            return false;
        };
        let counter = Place::new(function, function[value].args[0]);
        let takes_back = |&other: &Value| match &function[other] {
            Inst { op: Op::Atomic(op, _), args, .. } => {
                *op != Atomic::Load
                    && Place::new(function, args[0]).may_be(&counter)
                    && amount_added(function, other) != Some(amount)
            }
            Inst { op: Op::Call(_), .. } => self.polls(other),
            _ => false,
        };
        function.constant(amount) != Some(0) && !self.insts.iter().any(takes_back)
    }

    /// Whether the loop adds to one address only to see what it holds, as the lock
    /// `while (atomic_inc(p) != 0);` does. A ticket picks an address or goes to a helper, or else it
    /// counts towards a bound: by a constant, or into a value that the next pass gets.
    pub(super) fn awaits_value(&self, addition: Value) -> bool {
        let function = self.function;
        let [pointer, amount] = [0, 1].map(|index| function[addition].args[index]);
        let is_result = |&arg: &Value| self.lock_free.without_casts(arg) == addition;
        let is_bound = |&arg: &Value| function.constant(arg).is_none_or(|it| it.unsigned_abs() > 1);
        let exit_tests = self.exit_tests();
        let (mut derived, mut counts, mut awaits) =
            (FxHashSet::from_iter([addition]), false, false);
        for &value in &self.insts {
            let Inst { op, args, .. } = &function[value];
            match op {
                _ if !args.iter().any(|arg| derived.contains(arg)) => {}
                Op::Compare(op) => {
                    let is_count = op.is_order()
                        && args.iter().all(is_bound)
                        && !self.counts_away_from_exit(addition, value);
                    awaits |=
                        !is_count && (args.iter().any(is_result) || exit_tests.contains(&value));
                    counts = true;
                }
                Op::Hold(_) => {}
                Op::Call(_) => return false,
                _ if op.access().is_some() && derived.contains(&args[0]) => return false,
                _ => _ = derived.insert(value),
            }
        }
        let passes_on =
            |&block: &Block| function[block].terminator.operands().any(|it| derived.contains(&it));
        let may_stand_still =
            function.constant(amount).is_none() && !self.blocks.iter().any(passes_on);
        // A search through many addresses ends by itself if it has a bound or never comes back. If
        // nothing gives an address back, there is nothing to wait for.
        let is_own_bound =
            |&test: &Value| !function[test].args.iter().any(|arg| derived.contains(arg));
        let is_search = self.moving().contains(&pointer)
            && (exit_tests.iter().any(is_own_bound)
                || !self.may_cycle(pointer)
                || !self.may_give_back(addition));
        (awaits || counts && may_stand_still) && !is_search
    }

    /// Whether the program may undo an addition, as it does when it unlocks.
    fn may_give_back(&self, addition: Value) -> bool {
        let function = self.function;
        let buffer = |pointer: Value| Place::new(function, pointer).address.object(function, true);
        let own = buffer(function[addition].args[0]);
        let writes_shared =
            |op: &Op| op.writes() && op.access().is_some_and(|it| it.space != Space::Private);
        let mut others = self.functions.values().filter(|it| it.name != function.name);
        others.any(|it| it.any_op(writes_shared))
            || function.insts().any(|other| match &function[other] {
                Inst { op: Op::Atomic(Atomic::Load, _), .. }
                | Inst { op: Op::Store(Access { space: Space::Private, .. }), .. } => false,
                Inst { op: Op::Atomic(..) | Op::Store(_), args, .. } => {
                    own.zip(buffer(args[0])).is_none_or(|(own, other)| own == other)
                        && amount_added(function, other) != amount_added(function, addition)
                }
                _ => false,
            })
    }

    /// Whether an address moves otherwise than by steps, by halving or along links, as `slot ^= 1` does.
    fn may_cycle(&self, pointer: Value) -> bool {
        use Binary::{AShr, Add, LShr, Mul, SDiv, Shl, Sub, UDiv};
        let (mut moving, mut pending) = (self.moving(), vec![pointer]);
        while let Some(value) = pending.pop() {
            if !moving.remove(&value) {
                continue;
            }
            let Inst { op, args, .. } = &self.function[value];
            match op {
                Op::Load(_) => {}
                Op::Binary(Sub, _) if self.function.constant(args[1]).is_none() => return true,
                Op::Binary(Add | Sub | Mul | Shl | LShr | AShr | UDiv | SDiv, _)
                | Op::PtrAdd { .. }
                | Op::Cast(_) => pending.extend(args),
                _ if self.function[self.header].params.contains(&value) => {
                    pending.extend(self.lock_free.sources(value, self.header, false));
                }
                _ => return true,
            }
        }
        false
    }

    /// Whether each addition makes an exit's `test` less true, as in `while (atomic_inc(p) >= n);`.
    fn counts_away_from_exit(&self, addition: Value, test: Value) -> bool {
        let function = self.function;
        let Inst { op: Op::Compare(op), args, .. } = &function[test] else { return false };
        let side = args.iter().position(|&arg| self.lock_free.without_casts(arg) == addition);
        let Some((side, amount)) = side.zip(function.constant(function[addition].args[1])) else {
            return false;
        };
        let is_greater = matches!(op, Compare::SGt | Compare::SGe | Compare::UGt | Compare::UGe);
        let comes_true = (is_greater == (side == 0)) == (amount > 0);
        self.blocks.iter().any(|&block| match &function[block].terminator {
            Terminator::Branch { condition, edges, .. } if *condition == test => {
                !self.cfg.in_loop(self.header, edges[usize::from(comes_true)].block)
            }
            _ => false,
        })
    }

    /// The conditions of the loop's exits, and the truth values that they are made from.
    fn exit_tests(&self) -> FxHashSet<Value> {
        let function = self.function;
        let exits = self.blocks.iter().filter(|&&block| self.exits(block));
        let mut tests: FxHashSet<Value> =
            exits.filter_map(|&block| function[block].terminator.condition()).collect();
        for value in self.insts.iter().rev() {
            if tests.contains(value) {
                tests.extend(
                    function[*value].args.iter().filter(|&&it| function[it].ty == Type::BOOL),
                );
            }
        }
        tests
    }
}

/// What an atomic addition adds, or a compare-and-exchange that stands for one.
fn amount_added(function: &Function, value: Value) -> Option<Value> {
    match (&function[value].op, &function[value].args[..]) {
        (Op::Atomic(Atomic::Add, _), &[_, amount]) => Some(amount),
        (Op::Atomic(Atomic::CompareExchange, _), &[_, old, new]) => {
            match (&function[new].op, &function[new].args[..]) {
                (Op::Binary(Binary::Add, _), &[a, b]) if a == old => Some(b),
                (Op::Binary(Binary::Add, _), &[a, b]) if b == old => Some(a),
                _ => None,
            }
        }
        _ => None,
    }
}
