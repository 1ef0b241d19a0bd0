//! Pipes. SPIR-V's operands are those of the functions that Clang calls, in the same order.

use super::calls::signed;
use super::{Body, Handled};
use crate::error::{Result, bail};
use crate::parse::Instruction;
use crate::types::{GENERIC, INT, Type};
use crate::value::Value;
use rspirv::spirv::Op;

impl Body<'_, '_> {
    pub(super) fn pipe(&mut self, instruction: &Instruction, _: &Type) -> Handled {
        let (name, result) = match instruction.op {
            Op::ReadPipe => ("read_pipe_2", INT),
            Op::WritePipe => ("write_pipe_2", INT),
            Op::ReservedReadPipe => ("read_pipe_4", INT),
            Op::ReservedWritePipe => ("write_pipe_4", INT),
            Op::ReserveReadPipePackets | Op::GroupReserveReadPipePackets => {
                ("reserve_read_pipe", Type::ReserveId)
            }
            Op::ReserveWritePipePackets | Op::GroupReserveWritePipePackets => {
                ("reserve_write_pipe", Type::ReserveId)
            }
            Op::CommitReadPipe | Op::GroupCommitReadPipe => ("commit_read_pipe", Type::Void),
            Op::CommitWritePipe | Op::GroupCommitWritePipe => ("commit_write_pipe", Type::Void),
            Op::GetNumPipePackets => ("get_pipe_num_packets", INT),
            Op::GetMaxPipePackets => ("get_pipe_max_packets", INT),
            Op::IsValidReserveId => {
                let reservation = self.operand(instruction, 0)?;
                return Ok(Some(self.built_in(
                    "is_valid_reserve_id",
                    &Type::Bool,
                    &[signed(&reservation)?],
                )));
            }
            _ => return Ok(None),
        };
        let by_group = instruction.name.starts_with("Group");
        let group =
            if by_group { format!("{}_", self.group_name(instruction)?) } else { String::new() };
        let operands = self.all(instruction.rest(by_group.into()))?;
        let access = match operands.first().map(|pipe| &pipe.ty) {
            Some(Type::Pipe(access)) if name.starts_with("get") => ["_ro", "_wo"][*access as usize],
            Some(Type::Pipe(_)) => "",
            _ => bail!("it needs a pipe"),
        };
        let arguments = operands.iter().map(|operand| match operand.ty {
            Type::Pointer(..) => self.in_space(operand, GENERIC),
            Type::Int(_) => self.resize(operand, &INT, false),
            _ => Ok(operand.clone()),
        });
        let arguments = arguments.collect::<Result<Vec<Value>>>()?;
        Ok(Some(self.external(
            &format!("__{group}{name}{access}"),
            &result,
            &arguments.iter().collect::<Vec<_>>(),
        )))
    }
}
