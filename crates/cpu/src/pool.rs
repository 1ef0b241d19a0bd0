//! Spreads a range of units of work over the cores.
//!
//! The calling thread works too, and never depends on a worker: it offers its task to the idle
//! ones, and takes back the offers that nobody has accepted when the work runs out. So the pool
//! needs no lock, serves many callers at once, and does with however many threads it is allowed.
//!
//! Each thread starts on a contiguous share, the same from one launch to the next, so data stays
//! in its core's cache. It then helps with the lowest share that has work left. Thus the lowest
//! unfinished unit is always running, and kernels whose groups wait for earlier groups make progress.
//!
//! Copies and fills are shared out in the same way, and each worker keeps to one NUMA node. So a
//! page is first touched, and thereby placed, by the node that goes on to use it.

mod handover;

use crate::tuning::{
    COST_OF_A_THREAD, IDLE_LIMIT, LARGEST_CLAIM, MOSTLY_OVERHEAD, SMALLEST_CLAIM, WORTH_SHARING,
};
use crate::wait::spin_until;
use crate::{arch, machine};
use handover::{Finished, Worker};
use smallvec::SmallVec;
use sorrel_sys::fork::PerProcess;
use sorrel_sys::log;
use sorrel_sys::sync::{sleep_while, wake_one};
use sorrel_sys::thread::{self, core, leave_core};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::time::Instant;

pub struct Pool {
    /// One for each compute unit. A caller stands in for the first unit of its device.
    workers: Box<[Worker]>,
}

#[repr(align(128))]
struct Share {
    next: AtomicU64,
    end: u64,
}

struct Task<'a> {
    work: &'a (dyn Fn(&mut Claims) + Sync),
    /// The first is the caller's, and the rest belong to the workers after `first_unit`.
    shares: &'a [Share],
    first_unit: usize,
    claim_sizes: (u64, u64),
    caller_core: usize,
    finished: Finished,
}

/// One thread's supply of ranges to work on.
pub struct Claims<'a> {
    task: &'a Task<'a>,
    share: usize,
    /// The shares before this one are known to be empty.
    lowest: usize,
    claimed: u64,
    /// When the thread's own share ran out, and what it had claimed by then.
    first_share: Option<(Instant, u64)>,
    /// For the caller: the workers that have not had the offer yet, and those that have.
    unasked: SmallVec<[&'static Worker; 16]>,
    asked: SmallVec<[&'static Worker; 16]>,
}

impl Pool {
    /// This process's pool. Its threads start when they are offered work, and end when idle.
    pub fn get() -> &'static Self {
        static POOL: PerProcess<Pool> = PerProcess::new();
        POOL.get(|| Self::new(machine::compute_units()))
    }

    fn new(units: u32) -> Self {
        Self { workers: (0..units).map(|_| Worker::default()).collect() }
    }

    pub fn units(&self) -> u32 {
        self.workers.len() as u32
    }

    /// Whether work that takes one core `nanoseconds` is best left to one core.
    pub fn is_small(nanoseconds: u64) -> bool {
        nanoseconds < WORTH_SHARING
    }

    /// Has the threads of `units` work through `range`, which should take one core `expected`
    /// nanoseconds. Returns how long one core would have taken, going by the caller's part.
    ///
    /// `own` runs on this thread and must use up its claims. `work` runs on any number of workers.
    pub fn run(
        &'static self,
        units: &Range<u32>,
        range: Range<u64>,
        expected: Option<u64>,
        own: impl FnOnce(&mut Claims),
        work: &(dyn Fn(&mut Claims) + Sync),
    ) -> Option<u64> {
        let count = range.end - range.start;
        let first_unit = units.start as usize;
        let available = self.units().min(units.end).saturating_sub(units.start);
        // This minimises `time / threads + threads * COST_OF_A_THREAD`.
        let useful = expected.map_or(count, |time| count.min((time / COST_OF_A_THREAD).isqrt()));
        let threads = useful.min(available.into()).max(1);
        let bound = |thread: u64| range.start + scale(count, thread, threads);
        let share = |thread| Share { next: AtomicU64::new(bound(thread)), end: bound(thread + 1) };
        let shares: SmallVec<[Share; 16]> = (0..threads).map(share).collect();
        let each = count / threads;
        let claim_sizes = match expected {
            _ if threads == 1 => (count, count),
            // The estimate may be far off, so it is only trusted within bounds.
            Some(time) => (
                scale(count, SMALLEST_CLAIM, time).clamp(1, each.div_ceil(4)),
                scale(count, LARGEST_CLAIM, time).max(each / 256),
            ),
            None => (1, each / 32),
        };
        let finished = Finished::default();
        let task =
            Task { work, shares: &shares, first_unit, claim_sizes, caller_core: core(), finished };
        let mut claims = Claims::new(&task, 0);
        claims.unasked.extend(self.workers.iter().skip(first_unit + 1).take(shares.len() - 1));
        self.start_workers(&claims.unasked);
        claims.offer();
        let started = Instant::now();
        own(&mut claims);
        // The first share alone may not be typical, but it is free of the cost of looking for more.
        let (end, claimed) = match (Instant::now(), claims.first_share) {
            (end, Some(first)) if ((end - started).as_nanos() as u64) < MOSTLY_OVERHEAD => first,
            (end, _) => (end, claims.claimed),
        };
        (claimed > 0).then(|| scale((end - started).as_nanos() as u64, count, claimed))
    }

    fn start_workers(&'static self, workers: &[&'static Worker]) {
        prefetch(workers);
        for &worker in workers {
            if worker.claim_start() {
                // If this fails the worker stays idle for ever, and its offers are all taken back.
                if let Err(error) = thread::spawn("sorrel-worker", move || self.serve(worker)) {
                    log(format_args!("working with one thread less: {error}"));
                }
            }
        }
    }

    fn serve(&self, worker: &Worker) {
        let unit = self.workers.element_offset(worker).unwrap_or_default();
        sorrel_sys::machine::cores().keep_to_node(unit, self.units());
        while let Some(address) = worker.accept() {
            // SAFETY: the caller keeps a task whose offer was accepted until `finished` counts us.
            let task = unsafe { &*(address as *const Task) };
            if core() == task.caller_core {
                leave_core(task.caller_core);
            }
            (task.work)(&mut Claims::new(task, unit - task.first_unit));
            worker.finish(&task.finished);
        }
    }
}

