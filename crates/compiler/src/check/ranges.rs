//! Writes the [`Equations`] for a function's integers.
//!
//! A value is evaluated where it is used, under the branches that lead there. So in
//!
//! ```text
//! int i = y * 64 + x;  if (x < 64 && y < 32) out[i] = 0;
//! ```
//!
//! the index is under 2048, however large the launch. LLVM's promises that arithmetic does not wrap
//! are not believed, since an overflow is one way to leave a buffer.

use crate::llvm::{Block, IntPredicate, Opcode, Value};
use crate::middle::flow::Flow;
use crate::middle::primitives::Primitive;
use sorrel_protocol::ranges::{Equations, Input, Node, Operation, Range, Relation, Term};
use std::collections::HashMap;

// These two only bound the build's time. What they leave unproved keeps its test in the code.

/// How far to look into an expression, and back along the branches.
const DEPTH: u32 = 24;
/// How many equations one function may have. Past it, nothing more is proved.
const BUDGET: usize = 100_000;

/// A list of comparisons that are known to hold: an index into [`Ranges::facts`].
type Context = Option<usize>;

#[derive(Clone, Copy)]
struct Fact {
    left: Value,
    relation: Relation,
    right: Value,
    earlier: Context,
}

pub struct Ranges<'a> {
    pub equations: Equations,
    inputs: &'a HashMap<Value, Input>,
    flow: Flow,
    facts: Vec<Fact>,
    assumptions: HashMap<(Context, Value, bool), Context>,
    /// By block number.
    contexts: Vec<Context>,
    phis: HashMap<Value, Node>,
    evaluated: HashMap<(Value, Context), Node>,
}

impl<'a> Ranges<'a> {
    /// `inputs` are the values that a launch settles, apart from ids and sizes.
    pub fn new(function: Value, inputs: &'a HashMap<Value, Input>) -> Self {
        let flow = Flow::new(function);
        let dominators = flow.dominators();
        let mut this = Self {
            equations: Equations::default(),
            inputs,
            flow,
            facts: Vec::new(),
            assumptions: HashMap::new(),
            contexts: vec![None],
            phis: HashMap::new(),
            evaluated: HashMap::new(),
        };
        for (block, dominator) in dominators.iter().enumerate().skip(1) {
            // An edge back into a loop keeps what held on entering it.
            let is_entry = |&from: &usize| {
                let above = std::iter::successors(Some(from), |&it| dominators[it]);
                above.take_while(|&it| it >= block).all(|it| it != block)
            };
            let entries: Vec<usize> =
                this.flow.predecessors[block].iter().copied().filter(is_entry).collect();
            let context = match entries[..] {
                [only] => this.on_edge(only, block),
                _ => dominator.and_then(|it| this.contexts[it]),
            };
            this.contexts.push(context);
        }
        this.add_phis();
        this
    }

    pub fn at(&mut self, value: Value, block: Block) -> Node {
        match self.flow.numbers.get(&block) {
            Some(&number) => self.evaluate(value, self.contexts[number], DEPTH),
            None => self.add(None, value),
        }
    }

