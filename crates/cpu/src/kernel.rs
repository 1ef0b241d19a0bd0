//! Launches a kernel: picks its code and its groups, runs them, and learns what they cost.

use crate::Cpu;
use crate::check::Session;
use crate::machine::PRINTF_BUFFER_BYTES;
use crate::pool::{Claims, Pool, scale};
use crate::program::{Code, Program};
use crate::tiling::{self, product};
use crate::tuning::{
    LONG_LAUNCH_NANOSECONDS, MAX_SCRATCH_BYTES, QUICK_INSTRUCTIONS, STREAMING_NANOSECONDS,
    UNCOUNTED_LAUNCHES,
};
use crate::workspace::{Needs, Workspace};
use sorrel_protocol::abi::{self, MAX_CPU_GROUP_SIZE, PrintfHeader};
use sorrel_protocol::job::Product;
use sorrel_protocol::{metadata, printf};
use sorrel_runtime::device::{KernelLimits, Launch, LoadedKernel, NdRange};
use sorrel_runtime::specialise::{Facts, PlannedLaunch, Specialiser, is_cold_run};
use sorrel_runtime::{Result, error};
use sorrel_sys::memory::Mapping;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

pub struct Kernel {
    description: metadata::Kernel,
    general: Code,
    specialiser: Specialiser<Code>,
    compute_units: u32,
    /// For the lines that reports quote.
    product: Arc<Product>,
    /// What one work-item costs one core, or 0 before the first launch.
    picoseconds: AtomicU64,
    uncounted: Uncounted,
}

/// How many more short launches earn no variant.
struct Uncounted(AtomicU32);

impl Uncounted {
    fn new(is_cold_run: bool) -> Self {
        Self(AtomicU32::new(if is_cold_run { UNCOUNTED_LAUNCHES } else { 0 }))
    }

    /// Takes in a launch, and says whether its time counts towards a variant.
    fn counts(&self, nanoseconds: u64) -> bool {
        let is_early = self.0.fetch_update(Relaxed, Relaxed, |it| it.checked_sub(1)).is_ok();
        !is_early || nanoseconds >= LONG_LAUNCH_NANOSECONDS
    }
}

impl Kernel {
    pub fn new(
        program: &Program,
        description: metadata::Kernel,
        general: Code,
        specialiser: Specialiser<Code>,
    ) -> Self {
        Self {
            compute_units: program.compute_units,
            product: program.built.product().clone(),
            specialiser,
            description,
            general,
            picoseconds: AtomicU64::new(0),
            uncounted: Uncounted::new(is_cold_run()),
        }
    }

    /// How long one core should take over the range.
    pub fn expected_nanoseconds(&self, range: &NdRange) -> Option<u64> {
        let each = self.picoseconds.load(Relaxed);
        (each != 0).then(|| each.saturating_mul(product(range.global)) / 1000)
    }

    /// Whether the launch is sure to end soon, whatever its data. An estimate from earlier launches
    /// cannot tell: a loop may run for longer this time, or wait for the host. Nor may the launch
    /// wait for the compiler, or for whoever reads what it prints.
    pub fn is_bounded(&self, launch: &Launch) -> bool {
        let metadata::Kernel { instruction_bound, checked, uses_printf, .. } = self.description;
        let items = product(launch.range.global);
        let range = launch.range;
        let local_size = &|| range.local.unwrap_or_else(|| self.suggest_local_size(range));
        let planned = PlannedLaunch { kernel: &self.description, launch, local_size };
        instruction_bound.is_some_and(|each| each.saturating_mul(items) <= QUICK_INSTRUCTIONS)
            && !(checked || uses_printf || self.specialiser.may_wait(&planned))
    }

