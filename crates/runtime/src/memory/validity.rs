//! Which memories hold the current bytes of each part of a storage.

use super::Site;
use std::ops::Range;

/// Consecutive segments, each given by its end and by the set of sites where it is current. A
/// segment that has never been written is current in [`Site::ZEROS`].
#[derive(Debug)]
pub(super) struct Validity(Vec<(u64, u64)>);

impl Validity {
    pub fn new(size: u64) -> Self {
        Self(vec![(size, Site::ZEROS.bit())])
    }

    /// The parts of `range` that `site` lacks, each with the site that is cheapest to get it from.
    pub fn missing(&self, range: &Range<u64>, site: Site) -> Vec<(Range<u64>, Site)> {
        let first = self.0.partition_point(|&(end, _)| end <= range.start);
        let (mut start, mut parts) = (range.start, Vec::new());
        for &(end, sites) in &self.0[first..] {
            if start >= range.end {
                break;
            }
            if sites & site.bit() == 0 {
                let source = match sites & Site::ZEROS.bit() {
                    0 => Site(sites.trailing_zeros() as usize),
                    _ => Site::ZEROS,
                };
                parts.push((start..end.min(range.end), source));
            }
            start = end;
        }
        parts
    }

    /// Notes that `site` got a copy of `range`.
    pub fn share(&mut self, range: &Range<u64>, site: Site) {
        self.update(range, |sites| sites | site.bit());
    }

    /// Notes that `site` is about to change `range`.
    pub fn own(&mut self, range: &Range<u64>, site: Site) {
        self.update(range, |_| site.bit());
    }

    fn update(&mut self, range: &Range<u64>, change: impl Fn(u64) -> u64) {
        let (first, last) = (self.cut(range.start), self.cut(range.end));
        for (_, sites) in &mut self.0[first..last] {
            *sites = change(*sites);
        }
        // Only the changed segments and their two neighbours can have become alike.
        let around = first.saturating_sub(1)..self.0.len().min(last + 1);
        let mut kept = around.start;
        for index in around.start + 1..around.end {
            kept += usize::from(self.0[index].1 != self.0[kept].1);
            self.0[kept] = self.0[index];
        }
        self.0.drain(kept + 1..around.end);
    }

    /// Makes a segment start at `offset`, and returns its index.
    fn cut(&mut self, offset: u64) -> usize {
        let index = self.0.partition_point(|&(end, _)| end <= offset);
        let start = index.checked_sub(1).map_or(0, |before| self.0[before].0);
        if start == offset {
            return index;
        }
        self.0.insert(index, (offset, self.0[index].1));
        index + 1
    }
}

#[cfg(test)]
mod tests {
    use super::{Site, Validity};

    #[test]
    fn segments_agree_with_a_set_per_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut validity, mut bytes) = (Validity::new(40), [Site::ZEROS.bit(); 40]);
        for _ in 0..5000 {
            let start = random.u64(0..40);
            let (range, site) = (start..random.u64(start + 1..=40), Site(random.usize(0..3)));
            let lacks = |&at: &u64| bytes[at as usize] & site.bit() == 0;
            let mut missing = Vec::new();
            for (part, source) in validity.missing(&range, site) {
                assert!(part.clone().all(|at| bytes[at as usize] & source.bit() != 0));
                missing.extend(part);
            }
            assert_eq!(missing, range.clone().filter(lacks).collect::<Vec<_>>());
            let touched = &mut bytes[range.start as usize..range.end as usize];
            if random.bool() {
                validity.own(&range, site);
                touched.fill(site.bit());
            } else {
                validity.share(&range, site);
                touched.iter_mut().for_each(|sites| *sites |= site.bit());
            }
            assert!(validity.0.windows(2).all(|pair| pair[0].1 != pair[1].1));
        }
    }
}
