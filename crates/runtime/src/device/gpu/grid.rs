//! Cuts a range into grids, which are what a GPU launches.
//!
//! A grid's groups all have one size, and the hardware limits their number in each dimension. Most
//! ranges are one grid. Ragged groups at the edges, and groups past the limits, go in further ones.

use crate::device::{DeviceAddress, NdRange};
use sorrel_protocol::abi::GpuLaunch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    /// What the kernel is told.
    pub launch: GpuLaunch,
}

/// Some equal groups that follow each other in one dimension.
#[derive(Clone, Copy)]
struct Stretch {
    first: u64,
    groups: u32,
    size: u32,
}

/// The grids that cover `range` with groups of size `local`, each with at most `max_groups`.
/// `printf` is the address of the [`super::PrintfBuffer`], if the kernel prints.
pub fn grids(
    range: &NdRange,
    local: [u64; 3],
    max_groups: [u32; 3],
    printf: Option<DeviceAddress>,
) -> impl Iterator<Item = Grid> {
    let stretches = move |dimension: usize| {
        let (global, size, most) =
            (range.global[dimension], local[dimension], u64::from(max_groups[dimension]));
        let (whole, rest) = (global / size, (global % size) as u32);
        let full = move |first| Stretch {
            first,
            groups: most.min(whole - first) as u32,
            size: size as u32,
        };
        let ragged = (rest != 0).then_some(Stretch { first: whole, groups: 1, size: rest });
        (0..whole).step_by(most as usize).map(full).chain(ragged)
    };
    let planes = stretches(2).flat_map(move |z| stretches(1).map(move |y| (y, z)));
    planes.flat_map(move |(y, z)| stretches(0).map(move |x| [x, y, z])).map(move |parts| Grid {
        groups: parts.map(|part| part.groups),
        group_size: parts.map(|part| part.size),
        launch: GpuLaunch {
            first_id: std::array::from_fn(|d| range.offset[d] + parts[d].first * local[d]),
            first_group: parts.map(|part| part.first),
            global_offset: range.offset,
            global_size: range.global,
            group_count: std::array::from_fn(|d| range.global[d].div_ceil(local[d])),
            local_size: local,
            work_dim: range.work_dim.into(),
            printf: printf.map_or(0, |address| address.0),
        },
    })
}

#[cfg(test)]
mod tests {
    use super::{Grid, NdRange, grids};

    fn cut(global: [u64; 3], local: [u64; 3]) -> Vec<Grid> {
        let range = NdRange { work_dim: 3, offset: [5, 0, 0], global, local: None };
        grids(&range, local, [65535; 3], None).collect()
    }

    #[test]
    fn an_even_range_is_one_grid() {
        let [grid] = cut([1024, 8, 1], [256, 2, 1])[..] else { panic!("several grids") };
        assert_eq!((grid.groups, grid.group_size), ([4, 4, 1], [256, 2, 1]));
    }

    #[test]
    fn ragged_edges_and_long_dimensions_are_covered_once() {
        let grids = cut([100, 200_001, 3], [32, 2, 4]);
        let items = |grid: &Grid| {
            (0..3).map(|d| u64::from(grid.groups[d] * grid.group_size[d])).product::<u64>()
        };
        assert_eq!(grids.iter().map(items).sum::<u64>(), 100 * 200_001 * 3);
        assert!(grids.iter().all(|grid| grid.groups[1] <= 65535));
        let last = grids.last().unwrap();
        assert_eq!((last.launch.first_id, last.group_size), ([101, 200_000, 0], [4, 1, 3]));
    }
}
