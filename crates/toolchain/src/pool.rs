//! The compiler processes, which are started on demand and kept for a while.
//!
//! One of Sorrel's own threads builds in [`isolation`]. It may borrow a kept compiler, but one that
//! it starts ends with its job, and it leaves the closing of descriptors to the application's threads.

use crate::client::{self, Failure};
use crate::limits::Limits;
use crate::tuning::{ATTEMPTS, REAPER_INTERVAL, SPARE_COMPILERS};
use sorrel_protocol::job::{Job, Output};
use sorrel_protocol::wire;
use sorrel_sys::child::Child;
use sorrel_sys::fork::PerProcess;
use sorrel_sys::isolation::{self, Visible};
use sorrel_sys::sync::{Condvar, Mutex};
use sorrel_sys::{machine, thread};
use std::time::Instant;

#[derive(Default)]
struct Compilers {
    state: Mutex<State>,
    vacancy: Condvar,
    /// Tells the reaper that it may have nothing left to watch.
    released: Condvar,
}

#[derive(Default)]
struct State {
    /// With the end of each one's last job.
    idle: Vec<(Child, Instant)>,
    /// Processes that have been reaped, and whose descriptors are yet to be closed.
    ended: Vec<Child>,
    leases: u32,
    has_reaper: bool,
}

fn pool() -> &'static Compilers {
    static POOL: PerProcess<Compilers> = PerProcess::new();
    POOL.get(Compilers::default)
}

/// Ends the compilers that have nothing to do. The next build starts a new one.
pub fn release_compilers() {
    let mut state = pool().state.lock();
    let released = (std::mem::take(&mut state.idle), std::mem::take(&mut state.ended));
    drop(state);
    drop(released);
    pool().released.notify_all();
}

/// The right to run one compiler.
pub struct Lease {
    kept: Option<Child>,
    fresh: Option<Child>,
}

impl Lease {
    /// Waits until a compiler may run, and lends that right to `work`.
    pub fn with<T: Send>(work: impl FnOnce(&mut Self) -> T + Send) -> Result<T, Failure> {
        let limit = machine::cores().count() + SPARE_COMPILERS;
        let mut state = pool().state.lock();
        while state.leases >= limit {
            state = pool().vacancy.wait(state);
        }
        state.leases += 1;
        let mut lease = Self { kept: state.idle.pop().map(|idle| idle.0), fresh: None };
        drop(state);
        isolation::run_with(lease.kept.as_ref().map(Visible::child).unwrap_or_default(), || {
            let result = work(&mut lease);
            lease.fresh.take_if(|_| isolation::is_active());
            result
        })
        .map_err(Failure::NoThread)
    }

    pub fn run(&mut self, job: &Job, limits: Limits) -> Result<Output, Failure> {
        let request = wire::frame(job).map_err(Failure::Encoding)?;
        let mut attempt = 1;
        loop {
            let (compiler, is_new) = self.compiler()?;
            match client::ask(compiler, &request, limits) {
                // Neither is the job's fault: a kept compiler may have ended while it was idle.
                Err(Failure::Crash { took_job: false, .. }) if !is_new => {}
                Err(Failure::Disconnected) if attempt < ATTEMPTS => attempt += 1,
                result => return result,
            }
        }
    }

    /// A compiler that is running, and whether it was started just now.
    fn compiler(&mut self) -> Result<(&mut Child, bool), Failure> {
        if let Some(kept) = &mut self.kept
            && !kept.has_ended()
        {
            return Ok((kept, false));
        }
        self.fresh.take_if(Child::has_ended);
        Ok(match &mut self.fresh {
            Some(fresh) => (fresh, false),
            none => (none.insert(client::start()?), true),
        })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut state = pool().state.lock();
        state.leases -= 1;
        pool().vacancy.notify_one();
        for mut compiler in [self.kept.take(), self.fresh.take()].into_iter().flatten() {
            match compiler.has_ended() {
                true => state.ended.push(compiler),
                false => state.idle.push((compiler, Instant::now())),
            }
        }
        if !thread::is_ours() {
            state.ended.clear();
        }
        if !state.idle.is_empty() && !state.has_reaper {
            state.has_reaper = thread::spawn("sorrel-reaper", reap).is_ok();
        }
    }
}

/// Ends idle compilers just before they would end themselves, so that none is left as a zombie.
fn reap() {
    let kept_for = wire::IDLE_LIMIT - 2 * REAPER_INTERVAL;
    let mut state = pool().state.lock();
    while !state.idle.is_empty() {
        (state, _) = pool().released.wait_for(state, REAPER_INTERVAL);
        // A process whose own threads have all ended should not wait for this one.
        let is_over = thread::accept_signals_if_alone();
        let is_due = |(compiler, since): &mut (Child, Instant)| {
            is_over || since.elapsed() > kept_for || compiler.has_ended()
        };
        let mut due: Vec<_> = state.idle.extract_if(.., is_due).map(|idle| idle.0).collect();
        drop(state);
        due.iter_mut().for_each(|compiler| _ = compiler.end());
        state = pool().state.lock();
        state.ended.append(&mut due);
    }
    state.has_reaper = false;
}
