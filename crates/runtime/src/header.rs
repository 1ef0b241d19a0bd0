//! What every object that the application can name has in common.

use crate::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering};

/// The first field of each such object, so that its address can serve as its handle. The runtime
/// leaves it zeroed, and the C ABI fills it in when it hands the object out.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Header {
    pub dispatch: AtomicUsize,
    pub dispatch_data: AtomicUsize,
    /// Tells the object's type, for as long as it lives.
    pub tag: AtomicU64,
    /// The application's references. Together they hold one of the object's `Arc`s.
    pub references: AtomicU32,
}

impl Header {
    pub(crate) fn invalidate(&self) {
        self.tag.store(0, Ordering::SeqCst);
    }
}

impl Drop for Header {
    fn drop(&mut self) {
        // A handle that is used after its release then most likely gets an error code.
        self.invalidate();
    }
}

type Destructor = Box<dyn FnOnce() + Send>;

/// Callbacks that run, the newest first, when their owner is dropped.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Destructor>>);

impl Destructors {
    pub fn push(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(callback));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        let callbacks = std::mem::take(&mut *self.0.lock());
        callbacks.into_iter().rev().for_each(|callback| callback());
    }
}
