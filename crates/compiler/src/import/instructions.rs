//! Arithmetic, casts, and the instructions that take vectors and aggregates apart.

use super::error::{Result, Unsupported};
use super::{Importer, members, scalar_type, scalar_types};
use crate::llvm::{FloatPredicate, Opcode, Value, space};
use crate::opcodes::{BINARIES, CASTS, FLOAT_COMPARES, INT_COMPARES};
use sorrel_ir::{self as ir, Binary, Cast, Compare, Math, Op, Values};
use std::ops::Range;

impl Importer<'_, '_> {
    /// Reads an instruction or a constant expression, and returns its scalars.
    pub(super) fn instruction(&mut self, value: Value) -> Result<Values> {
        let unknown = || Unsupported::Instruction(value);
        let opcode = value.opcode().ok_or_else(unknown)?;
        let operands: Vec<Value> = value.operands().collect();
        self.note_pointer_cast(opcode, value);
        let op = match opcode {
            Opcode::LLVMCall => return self.call(value),
            Opcode::LLVMAlloca
            | Opcode::LLVMLoad
            | Opcode::LLVMStore
            | Opcode::LLVMGetElementPtr => {
                return self.memory(opcode, value);
            }
            Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg | Opcode::LLVMFence => {
                return self.atomic(opcode, value);
            }
            Opcode::LLVMAddrSpaceCast => return self.scalars(operands[0]),
            Opcode::LLVMBitCast => return self.bit_cast(value),
            Opcode::LLVMExtractElement | Opcode::LLVMInsertElement | Opcode::LLVMShuffleVector => {
                return self.rearrange(opcode, value);
            }
            Opcode::LLVMExtractValue => return Ok(self.scalars(operands[0])?[field(value)?].into()),
            Opcode::LLVMInsertValue => {
                let mut scalars = self.scalars(operands[0])?;
                scalars[field(value)?].copy_from_slice(&self.scalars(operands[1])?);
                return Ok(scalars);
            }
            Opcode::LLVMSelect => Op::Select,
            Opcode::LLVMFNeg => Op::Math(Math::FNeg),
            Opcode::LLVMFreeze => Op::Math(Math::Freeze),
            Opcode::LLVMICmp => {
                let op = INT_COMPARES.ours(value.int_predicate()).ok_or_else(unknown)?;
                // A private pointer becomes a small offset, and `for (p = last; p >= first; p--)`
                // may end below 0.
                let is_offset = |it: &Value| {
                    it.ty().is_pointer()
                        && it.ty().address_space() == space::PRIVATE
                        && !it.is_constant()
                };
                Op::Compare(if operands.iter().all(is_offset) { op.signed() } else { op })
            }
            Opcode::LLVMFCmp => match FLOAT_COMPARES.ours(value.float_predicate()) {
                Some(op) => Op::Compare(op),
                None => Op::Const(
                    (value.float_predicate() == FloatPredicate::LLVMRealPredicateTrue).into(),
                ),
            },
            Opcode::LLVMZExt
                if value.is_non_negative() && operands[0].ty().scalar().bits() >= 32 =>
            {
                Op::Cast(Cast::SExt)
            }
            Opcode::LLVMUIToFP if value.is_non_negative() => Op::Cast(Cast::SiToFp),
            _ => match (BINARIES.ours(opcode), CASTS.ours(opcode)) {
                (Some(op), _) => binary(op, value),
                (_, Some(op)) => Op::Cast(op),
                _ => return Err(unknown()),
            },
        };
        self.each_scalar(op, value, &operands)
    }

    /// Applies `op` to the scalars of `operands` in turn. A single one serves all.
    pub(super) fn each_scalar(
        &mut self,
        op: Op,
        result: Value,
        operands: &[Value],
    ) -> Result<Values> {
        let operands: Vec<Values> =
            operands.iter().map(|&operand| self.scalars(operand)).collect::<Result<_, _>>()?;
        let apply = |(index, ty): (usize, ir::Type)| {
            let args: Values =
                operands.iter().map(|scalars| scalars[index % scalars.len()]).collect();
            self.b.emit(op.clone(), ty, &args)
        };
        Ok(scalar_types(result.ty())?.into_iter().enumerate().map(apply).collect())
    }