    /// # Safety
    ///
    /// As for [`sorrel_runtime::device::Device::execute`].
    pub unsafe fn launch(&self, cpu: &Cpu, launch: &Launch) -> Result<()> {
        let range = launch.range;
        let visible_local = || range.local.unwrap_or_else(|| self.suggest_local_size(range));
        let local = (!self.general.traits.free_tiling).then(visible_local);
        let mut facts = Facts::default();
        if self.specialiser.wants_facts() {
            let is_key = |index| self.general.traits.key_arguments.contains(&index);
            facts = Facts::of(&self.description, launch, local, is_key);
        }
        let local_size = &|| local.unwrap_or_else(visible_local);
        let planned = PlannedLaunch { kernel: &self.description, launch, local_size };
        let special = self.specialiser.choose(&mut facts, &planned)?;
        let code = special.as_deref().unwrap_or(&self.general);
        let local_size = match code.traits.free_tiling {
            true => tiling::free(&code.traits, range.global, cpu.units.len() as u32),
            false => local_size(),
        };

        let expected = self.expected_nanoseconds(range);
        let streaming = expected.is_none_or(|time| time > STREAMING_NANOSECONDS)
            && cpu.outgrows_caches(launch.pointers.iter().map(|pointer| pointer.bytes).sum());
        let output = code.printf_sites.as_ref().map(|_| PrintfBuffer::new()).transpose()?;
        let steps = tiling::steps(&code.traits);
        let padded = std::array::from_fn(|d| local_size[d].next_multiple_of(steps[d]));
        let checks = code.checks.as_ref().map(|it| Session::new(&self.description, it, launch));
        let run = Run {
            code,
            is_serial: checks.as_ref().is_some_and(Session::is_serial),
            needs: Needs {
                stack: code.traits.stack_bytes,
                local: launch.local_bytes,
                scratch: code.traits.scratch_per_item.saturating_mul(product(padded)),
                fibers: code.traits.uses_fibers.then(|| product(padded)),
            },
            launch: abi::Launch {
                work_dim: range.work_dim.into(),
                global_offset: range.offset,
                global_size: range.global,
                local_size,
                group_count: std::array::from_fn(|d| range.global[d].div_ceil(local_size[d])),
                arguments: checks.as_ref().map_or(launch.arguments.as_ptr(), Session::arguments),
                printf: output.as_ref().map_or(std::ptr::null_mut(), PrintfBuffer::header),
                streaming: streaming.into(),
                local_bytes: launch.local_bytes,
            },
        };
        let name = &self.description.name;
        let _running = code.watched.as_ref().and_then(|it| it.begin(&self.product.module.sources));
        let spent = Workspace::with(run.needs, |own| run.all(&cpu.units, expected, own)).map_err(
            |why| {
                let bytes = run.needs.stack.saturating_add(run.needs.scratch);
                error!(
                    OutOfResources,
                    "the system refused kernel '{name}' {bytes} bytes of private memory: {why}"
                )
            },
        )?;
        if let (Some(output), Some(sites)) = (output, &code.printf_sites) {
            output.print(name, sites);
        }
        if let Some(checks) = checks {
            checks.finish(launch, &run.launch, &self.product.module.sources);
        }
        if let Some(spent) = spent {
            // Too low an estimate costs more than too high a one, so it falls by steps.
            let each = scale(spent, 1000, product(range.global));
            self.picoseconds.store(each.max(self.picoseconds.load(Relaxed) / 4).max(1), Relaxed);
            // A variant knows the group's size, so it gains most where lanes are idle now. A small
            // launch is mostly overhead, which stays.
            let worth = match Pool::is_small(spent) {
                true => spent,
                false => scale(spent, product(padded), product(local_size)),
            };
            if self.uncounted.counts(worth) {
                self.specialiser.note(facts, worth);
            }
        }
        Ok(())
    }
}

impl LoadedKernel for Kernel {
    fn limits(&self) -> KernelLimits {
        let code = &self.general.traits;
        let affordable = scale(MAX_SCRATCH_BYTES, 1, code.scratch_per_item);
        let required = self.description.required_local_size.map_or(1, product);
        let max_group_size =
            (1 << affordable.max(64).ilog2()).max(required).min(MAX_CPU_GROUP_SIZE);
        // Programs take this for the number of work-items that run in lock step.
        let multiple =
            if code.lock_step { code.lanes.into() } else { product(tiling::steps(code)) };
        KernelLimits {
            max_group_size,
            preferred_group_multiple: multiple.min(max_group_size),
            private_bytes: self.description.private_bytes,
        }
    }

    fn suggest_local_size(&self, range: &NdRange) -> [u64; 3] {
        self.description.required_local_size.unwrap_or_else(|| {
            let (limit, ragged) = (self.limits().max_group_size, !self.description.uniform_groups);
            tiling::suggest(&self.general.traits, range.global, self.compute_units, limit, ragged)
        })
    }
}

