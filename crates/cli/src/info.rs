//! `sorrel info`.

use crate::hardware::Gpu;
use crate::output::{BOLD, WARNING, bytes, print_json, printable, table};
use crate::probe::properties::{DEVICE, Groups, Kind, PLATFORM, Properties, version};
use crate::probe::{Outcome, Prober};
use crate::registry::{Driver, Registry};
use crate::survey::{self, devices};
use anstream::println;
use anyhow::Result;
use serde_json::{Value, json};
use std::process::ExitCode;

/// List every OpenCL platform and device, and the GPUs that no driver serves
#[derive(clap::Args)]
#[command(after_help = "\
Each driver is asked in a process of its own. The exit status is 1 if there is no device.

Examples:
  sorrel info
  sorrel info --json | jq -r '.drivers[].platforms[].devices[].properties.CL_DEVICE_NAME'")]
pub struct Arguments {
    /// Show every property
    #[arg(short, long)]
    all: bool,
    /// Print every property as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    survey: survey::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let registry = Registry::read(&arguments.survey.sysroot);
    let prober = Prober::new(arguments.survey.timeout)?;
    let listings = survey::each_driver(&registry, |driver| survey::list(&prober, driver))?;
    let gpus = survey::gpus(&arguments.survey, listings.iter());
    let drivers: Vec<_> = registry.drivers.iter().zip(&listings).collect();
    let has_device = listings.iter().flat_map(devices).next().is_some();

    if arguments.json {
        let drivers: Vec<_> =
            drivers.iter().map(|(driver, listing)| driver_json(driver, listing)).collect();
        print_json(
            &json!({"loader": registry.loader.as_ref().ok(), "drivers": drivers, "gpus": gpus}),
        )?;
        return Ok(ExitCode::from(u8::from(!has_device)));
    }
    if arguments.all {
        drivers.iter().for_each(|(driver, listing)| print_all(driver, listing));
    }
    let rows: Vec<_> = drivers.iter().flat_map(|(driver, listing)| rows(driver, listing)).collect();
    if !rows.is_empty() {
        let heading = ["driver", "platform", "device", "type", "OpenCL", "units", "MHz", "memory"];
        println!("{}", table(&heading, 5, rows));
    }
    let problems: Vec<_> =
        drivers.iter().filter_map(|(driver, listing)| Some((driver, problem(listing)?))).collect();
    for (driver, problem) in &problems {
        println!("{WARNING}{}{WARNING:#}: {}", printable(&driver.name), printable(problem));
    }
    match &registry.loader {
        Err(reason) => println!("{}", printable(&reason.to_string())),
        Ok(_) if drivers.is_empty() => println!("No OpenCL driver is registered."),
        Ok(_) => {}
    }
    if !gpus.is_empty() {
        let heading = ["GPU", "address", "kernel driver", "OpenCL"];
        println!("\n{}", table(&heading, heading.len(), gpus.iter().map(gpu_row)));
    }
    if !has_device || !problems.is_empty() || gpus.iter().any(|gpu| gpu.served == Some(false)) {
        println!("\nFor causes and remedies, run `sorrel doctor`.");
    }
    Ok(ExitCode::from(u8::from(!has_device)))
}

fn problem(listing: &Outcome) -> Option<String> {
    match listing.failures.first() {
        Some(failure) => Some(format!("fails while {}: {failure}", failure.step.doing())),
        None => listing.platforms.is_empty().then(|| "lists no platform".into()),
    }
}

fn driver_json(driver: &Driver, listing: &Outcome) -> Value {
    json!({
        "name": driver.name,
        "file": driver.file.as_ref().map(|file| file.to_string_lossy()),
        "library": driver.library.to_string_lossy(),
        "error": problem(listing),
        "platforms": listing.platforms,
    })
}

fn rows(driver: &Driver, listing: &Outcome) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for platform in &listing.platforms {
        let start = [driver.name.clone(), platform.own.text("CL_PLATFORM_NAME").into()];
        if platform.devices.is_empty() {
            rows.push([&start[..], &["(none)".into()]].concat());
        }
        for device in &platform.devices {
            let number = |name| device.number(name).map(|number| number.to_string());
            let cells = [
                Some(device.name().into()),
                Some(device.device_type().into()),
                version(device.text("CL_DEVICE_VERSION"))
                    .map(|(major, minor)| format!("{major}.{minor}")),
                number("CL_DEVICE_MAX_COMPUTE_UNITS"),
                number("CL_DEVICE_MAX_CLOCK_FREQUENCY"),
                device.number("CL_DEVICE_GLOBAL_MEM_SIZE").map(bytes),
            ];
            rows.push([&start[..], &cells.map(|cell| cell.unwrap_or_else(|| "?".into()))].concat());
        }
    }
    rows
}

fn gpu_row(gpu: &Gpu) -> Vec<String> {
    let served = match gpu.served {
        Some(true) => "served",
        Some(false) => "no driver serves it",
        None => "perhaps served",
    };
    [&gpu.name, &gpu.address, gpu.kernel_driver.as_deref().unwrap_or("none"), served]
        .map(String::from)
        .into()
}

fn print_all(driver: &Driver, listing: &Outcome) {
    for platform in &listing.platforms {
        let title = format!("Platform {} ({})", platform.own.text("CL_PLATFORM_NAME"), driver.name);
        print_properties(&title, &platform.own, PLATFORM);
        for device in &platform.devices {
            print_properties(&format!("Device {}", device.name()), device, DEVICE);
        }
    }
}

fn print_properties(title: &str, object: &Properties, groups: Groups) {
    const NAME_WIDTH: usize = 53;
    println!("{BOLD}{}{BOLD:#}", printable(title));
    let plain =
        |value: &Value| printable(&value.as_str().map_or_else(|| value.to_string(), String::from));
    for property in groups.iter().flat_map(|(_, group)| *group) {
        let Some(value) = object.properties.get(property.name).or(object.errors.get(property.name))
        else {
            continue;
        };
        let text = match (value, property.kind) {
            (Value::Array(items), Kind::Words | Kind::NamedVersions) => items
                .iter()
                .map(plain)
                .collect::<Vec<_>>()
                .join(&format!("\n  {:NAME_WIDTH$} ", "")),
            (Value::Array(items), _) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
            (Value::Number(count), Kind::Bytes) => {
                format!("{count} ({})", bytes(count.as_u64().unwrap_or(0)))
            }
            _ => plain(value),
        };
        println!("{}", format!("  {:NAME_WIDTH$} {text}", property.name).trim_end());
    }
    println!();
}
