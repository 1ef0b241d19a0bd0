//! Chooses the shape of work-groups, where the choice is ours.

use crate::pool::scale;
use crate::tuning::{GROUPS_PER_UNIT, INVISIBLE_GROUP, SCRATCH_BYTES, VISIBLE_GROUP};
use sorrel_protocol::metadata::CpuCode;
use sorrel_runtime::device::fit_local_size;

pub fn product(sizes: [u64; 3]) -> u64 {
    sizes.into_iter().fold(1, u64::saturating_mul)
}

pub fn steps(code: &CpuCode) -> [u64; 3] {
    code.step.map(|step| step.max(1).into())
}

/// The work-items that one group should have, at most.
fn budget(code: &CpuCode, global: [u64; 3], units: u32, largest: u64) -> u64 {
    let balanced = product(global) / (u64::from(units) * GROUPS_PER_UNIT);
    let cached = scale(SCRATCH_BYTES, 1, code.scratch_per_item);
    balanced.min(cached).max(product(steps(code))).min(largest)
}

/// A local size for a launch that gives none. It divides the global size, unless that would leave
/// lanes empty and `ragged` groups are allowed.
pub fn suggest(code: &CpuCode, global: [u64; 3], units: u32, limit: u64, ragged: bool) -> [u64; 3] {
    let room = budget(code, global, units, VISIBLE_GROUP.min(limit));
    fit_local_size(global, room, steps(code), [limit; 3], ragged)
}

/// The groups for a kernel with [`CpuCode::free_tiling`]: rows of whole vectors, as long as can
/// be. Squarer tiles gain little on transposes, and lose much on everything else.
pub fn free(code: &CpuCode, global: [u64; 3], units: u32) -> [u64; 3] {
    let mut room = budget(code, global, units, INVISIBLE_GROUP);
    let steps = steps(code);
    let mut order = [0, 1, 2];
    // The lanes lie along the dimension in which accesses are contiguous, and a tile is longest there.
    let across = (0..3).rev().max_by_key(|&dimension| steps[dimension]).unwrap_or(0);
    if code.lanes > 1 && steps[0] < code.lanes.into() {
        order[..=across].rotate_right(1);
    }
    let mut sizes = [1; 3];
    for (index, dimension) in order.into_iter().enumerate() {
        let (size, step) = (global[dimension], steps[dimension]);
        let most = room / order[index + 1..].iter().map(|&later| steps[later]).product::<u64>();
        let most = (most / step).max(1) * step;
        // Equal groups, so that the last is no sliver.
        sizes[dimension] = size.div_ceil(size.div_ceil(most)).next_multiple_of(step).min(size);
        room = (room / sizes[dimension]).max(1);
    }
    sizes
}

#[cfg(test)]
mod tests {
    use super::{CpuCode, free, product, suggest};

    fn code(step: [u32; 3]) -> CpuCode {
        CpuCode { step, ..CpuCode::default() }
    }

    #[test]
    fn a_suggestion_divides_the_range_and_keeps_to_the_limit() {
        for global in [[1, 1, 1], [1009, 1, 1], [1 << 20, 1, 1], [30, 50, 7], [1, 4096, 3]] {
            for (step, limit) in [([1, 1, 1], 4096), ([64, 1, 1], 16), ([1, 16, 1], 4096)] {
                let local = suggest(&code(step), global, 16, limit, false);
                assert!((0..3).all(|d| global[d] % local[d] == 0), "{local:?} for {global:?}");
                assert!(product(local) <= limit);
            }
        }
    }

    #[test]
    fn a_prime_range_fills_its_lanes_if_groups_may_be_ragged() {
        assert_eq!(suggest(&code([16, 1, 1]), [100_003, 1, 1], 2, 4096, true), [256, 1, 1]);
    }

    #[test]
    fn free_groups_are_whole_vectors_and_feed_every_core() {
        let wide = code([32, 1, 1]);
        assert_eq!(free(&wide, [1 << 24, 1, 1], 16), [4096, 1, 1]);
        assert_eq!(free(&wide, [4096, 1, 1], 16), [32, 1, 1]);
        assert_eq!(free(&wide, [1000, 1000, 1], 2), [1000, 4, 1]);
        assert_eq!(free(&wide, [5, 1, 1], 2), [5, 1, 1]);
    }

    #[test]
    fn free_groups_are_long_where_the_lanes_lie_unless_the_tile_is_a_transpose() {
        let groups = |step| free(&CpuCode { lanes: 8, ..code(step) }, [1000, 1000, 1], 2);
        assert_eq!(groups([1, 8, 1]), [4, 1000, 1]);
        assert_eq!(groups([8, 8, 1]), [504, 8, 1]);
    }
}
