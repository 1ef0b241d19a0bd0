//! `sorrel run`, and how `check` and `profile` start their program.

use crate::watch::Watch;
use crate::{supervise, tree};
use anyhow::{Result, ensure};
use nix::sys::signal::Signal;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};

/// Run a program with Sorrel as its only OpenCL platform
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "\
Examples:
  sorrel run -- python3 simulate.py --steps 100
  sorrel run --as-gpu -- x264 --opencl -o out.264 in.y4m")]
pub struct Arguments {
    /// List the CPU device as a GPU, for a program that takes only GPUs
    #[arg(long)]
    as_gpu: bool,
    /// Report this vendor for the platform and its devices, for a program that takes only some
    #[arg(long, value_name = "TEXT")]
    vendor: Option<OsString>,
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

/// What a kernel's bad access, or the damage that it does, can end a process with.
const CRASHES: [Signal; 6] = [
    Signal::SIGSEGV,
    Signal::SIGBUS,
    Signal::SIGILL,
    Signal::SIGFPE,
    Signal::SIGTRAP,
    Signal::SIGABRT,
];

/// A command whose only OpenCL platform is Sorrel.
pub fn on_sorrel(program: &OsStr) -> Result<Command> {
    let driver = tree::driver()?;
    let has_colon = driver.as_os_str().as_encoded_bytes().contains(&b':');
    ensure!(!has_colon, "OpenCL loaders cannot take a path with a colon: {}", driver.display());
    let mut command = Command::new(program);
    // ocl-icd takes a library in OCL_ICD_VENDORS. The Khronos loader finds no folder there, and
    // so loads OCL_ICD_FILENAMES alone. Neither needs an .icd file.
    command.env("OCL_ICD_VENDORS", &driver).env("OCL_ICD_FILENAMES", &driver);
    Ok(command)
}

impl Arguments {
    fn command(&self) -> Result<Command> {
        let mut command = on_sorrel(&self.program[0])?;
        command
            .args(&self.program[1..])
            .envs(self.as_gpu.then_some(("SORREL_CPU_AS_GPU", "1")))
            .envs(self.vendor.as_ref().map(|vendor| ("SORREL_VENDOR", vendor)));
        Ok(command)
    }

    /// Runs the program to its end, with more variables.
    pub fn wait(&self, watch: &Watch, variables: &[(&str, &OsStr)]) -> Result<ExitStatus> {
        let mut command = self.command()?;
        command
            .envs(variables.iter().copied())
            .env(sorrel_protocol::watch::VARIABLE, watch.folder());
        let child = supervise::spawn(command).map_err(|error| self.not_started(error))?;
        Ok(supervise::wait(child)?)
    }

    /// Tells the user if the program has died in a kernel, or has used none of the devices.
    pub fn print_advice(&self, watch: &Watch, status: ExitStatus) {
        // A script passes the death of its program on as a status.
        let crash = CRASHES.into_iter().find(|&it| shell_status(status) == 128 + it as u8);
        let report = crash.and_then(|signal| watch.crash_report(signal.as_str(), &self.as_check()));
        if let Some(report) = report.or_else(|| watch.unused_devices_report()) {
            eprintln!("sorrel: {report}");
        }
    }

    /// The command line of `sorrel check` for the same program.
    fn as_check(&self) -> String {
        let mut words: Vec<&OsStr> = ["sorrel", "check"].map(OsStr::new).into();
        words.extend(self.as_gpu.then_some(OsStr::new("--as-gpu")));
        words.extend(self.vendor.iter().flat_map(|vendor| [OsStr::new("--vendor"), vendor]));
        words.push(OsStr::new("--"));
        words.extend(self.program.iter().map(OsString::as_os_str));
        let words: Vec<_> = words.into_iter().map(OsStr::to_string_lossy).collect();
        crate::output::printable(&shlex::try_join(words.iter().map(|it| &**it)).unwrap_or_default())
    }

    fn not_started(&self, source: io::Error) -> NotStarted {
        NotStarted { program: self.program[0].clone(), source }
    }
}

/// The exit status as a shell would give it.
pub fn shell_status(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    // A debugger follows the process that it started, and advice is not worth failing for.
    let Some(watch) = (!supervise::is_traced()).then(Watch::new).and_then(Result::ok) else {
        return Err(arguments.not_started(arguments.command()?.exec()).into());
    };
    let status = arguments.wait(&watch, &[])?;
    arguments.print_advice(&watch, status);
    drop(watch);
    if let Some(signal) = status.signal() {
        supervise::die_of(signal);
    }
    Ok(ExitCode::from(shell_status(status)))
}
