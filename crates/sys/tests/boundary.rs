//! Holds the rest of the workspace to what this crate promises: nothing else calls the host.
//!
//! Clippy can forbid a path only in the whole workspace, so this test reads the sources.

use std::fs;
use std::path::{Path, PathBuf};

/// The tools, which are programs of their own, and the tests.
const EXEMPT: [&str; 5] = ["bench", "cli", "client", "sys", "tests"];
/// These run only in the compiler's process, which never forks and is no guest.
const IN_COMPILER: [&str; 5] = ["builtins", "compiler", "ir", "shader", "spirv"];

const HOST_CALLS: [&str; 8] =
    ["libc::", "rustix::", "nix::", "memmap2::", "std::os::", "\"/proc", "\"/sys", "\"/dev"];
/// What the fork protocol would not know of, in the application's process.
const LOCKS: [&str; 7] = ["Mutex", "RwLock", "Condvar", "Once", "LazyLock", "Barrier", "mpsc"];
const THREADS_AND_CONSOLE: [&str; 3] = ["std::thread::spawn", "thread::Builder", "println!"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let is_test =
        |path: &PathBuf| path.file_stem().is_some_and(|it| it == "tests" || it == "model");
    let files = |path: PathBuf| if path.is_dir() { sources(&path) } else { vec![path] };
    let is_rust = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "rs");
    paths.filter(|path| !is_test(path)).flat_map(files).filter(is_rust).collect()
}

/// What the text uses and must not, apart from its comments and its tests.
fn breaches(text: &str, is_guest: bool) -> Vec<&'static str> {
    let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
    let lines = product.lines().filter(|line| !line.trim_start().starts_with("//"));
    let code: String = lines.collect();
    let mut found: Vec<_> = HOST_CALLS.into_iter().filter(|it| code.contains(it)).collect();
    if is_guest {
        let paths =
            code.split("std::sync::").skip(1).filter_map(|rest| match rest.starts_with('{') {
                true => rest.split(';').next(),
                false => rest.split(|it: char| !it.is_alphabetic()).next(),
            });
        let imported: String = paths.collect();
        found.extend(LOCKS.into_iter().filter(|it| imported.contains(it)));
        found.extend(THREADS_AND_CONSOLE.into_iter().filter(|it| code.contains(it)));
    }
    found
}

#[test]
fn only_this_crate_and_the_tools_call_the_host() {
    let (mut found, mut files) = (Vec::new(), 0);
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).unwrap() {
        let folder = entry.unwrap().path();
        let is_among = |names: &[&str]| names.iter().any(|name| folder.ends_with(name));
        for path in sources(&folder.join("src")).into_iter().filter(|_| !is_among(&EXEMPT)) {
            let own = breaches(&fs::read_to_string(&path).unwrap(), !is_among(&IN_COMPILER));
            found.extend(own.iter().map(|what| format!("{} uses {what}", path.display())));
            files += 1;
        }
    }
    assert!(files > 100 && found.is_empty(), "go through sorrel_sys:\n{}", found.join("\n"));
}

#[test]
fn a_breach_is_found_in_code_and_not_in_comments_or_tests() {
    let text = "use std::sync::{\n    Arc, Mutex,\n};\nfn f() { libc::getpid() }\n// rustix::\n\
                #[cfg(test)]\nmod tests { use std::os::unix; }";
    assert_eq!(breaches(text, true), ["libc::", "Mutex"]);
    assert_eq!(breaches(text, false), ["libc::"]);
}
