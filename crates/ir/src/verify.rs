//! Checks the rules that every pass may rely on and must keep.

use crate::analysis::Cfg;
use crate::{Atomic, Block, Cast, Function, Inst, Op, Terminator, Type, Value};
use cranelift_entity::EntitySet;

/// What is wrong with a function, with its text.
#[derive(Debug, thiserror::Error)]
#[error("{fault}, in\n{listing}")]
pub struct VerifyError {
    fault: Fault,
    listing: String,
}

/// Blocks have the numbers of the listing.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("an edge leads to the entry")]
    EdgeToEntry,
    #[error("an operand of `{0}` in b{1} does not dominate it")]
    Operand(Op, usize),
    #[error("the types of `{0}` in b{1} do not fit")]
    Types(Op, usize),
    #[error("`{0}` in b{1} is listed twice")]
    Repeated(Op, usize),
    #[error("an operand of the terminator of b{0} does not dominate it")]
    TerminatorOperand(usize),
    #[error("the types of the terminator of b{0} do not fit")]
    TerminatorTypes(usize),
    #[error("the barrier of b{0} leads to a block with parameters or other edges")]
    BarrierTarget(usize),
}

pub fn verify(function: &Function) -> Result<(), VerifyError> {
    check(function).map_err(|fault| VerifyError { fault, listing: function.to_string() })
}

fn check(function: &Function) -> Result<(), Fault> {
    let cfg = Cfg::new(function);
    let homes = cfg.homes(function);
    if !cfg.predecessors[function.entry].is_empty() {
        return Err(Fault::EdgeToEntry);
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
                return Err(Fault::Operand(inst.op.clone(), number));
            }
            if !is_well_typed(function, inst) {
                return Err(Fault::Types(inst.op.clone(), number));
            }
            if !defined.insert(value) {
                return Err(Fault::Repeated(inst.op.clone(), number));
            }
        }
        if !data.terminator.operands().all(|value| reaches(value, &defined)) {
            return Err(Fault::TerminatorOperand(number));
        }
        if !terminator_fits(function, &data.terminator) {
            return Err(Fault::TerminatorTypes(number));
        }
        let is_join =
            |next: Block| cfg.predecessors[next].len() > 1 || !function[next].params.is_empty();
        if data.ends_in_barrier() && data.successors().any(is_join) {
            return Err(Fault::BarrierTarget(number));
        }
    }
    Ok(())
}

fn types(function: &Function, values: &[Value]) -> Vec<Type> {
    values.iter().map(|&value| function[value].ty).collect()
}

fn terminator_fits(function: &Function, terminator: &Terminator) -> bool {
    let own_fit = match terminator {
        Terminator::Branch { condition, .. } => function[*condition].ty == Type::BOOL,
        Terminator::Return(values) => types(function, values) == function.results,
        _ => true,
    };
    let mut edges = terminator.edges().iter();
    own_fit
        && edges.all(|edge| {
            types(function, &edge.args) == types(function, &function[edge.block].params)
        })
}

