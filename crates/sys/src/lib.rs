//! What Sorrel needs of the host: processes, threads, mappings, sockets, locks and clocks.

pub mod environment;
pub mod process;

pub use environment::log;
