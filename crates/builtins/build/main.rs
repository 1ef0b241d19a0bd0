//! Compiles every `.cl` file under `cl/` to small bitcode modules, and indexes their functions.
//!
//! A file's modules are kept in the target folder under a hash of all that they depend on, so a
//! build compiles only the files that changed, whichever profile it is for.

mod split;

use split::Part;
use std::collections::BTreeMap;
use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const FLAGS: &str = "cl/compile_flags.txt";

fn main() {
    println!("cargo::rerun-if-changed=cl");
    println!("cargo::rerun-if-env-changed=CLANG");
    if let Err(error) = build() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

fn build() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // OUT_DIR is TARGET/PROFILE/build/PACKAGE/out.
    let store = out.ancestors().nth(4).unwrap_or(&out).join("builtins");
    fs::create_dir_all(&store)?;

    let mut sources = Vec::new();
    find_sources(Path::new("cl"), &mut sources)?;
    let queue = Mutex::new(sources.iter());
    let next = || queue.lock().ok()?.next();
    let work = || {
        std::iter::from_fn(next)
            .map(|source| Ok((source.as_path(), parts_of(source, &store)?)))
            .collect::<Result<Vec<_>>>()
    };
    let mut files = BTreeMap::new();
    thread::scope(|scope| -> Result<()> {
        let count = thread::available_parallelism()?.get();
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
        for worker in workers {
            files.extend(worker.join().map_err(|_| "a build thread panicked")??);
        }
        Ok(())
    })?;
    write_library(&files, &out)
}

fn find_sources(folder: &Path, sources: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            find_sources(&path, sources)?;
        } else if path.extension().is_some_and(|extension| extension == "cl") {
            sources.push(path);
        }
    }
    Ok(())
}

/// Hashes a file and, in turn, each file that it includes with quotes.
fn hash_source(path: &Path, seen: &mut Vec<PathBuf>, hasher: &mut DefaultHasher) -> Result<()> {
    let path = path.canonicalize().map_err(|error| format!("{}: {error}", path.display()))?;
    if seen.contains(&path) {
        return Ok(());
    }
    seen.push(path.clone());
    let text = fs::read_to_string(&path)?;
    text.hash(hasher);
    for line in text.lines() {
        if let Some(name) = line.strip_prefix("#include \"").and_then(|s| s.split('"').next()) {
            hash_source(&path.with_file_name(name), seen, hasher)?;
        }
    }
    Ok(())
}

fn parts_of(source: &Path, store: &Path) -> Result<Vec<Part>> {
    let clang = env::var("CLANG").unwrap_or_else(|_| "clang-22".into());
    let mut hasher = DefaultHasher::new();
    (&clang, fs::read(FLAGS)?, include_str!("split.rs")).hash(&mut hasher);
    hash_source(source, &mut Vec::new(), &mut hasher)?;
    let key = hasher.finish();

    let stored = store.join(source.to_string_lossy().replace('/', "-")).with_extension("parts");
    let previous = fs::read(&stored).ok().and_then(|bytes| postcard::from_bytes(&bytes).ok());
    if let Some((_, parts)) = previous.filter(|entry: &(u64, Vec<Part>)| entry.0 == key) {
        return Ok(parts);
    }

    let output = Command::new(&clang)
        .arg(format!("@{FLAGS}"))
        .args(["-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", "-o", "-"])
        .arg(source)
        .output()
        .map_err(|error| format!("cannot run {clang} (set CLANG to Clang 22's path): {error}"))?;
    let diagnostics = String::from_utf8_lossy(&output.stderr);
    if !output.status.success() {
        return Err(diagnostics.into());
    }
    for line in diagnostics.lines().filter(|line| line.contains("warning:")) {
        println!("cargo::warning={line}");
    }
    let parts = split::optimise_and_split(&output.stdout)?;

    // Builds of two profiles may run at once.
    let draft = stored.with_extension(std::process::id().to_string());
    fs::write(&draft, postcard::to_allocvec(&(key, &parts))?)?;
    fs::rename(draft, stored)?;
    Ok(parts)
}

/// Writes the three files that `src/lib.rs` embeds and describes.
fn write_library(files: &BTreeMap<&Path, Vec<Part>>, out: &Path) -> Result<()> {
    let mut bitcode = Vec::new();
    let mut functions = BTreeMap::new();
    for (file, parts) in files {
        for (names, module) in parts {
            let span = [bitcode.len(), bitcode.len() + module.len()];
            bitcode.extend_from_slice(module);
            for name in names {
                if let Some((other, _)) = functions.insert(name, (file, span)) {
                    let (file, other) = (file.display(), other.display());
                    return Err(format!("{name} is defined in both {other} and {file}").into());
                }
            }
        }
    }
    let (mut names, mut index) = (String::new(), Vec::new());
    for (name, (_, [start, end])) in functions {
        for field in [names.len(), names.len() + name.len(), start, end] {
            index.extend(u32::try_from(field)?.to_le_bytes());
        }
        names += name;
    }
    fs::write(out.join("bitcode"), bitcode)?;
    fs::write(out.join("names"), names)?;
    Ok(fs::write(out.join("index"), index)?)
}
