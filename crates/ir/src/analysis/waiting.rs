//! Finds loops that may wait for another work-item, which lanes in lock step would never leave.
//!
//! A loop may wait if its way out depends on an atomic or `volatile` read of shared memory. The
//! exceptions are [lock-free loops](super::lock_free), loops that draw tickets from a counter, and
//! loops with a barrier in every pass, which lets all the others run.

use super::lock_free::LockFree;
use super::{Address, Arithmetic, Cfg};
use crate::passes::callees_first;
use crate::{
    Access, Atomic, Binary, Block, Compare, Function, FunctionId, Functions, Inst, Location, Op,
    Space, Terminator, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// Where a normalised function reads something that a loop may wait for, if it does.
pub fn waiting_loop(functions: &Functions, function: &Function) -> Option<Location> {
    waiting_loops(functions, function).first().map(|&(_, location)| location)
}

/// The header of each loop that may wait, and where it reads what it waits for.
pub fn waiting_loops(functions: &Functions, function: &Function) -> Vec<(Block, Location)> {
    let cfg = &Cfg::new(function);
    let lock_free = &LockFree::new(function, cfg);
    let waits = |&header: &Block| {
        let blocks: Vec<Block> =
            cfg.order.iter().copied().filter(|&block| cfg.in_loop(header, block)).collect();
        let insts = blocks.iter().flat_map(|&block| &function[block].insts).copied().collect();
        Some((header, Loop { functions, function, cfg, lock_free, header, blocks, insts }.waits()?))
    };
    cfg.order.iter().filter(|&&block| cfg.is_header(block)).filter_map(waits).collect()
}

struct Loop<'a> {
    functions: &'a Functions,
    function: &'a Function,
    cfg: &'a Cfg,
    lock_free: &'a LockFree<'a>,
    header: Block,
    blocks: Vec<Block>,
    insts: Vec<Value>,
}

