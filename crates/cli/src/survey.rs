//! What `sorrel info` and `sorrel doctor` both start from: the drivers, and what each one lists.

use crate::hardware::{self, Gpu};
use crate::output::Progress;
use crate::probe::properties::Properties;
use crate::probe::{Cause, Failure, Outcome, Prober, Request, Step};
use crate::registry::{Driver, Registry};
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// How long a driver may take to answer
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    pub timeout: Duration,
    /// Look for /sys, /dev and /etc/OpenCL under this folder
    #[arg(long, value_name = "FOLDER", default_value = "/", hide = true)]
    pub sysroot: PathBuf,
}

fn seconds(text: &str) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(text.parse()?)?;
    ensure!(!duration.is_zero(), "it must be above zero");
    Ok(duration)
}

/// Loads a driver alone, and lists its devices.
pub fn list(prober: &Prober, driver: &Driver) -> Result<Outcome> {
    if let Some(reason) = &driver.unreadable {
        let cause = Cause::Error(vec![reason.clone()]);
        let failure =
            Failure { task: None, step: Step::Load, cause, call: None, output: Vec::new() };
        return Ok(Outcome { failures: vec![failure], ..Outcome::default() });
    }
    prober.run(&[driver], &Request { library: Some(driver.library.clone()), ..Request::default() })
}

pub fn devices(listing: &Outcome) -> impl Iterator<Item = &Properties> {
    listing.platforms.iter().flat_map(|platform| &platform.devices)
}

pub fn gpus<'a>(arguments: &Arguments, listings: impl Iterator<Item = &'a Outcome>) -> Vec<Gpu> {
    hardware::gpus(&arguments.sysroot, &listings.flat_map(devices).collect::<Vec<_>>())
}

/// Does `work` for all drivers side by side. Without a loader, no driver can be asked anything.
pub fn each_driver<T: Send>(
    registry: &Registry,
    work: impl Fn(&Driver) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let drivers = if registry.loader.is_ok() { &registry.drivers[..] } else { &[] };
    let waiting = Mutex::new(drivers.iter().map(|driver| driver.name.as_str()).collect::<Vec<_>>());
    let progress = Progress::new("");
    let announce = |finished: &str| {
        let mut waiting = waiting.lock().expect("no thread panics with this lock");
        waiting.retain(|&name| name != finished);
        progress.show(&format!("Trying {}", waiting.join(", ")));
    };
    announce("");
    std::thread::scope(|scope| {
        let (work, announce) = (&work, &announce);
        let threads: Vec<_> = drivers
            .iter()
            .map(|driver| scope.spawn(move || work(driver).inspect(|_| announce(&driver.name))))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("a probe's thread does not panic"))
            .collect()
    })
}
