//! The end of the process.

/// On Linux `handler` keeps our threads out of libraries that are being torn down. Here it is never
/// run: Windows ends all other threads first, and the handler could wait for ever on their locks.
pub fn register(_handler: extern "C" fn()) {}
