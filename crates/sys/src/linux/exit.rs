//! The end of the process.

/// Has `handler` run when the process exits, before all that were registered earlier. It is not
/// called if the system has no room for it.
pub fn register(handler: extern "C" fn()) {
    // SAFETY: the handler is a plain function, and the library is never unloaded.
    unsafe { libc::atexit(handler) };
}
