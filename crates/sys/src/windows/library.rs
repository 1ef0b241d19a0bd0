//! The libraries in this process.

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;
use std::ptr::null_mut;
use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleFileNameW,
    GetModuleHandleExW,
};
use windows_sys::Win32::System::ProcessStatus::K32EnumProcessModules;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

const LONGEST_PATH: usize = 1 << 15;
const MOST_LIBRARIES: usize = 4096;

/// Threads and compiled kernels outlive a loader's `FreeLibrary`. The C library calls this at the start.
#[used]
#[unsafe(link_section = ".CRT$XCU")]
static STAY_LOADED: extern "C" fn() = stay_loaded;

extern "C" fn stay_loaded() {
    /// The system has ended every other thread by now, wherever it was. Libraries that were loaded
    /// before ours have yet to run their destructors, whose calls must not wait for those threads.
    extern "C" fn on_detach() {
        crate::fork::mark_inconsistent();
    }
    unsafe extern "C" {
        fn atexit(handler: extern "C" fn()) -> i32;
    }
    own();
    // SAFETY: the handler is a plain function. In a library, it runs when that is detached.
    unsafe { atexit(on_detach) };
}

/// The library or program that this code is in, which is never unloaded after this call.
pub fn own() -> HMODULE {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    let mut library = null_mut();
    // SAFETY: with these flags the name is only an address, and the result goes to a local.
    unsafe { GetModuleHandleExW(flags, own as *const u16, &mut library) };
    library
}

pub fn all() -> Vec<HMODULE> {
    let (mut list, mut bytes) = (vec![null_mut(); MOST_LIBRARIES], 0);
    let room = size_of_val(&list[..]) as u32;
    // SAFETY: the list has that room, and the count goes to a local.
    unsafe { K32EnumProcessModules(GetCurrentProcess(), list.as_mut_ptr(), room, &mut bytes) };
    list.truncate(bytes as usize / size_of::<HMODULE>());
    list
}

pub fn file_of(library: HMODULE) -> Option<PathBuf> {
    let mut name = vec![0; LONGEST_PATH];
    // SAFETY: the name has that room, and a library that is gone gives an error.
    let length = unsafe { GetModuleFileNameW(library, name.as_mut_ptr(), LONGEST_PATH as u32) };
    (length > 0).then(|| OsString::from_wide(&name[..length as usize]).into())
}
