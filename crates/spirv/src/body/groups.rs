//! Operations of a whole work-group or sub-group.
//!
//! OpenCL C has these for scalars of 32 and 64 bits at least, so vectors go lane by lane and
//! narrower values are widened.

use super::calls::{Argument, const_pointer, number, pointer, signed, unsigned};
use super::{Body, Handled, emit};
use crate::error::{Result, bail, ensure};
use crate::parse::Instruction;
use crate::types::{GENERIC, INT, LONG, Type};
use crate::value::Value;
use rspirv::spirv::{GroupOperation, Op, Scope};

/// The operation's name in OpenCL C, and whether its integers are signed.
fn combination(op: Op) -> Option<(&'static str, bool)> {
    Some(match op {
        Op::GroupIAdd | Op::GroupFAdd | Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd => {
            ("add", false)
        }
        Op::GroupIMulKHR | Op::GroupFMulKHR | Op::GroupNonUniformIMul | Op::GroupNonUniformFMul => {
            ("mul", false)
        }
        Op::GroupSMin | Op::GroupNonUniformSMin => ("min", true),
        Op::GroupSMax | Op::GroupNonUniformSMax => ("max", true),
        Op::GroupUMin | Op::GroupFMin | Op::GroupNonUniformUMin | Op::GroupNonUniformFMin => {
            ("min", false)
        }
        Op::GroupUMax | Op::GroupFMax | Op::GroupNonUniformUMax | Op::GroupNonUniformFMax => {
            ("max", false)
        }
        Op::GroupBitwiseAndKHR
        | Op::GroupLogicalAndKHR
        | Op::GroupNonUniformBitwiseAnd
        | Op::GroupNonUniformLogicalAnd => ("and", false),
        Op::GroupBitwiseOrKHR
        | Op::GroupLogicalOrKHR
        | Op::GroupNonUniformBitwiseOr
        | Op::GroupNonUniformLogicalOr => ("or", false),
        Op::GroupBitwiseXorKHR
        | Op::GroupLogicalXorKHR
        | Op::GroupNonUniformBitwiseXor
        | Op::GroupNonUniformLogicalXor => ("xor", false),
        _ => return None,
    })
}

/// The built-in that moves a value between work-items, given one index.
fn movement(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupNonUniformBroadcast => "sub_group_non_uniform_broadcast",
        Op::GroupNonUniformShuffle | Op::SubgroupShuffleINTEL => "sub_group_shuffle",
        Op::GroupNonUniformShuffleXor | Op::SubgroupShuffleXorINTEL => "sub_group_shuffle_xor",
        Op::GroupNonUniformShuffleUp => "sub_group_shuffle_up",
        Op::GroupNonUniformShuffleDown => "sub_group_shuffle_down",
        _ => return None,
    })
}

/// The narrowest integer that the built-ins take and that holds a scalar's bits.
fn carrier(ty: &Type) -> Result<Type> {
    Ok(if ty.bits()? <= 32 { INT } else { LONG })
}

