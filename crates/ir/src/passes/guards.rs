//! Uses the guards on work-item ids that open most kernels and regions.
//!
//! Under `if (gid < n)` nearly every tile is all in. Its code can demand that and run with no mask,
//! and leave the odd tile to the masked code, since nothing has happened before the guard.
//!
//! A tree reduction runs `if (lid < s) { .. }` with `s` halving each round. Once a vector has an
//! item that fails, the rest of the row fails too, so the guard becomes the loop's bound.

use super::NEXT_REGION;
use crate::analysis::{Divergence, Lanes, is_convergent, small_id};
use crate::{
    Access, Binary, Block, Builder, Compare, Function, Inst, Op, Space, Terminator, Type, Value,
};
use cranelift_entity::SecondaryMap;

/// Whether an instruction does something that each work-item has to do for itself.
pub fn has_item_effect(op: &Op) -> bool {
    op.has_effect() && !matches!(op, Op::Keep(_) | Op::Require | Op::Stop | Op::Prefetch { .. })
}

/// A branch that comes before any effect, and the value of its condition on the busier side.
struct Guard {
    block: Block,
    condition: Value,
    passes: bool,
    /// The other side does nothing that the busier side leaves undone.
    exclusive: bool,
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
                            (1 + function[block].insts.len()) << (3 * cfg.depth(block).min(3))
                        })
                        .sum::<usize>()
                };
                let passes = size(sides[0]) >= size(sides[1]);
                let (main, other) = (sides[usize::from(!passes)], sides[usize::from(passes)]);
                if size(main) == 0 || size(main) < 2 * size(other) {
                    break;
                }
                // If all that pass the guard end there, it is left to the others to go on.
                let ends = structure.subtree(main).iter().any(|&block| ends_item(block));
                let exclusive = !(busy[other] || (goes_on[other] && ends));
                guards.push(Guard { block, condition, passes, exclusive });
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
    if out.len() > 32 {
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
    let mut found = false;
    for Guard { block, condition, passes, .. } in leading_guards(function, divergence) {
        if divergence.shapes[condition].is_shared() {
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
        found = true;
    }
    found
}

fn is_reload(function: &Function, value: Value) -> bool {
    matches!(function[value].op, Op::Load(Access { space: Space::Private, .. }))
}

/// Adds an [`Op::Stop`] for a leading guard that bounds the id along `across` from above.
pub fn stop_at_guard(function: &mut Function, divergence: &Divergence, across: usize, small: bool) {
    let guards = leading_guards(function, divergence);
    for guard in guards.into_iter().take_while(|guard| guard.exclusive) {
        let mut parts = Vec::new();
        conjuncts(function, guard.condition, guard.passes, &mut parts);
        let bound = parts.into_iter().find_map(|part| {
            let (op, a, b) = comparison(function, part)?;
            [(op, a, b), (op.swapped(), b, a)].into_iter().find_map(|(op, id, limit)| {
                let beyond = match op {
                    Compare::Eq if function.constant(limit).is_some_and(|limit| limit >= 0) => Compare::UGe,
                    Compare::ULt | Compare::ULe | Compare::SLt | Compare::SLe => op.negated()?,
                    _ => return None,
                };
                let rises = small_id(function, id, small).unwrap_or(id);
                let rises = matches!(function[rises].op, Op::Query(query, dimension) if query.is_id() && usize::from(dimension) == across && (small || !op.is_signed()));
                (rises && is_same_along_row(function, limit, across, 8)).then_some((beyond, id, limit))
            })
        });
        if let Some((op, id, limit)) = bound {
            let beyond = function.append(guard.block, Op::Compare(op), Type::BOOL, &[id, limit]);
            function.append(guard.block, Op::Stop, Type::VOID, &[beyond]);
            return;
        }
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
