//! File names as the bytes that a C program passes, and the places that Sorrel's files are in.

use super::library;
use crate::environment;
use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;
use windows_sys::Win32::Globalization::{CP_ACP, MultiByteToWideChar};

/// Bytes that are not UTF-8 are read in the application's code page, as `fopen` would read them.
pub fn from_bytes(bytes: &[u8]) -> OsString {
    str::from_utf8(bytes).map(OsString::from).unwrap_or_else(|_| {
        let length = i32::try_from(bytes.len()).unwrap_or(i32::MAX);
        let mut wide = vec![0; length as usize];
        // SAFETY: both have that length.
        let used = unsafe {
            MultiByteToWideChar(CP_ACP, 0, bytes.as_ptr(), length, wide.as_mut_ptr(), length)
        };
        OsString::from_wide(&wide[..used as usize])
    })
}

/// The folder in which the user's programs keep their caches.
pub fn user_caches() -> Option<PathBuf> {
    environment::path("LOCALAPPDATA")
}

/// The file for the names of this process's generated code, in the format of `perf`.
pub fn profiler_map() -> PathBuf {
    std::env::temp_dir().join(format!("perf-{}.map", std::process::id()))
}

/// The library or program that this code is in.
pub fn own_file() -> Option<PathBuf> {
    library::file_of(library::own())
}
