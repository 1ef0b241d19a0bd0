//! Finds or builds the driver, and points the loader at it.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};
use tempfile::TempDir;

/// The files under test.
#[derive(Debug)]
pub struct Tree {
    pub root: PathBuf,
    pub driver: PathBuf,
    pub compiler: PathBuf,
    /// A folder whose only `.icd` file names the driver.
    pub vendors: PathBuf,
    /// The cache that this process uses, unless a [`crate::Child`] was given another.
    pub cache: PathBuf,
}

/// Marks a child process, whose variables its parent has already set.
pub(crate) const CHILD_FOLDER: &str = "SORREL_TEST_FOLDER";

static OWN_FOLDER: OnceLock<(PathBuf, u32)> = OnceLock::new();

/// Sets the process up, once. This alone loads neither the loader's platforms nor the driver.
pub fn tree() -> &'static Tree {
    static TREE: OnceLock<Tree> = OnceLock::new();
    TREE.get_or_init(|| {
        let root = env::var_os("SORREL_TEST_TREE").map_or_else(build, PathBuf::from);
        let root = root.canonicalize().expect("SORREL_TEST_TREE names a folder");
        let (lib, libexec) =
            if root.join("libexec").is_dir() { ("lib", "libexec") } else { ("", "") };
        let folder = env::var_os(CHILD_FOLDER).map_or_else(make_own_folder, PathBuf::from);
        let library = format!("{DLL_PREFIX}sorrel{DLL_SUFFIX}");
        let tree = Tree {
            driver: env::var_os("SORREL_TEST_DRIVER")
                .map_or_else(|| root.join(lib).join(library), PathBuf::from),
            compiler: root.join(libexec).join(format!("sorrel-compiler{EXE_SUFFIX}")),
            vendors: folder.join("vendors/"),
            cache: folder.join("cache"),
            root,
        };
        if env::var_os(CHILD_FOLDER).is_none() {
            select(&tree);
        }
        tree
    })
}

/// An empty folder, which is removed when the value is dropped.
pub fn scratch_folder() -> TempDir {
    TempDir::with_prefix("sorrel-test-").expect("a temporary folder can be made")
}

/// The loader of Windows reads no folder, so there the driver must have been installed.
fn select(tree: &Tree) {
    assert!(tree.driver.exists(), "there is no driver at {}", tree.driver.display());
    fs::create_dir(&tree.vendors).expect("the temporary folder is writable");
    fs::write(tree.vendors.join("sorrel.icd"), format!("{}\n", tree.driver.display()))
        .expect("the temporary folder is writable");
    // SAFETY: the loader and the driver, the only C callers of `getenv`, have not started yet: every
    // way to them waits for `tree`. Rust's own readers take a lock.
    unsafe {
        env::set_var("OCL_ICD_VENDORS", &tree.vendors);
        env::remove_var("OCL_ICD_FILENAMES");
        env::remove_var("SORREL_CACHE_SIZE");
        env::set_var("SORREL_CACHE_DIR", &tree.cache);
    }
}

/// Builds in the profile of the running test, which is `TARGET/PROFILE/deps/NAME`.
fn build() -> PathBuf {
    let test = env::current_exe().expect("the test has a path");
    let folder = test.ancestors().nth(2).expect("the test is in Cargo's target folder");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    cargo.args(["build", "--quiet", "-p", "sorrel-driver", "-p", "sorrel-compiler"]);
    if folder.ends_with("release") {
        cargo.arg("--release");
    }
    // Cargo sets these for a test, and build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    let output = cargo.output().expect("cargo starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    folder.to_owned()
}

fn make_own_folder() -> PathBuf {
    extern "C" fn remove() {
        // A forked child inherits this handler, but not the folder.
        if let Some((folder, _)) = OWN_FOLDER.get().filter(|own| own.1 == std::process::id()) {
            let _ = fs::remove_dir_all(folder);
        }
    }
    // SAFETY: `remove` is a plain function that does not unwind.
    unsafe { libc::atexit(remove) };
    OWN_FOLDER.get_or_init(|| (scratch_folder().keep(), std::process::id())).0.clone()
}
