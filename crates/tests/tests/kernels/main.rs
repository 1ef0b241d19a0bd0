//! Tests of what kernels compute. `docs/testing.md` says how to add and choose them.

mod abilities;
mod case;
mod claims;
mod execute;
mod files;
mod images;
mod integers;
mod lock_step;
mod modes;
mod objects;
mod random;
mod textures;
mod tools;
mod values;
mod worker;
