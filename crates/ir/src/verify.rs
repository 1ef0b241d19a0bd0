//! Checks the rules that every pass may rely on and must keep.

use crate::analysis::Cfg;
use crate::{Block, Cast, Function, Inst, Op, Terminator, Type, Value};
use cranelift_entity::EntitySet;

/// Says what is wrong with a function, with its text.
pub fn verify(function: &Function) -> Result<(), String> {
    check(function).map_err(|fault| format!("{fault}, in\n{function}"))
}

fn check(function: &Function) -> Result<(), String> {
    let cfg = Cfg::new(function);
    let homes = cfg.homes(function);
    if !cfg.predecessors[function.entry].is_empty() {
        return Err("an edge leads to the entry".into());
    }
    let mut defined = EntitySet::new();
    for (number, &block) in cfg.order.iter().enumerate() {
        let data = &function[block];
        let reaches = |value: Value, defined: &EntitySet<Value>| {
            let dominates = homes[value].is_some_and(|home| cfg.dominates(home, block));
            function[value].op.is_floating() || (dominates && defined.contains(value))
        };
        for value in data.values() {
            let inst = &function[value];
            if !inst.args.iter().all(|&arg| reaches(arg, &defined)) {
                return Err(format!(
                    "an operand of `{}` in b{number} does not dominate it",
                    inst.op
                ));
            }
            if !is_well_typed(function, inst) {
                return Err(format!("the types of `{}` in b{number} do not fit", inst.op));
            }
            if !defined.insert(value) {
                return Err(format!("`{}` in b{number} is listed twice", inst.op));
            }
        }
        if !data.terminator.operands().all(|value| reaches(value, &defined)) {
            return Err(format!("an operand of the terminator of b{number} does not dominate it"));
        }
        let types =
            |values: &[Value]| values.iter().map(|&value| function[value].ty).collect::<Vec<_>>();
        let edges_fit = data
            .terminator
            .edges()
            .iter()
            .all(|edge| types(&edge.args) == types(&function[edge.block].params));
        let own_fit = match &data.terminator {
            Terminator::Branch { condition, .. } => function[*condition].ty == Type::BOOL,
            Terminator::Return(values) => types(values) == function.results,
            _ => true,
        };
        let is_shared =
            |next: Block| cfg.predecessors[next].len() > 1 || !function[next].params.is_empty();
        if data.ends_in_barrier() && data.successors().any(is_shared) {
            return Err(format!(
                "the barrier of b{number} leads to a block with parameters or other edges"
            ));
        }
        if !edges_fit || !own_fit {
            return Err(format!("the types of the terminator of b{number} do not fit"));
        }
    }
    Ok(())
}

fn is_well_typed(function: &Function, inst: &Inst) -> bool {
    let types: Vec<Type> = inst.args.iter().map(|&arg| function[arg].ty).collect();
    let ty = inst.ty;
    let is_mask =
        |masks: &[Type], data: Type| masks.iter().all(|&mask| mask == Type::BOOL.like(data));
    match (&inst.op, &types[..]) {
        (Op::Binary(..), &[a, b]) => a == ty && b == ty,
        (Op::Math(_) | Op::Hold(_) | Op::Fold(..), operands) => {
            operands.iter().all(|&operand| operand == ty)
        }
        (Op::Compare(_), &[a, b]) => a == b && ty == Type::BOOL.like(a),
        (Op::Cast(Cast::Bits), &[from]) => {
            from.bits() * u32::from(from.lanes) == ty.bits() * u32::from(ty.lanes)
        }
        (Op::Cast(Cast::Trunc | Cast::FpTrunc), &[from]) => {
            from.lanes == ty.lanes && from.bits() > ty.bits()
        }
        (Op::Cast(Cast::ZExt | Cast::SExt | Cast::FpExt), &[from]) => {
            from.lanes == ty.lanes && from.bits() < ty.bits()
        }
        (Op::Cast(_), &[from]) => from.lanes == ty.lanes,
        (Op::Select, &[condition, a, b]) => {
            a == ty && b == ty && (condition == Type::BOOL || is_mask(&[condition], ty))
        }
        (Op::PtrAdd { .. }, &[pointer, index]) => pointer.is_ptr() && index.is_int() && ty.is_ptr(),
        (Op::Load(_), [pointer, masks @ ..]) => pointer.is_ptr() && is_mask(masks, ty),
        (Op::Store(_), [pointer, value, masks @ ..]) => pointer.is_ptr() && is_mask(masks, *value),
        (Op::Splat, &[lane]) => lane == ty.element(),
        (Op::Extract, &[vector, index]) => vector.element() == ty && index.is_int(),
        (Op::Insert, &[vector, lane, index]) => {
            vector == ty && lane == ty.element() && index.is_int()
        }
        (Op::Require | Op::Stop | Op::Ballot, operands) => operands == [Type::BOOL],
        (Op::Result(_), [_]) => matches!(function[inst.args[0]].op, Op::Call(_)),
        (Op::Get(var), []) => function.vars[*var] == ty,
        (Op::Set(var), &[value]) => function.vars[*var] == value,
        (Op::Shuffle(picks), &[a, b]) => a == b && picks.iter().all(|&pick| pick < 2 * a.lanes),
        (Op::Binary(..) | Op::Compare(_) | Op::Cast(_) | Op::Select | Op::PtrAdd { .. }, _) => {
            false
        }
        (Op::Load(_) | Op::Store(_) | Op::Get(_) | Op::Set(_) | Op::Shuffle(_), _) => false,
        _ => true,
    }
}

/// Verifies a pass's result in builds with debug assertions.
pub(crate) fn debug_verify(function: &Function, pass: &str) {
    if cfg!(debug_assertions)
        && let Err(fault) = verify(function)
    {
        panic!("after {pass}: {fault}");
    }
}
