//! Recognises lock-free loops, which read shared memory in every pass but need nobody's help to end.
//!
//! Such a loop goes round only because another work-item got further, so lanes in lock step leave
//! it one after another. There are three forms.
//!
//! ```c
//! do old = *p; while (atomic_cmpxchg(p, old, f(old)) != old);      // retry with the value seen
//! while ((d = atomic_xchg(p, atomic_xchg(p, 0) + d)) != 0);        // take the sum, put it back
//! while ((next = parent[x]) != x) x = next;                        // follow links to a root
//! ```

use super::{Address, Arithmetic, Cfg};
use crate::{Atomic, Binary, Block, Cast, Compare, Function, Inst, Math, Op, Terminator, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

/// How far to look into `a && b && ...` for the test of an update.
const MAX_CONJUNCTS: u32 = 4;

/// The most fields of a word that is updated as one: its bytes.
const MAX_FIELDS: usize = 8;

const EXACT: Arithmetic = Arithmetic::Exact { small: false };

pub struct LockFree<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    homes: SecondaryMap<Value, Option<Block>>,
}

impl<'a> LockFree<'a> {
    pub fn new(function: &'a Function, cfg: &'a Cfg) -> Self {
        Self { function, cfg, homes: cfg.homes(function) }
    }

    /// Whether a loop goes round only after a failed attempt to update memory.
    pub fn is_retry_loop(&self, header: Block) -> bool {
        let Self { function, cfg, .. } = *self;
        cfg.latches(header).all(|latch| {
            let every_pass = std::iter::successors(Some(latch), |&block| cfg.dominator(block));
            every_pass.take_while(|&block| cfg.in_loop(header, block)).any(|block| {
                let Terminator::Branch { condition, edges, .. } = &function[block].terminator
                else {
                    return false;
                };
                let [yes, no] = edges.each_ref().map(|edge| cfg.in_loop(header, edge.block));
                yes != no && self.implies_failure(header, *condition, yes, MAX_CONJUNCTS)
            })
        })
    }

    fn implies_failure(&self, header: Block, condition: Value, holds: bool, depth: u32) -> bool {
        let Inst { op, args, .. } = &self.function[condition];
        let constant = |index: usize| self.function.constant(args[index]);
        let implies = |index: usize, holds: bool| {
            depth > 0 && self.implies_failure(header, args[index], holds, depth - 1)
        };
        match (op, holds) {
            (Op::Binary(Binary::And, _), true) | (Op::Binary(Binary::Or, _), false) => {
                implies(0, holds) || implies(1, holds)
            }
            (Op::Select, true) if constant(2) == Some(0) => implies(0, true) || implies(1, true),
            (Op::Select, false) if constant(1) == Some(-1) => {
                implies(0, false) || implies(2, false)
            }
            (Op::Binary(Binary::Xor, _), _) if constant(1) == Some(-1) => implies(0, !holds),
            // An attempt that failed before the loop is not made again by going round.
            _ => {
                self.on_success(condition) == Some(!holds)
                    && args.iter().any(|&arg| self.is_inside(self.without_casts(arg), header))
            }
        }
    }

    /// If `value` only tests whether a lock-free update succeeded, what it is when it did.
    pub fn on_success(&self, value: Value) -> Option<bool> {
        let Inst { op: Op::Compare(op), args, .. } = &self.function[value] else { return None };
        let when_equal = match op {
            Compare::Eq | Compare::FOEq | Compare::FUEq => true,
            Compare::Ne | Compare::FONe | Compare::FUNe => false,
            _ => return None,
        };
        let [a, b] = [0, 1].map(|index| self.without_casts(args[index]));
        (self.succeeds_with(a, b) || self.succeeds_with(b, a)).then_some(when_equal)
    }

    /// Whether `update` is an attempt that has succeeded if it returns `outcome`.
    fn succeeds_with(&self, update: Value, outcome: Value) -> bool {
        let (function, Some(block)) = (self.function, self.homes[update]) else { return false };
        let is_zero = |value: Value| function[value].op == Op::Const(0);
        match function[update].op {
            // One that expects a value of its own making, or keeps to one that it read long ago,
            // waits for somebody to store that.
            Op::Atomic(Atomic::CompareExchange, _) => {
                let expected = function[update].args[1];
                let is_last_seen = |header: Block| {
                    self.fields(expected).into_iter().all(|(field, shift)| {
                        self.origins(field, header, false).into_iter().all(|origin| {
                            self.is_inside(origin, header)
                                && function[origin].ty.bits() == function[field].ty.bits()
                                && self.reads_field(origin, shift, update)
                        }) && !self.may_be_stale(field, header)
                    })
                };
                self.without_casts(expected) == outcome
                    && self.cfg.loops(block).next().is_some_and(is_last_seen)
            }
            // After all lanes have stored zero, the first to exchange again gets it back.
            Op::Atomic(Atomic::Exchange, _) => {
                let mut earlier = function[block].insts.iter().take_while(|&&it| it != update);
                is_zero(outcome)
                    && earlier.any(|&first| {
                        matches!(function[first].op, Op::Atomic(Atomic::Exchange, _))
                            && is_zero(function[first].args[1])
                            && self.reads_same_address(first, update)
                    })
            }
            _ => false,
        }
    }

