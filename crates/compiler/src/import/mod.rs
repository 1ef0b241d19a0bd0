//! Reads a kernel and its helpers from LLVM into our IR.
//!
//! Vectors, structs and arrays fall apart into their scalars, so that `float4` arithmetic is
//! vectorised across work-items like any other.

mod calls;
mod error;
mod instructions;
mod memory;

use crate::llvm::{Block, DataLayout, Opcode, Type, Value, space};
use crate::middle::Kernel;
use error::Result;
pub use error::Unsupported;
use sorrel_ir::{self as ir, Flow, Op, Query};
use sorrel_protocol::metadata::ArgumentKind;
use std::collections::HashMap;

/// The most scalars that one LLVM value may fall into. This only bounds the time for absurd types:
/// OpenCL C's largest vector has 16.
const MAX_SCALARS: u64 = 4096;

pub struct Program {
    pub functions: ir::Functions,
    pub kernel: ir::FunctionId,
    pub origin: Origin,
    pub generic_private: bool,
}

/// What our IR refers to in LLVM's module.
pub struct Origin {
    /// The function behind each of ours. The kernel is the first.
    pub sources: Vec<Value>,
    /// What [`Op::Symbol`] and [`ir::Location`] number.
    pub symbols: Vec<Value>,
    pub files: Vec<String>,
}

impl Origin {
    /// The function that a widened one of this name was made from.
    pub fn source_of(&self, name: &str) -> Value {
        let plain = name.rsplit_once(".x").map(|(plain, _lanes)| plain);
        let helper = self.sources.iter().find(|source| Some(source.name().as_str()) == plain);
        *helper.unwrap_or(&self.sources[0])
    }
}

/// What the functions of one kernel share while they are read.
struct Shared<'a> {
    kernel: &'a Kernel,
    layout: DataLayout,
    /// The functions that have been met, by their id.
    found: Vec<Value>,
    symbols: Vec<Value>,
    files: Vec<String>,
    private_to_generic: bool,
    private_to_integer: bool,
    integer_to_generic: bool,
}

pub fn import(kernel: &Kernel) -> Result<Program> {
    let mut shared = Shared {
        kernel,
        layout: kernel.function.module().layout(),
        found: vec![kernel.function],
        symbols: Vec::new(),
        files: Vec::new(),
        private_to_generic: false,
        private_to_integer: false,
        integer_to_generic: false,
    };
    let mut functions = ir::Functions::new();
    while let Some(&source) = shared.found.get(functions.len()) {
        if source.blocks().any(|block| block.terminator().is(Opcode::LLVMSwitch)) {
            source.run_passes("lower-switch", None);
        }
        let mut function = ir::Function::new(source.name());
        function.cold = source.has_attribute(crate::llvm::AttributeOwner::Function, "cold");
        function.reports_fault = function.name == crate::check::REPORT;
        function.results = scalar_types(source.value_type().return_type())?;
        let b = ir::Builder::new(&mut function);
        Importer { b, shared: &mut shared, values: HashMap::new(), blocks: HashMap::new() }
            .function(source)?;
        ir::passes::promote_vars(&mut function);
        functions.push(function);
    }
    let generic_private =
        shared.private_to_generic || (shared.private_to_integer && shared.integer_to_generic);
    let Shared { found: sources, symbols, files, .. } = shared;
    Ok(Program {
        functions,
        kernel: ir::FunctionId::from_u32(0),
        origin: Origin { sources, symbols, files },
        generic_private,
    })
}

/// The position of `item` in `list`, where it is added if need be.
fn number<T: PartialEq>(list: &mut Vec<T>, item: T) -> u32 {
    let known = list.iter().position(|known| *known == item);
    known.unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    }) as u32
}

/// The types of the members of a vector, an array or a struct.
fn members(ty: Type) -> Result<Option<Vec<Type>>> {
    let count = match ty {
        _ if ty.is_struct() => return Ok(Some(ty.fields())),
        _ if ty.is_vector() => ty.lanes().into(),
        _ if ty.is_array() => ty.array_length(),
        _ => return Ok(None),
    };
    if count > MAX_SCALARS {
        return Err(Unsupported::HugeValue(ty));
    }
    Ok(Some(vec![ty.element(); count as usize]))
}

