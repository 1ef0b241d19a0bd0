//! Finds loops that may wait for another work-item, which lanes in lock step would never leave.
//!
//! A loop may wait if its way out depends on an atomic or `volatile` read of shared memory. The
//! exceptions are [lock-free loops](super::lock_free), loops that draw tickets from a counter, and
//! loops with a barrier in every pass, which lets all the others run.
//!
//! Tickets and links are known by their shapes, which a wait can imitate. OpenCL promises progress only
//! between sub-groups, so a loop that only some of those run gets neither exception.

mod tickets;

use super::lock_free::LockFree;
use super::{Address, Arithmetic, Cfg};
use crate::passes::callees_first;
use crate::{
    Access, Atomic, Block, Function, FunctionId, Functions, Inst, Location, Op, Query, Space,
    Terminator, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// How far to look into a chain of `&&` and `||`. It bounds the work.
const CONDITION_DEPTH: u32 = 3;

/// Where a normalised function reads something that a loop may wait for, if it does.
pub fn waiting_loop(functions: &Functions, function: &Function) -> Option<Location> {
    waiting_loops(functions, function).first().map(|&(_, location)| location)
}

/// The header of each loop that may wait, and where it reads what it waits for.
pub fn waiting_loops(functions: &Functions, function: &Function) -> Vec<(Block, Location)> {
    let cfg = &Cfg::new(function);
    let lock_free = &LockFree::new(function, cfg);
    let picks = |it: Value| picks_sub_groups(function, it, CONDITION_DEPTH);
    let is_choice = |&block: &Block| function[block].terminator.condition().is_some_and(picks);
    let choices: Vec<Block> = cfg.order.iter().copied().filter(is_choice).collect();
    let waits = |&header: &Block| {
        let blocks: Vec<Block> =
            cfg.order.iter().copied().filter(|&block| cfg.in_loop(header, block)).collect();
        let insts = blocks.iter().flat_map(|&block| &function[block].insts).copied().collect();
        let leads_here =
            |side: Block| cfg.predecessors[side].len() == 1 && cfg.dominates(side, header);
        let decides =
            |&it: &Block| cfg.in_loop(header, it) || function[it].successors().any(leads_here);
        let has_role = choices.iter().any(decides);
        let candidate =
            Loop { functions, function, cfg, lock_free, has_role, header, blocks, insts };
        Some((header, candidate.waits()?))
    };
    cfg.order.iter().filter(|&&block| cfg.is_header(block)).filter_map(waits).collect()
}

/// Whether a condition tests the id of the sub-group for equality.
fn picks_sub_groups(function: &Function, condition: Value, depth: u32) -> bool {
    let is_id = |value: Value| matches!(function[value].op, Op::Query(Query::SubGroupId, _));
    let is_from_id = |&value: &Value| match &function[value] {
        Inst { op: Op::Cast(_) | Op::Binary(..), args, .. } => args.iter().copied().any(is_id),
        _ => is_id(value),
    };
    let Inst { op, args, .. } = &function[condition];
    match op {
        Op::Compare(op) => !op.is_order() && args.iter().any(is_from_id),
        Op::Binary(..) | Op::Select if depth > 0 => {
            args.iter().any(|&it| picks_sub_groups(function, it, depth - 1))
        }
        _ => false,
    }
}

/// Stores, and the loads that may read them.
type Accesses = (Vec<Value>, Vec<Value>);

struct Loop<'a> {
    functions: &'a Functions,
    function: &'a Function,
    cfg: &'a Cfg,
    lock_free: &'a LockFree<'a>,
    /// Whether only some sub-groups run the loop, or some part of it.
    has_role: bool,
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
        if !self.has_role {
            harmless.extend(self.lock_free.links(self.header, &polls, &self.insts));
        }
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

    /// The plain stores and loads of each address, such as a `done` flag in a buffer. A helper may
    /// write and read all of a buffer that it is given, and one that polls any variable of the program
    /// too. In a loop with a role, any two may meet.
    fn read_back(&self) -> Vec<Accesses> {
        let mut places = FxHashMap::<_, Accesses>::default();
        let moving = self.moving();
        let reloaded: FxHashSet<_> = self.insts.iter().filter(|it| !moving.contains(it)).collect();
        let mut helpers = FxHashMap::<_, Vec<Value>>::default();
        // Lanes then read what their neighbours stored, at other indices.
        let lanes_meet = self.insts.iter().any(|&it| self.function[it].op == Op::Meet);
        let is_polling_call =
            |&it: &Value| matches!(self.function[it].op, Op::Call(_)) && self.polls(it);
        let polling: Vec<Value> = self.insts.iter().copied().filter(is_polling_call).collect();
        for &value in &self.insts {
            let Inst { op, args, .. } = &self.function[value];
            if matches!(op, Op::Store(_) | Op::Load(Access { volatile: false, .. })) {
                let Place { object, address: Address { mut terms, mut constant, .. } } =
                    Place::new(self.function, args[0]);
                // An index that is loaded anew in each pass may be the same as any other such.
                let is_reloaded = !moving.contains(&args[0])
                    && terms.iter().any(|it| reloaded.contains(&it.value));
                if is_reloaded || lanes_meet || self.has_role {
                    (terms, constant) = (Default::default(), i64::MIN);
                }
                let key = (object.filter(|_| !self.has_role), terms, constant);
                let (stores, loads) = places.entry(key).or_default();
                if op.writes() { stores } else { loads }.push(value);
            } else if matches!(op, Op::Call(_)) && self.has_role {
                helpers.entry(None).or_default().push(value);
            } else if matches!(op, Op::Call(_)) {
                for &pointer in args.iter().filter(|&&arg| self.function[arg].ty.is_ptr()) {
                    helpers
                        .entry(Place::new(self.function, pointer).object)
                        .or_default()
                        .push(value);
                }
            }
        }
        let with_helpers = |((object, ..), (stores, loads)): ((Option<Value>, _, _), Accesses)| {
            let calls = helpers.get(&object).map_or(&[][..], Vec::as_slice);
            let is_argument =
                object.is_some_and(|it| matches!(self.function[it].op, Op::Argument(_)));
            let others = if is_argument { &[][..] } else { &polling };
            ([&stores, calls, others].concat(), [&loads, calls, others].concat())
        };
        places.into_iter().map(with_helpers).collect()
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
