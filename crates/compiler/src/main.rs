//! The helper program that compiles kernels.
fn main() {}
