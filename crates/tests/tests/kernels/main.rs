//! Tests of what kernels compute. `docs/testing.md` says how to add and choose them.

mod case;
mod claims;
mod files;
mod images;
mod integers;
mod lock_step;
mod modes;
mod random;
mod values;
mod worker;
