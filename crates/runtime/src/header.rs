//! What every object that the application can name has in common.

use crate::sync::{Mutex, thread_local};
use std::cell::RefCell;
use std::collections::VecDeque;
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

thread_local! {
    /// Present while this thread is in a destructor: those that have become due meanwhile.
    static DEFERRED: RefCell<Option<VecDeque<Destructor>>> = const { RefCell::new(None) };
}

/// Callbacks that run, the newest first, when their owner is dropped. If one of them releases another
/// owner, that one's callbacks run after it has returned, so that a chain cannot overflow the stack.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Destructor>>);

impl Destructors {
    pub fn push(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(callback));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        let mut due: VecDeque<_> = self.0.lock().drain(..).rev().collect();
        if due.is_empty() {
            return;
        }
        // In an exit handler the thread's variables may be gone, and the callbacks are called as they come.
        let is_nested = DEFERRED.try_with(|deferred| match &mut *deferred.borrow_mut() {
            Some(outer) => {
                outer.append(&mut due);
                true
            }
            none => none.replace(VecDeque::new()).is_some(),
        });
        if is_nested.unwrap_or(false) {
            return;
        }
        let deferred = || DEFERRED.try_with(|it| it.borrow_mut().as_mut()?.pop_front()).ok()?;
        while let Some(callback) = due.pop_front().or_else(deferred) {
            callback();
        }
        let _ = DEFERRED.try_with(RefCell::take);
    }
}
