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
                yes != no && self.implies_failure(*condition, yes, MAX_CONJUNCTS)
            })
        })
    }

    fn implies_failure(&self, condition: Value, holds: bool, depth: u32) -> bool {
        let Inst { op, args, .. } = &self.function[condition];
        let constant = |index: usize| self.function.constant(args[index]);
        let implies = |index: usize, holds: bool| {
            depth > 0 && self.implies_failure(args[index], holds, depth - 1)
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
            _ => self.on_success(condition) == Some(!holds),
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
            // One that expects a value of its own making waits for somebody to store that.
            Op::Atomic(Atomic::CompareExchange, _) => {
                let expected = function[update].args[1];
                let is_last_seen = |header: Block| {
                    self.origins(expected, header, false).into_iter().all(|origin| {
                        self.is_inside(origin, header) && self.reads_same_address(origin, update)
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
        let is_link = |&read: &Value| {
            let Some(Address { root, terms, .. }) = self.address_read(read) else { return false };
            let [term] = terms[..] else { return false };
            let index = self.without_casts(term.value);
            let is_in_array = |pointer| Address::new(function, pointer, EXACT).root == root;
            let is_earlier_element = |origin: Value| {
                self.is_inside(origin, header)
                    && pointers(origin).into_iter().any(is_in_array)
                    && (origin != index || function[function[origin].args[0]].op == Op::Param)
            };
            compared.contains(&[read, index])
                && self.origins(index, header, true).into_iter().any(is_earlier_element)
        };
        let links: FxHashSet<Value> =
            reads.iter().copied().filter(is_link).flat_map(pointers).collect();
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
        let Self { function, cfg, .. } = *self;
        let (mut seen, mut pending, mut origins) = (FxHashSet::default(), vec![value], Vec::new());
        while let Some(value) = pending.pop().map(|value| self.without_casts(value)) {
            let Inst { op, args, .. } = &function[value];
            match (op, self.homes[value].filter(|&home| cfg.in_loop(header, home))) {
                _ if !seen.insert(value) => {}
                (Op::Param, Some(home)) => {
                    let inside =
                        cfg.predecessors[home].iter().filter(|&&it| cfg.in_loop(header, it));
                    let edges = inside.flat_map(|&from| function[from].terminator.edges());
                    for edge in edges.filter(|edge| edge.block == home) {
                        let pairs = function[home].params.iter().zip(&edge.args);
                        pending.extend(pairs.filter(|pair| *pair.0 == value).map(|pair| pair.1));
                    }
                }
                (Op::Hold(_), Some(_)) => pending.push(args[0]),
                (Op::Select, Some(_)) => pending.extend(&args[1..]),
                (
                    Op::Binary(Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax, _),
                    Some(_),
                ) if extremes => pending.extend(args),
                _ => origins.push(value),
            }
        }
        origins
    }
}
