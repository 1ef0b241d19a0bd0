//! Prints the figures, a row at a time as they come.

use crate::cases::Case;
use crate::overheads::{Overhead, STREAM_BYTES, TRANSFER_BYTES};
use crate::plan::{Plan, Value};
use crate::results::{BUILD, EARLY, Figures, Outcome, Results, STEADY, geometric_mean};

fn print_row(name: &str, cells: impl IntoIterator<Item = String>) {
    let cells: String = cells.into_iter().map(|cell| format!(" {cell:>9}")).collect();
    println!("{name:<24}{}", cells.trim_end());
}

fn cell<T>(outcome: Option<&Outcome<T>>, value: impl Fn(&T) -> f64) -> String {
    match outcome {
        Some(Outcome::Measured(measured)) => format!("{:.2}", value(measured)),
        Some(Outcome::Failed(_)) => "FAILED".into(),
        Some(Outcome::Skipped) | None => "-".into(),
    }
}

fn times(ratio: Option<f64>) -> String {
    ratio.map(|ratio| format!("{ratio:.2}x")).unwrap_or_default()
}

fn names(results: &Results) -> impl Iterator<Item = String> {
    let ratio = if results.peers().is_empty() { "" } else { "vs best" };
    results.drivers.iter().map(|figures| figures.name.clone()).chain([ratio.into()])
}

pub fn print_launch(case: &Case, scale: f64) {
    let mut plan = Plan::new(scale);
    (case.plan)(&mut plan);
    let (first, count) = (&plan.launches[0], plan.launches.len());
    let sizes = |sizes: &[usize]| sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
    let mut line =
        format!("{:<17} {:<14} --global-size {}", case.name, case.group, sizes(&first.global));
    if !first.local.is_empty() {
        line += &format!(" --local-size {}", sizes(&first.local));
    }
    for (index, value) in first.arguments.iter().enumerate() {
        if let Value::Plain { integer: Some(integer), .. } = value {
            line += &format!(" --arg {index}={integer}");
        }
    }
    println!(
        "{line}{}",
        if count > 1 { format!("  # the first of {count}") } else { String::new() }
    );
}

pub fn print_drivers(results: &Results) {
    for Figures { name, identity, saved, .. } in &results.drivers {
        let saved = if *saved { " (saved)" } else { "" };
        println!("{name}: {} {}, {}{saved}", identity.platform, identity.version, identity.device);
    }
}

pub fn print_kernel_heading(results: &Results) {
    println!();
    print_row("kernel, ms", names(results).chain(["early", "build", "lanes"].map(String::from)));
}

pub fn print_kernel(results: &Results, name: &str) {
    let milliseconds = |figures: &Figures| cell(figures.kernels.get(name), |t| t.seconds * 1e3);
    let mut cells: Vec<_> = results.drivers.iter().map(milliseconds).collect();
    cells.push(times(results.ratio(&results.peers(), |figures| figures.kernel(name).map(STEADY))));
    if let Some(own) = results.drivers[0].kernel(name) {
        cells.push(format!("{:.2}", own.early_seconds * 1e3));
        cells.push(format!("{:.0}", own.build_seconds * 1e3));
        cells.extend(
            own.lanes.map(|lanes| if lanes > 1 { lanes.to_string() } else { "scalar".into() }),
        );
    }
    print_row(name, cells);
}

pub fn print_summary(results: &Results) {
    let (own, peers) = (&results.drivers[0], results.peers());
    if results.drivers.len() > 1 {
        println!();
        print_row("geometric mean", names(results).skip(1));
        for (title, measure) in
            [("run", STEADY), ("early run", EARLY), ("build and first run", BUILD)]
        {
            let mean = |others: &[&Figures]| {
                times(geometric_mean(&results.kernel_ratios(others, measure)))
            };
            let each = results.drivers[1..].iter().map(|other| mean(&[other]));
            print_row(title, each.chain([mean(&peers)]));
        }
    }
    let ratios = results.kernel_ratios(&peers, STEADY);
    if !ratios.is_empty() {
        let lowest = ratios.iter().take(5).map(|(name, ratio)| format!("{name} {ratio:.2}x"));
        println!("\nlowest of {}: {}", ratios.len(), lowest.collect::<Vec<_>>().join(", "));
    }
    let lanes: Vec<_> =
        own.kernels.values().filter_map(|outcome| outcome.measured()?.lanes).collect();
    if !lanes.is_empty() {
        println!(
            "vectorised: {} of {}",
            lanes.iter().filter(|&&lanes| lanes > 1).count(),
            lanes.len()
        );
    }
}

pub fn print_overhead_heading(results: &Results) {
    println!();
    print_row("overhead", names(results));
}

pub fn print_overhead(results: &Results, overhead: Overhead) {
    let (unit, convert): (_, fn(&f64) -> f64) = match overhead {
        Overhead::Launch | Overhead::QueuedLaunch | Overhead::Sequence => {
            ("µs", |seconds| seconds * 1e6)
        }
        Overhead::ColdStart | Overhead::WarmStart => ("ms", |seconds| seconds * 1e3),
        Overhead::BufferStream | Overhead::SvmStream => {
            ("GB/s", |seconds| 2.0 * STREAM_BYTES as f64 / seconds / 1e9)
        }
        _ => ("GB/s", |seconds| TRANSFER_BYTES as f64 / seconds / 1e9),
    };
    let name = overhead.name();
    let seconds = |figures: &Figures| figures.overheads.get(name)?.measured().copied();
    let cells = results.drivers.iter().map(|figures| cell(figures.overheads.get(name), convert));
    print_row(
        &format!("{name}, {unit}"),
        cells.chain([times(results.ratio(&results.peers(), seconds))]),
    );
}

pub fn print_failures(results: &Results) {
    for figures in results.drivers.iter().filter(|figures| !figures.saved) {
        for (name, reason) in figures.failures() {
            println!("\n{} failed {name}: {reason}", figures.name);
        }
    }
}
