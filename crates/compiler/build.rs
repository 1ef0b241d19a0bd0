//! Compiles the C++ glue, and links Clang and LLVM statically, with the targets that Sorrel uses.

use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::{env, fs};

const GLUE: &[&str] = &["debug", "clang", "passes", "edits", "spaces"];

const CLANG_LIBRARIES: &str = "CodeGen Frontend Driver Options Parse Serialization Sema APINotes \
    Edit Analysis AnalysisLifetimeSafety ASTMatchers AST Lex Support Basic";

const LLVM_COMPONENTS: &str = "x86codegen x86asmparser aarch64codegen aarch64asmparser nvptx \
    passes linker irreader bitwriter coverage lto option frontenddriver frontendhlsl \
    frontendopenmp windowsdriver plugins";

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let compilations: Vec<Child> = GLUE.iter().filter_map(|name| compile(name, &out)).collect();
    for mut compilation in compilations {
        assert!(compilation.wait().is_ok_and(|status| status.success()), "the C++ glue failed");
    }

    let libraries = llvm_config(&["--libdir"]);
    println!("cargo::rustc-env=CLANG_HEADERS={libraries}/clang/22/include");
    let libraries = sysroot().unwrap_or_default() + &libraries;
    for name in GLUE {
        link_argument(&format!("{}/{name}.o", out.display()));
    }
    link_argument("-Wl,--start-group");
    for name in CLANG_LIBRARIES.split_whitespace() {
        link_argument(&format!("{libraries}/libclang{name}.a"));
    }
    let mut query = vec!["--link-static", "--libnames"];
    query.extend(LLVM_COMPONENTS.split_whitespace());
    for name in llvm_config(&query).split_whitespace().filter(|name| !name.contains("Polly")) {
        link_argument(&format!("{libraries}/{name}"));
    }
    for argument in ["-l:libstdc++.a", "-l:libz.a", "-l:libzstd.a", "-lm", "-lc", "-lgcc"] {
        link_argument(argument);
    }
    link_argument("-Wl,--end-group");
    // A fixed address spares each start some 300,000 relocations, and the pages that they dirty.
    link_argument("-no-pie");
    link_argument("-Wl,--no-pie,--gc-sections");
}

/// In a cross build, the folder that holds the target's libraries, with LLVM's where the host has
/// its own. The host's headers and `llvm-config` serve for both.
fn sysroot() -> Option<String> {
    if env::var("HOST") == env::var("TARGET") {
        return None;
    }
    println!("cargo::rerun-if-env-changed=SORREL_SYSROOT");
    Some(
        env::var("SORREL_SYSROOT")
            .expect("a cross build needs SORREL_SYSROOT: use ./dev build aarch64"),
    )
}

fn link_argument(argument: &str) {
    println!("cargo::rustc-link-arg={argument}");
}

/// Starts compiling one file, unless its object is newer: Clang's headers are slow to parse.
fn compile(name: &str, out: &Path) -> Option<Child> {
    let source = PathBuf::from(format!("cpp/{name}.cpp"));
    let text = fs::read_to_string(&source).expect("the glue's source is there");
    let included =
        text.lines().filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"'));
    let headers = included.map(|name| source.with_file_name(name)).filter(|path| path.exists());
    let inputs: Vec<PathBuf> = headers.chain([source.clone()]).collect();
    inputs.iter().for_each(|path| println!("cargo::rerun-if-changed={}", path.display()));
    let object = out.join(format!("{name}.o"));
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if modified(&object) > inputs.iter().filter_map(|path| modified(path)).max() {
        return None;
    }
    let flags = llvm_config(&["--cxxflags"]).replace("-I", "-isystem");
    let target = env::var("TARGET").expect("cargo sets TARGET");
    let cross = sysroot().map(|root| [format!("--target={target}"), format!("--sysroot={root}")]);
    let compiler = Command::new(format!("{}/clang++", llvm_config(&["--bindir"])))
        .args(flags.split_whitespace())
        .args(cross.into_iter().flatten())
        .args(["-O1", "-DNDEBUG", "-Wall", "-fPIC", "-ffunction-sections", "-c", "-o"])
        .args([&object, &source])
        .spawn();
    Some(compiler.expect("clang++ 22 is needed: install clang-22"))
}

fn llvm_config(arguments: &[&str]) -> String {
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    let program = env::var("LLVM_CONFIG").unwrap_or_else(|_| "llvm-config-22".into());
    let output = Command::new(&program).args(arguments).output();
    let output = output.unwrap_or_else(|error| panic!("{program}: {error}; install llvm-22-dev"));
    assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}
