//! Computes `OpSpecConstantOp`. An array's length and a variable's first value may depend on one,
//! and LLVM has constant expressions for little but addresses.

use crate::body::memory::Chain;
use crate::error::Result;
use crate::module::Module;
use crate::parse::Instruction;
use crate::types::Type;
use crate::value::{Known, Value};
use rspirv::spirv::Op;

impl Module<'_> {
    /// The operation's result, or `None` if it has to wait until the kernel runs.
    pub fn fold(&self, operation: &Instruction, ty: &Type) -> Result<Option<Value>> {
        let ids = match operation.op {
            Op::CompositeExtract => operation.operands.get(..1).unwrap_or_default(),
            Op::CompositeInsert | Op::VectorShuffle => {
                operation.operands.get(..2).unwrap_or_default()
            }
            _ => operation.rest(0),
        };
        if ids.iter().any(|id| self.deferred.contains_key(id))
            || self.decorations.changes_conversion(operation.id)
        {
            return Ok(None);
        }
        if let Some(chain) = Chain::of(operation.op) {
            let operands = chain.operands(operation).iter().map(|&id| self.constant(id));
            let (flags, list) =
                chain.address(self, operation, &operands.collect::<Result<Vec<_>>>()?)?;
            return Ok(Some(Value::new(ty.clone(), &format!("getelementptr {flags}({list})"))));
        }
        let operands = ids.iter().map(|&id| self.constant(id)).collect::<Result<Vec<_>>>()?;
        let cast = |name: &str, from: &Value| {
            Some(Value::new(ty.clone(), &format!("{name} ({from} to {ty})")))
        };
        Ok(match (operation.op, operands.as_slice()) {
            (Op::Bitcast, [from]) if from.ty == *ty => Some(from.clone()),
            (Op::PtrCastToGeneric | Op::GenericCastToPtr, [from]) => cast("addrspacecast", from),
            (Op::ConvertPtrToU, [from]) => cast("ptrtoint", from),
            (Op::ConvertUToPtr, [from]) => cast("inttoptr", from),
            (Op::Select, [condition, yes, no]) if condition.bits().is_some() => {
                Some(if condition.bits() == Some(1) { yes } else { no }.clone())
            }
            (Op::CompositeExtract, [composite]) => operation
                .rest(1)
                .iter()
                .try_fold(composite, |whole, &index| part(whole, index))
                .cloned(),
            (Op::CompositeInsert, [object, composite]) => {
                inserted(object, composite, operation.rest(2))
            }
            (Op::VectorShuffle, [first, second]) => {
                let pick = |index: u32| match index.checked_sub(first.ty.lanes()) {
                    None => part(first, index).cloned(),
                    Some(index) => part(second, index).cloned(),
                };
                let lanes: Option<Vec<_>> =
                    operation.rest(2).iter().take(17).map(|&index| pick(index)).collect();
                lanes.map(|lanes| Value::composite(ty, lanes)).transpose()?
            }
            (op, _) => lane_wise(op, &operands, ty),
        })
    }
}

fn part(composite: &Value, index: u32) -> Option<&Value> {
    if let Known::Parts(parts) = &composite.known { parts.get(index as usize) } else { None }
}

fn inserted(object: &Value, composite: &Value, path: &[u32]) -> Option<Value> {
    let Some((&index, rest)) = path.split_first() else {
        return Some(object.clone());
    };
    let Known::Parts(parts) = &composite.known else {
        return None;
    };
    let mut parts = parts.to_vec();
    let slot = parts.get_mut(index as usize)?;
    *slot = inserted(object, slot, rest)?;
    Value::composite(&composite.ty, parts).ok()
}

fn lane_wise(op: Op, operands: &[Value], ty: &Type) -> Option<Value> {
    if let Type::Vector(element, lanes) = ty {
        let lane = |index| {
            let operands: Option<Vec<_>> =
                operands.iter().map(|operand| part(operand, index).cloned()).collect();
            lane_wise(op, &operands?, element)
        };
        return Value::composite(ty, (0..*lanes).map(lane).collect::<Option<_>>()?).ok();
    }
    let bits = match (op, operands) {
        (Op::Bitcast, [from]) if from.ty.bits() == ty.bits() => from.bits()?,
        (Op::Select, [condition, yes, no]) => {
            if condition.bits()? == 1 { yes } else { no }.bits()?
        }
        (_, [a] | [a, _]) => {
            let b = operands.last()?;
            if a.ty.is_float() {
                float(op, real(a)?, real(b)?, ty)?
            } else {
                integer(op, a, b, ty)?
            }
        }
        _ => return None,
    };
    Value::constant(ty, bits).ok()
}

