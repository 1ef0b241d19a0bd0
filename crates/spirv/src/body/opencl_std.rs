//! The `OpenCL.std` instruction set. Most instructions are OpenCL C's function of the same name.

use super::calls::{const_pointer, number, pointer, signed, unsigned};
use super::convert::rounding_suffix;
use super::{Body, Handled, emit};
use crate::error::{Result, bail, ensure, error};
use crate::parse::Instruction;
use crate::types::{CONSTANT, INT, LONG, Type};
use crate::value::{Value, list};
use rspirv::grammar::{OPENCL_STD_100_INSTRUCTION_TABLE, OperandQuantifier};
use rspirv::spirv::Op;

/// The operands start after the set and the instruction's number.
const FIRST: usize = 2;
const HALF: Type = Type::Float(16);

impl Body<'_, '_> {
    pub(super) fn opencl_std(&mut self, instruction: &Instruction, ty: &Type) -> Handled {
        if instruction.op != Op::ExtInst {
            return Ok(None);
        }
        let opcode = instruction.word(1)?;
        let grammar = OPENCL_STD_100_INSTRUCTION_TABLE.lookup_opcode(opcode);
        let grammar = grammar.ok_or_else(|| error!("OpenCL.std has no instruction {opcode}"))?;
        let (name, given) = (grammar.opname, instruction.rest(FIRST).len());
        let needed = grammar
            .operands
            .iter()
            .filter(|operand| operand.quantifier == OperandQuantifier::One)
            .count();
        ensure!(
            given == needed || (given > needed && name == "printf"),
            "{name} takes {needed} operands, and got {given}"
        );
        Ok(Some(match name {
            "printf" => self.printf(instruction)?,
            "prefetch" => Value::new(Type::Void, ""),
            _ if name.starts_with("vload") => self.vector_load(instruction, name, ty)?,
            _ if name.starts_with("vstore") => self.vector_store(instruction, name)?,
            _ => {
                let operands = self.all(instruction.rest(FIRST))?;
                self.math(name, &operands, ty)?
            }
        }))
    }

    fn math(&mut self, name: &str, operands: &[Value], ty: &Type) -> Result<Value> {
        let function = match name {
            "fclamp" => "clamp",
            "fmax_common" => "max",
            "fmin_common" => "min",
            _ => name.strip_prefix("s_").or_else(|| name.strip_prefix("u_")).unwrap_or(name),
        };
        let last = operands.len() - 1;
        let argument = |(index, operand): (usize, &Value)| match function {
            "fract" | "modf" | "sincos" if index == last => pointer(operand, ty),
            "frexp" | "lgamma_r" | "remquo" if index == last => {
                pointer(operand, &ty.with_scalar(&INT))
            }
            "nan" | "shuffle" | "shuffle2" | "upsample" if index == last => unsigned(operand),
            _ => number(operand, !name.starts_with("u_")),
        };
        let arguments = operands.iter().enumerate().map(argument).collect::<Result<Vec<_>>>()?;
        ensure!(
            *ty == result_type(function, operands)?,
            "{name} cannot give {ty} for these operands"
        );
        Ok(self.built_in(function, ty, &arguments))
    }

    /// The address of the vector with the index `offset`, in an array of scalars.
    fn vector_address(&mut self, offset: &Value, array: &Value, ty: &Type) -> Result<Value> {
        array.ty.space()?;
        ty.bits()?;
        let offset = self.resize(offset, &LONG, false)?;
        let index = self.with_constant("mul", &offset, ty.lanes().into())?;
        Ok(emit!(self, &array.ty, "getelementptr inbounds {}, {array}, {index}", ty.scalar()))
    }

    fn vector_load(&mut self, instruction: &Instruction, name: &str, ty: &Type) -> Result<Value> {
        let [offset, array] = self.operands_from(instruction, FIRST)?;
        if name == "vloadn" {
            let address = self.vector_address(&offset, &array, ty)?;
            return Ok(emit!(self, ty, "load {ty}, {address}, align {}", ty.scalar().size()));
        }
        let arguments =
            [unsigned(&self.resize(&offset, &LONG, false)?)?, const_pointer(&array, &HALF)?];
        let floats = ty.with_scalar(&crate::types::FLOAT);
        Ok(self.built_in(&half_function(name, ty), &floats, &arguments))
    }

    fn vector_store(&mut self, instruction: &Instruction, name: &str) -> Result<Value> {
        let [data, offset, array] = self.operands_from(instruction, FIRST)?;
        if name == "vstoren" {
            let address = self.vector_address(&offset, &array, &data.ty)?;
            return Ok(self.statement(format_args!(
                "store {data}, {address}, align {}",
                data.ty.scalar().size()
            )));
        }
        let function = match name.strip_suffix("_r") {
            Some(name) => {
                half_function(name, &data.ty) + rounding_suffix(instruction.word(FIRST + 3)?)?
            }
            None => half_function(name, &data.ty),
        };
        let arguments = [
            signed(&data)?,
            unsigned(&self.resize(&offset, &LONG, false)?)?,
            pointer(&array, &HALF)?,
        ];
        Ok(self.built_in(&function, &Type::Void, &arguments))
    }

    fn printf(&mut self, instruction: &Instruction) -> Result<Value> {
        let mut arguments = self.all(instruction.rest(FIRST))?;
        arguments[0] = self.in_space(&arguments[0], CONSTANT)?;
        let declaration = || "declare spir_func i32 @printf(ptr addrspace(2), ...) #0\n".to_owned();
        self.module.imports.entry("@\"printf\"".to_owned()).or_insert_with(declaration);
        Ok(emit!(
            self,
            &INT,
            "call spir_func i32 (ptr addrspace(2), ...) @printf({})",
            list(&arguments)
        ))
    }
}

/// Turns `vloada_halfn` into `vloada_half4`, say. A single value has no aligned form.
fn half_function(name: &str, ty: &Type) -> String {
    let name = name.strip_suffix('n').unwrap_or(name);
    if ty.lanes() == 1 { name.replace("a_half", "_half") } else { format!("{name}{}", ty.lanes()) }
}

/// What the built-in returns. A mangled name leaves this out, so nothing later would notice a wrong one.
fn result_type(function: &str, operands: &[Value]) -> Result<Type> {
    let (Some(first), Some(last)) = (operands.first(), operands.last()) else {
        bail!("it has too few operands");
    };
    let ty = &first.ty;
    Ok(match function {
        "distance" | "length" | "fast_distance" | "fast_length" => ty.scalar().clone(),
        "ilogb" => ty.with_scalar(&INT),
        "nan" => ty.with_scalar(&Type::Float(ty.bits()?)),
        "upsample" => ty.with_scalar(&Type::Int(2 * ty.bits()?)),
        "shuffle" | "shuffle2" => last.ty.with_scalar(ty.scalar()),
        "step" | "smoothstep" => last.ty.clone(),
        _ => ty.clone(),
    })
}