fn scalar_type(ty: Type) -> Result<ir::Type> {
    match ty {
        _ if ty.is_int() && ty.bits() <= 1024 => Ok(ir::Type::int(ty.bits())),
        _ if ty.is_float() => Ok(ir::Type::float(ty.bits())),
        _ if ty.is_pointer() => Ok(ir::Type::PTR),
        _ => Err(Unsupported::Type(ty)),
    }
}

fn scalar_types(ty: Type) -> Result<Vec<ir::Type>> {
    match members(ty)? {
        Some(members) => {
            Ok(members.into_iter().map(scalar_types).collect::<Result<Vec<_>, _>>()?.concat())
        }
        None if ty.is_void() => Ok(Vec::new()),
        None => Ok(vec![scalar_type(ty)?]),
    }
}

struct Importer<'a, 'k> {
    b: ir::Builder<'a>,
    shared: &'a mut Shared<'k>,
    values: HashMap<Value, ir::Values>,
    blocks: HashMap<Block, ir::Block>,
}

impl<'a> Flow<'a> for Importer<'a, '_> {
    fn builder(&mut self) -> &mut ir::Builder<'a> {
        &mut self.b
    }
}

fn phis(block: Block) -> impl Iterator<Item = Value> {
    block.instructions().take_while(|instruction| instruction.is(Opcode::LLVMPHI))
}

impl Importer<'_, '_> {
    fn function(&mut self, source: Value) -> Result<()> {
        for (index, parameter) in source.parameters().into_iter().enumerate() {
            let scalars = match source == self.shared.kernel.function {
                true => self.argument(index, parameter.ty())?,
                false => self.params(self.b.block, parameter.ty())?,
            };
            self.values.insert(parameter, scalars);
        }
        let order = source.reachable_blocks();
        for &block in &order {
            let ours =
                if block == source.entry() { self.b.block } else { self.b.function.add_block() };
            self.blocks.insert(block, ours);
            for phi in phis(block) {
                let params = self.params(ours, phi.ty())?;
                self.values.insert(phi, params);
            }
        }
        let scope = self.b.scope();
        for block in order {
            self.b.block = self.blocks[&block];
            for instruction in block.instructions().filter(|it| !it.is(Opcode::LLVMPHI)) {
                if let Some((file, line)) = instruction.location() {
                    self.b.location =
                        ir::Location { file: number(&mut self.shared.files, file), line };
                }
                if instruction == block.terminator() {
                    self.terminator(instruction)?;
                } else {
                    let scalars = self.instruction(instruction)?;
                    self.values.insert(instruction, scalars);
                }
            }
            self.b.leave(scope);
        }
        Ok(())
    }

    fn params(&mut self, block: ir::Block, ty: Type) -> Result<ir::Values> {
        Ok(scalar_types(ty)?.into_iter().map(|ty| self.b.function.add_param(block, ty)).collect())
    }

    fn argument(&mut self, index: usize, ty: Type) -> Result<ir::Values> {
        let argument = &self.shared.kernel.metadata.arguments[index];
        if argument.kind == ArgumentKind::Local {
            let offset = self.b.emit(Op::Argument(argument.offset), ir::Type::I64, &[]);
            let memory = self.b.query(Query::LocalMemory, 0);
            return Ok([self.b.index(memory, offset, 1)][..].into());
        }
        if argument.kind == ArgumentKind::Value && ty.is_pointer() {
            let block = self.b.query(Query::Arguments, 0);
            return Ok([self.b.offset(block, argument.offset.into())][..].into());
        }
        let scalars = self.placed_scalars(ty)?.into_iter();
        let field = |(offset, ty): (u64, ir::Type)| {
            // No launch checks a pointer inside a struct, so it must not pass for a buffer.
            let is_unchecked = ty.is_ptr() && argument.kind == ArgumentKind::Value;
            let read = if is_unchecked { ir::Type::I64 } else { ty };
            let value = self.b.emit(Op::Argument(argument.offset + offset as u32), read, &[]);
            self.b.reinterpret(value, ty)
        };
        Ok(scalars.map(field).collect())
    }

