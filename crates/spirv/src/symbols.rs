//! The names, linkage and signatures of functions and module-wide variables.

use crate::constants::Deferred;
use crate::error::{Result, bail, ensure};
use crate::module::Module;
use crate::parse::{Id, Instruction};
use crate::types::{CONSTANT, GLOBAL, LOCAL, Type};
use crate::value::{Value, list, quoted};
use rspirv::spirv::{Decoration, FunctionParameterAttribute as Attribute, LinkageType, Op};
use std::rc::Rc;

/// What Clang calls the ordinary function that holds a kernel's body.
const KERNEL_BODY_PREFIX: &str = "__clang_ocl_kern_imp_";

pub struct Function {
    /// As LLVM writes it, with the `@`.
    pub symbol: String,
    /// As a debugger shows it.
    pub name: String,
    pub linkage: &'static str,
    pub is_intrinsic: bool,
    pub result: Type,
    pub result_attributes: &'static str,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    pub id: Id,
    pub ty: Type,
    /// Each ends in a space.
    pub attributes: String,
}

impl Parameter {
    pub fn with(&self, value: &str) -> String {
        format!("{} {}{value}", self.ty, self.attributes)
    }
}

impl Function {
    /// The parameter list of a definition, in which the parameter with id 7 is `%v7`.
    pub fn parameter_list(&self) -> String {
        list(self.parameters.iter().map(|parameter| parameter.with(&format!("%v{}", parameter.id))))
    }
}

struct Symbol {
    text: String,
    linkage: &'static str,
    imported: bool,
}

