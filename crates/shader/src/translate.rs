//! Copies a function's body, changing it on the way. Inlining and every lowering are written on this.
//!
//! An instruction may become any number of values, and may add control flow. Blocks that follow each
//! other without a branch become one.

use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};
use sorrel_ir::{Block, Builder, Edge, Function, Inst, Op, Terminator, Type, Value, Values, Var};

pub type Types = SmallVec<[Type; 2]>;

/// One instruction or constant of the source.
pub struct Step<'a> {
    pub source: &'a Function,
    pub value: Value,
    pub inst: &'a Inst,
    /// What each operand has become.
    pub args: &'a [Values],
}

impl Step<'_> {
    /// The operands, in a row.
    pub fn operands(&self) -> Values {
        self.args.iter().flatten().copied().collect()
    }

    /// The type that an operand has in the source.
    pub fn source_type(&self, index: usize) -> Type {
        self.source[self.inst.args[index]].ty
    }

    /// The instruction as it is, with this type.
    pub fn copy_as(&self, b: &mut Builder, ty: Type) -> Value {
        b.emit(self.inst.op.clone(), ty, &self.operands())
    }

    pub fn copy(&self, b: &mut Builder) -> Value {
        self.copy_as(b, self.inst.ty)
    }
}

pub fn same_type(ty: Type) -> Types {
    smallvec![ty]
}

/// A copy in which whatever `lower` builds takes an instruction's place.
pub fn expand(
    source: &Function,
    mut lower: impl FnMut(&mut Builder, &Step) -> Option<Value>,
) -> Function {
    translate(source, &same_type, |b, step| {
        smallvec![lower(b, step).unwrap_or_else(|| step.copy(b))]
    })
}

/// A copy in which each value becomes values of the types that `types` gives for its own.
pub fn translate(
    source: &Function,
    types: &dyn Fn(Type) -> Types,
    mut lower: impl FnMut(&mut Builder, &Step) -> Values,
) -> Function {
    let (mut function, params) = with_signature(source, types);
    let mut b = Builder::new(&mut function);
    let results = copy_body(&mut b, source, &params, types, &mut lower);
    b.terminate(Terminator::Return(results));
    function
}

/// An empty function that takes and gives what `source` does, and its parameters.
pub fn with_signature(source: &Function, types: &dyn Fn(Type) -> Types) -> (Function, Vec<Values>) {
    let mut function = Function::new(&source.name);
    function.results = source.results.iter().flat_map(|&ty| types(ty)).collect();
    let entry = function.entry;
    let add = |&param: &Value| add_params(&mut function, entry, types(source[param].ty));
    let params = source.params().iter().map(add).collect();
    (function, params)
}

fn add_params(function: &mut Function, block: Block, types: Types) -> Values {
    types.into_iter().map(|ty| function.add_param(block, ty)).collect()
}

/// Appends the body of `source`, and leaves the builder where it returns. Gives its results.
pub fn copy_body(
    b: &mut Builder,
    source: &Function,
    params: &[Values],
    types: &dyn Fn(Type) -> Types,
    lower: &mut dyn FnMut(&mut Builder, &Step) -> Values,
) -> Values {
    let order = source.order();
    let mut copier = Copier {
        source,
        types,
        lower,
        values: SecondaryMap::new(),
        blocks: SecondaryMap::new(),
        entries: SecondaryMap::new(),
        vars: SecondaryMap::new(),
    };
    for next in order.iter().flat_map(|&block| source[block].successors()) {
        copier.entries[next] += 1;
    }
    copier.continue_in(b, source.entry, params);
    let (scope, mut returns) = (b.scope(), Vec::new());
    for block in order {
        b.block = copier.blocks[block].expect("an earlier block leads to this one");
        for &value in &source[block].insts {
            b.location = source[value].location;
            copier.values[value] = copier.instruction(b, value);
        }
        match &source[block].terminator {
            Terminator::Return(results) => {
                let results = copier.operands(b, results).into_iter().flatten().collect();
                returns.push((b.block, results));
            }
            other => copier.terminator(b, other),
        }
        b.leave(scope);
    }
    join_returns(b, returns, source.results.iter().flat_map(|&ty| types(ty)).collect())
}

