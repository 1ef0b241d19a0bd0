//! The C ABI of the driver: handles, pointer checks and error codes.
//!
//! `abi` turns what C passes into safe types. `api` has the entry points, one file per object.

// Entry points have the names that the specification gives them, and its parameter lists.
#![allow(non_snake_case, clippy::too_many_arguments)]

#[macro_use]
mod abi;
mod api;
mod cl;
mod dispatch;
