//! Keeps each program's source and options in the folder that `SORREL_SAVE_DIR` names, so that
//! `sorrel build` can compile them without the application.

use sorrel_protocol::job::Input;
use sorrel_protocol::text;
use sorrel_sys::{environment, file, isolation, log};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

/// Comes before the build, which may be what goes wrong.
pub(super) fn save(inputs: &[Input], options: &str) {
    let Some(folder) = environment::path("SORREL_SAVE_DIR") else { return };
    for input in inputs {
        if let Err(error) = isolation::run(|| write(&folder, input, options)).flatten() {
            log(format_args!("a program is not saved in {}: {error}", folder.display()));
        }
    }
}

fn write(folder: &Path, input: &Input, options: &str) -> io::Result<()> {
    let (extension, bytes, headers) = match input {
        Input::Source { text, headers } => ("cl", &text.bytes, &headers[..]),
        Input::SpirV { bytes, .. } => ("spv", bytes, &[][..]),
        Input::Spir(bytes) => ("bc", bytes, &[][..]),
        // Its source was saved when it was compiled.
        Input::Module(_) => return Ok(()),
    };
    let mut hasher = DefaultHasher::new();
    (bytes, options).hash(&mut hasher);
    headers.iter().for_each(|header| (&header.name, &header.bytes).hash(&mut hasher));
    let stem = folder.join(format!("{:016x}", hasher.finish()));
    let put = |path: PathBuf, contents: &[u8]| {
        file::require_allowed_size(contents.len() as u64)?;
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, contents)
    };
    put(stem.with_extension(extension), bytes)?;
    put(stem.with_extension("options"), text::to_os_string(options).as_encoded_bytes())?;
    for header in headers {
        // A header's name must not lead out of its folder.
        let parts = Path::new(&header.name).components();
        let name: PathBuf = parts.filter(|part| matches!(part, Component::Normal(_))).collect();
        put(stem.with_extension("headers").join(name), &header.bytes)?;
    }
    Ok(())
}
