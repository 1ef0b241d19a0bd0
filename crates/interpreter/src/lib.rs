//! Runs the functions of `sorrel-ir`, slowly and strictly. Only tests use it.
//!
//! A [`Program`] is a kernel at any point between the passes, and runs one work-item at a time.
//! [`run_lowered`] runs the vector code that comes out at the end. Both return the buffers' final
//! contents, or the first [`Fault`]: anything that `docs/ir.md` calls undefined behaviour.
//!
//! ```
//! use sorrel_interpreter::{Launch, Program};
//!
//! let kernel = "function iota {
//!     b0:
//!       out: ptr = argument.0
//!       id: i64 = query.global_id.0
//!       place: ptr = ptradd.1 out, id
//!       low: i8 = trunc id
//!       store.global.1 place, low
//!       return
//!     }";
//! let program = Program::new(sorrel_ir::parse_functions(kernel)?, 4);
//! let launch: Launch = "global 3 local 3 arguments buffer:3".parse()?;
//! assert_eq!(program.run(&launch)?, [[0, 1, 2]]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod element;
mod fault;
mod floats;
mod group;
mod integers;
mod launch;
mod lowered;
mod memory;
mod pure;
mod sub_group;
mod thread;

pub use fault::{Cause, Fault};
pub use group::{Program, Region};
pub use launch::{Argument, Buffers, Launch, LaunchError};
pub use lowered::{LAUNCH_LAYOUT, run_lowered};
