//! Uses the guards on work-item ids that open most kernels and regions.
//!
//! Under `if (gid < n)` nearly every tile is all in. Its code can demand that and run with no mask,
//! and leave the odd tile to the masked code, since nothing has happened before the guard.
//!
//! A tree reduction runs `if (lid < s) { .. }` with `s` halving each round. Once a vector has an
//! item that fails, the rest of the row fails too, so the guard becomes the loop's bound.

use super::NEXT_REGION;
use crate::analysis::{Divergence, Lanes, is_convergent, small_id};
use crate::tuning::{GUARD_BOUND_DEPTH, GUARD_LEAST_RATIO, GUARD_LOOP_WEIGHT, GUARD_MAX_CONJUNCTS};
use crate::{
    Access, Binary, Block, Builder, Compare, Function, Inst, Op, Space, Terminator, Type, Value,
};
use cranelift_entity::{EntitySet, SecondaryMap};

/// Whether an instruction does something that each work-item has to do for itself.
pub fn has_item_effect(op: &Op) -> bool {
    op.has_effect() && !matches!(op, Op::Keep(_) | Op::Require | Op::Stop | Op::Prefetch { .. })
}

/// A branch that comes before any effect, and the value of its condition on the busier side.
struct Guard {
    block: Block,
    condition: Value,
    passes: bool,
    /// The other side has no effect at all.
    exclusive: bool,
    /// Those on the busier side may end, and leave it to the others to name the next region.
    others_go_on: bool,
}

fn leading_guards(function: &Function, divergence: &Divergence) -> Vec<Guard> {
    let (cfg, structure) = (&divergence.cfg, &divergence.structure);
    let acts = |block: Block| {
        function[block].insts.iter().any(|&inst| has_item_effect(&function[inst].op))
    };
    let waits_for_lanes =
        |block: Block| function[block].insts.iter().any(|&inst| is_convergent(&function[inst].op));
    let names_next = |block: Block| {
        function[block].insts.iter().any(|&inst| function[inst].op == Op::Keep(NEXT_REGION))
    };
    let returns = |block: Block| matches!(function[block].terminator, Terminator::Return(_));
    let ends_item = |block: Block| {
        !names_next(block)
            && function[block].successors().any(|next| returns(next) && !names_next(next))
    };
    let goes_on = cfg.reaching(names_next);
    let busy: SecondaryMap<Block, bool> = cfg.reaching(acts);
    let mut guards = Vec::new();
    let mut block = function.entry;
    while !acts(block) && !waits_for_lanes(block) && !cfg.is_header(block) {
        let own = |next: Block| cfg.predecessors[next].len() == 1;
        block = match &function[block].terminator {
            Terminator::Jump(edge) if own(edge.block) => edge.block,
            &Terminator::Branch { condition, ref edges, .. } => {
                let sides = [edges[0].block, edges[1].block];
                let size = |side: Block| {
                    let blocks = structure.subtree(side).iter().filter(|_| own(side) && busy[side]);
                    blocks
                        .map(|&block| {
                            (1 + function[block].insts.len())
                                * GUARD_LOOP_WEIGHT.pow(cfg.depth(block).min(3) as u32)
                        })
                        .sum::<usize>()
                };
                let passes = size(sides[0]) >= size(sides[1]);
                let (main, other) = (sides[usize::from(!passes)], sides[usize::from(passes)]);
                if size(main) == 0 || size(main) < GUARD_LEAST_RATIO * size(other) {
                    break;
                }
                let ends = structure.subtree(main).iter().any(|&block| ends_item(block));
                let (exclusive, others_go_on) = (!busy[other], goes_on[other] && ends);
                guards.push(Guard { block, condition, passes, exclusive, others_go_on });
                main
            }
            _ => break,
        };
    }
    guards
}

/// Lists what must all hold for `condition` to be `wanted`, each with the value it must have.
fn conjuncts(function: &Function, condition: Value, wanted: bool, out: &mut Vec<(Value, bool)>) {
    let Inst { op, args, .. } = &function[condition];
    let constant = |index: usize| function.constant(args[index]);
    let parts = match (op, wanted) {
        (Op::Binary(Binary::And, _), true) | (Op::Binary(Binary::Or, _), false) => {
            [args[0], args[1]]
        }
        (Op::Select, true) if constant(2) == Some(0) => [args[0], args[1]],
        (Op::Select, false) if constant(1) == Some(-1) => [args[0], args[2]],
        (Op::Binary(Binary::Xor, _), _) if constant(1) == Some(-1) => {
            return conjuncts(function, args[0], !wanted, out);
        }
        _ => return out.push((condition, wanted)),
    };
    if out.len() > GUARD_MAX_CONJUNCTS {
        return out.push((condition, wanted));
    }
    parts.into_iter().for_each(|part| conjuncts(function, part, wanted, out));
}

/// The integer comparison that a conjunct asks for, with its operands.
fn comparison(
    function: &Function,
    (value, wanted): (Value, bool),
) -> Option<(Compare, Value, Value)> {
    let Inst { op: Op::Compare(op), args, .. } = &function[value] else { return None };
    let negated = op.negated()?;
    Some((if wanted { *op } else { negated }, args[0], args[1]))
}

