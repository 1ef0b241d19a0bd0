//! Gives sequential consistency, which Vulkan's memory model lacks.
//!
//! Each such operation becomes one that both reads and writes, and both acquires and releases. Any
//! two of those on one location synchronise, so no work-items can see them in different orders.
//!
//! A relaxed load that a loop waits for becomes an update too. Mesa would reuse the value that the
//! work-item last saw, or delete the loop for having no effect, even if the load said `Volatile`.

use crate::translate::expand;
use sorrel_ir::{Access, Atomic, Builder, Compare, Flow, Function, MemoryOrder, Op, Type, Value};

/// Comes after [`super::atomics`], which leaves loads and exchanges of integers only.
pub fn order_totally(function: &Function) -> Function {
    expand(function, |b, step| {
        if let Op::Atomic(Atomic::Load, access @ Access { volatile: true, .. }) = step.inst.op {
            let access = Access { volatile: false, ..access };
            return Some(read(b, access, step.inst.ty, step.args[0][0]));
        }
        let Op::Atomic(op, access @ Access { order: MemoryOrder::Sequential, .. }) = step.inst.op
        else {
            return None;
        };
        let (access, args) =
            (Access { order: MemoryOrder::AcquireRelease, ..access }, step.operands());
        Some(match op {
            Atomic::Load => read(b, access, step.inst.ty, args[0]),
            Atomic::Store => b.emit(Op::Atomic(Atomic::Exchange, access), b.ty(args[1]), &args),
            Atomic::CompareExchange => compare_exchange(b, access, &args),
            _ => b.emit(Op::Atomic(op, access), step.inst.ty, &args),
        })
    })
}

fn read(b: &mut Builder, access: Access, ty: Type, pointer: Value) -> Value {
    let zero = b.int(ty, 0);
    b.emit(Op::Atomic(Atomic::Or, access), ty, &[pointer, zero])
}

/// An exchange that fails only reads, so the failure counts once [`read`] confirms it.
fn compare_exchange(b: &mut Builder, access: Access, args: &[Value]) -> Value {
    let (ty, expected) = (b.ty(args[1]), args[1]);
    let result = b.var(ty);
    b.repeat(|b| {
        let seen = b.emit(Op::Atomic(Atomic::CompareExchange, access), ty, args);
        let failed = b.compare(Compare::Ne, seen, expected);
        let last = b.either(failed, None, |b, failed| {
            vec![if failed { read(b, access, ty, args[0]) } else { seen }]
        })[0];
        b.set(result, last);
        let would_succeed = b.compare(Compare::Eq, last, expected);
        b.both(failed, would_succeed)
    });
    b.get(result)
}