impl<'a> Claims<'a> {
    fn new(task: &'a Task<'a>, share: usize) -> Self {
        Self {
            task,
            share,
            lowest: 0,
            claimed: 0,
            first_share: None,
            unasked: SmallVec::new(),
            asked: SmallVec::new(),
        }
    }

    /// Workers that are busy with another caller's task are asked again at each claim.
    fn offer(&mut self) {
        let address = std::ptr::from_ref(self.task) as usize;
        self.unasked.retain(|worker| {
            let offered = worker.offer(address);
            if offered {
                self.asked.push(worker);
            }
            !offered
        });
    }
}

impl Iterator for Claims<'_> {
    type Item = Range<u64>;

    fn next(&mut self) -> Option<Range<u64>> {
        self.offer();
        let (smallest, largest) = self.task.claim_sizes;
        loop {
            let share = self.task.shares.get(self.share)?;
            let start = share.next.load(Relaxed);
            let left = share.end - start;
            if left == 0 {
                self.first_share.get_or_insert_with(|| (Instant::now(), self.claimed));
                self.share = self.lowest;
                self.lowest += 1;
                continue;
            }
            // Claims shrink towards the end, so that the threads finish together.
            let end = start + (left / 3).min(largest).max(smallest).min(left);
            if share.next.compare_exchange(start, end, Relaxed, Relaxed).is_ok() {
                self.claimed += end - start;
                return Some(start..end);
            }
        }
    }
}

impl Drop for Claims<'_> {
    /// Takes back the open offers, and waits for the workers that accepted theirs.
    fn drop(&mut self) {
        let address = std::ptr::from_ref(self.task) as usize;
        prefetch(&self.asked);
        let accepted = self.asked.iter().filter(|worker| !worker.take_back(address)).count();
        self.task.finished.wait_for(accepted as u32);
    }
}

/// Fetches mailboxes side by side, where the atomic operations on them would wait for each in turn.
fn prefetch(workers: &[&Worker]) {
    workers.iter().for_each(|&worker| arch::prefetch_to_write(worker));
}

/// `value * numerator / denominator`. The pool keeps to integers, since it runs under the
/// application's floating-point mode.
pub fn scale(value: u64, numerator: u64, denominator: u64) -> u64 {
    let exact = u128::from(value) * u128::from(numerator) / u128::from(denominator.max(1));
    exact.try_into().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::{Claims, Pool};
    use std::ops::Range;
    use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
    use std::sync::atomic::{AtomicBool, AtomicU32};

    fn sixteen() -> &'static Pool {
        Box::leak(Box::new(Pool::new(16)))
    }

    #[test]
    fn every_unit_runs_once_under_many_callers() {
        let pool = sixteen();
        let caller = |units: Range<u32>| {
            for round in 0..200 {
                let runs: Vec<_> = (0..1 + round * 7 % 300).map(|_| AtomicU32::new(0)).collect();
                let work = |claims: &mut Claims| {
                    for unit in claims.flatten() {
                        runs[unit as usize - 5].fetch_add(1, Relaxed);
                    }
                };
                let expected = [None, Some(0), Some(20_000), Some(u64::MAX)][round % 4];
                pool.run(&units, 5..5 + runs.len() as u64, expected, work, &work);
                assert!(runs.iter().all(|count| count.load(Relaxed) == 1));
            }
        };
        std::thread::scope(|scope| {
            for units in [0..16, 0..16, 4..9, 14..40] {
                scope.spawn(move || caller(units));
            }
        });
    }

    #[test]
    fn units_that_wait_for_earlier_ones_finish_though_workers_are_missing() {
        let pool = sixteen();
        // These are taken to have a thread, and never accept an offer.
        assert!(pool.workers.iter().step_by(3).all(|worker| worker.claim_start()));
        let done: Vec<_> = (0..200).map(|_| AtomicBool::new(false)).collect();
        let work = |claims: &mut Claims| {
            for unit in claims.flatten().map(|unit| unit as usize) {
                while unit > 0 && !done[unit - 1].load(Acquire) {
                    std::thread::yield_now();
                }
                done[unit].store(true, Release);
            }
        };
        pool.run(&(0..16), 0..200, None, work, &work);
        assert!(done[199].load(Acquire));
    }
}
