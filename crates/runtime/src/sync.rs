//! Locks and threads, from the standard library or, in this crate's tests, from the model checker.
//!
//! Locks are taken in this order: a program's builds or a kernel's arguments; a queue's lane; a
//! storage's copies or the scheduler's state; an event's state. None is held while the
//! application's code runs.

#[cfg(test)]
use shuttle::sync as primitives;
#[cfg(not(test))]
use std::sync as primitives;
use std::sync::PoisonError;
use std::time::Duration;

pub use primitives::MutexGuard;

/// A panic ends one call with an error code. The calls after it go on with the data as it is.
#[derive(Debug, Default)]
pub struct Mutex<T>(primitives::Mutex<T>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self(primitives::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug, Default)]
pub struct Condvar(primitives::Condvar);

impl Condvar {
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        self.0.wait(guard).unwrap_or_else(PoisonError::into_inner)
    }

    /// Also says whether the time ran out.
    pub fn wait_for<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        time: Duration,
    ) -> (MutexGuard<'a, T>, bool) {
        let (guard, end) = self.0.wait_timeout(guard, time).unwrap_or_else(PoisonError::into_inner);
        (guard, end.timed_out())
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

#[cfg(not(test))]
pub use sorrel_sys::process::spawn_thread;

#[cfg(test)]
pub fn spawn_thread(_name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    shuttle::thread::spawn(work);
    Ok(())
}
