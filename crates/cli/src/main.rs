//! The `sorrel` command. On Windows it lacks the parts that start and watch other programs.

mod build;
mod cache;
#[cfg(unix)]
mod check;
#[cfg(unix)]
mod doctor;
mod explain;
#[cfg(unix)]
mod hardware;
#[cfg(unix)]
mod info;
#[cfg_attr(unix, path = "install/linux.rs")]
#[cfg_attr(windows, path = "install/windows.rs")]
mod install;
#[cfg_attr(windows, allow(dead_code, reason = "some serves only the missing commands"))]
mod output;
#[cfg(unix)]
mod probe;
#[cfg(unix)]
mod profile;
#[cfg(unix)]
mod registry;
#[cfg(unix)]
mod run;
#[cfg(unix)]
mod selftest;
#[cfg(unix)]
mod supervise;
#[cfg(unix)]
mod survey;
mod tree;
#[cfg(unix)]
mod watch;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use output::{ERROR, printable};
use std::io::stdout;
use std::process::ExitCode;

/// Run programs on Sorrel, and find out why OpenCL does not work and where the time goes
#[derive(Parser)]
#[command(name = "sorrel", bin_name = "sorrel", version)]
#[cfg_attr(unix, command(after_help = EXAMPLES))]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[cfg(unix)]
const EXAMPLES: &str = "\
Examples:
  sorrel run -- clinfo              run a program with Sorrel as its only platform
  sorrel doctor                     try every installed driver, and say what is wrong
  sorrel build blur.cl --explain    see how a kernel is vectorised

Exit status: 0 for success, 1 for a fault or a failed build, 2 if the command could not do its work.";

#[derive(Subcommand)]
enum Command {
    #[cfg(unix)]
    Run(run::Arguments),
    #[cfg(unix)]
    Info(info::Arguments),
    #[cfg(unix)]
    Doctor(doctor::Arguments),
    #[cfg(unix)]
    Selftest(selftest::Arguments),
    Build(build::Arguments),
    #[cfg(unix)]
    Check(check::Arguments),
    #[cfg(unix)]
    Profile(profile::Arguments),
    Cache(cache::Arguments),
    /// Register Sorrel with the OpenCL loader, so that every program finds it
    #[cfg_attr(
        unix,
        command(
            after_help = "Examples:\n  sudo sorrel install\n  sorrel install --vendors \"$CONDA_PREFIX/etc/OpenCL/vendors\""
        )
    )]
    Install(install::Arguments),
    /// Undo `sorrel install`
    #[cfg_attr(unix, command(after_help = "Example:\n  sudo sorrel uninstall"))]
    Uninstall(install::Arguments),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(sorrel completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
    /// The child process of info and doctor
    #[command(hide = true)]
    #[cfg(unix)]
    Probe(probe::child::Arguments),
    /// Write the manual pages into a folder
    #[command(hide = true)]
    Manual {
        folder: std::path::PathBuf,
    },
}

fn main() -> ExitCode {
    #[cfg(unix)]
    // SAFETY: no other thread runs yet. With the default action, `sorrel info | head` ends quietly.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL)
    };
    dispatch(Arguments::parse().command).unwrap_or_else(|error| {
        anstream::eprintln!("sorrel: {ERROR}error:{ERROR:#} {}", printable(&format!("{error:#}")));
        #[cfg(unix)]
        if let Some(not_started) = error.downcast_ref::<run::NotStarted>() {
            return ExitCode::from(not_started.status());
        }
        ExitCode::from(2)
    })
}

fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        #[cfg(unix)]
        Command::Run(arguments) => return run::run(&arguments),
        #[cfg(unix)]
        Command::Info(arguments) => return info::run(&arguments),
        #[cfg(unix)]
        Command::Doctor(arguments) => return doctor::run(&arguments),
        #[cfg(unix)]
        Command::Selftest(arguments) => return selftest::run(&arguments),
        #[cfg(unix)]
        Command::Probe(arguments) => probe::child::run(&arguments)?,
        Command::Build(arguments) => return build::run(&arguments),
        #[cfg(unix)]
        Command::Check(arguments) => return check::run(&arguments),
        #[cfg(unix)]
        Command::Profile(arguments) => return profile::run(&arguments),
        Command::Cache(arguments) => cache::run(&arguments)?,
        Command::Install(arguments) => install::install(&arguments)?,
        Command::Uninstall(arguments) => install::uninstall(&arguments)?,
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Arguments::command(), "sorrel", &mut stdout());
        }
        Command::Manual { folder } => clap_mangen::generate_to(Arguments::command(), folder)?,
    }
    Ok(ExitCode::SUCCESS)
}
