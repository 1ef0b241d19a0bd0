//! Compares OpenCL drivers. Each runs in a child process of its own, and they take turns.

#![forbid(unsafe_code)]

mod cases;
mod chart;
mod driver;
mod measure;
mod overheads;
mod plan;
mod results;
mod table;
mod worker;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use driver::Driver;
use overheads::Overhead;
use results::Results;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Runs kernels on OpenCL drivers in interleaved rounds, checks each result, and prints ratios.
///
/// The exit status is 1 if the first driver fails a kernel, and 2 if the benchmark cannot run.
#[derive(Parser)]
#[command(name = "sorrel-bench")]
struct Arguments {
    /// Run only the kernels and overheads whose name or group contains one of these
    filter: Vec<String>,
    /// A driver: a prefix, a folder of .icd files, an .icd file or a library. The first is
    /// compared with the others
    #[arg(short, long, value_name = "NAME=PATH", value_parser = assignment)]
    driver: Vec<(String, String)>,
    /// Set an environment variable for one driver
    #[arg(long, value_name = "NAME=VARIABLE=VALUE", value_parser = assignment)]
    env: Vec<(String, String)>,
    /// Timed rounds; the median counts
    #[arg(short, long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Bursts of launches before the timed rounds. After each, the driver may finish background work
    #[arg(long, value_name = "BURSTS", default_value_t = 2)]
    warm_up: u32,
    /// Seconds that a driver may take over one step
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    #[command(flatten)]
    settings: Settings,
    /// With --spirv, a driver that builds from source all the same
    #[arg(long, value_name = "NAME", requires = "spirv")]
    from_source: Vec<String>,
    /// Take the figures of drivers from a saved run, where they do not run now
    #[arg(short, long, value_name = "FILE")]
    compare: Vec<PathBuf>,
    /// Save the figures
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Draw each kernel's ratio to the best peer
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// List the kernels, with their launches
    #[arg(long)]
    list: bool,
    #[arg(long, hide = true)]
    worker: bool,
}

/// What a worker must know of the command line.
#[derive(Clone, clap::Args, Serialize, Deserialize)]
pub struct Settings {
    /// Multiply the work of each kernel, by 0.001 to 50
    #[arg(short, long, default_value_t = 1.0, value_parser = scale)]
    scale: f64,
    /// The kind of device
    #[arg(long, value_enum, default_value_t = DeviceType::Cpu)]
    device: DeviceType,
    /// Build each kernel from FOLDER/NAME.spv, not from its source
    #[arg(long, value_name = "FOLDER")]
    spirv: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceType {
    Cpu,
    Gpu,
}

fn assignment(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("there is no `=` in it")?;
    Ok((name.into(), value.into()))
}

fn scale(text: &str) -> Result<f64> {
    let scale = text.parse()?;
    ensure!((0.001..=50.0).contains(&scale), "it is not between 0.001 and 50");
    Ok(scale)
}

fn main() -> ExitCode {
    run(&Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("sorrel-bench: {error:#}");
        ExitCode::from(2)
    })
}

fn run(arguments: &Arguments) -> Result<ExitCode> {
    if arguments.worker {
        return worker::serve().map(|()| ExitCode::SUCCESS);
    }
    let chosen = |name: &str, group: &str| {
        let matches = |word: &String| name.contains(word) || group.contains(word);
        arguments.filter.is_empty() || arguments.filter.iter().any(matches)
    };
    let cases: Vec<_> = cases::CASES.iter().filter(|case| chosen(case.name, case.group)).collect();
    let overheads: Vec<_> =
        Overhead::ALL.into_iter().filter(|o| chosen(o.name(), "overheads")).collect();
    ensure!(cases.len() + overheads.len() > 0, "no kernel matches; --list names them");
    if arguments.list {
        cases.iter().for_each(|case| table::print_launch(case, arguments.settings.scale));
        return Ok(ExitCode::SUCCESS);
    }

    // A long run must not end in the news that its figures have nowhere to go.
    for path in arguments.json.iter().chain(&arguments.svg) {
        let has_folder = std::path::absolute(path)?.parent().is_some_and(Path::is_dir);
        ensure!(has_folder && !path.is_dir(), "cannot write a file at {}", path.display());
    }
    let mut drivers = start_drivers(arguments)?;
    let mut results = Results::new(&arguments.settings, arguments.rounds, &drivers);
    for path in &arguments.compare {
        results
            .add_saved(path)
            .with_context(|| format!("cannot compare with {}", path.display()))?;
    }
    table::print_drivers(&results);
    if !cases.is_empty() {
        table::print_kernel_heading(&results);
        for case in &cases {
            let outcomes = measure::kernel(&mut drivers, case, arguments.warm_up, arguments.rounds);
            for (figures, outcome) in results.drivers.iter_mut().zip(outcomes) {
                figures.kernels.insert(case.name.into(), outcome);
            }
            table::print_kernel(&results, case.name);
        }
        table::print_summary(&results);
    }
    if !overheads.is_empty() {
        table::print_overhead_heading(&results);
    }
    for overhead in overheads {
        let outcomes = measure::overhead(&mut drivers, overhead, arguments.rounds);
        for (figures, outcome) in results.drivers.iter_mut().zip(outcomes) {
            figures.overheads.insert(overhead.name().into(), outcome);
        }
        table::print_overhead(&results, overhead);
    }
    table::print_failures(&results);

    let write = |path: &PathBuf, text: String| {
        std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
    };
    if let Some(path) = &arguments.json {
        write(path, serde_json::to_string_pretty(&results)?)?;
    }
    if let Some(path) = &arguments.svg {
        write(path, chart::draw(&results)?)?;
    }
    Ok(ExitCode::from(u8::from(results.drivers[0].failures().next().is_some())))
}

fn start_drivers(arguments: &Arguments) -> Result<Vec<Driver>> {
    ensure!(!arguments.driver.is_empty(), "name a driver with --driver NAME=PATH");
    let with_env = arguments.env.iter().map(|(name, _)| ("--env", name));
    let from_source = arguments.from_source.iter().map(|name| ("--from-source", name));
    for (flag, name) in with_env.chain(from_source) {
        let known = arguments.driver.iter().any(|(driver, _)| driver == name);
        ensure!(known, "{flag} names {name}, which is not a --driver");
    }
    let start = |(name, path): &(String, String)| {
        let own = arguments.env.iter().filter(|(driver, _)| driver == name);
        let environment = own.map(|(_, text)| assignment(text)).collect::<Result<_>>()?;
        let timeout = std::time::Duration::from_secs(arguments.timeout);
        let mut settings = arguments.settings.clone();
        settings.spirv.take_if(|_| arguments.from_source.contains(name));
        Driver::start(name, path.as_ref(), environment, settings, timeout)
    };
    let started = arguments
        .driver
        .iter()
        .map(|driver| start(driver).with_context(|| format!("cannot use the driver {}", driver.0)));
    started.collect()
}
