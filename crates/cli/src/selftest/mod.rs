//! `sorrel selftest`.
//!
//! Each check runs in a process of its own, so that a crash or a lost GPU fails that check alone.

mod accuracy;
mod checks;
mod rig;

use crate::output::{self, BOLD, DIM, ERROR, GOOD, Progress, counted, printable};
use crate::run;
use anstream::println;
use anyhow::{Context, Result, anyhow, bail, ensure};
use checks::CHECKS;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sorrel_client::{Device, Query, cl, platforms};
use sorrel_libvulkan::{Freshness, survey};
use std::fmt::Write as _;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

/// The longest check takes a few seconds, so one that takes this long has hung.
const PATIENCE: Duration = Duration::from_secs(120);

/// Check that Sorrel's devices give right results, in about a minute for each
#[derive(clap::Args)]
#[command(after_help = "\
The exit status is 1 if a check fails.

Examples:
  sorrel selftest
  SORREL_DEVICES=vulkan sorrel selftest --report report.md")]
pub struct Arguments {
    /// Only the device with this number, counted from 0
    #[arg(long, value_name = "NUMBER")]
    device: Option<usize>,
    /// Only this check; may be given several times
    #[arg(long = "check", value_name = "NAME", value_parser = CHECKS.map(|check| check.name))]
    checks: Vec<String>,
    /// Write Markdown for a bug report, without user or host names
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// As the child process: run the check on the device, or else list the devices
    #[arg(long, hide = true)]
    child: bool,
}

#[derive(Serialize, Deserialize)]
struct Tested {
    number: usize,
    name: String,
    vendor: String,
    compute_units: u32,
    extensions: String,
    checks: Vec<Row>,
}

#[derive(Serialize, Deserialize)]
struct Row {
    name: String,
    outcome: Outcome,
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Passed,
    Failed,
    /// The device does not advertise what the check needs.
    Skipped,
}

impl Outcome {
    fn word(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    if arguments.child {
        return serve(arguments).map(|()| ExitCode::SUCCESS);
    }
    arguments.report.as_deref().map(output::require_writable).transpose()?;
    let mut devices: Vec<Tested> = ask(&[]).context("cannot list Sorrel's devices")?;
    ensure!(!devices.is_empty(), "Sorrel has no device here: `sorrel doctor` may say why");
    if let Some(number) = arguments.device {
        let count = counted(devices.len(), "device");
        devices.retain(|device| device.number == number);
        ensure!(!devices.is_empty(), "there is no device {number}: Sorrel has {count}");
    }
    devices.iter_mut().for_each(|device| test(arguments, device));
    let rows = devices.iter().flat_map(|device| &device.checks);
    let failed = rows.filter(|row| row.outcome == Outcome::Failed).count();
    if arguments.json {
        output::print_json(&serde_json::json!({"ok": failed == 0, "devices": devices}))?;
    } else if failed == 0 {
        println!("No check failed.");
    } else {
        let advice =
            if arguments.report.is_some() { "" } else { " --report FILE writes a report." };
        println!("{} failed.{advice}", counted(failed, "check"));
    }
    if let Some(path) = &arguments.report {
        let text = crate::doctor::anonymous(&markdown(&devices));
        output::write_file(path, text.as_bytes())?;
    }
    Ok(ExitCode::from(u8::from(failed > 0)))
}

fn test(arguments: &Arguments, device: &mut Tested) {
    if !arguments.json {
        println!("{BOLD}{}: {}{BOLD:#}", device.number, printable(&device.name));
    }
    let is_wanted = |name: &&str| {
        arguments.checks.is_empty() || arguments.checks.iter().any(|wanted| wanted == name)
    };
    for name in CHECKS.iter().map(|check| check.name).filter(is_wanted) {
        let progress = Progress::new(&format!("  checking {name}"));
        let (outcome, detail) = ask(&["--device", &device.number.to_string(), "--check", name])
            .unwrap_or_else(|error| (Outcome::Failed, format!("{error:#}")));
        drop(progress);
        if !arguments.json {
            let style = match outcome {
                Outcome::Passed => GOOD,
                Outcome::Failed => ERROR,
                Outcome::Skipped => DIM,
            };
            let line = format!("{name:12} {}", printable(&detail));
            println!("  {style}{:8}{style:#}{}", outcome.word(), line.trim_end());
        }
        device.checks.push(Row { name: name.to_owned(), outcome, detail });
    }
}

/// Runs a child, whose last line is the answer. Without one, the error holds all that it printed.
fn ask<T: DeserializeOwned>(arguments: &[&str]) -> Result<T> {
    let mut console = tempfile::tempfile()?;
    let mut child = run::on_sorrel(std::env::current_exe()?.as_os_str())?
        .args(["selftest", "--child"])
        .args(arguments)
        .env("SORREL_LOG", "1")
        .stdout(console.try_clone()?)
        .stderr(console.try_clone()?)
        .spawn()?;
    let started = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        } else if started.elapsed() > PATIENCE {
            child.kill().and_then(|()| child.wait())?;
            bail!("it gave no answer in {} s", PATIENCE.as_secs());
        }
        std::thread::sleep(Duration::from_millis(5));
    };
    let mut printed = Vec::new();
    console.rewind().and_then(|()| console.read_to_end(&mut printed))?;
    let printed = String::from_utf8_lossy(&printed);
    let answer = printed.lines().rev().find_map(|line| serde_json::from_str(line).ok());
    answer.filter(|_| status.success()).ok_or_else(|| {
        let mut last: Vec<_> = printed.lines().rev().take(4).collect();
        last.reverse();
        let ending = if status.code().is_some() { String::new() } else { format!("{status}: ") };
        anyhow!("{ending}{}", last.join(" | ").replace("sorrel: error: ", ""))
    })
}

