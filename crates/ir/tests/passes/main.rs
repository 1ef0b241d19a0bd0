//! Tests of the passes. `docs/ir.md` says how to read them and add to them.

mod files;
mod nesting;
mod pipeline;
mod random;
mod reports;
mod table;
mod text;
mod widening;