/// A launch that is ready to run. It is made only in [`Kernel::launch`], under that contract.
struct Run<'a> {
    code: &'a Code,
    launch: abi::Launch,
    needs: Needs,
    /// The groups must run in order, on one thread.
    is_serial: bool,
}

// SAFETY: kernels only read the arguments, and reserve room for their output atomically.
unsafe impl Sync for Run<'_> {}

impl Run<'_> {
    fn groups(&self, workspace: &mut Workspace, groups: Range<u64>) {
        let Code { entry, flush_denormals, .. } = *self.code;
        // SAFETY: the launch was laid out for this code, and each workspace is lent for `needs`.
        unsafe { workspace.run(entry, &self.launch, groups, self.needs, flush_denormals) }
    }

    /// Runs every group, and returns how long one core would have taken.
    fn all(
        &self,
        units: &Range<u32>,
        mut expected: Option<u64>,
        own: &mut Workspace,
    ) -> Option<u64> {
        let count = product(self.launch.group_count);
        if self.needs.fibers.is_some() && count <= units.len() as u64 {
            // The groups may wait for each other, so each gets a thread however short it was before.
            expected = None;
        }
        let mut done = 0;
        if self.is_serial || count == 1 || expected.is_some_and(Pool::is_small) {
            // Other arguments can make the same launch long, so a first part tests the estimate.
            let started = Instant::now();
            let so_far = || started.elapsed().as_nanos() as u64;
            done = if self.is_serial { count } else { count.div_ceil(16) };
            self.groups(own, 0..done);
            let first_part = so_far();
            if done == count {
                return Some(first_part);
            } else if Pool::is_small(first_part * 4) {
                self.groups(own, done..count);
                return Some(so_far());
            }
            expected = Some(scale(first_part, count - done, done));
        }
        let drain = |workspace: &mut Workspace, claims: &mut Claims| {
            claims.for_each(|groups| self.groups(workspace, groups));
        };
        // A worker that is refused memory leaves the work to the others.
        let help =
            |claims: &mut Claims| drop(Workspace::with(self.needs, |its| drain(its, claims)));
        let spent =
            Pool::get().run(units, done..count, expected, |claims| drain(own, claims), &help);
        spent.map(|spent| scale(spent, count, count - done))
    }
}

struct PrintfBuffer(Mapping);

impl PrintfBuffer {
    fn new() -> Result<Self> {
        let mapping = Mapping::sparse(size_of::<PrintfHeader>() + PRINTF_BUFFER_BYTES as usize);
        let refused = |why| error!(OutOfHostMemory, "the system refused a printf buffer: {why}");
        let buffer = Self(mapping.map_err(refused)?);
        // SAFETY: the mapping starts on a page and has room for the header.
        unsafe { buffer.header().write(PrintfHeader { used: 0, capacity: PRINTF_BUFFER_BYTES }) };
        Ok(buffer)
    }

    fn header(&self) -> *mut PrintfHeader {
        self.0.start() as *mut PrintfHeader
    }

    fn print(self, kernel: &str, sites: &[metadata::PrintfSite]) {
        // SAFETY: the launch is over, and the slice is cut to the mapping.
        let (used, records) = unsafe {
            let used = (*self.header()).used;
            let length = used.min(PRINTF_BUFFER_BYTES) as usize;
            (used, std::slice::from_raw_parts(self.header().add(1).cast(), length))
        };
        printf::print(kernel, sites, used, records);
    }
}

#[cfg(test)]
mod tests {
    use super::{LONG_LAUNCH_NANOSECONDS, Uncounted};

    #[test]
    fn only_the_first_short_launches_of_a_cold_run_earn_no_variant() {
        let counted = |is_cold_run, times: [u64; 3]| {
            let uncounted = Uncounted::new(is_cold_run);
            times.map(|time| uncounted.counts(time))
        };
        assert_eq!(counted(true, [1000; 3]), [false, false, true]);
        assert_eq!(counted(true, [LONG_LAUNCH_NANOSECONDS, 1000, 1000]), [true, false, true]);
        assert_eq!(counted(false, [1000; 3]), [true; 3]);
    }
}
