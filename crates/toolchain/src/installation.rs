//! Finds the compiler, and tells its builds apart without starting it.

use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian, ReadCache, elf};
use sorrel_protocol::wire;
use sorrel_sys::sync::{LazyLock, OnceLock};
use sorrel_sys::{environment, isolation, path};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

const NAME: &str = if cfg!(windows) { "sorrel-compiler.exe" } else { "sorrel-compiler" };

#[derive(Debug, thiserror::Error)]
pub enum CompilerNotFound {
    #[error("SORREL_COMPILER names {0:?}: {1}")]
    AtChosenPath(PathBuf, io::Error),
    #[error("Sorrel cannot tell where it is installed: set SORREL_COMPILER")]
    UnknownInstallation,
    #[error("the compiler is at neither {} nor {}", .0[0].display(), .0[1].display())]
    InInstallation([PathBuf; 2]),
}

/// A failure is not remembered, since its cause may pass.
pub fn compiler_path() -> Result<&'static Path, CompilerNotFound> {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    match PATH.get() {
        Some(path) => Ok(path),
        None => find_compiler().map(|found| PATH.get_or_init(|| found).as_path()),
    }
}

/// Bytes that differ between any two builds of the compiler. Empty if there is no compiler.
pub fn compiler_build() -> &'static [u8] {
    fn read() -> Option<Vec<u8>> {
        let file = File::open(compiler_path().ok()?).ok()?;
        let status = file.metadata().ok()?;
        let changed = status.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        let stamp = [status.len().into(), changed.as_nanos()];
        Some(build_id(file).unwrap_or_else(|| stamp.map(u128::to_le_bytes).concat()))
    }
    static BUILD: LazyLock<Option<Vec<u8>>> = LazyLock::new(|| isolation::run(read).ok()?);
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

fn find_compiler() -> Result<PathBuf, CompilerNotFound> {
    if let Some(chosen) = environment::path("SORREL_COMPILER") {
        return chosen
            .canonicalize()
            .map_err(|error| CompilerNotFound::AtChosenPath(chosen, error));
    }
    let own = path::own_file().ok_or(CompilerNotFound::UnknownInstallation)?;
    let places = [own.with_file_name(NAME), own.with_file_name("../libexec").join(NAME)];
    let found = places.iter().find(|place| place.is_file()).cloned();
    found.ok_or(CompilerNotFound::InInstallation(places))
}
