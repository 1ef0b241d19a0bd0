//! `sorrel check`: runs a program with the driver's checks on, and sums up what they find.

use crate::output::{self, counted, table};
use crate::run;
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
    // A kernel that ran on a GPU would pass unchecked.
    let status = arguments.program.wait(&[
        ("SORREL_CHECK", if arguments.races { "races" } else { "1" }.as_ref()),
        ("SORREL_CHECK_LOG", log.path().as_ref()),
        ("SORREL_DEVICES", "cpu".as_ref()),
    ])?;
    let (findings, status) = (gather(log.as_file())?, run::shell_status(status));
    match &arguments.json {
        Some(path) => {
            let summary = json!({ "exit_status": status, "findings": findings });
            output::write_file(path, &serde_json::to_vec_pretty(&summary)?)?;
        }
        None if findings.is_empty() => eprintln!("sorrel check: no finding"),
        None => {
            let row = |it: &Finding| {
                vec![
                    it.kind.title().into(),
                    it.kernel.clone(),
                    it.place.position(),
                    it.count.to_string(),
                ]
            };
            let rows = table(&["finding", "kernel", "place", "times"], 3, findings.iter().map(row));
            anstream::eprintln!("\n{rows}\n\nsorrel check: {}", counted(findings.len(), "finding"));
        }
    }
    Ok(ExitCode::from(if findings.is_empty() { status } else { 1 }))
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
