//! Finds an interval for each integer, over all work-items and all iterations.
//!
//! A value is judged where it is used, under the branches that lead there. So in
//!
//! ```text
//! int i = y * 64 + x;  if (x < 64 && y < 32) out[i] = 0;
//! ```
//!
//! the index is under 2048, however large the launch. LLVM's promises that arithmetic does not wrap
//! are not believed, since an overflow is one way to leave a buffer.

use super::flow::Flow;
use super::interval::{Range, negated, swapped};
use crate::llvm::{Block, IntPredicate, Opcode, Value};
use crate::middle::primitives;
use IntPredicate::{LLVMIntSGE, LLVMIntSGT, LLVMIntUGE, LLVMIntUGT};
use sorrel_build::abi::MAX_CPU_GROUP_SIZE;
use sorrel_build::job::Specialisation;
use sorrel_build::metadata::Kernel;
use std::collections::HashMap;

/// How far to look into an expression, and back along the branches.
const DEPTH: u32 = 24;
/// How many values one function's analysis may judge. Past it, nothing more is proved.
const BUDGET: u32 = 400_000;
/// The passes in which a phi grows step by step, before it leaps.
const PATIENCE: u32 = 3;

/// What is known of the launch's sizes.
pub struct Launch {
    local: Option<[u64; 3]>,
    global: Option<[u64; 3]>,
    zero_offset: bool,
    sub_group: Option<u64>,
}

impl Launch {
    pub fn new(facts: Option<&Specialisation>, kernel: Option<&Kernel>) -> Self {
        Self {
            local: facts
                .and_then(|it| it.local_size)
                .or(kernel.and_then(|it| it.required_local_size)),
            global: facts.and_then(|it| it.global_size),
            zero_offset: facts.is_some_and(|it| it.zero_offset),
            sub_group: kernel.map(|it| it.sub_group_size.into()),
        }
    }

    /// A number that the primitive's result stays under.
    fn end(&self, name: &str, dimension: Option<u64>) -> Option<u64> {
        let along = |sizes: Option<[u64; 3]>| sizes?.get(dimension? as usize).copied();
        let items = self
            .local
            .map_or(MAX_CPU_GROUP_SIZE, |sizes| sizes.into_iter().fold(1, u64::saturating_mul));
        match name {
            "local_id" => along(self.local).or(Some(MAX_CPU_GROUP_SIZE)),
            "local_size" | "enqueued_local_size" => Some(items.saturating_add(1)),
            "global_id" => along(self.global).filter(|_| self.zero_offset),
            "group_id" => Some(along(self.global)?.div_ceil(along(self.local)?.max(1))),
            "sub_group_local_id" => self.sub_group,
            "sub_group_id" => Some(items.div_ceil(self.sub_group?)),
            _ => None,
        }
    }
}

/// A list of comparisons that are known to hold: an index into [`Ranges::facts`].
type Context = Option<usize>;

#[derive(Clone, Copy)]
struct Fact {
    left: Value,
    relation: IntPredicate,
    right: Value,
    earlier: Context,
}

pub struct Ranges {
    launch: Launch,
    flow: Flow,
    facts: Vec<Fact>,
    assumptions: HashMap<(Context, Value, bool), Context>,
    /// By block number.
    contexts: Vec<Context>,
    phis: HashMap<Value, Range>,
    judged: HashMap<(Value, Context), Range>,
    budget: u32,
}

impl Ranges {
    pub fn new(function: Value, launch: Launch) -> Self {
        let flow = Flow::new(function);
        let dominators = flow.dominators();
        let mut this = Self {
            launch,
            flow,
            facts: Vec::new(),
            assumptions: HashMap::new(),
            contexts: vec![None],
            phis: HashMap::new(),
            judged: HashMap::new(),
            budget: BUDGET,
        };
        for (block, dominator) in dominators.into_iter().enumerate().skip(1) {
            let context = match this.flow.predecessors[block][..] {
                [only] => this.on_edge(only, block),
                _ => dominator.and_then(|it| this.contexts[it]),
            };
            this.contexts.push(context);
        }
        this.settle_phis();
        this
    }

    pub fn at(&mut self, value: Value, block: Block) -> Range {
        match self.flow.numbers.get(&block) {
            Some(&number) => self.judge(value, self.contexts[number], DEPTH),
            None => Range::full(value),
        }
    }

    fn on_edge(&mut self, from: usize, to: usize) -> Context {
        let (branch, context) = (self.flow.blocks[from].terminator(), self.contexts[from]);
        match (
            branch.is(Opcode::LLVMBr).then(|| branch.condition()).flatten(),
            &self.flow.successors[from][..],
        ) {
            (Some(condition), &[yes, no]) if yes != no => {
                self.assume(context, condition, to == yes)
            }
            _ => context,
        }
    }