fn serve(arguments: &Arguments) -> Result<()> {
    let lists = platforms()?.into_iter().map(|platform| platform.devices(cl::DEVICE_TYPE_ALL));
    let devices = lists.collect::<Result<Vec<_>, _>>()?.concat();
    let check = CHECKS.iter().find(|check| arguments.checks.iter().any(|name| name == check.name));
    let answer = match check.zip(arguments.device) {
        Some((check, number)) => {
            let device = *devices.get(number).context("the device is no longer listed")?;
            serde_json::to_string(&match check.run_on(device)? {
                Some(detail) => (Outcome::Passed, detail),
                None => (Outcome::Skipped, format!("it needs {}", check.needs)),
            })
        }
        None => {
            let described = devices.into_iter().enumerate().map(describe);
            serde_json::to_string(&described.collect::<Result<Vec<_>>>()?)
        }
    };
    println!("{}", answer?);
    Ok(())
}

fn describe((number, device): (usize, Device)) -> Result<Tested> {
    Ok(Tested {
        number,
        name: device.text(cl::DEVICE_NAME)?,
        vendor: device.text(cl::DEVICE_VENDOR)?,
        compute_units: device.value(cl::DEVICE_MAX_COMPUTE_UNITS)?,
        extensions: device.text(cl::DEVICE_EXTENSIONS)?,
        checks: Vec::new(),
    })
}

fn markdown(devices: &[Tested]) -> String {
    let mut text = format!("# Self-test of Sorrel {}\n", env!("CARGO_PKG_VERSION"));
    let adapters = survey(Path::new("/"), Freshness::Cached).adapters;
    // An indented block shows a driver's text as it is.
    let mut block = |heading: &str, lines: Vec<String>| {
        let _ = write!(text, "\n{heading}\n\n");
        lines.iter().for_each(|line| text += &format!("    {}\n", printable(line).trim_end()));
    };
    for device in devices {
        let mut facts = vec![
            format!("{} by {}", device.name, device.vendor),
            counted(device.compute_units as usize, "compute unit"),
            device.extensions.clone(),
        ];
        if let Some(adapter) = adapters.iter().find(|adapter| adapter.name == device.name) {
            facts.extend([format!("Vulkan: {}", adapter.driver), format!("{:?}", adapter.facts)]);
        }
        block(&format!("## Device {}", device.number), facts);
        let line = |row: &Row| format!("{:8}{:12} {}", row.outcome.word(), row.name, row.detail);
        block("Checks:", device.checks.iter().map(line).collect());
    }
    text
}
