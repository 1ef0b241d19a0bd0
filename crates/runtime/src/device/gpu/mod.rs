//! What the back ends of GPUs have in common.

mod grid;
mod kernel;
mod printf;
mod recent;
mod sequences;

pub use grid::{Grid, grids};
pub use kernel::{Choice, GpuCode, GpuKernel};
pub use printf::PrintfBuffer;
pub use recent::RecentKernels;
pub use sequences::{Launcher, Sequences};
