//! Checks a launch against what code assumes. No code runs on any device without passing this.

use super::facts::{self, are_buffers_small, are_ids_small, is_disjoint, scalar};
use crate::device::Launch;
use sorrel_protocol::assumption::Assumption;
use sorrel_protocol::metadata::Kernel;
use sorrel_protocol::ranges::{Known, Premises};
use sorrel_sys::sync::Mutex;
use std::collections::HashMap;

/// Programs come back to the same sizes and arguments, so this many verdicts are kept.
const MAX_VERDICTS: usize = 512;

/// A launch as the device is about to run it.
pub struct PlannedLaunch<'a> {
    pub kernel: &'a Kernel,
    pub launch: &'a Launch<'a>,
    /// Gives the local size. A device that has to choose one may leave that until it is asked.
    pub local_size: &'a dyn Fn() -> [u64; 3],
}

/// What one compiled form of a kernel assumes.
pub struct Assumptions {
    list: Vec<Assumption>,
    premises: Premises,
    verdicts: Mutex<HashMap<Known, bool>>,
}

impl Assumptions {
    pub fn of(compiled: &Kernel) -> Self {
        let (list, premises) = (compiled.assumptions.clone(), compiled.premises.clone());
        Self { list, premises, verdicts: Mutex::default() }
    }

    pub fn are_met(&self, planned: &PlannedLaunch) -> bool {
        self.list.iter().all(|&assumption| self.holds(assumption, planned))
    }

    /// Whether the code makes this assumption and the launch does not meet it.
    pub fn is_broken(&self, assumption: Assumption, planned: &PlannedLaunch) -> bool {
        self.list.contains(&assumption) && !self.holds(assumption, planned)
    }

    fn holds(&self, assumption: Assumption, planned: &PlannedLaunch) -> bool {
        let &PlannedLaunch { kernel, launch, local_size } = planned;
        let range = launch.range;
        match assumption {
            Assumption::SmallBuffers => are_buffers_small(launch),
            Assumption::SmallIds => are_ids_small(range),
            Assumption::WholeRows => {
                let ([x, y, z], size) = (local_size(), kernel.sub_group_size.into());
                // The last group of a row of groups has what the global size leaves over.
                y * z == 1 || (x.is_multiple_of(size) && range.global[0].is_multiple_of(size))
            }
            Assumption::AlignedPointers => facts::are_pointers_aligned(kernel, launch),
            Assumption::HoistedChecks => self.meets_premises(planned),
            Assumption::LocalSize(size) => local_size() == size && facts::divides(size, range),
            Assumption::GlobalSize(size) => range.global == size,
            Assumption::ZeroOffset => range.offset == [0; 3],
            Assumption::DisjointBuffers => is_disjoint(kernel, launch),
            Assumption::Scalar(index, bits) => scalar(kernel, launch, index) == bits,
            Assumption::ImageFormat(index, format) => {
                launch.pointers.iter().any(|it| (it.index, it.image_format) == (index, format))
            }
            Assumption::NoUnusualImages => !launch.has_unusual_images,
            Assumption::Bounds(index, bounds) => launch.bounds(kernel, index) == Some(bounds),
        }
    }

    fn meets_premises(
        &self,
        &PlannedLaunch { kernel, launch, local_size }: &PlannedLaunch,
    ) -> bool {
        let arguments = super::Facts::of(kernel, launch, None, |_| true).specialisation("");
        let known = Known {
            local_size: Some(local_size()),
            global_size: Some(launch.range.global),
            global_offset: Some(launch.range.offset),
            sub_group_size: Some(kernel.sub_group_size.into()),
            scalars: arguments.scalars,
            bounds: arguments.bounds,
        };
        let mut verdicts = self.verdicts.lock();
        if verdicts.len() == MAX_VERDICTS {
            verdicts.clear();
        }
        *verdicts.entry(known).or_insert_with_key(|known| self.premises.hold(known))
    }
}
