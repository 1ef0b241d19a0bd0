//! The text form, for listings and for tests. `docs/ir.md` describes it.
//!
//! ```text
//! function twice {
//! b0:
//!   v0: ptr = argument.0
//!   v1: i64 = query.global_id.0
//!   v2: ptr = ptradd.4 v0, v1
//!   v3: f32 = load.global.4 v2
//!   v4: f32 = fmul v3, 2.0:f32
//!   store.global.4 v2, v4
//!   return
//! }
//! ```

mod parse;
mod print;

pub use parse::{ParseError, parse_functions};
