//! Functions: instructions in an arena, and blocks that list them.
//!
//! Blocks take parameters in place of phis. Passes never free anything: what the entry block
//! cannot reach is simply not part of the function.

use crate::{Op, Type};
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "b");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(u32);
entity_impl!(Var, "var");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "f");

/// A place in the source: a file that the front end numbered, and a line. Line 0 is nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub file: u32,
    pub line: u32,
}

pub type Values = SmallVec<[Value; 4]>;
pub type Functions = PrimaryMap<FunctionId, Function>;

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub args: Values,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub block: Block,
    pub args: Values,
}

impl Edge {
    pub fn new(block: Block, args: &[Value]) -> Self {
        Self { block, args: args.into() }
    }
}

impl From<Block> for Edge {
    fn from(block: Block) -> Self {
        Self::new(block, &[])
    }
}

#[derive(Clone, Debug, Default)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the condition holds. `expect` is its usual value, if it has one.
    Branch {
        condition: Value,
        edges: [Edge; 2],
        expect: Option<bool>,
    },
    /// Jumps once the whole work-group has come here.
    Barrier(Edge),
    Return(Values),
    #[default]
    Unreachable,
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) | Self::Barrier(edge) => std::slice::from_ref(edge),
            Self::Branch { edges, .. } => edges,
            Self::Return(_) | Self::Unreachable => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) | Self::Barrier(edge) => std::slice::from_mut(edge),
            Self::Branch { edges, .. } => edges,
            Self::Return(_) | Self::Unreachable => &mut [],
        }
    }

    pub fn condition(&self) -> Option<Value> {
        match *self {
            Self::Branch { condition, .. } => Some(condition),
            _ => None,
        }
    }

    /// The operands that no edge carries.
    pub fn own_operands(&self) -> &[Value] {
        match self {
            Self::Branch { condition, .. } => std::slice::from_ref(condition),
            Self::Return(values) => values,
            _ => &[],
        }
    }

    pub fn operands(&self) -> impl Iterator<Item = Value> {
        self.own_operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn map_operands(&mut self, mut change: impl FnMut(Value) -> Value) {
        match self {
            Self::Branch { condition, .. } => *condition = change(*condition),
            Self::Return(values) => values.iter_mut().for_each(|value| *value = change(*value)),
            _ => {}
        }
        for value in self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args) {
            *value = change(*value);
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
}

impl BlockData {
    /// The parameters, then the instructions.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.params.iter().chain(&self.insts).copied()
    }

    pub fn ends_in_barrier(&self) -> bool {
        matches!(self.terminator, Terminator::Barrier(_))
    }

    pub fn successors(&self) -> impl Iterator<Item = Block> {
        self.terminator.edges().iter().map(|edge| edge.block)
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub entry: Block,
    pub results: Vec<Type>,
    /// The function is seldom called. This is a hint, which says nothing of what it does.
    pub cold: bool,
    /// The function is the compiler's own report of a fault in a checked run. Its caller can see
    /// nothing of what it reads or writes.
    pub reports_fault: bool,
    pub values: PrimaryMap<Value, Inst>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub vars: PrimaryMap<Var, Type>,
    floating: FxHashMap<(Op, Type), Value>,
}

impl Function {
    pub fn new(name: impl Into<String>) -> Self {
        let mut blocks = PrimaryMap::new();
        Self {
            name: name.into(),
            entry: blocks.push(BlockData::default()),
            results: Vec::new(),
            cold: false,
            reports_fault: false,
            values: PrimaryMap::new(),
            blocks,
            vars: PrimaryMap::new(),
            floating: FxHashMap::default(),
        }
    }

    pub fn params(&self) -> &[Value] {
        &self[self.entry].params
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.create(Op::Param, ty, &[]);
        self[block].params.push(param);
        param
    }

    /// Makes an instruction that is in no block yet.
    pub fn create(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.values.push(Inst { op, ty, args: args.into(), location: Location::default() })
    }

    pub fn append(&mut self, block: Block, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.create(op, ty, args);
        self[block].insts.push(value);
        value
    }

    /// The one value for a constant, a symbol or an undefined value.
    pub fn floating(&mut self, op: Op, ty: Type) -> Value {
        let values = &mut self.values;
        *self.floating.entry((op.clone(), ty)).or_insert_with(|| {
            values.push(Inst { op, ty, args: Values::new(), location: Location::default() })
        })
    }

    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.floating(Op::Const(ty.truncate(value as u64)), ty)
    }

    /// The value of an integer or pointer constant of up to 64 bits, read as signed.
    pub fn constant(&self, value: Value) -> Option<i64> {
        let Inst { op: Op::Const(bits), ty, .. } = self[value] else { return None };
        (!ty.is_float() && ty.bits() <= 64).then(|| ty.signed(bits))
    }

    /// Gives the type `new` to every value, variable and result of type `old`.
    pub fn retype(&mut self, old: Type, new: Type) {
        let types = self.values.values_mut().map(|inst| &mut inst.ty).chain(&mut self.results);
        let types = types.chain(self.vars.values_mut());
        types.filter(|ty| **ty == old).for_each(|ty| *ty = new);
        self.floating.retain(|(_, ty), _| *ty != old);
    }

    /// Puts a new block on an edge, and returns it.
    pub fn split_edge(&mut self, from: Block, index: usize) -> Block {
        let middle = self.add_block();
        let edge = std::mem::replace(&mut self[from].terminator.edges_mut()[index], middle.into());
        self[middle].terminator = Terminator::Jump(edge);
        middle
    }

    /// The reachable blocks in reverse post-order.
    pub fn order(&self) -> Vec<Block> {
        let mut seen = vec![false; self.blocks.len()];
        let mut order = Vec::new();
        let mut stack = vec![(self.entry, self[self.entry].terminator.edges().len())];
        seen[self.entry.0 as usize] = true;
        while let Some((block, left)) = stack.pop() {
            if left == 0 {
                order.push(block);
                continue;
            }
            stack.push((block, left - 1));
            let next = self[block].terminator.edges()[left - 1].block;
            if !std::mem::replace(&mut seen[next.0 as usize], true) {
                stack.push((next, self[next].terminator.edges().len()));
            }
        }
        order.reverse();
        order
    }

    /// The reachable instructions.
    pub fn insts(&self) -> impl Iterator<Item = Value> {
        self.order().into_iter().flat_map(|block| self[block].insts.iter().copied())
    }

    pub fn any_op(&self, test: impl Fn(&Op) -> bool) -> bool {
        self.insts().any(|value| test(&self[value].op))
    }

    pub fn has_barrier(&self) -> bool {
        self.order().into_iter().any(|block| self[block].ends_in_barrier())
    }

    /// Every value that an instruction or the terminator of `block` uses.
    pub fn operands(&self, block: Block) -> impl Iterator<Item = Value> {
        let data = &self[block];
        let args = data.insts.iter().flat_map(|&inst| self[inst].args.iter().copied());
        args.chain(data.terminator.operands())
    }

    pub fn map_operands(&mut self, block: Block, mut change: impl FnMut(Value) -> Value) {
        let data = &mut self.blocks[block];
        for &inst in &data.insts {
            self.values[inst].args.iter_mut().for_each(|arg| *arg = change(*arg));
        }
        data.terminator.map_operands(change);
    }

    /// Replaces uses, following chains of replacements to their end.
    pub fn replace_uses(&mut self, replacements: &FxHashMap<Value, Value>) {
        if !replacements.is_empty() {
            for block in self.order() {
                self.map_operands(block, |value| resolve(replacements, value));
            }
        }
    }
}

pub(crate) fn resolve(replacements: &FxHashMap<Value, Value>, mut value: Value) -> Value {
    while let Some(&next) = replacements.get(&value) {
        value = next;
    }
    value
}

impl Index<Value> for Function {
    type Output = Inst;
    fn index(&self, value: Value) -> &Inst {
        &self.values[value]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.values[value]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Function {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
