//! Runs part of a test in a process of its own, since the driver reads its variables once.

use crate::tree::{CHILD_FOLDER, tree};
use std::cell::Cell;
use std::env;
use std::ffi::OsStr;
use std::process::{Command, ExitStatus};

/// Holds the number of the call, within its test, that a child is to run.
const CALL: &str = "SORREL_TEST_CALL";

thread_local! {
    static CALLS: Cell<u32> = const { Cell::new(0) };
}

/// A second run of the current test, in which one closure runs and the process then exits.
///
/// The child runs the test from its start. There, earlier closures are skipped and give an empty
/// output, so check outputs after the last call or under [`Child::is_parent`]. Call this on the
/// test's own thread, whose name is the test's.
pub struct Child {
    /// For a working directory, `env_remove` or `pre_exec`.
    pub command: Command,
}

#[derive(Debug, Default)]
pub struct ChildOutput {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `body` in a child with these variables, and panics if it fails.
#[track_caller]
pub fn in_child(variables: &[(&str, &str)], body: impl FnOnce()) -> ChildOutput {
    variables.iter().fold(Child::new(), |child, (name, value)| child.env(name, value)).run(body)
}

impl Child {
    pub fn new() -> Self {
        Self::under(&[])
    }

    /// A child that another program starts, such as `["gdb", "-batch", "-ex", "run", "--args"]`.
    pub fn under(launcher: &[&str]) -> Self {
        let test = env::current_exe().expect("the test has a path");
        let emulator = env::var_os("SORREL_TEST_EMULATOR");
        let launcher = launcher.iter().map(OsStr::new).chain(emulator.as_deref());
        let mut words = launcher.chain([test.as_os_str()]);
        let mut command = Command::new(words.next().expect("there is at least the test"));
        let thread = std::thread::current();
        let name = thread.name().expect("a child is started from the test's own thread");
        command.args(words).args([name, "--exact", "--nocapture", "--quiet"]);
        command.env("SORREL_TEST_TREE", &tree().root);
        command.env(CHILD_FOLDER, tree().cache.parent().expect("the cache is in a folder"));
        Self { command }
    }

    pub fn is_parent() -> bool {
        env::var_os(CALL).is_none()
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Runs `body` in the child, and panics if it fails.
    #[track_caller]
    pub fn run(self, body: impl FnOnce()) -> ChildOutput {
        let output = self.output(body);
        let ChildOutput { status, stdout, stderr } = &output;
        assert!(status.success(), "the child ended with {status}\n{stdout}{stderr}");
        output
    }

    /// Runs `body` in the child, however that ends.
    #[track_caller]
    pub fn output(mut self, body: impl FnOnce()) -> ChildOutput {
        let call = CALLS.replace(CALLS.get() + 1).to_string();
        if let Ok(wanted) = env::var(CALL) {
            if wanted == call {
                body();
                std::process::exit(0);
            }
            return ChildOutput::default();
        }
        let output = self.command.env(CALL, call).output().expect("the child starts");
        let stdout = String::from_utf8_lossy(&output.stdout);
        assert!(!stdout.contains("test result: ok"), "the child never reached its closure");
        ChildOutput {
            status: output.status,
            stdout: stdout.replacen("\nrunning 1 test\n", "", 1),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Default for Child {
    fn default() -> Self {
        Self::new()
    }
}
