//! Constants, with specialisation applied.

use crate::error::{Result, bail, ensure, error};
use crate::module::Module;
use crate::parse::{Id, Instruction};
use crate::types::Type;
use crate::value::Value;
use rspirv::grammar::INSTRUCTION_TABLE;
use rspirv::spirv::{Decoration, Op};
use std::borrow::Cow;

/// A module-wide value that LLVM has no constant for. Each function that uses it computes it.
#[derive(Clone)]
pub enum Deferred<'a> {
    Instruction(Instruction<'a>),
    /// The address of a built-in variable.
    BuiltIn {
        number: u32,
        pointer: Type,
        ty: Type,
    },
}

impl<'a> Module<'a> {
    pub fn constant(&self, id: Id) -> Result<Value> {
        ensure!(
            !self.deferred.contains_key(&id),
            "Sorrel cannot compute %{id} before the kernel runs"
        );
        self.charged(
            self.values
                .get(&id)
                .ok_or_else(|| error!("%{id} is not a value that was defined before"))?,
        )
    }

    pub fn type_of_constant(&self, id: Id) -> Result<Type> {
        match self.deferred.get(&id) {
            Some(Deferred::Instruction(instruction)) => self.ty(instruction.ty),
            _ => Ok(self.constant(id)?.ty),
        }
    }

    pub fn integer(&self, id: Id) -> Result<u64> {
        self.constant(id)?.integer()
    }

    pub fn declare_constant(&mut self, instruction: &'a Instruction<'a>) -> Result<()> {
        ensure!(instruction.ty != 0, "it cannot stand outside a function");
        ensure!(
            !self.decorations.has(instruction.id, Decoration::BuiltIn),
            "in OpenCL only a variable can be a built-in"
        );
        let ty = self.data_type(instruction.ty)?;
        let value = match instruction.op {
            Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                let default = matches!(instruction.op, Op::ConstantTrue | Op::SpecConstantTrue);
                let truth = self.specialised(instruction, &ty)?.map_or(default, |bits| bits != 0);
                Value::constant(&Type::Bool, truth.into())?.expect(&ty)?
            }
            Op::Constant | Op::SpecConstant => {
                ensure!(
                    matches!(ty, Type::Int(_) | Type::Float(_)),
                    "a literal cannot have the type {ty}"
                );
                let default = literal(instruction.rest(0), ty.bits()?)?;
                Value::constant(&ty, self.specialised(instruction, &ty)?.unwrap_or(default))?
            }
            Op::ConstantNull => Value::zero(&ty),
            Op::Undef => Value::new(ty, "undef"),
            Op::ConstantComposite | Op::SpecConstantComposite => {
                if instruction.rest(0).iter().any(|part| self.deferred.contains_key(part)) {
                    self.defer(Instruction { op: Op::CompositeConstruct, ..instruction.clone() });
                    return Ok(());
                }
                let parts =
                    self.constituents(instruction)?.into_iter().map(|part| self.constant(part));
                Value::composite(&ty, parts.collect::<Result<_>>()?)?
            }
            Op::ConstantSampler => {
                self.defer(instruction.clone());
                return Ok(());
            }
            Op::SpecConstantOp => {
                let operation = operation(instruction)?;
                match self.fold(&operation, &ty)? {
                    Some(value) => Value { ty: ty.clone(), ..value.expect(&ty)? },
                    None => {
                        self.defer(operation);
                        return Ok(());
                    }
                }
            }
            _ => bail!("Sorrel does not support this instruction outside a function"),
        };
        self.values.insert(instruction.id, value);
        Ok(())
    }

    fn defer(&mut self, instruction: Instruction<'a>) {
        self.deferred.insert(instruction.id, Deferred::Instruction(instruction));
    }

    /// The bits that the application gave this constant, if it gave any.
    fn specialised(&self, instruction: &Instruction, ty: &Type) -> Result<Option<u128>> {
        let spec_id = self.decorations.word(instruction.id, Decoration::SpecId);
        let Some((spec_id, bytes)) = spec_id.and_then(|id| self.specialisations.get_key_value(&id))
        else {
            return Ok(None);
        };
        let size = ty.bits()?.div_ceil(8) as usize;
        ensure!(
            bytes.len() == size,
            "the specialisation constant {spec_id} has {size} bytes, and {} were given",
            bytes.len()
        );
        Ok(Some(bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))))
    }
}

/// A number of `bits` bits, low word first.
pub fn literal(words: &[u32], bits: u32) -> Result<u128> {
    let count = bits.div_ceil(32) as usize;
    ensure!(
        words.len() == count,
        "a literal of {bits} bits takes {count} words, not {}",
        words.len()
    );
    Ok(words.iter().rev().fold(0, |bits, &word| bits << 32 | u128::from(word)))
}

/// The ordinary instruction that an `OpSpecConstantOp` wraps.
fn operation<'a>(instruction: &'a Instruction<'a>) -> Result<Instruction<'a>> {
    let opcode = instruction.word(0)?;
    let grammar = INSTRUCTION_TABLE
        .lookup_opcode(opcode)
        .ok_or_else(|| error!("the opcode {opcode} is unknown"))?;
    let op = grammar.opcode;
    let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&opcode);
    ensure!(
        within(Op::AccessChain, Op::PtrAccessChain)
            || op == Op::InBoundsPtrAccessChain
            || within(Op::VectorShuffle, Op::CompositeInsert)
            || within(Op::ConvertFToU, Op::Not)
            || within(Op::UntypedAccessChainKHR, Op::UntypedInBoundsPtrAccessChainKHR),
        "Op{} cannot make a constant",
        grammar.opname
    );
    Ok(Instruction {
        op,
        name: grammar.opname,
        operands: Cow::Borrowed(instruction.rest(1)),
        ..instruction.clone()
    })
}