    /// The fields that a word is put together from, such as those of a `float2`, each with its
    /// lowest bit. Any other word is its own one field.
    fn fields(&self, word: Value) -> Vec<(Value, i64)> {
        let function = self.function;
        let (mut fields, mut pending) = (Vec::new(), vec![(self.without_casts(word), 0)]);
        while let Some((value, shift)) = pending.pop() {
            let Inst { op, args, .. } = &function[value];
            match (op, args.get(1).and_then(|&arg| function.constant(arg))) {
                _ if fields.len() + pending.len() > MAX_FIELDS => return vec![(word, 0)],
                (Op::Binary(Binary::Or | Binary::Add, _), _) => {
                    pending.extend(args.iter().map(|&arg| (arg, shift)));
                }
                (Op::Binary(Binary::Shl, _), Some(more @ 0..64)) => {
                    pending.push((args[0], shift + more));
                }
                (Op::Cast(Cast::ZExt), _) => fields.push((args[0], shift)),
                _ => return vec![(word, 0)],
            }
        }
        fields.sort_by_key(|&(_, shift)| shift);
        let end = fields.iter().try_fold(0, |end, &(field, shift)| {
            (shift == end).then(|| end + i64::from(function[field].ty.bits()))
        });
        if end == Some(function[word].ty.bits().into()) { fields } else { vec![(word, 0)] }
    }

    /// Whether `value` holds the bits from `shift` on of the word that `update` changes.
    fn reads_field(&self, value: Value, shift: i64, update: Value) -> bool {
        let function = self.function;
        let (mut read, mut skipped) = (value, 0);
        if function[value].op == Op::Cast(Cast::Trunc) {
            read = function[value].args[0];
            if let Inst { op: Op::Binary(Binary::LShr, _), ref args, .. } = function[read]
                && let Some(bits @ 0..64) = function.constant(args[1])
            {
                (read, skipped) = (args[0], bits);
            }
        }
        let both = self.address_read(self.without_casts(read)).zip(self.address_read(update));
        both.is_some_and(|(field, word)| {
            let bytes = field.constant.wrapping_sub(word.constant);
            field.neighbours(&word) && bytes.checked_mul(8) == Some(shift - skipped)
        })
    }

    /// Those of a loop's `reads` that follow links through an array, as a union-find does: the
    /// index came from that array in an earlier pass, and the element is compared with its index.
    pub fn links(&self, header: Block, reads: &[Value], insts: &[Value]) -> Vec<Value> {
        let function = self.function;
        let compared: FxHashSet<[Value; 2]> = (insts.iter().map(|&value| &function[value]))
            .filter(|inst| matches!(inst.op, Op::Compare(_)))
            .map(|inst| [0, 1].map(|index| self.without_casts(inst.args[index])))
            .flat_map(|[a, b]| [[a, b], [b, a]])
            .collect();
        // `while (parent[x] != x) x = parent[x]` reads a `volatile` element twice, and LLVM hands its
        // address from one pass to the next.
        let pointers = |read: Value| match self.address_read(read) {
            Some(_) => self.origins(function[read].args[0], header, false),
            None => Vec::new(),
        };
        let link = |&read: &Value| {
            let Address { root, terms, .. } = self.address_read(read)?;
            let [term] = terms[..] else { return None };
            let index = self.without_casts(term.value);
            let is_in_array = |pointer| Address::new(function, pointer, EXACT).root == root;
            let is_earlier_element = |origin: Value| {
                self.is_inside(origin, header)
                    && pointers(origin).into_iter().any(is_in_array)
                    && (origin != index || function[function[origin].args[0]].op == Op::Param)
            };
            (compared.contains(&[read, index])
                && self.origins(index, header, true).into_iter().any(is_earlier_element))
            .then_some((read, index))
        };
        let (links, indices): (Vec<Value>, FxHashSet<Value>) =
            reads.iter().filter_map(link).unzip();
        // Two walks may take turns, but a single one that can stand still waits for its element.
        let is_own = |&read: &Value| {
            self.homes[read].is_some_and(|home| self.cfg.loops(home).next() == Some(header))
        };
        if indices.len() == 1
            && links.iter().all(is_own)
            && indices.iter().all(|&index| self.may_stay(index, header, true))
        {
            return Vec::new();
        }
        let links: FxHashSet<Value> = links.into_iter().flat_map(pointers).collect();
        let reads_link = |&read: &Value| pointers(read).iter().any(|it| links.contains(it));
        reads.iter().copied().filter(reads_link).collect()
    }

