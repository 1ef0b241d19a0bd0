//! Turns each access through a generic pointer into a branch on the pointer's tag.

use crate::foreign::unpack;
use crate::pointers::{LOCAL_TAG, PRIVATE_TAG};
use crate::translate::{Step, expand};
use sorrel_ir::{Access, Builder, Compare, Flow, Function, Op, Space, Type, Value};

/// The flags say which memories a generic pointer can reach at all, beside the global one.
pub fn resolve(function: &Function, has_local: bool, has_private: bool) -> Function {
    let local = has_local.then_some((LOCAL_TAG, Space::Local));
    let private = has_private.then_some((PRIVATE_TAG, Space::Private));
    let spaces: Vec<_> = local.into_iter().chain(private).collect();
    expand(function, |b, step| {
        let access = step.inst.op.access().filter(|access| access.space == Space::Generic)?;
        let result = choose(b, step, access, &spaces).pop();
        Some(result.unwrap_or_else(|| b.undef(Type::VOID)))
    })
}

fn choose(b: &mut Builder, step: &Step, access: Access, spaces: &[(i64, Space)]) -> Vec<Value> {
    let in_space = |b: &mut Builder, space| {
        let result = access_again(b, step, Access { space, ..access });
        if step.inst.ty == Type::VOID { Vec::new() } else { vec![result] }
    };
    let Some((&(tag, space), others)) = spaces.split_first() else {
        return in_space(b, Space::Global);
    };
    let [_, high] = unpack(b, step.args[0][0]);
    let is_there = b.compare_with(Compare::Eq, high, tag);
    b.either(is_there, None, |b, is_there| match is_there {
        true => in_space(b, space),
        false => choose(b, step, access, others),
    })
}

/// A load, a store or an atomic operation, with another [`Access`].
pub fn access_again(b: &mut Builder, step: &Step, access: Access) -> Value {
    let (ty, args) = (step.inst.ty, step.operands());
    match step.inst.op {
        Op::Atomic(op, _) if access.space == Space::Private => {
            b.plain_atomic(op, access, ty, &args)
        }
        Op::Atomic(op, _) => b.emit(Op::Atomic(op, access), ty, &args),
        Op::Load(_) => b.emit(Op::Load(access), ty, &args),
        _ => b.emit(Op::Store(access), ty, &args),
    }
}
