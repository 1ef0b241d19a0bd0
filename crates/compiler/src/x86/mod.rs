//! What the CPU's two lowerings know of the x86-64 instruction set, and of LLVM's code generator for it.

mod intrinsics;
mod machines;
pub mod ternary;

pub use intrinsics::{estimate, permute};
pub use machines::{Machines, tune};