    fn assume(&mut self, earlier: Context, condition: Value, truth: bool) -> Context {
        if let Some(&known) = self.assumptions.get(&(earlier, condition, truth)) {
            return known;
        }
        let operand = |index| condition.operand(index);
        let is = |index, truth: bool| operand(index).as_u64() == Some(truth.into());
        let mut both = |first, second| {
            let context = self.assume(earlier, operand(first), truth);
            self.assume(context, operand(second), truth)
        };
        let context = match (condition.opcode(), truth) {
            (Some(Opcode::LLVMAnd), true) | (Some(Opcode::LLVMOr), false) => both(0, 1),
            (Some(Opcode::LLVMSelect), true) if is(2, false) => both(0, 1),
            (Some(Opcode::LLVMSelect), false) if is(1, true) => both(0, 2),
            (Some(Opcode::LLVMXor), _) if is(1, true) => self.assume(earlier, operand(0), !truth),
            (Some(Opcode::LLVMICmp), _)
                if operand(0).ty().is_int() && operand(0).ty().bits() <= 64 =>
            {
                let relation = if truth {
                    condition.int_predicate()
                } else {
                    negated(condition.int_predicate())
                };
                self.facts.push(Fact { left: operand(0), relation, right: operand(1), earlier });
                Some(self.facts.len() - 1)
            }
            _ => earlier,
        };
        self.assumptions.insert((earlier, condition, truth), context);
        context
    }

