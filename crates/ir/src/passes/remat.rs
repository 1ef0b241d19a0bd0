//! Decides which values are cheaper to compute again after a barrier than to save.
//!
//! Recomputing an index also keeps its shape: a saved one would turn its accesses into gathers.

use crate::analysis::Divergence;
use crate::*;
use cranelift_entity::SecondaryMap;

/// The most instructions to repeat for one value: those of each work-item, and all.
const ITEM_BUDGET: u32 = 14;
const TOTAL_BUDGET: u32 = 48;

#[derive(Clone, Copy, Default)]
enum Recipe {
    #[default]
    SaveEach,
    SaveOnce,
    Recompute {
        each: u32,
        total: u32,
    },
}

pub struct Remat(SecondaryMap<Value, Recipe>);

impl Remat {
    pub fn new(function: &Function, group: &Divergence) -> Self {
        let mut recipes = SecondaryMap::<Value, Recipe>::new();
        for (value, _) in function.values.iter().filter(|(_, inst)| inst.op.is_floating()) {
            recipes[value] = Recipe::Recompute { each: 0, total: 0 };
        }
        for value in group.cfg.order.iter().flat_map(|&block| function[block].values()) {
            let (inst, shared) = (&function[value], group.shapes[value].is_shared());
            let weight = match inst.op {
                Op::Binary(op, _) if op.is_division() || op == Binary::FDiv => 6,
                Op::Math(Math::Sqrt) => 6,
                Op::Cast(_) | Op::Query(..) | Op::Argument(_) => 0,
                _ => 1,
            };
            let cost = inst.args.iter().try_fold(
                (if shared { 0 } else { weight }, weight),
                |sum, &arg| match recipes[arg] {
                    Recipe::SaveEach => None,
                    Recipe::SaveOnce => Some(sum),
                    Recipe::Recompute { each, total } => Some((sum.0 + each, sum.1 + total)),
                },
            );
            // A second freeze of an undefined value could choose another one.
            let repeatable =
                inst.op.is_pure() && !inst.args.iter().any(|&arg| function[arg].op == Op::Undef);
            recipes[value] = match cost {
                Some((each, total))
                    if repeatable && each <= ITEM_BUDGET && total <= TOTAL_BUDGET =>
                {
                    Recipe::Recompute { each, total }
                }
                _ if shared => Recipe::SaveOnce,
                _ => Recipe::SaveEach,
            };
        }
        Self(recipes)
    }

    pub fn is_recomputed(&self, value: Value) -> bool {
        matches!(self.0[value], Recipe::Recompute { .. })
    }

    /// Whether the value needs no slot in each work-item's frame.
    pub fn is_available(&self, value: Value) -> bool {
        !matches!(self.0[value], Recipe::SaveEach)
    }
}
