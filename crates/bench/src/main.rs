//! Compares OpenCL drivers in interleaved rounds.
fn main() {}
