//! Puts source that exists only as a string where a debugger can read it.

use sorrel_build::cache::Cache;
use sorrel_build::job::SourceFile;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};

/// Writes the files to a folder of the cache that is named after them, and returns that folder.
pub fn save_sources<'a>(
    files: impl Iterator<Item = &'a SourceFile> + Clone,
) -> Result<PathBuf, String> {
    let mut hash = blake3::Hasher::new();
    for file in files.clone() {
        hash.update(file.name.as_bytes()).update(blake3::hash(&file.bytes).as_bytes());
    }
    let folder = Cache::open()?.folder().join("sources").join(&hash.finalize().to_hex()[..16]);
    // A name such as `../x.h` or `/etc/x.h` would lead out of the folder.
    let stays_inside = |file: &&SourceFile| {
        let mut parts = Path::new(&file.name).components();
        parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    };
    for file in files.filter(stays_inside) {
        let path = folder.join(&file.name);
        (DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(&folder)))
            .and_then(|()| fs::write(&path, &file.bytes))
            .map_err(|error| format!("{}: {error}", path.display()))?;
    }
    Ok(folder)
}
