//! Atomic operations, fences and barriers. As in the built-in library, every atomic operation has
//! the widest scope, which satisfies any other.

use super::calls::{enumeration, unsigned};
use super::{Body, Handled, emit};
use crate::error::{Result, ensure};
use crate::parse::Instruction;
use crate::types::{INT, Type};
use crate::value::Value;
use rspirv::spirv::{MemorySemantics, Op, Scope};

/// The orderings that a kind of access can have.
#[derive(Clone, Copy)]
enum Direction {
    Read,
    Write,
    Both,
}

/// Semantics that are not known until the kernel runs get the strongest ordering.
fn ordering(semantics: &Value, direction: Direction) -> &'static str {
    let semantics = semantics
        .bits()
        .map_or(MemorySemantics::all(), |bits| MemorySemantics::from_bits_retain(bits as u32));
    let has = |flag| semantics.intersects(flag | MemorySemantics::ACQUIRE_RELEASE);
    match (has(MemorySemantics::ACQUIRE), has(MemorySemantics::RELEASE), direction) {
        _ if semantics.contains(MemorySemantics::SEQUENTIALLY_CONSISTENT) => "seq_cst",
        (true, true, Direction::Both) => "acq_rel",
        (true, _, Direction::Read | Direction::Both) => "acquire",
        (_, true, Direction::Write | Direction::Both) => "release",
        _ => "monotonic",
    }
}

/// OpenCL C's `memory_scope`.
fn memory_scope(value: &Value) -> u32 {
    match value.bits().and_then(|bits| Scope::from_u32(bits as u32)) {
        Some(Scope::Invocation) => 0,
        Some(Scope::Workgroup) => 1,
        Some(Scope::Device) => 2,
        Some(Scope::Subgroup) => 4,
        _ => 3,
    }
}

/// OpenCL C's `cl_mem_fence_flags`: local, global and image memory.
fn fence_flags(semantics: &Value) -> Value {
    let bits = semantics.bits().map_or(u32::MAX, |bits| bits as u32);
    Value::int((bits >> 8 & 3) | (bits >> 9 & 4))
}

fn operation(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::AtomicExchange | Op::AtomicFlagTestAndSet => "xchg",
        Op::AtomicIAdd | Op::AtomicIIncrement => "add",
        Op::AtomicISub | Op::AtomicIDecrement => "sub",
        Op::AtomicSMin => "min",
        Op::AtomicSMax => "max",
        Op::AtomicUMin => "umin",
        Op::AtomicUMax => "umax",
        Op::AtomicAnd => "and",
        Op::AtomicOr => "or",
        Op::AtomicXor => "xor",
        Op::AtomicFAddEXT => "fadd",
        Op::AtomicFMinEXT => "fmin",
        Op::AtomicFMaxEXT => "fmax",
        _ => return None,
    })
}

fn checked(ty: &Type) -> Result<u64> {
    ensure!(
        matches!(ty, Type::Int(32 | 64) | Type::Float(_) | Type::Pointer(..)),
        "OpenCL has no atomic operations on {ty}"
    );
    Ok(ty.size())
}

impl Body<'_, '_> {
    pub(super) fn atomic(&mut self, instruction: &Instruction, ty: &Type) -> Handled {
        let op = instruction.op;
        if let Some(name) = operation(op) {
            let [pointer, _, semantics] = self.operands(instruction)?;
            let value = match op {
                Op::AtomicFlagTestAndSet => Value::int(1),
                Op::AtomicIIncrement | Op::AtomicIDecrement => Value::constant(ty, 1)?,
                _ => self.operand(instruction, 3)?,
            };
            let (order, alignment) = (ordering(&semantics, Direction::Both), checked(&value.ty)?);
            let old = emit!(
                self,
                &value.ty,
                "atomicrmw {name} {pointer}, {value} {order}, align {alignment}"
            );
            return Ok(Some(if op == Op::AtomicFlagTestAndSet {
                self.compare("icmp ne", &old, &Value::int(0))
            } else {
                old
            }));
        }
        Ok(Some(match op {
            Op::AtomicLoad => {
                let [pointer, _, semantics] = self.operands(instruction)?;
                let (order, alignment) = (ordering(&semantics, Direction::Read), checked(ty)?);
                emit!(self, ty, "load atomic {ty}, {pointer} {order}, align {alignment}")
            }
            Op::AtomicStore | Op::AtomicFlagClear => {
                let [pointer, _, semantics] = self.operands(instruction)?;
                let value = if op == Op::AtomicStore {
                    self.operand(instruction, 3)?
                } else {
                    Value::zero(&INT)
                };
                let (order, alignment) =
                    (ordering(&semantics, Direction::Write), checked(&value.ty)?);
                self.statement(format_args!(
                    "store atomic {value}, {pointer} {order}, align {alignment}"
                ))
            }
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                self.compare_exchange(instruction, ty)?
            }
            Op::MemoryBarrier => {
                let semantics = self.operand(instruction, 1)?;
                // Some compilers write OpenCL C 1.2's `mem_fence` with no ordering.
                let order = match ordering(&semantics, Direction::Both) {
                    "monotonic" => "acq_rel",
                    order => order,
                };
                self.statement(format_args!("fence {order}"))
            }
            // A split barrier that only waits, and does all its work then, is a valid one.
            Op::ControlBarrierArriveINTEL => Value::new(Type::Void, ""),
            Op::ControlBarrier | Op::ControlBarrierWaitINTEL => {
                let group = self.group_name(instruction)?;
                let [scope, semantics] = self.operands_from(instruction, 1)?;
                let arguments = [
                    unsigned(&fence_flags(&semantics))?,
                    enumeration("memory_scope", memory_scope(&scope)),
                ];
                self.built_in(&format!("{group}_barrier"), &Type::Void, &arguments)
            }
            _ => return Ok(None),
        }))
    }

    fn compare_exchange(&mut self, instruction: &Instruction, ty: &Type) -> Result<Value> {
        let [pointer, _, equal, unequal, new, expected] = self.operands(instruction)?;
        let alignment = checked(ty)?;
        let bits = if ty.is_float() { Type::Int(ty.bits()?) } else { ty.clone() };
        let new = self.cast("bitcast", &new.expect(ty)?, &bits);
        let expected = self.cast("bitcast", &expected.expect(ty)?, &bits);
        let (success, failure) =
            (ordering(&equal, Direction::Both), ordering(&unequal, Direction::Read));
        let pair = emit!(
            self,
            &bits,
            "cmpxchg {pointer}, {expected}, {new} {success} {failure}, align {alignment}"
        );
        let old = emit!(self, &bits, "extractvalue {{ {bits}, i1 }} {}, 0", pair.text);
        Ok(self.cast("bitcast", &old, ty))
    }
}
