//! Integer instructions that take LLVM several steps: bit fields, carries and dot products.

use super::{Body, Handled};
use crate::error::{Result, ensure};
use crate::parse::Instruction;
use crate::types::Type;
use crate::value::Value;
use rspirv::spirv::Op;

impl Body<'_, '_> {
    pub(super) fn bits(&mut self, instruction: &Instruction, ty: &Type) -> Handled {
        Ok(Some(match instruction.op {
            Op::BitCount => {
                let base = self.integer_operand(instruction, 0)?;
                let count = self.intrinsic("ctpop", &[&base]);
                self.resize(&count, ty, false)?
            }
            Op::BitReverse => {
                let base = self.integer_operand(instruction, 0)?;
                self.intrinsic("bitreverse", &[&base])
            }
            Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => {
                self.bit_field(instruction)?
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                let halves = self.extended(instruction)?;
                self.construct(ty, &halves)?
            }
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot(instruction, ty)?
            }
            _ => return Ok(None),
        }))
    }

    fn integer_operand(&mut self, instruction: &Instruction, index: usize) -> Result<Value> {
        let value = self.operand(instruction, index)?;
        ensure!(value.ty.is_integer(), "it needs integers, and got {}", value.ty);
        Ok(value)
    }

    fn bit_field(&mut self, instruction: &Instruction) -> Result<Value> {
        let base = self.integer_operand(instruction, 0)?;
        let inserts = instruction.op == Op::BitFieldInsert;
        let [offset, count] = self.operands_from(instruction, 1 + usize::from(inserts))?;
        let offset = self.resize(&offset, base.ty.scalar(), false)?;
        let count = self.resize(&count, base.ty.scalar(), false)?;
        let (offset, count) =
            (self.splat(&offset, base.ty.lanes()), self.splat(&count, base.ty.lanes()));
        // An empty field would need a shift by the whole width, so it is chosen apart.
        let empty = self.compare("icmp eq", &count, &Value::zero(&base.ty));
        let spare = self.binary("sub", &Value::constant(&base.ty, base.ty.bits()?.into())?, &count);
        if inserts {
            let insert = self.operand(instruction, 1)?.expect(&base.ty)?;
            let mask = self.binary("lshr", &Value::constant(&base.ty, u128::MAX)?, &spare);
            let mask = self.binary("shl", &mask, &offset);
            let field = self.binary("shl", &insert, &offset);
            let changes = self.binary("xor", &field, &base);
            let changes = self.binary("and", &changes, &mask);
            let result = self.binary("xor", &base, &changes);
            return Ok(self.select(&empty, &base, &result));
        }
        let above = self.binary("sub", &spare, &offset);
        let top = self.binary("shl", &base, &above);
        let field = self.binary(
            if instruction.op == Op::BitFieldSExtract { "ashr" } else { "lshr" },
            &top,
            &spare,
        );
        Ok(self.select(&empty, &Value::zero(&base.ty), &field))
    }

    /// The low and the high half of a result.
    fn extended(&mut self, instruction: &Instruction) -> Result<[Value; 2]> {
        let a = self.integer_operand(instruction, 0)?;
        let b = self.operand(instruction, 1)?.expect(&a.ty)?;
        let (low, overflow) = match instruction.op {
            Op::IAddCarry => {
                let sum = self.binary("add", &a, &b);
                let carry = self.compare("icmp ult", &sum, &a);
                (sum, carry)
            }
            Op::ISubBorrow => (self.binary("sub", &a, &b), self.compare("icmp ult", &a, &b)),
            op => {
                let factors =
                    [&a, &b].map(|factor| super::calls::number(factor, op == Op::SMulExtended));
                let [first, second] = factors;
                return Ok([
                    self.binary("mul", &a, &b),
                    self.built_in("mul_hi", &a.ty, &[first?, second?]),
                ]);
            }
        };
        Ok([low, self.cast("zext", &overflow, &a.ty)])
    }

    fn integer_dot(&mut self, instruction: &Instruction, ty: &Type) -> Result<Value> {
        let signs = match instruction.op {
            Op::SDot | Op::SDotAccSat => [true, true],
            Op::UDot | Op::UDotAccSat => [false, false],
            _ => [true, false],
        };
        ensure!(matches!(ty, Type::Int(_)), "its result must be an integer");
        let mut widened = |index: usize| {
            let mut vector = self.integer_operand(instruction, index)?;
            if vector.ty.lanes() == 1 {
                vector =
                    self.cast("bitcast", &vector.expect(&Type::Int(32))?, &Type::Int(8).times(4));
            }
            self.resize(&vector, &vector.ty.with_scalar(ty), signs[index])
        };
        let (a, b) = (widened(0)?, widened(1)?);
        let products = self.binary("mul", &a, &b.expect(&a.ty)?);
        let sum = self.reduce("add", &products);
        if matches!(instruction.op, Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(sum);
        }
        let accumulator = self.operand(instruction, 2)?.expect(ty)?;
        Ok(self.intrinsic(if signs[0] { "sadd.sat" } else { "uadd.sat" }, &[&sum, &accumulator]))
    }
}
