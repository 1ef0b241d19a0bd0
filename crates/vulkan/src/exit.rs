//! Keeps threads out of Vulkan's driver once the process exits.
//!
//! Drivers and layers have exit handlers that destroy their state, and a call after those crashes.
//! Ours lets queued work end, so that a global destructor's `clFinish` still succeeds, and then
//! refuses every further call. To run first it must be registered last, and a C++ driver registers a
//! destructor whenever it first uses a static object. So ours is registered again and again, ever
//! more rarely.

use crate::timeline::Timeline;
use sorrel_sys::fork::PerProcess;
use sorrel_sys::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// How long an exit is held up for queued work, and then again for calls. It is judgement.
const PATIENCE: Duration = Duration::from_secs(2);

/// By then a program has made a queue, copied a buffer, launched a kernel and waited.
const EARLY_CALLS: usize = 64;

static IS_EXITING: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
struct Activity {
    calls: AtomicUsize,
    ended_calls: AtomicUsize,
    timelines: Mutex<Vec<Weak<Timeline>>>,
}

fn activity() -> &'static Activity {
    static ACTIVITY: PerProcess<Activity> = PerProcess::new();
    ACTIVITY.get(Activity::default)
}

/// A thread's stay in the driver.
pub struct Call(&'static Activity);

impl Call {
    pub fn begin() -> Option<Self> {
        let call = Self(activity());
        call.0.calls.fetch_add(1, SeqCst);
        (!IS_EXITING.load(SeqCst)).then_some(call)
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let ended = self.0.ended_calls.fetch_add(1, SeqCst);
        if (ended < EARLY_CALLS || ended.is_power_of_two()) && !IS_EXITING.load(SeqCst) {
            watch();
        }
        self.0.calls.fetch_sub(1, SeqCst);
    }
}

/// Puts our handler ahead of all that have been registered so far.
pub fn watch() {
    sorrel_sys::exit::register(on_exit);
}

pub fn note(timeline: &Arc<Timeline>) {
    let mut timelines = activity().timelines.lock();
    timelines.retain(|known| known.strong_count() > 0);
    timelines.push(Arc::downgrade(timeline));
}

extern "C" fn on_exit() {
    if IS_EXITING.load(SeqCst) {
        return;
    }
    let timelines: Vec<_> = activity().timelines.lock().iter().filter_map(Weak::upgrade).collect();
    let deadline = Instant::now() + PATIENCE;
    timelines.iter().for_each(|timeline| timeline.finish_by(deadline));
    IS_EXITING.store(true, SeqCst);
    let deadline = Instant::now() + PATIENCE;
    while activity().calls.load(SeqCst) > 0 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
}
