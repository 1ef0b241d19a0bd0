//! Finds the compiler, and tells its builds apart without starting it.

use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian, ReadCache, elf};
use sorrel_protocol::wire;
use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

const NAME: &str = "sorrel-compiler";

/// Where the compiler is, or a sentence that says where it was looked for.
pub fn compiler_path() -> Result<&'static Path, &'static str> {
    static PATH: LazyLock<Result<PathBuf, String>> = LazyLock::new(find_compiler);
    PATH.as_deref().map_err(String::as_str)
}

/// Bytes that differ between any two builds of the compiler. Empty if there is no compiler.
pub fn compiler_build() -> &'static [u8] {
    static BUILD: LazyLock<Option<Vec<u8>>> = LazyLock::new(|| {
        let file = File::open(compiler_path().ok()?).ok()?;
        let status = file.metadata().ok()?;
        let stamp = [status.size() as i64, status.mtime(), status.mtime_nsec()];
        Some(build_id(file).unwrap_or_else(|| stamp.map(i64::to_le_bytes).concat()))
    });
    BUILD.as_deref().unwrap_or_default()
}

/// Everything outside a job that decides its machine code: the builds of the driver and the compiler.
pub fn toolchain() -> (u64, &'static [u8]) {
    (wire::FINGERPRINT, compiler_build())
}

/// The linker's hash of the program, which unlike a time stamp is the same on every node.
fn build_id(file: File) -> Option<Vec<u8>> {
    let data = &ReadCache::new(file);
    let header = elf::FileHeader64::<LittleEndian>::parse(data).ok()?;
    let segments = header.program_headers(LittleEndian, data).ok()?;
    let notes = segments.iter().filter_map(|segment| segment.notes(LittleEndian, data).ok()?);
    let note = notes.flat_map(|notes| notes.map_while(Result::ok)).find(|note| {
        note.name() == elf::ELF_NOTE_GNU && note.n_type(LittleEndian) == elf::NT_GNU_BUILD_ID
    })?;
    Some(note.desc().to_vec())
}

fn find_compiler() -> Result<PathBuf, String> {
    if let Some(chosen) = std::env::var_os("SORREL_COMPILER").filter(|path| !path.is_empty()) {
        return std::fs::canonicalize(&chosen)
            .map_err(|error| format!("SORREL_COMPILER names {chosen:?}: {error}"));
    }
    let own = own_file().ok_or("Sorrel cannot tell where it is installed: set SORREL_COMPILER")?;
    let places = [own.with_file_name(NAME), own.with_file_name("../libexec").join(NAME)];
    places.iter().find(|place| place.is_file()).cloned().ok_or_else(|| {
        format!("the compiler is at neither {} nor {}", places[0].display(), places[1].display())
    })
}

/// The library or program that this code is in.
fn own_file() -> Option<PathBuf> {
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
    let maps = std::fs::read("/proc/self/maps").ok()?;
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let (fields, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let mut bounds = str::from_utf8(fields).ok()?.split(['-', ' ']);
        let mut bound = || usize::from_str_radix(bounds.next()?, 16).ok();
        (bound()?..bound()?).contains(&address).then(|| OsStr::from_bytes(path).into())
    })
}
