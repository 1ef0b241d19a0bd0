//! `sorrel profile`: runs a program with the driver's trace on, and sums the trace up.

use crate::output::{self, counted, table};
use crate::watch::{Launches, Watch};
use crate::{explain, run};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sorrel_protocol::watch::{Mode, kept_part};
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

/// Run a program on Sorrel, and show the time of its builds, kernels and transfers
#[derive(clap::Args)]
#[command(after_help = "\
The tables go to standard error, so that the program's own output stays apart.

Examples:
  sorrel profile -- ./simulate input.dat
  sorrel profile --trace trace.json -- python3 train.py
  sorrel profile --explain --save programs -- ./simulate input.dat")]
pub struct Arguments {
    /// Write a timeline that Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Write the tables as JSON, in place of printing them
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Say by source line how each kernel that ran on the CPU was vectorised, or why it was not
    #[arg(long)]
    explain: bool,
    /// Keep the source and the options of each program that is built, for `sorrel build`
    #[arg(long, value_name = "FOLDER")]
    save: Option<PathBuf>,
    #[command(flatten)]
    program: run::Arguments,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Build,
    Kernel,
    Transfer,
}

/// One line of the driver's trace.
#[derive(Deserialize)]
struct Event {
    kind: Kind,
    name: String,
    device: String,
    #[serde(default)]
    on_host: bool,
    pid: u32,
    queue: u64,
    start_ns: u64,
    end_ns: u64,
    #[serde(flatten)]
    details: Map<String, Value>,
}

impl Event {
    fn nanoseconds(&self) -> u64 {
        self.end_ns.saturating_sub(self.start_ns)
    }

    fn title(&self) -> &str {
        match (self.name.as_str(), self.details.get("ok")) {
            (_, Some(Value::Bool(false))) => "(failed)",
            ("", _) => "(no kernel)",
            (name, _) => name,
        }
    }

    /// The work-items of a launch, or the bytes of a transfer.
    fn amount(&self) -> u64 {
        let global = self.details.get("global").and_then(Value::as_array);
        let items =
            global.map(|sizes| sizes.iter().filter_map(Value::as_u64).fold(1, u64::saturating_mul));
        items.or_else(|| self.details.get("bytes")?.as_u64()).unwrap_or(0)
    }

    /// The event in the Trace Event Format.
    fn timeline_entry(&self) -> Value {
        let mut details = self.details.clone();
        details.insert("device".into(), self.device.clone().into());
        json!({
            "ph": "X", "name": self.title(), "cat": self.kind, "pid": self.pid, "tid": self.queue,
            "ts": self.start_ns as f64 / 1e3, "dur": self.nanoseconds() as f64 / 1e3, "args": details,
        })
    }
}

/// The events of one kind, name and device.
#[derive(Default)]
struct Total {
    count: u64,
    nanoseconds: u64,
    longest: u64,
    amount: u64,
    is_on_host: bool,
    /// For a kernel that ran on the host's cores.
    launches: Launches,
}

type Row = ((Kind, String, String), Total);

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    arguments
        .trace
        .iter()
        .chain(&arguments.json)
        .try_for_each(|it| output::require_writable(it))?;
    let log = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
    let watch = Watch::new().context("cannot make a temporary folder")?;
    if arguments.explain {
        watch.ask_for_explanations()?;
    }
    let saved = arguments.save.as_deref().map(make_folder).transpose()?;
    let mut variables = vec![("SORREL_PROFILE", log.path().as_os_str())];
    variables.extend(saved.iter().map(|folder| ("SORREL_SAVE_DIR", folder.as_os_str())));
    let started = Instant::now();
    let status = arguments.program.wait(&watch, &variables)?;
    let seconds = started.elapsed().as_secs_f64();

    let (mut totals, mut timeline) = (BTreeMap::<_, Total>::new(), Vec::new());
    for line in BufReader::new(log.as_file()).split(b'\n') {
        // A program that is killed may leave half a line.
        let Ok(event) = serde_json::from_slice::<Event>(&line?) else { continue };
        let total =
            totals.entry((event.kind, event.title().into(), event.device.clone())).or_default();
        total.count += 1;
        total.is_on_host = event.on_host;
        total.nanoseconds += event.nanoseconds();
        total.longest = total.longest.max(event.nanoseconds());
        total.amount = total.amount.saturating_add(event.amount());
        if arguments.trace.is_some() {
            timeline.push(event.timeline_entry().to_string());
        }
    }
    let mut rows: Vec<Row> = totals.into_iter().collect();
    attach_launches(&mut rows, &watch.launches());
    rows.sort_by_key(|((kind, ..), total)| (*kind, std::cmp::Reverse(total.nanoseconds)));

    match &arguments.json {
        Some(path) => {
            output::write_file(path, &serde_json::to_vec_pretty(&summary(&rows, seconds))?)?
        }
        None => print(&rows, seconds),
    }
    if arguments.explain {
        explain::print_of_run(&watch.explanations());
    } else if arguments.json.is_none()
        && rows.iter().any(|(_, total)| mark(&total.launches).is_some())
    {
        eprintln!("The kernels that are marked ran one work-item at a time. --explain says why.");
    }
    arguments.program.print_advice(&watch, status);
    if let Some(path) = &arguments.trace {
        output::write_file(
            path,
            format!("{{\"traceEvents\":[\n{}\n]}}\n", timeline.join(",\n")).as_bytes(),
        )?;
    }
    Ok(ExitCode::from(run::shell_status(status)))
}

