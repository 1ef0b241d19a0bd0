//! The locks that the driver uses. They are the standard library's, held inside the critical
//! sections of the [fork protocol](crate::fork).
//!
//! A fork waits for whoever holds one, so none may be held while the application's code runs or
//! while a compiler works. They are not poisoned: a panic ends one call with an error code, and the
//! calls after it go on with the data as it is.

use crate::fork::CriticalSection;
use crate::host::futex;
use std::ops::{Deref, DerefMut};
use std::sync::PoisonError;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

pub use futex::{sleep_while, wake_one};

#[derive(Debug, Default)]
pub struct Mutex<T>(std::sync::Mutex<T>);

/// The fields are dropped in this order.
pub struct MutexGuard<'a, T> {
    guard: std::sync::MutexGuard<'a, T>,
    _section: CriticalSection,
    mutex: &'a Mutex<T>,
}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        let section = CriticalSection::enter();
        let guard = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        MutexGuard { guard, _section: section, mutex: self }
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

/// A waiter leaves its critical section while it sleeps. The standard library's condition variable
/// cannot serve, since it would take the mutex back before the section is entered again.
///
/// It counts notifications. A wait may also end for no reason.
#[derive(Debug, Default)]
pub struct Condvar(AtomicU32);

impl Condvar {
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        self.sleep(guard, None).0
    }

    /// Also says whether the time ran out.
    pub fn wait_for<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        time: Duration,
    ) -> (MutexGuard<'a, T>, bool) {
        self.sleep(guard, Some(time))
    }

    fn sleep<'a, T>(
        &self,
        guard: MutexGuard<'a, T>,
        time: Option<Duration>,
    ) -> (MutexGuard<'a, T>, bool) {
        let (seen, mutex) = (self.0.load(Ordering::Relaxed), guard.mutex);
        drop(guard);
        let timed_out = sleep_while(&self.0, seen, time);
        (mutex.lock(), timed_out)
    }

    pub fn notify_one(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
        wake_one(&self.0);
    }

    pub fn notify_all(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
        futex::wake_all(&self.0);
    }
}

/// A value that is set once. Its initialiser runs in a critical section.
#[derive(Debug)]
pub struct OnceLock<T>(std::sync::OnceLock<T>);

impl<T> OnceLock<T> {
    pub const fn new() -> Self {
        Self(std::sync::OnceLock::new())
    }

    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| {
            let _section = CriticalSection::enter();
            self.0.get_or_init(make)
        })
    }
}

impl<T> Default for OnceLock<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// A value that is made on first use, in a critical section.
pub struct LazyLock<T> {
    value: OnceLock<T>,
    make: fn() -> T,
}

impl<T> LazyLock<T> {
    pub const fn new(make: fn() -> T) -> Self {
        Self { value: OnceLock::new(), make }
    }
}

impl<T> Deref for LazyLock<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value.get_or_init(self.make)
    }
}
