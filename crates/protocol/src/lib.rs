//! What the driver and the compiler agree on: targets, jobs, metadata and memory layouts.

pub mod abi;
pub mod assumption;
pub mod check;
pub mod enqueue;
pub mod features;
pub mod il;
pub mod job;
pub mod metadata;
pub mod options;
pub mod printf;
pub mod ranges;
pub mod shader;
pub mod target;
mod targets;
pub mod text;
pub mod watch;
pub mod wire;
pub mod work_item;
