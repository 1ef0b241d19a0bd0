//! A kernel on a GPU: the local size and the code that each of its launches gets.

use crate::Result;
use crate::device::{
    BuiltProgram, KernelLimits, Launch, LoadedKernel, NdRange, Properties, fit_local_size,
};
use crate::specialise::{Facts, PlannedLaunch, Specialiser};
use sorrel_protocol::assumption::Assumption;
use sorrel_protocol::metadata::{ArgumentKind, Executable, Kernel};
use sorrel_sys::clock::now;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The largest group that we choose. A compute unit's registers hold one at any register count:
/// NVIDIA's have 65536, and a thread takes at most 255.
const CHOSEN_GROUP: u64 = 256;

// Timing each launch would slow it, so its cost is guessed. The guess only decides when a variant
// is compiled, and may be off by a factor of several.

/// About the pace of a kernel that moves three floats for each work-item, at 1.2 TB/s.
const ITEMS_PER_NANOSECOND: u64 = 100;
/// The time since the launch before counts as cost too, up to this many nanoseconds. So it takes at
/// least four launches to reach the millisecond after which the first variant is compiled.
const LONGEST_GAP: u64 = 250_000;
/// A launch of less than the largest group is bound by its latency, which no variant cuts.
const SMALL_LAUNCH: u64 = 1024;

/// One compiled form of a kernel, as a back end has loaded it.
pub trait GpuCode: Send + Sync + 'static {
    fn limits(&self) -> KernelLimits;
}

/// A kernel's general code and its variants. A back end returns this as its [`LoadedKernel`].
pub struct GpuKernel<Code> {
    description: Kernel,
    general: Arc<Code>,
    specialiser: Specialiser<Code>,
    compute_units: u32,
    max_local_size: [u64; 3],
    last_launch: AtomicU64,
}

/// The code for one launch. The launch is counted when this is dropped, once the GPU has it, since
/// that may start the thread that compiles variants.
pub struct Choice<'a, Code: GpuCode> {
    code: Arc<Code>,
    specialiser: &'a Specialiser<Code>,
    /// The launch's facts and nanoseconds, if it counts.
    cost: Option<(Facts, u64)>,
}

impl<Code: GpuCode> std::ops::Deref for Choice<'_, Code> {
    type Target = Arc<Code>;

    fn deref(&self) -> &Arc<Code> {
        &self.code
    }
}

impl<Code: GpuCode> Drop for Choice<'_, Code> {
    fn drop(&mut self) {
        if let Some((facts, nanoseconds)) = self.cost.take() {
            self.specialiser.note(facts, nanoseconds);
        }
    }
}

impl<Code: GpuCode> GpuKernel<Code> {
    /// `load` loads a variant, which is the only kernel of its executable. A kernel that is not
    /// `specialisable` gets one only for a launch that its general code cannot run.
    pub fn new(
        device: &Properties,
        program: &Arc<BuiltProgram>,
        description: &Kernel,
        general: Code,
        specialisable: bool,
        load: impl Fn(&Executable, &Kernel) -> Result<Code> + Send + Sync + 'static,
    ) -> Self {
        let groups = Some(general.limits().max_group_size);
        Self {
            description: description.clone(),
            general: Arc::new(general),
            specialiser: Specialiser::new(
                program,
                description,
                specialisable,
                groups,
                Some(device.compute_units),
                load,
            ),
            compute_units: device.compute_units,
            max_local_size: device.max_local_size,
            last_launch: AtomicU64::new(now()),
        }
    }

    pub fn description(&self) -> &Kernel {
        &self.description
    }

    /// The best code whose assumptions the launch meets, and the local size to run it with.
    pub fn choose(&self, launch: &Launch) -> Result<(Choice<'_, Code>, [u64; 3])> {
        let local = launch.range.local.unwrap_or_else(|| self.suggest_local_size(launch.range));
        let planned = PlannedLaunch { kernel: &self.description, launch, local_size: &|| local };
        let items = work_items(launch.range);
        let (mut variant, mut cost) = (None, None);
        if self.specialiser.wants_facts() && (items >= SMALL_LAUNCH || self.specialiser.always()) {
            let mut facts = self.facts(launch, local);
            variant = self.specialiser.choose(&mut facts, &planned)?;
            let time = now();
            let gap = time.saturating_sub(self.last_launch.swap(time, Relaxed));
            cost = Some((facts, gap.min(LONGEST_GAP) + items / ITEMS_PER_NANOSECOND));
        }
        // A variant may need more registers, and so allow only smaller groups.
        let fits = |code: &Arc<Code>| code.limits().max_group_size >= local.iter().product();
        let code = match variant.filter(fits) {
            Some(code) => code,
            None => {
                self.specialiser.choose_plain(&planned)?.unwrap_or_else(|| self.general.clone())
            }
        };
        Ok((Choice { code, specialiser: &self.specialiser, cost }, local))
    }

    /// Leaves out the numbers that could change results: see [`Kernel::approximates`].
    fn facts(&self, launch: &Launch, local: [u64; 3]) -> Facts {
        let mut facts = Facts::of(&self.description, launch, Some(local), |_| true);
        if self.description.approximates {
            facts.list.retain(|fact| match *fact {
                Assumption::Scalar(index, _) => {
                    self.description.arguments[index as usize].kind == ArgumentKind::Sampler
                }
                Assumption::LocalSize(_) | Assumption::GlobalSize(_) | Assumption::ZeroOffset => {
                    false
                }
                _ => true,
            });
        }
        facts
    }
}

impl<Code: GpuCode> LoadedKernel for GpuKernel<Code> {
    fn limits(&self) -> KernelLimits {
        self.general.limits()
    }

    fn suggest_local_size(&self, range: &NdRange) -> [u64; 3] {
        self.description.required_local_size.unwrap_or_else(|| {
            let KernelLimits { max_group_size, preferred_group_multiple: step, .. } = self.limits();
            let share = work_items(range) / u64::from(self.compute_units);
            let room = share.min(CHOSEN_GROUP).max(step).min(max_group_size);
            let ragged = !self.description.uniform_groups;
            fit_local_size(range.global, room, [step, 1, 1], self.max_local_size, ragged)
        })
    }
}

fn work_items(range: &NdRange) -> u64 {
    range.global.into_iter().fold(1, u64::saturating_mul)
}
