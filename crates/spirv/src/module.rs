//! The pass over a whole module: first everything outside functions, then each function's body.

use crate::DATA_LAYOUT;
use crate::body;
use crate::capabilities;
use crate::constants::Deferred;
use crate::decorations::Decorations;
use crate::error::{Result, bail, ensure, error};
use crate::kernels::EntryPoint;
use crate::matrices::Matrix;
use crate::metadata::{Line, Metadata, Node};
use crate::parse::{Id, Instruction};
use crate::symbols::Function;
use crate::types::Type;
use crate::value::Value;
use rspirv::spirv::{Capability, Op};
use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

/// Constants that contain each other can double in size with each instruction.
const MAX_TEXT_BYTES: usize = 1 << 28;

/// `DebugSource`, `DebugLine` and `DebugNoLine` in the `NonSemantic.Shader.DebugInfo` sets.
const DEBUG_SOURCE: u32 = 35;
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

#[derive(Clone, Copy, PartialEq)]
pub enum InstructionSet {
    OpenCl,
    /// Its lines are kept, and nothing else.
    Lines,
    Ignored,
}

#[derive(Default)]
pub struct Module<'a> {
    pub text: String,
    pub metadata: Metadata,
    pub decorations: Decorations<'a>,
    pub names: HashMap<Id, String>,
    pub strings: BTreeMap<Id, String>,
    pub sets: HashMap<Id, InstructionSet>,
    pub types: HashMap<Id, Type>,
    /// The target type of each pointer type.
    pub pointees: HashMap<Id, Id>,
    /// The shape of each type and each value that is a cooperative matrix.
    pub matrices: HashMap<Id, Matrix>,
    pub has_packed_structures: bool,
    pub has_device_enqueue: bool,
    /// Constants, and the addresses of variables.
    pub values: HashMap<Id, Value>,
    pub deferred: HashMap<Id, Deferred<'a>>,
    pub specialisations: HashMap<u32, &'a [u8]>,
    pub functions: HashMap<Id, Rc<Function>>,
    pub entry_points: Vec<EntryPoint<'a>>,
    pub kernel_names: HashSet<String>,
    /// The execution modes of each function.
    pub modes: HashMap<Id, Vec<&'a Instruction<'a>>>,
    /// The LLVM names that are taken.
    pub symbols: HashSet<String>,
    /// Declarations to add unless the module defines the symbol itself.
    pub imports: BTreeMap<String, String>,
    /// Alias domains, scopes and lists of scopes.
    pub alias_nodes: HashMap<Id, Node>,
    /// The first line that the module names, if it names any.
    pub first_line: Option<Line>,
    /// Where each function starts, if the module names any line.
    pub function_lines: HashMap<Id, Line>,
    /// The file of each `OpString` or `DebugSource` that a line names.
    files: HashMap<Id, Node>,
    has_memory_model: bool,
    spent: Cell<usize>,
}

pub fn translate<'a>(
    instructions: &'a [Instruction<'a>],
    constants: &'a [(u32, Vec<u8>)],
) -> Result<String> {
    let mut module = Module {
        text: format!(
            "target datalayout = \"{DATA_LAYOUT}\"\ntarget triple = \"spir64\"\n\
             attributes #0 = {{ convergent nounwind }}\n"
        ),
        specialisations: constants.iter().map(|(id, bytes)| (*id, bytes.as_slice())).collect(),
        ..Module::default()
    };
    let mut defined = HashSet::new();
    if let Some(twice) = instructions.iter().find(|each| each.id != 0 && !defined.insert(each.id)) {
        return Err(error!("its id is defined twice").at(twice));
    }

    let mut functions = Vec::new();
    let mut rest = instructions;
    while let Some(first) = rest.first() {
        let mut length = 1;
        if first.op == Op::Function {
            let end = rest.iter().position(|each| each.op == Op::FunctionEnd);
            length +=
                end.ok_or_else(|| error!("the module ends before its OpFunctionEnd").at(first))?;
            functions.push(&rest[..length - 1]);
        } else {
            module.declare(first).map_err(|error| error.at(first))?;
        }
        rest = &rest[length..];
    }
    ensure!(module.has_memory_model, "the module has no OpMemoryModel");
    module.find_matrix_values(instructions);
    module.first_line = functions.iter().copied().flatten().find_map(|each| module.line(each));

    for function in &functions {
        module.declare_function(function).map_err(|error| error.at(&function[0]))?;
    }
    for function in &functions {
        body::define(&mut module, function).map_err(|error| error.at(&function[0]))?;
    }
    module.define_kernels()?;
    Ok(module.finish())
}

