//! The entry points, by the object that they act on.

pub mod buffer;
pub mod command_buffer;
pub mod context;
pub mod device;
mod device_info;
mod disguise;
pub mod enqueue;
pub mod event;
pub mod external;
mod float_atomics;
pub mod gl;
pub mod image;
pub mod kernel;
pub mod kernel_info;
mod listings;
pub mod mutable_dispatch;
pub mod platform;
pub mod program;
pub mod program_info;
pub mod queue;
pub mod sampler;
pub mod semaphore;
pub mod shared;
pub mod unsupported;

/// The bits whose condition holds.
fn bits<const N: usize>(choices: [(bool, u64); N]) -> u64 {
    choices.into_iter().filter(|&(holds, _)| holds).fold(0, |all, (_, bit)| all | bit)
}
