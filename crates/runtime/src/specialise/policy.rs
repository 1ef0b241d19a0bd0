//! Decides which variants of a kernel are worth compiling.
//!
//! The first is for what all launches so far have had in common, so whatever is seen to vary drops
//! out. Launches that recur exactly, and take much time, then earn variants of their own.

use super::Facts;

/// Nanoseconds in general code before the first request. Each further one needs twice as many.
const COMMON_AFTER: u64 = 1_000_000;
/// What identical launches must add up to, to earn their own variant: about what it costs.
const EXACT_AFTER: u64 = 30_000_000;
const EXACT_LAUNCHES: u32 = 3;
/// Past this many variants, only the common facts get more. Those can only shrink.
pub const MAX_EXACT_VARIANTS: usize = 8;
pub const MAX_VARIANTS: usize = 12;
const MAX_TALLIES: usize = 8;

#[derive(Default)]
pub struct Policy {
    common: Option<Facts>,
    unserved_nanoseconds: u64,
    tallies: Vec<Tally>,
}

struct Tally {
    facts: Facts,
    nanoseconds: u64,
    launches: u32,
}

impl Policy {
    /// Takes in a launch that is about to run. Returns the common facts if it changed them.
    pub fn see(&mut self, launch: &Facts) -> Option<&Facts> {
        let common = match &self.common {
            Some(common) if common.serve(launch) => return None,
            Some(common) => common.shared_with(launch),
            None => launch.clone(),
        };
        Some(self.common.insert(common))
    }

    /// Takes in a launch that has run. `served` is the number of facts in the best variant that was
    /// requested for it, out of `variants`. Returns the facts to request next.
    pub fn spent(
        &mut self,
        launch: Facts,
        nanoseconds: u64,
        served: usize,
        variants: usize,
    ) -> Option<Facts> {
        if served == launch.list.len() || variants >= MAX_VARIANTS {
            return None;
        }
        if let Some(common) = self.common.as_ref().filter(|common| common.list.len() > served) {
            self.unserved_nanoseconds = self.unserved_nanoseconds.saturating_add(nanoseconds);
            if self.unserved_nanoseconds >= COMMON_AFTER << variants {
                self.unserved_nanoseconds = 0;
                return Some(common.clone());
            }
        }
        if variants >= MAX_EXACT_VARIANTS {
            return None;
        }
        let place =
            self.tallies.iter().position(|tally| tally.facts == launch).unwrap_or_else(|| {
                if self.tallies.len() == MAX_TALLIES {
                    self.tallies.remove(0);
                }
                self.tallies.push(Tally { facts: launch, nanoseconds: 0, launches: 0 });
                self.tallies.len() - 1
            });
        let tally = &mut self.tallies[place];
        tally.nanoseconds = tally.nanoseconds.saturating_add(nanoseconds);
        tally.launches = tally.launches.saturating_add(1);
        let earned = tally.nanoseconds >= EXACT_AFTER && tally.launches >= EXACT_LAUNCHES;
        earned.then(|| self.tallies.remove(place).facts)
    }
}

#[cfg(test)]
mod tests {
    use super::{Facts, MAX_EXACT_VARIANTS, Policy};
    use sorrel_protocol::assumption::Assumption;

    /// The scalar in each variant that is requested over launches with these values of it.
    fn requests(values: impl Iterator<Item = u64>, nanoseconds: u64) -> Vec<Option<u64>> {
        let (mut policy, mut variants) = (Policy::default(), Vec::<Facts>::new());
        for value in values {
            let list = [Assumption::ZeroOffset, Assumption::Scalar(0, value)].into_iter().collect();
            let launch = Facts { list, ..Facts::default() };
            policy.see(&launch);
            let serving = variants.iter().filter(|variant| variant.serve(&launch));
            let served = serving.map(|variant| variant.list.len()).max().unwrap_or(0);
            variants.extend(policy.spent(launch, nanoseconds, served, variants.len()));
        }
        variants
            .iter()
            .map(|facts| facts.specialisation("k").scalars.first().map(|s| s.1))
            .collect()
    }

    #[test]
    fn a_kernel_that_takes_little_time_is_left_alone() {
        assert_eq!(requests(std::iter::repeat_n(7, 100), 1_000), []);
    }

    #[test]
    fn a_steady_value_is_compiled_in_once() {
        assert_eq!(requests(std::iter::repeat_n(7, 10_000), 100_000), [Some(7)]);
    }

    #[test]
    fn a_counter_is_dropped() {
        assert_eq!(requests(0..10_000, 100_000), [None]);
        assert_eq!(requests(0..10_000, 1_000_000_000), [Some(0), None]);
    }

    #[test]
    fn values_that_recur_earn_a_bounded_number_of_variants() {
        assert_eq!(requests((0..10_000).map(|n| n % 2), 100_000), [None, Some(0), Some(1)]);
        assert_eq!(requests((0..100_000).map(|n| n / 1000), 1_000_000).len(), MAX_EXACT_VARIANTS);
    }
}
