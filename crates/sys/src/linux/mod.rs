//! Linux, on any processor.

pub mod child;
pub mod clock;
pub mod console;
mod descriptor;
pub mod exit;
pub mod file;
pub(crate) mod futex;
pub mod graphics;
pub mod imported;
pub mod isolation;
pub mod machine;
pub mod memory;
mod nodes;
pub mod parent;
pub mod path;
pub mod thread;

use crate::fork;

/// The dynamic linker calls this before any of our code runs, so no fork can come too early.
#[used]
#[unsafe(link_section = ".init_array")]
static WATCH_FORKS: extern "C" fn() = watch_forks;

extern "C" fn watch_forks() {
    extern "C" fn before() {
        fork::before();
    }
    extern "C" fn in_parent() {
        fork::after_in_parent();
    }
    extern "C" fn in_child() {
        fork::after_in_child();
        thread::forget_all();
        if !fork::is_inconsistent() {
            descriptor::close_inherited();
        }
    }
    // SAFETY: the handlers are plain functions, and the library is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}
