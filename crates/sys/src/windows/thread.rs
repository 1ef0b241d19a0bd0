//! Sorrel's own threads. They end with the process, whatever they are doing.

use std::cell::Cell;
use std::io;
use windows_sys::Win32::System::Threading::{
    GetCurrentProcessorNumber, GetCurrentThread, SetThreadIdealProcessor,
};

/// As on Linux, since callbacks and native kernels run on ours. It is only reserved.
const STACK_BYTES: usize = 8 << 20;

thread_local! {
    static OURS: Cell<bool> = const { Cell::new(false) };
}

pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let body = move || {
        OURS.set(true);
        work();
    };
    std::thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(body).map(drop)
}

/// Runs `work` on a new thread and waits for it, for a library that keeps state in the caller's.
pub fn run_apart<T: Send>(name: &str, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    let builder = std::thread::Builder::new().name(name.into()).stack_size(STACK_BYTES);
    let ended = std::thread::scope(|scope| builder.spawn_scoped(scope, work).map(|it| it.join()))?;
    Ok(ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}

pub fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Whether [`spawn`] started this thread, so that the application does not know that it runs.
pub fn is_ours() -> bool {
    OURS.get()
}

/// Always false: the end of `main` ends our threads too.
pub fn accept_signals_if_alone() -> bool {
    false
}

/// The core that this thread is on just now, within its group of up to 64.
#[inline]
pub fn core() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { GetCurrentProcessorNumber() as usize }
}

/// Asks for another core. Setting the affinity would tie the thread to one group of them for good.
pub fn leave_core(core: usize) {
    let next = (core as u32 + 1) % super::machine::cores().count().min(u64::BITS);
    // SAFETY: it is a hint about this thread, and a core that does not exist gives an error.
    unsafe { SetThreadIdealProcessor(GetCurrentThread(), next) };
    std::thread::yield_now();
}

/// Windows has no request that cancels a thread.
pub struct Uncancellable(());

impl Uncancellable {
    #[inline]
    pub fn begin() -> Self {
        Self(())
    }
}