    fn terminator(&mut self, terminator: Value) -> Result<()> {
        let mut edges = Vec::new();
        for next in terminator.successors() {
            let mut args = ir::Values::new();
            for phi in phis(next) {
                let incoming =
                    phi.incoming().into_iter().find(|&(_, from)| from == terminator.block());
                args.extend(self.scalars(incoming.ok_or(Unsupported::Instruction(phi))?.0)?);
            }
            edges.push(ir::Edge { block: self.blocks[&next], args });
        }
        match (terminator.opcode(), &edges[..]) {
            (Some(Opcode::LLVMBr), [edge]) => self.b.jump(edge.clone()),
            (Some(Opcode::LLVMBr), [yes, no]) => {
                let condition = self
                    .scalar(terminator.condition().ok_or(Unsupported::Instruction(terminator))?)?;
                self.b.branch_to(condition, [yes.clone(), no.clone()], expectation(terminator));
            }
            (Some(Opcode::LLVMRet), _) => {
                let results =
                    terminator.operands().next().map(|result| self.scalars(result)).transpose()?;
                self.b.terminate(ir::Terminator::Return(results.unwrap_or_default()));
            }
            (Some(Opcode::LLVMUnreachable), _) => {}
            _ => return Err(Unsupported::Instruction(terminator)),
        }
        Ok(())
    }

    fn scalar(&mut self, value: Value) -> Result<ir::Value> {
        match self.scalars(value)?[..] {
            [scalar] => Ok(scalar),
            _ => Err(Unsupported::NotScalar(value)),
        }
    }

    fn scalars(&mut self, value: Value) -> Result<ir::Values> {
        if let Some(known) = self.values.get(&value) {
            return Ok(known.clone());
        }
        if value.is_expression() {
            return self.instruction(value);
        }
        if let Some(members) = members(value.ty())? {
            let mut scalars = ir::Values::new();
            for index in 0..members.len() as u32 {
                scalars.extend(
                    self.scalars(value.element(index).ok_or(Unsupported::Constant(value))?)?,
                );
            }
            return Ok(scalars);
        }
        Ok([self.constant(value)?][..].into())
    }

    fn constant(&mut self, value: Value) -> Result<ir::Value> {
        let ty = scalar_type(value.ty())?;
        let op = if value.is_undef() {
            Op::Undef
        } else if value.is_variable() && value.ty().address_space() == space::LOCAL {
            let placed = self.shared.kernel.locals.iter().find(|(variable, _)| *variable == value);
            let memory = self.b.query(Query::LocalMemory, 0);
            return Ok(self.b.offset(memory, placed.ok_or(Unsupported::Constant(value))?.1 as i64));
        } else if value.is_variable() && value.ty().address_space() != space::PRIVATE {
            Op::Symbol(number(&mut self.shared.symbols, value))
        } else if value.is_constant() && value.is_zero() {
            Op::Const(0)
        } else if let Some(words) = (ty.bits() > 64).then(|| value.as_words()).flatten() {
            let limbs: Vec<_> = words.into_iter().map(|word| self.b.i64(word as i64)).collect();
            return Ok(self.b.join_bits(&limbs, ty));
        } else {
            Op::Const(value.as_bits().ok_or(Unsupported::Constant(value))?)
        };
        Ok(self.b.function.floating(op, ty))
    }
}

/// The way that a branch nearly always goes, if its weights say so.
fn expectation(branch: Value) -> Option<bool> {
    let weights: Vec<u64> =
        branch.metadata("prof")?.items().into_iter().filter_map(Value::as_u64).collect();
    let [yes, no] = weights[..] else { return None };
    (yes.max(no) >= 16 * yes.min(no)).then_some(yes > no)
}
