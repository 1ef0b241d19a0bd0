//! Passes on scalar functions, which describe one work-item.

mod ahead;
mod chains;
mod cuts;
mod fission;
mod guards;
mod half;
mod ids;
mod induction;
mod normalise;
mod pace;
mod prefetch;
mod private;
mod reducible;
mod regions;
mod remat;
mod simplify;
mod slots;
mod ssa;
mod tally;
mod unclamp;
mod unroll;

pub use crate::tuning::TALLY_BYTES;
pub use ahead::compute_passes_ahead;
pub use chains::group_chains;
pub use cuts::place_cuts;
pub use fission::split_crowded_loops;
pub use guards::{has_item_effect, require_guards, stop_at_guard};
pub use half::{carry_halves, widen_halves};
pub use ids::{find_positions, flatten_group, hoist_queries, merge_groups, pass_queries_down};
pub use induction::share_counters;
pub use normalise::normalise;
pub use pace::keep_rows_abreast;
pub use prefetch::prefetch_ahead;
pub use private::{FRAME_ALIGN, PrivateLayout, lay_out_private};
pub use reducible::make_reducible;
pub use regions::{NEXT_REGION, Regions, cut_into_regions};
pub use simplify::{remove_dead_code, rewrite, simplify};
pub use ssa::{demote, promote_vars};
pub use tally::{finish_tally, start_tally, tally_additions};
pub use unclamp::unclamp_loops;
pub use unroll::{unroll_row_walks, walks_rows_only};

use crate::{FunctionId, Functions, Op};

/// The functions that `root` reaches, each after all that it calls.
pub fn callees_first(functions: &Functions, root: FunctionId) -> Vec<FunctionId> {
    let mut order = Vec::new();
    let mut seen = cranelift_entity::EntitySet::new();
    let mut stack = vec![(root, false)];
    while let Some((id, finished)) = stack.pop() {
        if finished {
            order.push(id);
        } else if seen.insert(id) {
            stack.push((id, true));
            for inst in functions[id].insts() {
                if let Op::Call(callee) = functions[id][inst].op {
                    stack.push((callee, false));
                }
            }
        }
    }
    order
}
