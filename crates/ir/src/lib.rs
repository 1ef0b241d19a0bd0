//! A small SSA form and the work-group passes on it.
//!
//! A front end describes one work-item in scalars. [`lower_kernel`] cuts that at its barriers into
//! regions, widens each to run many work-items in SIMD lanes, and wraps them in loops over the group.

#![forbid(unsafe_code)]

pub mod analysis;
mod builder;
mod fold;
mod function;
mod kernel;
mod op;
pub mod passes;
mod text;
mod tuning;
mod types;
mod verify;
mod widen;

pub use builder::{Builder, Flow};
pub use function::{
    Block, BlockData, Edge, Function, FunctionId, Functions, Inst, Location, Terminator, Value,
    Values, Var,
};
pub use kernel::{Effort, Facts, LaunchLayout, Lowered, Remark, Target, lower_kernel};
pub use op::{
    Access, Atomic, Binary, Cast, Compare, Flags, Form, Math, MemoryOrder, MemoryScope, Op, Query,
    Space,
};
pub use text::{ParseError, parse_functions};
pub use types::{Scalar, Type};
use verify::debug_verify;
pub use verify::{VerifyError, verify};
