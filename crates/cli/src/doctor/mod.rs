//! `sorrel doctor`.

mod claims;
mod examination;
mod finding;
mod loading;
mod machine;
mod report;
mod together;
mod vulkan;

pub use report::anonymous;

use crate::output::{self, Progress};
use crate::probe::Prober;
use crate::registry::Registry;
use crate::survey;
use anyhow::Result;
use examination::Examination;
use finding::{Finding, Severity};
use sorrel_libvulkan::Freshness;
use std::cell::LazyCell;
use std::path::PathBuf;
use std::process::ExitCode;

/// Try every OpenCL driver step by step, and say what is wrong and what to do
#[derive(clap::Args)]
#[command(after_help = "\
It changes nothing on the machine. The exit status is 1 if it finds a fault.

Examples:
  sorrel doctor
  sorrel doctor --report > report.md
  OCL_ICD_VENDORS=/opt/vendor/etc/OpenCL/vendors/ sorrel doctor --timeout 60")]
pub struct Arguments {
    /// Write Markdown for a bug report, without user or host names [default: to standard output]
    #[arg(long, value_name = "FILE")]
    report: Option<Option<PathBuf>>,
    /// Print JSON
    #[arg(long, conflicts_with = "report")]
    json: bool,
    #[command(flatten)]
    survey: survey::Arguments,
}

struct Diagnosis {
    registry: Registry,
    examinations: Vec<Examination>,
    gpus: Vec<crate::hardware::Gpu>,
    findings: Vec<Finding>,
}

impl Diagnosis {
    fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let diagnosis = diagnose(&arguments.survey)?;
    match &arguments.report {
        Some(None) => print!("{}", report::markdown(&diagnosis)),
        Some(Some(path)) => {
            report::print(&diagnosis);
            output::write_file(path, report::markdown(&diagnosis).as_bytes())?;
        }
        None if arguments.json => output::print_json(&report::json(&diagnosis))?,
        None => report::print(&diagnosis),
    }
    Ok(ExitCode::from(u8::from(diagnosis.count(Severity::Fault) > 0)))
}

fn diagnose(arguments: &survey::Arguments) -> Result<Diagnosis> {
    let registry = Registry::read(&arguments.sysroot);
    let prober = Prober::new(arguments.timeout)?;
    let mut examinations =
        survey::each_driver(&registry, |driver| Examination::of(&prober, driver))?;
    let gpus = survey::gpus(arguments, examinations.iter().map(|examination| &examination.listing));

    let mut findings = machine::registration(&registry);
    findings.extend(
        examinations.iter_mut().flat_map(|examination| std::mem::take(&mut examination.findings)),
    );
    let _progress = Progress::new("Trying the drivers together");
    findings.extend(together::clashes(&prober, &examinations)?);
    let root = &arguments.sysroot;
    let adapters = LazyCell::new(|| sorrel_libvulkan::survey(root, Freshness::Fresh));
    let explain = |gpu: &_| vulkan::explain(gpu, &adapters);
    findings.extend(gpus.iter().filter_map(|gpu| machine::unserved(gpu, root, explain)));
    let is_explained = findings.iter().any(|finding| finding.severity == Severity::Fault);
    if !is_explained && examinations.iter().all(|examination| examination.devices.is_empty()) {
        findings.push(machine::no_device());
    }
    findings.sort_by_key(|finding| finding.severity);
    Ok(Diagnosis { registry, examinations, gpus, findings })
}