    fn note_pointer_cast(&mut self, opcode: Opcode, value: Value) {
        let is_in = |value: Value, space: u32| {
            value.ty().scalar().is_pointer() && value.ty().scalar().address_space() == space
        };
        match opcode {
            Opcode::LLVMAddrSpaceCast => {
                self.shared.private_to_generic |=
                    is_in(value.operand(0), space::PRIVATE) || is_in(value, space::PRIVATE);
            }
            Opcode::LLVMPtrToInt => {
                self.shared.private_to_integer |= is_in(value.operand(0), space::PRIVATE)
            }
            Opcode::LLVMIntToPtr => self.shared.integer_to_generic |= is_in(value, space::GENERIC),
            // Memory may be read as another type than it was written as.
            Opcode::LLVMStore => {
                self.shared.private_to_integer |= is_in(value.operand(0), space::PRIVATE)
            }
            Opcode::LLVMLoad => self.shared.integer_to_generic |= is_in(value, space::GENERIC),
            _ => {}
        }
    }

    fn bit_cast(&mut self, value: Value) -> Result<Values> {
        let (scalars, to) = (self.scalars(value.operand(0))?, scalar_type(value.ty().scalar())?);
        Ok(self.regroup(&scalars, to))
    }

    /// The same bits as scalars of another type. Zeros fill up the last ones.
    pub(super) fn regroup(&mut self, scalars: &[ir::Value], to: ir::Type) -> Values {
        let from = self.b.ty(scalars[0]);
        let group =
            (1..).find(|count| (count * from.bits()).is_multiple_of(to.bits())).unwrap_or(1);
        let mut result = Values::new();
        for pieces in scalars.chunks(group as usize) {
            let whole = self.b.join_bits(pieces, ir::Type::int(group * from.bits()));
            result.extend(self.b.split_bits(whole, to));
        }
        result
    }

    fn rearrange(&mut self, opcode: Opcode, value: Value) -> Result<Values> {
        let mut scalars = self.scalars(value.operand(0))?;
        let undefined = self.b.undef(self.b.ty(scalars[0]));
        if opcode == Opcode::LLVMShuffleVector {
            scalars.extend(self.scalars(value.operand(1))?);
            let pick = |lane: Option<u32>| lane.map_or(undefined, |lane| scalars[lane as usize]);
            return Ok(value.shuffle_mask().into_iter().map(pick).collect());
        }
        let index = self.scalar(value.operand(value.operand_count() - 1))?;
        // A `bool` is an index too, and cannot hold the numbers that it is compared with.
        let index = match self.b.ty(index).bits() {
            ..32 => self.b.cast(Cast::ZExt, index, ir::Type::I32),
            _ => index,
        };
        let inserted = (opcode == Opcode::LLVMInsertElement)
            .then(|| self.scalar(value.operand(1)))
            .transpose()?;
        let mut extracted = scalars[0];
        for (lane, scalar) in (0..).zip(&mut scalars) {
            let chosen = self.b.compare_with(Compare::Eq, index, lane);
            match inserted {
                Some(new) => *scalar = self.b.select(chosen, new, *scalar),
                None => extracted = self.b.select(chosen, *scalar, extracted),
            }
        }
        Ok(if inserted.is_some() { scalars } else { [extracted][..].into() })
    }
}

fn binary(op: Binary, value: Value) -> Op {
    let flags = |signed, unsigned| ir::Flags {
        no_signed_wrap: signed,
        no_unsigned_wrap: unsigned,
        no_nan: false,
    };
    match op {
        _ if !value.is_instruction() => Op::Binary(op, flags(false, false)),
        Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl => {
            Op::Binary(op, flags(value.no_signed_wrap(), value.no_unsigned_wrap()))
        }
        Binary::Or if value.is_disjoint() => Op::Binary(Binary::Add, flags(true, true)),
        _ => Op::Binary(op, flags(false, false)),
    }
}

/// The scalars of its aggregate that an `extractvalue` or an `insertvalue` names.
fn field(value: Value) -> Result<Range<usize>> {
    let (mut ty, mut start) = (value.operand(0).ty(), 0);
    for index in value.indices() {
        let members = members(ty)?.unwrap_or_default();
        for &before in &members[..index as usize] {
            start += scalar_types(before)?.len();
        }
        ty = members[index as usize];
    }
    Ok(start..start + scalar_types(ty)?.len())
}