impl<'a> Module<'a> {
    fn declare(&mut self, instruction: &'a Instruction<'a>) -> Result<()> {
        let id = instruction.id;
        match instruction.op {
            Op::Capability => {
                capabilities::check(instruction.word(0)?)?;
                self.has_device_enqueue |= instruction.word(0)? == Capability::DeviceEnqueue as u32;
            }
            Op::MemoryModel => {
                capabilities::check_memory_model(instruction)?;
                self.has_memory_model = true;
            }
            Op::ExtInstImport => {
                self.sets.insert(id, instruction_set(&instruction.string(0)?)?);
            }
            Op::EntryPoint => self.declare_entry_point(instruction)?,
            Op::ExecutionMode | Op::ExecutionModeId => self.declare_mode(instruction)?,
            Op::String => {
                self.strings.insert(id, instruction.string(0)?);
            }
            Op::Name => {
                self.names.insert(instruction.word(0)?, instruction.string(1)?);
            }
            Op::Decorate | Op::DecorateId | Op::DecorateString => {
                self.decorations.decorate(instruction)?
            }
            Op::GroupDecorate => self.decorations.apply_group(instruction)?,
            Op::MemberDecorate => {
                self.decorations.decorate_member(
                    instruction.word(0)?,
                    instruction.word(1)?,
                    instruction.rest(2),
                );
            }
            Op::GroupMemberDecorate => self.decorations.apply_group_to_members(instruction)?,
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => {
                self.declare_alias_node(instruction)?;
            }
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                let set = self.set(instruction)?;
                ensure!(set != InstructionSet::OpenCl, "it stands outside a function");
                if set == InstructionSet::Lines
                    && instruction.word(1)? == DEBUG_SOURCE
                    && let Some(file) = self.file(instruction.word(2)?)
                {
                    self.files.insert(id, file);
                }
            }
            Op::Variable | Op::UntypedVariableKHR => self.declare_variable(instruction)?,
            Op::Nop
            | Op::Extension
            | Op::Source
            | Op::SourceContinued
            | Op::SourceExtension
            | Op::MemberName
            | Op::ModuleProcessed
            | Op::Line
            | Op::NoLine
            | Op::DecorationGroup
            | Op::MemberDecorateString => {}
            _ if instruction.name.starts_with("Type") => self.declare_type(instruction)?,
            _ => self.declare_constant(instruction)?,
        }
        Ok(())
    }

    pub fn declare_alias_node(&mut self, instruction: &Instruction) -> Result<()> {
        let node = match instruction.op {
            Op::AliasDomainDeclINTEL => self.metadata.distinct(|node| format!("!{{{node}}}")),
            Op::AliasScopeDeclINTEL => {
                let domain = self.alias_node(instruction.word(0)?)?;
                self.metadata.distinct(|node| format!("!{{{node}, {domain}}}"))
            }
            _ => {
                let scopes = instruction.rest(0).iter().map(|&scope| self.alias_node(scope));
                let scopes = scopes.collect::<Result<Vec<_>>>()?;
                self.metadata.tuple(scopes)
            }
        };
        self.alias_nodes.insert(instruction.id, node);
        Ok(())
    }

    pub fn alias_node(&self, id: Id) -> Result<Node> {
        self.alias_nodes
            .get(&id)
            .copied()
            .ok_or_else(|| error!("%{id} is not an alias domain, scope or list"))
    }

    /// The set that an `OpExtInst` is from.
    pub fn set(&self, instruction: &Instruction) -> Result<InstructionSet> {
        let id = instruction.word(0)?;
        self.sets
            .get(&id)
            .copied()
            .ok_or_else(|| error!("%{id} is not an imported instruction set"))
    }

    fn file(&mut self, id: Id) -> Option<Node> {
        if let Some(&file) = self.files.get(&id) {
            return Some(file);
        }
        let file = self.metadata.file(self.strings.get(&id)?);
        self.files.insert(id, file);
        Some(file)
    }

    /// The place that an instruction names, if it is a well-formed `OpLine` or `DebugLine`.
    pub fn line(&mut self, instruction: &Instruction) -> Option<Line> {
        let (file, line, column) = match (instruction.op, instruction.rest(0)) {
            (Op::Line, &[file, line, column]) => (file, line, column),
            (Op::ExtInst, &[set, DEBUG_LINE, file, line, _, column, _])
                if self.sets.get(&set) == Some(&InstructionSet::Lines) =>
            {
                (file, self.integer(line).ok()? as u32, self.integer(column).ok()? as u32)
            }
            _ => return None,
        };
        Some(Line { file: self.file(file)?, line, column })
    }

    /// Whether this is an `OpNoLine` or a `DebugNoLine`.
    pub fn ends_line(&self, instruction: &Instruction) -> bool {
        match (instruction.op, instruction.rest(0)) {
            (Op::ExtInst, [set, DEBUG_NO_LINE]) => {
                self.sets.get(set) == Some(&InstructionSet::Lines)
            }
            (op, _) => op == Op::NoLine,
        }
    }

    /// Counts text that is about to be written, and fails once there is too much.
    pub fn charge(&self, bytes: usize) -> Result<()> {
        self.spent.set(self.spent.get().saturating_add(bytes));
        ensure!(
            self.spent.get() <= MAX_TEXT_BYTES,
            "the module expands to more than {} MiB",
            MAX_TEXT_BYTES >> 20
        );
        Ok(())
    }

    pub fn charge_type(&self, ty: &Type) -> Result<()> {
        // A structure is written by its name, and an array in full.
        let levels = if let Type::Array(..) = ty { ty.depth() as usize } else { 0 };
        self.charge(4 + 8 * levels)
    }

    pub fn charged(&self, value: &Value) -> Result<Value> {
        self.charge_type(&value.ty)?;
        self.charge(value.text.len())?;
        Ok(value.clone())
    }

    fn finish(mut self) -> String {
        for (symbol, declaration) in &self.imports {
            if !self.symbols.contains(symbol) {
                self.text += declaration;
            }
        }
        self.text + &self.metadata.finish()
    }
}

fn instruction_set(name: &str) -> Result<InstructionSet> {
    match name {
        "OpenCL.std" => Ok(InstructionSet::OpenCl),
        "OpenCL.DebugInfo.100" | "DebugInfo" | "SPIRV.debug" => Ok(InstructionSet::Ignored),
        _ if name.starts_with("NonSemantic.Shader.DebugInfo.") => Ok(InstructionSet::Lines),
        _ if name.starts_with("NonSemantic.") => Ok(InstructionSet::Ignored),
        _ => bail!("Sorrel lacks the instruction set {name}"),
    }
}
