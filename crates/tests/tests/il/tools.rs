//! The programs that make modules.

use std::io::Write;
use std::process::{Command, Stdio};

/// Runs a program that turns its input into its output.
fn filter(program: &str, arguments: &[&str], input: &str) -> Vec<u8> {
    let mut child = Command::new(program)
        .args(arguments)
        .args(["-o", "-", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(
        output.status.success(),
        "{program}: {}\n{input}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// `version` is like "1.4".
pub fn assemble(text: &str, version: &str) -> Vec<u8> {
    filter("spirv-as", &["--target-env", &format!("spv{version}")], text)
}

pub fn compile_to_spirv(source: &str, options: &[&str]) -> Vec<u8> {
    filter(
        "clang-22",
        &[&["--target=spirv64", "-x", "cl", "-cl-std=CL3.0", "-c"], options].concat(),
        source,
    )
}

/// Turns LLVM's text form into bitcode, and changes nothing.
pub fn bitcode(text: &str, target: &str) -> Vec<u8> {
    let target = format!("--target={target}-unknown-unknown");
    filter(
        "clang-22",
        &[&target, "-x", "ir", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes"],
        text,
    )
}