impl Module<'_> {
    fn symbol(&mut self, id: Id) -> Result<Symbol> {
        let mut linkage = self.decorations.linkage(id)?;
        match &linkage {
            Some((name, LinkageType::Import)) if !name.is_empty() => {}
            // LLVM gives a meaning to names such as `llvm.used`, which they have lost in SPIR-V.
            Some((name, _)) if name.is_empty() || name.starts_with("llvm.") => linkage = None,
            Some((name, LinkageType::Export | LinkageType::LinkOnceODR))
                if self.kernel_names.contains(name) =>
            {
                let body = format!("{KERNEL_BODY_PREFIX}{name}");
                let is_free = !self.decorations.linked_names.contains(&body);
                linkage = is_free.then_some((body, LinkageType::Export));
            }
            _ => {}
        }
        let (name, linkage, imported) = match linkage {
            Some((name, LinkageType::Import)) => (name, "", true),
            Some((name, LinkageType::Export)) => (name, "", false),
            Some((name, _)) => (name, "linkonce_odr ", false),
            None => {
                let name = self.names.get(&id).map_or("", |name| name.trim_start_matches("llvm"));
                (format!("{name}.{id}"), "internal ", false)
            }
        };
        self.charge(name.len())?;
        let text = format!("@{}", quoted(&name));
        ensure!(
            imported || self.symbols.insert(text.clone()),
            "the symbol {name} is defined twice"
        );
        Ok(Symbol { text, linkage, imported })
    }

    /// The alignment that a decoration promises for a pointer.
    pub fn decorated_alignment(&self, id: Id) -> Result<Option<u64>> {
        let alignment = match self.decorations.word(id, Decoration::AlignmentId) {
            Some(constant) => Some(self.integer(constant)?),
            None => self.decorations.word(id, Decoration::Alignment).map(u64::from),
        };
        alignment.filter(|&alignment| alignment != 0).map(checked_alignment).transpose()
    }

    /// What a variable holds, and the id of its first value.
    pub fn variable_contents(
        &self,
        instruction: &Instruction,
        pointer: &Type,
    ) -> Result<(Type, Option<Id>)> {
        Ok(match instruction.op {
            Op::UntypedVariableKHR => {
                (self.data_type(instruction.word(1)?)?, instruction.optional(2))
            }
            _ => (self.pointee(pointer)?, instruction.optional(1)),
        })
    }

    pub fn declare_variable(&mut self, instruction: &Instruction) -> Result<()> {
        let id = instruction.id;
        let pointer = self.ty(instruction.ty)?;
        let space = pointer.space()?;
        let (ty, initial) = self.variable_contents(instruction, &pointer)?;
        if let Some(number) = self.decorations.word(id, Decoration::BuiltIn) {
            self.deferred.insert(id, Deferred::BuiltIn { number, pointer, ty });
            return Ok(());
        }
        let symbol = self.symbol(id)?;
        let initial = match (initial, space) {
            (None, LOCAL) => Value::new(ty.clone(), "undef"),
            (Some(initial), LOCAL) => {
                let initial = self.constant(initial)?.expect(&ty)?;
                ensure!(initial.may_be_zero(), "a Workgroup variable can start only as zeros");
                let text = if initial.is_undefined() { "undef" } else { "zeroinitializer" };
                Value::new(ty.clone(), text)
            }
            (Some(initial), GLOBAL | CONSTANT) => self.constant(initial)?.expect(&ty)?,
            (None, GLOBAL | CONSTANT) => Value::zero(&ty),
            _ => bail!(
                "a variable outside functions must be CrossWorkgroup, UniformConstant, Workgroup or a built-in"
            ),
        };
        let is_constant = space == CONSTANT
            || (space == GLOBAL && self.decorations.has(id, Decoration::Constant));
        let kind = if is_constant { "constant" } else { "global" };
        let alignment = self.decorated_alignment(id)?.unwrap_or(1).max(ty.alignment());
        let Symbol { text, linkage, imported } = symbol;
        self.charge_type(&ty)?;
        if imported {
            let declaration = format!(
                "{text} = external addrspace({space}) {kind} {ty}, align {alignment} ; OpVariable %{id}\n"
            );
            self.imports.insert(text.clone(), declaration);
        } else {
            self.text += &format!(
                "{text} = {linkage}addrspace({space}) {kind} {initial}, align {alignment} ; OpVariable %{id}\n"
            );
        }
        self.values.insert(id, Value::new(pointer, &text));
        Ok(())
    }

    /// `instructions` are the function's, from its `OpFunction` on.
    pub fn declare_function(&mut self, instructions: &[Instruction]) -> Result<()> {
        let Instruction { id, ty, .. } = instructions[0];
        let result = self.ty(ty)?;
        let parameters = instructions.iter().filter(|each| each.op == Op::FunctionParameter);
        let parameters =
            parameters.map(|each| self.parameter(each).map_err(|error| error.at(each)));
        let parameters = parameters.collect::<Result<_>>()?;
        let Symbol { text, linkage, imported } = self.symbol(id)?;
        let has_body = instructions.iter().any(|each| each.op == Op::Label);
        ensure!(
            has_body != imported,
            "a function must have either a body or the linkage type Import"
        );
        let name = match self.decorations.linkage(id)? {
            Some((name, _)) => name,
            None => self.names.get(&id).cloned().unwrap_or_else(|| format!("function.{id}")),
        };
        let result_attributes = self.extension(id, &result);
        let is_intrinsic = imported && name.starts_with("llvm.");
        let function = Function {
            symbol: text,
            name,
            linkage,
            is_intrinsic,
            result,
            result_attributes,
            parameters,
        };
        if imported && !is_intrinsic {
            let Function { symbol, result, .. } = &function;
            let parameters = function.parameter_list();
            let declaration = format!(
                "declare spir_func {result_attributes}{result} {symbol}({parameters}) #0 ; OpFunction %{id}\n"
            );
            self.imports.insert(symbol.clone(), declaration);
        }
        self.functions.insert(id, Rc::new(function));
        Ok(())
    }

    fn extension(&self, id: Id, ty: &Type) -> &'static str {
        match ty {
            Type::Bool | Type::Int(_) if self.decorations.has_attribute(id, Attribute::Zext) => {
                "zeroext "
            }
            Type::Bool | Type::Int(_) if self.decorations.has_attribute(id, Attribute::Sext) => {
                "signext "
            }
            _ => "",
        }
    }

    fn parameter(&self, instruction: &Instruction) -> Result<Parameter> {
        let (id, ty) = (instruction.id, self.data_type(instruction.ty)?);
        self.charge_type(&ty)?;
        let mut attributes = self.extension(id, &ty).to_owned();
        if let Type::Pointer(..) = ty {
            let has = |attribute| self.decorations.has_attribute(id, attribute);
            let mut alignment = self.decorated_alignment(id)?;
            if has(Attribute::ByVal) || has(Attribute::Sret) {
                let target = self.pointee(&ty)?;
                self.charge_type(&target)?;
                alignment = alignment.or(Some(target.alignment()));
                attributes +=
                    &format!("{}({target}) ", if has(Attribute::ByVal) { "byval" } else { "sret" });
            }
            if let Some(alignment) = alignment {
                attributes += &format!("align {alignment} ");
            }
            if self.is_restrict(id) {
                attributes += "noalias ";
            }
        }
        Ok(Parameter { id, ty, attributes })
    }

    pub fn is_restrict(&self, id: Id) -> bool {
        self.decorations.has_attribute(id, Attribute::NoAlias)
            || self.decorations.has(id, Decoration::Restrict)
    }
}

pub fn checked_alignment(alignment: u64) -> Result<u64> {
    ensure!(
        alignment.is_power_of_two() && alignment <= 1 << 30,
        "the alignment {alignment} is not a power of two up to 2^30"
    );
    Ok(alignment)
}
