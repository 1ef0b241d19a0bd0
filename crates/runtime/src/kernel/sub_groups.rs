//! How a kernel's work-groups fall into sub-groups.

use super::Variant;

/// A sub-group is a run of work-items of a size that is fixed per kernel.
#[derive(Clone, Copy, Debug)]
pub struct SubGroups {
    pub size: u64,
    max_group_size: u64,
    required_local_size: Option<[u64; 3]>,
}

impl Variant {
    pub fn sub_groups(&self) -> SubGroups {
        SubGroups {
            size: self.metadata().sub_group_size.max(1).into(),
            max_group_size: self.limits.max_group_size,
            required_local_size: self.metadata().required_local_size,
        }
    }
}

impl SubGroups {
    pub fn count_in(&self, local_size: &[u64]) -> u64 {
        local_size.iter().fold(1u64, |items, &side| items.saturating_mul(side)).div_ceil(self.size)
    }

    pub fn max_count(&self) -> u64 {
        self.count_in(&self.required_local_size.unwrap_or([self.max_group_size, 1, 1]))
    }

    /// A local size of `dimensions` dimensions that has `count` full sub-groups, if there is one.
    pub fn local_size_for(&self, count: u64, dimensions: usize) -> Option<[u64; 3]> {
        let items =
            count.checked_mul(self.size).filter(|it| (1..=self.max_group_size).contains(it))?;
        let local = self.required_local_size.unwrap_or([items, 1, 1]);
        let fits = local.iter().skip(dimensions).all(|&side| side == 1);
        (fits && local.iter().product::<u64>() == items).then_some(local)
    }
}
