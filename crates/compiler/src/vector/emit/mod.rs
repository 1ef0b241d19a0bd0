//! Writes widened functions as LLVM IR.

mod instructions;

use super::Request;
use crate::import::Origin;
use crate::llvm::{AttributeOwner, Block, Builder, Context, Module, Type, Value};
use llvm_sys::LLVMCallConv;
use sorrel_ir::{self as ir, Op, Terminator};
use sorrel_protocol::target::SimdLevel;
use std::collections::HashMap;

/// The entry's parameters for local memory and for scratch, which nothing else points into.
const OWN_MEMORY: [u32; 2] = [3, 4];

/// Adds the entry, under the name `symbol`, and its helpers to `module`. Returns them all.
pub fn emit(
    module: Module,
    lowered: &ir::Lowered,
    symbol: &str,
    origin: &Origin,
    request: &Request,
) -> Vec<Value> {
    let mut functions = Vec::new();
    for helper in lowered.helpers.values() {
        let function = declare(module, &helper.name, helper);
        function.internalise();
        function.set_convention(LLVMCallConv::LLVMFastCallConv);
        function
            .add_attribute(AttributeOwner::Function, if helper.cold { "cold" } else { "noinline" });
        functions.push(function);
    }
    let entry = declare(module, symbol, &lowered.entry);
    OWN_MEMORY
        .into_iter()
        .for_each(|index| entry.add_attribute(AttributeOwner::Parameter(index), "noalias"));
    functions.push(entry);
    for (source, &function) in lowered.helpers.values().chain([&lowered.entry]).zip(&functions) {
        if request.options.debug {
            function.describe_like(origin.source_of(&source.name));
        }
        let (context, level) = (module.context(), request.target.level);
        let values = vec![None; source.values.len()];
        let (b, vars, blocks) = (Builder::new(context), HashMap::new(), HashMap::new());
        Emitter { b, context, source, functions: &functions, origin, level, values, vars, blocks }
            .function(function);
    }
    functions
}

fn llvm_type(context: Context, ty: ir::Type) -> Type {
    let scalar = match ty.scalar {
        ir::Scalar::Void => context.void(),
        ir::Scalar::Int(bits) => context.int(bits.into()),
        ir::Scalar::Float(bits) => context.float(bits.into()),
        ir::Scalar::Ptr => context.pointer(0),
    };
    if ty.is_vector() { scalar.vector(ty.lanes.into()) } else { scalar }
}

fn declare(module: Module, name: &str, function: &ir::Function) -> Value {
    let context = module.context();
    let results: Vec<Type> = function.results.iter().map(|&ty| llvm_type(context, ty)).collect();
    let params: Vec<Type> =
        function.params().iter().map(|&param| llvm_type(context, function[param].ty)).collect();
    let result = if results.is_empty() { context.void() } else { context.structure(&results) };
    module.add_function(name, result.function(&params))
}

struct Emitter<'a> {
    b: Builder,
    context: Context,
    source: &'a ir::Function,
    /// The helpers, by their id.
    functions: &'a [Value],
    origin: &'a Origin,
    level: SimdLevel,
    values: Vec<Option<Value>>,
    vars: HashMap<ir::Var, Value>,
    blocks: HashMap<ir::Block, Block>,
}

impl Emitter<'_> {
    fn ty(&self, ty: ir::Type) -> Type {
        llvm_type(self.context, ty)
    }

    fn function(&mut self, function: Value) {
        let (source, order) = (self.source, self.source.order());
        for &block in &order {
            self.blocks.insert(block, function.append_block());
            self.b.move_to_end(self.blocks[&block]);
            let given = function.parameters();
            for (index, &param) in source[block].params.iter().enumerate() {
                let value = if block == source.entry {
                    given[index]
                } else {
                    self.b.phi(self.ty(source[param].ty))
                };
                self.values[param.as_u32() as usize] = Some(value);
            }
        }
        self.b.move_to_end(self.blocks[&source.entry]);
        for inst in source.insts() {
            if let Op::Get(var) = source[inst].op {
                let ty = self.ty(source.vars[var]);
                self.vars.entry(var).or_insert_with(|| self.b.alloca(ty, 64));
            }
        }
        for block in order {
            self.b.move_to_end(self.blocks[&block]);
            for &inst in &source[block].insts {
                let ir::Location { file, line } = source[inst].location;
                let file = self.origin.files.get(file as usize);
                self.b.set_line(file.map_or("", String::as_str), line);
                self.values[inst.as_u32() as usize] = Some(self.instruction(&source[inst]));
            }
            self.terminator(&source[block].terminator, function);
        }
    }

    fn terminator(&self, terminator: &Terminator, function: Value) {
        for edge in terminator.edges() {
            for (&param, &arg) in self.source[edge.block].params.iter().zip(&edge.args) {
                self.value(param).add_incoming(self.value(arg), self.b.block());
            }
        }
        match terminator {
            Terminator::Jump(edge) => _ = self.b.jump(self.blocks[&edge.block]),
            Terminator::Branch { condition, edges: [yes, no], expect } => {
                let branch = self.b.branch(
                    self.value(*condition),
                    self.blocks[&yes.block],
                    self.blocks[&no.block],
                );
                if let Some(usual) = *expect {
                    let [yes, no] =
                        [usual, !usual].map(|often| self.context.i32(if often { 200 } else { 1 }));
                    let weights = [self.context.metadata_text("branch_weights"), yes, no];
                    branch.set_metadata("prof", self.context.metadata_node(&weights));
                }
            }
            Terminator::Return(values) if values.is_empty() => _ = self.b.ret(None),
            Terminator::Return(values) => {
                let empty = function.value_type().return_type().poison();
                let insert =
                    |all, (index, &value)| self.b.insert_value(all, self.value(value), index);
                self.b.ret(Some((0..).zip(values).fold(empty, insert)));
            }
            Terminator::Barrier(_) | Terminator::Unreachable => _ = self.b.unreachable(),
        }
    }

    fn value(&self, value: ir::Value) -> Value {
        if let Some(known) = self.values[value.as_u32() as usize] {
            return known;
        }
        let ir::Inst { op, ty, .. } = &self.source[value];
        let lane = |bits: u64| {
            self.b.coerce(self.ty(ty.element().as_int()).constant(bits), self.ty(ty.element()))
        };
        match *op {
            Op::Const(bits) if ty.is_vector() => Value::vector(&vec![lane(bits); ty.lanes.into()]),
            Op::Const(bits) => lane(bits),
            Op::Table(ref table) => {
                Value::vector(&table.iter().map(|&bits| lane(bits)).collect::<Vec<_>>())
            }
            Op::Symbol(number) => self.b.coerce(self.origin.symbols[number as usize], self.ty(*ty)),
            _ => self.ty(*ty).undef(),
        }
    }
}
