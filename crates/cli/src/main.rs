//! The sorrel command.
fn main() {}
