//! File names as the bytes that a C program passes, and the places that Sorrel's files are in.

use super::isolation;
use crate::environment;
use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The reverse is [`OsStr::as_encoded_bytes`].
pub fn from_bytes(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).to_owned()
}

/// The folder in which the user's programs keep their caches.
pub fn user_caches() -> Option<PathBuf> {
    let chosen = environment::path("XDG_CACHE_HOME").filter(|path| path.is_absolute());
    chosen.or_else(|| Some(environment::path("HOME")?.join(".cache")))
}

/// The file in which `perf` looks for the names of this process's generated code.
pub fn profiler_map() -> PathBuf {
    format!("/tmp/perf-{}.map", std::process::id()).into()
}

/// The library or program that this code is in.
pub fn own_file() -> Option<PathBuf> {
    let address = own_file as *const libc::c_void;
    // SAFETY: zero is a valid `Dl_info`, and the name that `dladdr` gives lives as long as this code.
    let name = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let known = libc::dladdr(address, &mut found) != 0 && !found.dli_fname.is_null();
        if known { CStr::from_ptr(found.dli_fname) } else { c"" }
    };
    let path = Path::new(OsStr::from_bytes(name.to_bytes()));
    // A relative name is from a working directory that the application may since have left.
    let mapped = if path.is_absolute() { None } else { mapped_file(address as usize) };
    mapped.or_else(|| path.canonicalize().ok())
}

fn mapped_file(address: usize) -> Option<PathBuf> {
    let maps = isolation::run(|| std::fs::read("/proc/thread-self/maps")).flatten().ok()?;
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let (fields, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let mut bounds = str::from_utf8(fields).ok()?.split(['-', ' ']);
        let mut bound = || usize::from_str_radix(bounds.next()?, 16).ok();
        (bound()?..bound()?).contains(&address).then(|| from_bytes(path).into())
    })
}
