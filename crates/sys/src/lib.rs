//! What Sorrel needs of the host: processes, threads, mappings, sockets, locks and clocks.
//!
//! No other part of the driver or the compiler calls the operating system. Each system has a folder
//! that supplies the modules which are exported from `host` below, and a private `futex`. Their
//! signatures use no type of one system. The modules beside that folder suit any system.

pub mod environment;
#[cfg_attr(windows, allow(dead_code, reason = "nothing forks there"))]
pub mod fork;
pub mod sync;

#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod host;
#[cfg(windows)]
#[path = "windows/mod.rs"]
mod host;

pub use environment::log;
pub use host::{
    child, clock, console, exit, file, graphics, imported, isolation, machine, memory, parent,
    path, thread,
};
