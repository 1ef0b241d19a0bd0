//! Tests of the host API, through the real ICD loader.

// Programs still use the calls that later versions deprecate.
#![allow(deprecated)]

#[macro_use]
mod support;

mod bad_input;
mod buffers;
mod command_buffers;
mod device_addresses;
mod device_queues;
mod devices;
mod events;
#[cfg(unix)]
mod external_memory;
mod guest;
mod images;
mod immutable;
mod kernels;
mod mipmaps;
mod mutable_dispatch;
mod new_memory;
#[cfg(unix)]
mod opaque_files;
#[cfg(unix)]
mod producer;
mod programs;
#[cfg_attr(windows, allow(unused, reason = "sync files are left out"))]
mod semaphores;
mod shared_memory;
#[cfg(unix)]
mod soak;
mod usm;
#[cfg(windows)]
mod windows;
