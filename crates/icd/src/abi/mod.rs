//! What crosses the C boundary.
//!
//! Each parameter type here wraps pointers that the application vouches for. Only a shim can make
//! one, so the entry points behind the shims are safe code.

#[macro_use]
mod entry;
mod code;
mod handle;
mod parameters;
mod signature;

pub use code::code;
pub use entry::{Nullable, Subject, guard};
pub use handle::{Borrowed, Handle, Object, arcs, set_dispatch_data, stamp};
pub use parameters::{Bytes, Info, List, Listing, Out, Parsed, Properties, Text, Triple, UserData};
pub use signature::{Signature, agree};