    /// With no term, the value may be anything.
    fn add(&mut self, term: Option<Term>, value: Value) -> Node {
        let bits = value.ty().bits().min(64);
        self.equations.add(term.unwrap_or(Term::Fixed(Range::full(bits))), bits)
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
            (Some(Opcode::LLVMICmp), _) if is_number(operand(0)) => {
                let relation = relation(condition.int_predicate());
                let relation = if truth { relation } else { relation.negated() };
                self.facts.push(Fact { left: operand(0), relation, right: operand(1), earlier });
                Some(self.facts.len() - 1)
            }
            _ => earlier,
        };
        self.assumptions.insert((earlier, condition, truth), context);
        context
    }

    /// In the order of the blocks, so that only an edge back names a later node.
    fn add_phis(&mut self) {
        let instructions = self.flow.blocks.iter().flat_map(|block| block.instructions());
        let phis: Vec<Value> =
            instructions.filter(|it| it.is(Opcode::LLVMPHI) && is_number(*it)).collect();
        let mut loops = Vec::new();
        for phi in phis {
            let to = self.flow.numbers[&phi.block()];
            let mut node = self.incoming(phi, |from| from < to);
            if self.flow.predecessors[to].iter().any(|&from| from >= to) {
                let first = node;
                node = self.add(None, phi);
                loops.push((phi, to, first, node));
            }
            self.phis.insert(phi, node);
        }
        for (phi, to, first, node) in loops {
            let again = self.incoming(phi, |from| from >= to);
            self.equations.nodes[node as usize].0 = Term::Loop { first, again };
        }
    }

    /// What a phi takes from the blocks that are `wanted`.
    fn incoming(&mut self, phi: Value, wanted: impl Fn(usize) -> bool) -> Node {
        let (mut all, to) = (None, self.flow.numbers[&phi.block()]);
        for (value, block) in phi.incoming() {
            if let Some(from) = self.flow.numbers.get(&block).copied().filter(|&it| wanted(it)) {
                let context = self.on_edge(from, to);
                let one = self.evaluate(value, context, DEPTH);
                all = Some(all.map_or(one, |all| self.add(Some(Term::Either(all, one)), phi)));
            }
        }
        all.unwrap_or_else(|| self.add(None, phi))
    }

    fn evaluate(&mut self, value: Value, context: Context, depth: u32) -> Node {
        if let Some(number) = value.as_i64() {
            return self.add(Some(Term::Fixed(Range::only(number))), value);
        } else if let Some(&node) = self.evaluated.get(&(value, context)) {
            return node;
        } else if depth == 0 || self.equations.nodes.len() > BUDGET {
            return self.add(None, value);
        }
        let mut node = self.phis.get(&value).copied().unwrap_or_else(|| {
            let term = self.term(value, context, depth - 1);
            self.add(term, value)
        });
        for fact in self.facts_of(context) {
            let sides = [
                (fact.left, fact.relation, fact.right),
                (fact.right, fact.relation.swapped(), fact.left),
            ];
            for (subject, relation, other) in sides {
                if let Some(within) = where_equal(subject, value) {
                    let other = self.evaluate(other, fact.earlier, depth - 1);
                    let term = Term::Restrict { value: node, relation, other, within };
                    node = self.add(Some(term), value);
                }
            }
        }
        self.evaluated.insert((value, context), node);
        node
    }

    fn facts_of(&self, context: Context) -> Vec<Fact> {
        let fact = |context: Context| context.map(|index| self.facts[index]);
        std::iter::successors(fact(context), |it| fact(it.earlier)).take(DEPTH as usize).collect()
    }

    fn term(&mut self, value: Value, context: Context, depth: u32) -> Option<Term> {
        if let Some(input) = self.inputs.get(&value).copied().or_else(|| query(value)) {
            return Some(Term::Input(input));
        }
        let opcode = value.opcode().filter(|_| value.is_instruction())?;
        let signed = matches!(opcode, Opcode::LLVMAShr | Opcode::LLVMSDiv | Opcode::LLVMSRem);
        let operation = match opcode {
            Opcode::LLVMSelect => {
                let [yes, no] = [(1, true), (2, false)].map(|(index, truth)| {
                    let context = self.assume(context, value.operand(0), truth);
                    self.evaluate(value.operand(index), context, depth)
                });
                return Some(Term::Either(yes, no));
            }
            Opcode::LLVMSExt | Opcode::LLVMTrunc => Operation::Resize,
            Opcode::LLVMZExt => Operation::ZeroExtend,
            Opcode::LLVMAdd => Operation::Add,
            Opcode::LLVMSub => self.subtraction(value, context),
            Opcode::LLVMMul => Operation::Multiply,
            Opcode::LLVMShl => Operation::ShiftLeft,
            Opcode::LLVMAShr | Opcode::LLVMLShr => Operation::ShiftRight { signed },
            Opcode::LLVMSDiv | Opcode::LLVMUDiv => Operation::Divide { signed },
            Opcode::LLVMSRem | Opcode::LLVMURem => Operation::Remainder { signed },
            Opcode::LLVMAnd => Operation::And,
            Opcode::LLVMOr | Opcode::LLVMXor => Operation::Or,
            _ => match value.callee()?.name().strip_prefix("llvm.")?.split('.').next()? {
                name @ ("smin" | "umin") => Operation::Min { signed: name == "smin" },
                name @ ("smax" | "umax") => Operation::Max { signed: name == "smax" },
                _ => return None,
            },
        };
        let operands = [0, u32::from(value.operand_count() > 1)].map(|index| value.operand(index));
        let [a, b] = is_number(operands[0])
            .then(|| operands.map(|operand| self.evaluate(operand, context, depth)))?;
        Some(Term::Apply(operation, a, b))
    }

    fn subtraction(&self, value: Value, context: Context) -> Operation {
        let operands = (value.operand(0), value.operand(1));
        let ordered = self.facts_of(context).into_iter().find_map(|fact| {
            let relation = match fact {
                _ if (fact.left, fact.right) == operands => fact.relation,
                _ if (fact.right, fact.left) == operands => fact.relation.swapped(),
                _ => return None,
            };
            let Relation::Above { signed, .. } = relation else { return None };
            Some(Operation::SubtractLesser { signed })
        });
        ordered.unwrap_or(Operation::Subtract)
    }
}

