//! `sorrel run`.

use crate::tree;
use anyhow::{Result, ensure};
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};

/// Run a program with Sorrel as its only OpenCL platform
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Example:\n  sorrel run -- python3 simulate.py --steps 100")]
pub struct Arguments {
    /// The program and its arguments. Its exit status is passed on
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot run {}", program.display())]
pub struct NotStarted {
    program: OsString,
    source: io::Error,
}

impl NotStarted {
    /// The exit status that a shell would give.
    pub fn status(&self) -> u8 {
        if self.source.kind() == ErrorKind::NotFound { 127 } else { 126 }
    }
}

impl Arguments {
    pub fn command(&self) -> Result<Command> {
        let driver = tree::driver()?;
        let has_colon = driver.as_os_str().as_encoded_bytes().contains(&b':');
        ensure!(!has_colon, "OpenCL loaders cannot take a path with a colon: {}", driver.display());
        let mut command = Command::new(&self.program[0]);
        // ocl-icd takes a library in OCL_ICD_VENDORS. The Khronos loader finds no folder there, and
        // so loads OCL_ICD_FILENAMES alone. Neither needs an .icd file.
        command
            .args(&self.program[1..])
            .env("OCL_ICD_VENDORS", &driver)
            .env("OCL_ICD_FILENAMES", &driver);
        Ok(command)
    }

    /// Runs the program to its end, with more variables.
    pub fn wait(&self, variables: &[(&str, &OsStr)]) -> Result<ExitStatus> {
        let child = self.command()?.envs(variables.iter().copied()).spawn();
        let mut child = child.map_err(|error| self.not_started(error))?;
        // SAFETY: ignoring a signal runs no code of ours. Ctrl-C then ends the program alone.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
        Ok(child.wait()?)
    }

    pub fn not_started(&self, source: io::Error) -> NotStarted {
        NotStarted { program: self.program[0].clone(), source }
    }
}

/// The exit status as a shell would give it.
pub fn shell_status(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    Err(arguments.not_started(arguments.command()?.exec()).into())
}
