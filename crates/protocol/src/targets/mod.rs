//! The description of each kind of device. They are here, and not in the devices' own crates, so
//! that `sorrel build --target` can compile for a device that the machine lacks.

pub mod cpu;
pub mod cuda;
pub mod vulkan;