/// The program may change its working directory, so the path is absolute.
fn make_folder(path: &Path) -> Result<PathBuf> {
    let made = std::fs::create_dir_all(path).and_then(|()| std::path::absolute(path));
    made.with_context(|| format!("cannot make the folder {}", path.display()))
}

fn attach_launches(rows: &mut [Row], launches: &BTreeMap<String, Launches>) {
    for ((kind, name, _), total) in rows {
        if *kind == Kind::Kernel && total.is_on_host {
            total.launches = launches.get(kept_part(name)).cloned().unwrap_or_default();
        }
    }
}

/// What to say of a kernel whose work-items did not always run in SIMD lanes.
fn mark(launches: &Launches) -> Option<String> {
    let (&slowest, count) = launches.last_key_value().filter(|(mode, _)| **mode != Mode::Vector)?;
    let how = if slowest == Mode::Fibers { "fibers" } else { "scalar" };
    Some(if launches.len() == 1 {
        format!("[{how}]")
    } else {
        format!("[{how} in {}]", counted(*count as usize, "run"))
    })
}

fn summary(rows: &[Row], seconds: f64) -> Value {
    let list = |wanted: Kind, amount: Option<&str>| -> Vec<Value> {
        let rows = rows.iter().filter(|((kind, ..), _)| *kind == wanted);
        rows.map(|((_, name, device), total)| {
            let mut row = json!({
                "name": name, "device": device, "count": total.count,
                "total_ns": total.nanoseconds, "longest_ns": total.longest,
            });
            if let Some(amount) = amount {
                row[amount] = total.amount.into();
            }
            if !total.launches.is_empty() {
                row["runs_by_mode"] = json!(total.launches);
            }
            row
        })
        .collect()
    };
    json!({
        "seconds": seconds,
        "builds": list(Kind::Build, None),
        "kernels": list(Kind::Kernel, Some("work_items")),
        "transfers": list(Kind::Transfer, Some("bytes")),
    })
}

fn print(rows: &[Row], seconds: f64) {
    let several_devices = rows.iter().any(|((.., device), _)| *device != rows[0].0.2);
    for same_kind in rows.chunk_by(|a, b| a.0.0 == b.0.0) {
        let (title, extra): (_, &[_]) = match same_kind[0].0.0 {
            Kind::Build => ("build", &[]),
            Kind::Kernel => ("kernel", &["M items/s"]),
            Kind::Transfer => ("transfer", &["size", "GB/s"]),
        };
        let heading = [&[title, "count", "total ms", "mean ms", "longest ms"], extra].concat();
        let cells = same_kind.iter().map(|row| cells(row, several_devices));
        anstream::eprintln!("\n{}", table(&heading, 1, cells));
    }
    if rows.is_empty() {
        eprintln!("\nThe program ran for {seconds:.2} s, and gave Sorrel nothing to do.");
    } else {
        let count = |wanted| {
            rows.iter().filter(|row| row.0.0 == wanted).map(|row| row.1.count as usize).sum()
        };
        let [builds, kernels, transfers] =
            [(Kind::Build, "build"), (Kind::Kernel, "kernel run"), (Kind::Transfer, "transfer")]
                .map(|(kind, noun)| counted(count(kind), noun));
        eprintln!("\nThe program ran for {seconds:.2} s: {builds}, {kernels}, {transfers}.");
    }
}

fn cells(((kind, name, device), total): &Row, with_device: bool) -> Vec<String> {
    const LONGEST_NAME: usize = 48;
    let mut title: String = name.chars().take(LONGEST_NAME).collect();
    if title != *name {
        title += "…";
    }
    if with_device {
        title += &format!(" on {device}");
    }
    if let Some(mark) = mark(&total.launches) {
        title += &format!(" {mark}");
    }
    let milliseconds = |nanoseconds: u64| format!("{:.3}", nanoseconds as f64 / 1e6);
    let rate = |factor: f64| match total.amount.min(total.nanoseconds) {
        0 => "-".into(),
        _ => format!("{:.1}", factor * total.amount as f64 / total.nanoseconds as f64),
    };
    let mut cells = vec![title, total.count.to_string()];
    cells.extend(
        [total.nanoseconds, total.nanoseconds / total.count, total.longest].map(milliseconds),
    );
    match kind {
        Kind::Build => {}
        Kind::Kernel => cells.push(rate(1e3)),
        Kind::Transfer => cells.extend([output::bytes(total.amount), rate(1.0)]),
    }
    cells
}