impl Loop<'_> {
    fn waits(&self) -> Option<Location> {
        let mut polls: Vec<Value> =
            self.insts.iter().copied().filter(|&it| self.polls(it)).collect();
        if polls.is_empty()
            || self.has_barrier_in_every_pass()
            || self.lock_free.is_retry_loop(self.header)
        {
            return None;
        }
        let retries = self.inner_retries();
        let mut harmless: FxHashSet<Value> =
            retries.iter().flat_map(|&inner| self.ticket_values(inner)).collect();
        harmless.extend(self.lock_free.links(self.header, &polls, &self.insts));
        harmless.extend(self.insts.iter().filter(|&&it| self.lock_free.on_success(it).is_some()));
        polls.retain(|poll| !harmless.contains(poll));
        let location = self.function[*polls.first()?].location;
        self.exit_depends_on(polls, &harmless, &retries).then_some(location)
    }

    fn has_barrier_in_every_pass(&self) -> bool {
        self.blocks.iter().any(|&block| {
            matches!(self.function[block].terminator, Terminator::Barrier(_))
                && self.is_in_every_pass(block)
        })
    }

    /// The retry loops inside this one that cannot give up. Each is as good as a single atomic
    /// operation.
    fn inner_retries(&self) -> Vec<Block> {
        let Self { function, cfg, .. } = *self;
        let is_retry = |&inner: &Block| {
            let is_exit =
                |&block: &Block| function[block].successors().any(|it| !cfg.in_loop(inner, it));
            let tests_success = |block: Block| {
                let condition = function[block].terminator.condition();
                condition.is_some_and(|it| self.lock_free.on_success(it).is_some())
            };
            self.lock_free.is_retry_loop(inner)
                && self.blocks_of(inner).filter(is_exit).all(tests_success)
        };
        let inner =
            self.blocks.iter().copied().filter(|&it| it != self.header && cfg.is_header(it));
        inner.filter(is_retry).collect()
    }

    fn blocks_of(&self, inner: Block) -> impl Iterator<Item = Block> {
        self.blocks.iter().copied().filter(move |&it| self.cfg.in_loop(inner, it))
    }

    /// If an inner retry loop draws a ticket, its reads of the counter and the one that it starts from.
    fn ticket_values(&self, inner: Block) -> Vec<Value> {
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

    fn exits(&self, block: Block) -> bool {
        self.function[block].successors().any(|next| !self.cfg.in_loop(self.header, next))
    }

    fn is_in_every_pass(&self, block: Block) -> bool {
        self.cfg.latches(self.header).all(|latch| self.cfg.dominates(block, latch))
    }

    /// The blocks after a branch, up to and with the first in which its sides have met again.
    fn controlled_by(&self, branch: Block) -> Vec<Block> {
        let cfg = self.cfg;
        let later = || self.blocks.iter().copied().filter(|&it| cfg.rank(it) > cfg.rank(branch));
        let join = later()
            .find(|&it| self.is_in_every_pass(it) && cfg.loops(it).next() == Some(self.header));
        later()
            .filter(|&it| join.is_none_or(|join| it == join || !cfg.dominates(join, it)))
            .collect()
    }

    /// Follows what `polls` read through data and control flow, but not through `harmless` values.
    /// A branch in one of the inner `retries` controls nothing after it.
    fn exit_depends_on(
        &self,
        polls: Vec<Value>,
        harmless: &FxHashSet<Value>,
        retries: &[Block],
    ) -> bool {
        let function = self.function;
        let mut tainted: FxHashSet<Value> = polls.into_iter().collect();
        let may_taint = |value: &Value| !harmless.contains(value);
        let read_back = self.read_back();
        loop {
            let known = tainted.len();
            // What was read may come back through a variable, such as a helper's out parameter.
            if tainted.iter().any(|&value| may_write_variable(function, value)) {
                tainted.extend(self.insts.iter().filter(|&&it| may_read_variable(function, it)));
            }
            for (stores, loads) in &read_back {
                if stores.iter().any(|store| tainted.contains(store)) {
                    tainted.extend(loads);
                }
            }
            for &block in &self.blocks {
                for value in function[block].insts.iter().copied().filter(may_taint) {
                    if function[value].args.iter().any(|arg| tainted.contains(arg)) {
                        tainted.insert(value);
                    }
                }
                let terminator = &function[block].terminator;
                if terminator.condition().is_some_and(|condition| tainted.contains(&condition)) {
                    let mut controlled = self.controlled_by(block);
                    if let Some(inner) = self.cfg.loops(block).find(|it| retries.contains(it)) {
                        controlled.retain(|&it| self.cfg.in_loop(inner, it));
                    }
                    let is_skippable_exit =
                        |&it: &Block| self.exits(it) && !self.is_in_every_pass(it);
                    if self.exits(block) || controlled.iter().any(is_skippable_exit) {
                        return true;
                    }
                    // What merges after this branch, such as a `done` flag, tells which way it went.
                    let merged =
                        controlled.iter().flat_map(|&next| &function[next].params).copied();
                    tainted.extend(merged.filter(may_taint));
                    // So does such a flag in memory.
                    let sides = controlled.iter().filter(|&&it| !self.is_in_every_pass(it));
                    let insts = sides.flat_map(|&side| &function[side].insts).copied();
                    let stores = |it: Value| matches!(function[it].op, Op::Store(_));
                    tainted
                        .extend(insts.filter(|&it| stores(it) || may_write_variable(function, it)));
                }
                for edge in terminator.edges() {
                    for (arg, param) in edge.args.iter().zip(&function[edge.block].params) {
                        if tainted.contains(arg) && may_taint(param) {
                            tainted.insert(*param);
                        }
                    }
                }
            }
            if tainted.len() == known {
                return false;
            }
        }
    }

    /// The plain stores and loads that may meet, such as those of a `done` flag in a buffer. A helper may
    /// write and read all of a buffer that it is given, and one that polls any variable of the program too.
    fn read_back(&self) -> Vec<(Vec<Value>, Vec<Value>)> {
        let function = self.function;
        let mut objects = FxHashMap::<_, Vec<(Value, Place)>>::default();
        for &value in &self.insts {
            if let Op::Store(_) | Op::Load(Access { volatile: false, .. }) = function[value].op {
                let place = Place::new(function, function[value].args[0]);
                objects.entry(place.object).or_default().push((value, place));
            }
        }
        let is_call = |&it: &Value| matches!(function[it].op, Op::Call(_));
        let helpers: Vec<_> =
            self.insts.iter().copied().filter(is_call).map(|it| (it, self.polls(it))).collect();
        let mut meetings = Vec::new();
        for (object, accesses) in objects {
            let is_argument = object.is_some_and(|it| matches!(function[it].op, Op::Argument(_)));
            let is_given = |&arg: &Value| {
                function[arg].ty.is_ptr() && Place::new(function, arg).object == object
            };
            let reaches = |&&(call, polls): &&(Value, bool)| {
                polls && !is_argument || function[call].args.iter().any(is_given)
            };
            let calls: Vec<Value> = helpers.iter().filter(reaches).map(|it| it.0).collect();
            let are_neighbours = accesses.iter().all(|it| it.1.is_beside(&accesses[0].1));
            let mut places = FxHashMap::<_, (Vec<Value>, Vec<Value>)>::default();
            for (value, place) in accesses {
                let entry = places.entry(are_neighbours.then_some(place.address.constant));
                let (stores, loads) = entry.or_insert_with(|| (calls.clone(), calls.clone()));
                if function[value].op.writes() { stores } else { loads }.push(value);
            }
            meetings.extend(places.into_values());
        }
        meetings
    }

    /// The values that come from the loop's variables, its atomics or its calls. Any other is the same
    /// in each pass, even if it is loaded each time.
    fn moving(&self) -> FxHashSet<Value> {
        let params = self.blocks.iter().flat_map(|&block| &self.function[block].params);
        let mut moving: FxHashSet<Value> = params.copied().collect();
        for &value in &self.insts {
            let Inst { op, args, .. } = &self.function[value];
            if matches!(op, Op::Atomic(..) | Op::Call(_))
                || may_read_variable(self.function, value)
                || args.iter().any(|arg| moving.contains(arg))
            {
                moving.insert(value);
            }
        }
        moving
    }

    /// Whether an instruction can see another work-item's progress.
    fn polls(&self, value: Value) -> bool {
        let functions = self.functions;
        match self.function[value].op {
            Op::Atomic(Atomic::Add, _) => !self.draws_ticket(value) || self.awaits_value(value),
            Op::Call(callee) => {
                // A checked run's report of a fault counts with an atomic, which the kernel cannot see.
                let answers = |id: &FunctionId| !functions[*id].reports_fault;
                let mut reached = callees_first(functions, callee).into_iter().filter(answers);
                reached.any(|id| functions[id].any_op(reads_shared))
            }
            ref op => reads_shared(op),
        }
    }

    /// Whether an instruction draws a ticket. An addition that the loop takes back again tries for
    /// a semaphore.
    fn draws_ticket(&self, value: Value) -> bool {
        let function = self.function;
        let Some(amount) = amount_added(function, value) else { return false };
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
    fn awaits_value(&self, addition: Value) -> bool {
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
        // A search through many addresses ends by itself if it has a bound, or never comes back.
        let is_own_bound =
            |&test: &Value| !function[test].args.iter().any(|arg| derived.contains(arg));
        let is_search = self.moving().contains(&pointer)
            && (exit_tests.iter().any(is_own_bound) || !self.may_cycle(pointer));
        (awaits || counts && may_stand_still) && !is_search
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

/// An address, for telling whether two may be the same.
struct Place {
    /// The root. Pointers that are loaded have none, since two loads may give the same.
    object: Option<Value>,
    address: Address,
}

impl Place {
    fn new(function: &Function, pointer: Value) -> Self {
        let address = Address::new(function, pointer, Arithmetic::Exact { small: false });
        let is_loaded = matches!(function[address.root].op, Op::Load(_));
        Self { object: (!is_loaded).then_some(address.root), address }
    }

    /// Whether the two are a constant apart.
    fn is_beside(&self, other: &Self) -> bool {
        self.address.root == other.address.root && self.address.terms == other.address.terms
    }

    fn may_be(&self, other: &Self) -> bool {
        self.object == other.object
            && (!self.is_beside(other) || self.address.constant == other.address.constant)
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

fn reads_shared(op: &Op) -> bool {
    match *op {
        Op::Load(access) => access.volatile && access.space != Space::Private,
        Op::Atomic(op, _) => op != Atomic::Store,
        _ => false,
    }
}

fn may_read_variable(function: &Function, value: Value) -> bool {
    !matches!(function[value].op, Op::Store(_)) && may_use_variable(function, value)
}

fn may_write_variable(function: &Function, value: Value) -> bool {
    !matches!(function[value].op, Op::Load(_)) && may_use_variable(function, value)
}

fn may_use_variable(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    match inst.op {
        Op::Load(access) | Op::Store(access) => {
            matches!(access.space, Space::Private | Space::Generic)
        }
        Op::Call(_) => inst.args.iter().any(|&arg| function[arg].ty.is_ptr()),
        _ => false,
    }
}
