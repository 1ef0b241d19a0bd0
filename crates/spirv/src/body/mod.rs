//! Translates a function's body. Each submodule handles one family of instructions.

mod arithmetic;
mod atomics;
mod bits;
mod blocks;
mod calls;
mod composite;
mod convert;
mod enqueue;
mod groups;
mod images;
mod intrinsics;
mod matrices;
pub mod memory;
mod opencl_std;
mod pipes;
mod work_item;

use crate::constants::Deferred;
use crate::error::{Result, bail, ensure, error};
use crate::metadata::{Line, Subprogram};
use crate::module::{InstructionSet, Module};
use crate::parse::{Id, Instruction};
use crate::symbols::Function;
use crate::types::Type;
use crate::value::Value;
use rspirv::spirv::{FunctionControl, Op};
use std::collections::{HashMap, HashSet};
use std::fmt::{Arguments, Write};

/// How deep constants that a function must compute may build on each other.
const MAX_DEFERRED_DEPTH: u32 = 64;

/// Writes an instruction that has a result: `emit!(body, ty, "add {a}, 1")`.
macro_rules! emit {
    ($body:expr, $ty:expr, $($format:tt)*) => { $body.assign($ty, format_args!($($format)*)) };
}
pub(crate) use emit;

/// What a family makes of an instruction: `None` if it is another family's.
type Handled = Result<Option<Value>>;

pub struct Body<'m, 'a> {
    module: &'m mut Module<'a>,
    values: HashMap<Id, Value>,
    /// The pointers that derive from a `Volatile` variable or parameter.
    volatile: HashSet<Id>,
    /// The entry block: variables, and the module's deferred values.
    prologue: String,
    code: String,
    /// Above zero while code goes to the prologue.
    prologue_depth: u32,
    temporaries: u32,
    /// The name and result id of the instruction at hand.
    origin: (&'static str, Id),
    subprogram: Option<Subprogram>,
    /// The attachment that gives the current line, with its leading comma.
    location: String,
}

pub fn define(module: &mut Module, instructions: &[Instruction]) -> Result<()> {
    let head = &instructions[0];
    let function = module.functions[&head.id].clone();
    let Some(start) = instructions.iter().position(|each| each.op == Op::Label) else {
        return Ok(());
    };
    // LLVM wants either all functions that call each other in the line tables, or none.
    let fallback = module.first_line.map(|line| Line { line: 0, column: 0, ..line });
    let line = instructions.iter().find_map(|each| module.line(each)).or(fallback);
    module.function_lines.extend(line.map(|line| (head.id, line)));
    let subprogram = line.map(|line| module.metadata.subprogram(&function.name, line));

    let parameters = function.parameters.iter();
    let mut body = Body {
        module,
        values: parameters
            .map(|each| (each.id, Value::new(each.ty.clone(), &format!("%v{}", each.id))))
            .collect(),
        volatile: HashSet::new(),
        prologue: String::new(),
        code: String::new(),
        prologue_depth: 0,
        temporaries: 0,
        origin: (head.name, head.id),
        subprogram,
        location: String::new(),
    };
    let blocks = body.blocks(&instructions[start..], &function.result)?;

    // `DontInline` is a hint, and every function of a module from an unoptimised build has it.
    let inline =
        if head.word(0)? & FunctionControl::INLINE.bits() != 0 { " alwaysinline" } else { "" };
    let debug = subprogram.map_or(String::new(), |subprogram| format!(" !dbg {}", subprogram.node));
    let Function { symbol, linkage, result, result_attributes, .. } = &*function;
    let text = format!(
        "define {linkage}spir_func {result_attributes}{result} {symbol}({}) #0{inline}{debug} {{ ; OpFunction %{}\n\
         entry:\n{}  br label %b{}\n{blocks}}}\n",
        function.parameter_list(),
        head.id,
        body.prologue,
        instructions[start].id,
    );
    module.text += &text;
    Ok(())
}

impl Body<'_, '_> {
    fn translate(&mut self, instruction: &Instruction) -> Result<()> {
        let outer = std::mem::replace(&mut self.origin, (instruction.name, instruction.id));
        let result = self.dispatch(instruction).map_err(|error| error.at(instruction));
        self.origin = outer;
        result
    }

