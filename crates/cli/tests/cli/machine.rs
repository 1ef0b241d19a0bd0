//! A folder that stands for a machine: its drivers, its `/sys` and `/dev`, and a user's files.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use tempfile::TempDir;

pub const FAULTY_SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/faulty.c");
pub const CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const TREE: &str = "moved tree";

pub struct Machine {
    folder: TempDir,
    program: PathBuf,
}

/// How a command ended. In its text, the machine's folder is gone from every path.
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("{}{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.status, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Compares all of it with `snapshots/NAME.txt`.
    #[track_caller]
    pub fn snapshot(&self, name: &str) {
        let path = format!("{}/tests/cli/snapshots/{name}.txt", env!("CARGO_MANIFEST_DIR"));
        let text = format!("{}{}[exit status {}]\n", self.stdout, self.stderr, self.status);
        expect_test::expect_file![path].assert_eq(&text);
    }
}

impl Machine {
    pub fn new() -> Self {
        let folder = TempDir::with_prefix("cli-").unwrap();
        Self { folder, program: env!("CARGO_BIN_EXE_sorrel").into() }
    }

    /// A machine with a copy of the command, in a folder whose name has a space.
    pub fn with_own_command() -> Self {
        let mut machine = Self::new();
        machine.program = machine.copy(&machine.program, &format!("{TREE}/bin/sorrel"));
        machine
    }

    /// A machine with all of Sorrel in that folder, not yet registered.
    pub fn with_sorrel() -> Self {
        let (machine, built) = (Self::with_own_command(), sorrel_tests::tree());
        machine.copy(&built.driver, &format!("{TREE}/lib/libsorrel.so"));
        machine.link(&format!("{TREE}/libexec/sorrel-compiler"), &built.compiler);
        machine
    }

    /// The full path of a file, whose folder is made.
    pub fn path(&self, name: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn link(&self, name: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    /// Another process copies, since a program cannot start while a fork of ours has it open.
    fn copy(&self, from: &Path, to: &str) -> PathBuf {
        self.run(self.command("install").arg(from).arg(self.path(to))).succeeded();
        self.path(to)
    }

    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        self.copy(&self.write("draft", format!("#!/bin/sh\n{body}\n")), name)
    }

    pub fn register(&self, name: &str, library: &Path) -> &Self {
        self.write(&format!("etc/OpenCL/vendors/{name}.icd"), format!("{}\n", library.display()));
        self
    }

    /// Installs the driver of `faulty.c` under each of these names.
    pub fn drivers(self, faults: &[&str]) -> Self {
        static LIBRARY: LazyLock<Vec<u8>> = LazyLock::new(|| {
            let machine = Machine::new();
            fs::read(machine.shared_library("faulty.so", &[FAULTY_SOURCE])).unwrap()
        });
        for fault in faults {
            self.register(fault, &self.write(&format!("lib/lib{fault}.so"), &*LIBRARY));
        }
        self
    }

    pub fn shared_library(&self, name: &str, arguments: &[&str]) -> PathBuf {
        let (path, flags) = (self.path(name), ["-shared", "-fPIC", "-Wl,-Bsymbolic", "-o", name]);
        self.run(self.command("cc").args(flags).args(arguments).arg("-ldl")).succeeded();
        path
    }

    /// A command that runs in the machine's folder, with none of our own OpenCL variables.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH"));
        command.env("HOME", self.folder.path().join("home/ada"));
        command
    }

    pub fn sorrel(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&self.program);
        command.args(arguments);
        if matches!(arguments.first(), Some(&("doctor" | "info"))) {
            command.arg("--sysroot").arg(self.folder.path());
        }
        command
    }

    pub fn run(&self, command: &mut Command) -> Ran {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let folder = self.folder.path().to_str().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace(folder, "");
        Ran {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    pub fn ask(&self, arguments: &[&str]) -> Ran {
        self.run(&mut self.sorrel(arguments))
    }
}