/// Replaces the leading guards that most tiles pass whole by [`Op::Require`], and says if any was.
pub fn require_guards(function: &mut Function, divergence: &Divergence) -> bool {
    let (mut found, mut passed) = (false, Vec::new());
    for guard in leading_guards(function, divergence) {
        let Guard { block, condition, passes, exclusive, .. } = guard;
        if divergence.shapes[condition].is_shared() {
            // One vector agrees on `y == 0`, but a tile may run both sides. If a later guard then
            // failed, the masked code would repeat the effects of the other side.
            if !exclusive && depends_on_work_item(function, condition) {
                passed.push(guard);
            }
            continue;
        }
        let mut parts = Vec::new();
        conjuncts(function, condition, passes, &mut parts);
        let usually_holds = |&part: &(Value, bool)| {
            let Some((op, a, b)) = comparison(function, part) else {
                return divergence.lanes(part.0).is_uniform();
            };
            let regular = |value: Value| divergence.lanes(value) != Lanes::Varying;
            let expected = matches!(function[block].terminator, Terminator::Branch { expect: Some(side), .. } if side == passes);
            divergence.shapes[part.0].is_shared()
                || (op != Compare::Eq && regular(a) && regular(b))
                || (expected && is_reload(function, a))
        };
        if !parts.iter().all(usually_holds) {
            break;
        }
        passed.drain(..).chain([guard]).for_each(|guard| require(function, &guard));
        found = true;
    }
    found
}

fn require(function: &mut Function, &Guard { block, condition, passes, .. }: &Guard) {
    let mut parts = Vec::new();
    conjuncts(function, condition, passes, &mut parts);
    let mut b = Builder::new(function);
    b.block = block;
    for part in parts {
        let holds = match comparison(b.function, part) {
            Some((op, x, y)) => b.compare(op, x, y),
            None if part.1 => part.0,
            None => b.not(part.0),
        };
        b.emit(Op::Require, Type::VOID, &[holds]);
    }
    b.jump(b.function[block].terminator.edges()[usize::from(!passes)].clone());
}

/// Whether a value that comes before any effect or join may differ within a group.
fn depends_on_work_item(function: &Function, value: Value) -> bool {
    let (mut seen, mut pending) = (EntitySet::new(), vec![value]);
    while let Some(value) = pending.pop() {
        let Inst { op, args, .. } = &function[value];
        let is_id = matches!(op, Op::Query(query, _) if query.is_id());
        if is_id || op.uses_sub_group() || *op == Op::Frames {
            return true;
        }
        pending.extend(args.iter().filter(|&&arg| seen.insert(arg)));
    }
    false
}

fn is_reload(function: &Function, value: Value) -> bool {
    matches!(function[value].op, Op::Load(Access { space: Space::Private, .. }))
}

/// Adds an [`Op::Stop`] for a leading guard that bounds the id along `across` from above.
pub fn stop_at_guard(function: &mut Function, divergence: &Divergence, across: usize, small: bool) {
    let is_fixed = |value: Value| is_same_along_row(function, value, across, GUARD_BOUND_DEPTH);
    let rises = |id: Value, op: Compare| {
        let is_along = matches!(
            function[small_id(function, id, small).unwrap_or(id)].op,
            Op::Query(query, dimension) if query.is_id() && usize::from(dimension) == across
        );
        is_along && (small || !op.is_signed())
    };
    // The comparison that holds if `id op limit` fails for all later ids.
    let beyond = |(op, id, limit): (Compare, Value, Value)| {
        let beyond = match op {
            Compare::Eq if function.constant(limit).is_some_and(|it| it >= 0) => Compare::UGe,
            Compare::ULt | Compare::ULe | Compare::SLt | Compare::SLe => op.negated()?,
            _ => return None,
        };
        (rises(id, op) && is_fixed(limit)).then_some((beyond, id, limit))
    };
    let bound = |guard: Guard| {
        let mut parts = Vec::new();
        conjuncts(function, guard.condition, guard.passes, &mut parts);
        let comparisons = parts.into_iter().filter_map(|part| comparison(function, part));
        let mut both_ways = comparisons.flat_map(|(op, a, b)| [(op, a, b), (op.swapped(), b, a)]);
        Some((guard.block, both_ways.find_map(beyond)?))
    };
    let may_skip_others =
        |guard: &Guard| guard.exclusive && (!guard.others_go_on || is_fixed(guard.condition));
    let guards = leading_guards(function, divergence);
    if let Some((block, (op, id, limit))) =
        guards.into_iter().take_while(may_skip_others).find_map(bound)
    {
        let beyond = function.append(block, Op::Compare(op), Type::BOOL, &[id, limit]);
        function.append(block, Op::Stop, Type::VOID, &[beyond]);
    }
}

fn is_same_along_row(function: &Function, value: Value, across: usize, depth: u32) -> bool {
    let inst = &function[value];
    match inst.op {
        Op::Param => function.params().contains(&value),
        Op::Query(query, dimension) if query.is_id() => usize::from(dimension) != across,
        _ if !inst.op.is_pure()
            || inst.op.uses_sub_group()
            || inst.op == Op::Frames
            || depth == 0 =>
        {
            false
        }
        _ => inst.args.iter().all(|&arg| is_same_along_row(function, arg, across, depth - 1)),
    }
}
