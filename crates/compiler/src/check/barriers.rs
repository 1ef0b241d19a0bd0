//! Finds barriers that only part of a work-group reaches.
//!
//! Most barriers plainly depend on nothing that differs between work-items, and stay as they are.
//! At any other, each work-item signs a slot in local memory, and then looks for the signatures of
//! the first work-item and of the next. If any is absent, somebody sees a gap.

use super::{Checker, report_unless, support};
use crate::llvm::{Builder, IntPredicate, Module, Opcode, Ordering, Value, space};
use crate::middle::divergence;
use crate::middle::flow::Flow;
use crate::middle::primitives::{self, Primitive};
use sorrel_protocol::check::Action;

const SLOTS: &str = "sorrel.check.slots";
/// A call of this uses the slots, so that they get a place in local memory.
const RESERVATION: &str = "sorrel.check.reserve";

pub fn reserve_slots(module: Module, max_group_size: u64) {
    let barriers = Primitive::Barrier.calls(module);
    if barriers.is_empty() {
        return;
    }
    let ty = module.context().int(16).array(max_group_size + 1);
    let slots = module.add_variable(SLOTS, ty, space::LOCAL);
    slots.set_initializer(Some(ty.undef()));
    slots.internalise();
    for barrier in barriers {
        support::notify(&Builder::before(barrier), RESERVATION, &[slots]);
    }
}

/// The function's barriers that some work-items might miss, from last to first.
pub fn doubtful(function: Value, is_kernel: bool) -> Vec<Value> {
    let calls = |name: &str| -> Vec<Value> {
        let named = |call: &Value| call.callee().is_some_and(|it| it.name() == name);
        function.instructions().filter(named).collect()
    };
    calls(RESERVATION).into_iter().for_each(Value::erase);
    let mut barriers = calls(Primitive::Barrier.symbol());
    if is_kernel && !barriers.is_empty() {
        let flow = Flow::new(function);
        let individual = function.instructions().filter(|&it| is_individual(it)).collect();
        let divergent = divergence::branches(&flow, individual);
        let is_divergent = |&block: &usize| divergent.values().any(|it| it.ways_to(block) > 0);
        barriers.retain(|it| flow.numbers.get(&it.block()).is_some_and(is_divergent));
    }
    barriers.reverse();
    barriers
}

/// Whether the result can differ between work-items even where the operands do not.
fn is_individual(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg | Opcode::LLVMAlloca) => true,
        Some(Opcode::LLVMLoad) => instruction.ordering() != Ordering::LLVMAtomicOrderingNotAtomic,
        _ => instruction.callee().is_some_and(|callee| match Primitive::of(callee) {
            Some(
                Primitive::GlobalId
                | Primitive::LocalId
                | Primitive::SubGroupId
                | Primitive::SubGroupLocalId,
            ) => true,
            Some(_) => primitives::is_convergent(callee),
            None => !callee.is_declaration(),
        }),
    }
}

impl Checker<'_> {
    pub(super) fn check_barrier(&mut self, barrier: Value) {
        let slots = self.module.variables().find(|variable| variable.name() == SLOTS);
        let (Some(slots), Some(next), Some(callee)) = (slots, barrier.next(), barrier.callee())
        else {
            return;
        };
        let site = self.site(barrier, Action::Barrier);
        let (builder, ty) = (Builder::before(barrier), barrier.context().int(16));
        let signature = ty.constant(0xa000 | self.table.sites.len() as u64 & 0xfff);
        let own = support::linear(&builder, Primitive::LocalId, Primitive::LocalSize);
        let slot = builder.index(ty, slots, &[own]);
        builder.store(signature, slot, 2);

        let builder = Builder::before(next);
        let equal = |a, b| builder.compare(IntPredicate::LLVMIntEQ, a, b);
        let has_signed =
            |index| equal(builder.load(ty, builder.index(ty, slots, &[index]), 2), signature);
        let [width, height, depth] = support::query(&builder, Primitive::LocalSize);
        let neighbour = builder.add(own, own.ty().constant(1));
        let is_last = equal(neighbour, builder.mul(width, builder.mul(height, depth)));
        let all =
            builder.and(has_signed(own.ty().zero()), builder.or(is_last, has_signed(neighbour)));
        let again = builder.call(callee, &[]);
        builder.store(ty.zero(), slot, 2);
        report_unless(all, again, site, &[]);
    }
}