fn signed(value: &Value) -> Option<i128> {
    let unused = 128 - value.ty.bits().ok()?;
    Some((value.bits()? as i128) << unused >> unused)
}

/// `right` repeats `left` for an operation with one operand.
fn integer(op: Op, left: &Value, right: &Value, ty: &Type) -> Option<u128> {
    let (a, b) = (left.bits()?, right.bits()?);
    let (signed_a, signed_b) = (signed(left)?, signed(right)?);
    let shift = u32::try_from(b).unwrap_or(u32::MAX);
    Some(match (op, ty) {
        (Op::UConvert, _) => a,
        (Op::SConvert, _) => signed_a as u128,
        (Op::ConvertUToF, Type::Float(32)) => (a as f32).to_bits().into(),
        (Op::ConvertUToF, Type::Float(64)) => (a as f64).to_bits().into(),
        (Op::ConvertSToF, Type::Float(32)) => (signed_a as f32).to_bits().into(),
        (Op::ConvertSToF, Type::Float(64)) => (signed_a as f64).to_bits().into(),
        (Op::SNegate, _) => a.wrapping_neg(),
        (Op::Not | Op::LogicalNot, _) => !a,
        (Op::IAdd, _) => a.wrapping_add(b),
        (Op::ISub, _) => a.wrapping_sub(b),
        (Op::IMul, _) => a.wrapping_mul(b),
        (Op::UDiv, _) => a.checked_div(b)?,
        (Op::UMod, _) => a.checked_rem(b)?,
        (Op::SDiv, _) => signed_a.checked_div(signed_b)? as u128,
        (Op::SRem, _) => signed_a.checked_rem(signed_b)? as u128,
        (Op::SMod, _) => match signed_a.checked_rem(signed_b)? {
            rest if rest != 0 && (rest ^ signed_b) < 0 => (rest + signed_b) as u128,
            rest => rest as u128,
        },
        (Op::ShiftLeftLogical, _) => a.checked_shl(shift)?,
        (Op::ShiftRightLogical, _) => a.checked_shr(shift)?,
        (Op::ShiftRightArithmetic, _) => signed_a.checked_shr(shift)? as u128,
        (Op::BitwiseAnd | Op::LogicalAnd, _) => a & b,
        (Op::BitwiseOr | Op::LogicalOr, _) => a | b,
        (Op::BitwiseXor, _) => a ^ b,
        (Op::IEqual | Op::LogicalEqual, _) => (a == b).into(),
        (Op::INotEqual | Op::LogicalNotEqual, _) => (a != b).into(),
        (Op::ULessThan, _) => (a < b).into(),
        (Op::ULessThanEqual, _) => (a <= b).into(),
        (Op::UGreaterThan, _) => (a > b).into(),
        (Op::UGreaterThanEqual, _) => (a >= b).into(),
        (Op::SLessThan, _) => (signed_a < signed_b).into(),
        (Op::SLessThanEqual, _) => (signed_a <= signed_b).into(),
        (Op::SGreaterThan, _) => (signed_a > signed_b).into(),
        (Op::SGreaterThanEqual, _) => (signed_a >= signed_b).into(),
        _ => return None,
    })
}

fn real(value: &Value) -> Option<f64> {
    match value.ty {
        Type::Float(32) => Some(f32::from_bits(value.bits()? as u32).into()),
        Type::Float(64) => Some(f64::from_bits(value.bits()? as u64)),
        _ => None,
    }
}

/// A `double` has over twice the precision of a `float`, so rounding twice does no harm here.
fn float(op: Op, a: f64, b: f64, ty: &Type) -> Option<u128> {
    let result = match op {
        Op::ConvertFToU => return Some(a as u128),
        Op::ConvertFToS => return Some(a as i128 as u128),
        Op::FConvert => a,
        Op::FNegate => -a,
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul => a * b,
        Op::FDiv => a / b,
        Op::FRem => a % b,
        _ => return None,
    };
    match ty {
        Type::Float(32) => Some((result as f32).to_bits().into()),
        Type::Float(64) => Some(result.to_bits().into()),
        _ => None,
    }
}