fn is_number(value: Value) -> bool {
    value.ty().is_int() && value.ty().bits() <= 64
}

fn relation(predicate: IntPredicate) -> Relation {
    use IntPredicate::{
        LLVMIntEQ, LLVMIntNE, LLVMIntSGE, LLVMIntSGT, LLVMIntSLE, LLVMIntSLT, LLVMIntUGE,
        LLVMIntUGT, LLVMIntULE, LLVMIntULT,
    };
    let signed = matches!(predicate, LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE);
    let strict = matches!(predicate, LLVMIntSLT | LLVMIntULT | LLVMIntSGT | LLVMIntUGT);
    match predicate {
        LLVMIntEQ => Relation::Equal,
        LLVMIntNE => Relation::Unequal,
        LLVMIntSLT | LLVMIntSLE | LLVMIntULT | LLVMIntULE => Relation::Below { signed, strict },
        LLVMIntSGT | LLVMIntSGE | LLVMIntUGT | LLVMIntUGE => Relation::Above { signed, strict },
    }
}

/// The id or size that a call asks for.
fn query(call: Value) -> Option<Input> {
    let along = match Primitive::called_by(call)? {
        Primitive::SubGroupId => return Some(Input::SubGroupId),
        Primitive::SubGroupLocalId => return Some(Input::SubGroupLocalId),
        Primitive::GlobalId => Input::GlobalId,
        Primitive::GlobalSize => Input::GlobalSize,
        Primitive::GlobalOffset => Input::GlobalOffset,
        Primitive::LocalId => Input::LocalId,
        Primitive::LocalSize => Input::LocalSize,
        Primitive::EnqueuedLocalSize => Input::EnqueuedLocalSize,
        Primitive::GroupId => Input::GroupId,
        Primitive::GroupCount => Input::GroupCount,
        _ => return None,
    };
    Some(along(call.operand(0).as_u64()? as u32))
}

/// The numbers for which `subject` equals `value`, if it is that value or a cast of it.
fn where_equal(subject: Value, value: Value) -> Option<Range> {
    let all = Range::full(64);
    let within = match subject.opcode() {
        _ if subject == value => return Some(all),
        Some(Opcode::LLVMSExt) => all,
        Some(Opcode::LLVMZExt) => Range::new(0, all.high),
        Some(Opcode::LLVMTrunc) => Range::full(subject.ty().bits()),
        _ => return None,
    };
    (subject.operand(0) == value).then_some(within)
}
