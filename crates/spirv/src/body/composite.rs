//! Building and taking apart vectors, arrays and structures.

use super::{Body, Handled, emit};
use crate::error::{Result, ensure};
use crate::parse::Instruction;
use crate::types::Type;
use crate::value::{Value, check_parts, list};
use rspirv::spirv::Op;

impl Body<'_, '_> {
    pub(super) fn composite(&mut self, instruction: &Instruction, ty: &Type) -> Handled {
        Ok(Some(match instruction.op {
            Op::Undef => Value::new(ty.clone(), "undef"),
            Op::CopyObject => self.operand(instruction, 0)?,
            Op::CopyLogical => {
                let from = self.operand(instruction, 0)?;
                self.copy_logical(&from, ty)?
            }
            Op::CompositeConstruct => {
                let mut parts = self.all(&self.module.constituents(instruction)?)?;
                if let Type::Vector(_, lanes) = ty {
                    ensure!(
                        parts.len() <= *lanes as usize,
                        "it gives {} parts for {ty}",
                        parts.len()
                    );
                    parts = parts.iter().flat_map(|part| self.lanes(part)).collect();
                }
                self.construct(ty, &parts)?
            }
            Op::CompositeExtract => {
                let whole = self.operand(instruction, 0)?;
                instruction
                    .rest(1)
                    .iter()
                    .try_fold(whole, |whole, &index| self.extract(&whole, index.into()))?
            }
            Op::CompositeInsert => {
                let [object, whole] = self.operands(instruction)?;
                self.insert_at(&whole, instruction.rest(2), &object)?
            }
            Op::VectorExtractDynamic => {
                let [vector, index] = self.operands(instruction)?;
                emit!(self, vector.ty.scalar(), "extractelement {vector}, {index}")
            }
            Op::VectorInsertDynamic => {
                let [vector, lane, index] = self.operands(instruction)?;
                emit!(self, &vector.ty, "insertelement {vector}, {lane}, {index}")
            }
            Op::VectorShuffle => self.shuffle(instruction, ty)?,
            _ => return Ok(None),
        }))
    }

    /// A lane of a vector. A scalar is its own only lane.
    pub(super) fn lane(&mut self, vector: &Value, index: u32) -> Value {
        if vector.ty.lanes() == 1 {
            return vector.clone();
        }
        emit!(self, vector.ty.scalar(), "extractelement {vector}, i32 {index}")
    }

    pub(super) fn lanes(&mut self, vector: &Value) -> Vec<Value> {
        (0..vector.ty.lanes()).map(|index| self.lane(vector, index)).collect()
    }

    /// The inverse of [`Self::lanes`]. There is at least one lane, and all have one type.
    pub(super) fn vector(&mut self, lanes: &[Value]) -> Value {
        if let [scalar] = lanes {
            return scalar.clone();
        }
        let mut vector = Value::new(lanes[0].ty.times(lanes.len() as u32), "poison");
        for (index, lane) in lanes.iter().enumerate() {
            vector = emit!(self, &vector.ty, "insertelement {vector}, {lane}, i32 {index}");
        }
        vector
    }

    pub(super) fn splat(&mut self, scalar: &Value, lanes: u32) -> Value {
        self.vector(&vec![scalar.clone(); lanes as usize])
    }

    pub(super) fn map_lanes(
        &mut self,
        vector: &Value,
        mut map: impl FnMut(&mut Self, &Value) -> Result<Value>,
    ) -> Result<Value> {
        let lanes =
            self.lanes(vector).iter().map(|lane| map(self, lane)).collect::<Result<Vec<_>>>()?;
        Ok(self.vector(&lanes))
    }

    pub(super) fn construct(&mut self, ty: &Type, parts: &[Value]) -> Result<Value> {
        check_parts(ty, parts)?;
        (0..).zip(parts).try_fold(Value::new(ty.clone(), "undef"), |whole, (index, part)| {
            self.insert(&whole, index, part)
        })
    }

    fn extract(&mut self, whole: &Value, index: u64) -> Result<Value> {
        self.module.charge_type(&whole.ty)?;
        let ty = whole.ty.part(index)?;
        Ok(match whole.ty {
            Type::Vector(..) => self.lane(whole, index as u32),
            _ => emit!(self, ty, "extractvalue {whole}, {index}"),
        })
    }

    fn insert(&mut self, whole: &Value, index: u64, part: &Value) -> Result<Value> {
        self.module.charge_type(&whole.ty)?;
        let part = part.clone().expect(whole.ty.part(index)?)?;
        Ok(match whole.ty {
            Type::Vector(..) => {
                emit!(self, &whole.ty, "insertelement {whole}, {part}, i32 {index}")
            }
            _ => emit!(self, &whole.ty, "insertvalue {whole}, {part}, {index}"),
        })
    }

    fn insert_at(&mut self, whole: &Value, path: &[u32], object: &Value) -> Result<Value> {
        match *path {
            [] => Ok(object.clone()),
            [index] => self.insert(whole, index.into(), object),
            [index, ref rest @ ..] => {
                let part = self.extract(whole, index.into())?;
                let part = self.insert_at(&part, rest, object)?;
                self.insert(whole, index.into(), &part)
            }
        }
    }

    /// Converts between two declarations of the same shape.
    fn copy_logical(&mut self, from: &Value, ty: &Type) -> Result<Value> {
        /// About the length of the two lines that each part takes.
        const PART_BYTES: usize = 1024;
        if from.ty == *ty {
            return Ok(from.clone());
        }
        let count = ty.count()?;
        ensure!(from.ty.count()? == count, "{} and {ty} differ in shape", from.ty);
        self.module.charge((count as usize).saturating_mul(PART_BYTES + from.text.len()))?;
        let mut whole = Value::new(ty.clone(), "undef");
        for index in 0..count {
            let part = self.extract(from, index)?;
            let part = self.copy_logical(&part, ty.part(index)?)?;
            whole = self.insert(&whole, index, &part)?;
        }
        Ok(whole)
    }

    fn shuffle(&mut self, instruction: &Instruction, ty: &Type) -> Result<Value> {
        const UNDEFINED: u32 = u32::MAX;
        let [first, second] = self.operands(instruction)?;
        let (picks, split) = (instruction.rest(2), first.ty.lanes());
        let all_vectors = [&first.ty, &second.ty, ty]
            .iter()
            .all(|each| each.lanes() > 1 && each.scalar() == ty.scalar());
        ensure!(
            all_vectors && picks.len() == ty.lanes() as usize,
            "its operands do not fit its result type {ty}"
        );
        let limit = split + second.ty.lanes();
        ensure!(
            picks.iter().all(|&pick| pick < limit || pick == UNDEFINED),
            "it picks a component past the last"
        );
        // Any value will do for an undefined component, but LLVM's would be poison.
        let picks = picks.iter().map(|&pick| if pick == UNDEFINED { 0 } else { pick });
        if first.ty == second.ty {
            let mask = list(picks.map(Value::int));
            return Ok(emit!(
                self,
                ty,
                "shufflevector {first}, {second}, <{} x i32> <{mask}>",
                ty.lanes()
            ));
        }
        let lanes = picks.map(|pick| {
            if pick < split { self.lane(&first, pick) } else { self.lane(&second, pick - split) }
        });
        let lanes: Vec<_> = lanes.collect();
        Ok(self.vector(&lanes))
    }
}
