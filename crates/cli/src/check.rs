//! `sorrel check`: runs a program with the driver's checks on, and sums up what they find.

use crate::output::{self, counted, table};
use crate::run;
use crate::watch::Watch;
use anyhow::{Context, Result};
use serde_json::json;
use sorrel_protocol::check::Finding;
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::ExitCode;

/// Run a program on the CPU device, and report its kernels' faults
#[derive(clap::Args)]
#[command(after_help = "\
Reports go to standard error. The exit status is 1 after a finding, and otherwise the program's.
If that is 0 but no kernel has run, it is 2.

Examples:
  sorrel check -- ./simulate input.dat
  sorrel check --races --json findings.json -- python3 -m pytest")]
pub struct Arguments {
    /// Also find data races and reads of unwritten local memory. This is much slower
    #[arg(long)]
    races: bool,
    /// Write the findings as JSON, in place of the closing table
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    program: run::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    arguments.json.iter().try_for_each(|path| output::require_writable(path))?;
    let log = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
    let watch = Watch::new().context("cannot make a temporary folder")?;
    // A kernel that ran on a GPU would pass unchecked.
    let status = arguments.program.wait(
        &watch,
        &[
            ("SORREL_CHECK", if arguments.races { "races" } else { "1" }.as_ref()),
            ("SORREL_CHECK_LOG", log.path().as_ref()),
            ("SORREL_DEVICES", "cpu".as_ref()),
        ],
    )?;
    let (findings, status) = (gather(log.as_file())?, run::shell_status(status));
    let kernels = watch.launches();
    let launches: u64 = kernels.values().flat_map(|modes| modes.values()).sum();
    let checked = format!(
        "sorrel check: checked {} of {}{}",
        counted(launches as usize, "run"),
        counted(kernels.len(), "kernel"),
        if arguments.races { ", also for races" } else { "" }
    );
    match &arguments.json {
        Some(path) => {
            let summary = json!({
                "exit_status": status, "findings": findings,
                "kernels": kernels.keys().collect::<Vec<_>>(), "runs": launches,
            });
            output::write_file(path, &serde_json::to_vec_pretty(&summary)?)?;
        }
        None if findings.is_empty() && launches == 0 => {}
        None if findings.is_empty() => eprintln!("{checked}\nsorrel check: no finding"),
        None => {
            let rows = grouped(&findings);
            let found = counted(rows.len(), "finding");
            let rows = table(&["finding", "kernel", "place", "times"], 3, rows);
            anstream::eprintln!("\n{rows}\n\n{checked}\nsorrel check: {found}");
        }
    }
    if findings.is_empty() && launches == 0 {
        eprintln!("sorrel check: nothing was checked: {}", watch.idle_reason());
        return Ok(ExitCode::from(if status == 0 { 2 } else { status }));
    }
    Ok(ExitCode::from(if findings.is_empty() { status } else { 1 }))
}

/// The rows of the closing table: one for each kind of fault at a line of a kernel, however many
/// objects it touches and other lines it races with.
fn grouped(findings: &[Finding]) -> Vec<Vec<String>> {
    let mut rows: Vec<([String; 3], u64)> = Vec::new();
    for finding in findings {
        let key = [finding.kind.title().into(), finding.kernel.clone(), finding.place.position()];
        match rows.iter_mut().find(|(known, _)| *known == key) {
            Some((_, count)) => *count += finding.count,
            None => rows.push((key, finding.count)),
        }
    }
    rows.into_iter()
        .map(|(key, count)| key.into_iter().chain([count.to_string()]).collect())
        .collect()
}

/// Each fault once, in the order of first appearance, with the count of all its repeats.
fn gather(log: impl Read) -> Result<Vec<Finding>> {
    let (mut findings, mut places) = (Vec::new(), HashMap::new());
    for line in BufReader::new(log).split(b'\n') {
        // A program that is killed may leave half a line.
        let Ok(finding) = serde_json::from_slice::<Finding>(&line?) else { continue };
        let count = finding.count;
        let place = *places.entry(finding.identity()).or_insert_with(|| {
            findings.push(Finding { count: 0, ..finding });
            findings.len() - 1
        });
        findings[place].count += count;
    }
    Ok(findings)
}
