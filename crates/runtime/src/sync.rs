//! Locks and threads, from `sorrel_sys` or, in this crate's tests, from the model checker.
//!
//! Locks are taken in this order: a program's builds or a kernel's arguments; a queue's stream; a
//! storage's copies or the scheduler's state; an event's state. None is held while the
//! application's code runs.

#[cfg(test)]
pub use model::{Condvar, Mutex, MutexGuard, spawn_thread};
#[cfg(test)]
pub(crate) use shuttle::thread_local;
#[cfg(not(test))]
pub use sorrel_sys::sync::{Condvar, Mutex, MutexGuard};
#[cfg(not(test))]
pub use sorrel_sys::thread::spawn as spawn_thread;
#[cfg(not(test))]
pub(crate) use std::thread_local;

#[cfg(test)]
mod model {
    pub use shuttle::sync::MutexGuard;
    use std::sync::PoisonError;
    use std::time::Duration;

    #[derive(Debug, Default)]
    pub struct Mutex<T>(shuttle::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub fn new(value: T) -> Self {
            Self(shuttle::sync::Mutex::new(value))
        }

        pub fn lock(&self) -> MutexGuard<'_, T> {
            self.0.lock().unwrap_or_else(PoisonError::into_inner)
        }
    }

    #[derive(Debug, Default)]
    pub struct Condvar(shuttle::sync::Condvar);

    impl Condvar {
        pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
            self.0.wait(guard).unwrap_or_else(PoisonError::into_inner)
        }

        /// The time never runs out.
        pub fn wait_for<'a, T>(
            &self,
            guard: MutexGuard<'a, T>,
            _: Duration,
        ) -> (MutexGuard<'a, T>, bool) {
            (self.wait(guard), false)
        }

        pub fn notify_one(&self) {
            self.0.notify_one();
        }

        pub fn notify_all(&self) {
            self.0.notify_all();
        }
    }

    pub fn spawn_thread(_: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        shuttle::thread::spawn(work);
        Ok(())
    }
}
