//! How a kernel's work-groups fall into sub-groups.

use super::Variant;

/// A sub-group is a run of work-items of a size that is fixed per kernel.
#[derive(Clone, Copy, Debug)]
pub struct SubGroups {
    pub size: u64,
    max_group_size: u64,
    required_local_size: Option<[u64; 3]>,
    pub required_count: Option<u64>,
}

impl Variant {
    pub fn sub_groups(&self) -> SubGroups {
        SubGroups {
            size: self.metadata().sub_group_size.max(1).into(),
            max_group_size: self.limits.max_group_size,
            required_local_size: self.metadata().required_local_size,
            required_count: self.metadata().required_sub_group_count.map(u64::from),
        }
    }

    /// A local size that meets what the kernel requires, if it requires anything.
    pub(super) fn required_local_size(&self, global: [u64; 3]) -> Option<[u64; 3]> {
        let SubGroups { size, max_group_size, required_local_size, required_count } =
            self.sub_groups();
        required_local_size.or_else(|| {
            let most = required_count? * size;
            // The last sub-group may be partly filled, if only then the groups divide the range.
            let mut sizes = (most + 1 - size..=most.min(max_group_size)).rev();
            Some(sizes.find_map(|items| dividing(global, items)).unwrap_or([most, 1, 1]))
        })
    }
}

/// A local size of `items` work-items that divides `global`.
fn dividing(global: [u64; 3], mut items: u64) -> Option<[u64; 3]> {
    let local = global.map(|side| {
        let divides_both = |&part: &u64| items.is_multiple_of(part) && side.is_multiple_of(part);
        let part = (1..=items).rfind(divides_both).unwrap_or(1);
        items /= part;
        part
    });
    (items == 1).then_some(local)
}

impl SubGroups {
    pub fn count_in(&self, local_size: &[u64]) -> u64 {
        local_size.iter().fold(1u64, |items, &side| items.saturating_mul(side)).div_ceil(self.size)
    }

    pub fn max_count(&self) -> u64 {
        let largest = self.required_local_size.unwrap_or([self.max_group_size, 1, 1]);
        self.required_count.unwrap_or(self.count_in(&largest))
    }

    /// A local size of `dimensions` dimensions that has `count` full sub-groups, if there is one.
    pub fn local_size_for(&self, count: u64, dimensions: usize) -> Option<[u64; 3]> {
        let items =
            count.checked_mul(self.size).filter(|it| (1..=self.max_group_size).contains(it))?;
        let local = self.required_local_size.unwrap_or([items, 1, 1]);
        let fits = local.iter().skip(dimensions).all(|&side| side == 1)
            && self.required_count.is_none_or(|required| required == count);
        (fits && local.iter().product::<u64>() == items).then_some(local)
    }
}