impl Body<'_, '_> {
    /// `work_group` or `sub_group`, by the execution scope in the first operand.
    pub(super) fn group_name(&mut self, instruction: &Instruction) -> Result<&'static str> {
        match Scope::from_u32(self.operand(instruction, 0)?.integer()? as u32) {
            Some(Scope::Workgroup) => Ok("work_group"),
            Some(Scope::Subgroup) => Ok("sub_group"),
            _ => bail!("its execution scope must be Workgroup or Subgroup"),
        }
    }

    pub(super) fn group(&mut self, instruction: &Instruction, ty: &Type) -> Handled {
        let op = instruction.op;
        let non_uniform = instruction.name.starts_with("GroupNonUniform");
        if non_uniform {
            ensure!(
                self.group_name(instruction)? == "sub_group",
                "its execution scope must be Subgroup"
            );
        }
        if let Some((name, is_signed)) = combination(op) {
            return self.combine(instruction, name, is_signed).map(Some);
        }
        if let Some(name) = movement(op) {
            let [value, index] = self.operands_from(instruction, non_uniform.into())?;
            let index = self.resize(&index, &INT, false)?;
            return self.move_value(name, &value, &[unsigned(&index)?]).map(Some);
        }
        Ok(Some(match op {
            Op::GroupAll | Op::GroupAny | Op::GroupNonUniformAll | Op::GroupNonUniformAny => {
                let group = if non_uniform {
                    "sub_group_non_uniform"
                } else {
                    self.group_name(instruction)?
                };
                let name =
                    if matches!(op, Op::GroupAll | Op::GroupNonUniformAll) { "all" } else { "any" };
                let predicate = self.predicate(instruction)?;
                self.built_in_test(&format!("{group}_{name}"), &[predicate])
            }
            Op::GroupBroadcast => {
                let group = self.group_name(instruction)?;
                let [value, index] = self.operands_from(instruction, 1)?;
                let index = self.resize(
                    &index,
                    &index.ty.with_scalar(if group == "sub_group" { &INT } else { &LONG }),
                    false,
                )?;
                let indices =
                    self.lanes(&index).iter().map(unsigned).collect::<Result<Vec<_>>>()?;
                self.move_value(&format!("{group}_broadcast"), &value, &indices)?
            }
            Op::GroupNonUniformBroadcastFirst => {
                let value = self.operand(instruction, 1)?;
                self.move_value("sub_group_broadcast_first", &value, &[])?
            }
            Op::GroupNonUniformRotateKHR => {
                let [value, delta] = self.operands_from(instruction, 1)?;
                let mut arguments = vec![signed(&self.resize(&delta, &INT, true)?)?];
                arguments.extend(self.cluster_size(instruction)?);
                let name = if arguments.len() == 1 {
                    "sub_group_rotate"
                } else {
                    "sub_group_clustered_rotate"
                };
                self.move_value(name, &value, &arguments)?
            }
            Op::GroupNonUniformElect => self.built_in_test("sub_group_elect", &[]),
            Op::GroupNonUniformAllEqual => {
                let value = self.operand(instruction, 1)?;
                let lanes = self.map_lanes(&value, |body, lane| {
                    let lane = if lane.ty.is_float() {
                        lane.clone()
                    } else {
                        body.resize(lane, &carrier(&lane.ty)?, false)?
                    };
                    Ok(body.built_in_test("sub_group_non_uniform_all_equal", &[unsigned(&lane)?]))
                })?;
                self.reduce("and", &lanes)
            }
            Op::GroupNonUniformBallot => {
                let predicate = self.predicate(instruction)?;
                self.built_in("sub_group_ballot", &INT.times(4), &[predicate])
            }
            Op::GroupNonUniformInverseBallot
            | Op::GroupNonUniformBallotBitExtract
            | Op::GroupNonUniformBallotBitCount
            | Op::GroupNonUniformBallotFindLSB
            | Op::GroupNonUniformBallotFindMSB => self.read_ballot(instruction, ty)?,
            Op::SubgroupShuffleDownINTEL | Op::SubgroupShuffleUpINTEL => {
                self.shuffle_two(instruction)?
            }
            Op::SubgroupBlockReadINTEL | Op::SubgroupBlockWriteINTEL => {
                self.block_access(instruction, ty)?
            }
            Op::ReadClockKHR => self.read_clock(instruction, ty)?,
            Op::GroupAsyncCopy => self.async_copy(instruction)?,
            Op::GroupWaitEvents => {
                let [count, events] = self.operands_from(instruction, 1)?;
                let (count, events) =
                    (self.resize(&count, &INT, true)?, self.in_space(&events, GENERIC)?);
                self.built_in(
                    "wait_group_events",
                    &Type::Void,
                    &[signed(&count)?, pointer(&events, &Type::Event)?],
                )
            }
            _ => return Ok(None),
        }))
    }

    fn predicate(&mut self, instruction: &Instruction) -> Result<Argument> {
        let predicate = self.operand(instruction, 1)?.expect(&Type::Bool)?;
        signed(&self.cast("zext", &predicate, &INT))
    }

    fn cluster_size(&mut self, instruction: &Instruction) -> Result<Option<Argument>> {
        let Some(id) = instruction.optional(3) else {
            return Ok(None);
        };
        let size = self.value(id)?;
        unsigned(&self.resize(&size, &INT, false)?).map(Some)
    }

    /// Passes a value's bits through a built-in that hands them to other work-items.
    fn move_value(&mut self, name: &str, value: &Value, rest: &[Argument]) -> Result<Value> {
        self.map_lanes(value, |body, lane| {
            let wide = carrier(&lane.ty)?;
            let bits =
                if lane.ty.is_float() { Type::Int(lane.ty.bits()?) } else { lane.ty.clone() };
            let sent = body.cast("bitcast", lane, &bits);
            let mut arguments = vec![unsigned(&body.resize(&sent, &wide, false)?)?];
            arguments.extend_from_slice(rest);
            let received = body.built_in(name, &wide, &arguments);
            let received = body.resize(&received, &bits, false)?;
            Ok(body.cast("bitcast", &received, &lane.ty))
        })
    }

    fn combine(
        &mut self,
        instruction: &Instruction,
        operation: &str,
        is_signed: bool,
    ) -> Result<Value> {
        let group = self.group_name(instruction)?;
        let is_core =
            (Op::GroupIAdd as u32..=Op::GroupSMax as u32).contains(&(instruction.op as u32));
        let family = if group == "sub_group" && !is_core { "sub_group_non_uniform" } else { group };
        let mut cluster = None;
        let name = match GroupOperation::from_u32(instruction.word(1)?) {
            Some(GroupOperation::Reduce) => format!("{family}_reduce_{operation}"),
            Some(GroupOperation::InclusiveScan) => format!("{family}_scan_inclusive_{operation}"),
            Some(GroupOperation::ExclusiveScan) => format!("{family}_scan_exclusive_{operation}"),
            Some(GroupOperation::ClusteredReduce) if instruction.optional(3).is_some() => {
                cluster = self.cluster_size(instruction)?;
                format!("sub_group_clustered_reduce_{operation}")
            }
            _ => bail!("OpenCL does not have its group operation"),
        };
        let value = self.operand(instruction, 2)?;
        self.map_lanes(&value, |body, lane| {
            let call = |body: &mut Self, value: &Value| -> Result<Value> {
                let arguments: Vec<_> =
                    std::iter::once(number(value, is_signed)?).chain(cluster.clone()).collect();
                Ok(body.built_in(&name, &value.ty, &arguments))
            };
            let wide = carrier(&lane.ty)?;
            if lane.ty.is_float() || lane.ty == wide {
                return call(body, lane);
            }
            // In the top bits, a narrow integer keeps its order and gets the right identity.
            let spare = if matches!(operation, "min" | "max") {
                wide.bits()?.saturating_sub(lane.ty.bits()?)
            } else {
                0
            };
            let widened = body.resize(lane, &wide, false)?;
            let raised = body.with_constant("shl", &widened, spare.into())?;
            let combined = call(body, &raised)?;
            let lowered = body.with_constant("lshr", &combined, spare.into())?;
            body.resize(&lowered, &lane.ty, false)
        })
    }

    fn read_ballot(&mut self, instruction: &Instruction, ty: &Type) -> Result<Value> {
        let counts = instruction.op == Op::GroupNonUniformBallotBitCount;
        let ballot = self.operand(instruction, 1 + usize::from(counts))?.expect(&INT.times(4))?;
        let ballot = unsigned(&ballot)?;
        let name = match (instruction.op, GroupOperation::from_u32(instruction.word(1)?)) {
            (Op::GroupNonUniformInverseBallot, _) => {
                return Ok(self.built_in_test("sub_group_inverse_ballot", &[ballot]));
            }
            (Op::GroupNonUniformBallotBitExtract, _) => {
                let index = self.operand(instruction, 2)?;
                let index = unsigned(&self.resize(&index, &INT, false)?)?;
                return Ok(self.built_in_test("sub_group_ballot_bit_extract", &[ballot, index]));
            }
            (Op::GroupNonUniformBallotFindLSB, _) => "sub_group_ballot_find_lsb",
            (Op::GroupNonUniformBallotFindMSB, _) => "sub_group_ballot_find_msb",
            (_, Some(GroupOperation::Reduce)) => "sub_group_ballot_bit_count",
            (_, Some(GroupOperation::InclusiveScan)) => "sub_group_ballot_inclusive_scan",
            (_, Some(GroupOperation::ExclusiveScan)) => "sub_group_ballot_exclusive_scan",
            _ => bail!("OpenCL does not have its group operation"),
        };
        let result = self.built_in(name, &INT, &[ballot]);
        self.resize(&result, ty, false)
    }

    /// Intel's shuffles see the two values of all work-items as one row, twice as long as the sub-group.
    fn shuffle_two(&mut self, instruction: &Instruction) -> Result<Value> {
        let [low, high, delta] = self.operands(instruction)?;
        let (high, delta) = (high.expect(&low.ty)?, self.resize(&delta, &INT, false)?);
        let size = self.built_in("get_max_sub_group_size", &INT, &[]);
        let own = self.built_in("get_sub_group_local_id", &INT, &[]);
        let position = if instruction.op == Op::SubgroupShuffleDownINTEL {
            self.binary("add", &own, &delta)
        } else {
            let start = self.binary("add", &own, &size);
            self.binary("sub", &start, &delta)
        };
        let mask = self.with_constant("sub", &size, 1)?;
        let lane = [unsigned(&self.binary("and", &position, &mask))?];
        let from_low = self.move_value("sub_group_shuffle", &low, &lane)?;
        let from_high = self.move_value("sub_group_shuffle", &high, &lane)?;
        let is_low = self.compare("icmp ult", &position, &size);
        Ok(self.select(&is_low, &from_low, &from_high))
    }

    /// Component `i` of work-item `n` is element `i * sub-group size + n` of the block.
    fn block_access(&mut self, instruction: &Instruction, ty: &Type) -> Result<Value> {
        let block = self.operand(instruction, 0)?;
        let data = if instruction.op == Op::SubgroupBlockWriteINTEL {
            Some(self.operand(instruction, 1)?)
        } else {
            None
        };
        let shape = data.as_ref().map_or(ty, |data| &data.ty);
        let element = shape.scalar();
        element.bits()?;
        // As in OpenCL C, the work-items meet first, so one may read a block that others wrote.
        self.built_in("sub_group_barrier", &Type::Void, &[unsigned(&Value::int(0))?]);
        let size = self.built_in("get_max_sub_group_size", &INT, &[]);
        let mut index = self.built_in("get_sub_group_local_id", &INT, &[]);
        let mut lanes = Vec::new();
        for lane in 0..shape.lanes() {
            let address =
                emit!(self, &block.ty, "getelementptr inbounds {element}, {block}, {index}");
            match &data {
                Some(data) => {
                    let value = self.lane(data, lane);
                    self.statement(format_args!("store {value}, {address}"));
                }
                None => lanes.push(emit!(self, element, "load {element}, {address}")),
            }
            index = self.binary("add nsw", &index, &size);
        }
        Ok(if lanes.is_empty() { Value::new(Type::Void, "") } else { self.vector(&lanes) })
    }

    fn read_clock(&mut self, instruction: &Instruction, ty: &Type) -> Result<Value> {
        let scope = match Scope::from_u32(self.operand(instruction, 0)?.integer()? as u32) {
            Some(Scope::Device) => "device",
            Some(Scope::Workgroup) => "work_group",
            Some(Scope::Subgroup) => "sub_group",
            _ => bail!("its scope must be Device, Workgroup or Subgroup"),
        };
        let (form, result) = if ty.lanes() == 1 { ("", LONG) } else { ("hilo_", INT.times(2)) };
        Ok(self.built_in(&format!("clock_read_{form}{scope}"), &result, &[]))
    }

    fn async_copy(&mut self, instruction: &Instruction) -> Result<Value> {
        ensure!(
            self.group_name(instruction)? == "work_group",
            "its execution scope must be Workgroup"
        );
        let [target, source, count, stride, event] = self.operands_from(instruction, 1)?;
        let element = self.module.pointee(&target.ty)?;
        let mut arguments = vec![pointer(&target, &element)?, const_pointer(&source, &element)?];
        arguments.push(unsigned(&self.resize(&count, &LONG, false)?)?);
        let strided = stride.bits() != Some(1);
        if strided {
            arguments.push(unsigned(&self.resize(&stride, &LONG, false)?)?);
        }
        arguments.push(signed(&event.expect(&Type::Event)?)?);
        let name = if strided { "async_work_group_strided_copy" } else { "async_work_group_copy" };
        Ok(self.built_in(name, &Type::Event, &arguments))
    }
}
