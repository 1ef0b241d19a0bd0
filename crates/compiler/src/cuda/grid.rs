//! What a kernel's code may assume of the grids that launch it.

use sorrel_protocol::abi::CUDA_MAX_BLOCKS;
use sorrel_protocol::job::Specialisation;

/// The local memory of a compute unit, on the GPUs that have most.
const UNIT_LOCAL_BYTES: u64 = 228 << 10;

#[derive(Clone, Copy, Default)]
pub struct Grid {
    /// Every global id fits in 31 bits.
    pub has_small_ids: bool,
    /// Every pointer argument is aligned for the widest load.
    pub has_aligned_pointers: bool,
    /// The size of every group.
    pub local_size: Option<[u64; 3]>,
    /// The largest group that the code must be able to run.
    pub max_group_size: Option<u64>,
    /// The groups in each dimension, if one grid holds them all.
    pub groups: Option<[u64; 3]>,
    pub zero_offset: bool,
    compute_units: Option<u32>,
    local_bytes: u64,
}

impl Grid {
    /// `local_bytes` is the size of the local variables of the kernel that `facts` are about.
    pub fn new(facts: &Specialisation, local_bytes: u64) -> Self {
        let count = |(global, local): ([u64; 3], [u64; 3])| {
            std::array::from_fn(|axis| global[axis].div_ceil(local[axis].max(1)))
        };
        let fits = |groups: &[u64; 3]| {
            (0..3).all(|axis| (1..=CUDA_MAX_BLOCKS[axis].into()).contains(&groups[axis]))
        };
        Self {
            has_small_ids: !facts.large,
            has_aligned_pointers: !facts.large,
            local_size: facts.local_size,
            max_group_size: facts.group_size,
            groups: facts.global_size.zip(facts.local_size).map(count).filter(fits),
            zero_offset: facts.zero_offset,
            compute_units: facts.compute_units,
            local_bytes,
        }
    }

    /// The most groups that a compute unit holds at once, for lack of more or of local memory.
    pub fn groups_per_unit(&self) -> Option<u64> {
        let share = self.groups.zip(self.compute_units).map(|(groups, units)| {
            groups.into_iter().fold(1, u64::saturating_mul).div_ceil(units.max(1).into())
        });
        let room = UNIT_LOCAL_BYTES.checked_div(self.local_bytes).map(|groups| groups.max(1));
        share.into_iter().chain(room).min()
    }
}
