//! The C ABI of the driver: handles, pointer checks and error codes.
//!
//! `abi` turns what C passes into safe types. `api` has the entry points, one file per object.
//! This crate names no device: [`driver!`] makes a library of it and of a list of back ends.

// Entry points have the names that the specification gives them, and its parameter lists.
#![allow(non_snake_case, clippy::too_many_arguments)]

#[macro_use]
mod abi;
mod api;
mod dispatch;
mod exports;

// What `driver!` expands to.
#[doc(hidden)]
pub use {
    abi::{Out, Text},
    api::platform::Platform,
    exports::{function_address, platforms},
};
