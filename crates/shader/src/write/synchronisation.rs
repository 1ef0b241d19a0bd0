//! Atomic operations, fences, barriers and sub-group operations.

use super::Writer;
use super::module::Id;
use sorrel_ir::{self as ir, Access, Atomic, Binary, Form, Inst, MemoryOrder, MemoryScope, Type};
use spirv::{BuiltIn, Capability, GroupOperation, MemorySemantics, Op, Scope};

const ALL_MEMORY: MemorySemantics =
    MemorySemantics::UNIFORM_MEMORY.union(MemorySemantics::WORKGROUP_MEMORY);

impl Writer<'_> {
    fn semantics(&mut self, order: MemoryOrder, memories: MemorySemantics) -> Id {
        let mut bits = match (order.acquires(), order.releases()) {
            (false, false) => return self.module.word(0),
            (true, false) => memories | MemorySemantics::ACQUIRE,
            (false, true) => memories | MemorySemantics::RELEASE,
            (true, true) => memories | MemorySemantics::ACQUIRE_RELEASE,
        };
        bits.set(MemorySemantics::MAKE_VISIBLE, self.target.memory_model && order.acquires());
        bits.set(MemorySemantics::MAKE_AVAILABLE, self.target.memory_model && order.releases());
        self.module.word(bits.bits())
    }

    /// `ty` is the type in memory. A store gives an id that means nothing.
    pub(super) fn atomic(
        &mut self,
        op: Atomic,
        access: Access,
        ty: Type,
        args: &[Id],
    ) -> Option<Id> {
        if ty == Type::I64 {
            self.module.require(Capability::Int64Atomics);
        }
        let order = access.order;
        let for_load = if order.acquires() { MemoryOrder::Acquire } else { MemoryOrder::Relaxed };
        let order = match op {
            Atomic::Load => for_load,
            Atomic::Store if order.releases() => MemoryOrder::Release,
            Atomic::Store => MemoryOrder::Relaxed,
            _ => order,
        };
        let pointer = self.pointer(access, ty, args[0]);
        let mut operands =
            vec![pointer, self.scope_of(access.space), self.semantics(order, ALL_MEMORY)];
        if op == Atomic::CompareExchange {
            operands.push(self.semantics(for_load, ALL_MEMORY));
        }
        // The value to compare with comes last.
        operands.extend(args[1..].iter().rev());
        let op = match op {
            Atomic::Store => {
                self.module.effect(Op::AtomicStore, &operands);
                return Some(pointer);
            }
            Atomic::Load => Op::AtomicLoad,
            Atomic::Exchange => Op::AtomicExchange,
            Atomic::CompareExchange => Op::AtomicCompareExchange,
            Atomic::Add => Op::AtomicIAdd,
            Atomic::Sub => Op::AtomicISub,
            Atomic::And => Op::AtomicAnd,
            Atomic::Or => Op::AtomicOr,
            Atomic::Xor => Op::AtomicXor,
            Atomic::SMin => Op::AtomicSMin,
            Atomic::SMax => Op::AtomicSMax,
            Atomic::UMin => Op::AtomicUMin,
            Atomic::UMax => Op::AtomicUMax,
            Atomic::FAdd => {
                self.module.extend("SPV_EXT_shader_atomic_float_add");
                self.module.require(Capability::AtomicFloat32AddEXT);
                Op::AtomicFAddEXT
            }
            Atomic::FSub | Atomic::FMin | Atomic::FMax => return None,
        };
        Some(self.emit(op, ty, &operands))
    }

    pub(super) fn fence(&mut self, order: MemoryOrder, scope: MemoryScope) {
        let scope = match scope {
            MemoryScope::WorkItem => return,
            MemoryScope::SubGroup | MemoryScope::WorkGroup => Scope::Workgroup,
            MemoryScope::Device | MemoryScope::System => Scope::Device,
        };
        let operands = [self.module.word(scope as u32), self.semantics(order, ALL_MEMORY)];
        self.module.effect(Op::MemoryBarrier, &operands);
    }

    /// Ordering global memory too makes a GPU wait for its loads and stores in flight.
    pub(super) fn barrier(&mut self, orders_global: bool) {
        let memories = if orders_global { ALL_MEMORY } else { MemorySemantics::WORKGROUP_MEMORY };
        self.control_barrier(Scope::Workgroup, memories);
    }

    fn control_barrier(&mut self, scope: Scope, memories: MemorySemantics) {
        let scope = self.module.word(scope as u32);
        let semantics = self.semantics(MemoryOrder::AcquireRelease, memories);
        self.module.effect(Op::ControlBarrier, &[scope, scope, semantics]);
    }

    pub(super) fn sub_group_operation(&mut self, inst: &Inst, args: &[Id]) -> Option<Id> {
        let (ty, scope) = (inst.ty, self.module.word(Scope::Subgroup as u32));
        self.module.require(Capability::GroupNonUniform);
        Some(match inst.op {
            ir::Op::Lane => self.input(BuiltIn::SubgroupLocalInvocationId, ty),
            ir::Op::Meet => {
                self.control_barrier(Scope::Subgroup, ALL_MEMORY);
                scope
            }
            ir::Op::Ballot => {
                self.module.require(Capability::GroupNonUniformBallot);
                let words =
                    self.emit(Op::GroupNonUniformBallot, Type::I32.times(4), &[scope, args[0]]);
                let pair = self.emit(Op::VectorShuffle, Type::I32.times(2), &[words, words, 0, 1]);
                self.emit(Op::Bitcast, ty, &[pair])
            }
            ir::Op::ReadLane => {
                self.module.require(Capability::GroupNonUniformShuffle);
                let last = self.module.word(self.target.sub_group_size - 1);
                let lane = self.emit(Op::BitwiseAnd, Type::I32, &[args[1], last]);
                self.emit(Op::GroupNonUniformShuffle, ty, &[scope, args[0], lane])
            }
            ir::Op::Fold(op, form) => {
                self.module.require(Capability::GroupNonUniformArithmetic);
                let form = match form {
                    Form::Reduce => GroupOperation::Reduce,
                    Form::Inclusive => GroupOperation::InclusiveScan,
                    Form::Exclusive => GroupOperation::ExclusiveScan,
                };
                self.emit(fold(op)?, ty, &[scope, form as u32, args[0]])
            }
            _ => return None,
        })
    }
}

fn fold(op: Binary) -> Option<Op> {
    Some(match op {
        Binary::Add => Op::GroupNonUniformIAdd,
        Binary::Mul => Op::GroupNonUniformIMul,
        Binary::SMin => Op::GroupNonUniformSMin,
        Binary::SMax => Op::GroupNonUniformSMax,
        Binary::UMin => Op::GroupNonUniformUMin,
        Binary::UMax => Op::GroupNonUniformUMax,
        Binary::And => Op::GroupNonUniformBitwiseAnd,
        Binary::Or => Op::GroupNonUniformBitwiseOr,
        Binary::Xor => Op::GroupNonUniformBitwiseXor,
        Binary::FAdd => Op::GroupNonUniformFAdd,
        Binary::FMul => Op::GroupNonUniformFMul,
        Binary::FMin => Op::GroupNonUniformFMin,
        Binary::FMax => Op::GroupNonUniformFMax,
        _ => return None,
    })
}
