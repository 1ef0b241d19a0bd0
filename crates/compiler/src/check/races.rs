//! Tells the device's race detector of every access to shared memory, and of every barrier.

use super::memory::Access;
use super::origins::Bounds;
use super::{Checker, support};
use crate::llvm::{Builder, IntPredicate, Opcode, Value, space};
use crate::middle::calls::source_name;
use crate::middle::primitives::Primitive;
use sorrel_protocol::check::hook;

/// `CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE`.
const BOTH_FENCES: u64 = 3;

fn announce(builder: &Builder, name: &str, rest: &[Value]) {
    let group = support::linear(builder, Primitive::GroupId, Primitive::GroupCount);
    let item = support::linear(builder, Primitive::LocalId, Primitive::LocalSize);
    support::notify(builder, name, &[&[support::state(builder), group, item], rest].concat());
}

/// Comes before the library is linked, whose barriers no longer say what memory they order.
pub fn announce_barrier(call: Value) {
    let (Some(callee), Some(next)) = (call.callee().filter(|it| it.is_declaration()), call.next())
    else {
        return;
    };
    let (builder, word, name) =
        (Builder::before(call), call.context().int(64), source_name(callee));
    let flags = match (name.as_str(), call.arguments().first()) {
        (
            "barrier" | "work_group_barrier" | "sub_group_barrier" | "async_work_group_copy_fence",
            Some(&flags),
        ) => builder.coerce(flags, word),
        _ if name == "wait_group_events" || name.starts_with("work_group_") => {
            word.constant(BOTH_FENCES)
        }
        _ => return,
    };
    let details = [word.constant(name.starts_with("sub_group").into()), flags];
    announce(&builder, hook::ARRIVE, &details);
    announce(&Builder::before(next), hook::LEAVE, &details);
}

pub fn is_shared(access: &Access) -> bool {
    !matches!(access.pointer.ty().address_space(), space::PRIVATE | space::CONSTANT)
}

impl Checker<'_> {
    pub(super) fn announce_access(&mut self, access: &Access, bounds: Bounds, site: Value) {
        let Access { instruction, pointer, bytes, traits } = *access;
        // Others may run just before an atomic operation, and it sees what they did.
        let place = instruction.next().filter(|_| traits.atomic).unwrap_or(instruction);
        let (builder, context, word) = (Builder::before(place), site.context(), site.ty());
        let flag = |condition, bit| builder.select(condition, word.constant(bit), word.zero());
        let mut flags = match pointer.ty().address_space() {
            space::LOCAL => word.constant(hook::IS_LOCAL),
            space::GENERIC => {
                let is =
                    |test: Primitive| builder.call_named(test.symbol(), context.int(1), &[pointer]);
                builder.or(
                    flag(is(Primitive::IsLocal), hook::IS_LOCAL),
                    flag(is(Primitive::IsPrivate), hook::IS_PRIVATE),
                )
            }
            _ => word.zero(),
        };
        let stored =
            (instruction.is(Opcode::LLVMStore) && !traits.atomic).then(|| instruction.operand(0));
        if let Some(value) =
            stored.filter(|it| it.ty().scalar().is_int() || it.ty().scalar().is_float())
        {
            let ty = context.int(value.ty().scalar().bits() * value.ty().lanes());
            let [old, new] = [builder.load(ty, pointer, 1), builder.bitcast(value, ty)]
                .map(|it| builder.freeze(it));
            flags = builder.or(
                flags,
                flag(builder.compare(IntPredicate::LLVMIntEQ, old, new), hook::IS_SILENT),
            );
        }
        let step =
            1 << (bytes.as_u64().unwrap_or(1) as u32 | traits.alignment | 4).trailing_zeros();
        self.table.race_granule = self.table.race_granule.min(Some(step));
        let (address, bytes) = (builder.coerce(pointer, word), builder.coerce(bytes, word));
        announce(
            &builder,
            hook::ACCESS,
            &[site, address, bytes, bounds.object, bounds.offset, flags],
        );
    }
}