    /// Each phi starts empty and grows until none changes. Then some passes take back the excess.
    fn settle_phis(&mut self) {
        let instructions = self.flow.blocks.iter().flat_map(|block| block.instructions());
        let is_number =
            |it: &Value| it.is(Opcode::LLVMPHI) && it.ty().is_int() && it.ty().bits() <= 64;
        let phis: Vec<Value> = instructions.filter(is_number).collect();
        self.phis = phis.iter().map(|&phi| (phi, Range::EMPTY)).collect();
        let mut growths: HashMap<Value, u32> = HashMap::new();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &phi in &phis {
                let old = self.phis[&phi];
                let mut new = old.join(self.incoming(phi));
                if new != old {
                    let count = growths.entry(phi).or_default();
                    *count += 1;
                    if *count > PATIENCE {
                        new = old.widened(new, Range::full(phi));
                    }
                    self.phis.insert(phi, new);
                    changed = true;
                }
            }
        }
        for &phi in phis.iter().cycle().take(2 * phis.len()) {
            let narrower = self.incoming(phi);
            if self.budget > 0 {
                self.phis.insert(phi, narrower);
            }
        }
        self.judged.clear();
    }

    fn incoming(&mut self, phi: Value) -> Range {
        self.judged.clear();
        let (mut range, to) = (Range::EMPTY, self.flow.numbers[&phi.block()]);
        for (value, block) in phi.incoming() {
            if let Some(&from) = self.flow.numbers.get(&block) {
                let context = self.on_edge(from, to);
                range = range.join(self.judge(value, context, DEPTH));
            }
        }
        range
    }

    fn judge(&mut self, value: Value, context: Context, depth: u32) -> Range {
        let full = Range::full(value);
        if let Some(number) = value.as_i64() {
            return Range::new(number.into(), number.into());
        } else if let Some(&range) = self.judged.get(&(value, context)) {
            return range;
        } else if depth == 0 || self.budget == 0 {
            return full;
        }
        self.budget -= 1;
        let computed = self.compute(value, context, depth - 1);
        let mut range = computed.filter(|it| it.is_within(full.low, full.high)).unwrap_or(full);
        for fact in self.facts_of(context) {
            let sides = [
                (fact.left, fact.relation, fact.right),
                (fact.right, swapped(fact.relation), fact.left),
            ];
            for (subject, relation, other) in sides {
                if has_same_value(subject, value, range) {
                    range = range.restrict(relation, self.judge(other, fact.earlier, depth - 1));
                }
            }
        }
        self.judged.insert((value, context), range);
        range
    }

    fn facts_of(&self, context: Context) -> Vec<Fact> {
        let fact = |context: Context| context.map(|index| self.facts[index]);
        std::iter::successors(fact(context), |it| fact(it.earlier)).take(DEPTH as usize).collect()
    }

    /// The exact results, which may not fit the value's type.
    fn compute(&mut self, value: Value, context: Context, depth: u32) -> Option<Range> {
        let opcode = value.opcode().filter(|_| value.is_instruction())?;
        let name = value.callee().map(Value::name).unwrap_or_default();
        match opcode {
            Opcode::LLVMPHI => return self.phis.get(&value).copied(),
            Opcode::LLVMSelect => {
                let mut side = |index, truth| {
                    let context = self.assume(context, value.operand(0), truth);
                    self.judge(value.operand(index), context, depth)
                };
                return Some(side(1, true).join(side(2, false)));
            }
            Opcode::LLVMCall if !name.starts_with("llvm.") => {
                let dimension = value.arguments().first().and_then(|it| it.as_u64());
                let end = self.launch.end(&primitives::name(value.callee()?)?, dimension)?;
                return Some(Range::new(0, i128::from(end) - 1));
            }
            _ => {}
        }
        let mut operand = |index: u32| {
            let operand = (index < value.operand_count()).then(|| value.operand(index))?;
            (operand.ty().is_int() && operand.ty().bits() <= 64)
                .then(|| self.judge(operand, context, depth))
        };
        let a = operand(0)?;
        let b = operand(1).unwrap_or(a);
        if a == Range::EMPTY || b == Range::EMPTY {
            return Some(Range::EMPTY);
        }
        let (natural, bits) = (a.low >= 0 && b.low >= 0, value.operand(0).ty().bits());
        let is_shift = b.is_within(0, i128::from(bits) - 1);
        let unsigned = if a.low >= 0 { a } else { Range::new(0, (1 << bits) - 1) };
        Some(match (opcode, name.split('.').nth(1)) {
            (Opcode::LLVMSExt | Opcode::LLVMTrunc, _) => a,
            (Opcode::LLVMZExt, _) => unsigned,
            (Opcode::LLVMAdd, _) => a.corners(b, |a, b| a + b),
            (Opcode::LLVMSub, _) => self.difference(value, a, b, context),
            (Opcode::LLVMMul, _) => a.corners(b, |a, b| a * b),
            (Opcode::LLVMShl, _) if is_shift => a.corners(b, |a, b| a << b),
            (Opcode::LLVMAShr, _) if is_shift => a.corners(b, |a, b| a >> b),
            (Opcode::LLVMLShr, _) if is_shift => unsigned.corners(b, |a, b| a >> b),
            (Opcode::LLVMSDiv, _) if b.low > 0 => a.corners(b, |a, b| a / b),
            (Opcode::LLVMUDiv, _) if b.low > 0 => unsigned.corners(b, |a, b| a / b),
            (Opcode::LLVMURem, _) if b.low > 0 => Range::new(0, unsigned.high.min(b.high - 1)),
            (Opcode::LLVMSRem, _) if b.low > 0 && natural => Range::new(0, a.high.min(b.high - 1)),
            (Opcode::LLVMAnd, _) => {
                Range::new(0, [a, b].iter().filter(|it| it.low >= 0).map(|it| it.high).min()?)
            }
            (Opcode::LLVMOr | Opcode::LLVMXor, _) if natural => {
                let all_ones = (a.high.max(b.high) as u128 + 1).next_power_of_two() as i128 - 1;
                Range::new(0, all_ones.min(a.high + b.high))
            }
            (_, Some("smin")) => a.corners(b, i128::min),
            (_, Some("smax")) => a.corners(b, i128::max),
            (_, Some("umin")) if b.low >= 0 => unsigned.corners(b, i128::min),
            (_, Some("umax")) if natural => a.corners(b, i128::max),
            _ => return None,
        })
    }

    /// Intervals alone cannot tell that `a - b` is not negative under `if (a >= b)`.
    fn difference(&self, value: Value, a: Range, b: Range, context: Context) -> Range {
        let operands = (value.operand(0), value.operand(1));
        let orders = |fact: &Fact| {
            let relation = match fact {
                _ if (fact.left, fact.right) == operands => fact.relation,
                _ if (fact.right, fact.left) == operands => swapped(fact.relation),
                _ => return false,
            };
            matches!(relation, LLVMIntSGE | LLVMIntSGT)
                || matches!(relation, LLVMIntUGE | LLVMIntUGT) && a.low >= 0 && b.low >= 0
        };
        let range = a.corners(b, |a, b| a - b);
        if self.facts_of(context).iter().any(orders) {
            Range::new(range.low.max(0), range.high)
        } else {
            range
        }
    }
}

/// Whether `subject` is `value`, or a cast that changes no number in `range`.
fn has_same_value(subject: Value, value: Value, range: Range) -> bool {
    let keeps = match subject.opcode() {
        _ if subject == value => return true,
        Some(Opcode::LLVMSExt) => true,
        Some(Opcode::LLVMZExt) => range.low >= 0,
        Some(Opcode::LLVMTrunc) => {
            range.is_within(Range::full(subject).low, Range::full(subject).high)
        }
        _ => false,
    };
    keeps && subject.operand(0) == value
}