    fn dispatch(&mut self, instruction: &Instruction) -> Result<()> {
        match instruction.op {
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR
                if self.module.set(instruction)? != InstructionSet::OpenCl =>
            {
                return Ok(());
            }
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => {
                return self.module.declare_alias_node(instruction);
            }
            // LLVM takes lifetime markers on a variable itself alone, and keeping only some is wrong.
            Op::Nop
            | Op::Line
            | Op::NoLine
            | Op::SelectionMerge
            | Op::LoopMerge
            | Op::LoopControlINTEL
            | Op::LifetimeStart
            | Op::LifetimeStop => return Ok(()),
            _ => {}
        }
        let ty = if instruction.ty == 0 { Type::Void } else { self.module.ty(instruction.ty)? };
        self.module.charge_type(&ty)?;
        self.check_rounding(instruction)?;
        self.pass_on_volatile(instruction, &ty);
        let families = [
            Self::memory,
            Self::arithmetic,
            Self::composite,
            Self::conversion,
            Self::function_call,
            Self::opencl_std,
            Self::bits,
            Self::atomic,
            Self::group,
            Self::image,
            Self::matrix,
            Self::pipe,
            Self::enqueue,
        ];
        for family in families {
            if let Some(value) = family(self, instruction, &ty)? {
                ensure!(
                    value.ty == ty,
                    "its result type is {ty}, but its operands give {}",
                    value.ty
                );
                if ty != Type::Void {
                    self.values.insert(instruction.id, Value { ty, ..value });
                }
                return Ok(());
            }
        }
        bail!("Sorrel does not support this instruction here")
    }

    fn value(&mut self, id: Id) -> Result<Value> {
        if !self.values.contains_key(&id)
            && let Some(deferred) = self.module.deferred.get(&id).cloned()
        {
            ensure!(
                self.prologue_depth < MAX_DEFERRED_DEPTH,
                "%{id} depends on itself, or on too long a chain of constants"
            );
            self.in_prologue(|body| match &deferred {
                Deferred::Instruction(instruction) => body.translate(instruction),
                Deferred::BuiltIn { number, pointer, ty } => {
                    let address = body.built_in_variable(*number, pointer, ty)?;
                    body.values.insert(id, address);
                    Ok(())
                }
            })?;
        }
        let value = self.values.get(&id).or_else(|| self.module.values.get(&id));
        self.module
            .charged(value.ok_or_else(|| error!("%{id} is not a value that was defined before"))?)
    }

    fn operand(&mut self, instruction: &Instruction, index: usize) -> Result<Value> {
        self.value(instruction.word(index)?)
    }

    /// The first `N` operands, which are all values.
    fn operands<const N: usize>(&mut self, instruction: &Instruction) -> Result<[Value; N]> {
        self.operands_from(instruction, 0)
    }

    fn operands_from<const N: usize>(
        &mut self,
        instruction: &Instruction,
        first: usize,
    ) -> Result<[Value; N]> {
        let ids = instruction.rest(first);
        let values = self.all(&ids[..N.min(ids.len())])?;
        values.try_into().map_err(|_| error!("it has too few operands"))
    }

    fn all(&mut self, ids: &[Id]) -> Result<Vec<Value>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    fn in_prologue<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> T {
        self.prologue_depth += 1;
        let result = action(self);
        self.prologue_depth -= 1;
        result
    }

    fn set_line(&mut self, line: Option<Line>) {
        if let Some(subprogram) = self.subprogram {
            let line = line.unwrap_or(Line { line: 0, column: 0, ..subprogram.start });
            self.location = format!(", !dbg {}", self.module.metadata.location(subprogram, line));
        }
    }

    /// Writes an instruction that has no result.
    fn statement(&mut self, text: Arguments) -> Value {
        let output = if self.prologue_depth > 0 { &mut self.prologue } else { &mut self.code };
        let _ = writeln!(output, "  {text}{} ; Op{}", self.location, self.origin.0);
        Value::new(Type::Void, "")
    }

    fn assign(&mut self, ty: &Type, text: Arguments) -> Value {
        if *ty == Type::Void {
            return self.statement(text);
        }
        self.temporaries += 1;
        let name = format!("%v{}.{}", self.origin.1, self.temporaries);
        self.statement(format_args!("{name} = {text}"));
        Value::new(ty.clone(), &name)
    }
}
