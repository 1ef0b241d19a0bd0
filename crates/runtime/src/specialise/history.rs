//! What earlier runs have learned about a kernel: the facts for which they left variants in the cache.
//!
//! The cache finds a variant only by its exact facts. This list lets a launch find one that has fewer
//! than its own, without first spending the time that earned it.

use super::Facts;
use super::policy::MAX_VARIANTS;
use sorrel_protocol::assumption::Assumption;
use sorrel_toolchain::ProgramJobs;

/// Each variant's facts, its [`Facts::large`] and its [`Facts::unusual_images`], oldest first.
type Note = Vec<(Vec<Assumption>, bool, bool)>;

pub struct History {
    /// Those that no launch has fitted yet, oldest first.
    unused: Vec<Facts>,
    /// Whether any has fitted.
    has_fitted: bool,
    /// The launch that was last compared with them.
    compared: Option<Facts>,
}

impl History {
    pub fn read(jobs: &ProgramJobs, kernel: &str) -> Self {
        let facts = |(list, large, unusual_images): (Vec<_>, _, _)| Facts {
            list: list.into(),
            large,
            unusual_images,
            keeps_checks: false,
        };
        Self::new(jobs.note::<Note>(kernel).into_iter().flatten().map(facts).collect())
    }

    fn new(unused: Vec<Facts>) -> Self {
        Self { unused, has_fitted: false, compared: None }
    }

    /// Tells later runs of a variant that is in the cache.
    pub fn record(jobs: &ProgramJobs, kernel: &str, facts: &Facts) {
        let (mut note, new) = (
            jobs.note::<Note>(kernel).unwrap_or_default(),
            (facts.list.to_vec(), facts.large, facts.unusual_images),
        );
        if !note.contains(&new) {
            note.drain(..note.len().saturating_sub(MAX_VARIANTS - 1));
            note.push(new);
            jobs.set_note(kernel, &note);
        }
    }

    /// Takes out the variant with the most facts that fits a launch, if it has more than `served`.
    pub fn take_better(&mut self, launch: &Facts, served: impl FnOnce() -> usize) -> Option<Facts> {
        if self.unused.is_empty() || self.compared.as_ref() == Some(launch) {
            return None;
        }
        let fitting = self.unused.iter().enumerate().filter(|(_, facts)| facts.serve(launch));
        let best = fitting.map(|(place, facts)| (facts.list.len(), place)).max();
        self.has_fitted |= best.is_some();
        let better = best.filter(|&(count, _)| count > served());
        if better.is_none() {
            self.compared = Some(launch.clone());
        }
        better.map(|(_, place)| self.unused.remove(place))
    }

    /// Where this run fits nothing that earlier ones left, the next is likely to differ again. Returns,
    /// once, the facts that `wanted` has in common with the last run.
    pub fn take_lasting(&mut self, wanted: &Facts) -> Option<Facts> {
        let last = self.unused.last().filter(|_| !std::mem::replace(&mut self.has_fitted, true))?;
        let lasting = last.shared_with(wanted);
        (1..wanted.list.len()).contains(&lasting.list.len()).then_some(lasting)
    }
}

#[cfg(test)]
mod tests {
    use super::{Facts, History};
    use sorrel_protocol::assumption::Assumption::{self, Scalar, ZeroOffset};

    fn facts(list: &[Assumption]) -> Facts {
        Facts { list: list.into(), ..Facts::default() }
    }

    #[test]
    fn a_launch_gets_the_best_variant_that_fits_and_then_the_next() {
        let [loose, seven, nine] = [
            facts(&[ZeroOffset]),
            facts(&[ZeroOffset, Scalar(0, 7)]),
            facts(&[ZeroOffset, Scalar(0, 9)]),
        ];
        let mut history = History::new(vec![seven.clone(), loose.clone(), nine.clone()]);
        assert_eq!(history.take_better(&seven, || 0), Some(seven.clone()));
        assert_eq!(history.take_better(&seven, || 0), Some(loose));
        assert_eq!(history.take_better(&nine, || 2), None);
        assert_eq!(history.take_lasting(&seven), None);
    }

    #[test]
    fn runs_that_differ_earn_a_variant_for_what_they_share() {
        let mut history = History::new(vec![facts(&[ZeroOffset, Scalar(0, 7)])]);
        let launch = facts(&[ZeroOffset, Scalar(0, 9)]);
        assert_eq!(history.take_better(&launch, || 0), None);
        assert_eq!(history.take_lasting(&launch), Some(facts(&[ZeroOffset])));
        assert_eq!(history.take_lasting(&launch), None);
    }
}