fn is_well_typed(function: &Function, inst: &Inst) -> bool {
    let (ty, operands) = (inst.ty, types(function, &inst.args));
    let is_mask = |masks: &[Type], data: Type| {
        masks.len() <= 1 && masks.iter().all(|&mask| mask == Type::BOOL.like(data))
    };
    let points_to =
        |pointer: Type, data: Type| pointer == Type::PTR || pointer == Type::PTR.like(data);
    if inst.op.access().is_some_and(|access| !access.align.is_power_of_two()) {
        return false;
    }
    match (&inst.op, &operands[..]) {
        (Op::Param | Op::Argument(_) | Op::Lane | Op::Frames | Op::Meet | Op::Fence(..), []) => {
            true
        }
        (Op::Clock, []) => ty == Type::I64,
        (Op::Call(_) | Op::Foreign(_), _) | (Op::Keep(_), [_]) => true,
        (Op::Query(_, dimension), []) => *dimension < 3,
        (Op::Alloca { align, .. }, []) => ty == Type::PTR && align.is_power_of_two(),
        (Op::Binary(op, _), &[a, b]) => a == ty && b == ty && op.is_float() == ty.is_float(),
        (Op::Math(op), all) => all.len() == op.arity() && all.iter().all(|&operand| operand == ty),
        (Op::Hold(_) | Op::Fold(..), &[value]) => value == ty,
        (Op::Compare(op), &[a, b]) => {
            a == b && ty == Type::BOOL.like(a) && op.negated().is_none() == a.is_float()
        }
        (Op::Class(_), &[value]) => value.is_float() && ty == Type::BOOL.like(value),
        (Op::Cast(op), &[from]) => cast_fits(*op, from, ty),
        (Op::Select, &[condition, a, b]) => {
            a == ty && b == ty && (condition == Type::BOOL || is_mask(&[condition], ty))
        }
        (Op::PtrAdd { .. }, &[pointer, index]) => pointer.is_ptr() && index.is_int() && ty.is_ptr(),
        (Op::Load(_), &[pointer, ref masks @ ..]) => points_to(pointer, ty) && is_mask(masks, ty),
        (Op::Store(_), &[pointer, value, ref masks @ ..]) => {
            points_to(pointer, value) && is_mask(masks, value)
        }
        (Op::Atomic(op, _), &[Type::PTR, ref values @ ..]) => match op {
            Atomic::Load => values.is_empty(),
            Atomic::Store => values.len() == 1,
            Atomic::CompareExchange => values == [ty, ty],
            _ => values == [ty],
        },
        (Op::Prefetch { .. }, [Type::PTR] | [Type::PTR, Type::I64]) => true,
        (Op::ReadLane, &[value, lane]) => value == ty && lane.is_int(),
        (Op::Unanimous, [Type::BOOL]) => ty == Type::BOOL,
        (Op::Require | Op::Stop | Op::Ballot, [Type::BOOL]) => true,
        (Op::Result(_), [_]) => matches!(function[inst.args[0]].op, Op::Call(_)),
        (Op::Get(var), []) => function.vars[*var] == ty,
        (Op::Set(var), &[value]) => function.vars[*var] == value,
        (Op::Splat, &[lane]) => lane == ty.element(),
        (Op::Extract, &[vector, index]) => vector.element() == ty && index.is_int(),
        (Op::Insert, &[vector, lane, index]) => {
            vector == ty && lane == ty.element() && index.is_int()
        }
        (Op::Shuffle(picks), &[a, b]) => {
            a == b
                && ty == a.times(picks.len() as u32)
                && picks.iter().all(|&pick| pick < 2 * a.lanes)
        }
        (Op::Permute, &[vector, indices]) => vector == ty && indices == Type::I32.like(ty),
        _ => false,
    }
}

fn cast_fits(op: Cast, from: Type, to: Type) -> bool {
    let (ints, floats) = (from.is_int() && to.is_int(), from.is_float() && to.is_float());
    let lane_fits = match op {
        Cast::Bits => {
            return from.bits() * u32::from(from.lanes) == to.bits() * u32::from(to.lanes);
        }
        Cast::Trunc => ints && from.bits() > to.bits(),
        Cast::ZExt | Cast::SExt => ints && from.bits() < to.bits(),
        Cast::FpTrunc => floats && from.bits() > to.bits(),
        Cast::FpExt => floats && from.bits() < to.bits(),
        Cast::FpToUi | Cast::FpToSi | Cast::FpToUiSat | Cast::FpToSiSat => {
            from.is_float() && to.is_int()
        }
        Cast::UiToFp | Cast::SiToFp => from.is_int() && to.is_float(),
        Cast::PtrToInt => from.is_ptr() && to.is_int(),
        Cast::IntToPtr => from.is_int() && to.is_ptr(),
    };
    lane_fits && from.lanes == to.lanes
}

/// Verifies a pass's result in builds with debug assertions.
pub(crate) fn debug_verify(function: &Function, pass: &str) {
    if cfg!(debug_assertions)
        && let Err(fault) = verify(function)
    {
        panic!("after {pass}: {fault}");
    }
}
