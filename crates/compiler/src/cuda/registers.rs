//! Lets a kernel that cannot fill the GPU use the registers that would stay idle.
//!
//! NVIDIA's compiler saves registers so that a compute unit holds many warps, and counts on those to
//! hide the latency of loads. A launch with few warps needs many loads in flight from each instead.

use super::grid::Grid;

/// The threads that a compute unit holds, on the GPUs that hold most.
const UNIT_THREADS: u64 = 2048;
/// Its groups, on those that hold fewest.
const UNIT_GROUPS: u64 = 16;

/// The PTX of one kernel, with the number of groups that a compute unit needs room for, if that is few.
pub fn with_room_for_grid(ptx: &str, grid: &Grid) -> Option<String> {
    let threads: u64 = grid.local_size?.into_iter().product();
    let groups = grid.groups_per_unit()?;
    let (head, rest) = ptx.split_once("\n.maxntid ")?;
    (groups <= UNIT_GROUPS && groups * threads.next_multiple_of(32) < UNIT_THREADS)
        .then(|| format!("{head}\n.minnctapersm {groups}\n.maxntid {rest}"))
}

/// Whether the compiler's report tells of registers that were kept in memory.
pub fn spills(report: &str) -> bool {
    report
        .lines()
        .any(|line| line.contains(" spill stores") && !line.contains(" 0 bytes spill stores"))
}

#[cfg(test)]
mod tests {
    use super::{Grid, spills, with_room_for_grid};
    use sorrel_protocol::job::Specialisation;

    #[test]
    fn only_a_launch_that_leaves_units_half_empty_asks_for_room() {
        let directive = |items, local_bytes| {
            let grid = Grid::new(
                &Specialisation {
                    local_size: Some([256, 1, 1]),
                    global_size: Some([items, 1, 1]),
                    compute_units: Some(100),
                    ..Specialisation::default()
                },
                local_bytes,
            );
            with_room_for_grid(")\n.maxntid 256\n{", &grid)
        };
        assert_eq!(directive(256 * 101, 0).unwrap(), ")\n.minnctapersm 2\n.maxntid 256\n{");
        assert_eq!(directive(256 * 800, 1024), None);
        assert!(directive(256 * 800, 64 << 10).unwrap().contains(".minnctapersm 3"));
    }

    #[test]
    fn a_report_tells_of_spills() {
        assert!(!spills("    8 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads"));
        assert!(spills("    0 bytes stack frame, 40 bytes spill stores, 40 bytes spill loads"));
    }
}
