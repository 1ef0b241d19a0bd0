//! The `sorrel` command.

mod build;
mod cache;
mod check;
mod doctor;
mod explain;
mod hardware;
mod info;
mod install;
mod output;
mod probe;
mod profile;
mod registry;
mod run;
mod selftest;
mod supervise;
mod survey;
mod tree;
mod watch;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use output::{ERROR, printable};
use std::io::stdout;
use std::process::ExitCode;

/// Run programs on Sorrel, and find out why OpenCL does not work and where the time goes
#[derive(Parser)]
#[command(name = "sorrel", bin_name = "sorrel", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  sorrel run -- clinfo              run a program with Sorrel as its only platform
  sorrel doctor                     try every installed driver, and say what is wrong
  sorrel build blur.cl --explain    see how a kernel is vectorised

Exit status: 0 for success, 1 for a fault or a failed build, 2 if the command could not do its work.";

#[derive(Subcommand)]
enum Command {
    Run(run::Arguments),
    Info(info::Arguments),
    Doctor(doctor::Arguments),
    Selftest(selftest::Arguments),
    Build(build::Arguments),
    Check(check::Arguments),
    Profile(profile::Arguments),
    Cache(cache::Arguments),
    /// Register Sorrel with the OpenCL loader, so that every program finds it
    #[command(
        after_help = "Examples:\n  sudo sorrel install\n  sorrel install --vendors \"$CONDA_PREFIX/etc/OpenCL/vendors\""
    )]
    Install(install::Arguments),
    /// Undo `sorrel install`
    #[command(after_help = "Example:\n  sudo sorrel uninstall")]
    Uninstall(install::Arguments),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(sorrel completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
    /// The child process of info and doctor
    #[command(hide = true)]
    Probe(probe::child::Arguments),
    /// Write the manual pages into a folder
    #[command(hide = true)]
    Manual {
        folder: std::path::PathBuf,
    },
}

fn main() -> ExitCode {
    // SAFETY: no other thread runs yet. With the default action, `sorrel info | head` ends quietly.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    dispatch(Arguments::parse().command).unwrap_or_else(|error| {
        anstream::eprintln!("sorrel: {ERROR}error:{ERROR:#} {}", printable(&format!("{error:#}")));
        ExitCode::from(error.downcast_ref().map_or(2, run::NotStarted::status))
    })
}

fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        Command::Run(arguments) => return run::run(&arguments),
        Command::Info(arguments) => return info::run(&arguments),
        Command::Doctor(arguments) => return doctor::run(&arguments),
        Command::Selftest(arguments) => return selftest::run(&arguments),
        Command::Probe(arguments) => probe::child::run(&arguments)?,
        Command::Build(arguments) => return build::run(&arguments),
        Command::Check(arguments) => return check::run(&arguments),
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
