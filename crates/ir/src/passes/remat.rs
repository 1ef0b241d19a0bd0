//! Decides which values are cheaper to compute again after a barrier than to save.
//!
//! Recomputing an index also keeps its shape: a saved one would turn its accesses into gathers.

use crate::analysis::Divergence;
use crate::tuning::{REMAT_DIVISION_WEIGHT, REMAT_ITEM_BUDGET, REMAT_TOTAL_BUDGET};
use crate::{Binary, Function, Math, Op, Value};
use cranelift_entity::SecondaryMap;

/// How a value gets across a barrier.
#[derive(Clone, Copy, Default)]
enum Crossing {
    #[default]
    SaveEach,
    SaveOnce,
    Recompute {
        each: u32,
        total: u32,
    },
}

pub struct Remat(SecondaryMap<Value, Crossing>);

impl Remat {
    pub fn new(function: &Function, group: &Divergence) -> Self {
        let mut crossings = SecondaryMap::<Value, Crossing>::new();
        for (value, _) in function.values.iter().filter(|(_, inst)| inst.op.is_floating()) {
            crossings[value] = Crossing::Recompute { each: 0, total: 0 };
        }
        for value in group.cfg.order.iter().flat_map(|&block| function[block].values()) {
            let (inst, shared) = (&function[value], group.shapes[value].is_shared());
            let weight = match inst.op {
                Op::Binary(op, _) if op.is_division() || op == Binary::FDiv => {
                    REMAT_DIVISION_WEIGHT
                }
                Op::Math(Math::Sqrt) => REMAT_DIVISION_WEIGHT,
                Op::Cast(_) | Op::Query(..) | Op::Argument(_) => 0,
                _ => 1,
            };
            let cost = inst.args.iter().try_fold(
                (if shared { 0 } else { weight }, weight),
                |sum, &arg| match crossings[arg] {
                    Crossing::SaveEach => None,
                    Crossing::SaveOnce => Some(sum),
                    Crossing::Recompute { each, total } => Some((sum.0 + each, sum.1 + total)),
                },
            );
            // A second freeze of an undefined value could choose another one.
            let repeatable =
                inst.op.is_pure() && !inst.args.iter().any(|&arg| function[arg].op == Op::Undef);
            // Half of an address may point anywhere, so no 32-bit offset may count from a kept one.
            let is_address = matches!(inst.op, Op::PtrAdd { .. });
            crossings[value] = match cost {
                Some((each, total))
                    if repeatable
                        && each <= REMAT_ITEM_BUDGET
                        && (total <= REMAT_TOTAL_BUDGET || is_address) =>
                {
                    Crossing::Recompute { each, total }
                }
                _ if shared => Crossing::SaveOnce,
                _ => Crossing::SaveEach,
            };
        }
        Self(crossings)
    }

    pub fn is_recomputed(&self, value: Value) -> bool {
        matches!(self.0[value], Crossing::Recompute { .. })
    }

    /// Whether the value needs no slot in each work-item's frame.
    pub fn is_available(&self, value: Value) -> bool {
        !matches!(self.0[value], Crossing::SaveEach)
    }
}