    fn is_inside(&self, value: Value, header: Block) -> bool {
        self.homes[value].is_some_and(|home| self.cfg.in_loop(header, home))
    }

    fn address_read(&self, value: Value) -> Option<Address> {
        let Inst { op, args, .. } = &self.function[value];
        matches!(op, Op::Load(_) | Op::Atomic(..))
            .then(|| Address::new(self.function, args[0], EXACT))
    }

    pub fn reads_same_address(&self, a: Value, b: Value) -> bool {
        let both = self.address_read(a).zip(self.address_read(b));
        both.is_some_and(|(a, b)| a.neighbours(&b) && a.constant == b.constant)
    }

    pub fn without_casts(&self, mut value: Value) -> Value {
        use Cast::{Bits, IntToPtr, PtrToInt, SExt, ZExt};
        while let Op::Cast(Bits | ZExt | SExt | PtrToInt | IntToPtr) | Op::Math(Math::Freeze) =
            self.function[value].op
        {
            value = self.function[value].args[0];
        }
        value
    }

    /// The values that `value` may be a copy of, once the loop of `header` is under way. With
    /// `extremes`, a minimum or a maximum counts as a copy of either operand.
    fn origins(&self, value: Value, header: Block, extremes: bool) -> Vec<Value> {
        let mut origins = self.copies(vec![value], header, extremes);
        origins.retain(|&it| self.sources(it, header, extremes).is_empty());
        origins
    }

    /// Whether `value` may go round the loop unchanged for ever, whatever the loop reads.
    fn may_stay(&self, value: Value, header: Block, extremes: bool) -> bool {
        self.copies(self.sources(value, header, extremes), header, extremes).contains(&value)
    }

    /// Whether `value` may be a copy of one that stays.
    fn may_be_stale(&self, value: Value, header: Block) -> bool {
        let copies = self.copies(vec![value], header, false);
        let mut carried = self.function[header].params.iter().filter(|it| copies.contains(it));
        carried.any(|&it| self.may_stay(it, header, false))
    }

    /// The `pending` values, their sources, and so on.
    fn copies(&self, mut pending: Vec<Value>, header: Block, extremes: bool) -> Vec<Value> {
        let (mut seen, mut copies) = (FxHashSet::default(), Vec::new());
        while let Some(value) = pending.pop().map(|value| self.without_casts(value)) {
            if seen.insert(value) {
                copies.push(value);
                pending.extend(self.sources(value, header, extremes));
            }
        }
        copies
    }

    /// The values among which `value` only chooses, in the loop of `header`.
    pub fn sources(&self, value: Value, header: Block, extremes: bool) -> Vec<Value> {
        use Binary::{SMax, SMin, UMax, UMin};
        let Self { function, cfg, .. } = *self;
        let Some(home) = self.homes[value].filter(|&home| cfg.in_loop(header, home)) else {
            return Vec::new();
        };
        let Inst { op, args, .. } = &function[value];
        match op {
            Op::Param => {
                let inside = cfg.predecessors[home].iter().filter(|&&it| cfg.in_loop(header, it));
                let edges = inside.flat_map(|&from| function[from].terminator.edges());
                let pairs = (edges.filter(|edge| edge.block == home))
                    .flat_map(|edge| function[home].params.iter().zip(&edge.args));
                pairs.filter(|pair| *pair.0 == value).map(|pair| *pair.1).collect()
            }
            Op::Hold(_) => args.to_vec(),
            Op::Select => {
                // `a == b ? a : b` is `b`.
                let bare = |pair: &[Value]| [0, 1].map(|index| self.without_casts(pair[index]));
                let (test, [yes, no]) = (&function[args[0]], bare(&args[1..]));
                let compares_arms = || [[yes, no], [no, yes]].contains(&bare(&test.args));
                match test.op {
                    Op::Compare(Compare::Eq) if compares_arms() => vec![no],
                    Op::Compare(Compare::Ne) if compares_arms() => vec![yes],
                    _ => vec![yes, no],
                }
            }
            Op::Binary(SMin | SMax | UMin | UMax, _) if extremes => args.to_vec(),
            _ => Vec::new(),
        }
    }
}