fn join_returns(b: &mut Builder, mut returns: Vec<(Block, Values)>, types: Types) -> Values {
    if let [(block, results)] = &mut returns[..] {
        b.block = *block;
        return std::mem::take(results);
    }
    b.block = b.function.add_block();
    for (block, args) in returns {
        b.function[block].terminator = Terminator::Jump(Edge { block: b.block, args });
    }
    add_params(b.function, b.block, types)
}

struct Copier<'a> {
    source: &'a Function,
    types: &'a dyn Fn(Type) -> Types,
    lower: &'a mut dyn FnMut(&mut Builder, &Step) -> Values,
    values: SecondaryMap<Value, Values>,
    /// Where the copy of each block starts.
    blocks: SecondaryMap<Block, Option<Block>>,
    /// How many edges lead to each block.
    entries: SecondaryMap<Block, u32>,
    vars: SecondaryMap<Var, SmallVec<[Var; 2]>>,
}

impl Copier<'_> {
    fn operands(&mut self, b: &mut Builder, values: &[Value]) -> SmallVec<[Values; 3]> {
        let operand = |&value: &Value| match self.source[value].op.is_floating() {
            true => self.instruction(b, value),
            false => self.values[value].clone(),
        };
        values.iter().map(operand).collect()
    }

    fn instruction(&mut self, b: &mut Builder, value: Value) -> Values {
        let inst = &self.source[value];
        let args = self.operands(b, &inst.args);
        match inst.op {
            Op::Get(var) => self.vars(b, var).into_iter().map(|var| b.get(var)).collect(),
            Op::Set(var) => {
                let vars = self.vars(b, var);
                vars.into_iter().zip(&args[0]).for_each(|(var, &value)| b.set(var, value));
                Values::new()
            }
            _ => (self.lower)(b, &Step { source: self.source, value, inst, args: &args }),
        }
    }

    fn vars(&mut self, b: &mut Builder, var: Var) -> SmallVec<[Var; 2]> {
        if self.vars[var].is_empty() {
            let types = (self.types)(self.source.vars[var]);
            self.vars[var] = types.into_iter().map(|ty| b.var(ty)).collect();
        }
        self.vars[var].clone()
    }

    /// Has the copy of `block` go on where the builder is.
    fn continue_in(&mut self, b: &Builder, block: Block, args: &[Values]) {
        self.blocks[block] = Some(b.block);
        for (&param, values) in self.source[block].params.iter().zip(args) {
            self.values[param] = values.clone();
        }
    }

    fn edge(&mut self, b: &mut Builder, edge: &Edge) -> Edge {
        let args = self.operands(b, &edge.args).into_iter().flatten().collect();
        let block = *self.blocks[edge.block].get_or_insert_with(|| {
            let block = b.function.add_block();
            for &param in &self.source[edge.block].params {
                self.values[param] =
                    add_params(b.function, block, (self.types)(self.source[param].ty));
            }
            block
        });
        Edge { block, args }
    }

    fn terminator(&mut self, b: &mut Builder, terminator: &Terminator) {
        match terminator {
            Terminator::Jump(edge) if self.entries[edge.block] == 1 => {
                let args = self.operands(b, &edge.args);
                self.continue_in(b, edge.block, &args);
            }
            Terminator::Jump(edge) => {
                let edge = self.edge(b, edge);
                b.jump(edge);
            }
            Terminator::Barrier(edge) => {
                let edge = self.edge(b, edge);
                b.terminate(Terminator::Barrier(edge));
            }
            Terminator::Branch { condition, edges, expect } => {
                let condition = self.operands(b, &[*condition])[0][0];
                let edges = edges.each_ref().map(|edge| self.edge(b, edge));
                b.branch_to(condition, edges, *expect);
            }
            Terminator::Return(_) | Terminator::Unreachable => {}
        }
    }
}
