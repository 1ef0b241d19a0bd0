//! A diagnosis for the terminal, as JSON and as Markdown.

use super::Diagnosis;
use super::examination::Examination;
use super::finding::Severity;
use crate::output::{BOLD, DIM, ERROR, GOOD, WARNING, counted, printable};
use anstream::println;
use nix::unistd::{User, gethostname, getuid};
use serde_json::{Value, json};

const WIDTH: usize = 96;

fn label(severity: Severity) -> &'static str {
    match severity {
        Severity::Fault => "fault",
        Severity::Warning => "warning",
    }
}

fn verdict(diagnosis: &Diagnosis) -> String {
    let [faults, warnings] =
        [Severity::Fault, Severity::Warning].map(|severity| diagnosis.count(severity));
    let start = if faults == 0 { "No fault".into() } else { counted(faults, "fault") };
    let rest = if warnings == 0 {
        String::new()
    } else {
        format!(", and {}", counted(warnings, "warning"))
    };
    format!("{start} found{rest}.")
}

/// For each device: its title, the checks that passed and those that failed.
fn device_lines(examination: &Examination) -> Vec<[String; 3]> {
    let line = |(index, checks): (usize, &Vec<(&str, bool)>)| {
        let device = examination.device(index);
        let names = |wanted| {
            checks
                .iter()
                .filter(|check| check.1 == wanted)
                .map(|check| check.0)
                .collect::<Vec<_>>()
                .join(", ")
        };
        let title = format!(
            "{} ({}, driver {})",
            device.name(),
            device.device_type(),
            device.text("CL_DRIVER_VERSION")
        );
        [title, names(true), names(false)]
    };
    examination.devices.iter().enumerate().map(line).collect()
}

pub fn print(diagnosis: &Diagnosis) {
    for examination in &diagnosis.examinations {
        let driver = &examination.driver;
        println!(
            "{BOLD}{}{BOLD:#} {DIM}{}{DIM:#}",
            printable(&driver.name),
            printable(&driver.library.to_string_lossy())
        );
        if examination.devices.is_empty() {
            println!("  no device");
        }
        for [title, passed, failed] in device_lines(examination) {
            println!("  {}", printable(&title));
            for (word, style, names) in [("passed", GOOD, passed), ("failed", ERROR, failed)] {
                if !names.is_empty() {
                    println!("    {style}{word}{style:#}: {names}");
                }
            }
        }
        println!();
    }
    for finding in &diagnosis.findings {
        let style = if finding.severity == Severity::Fault { ERROR } else { WARNING };
        println!(
            "{style}{}:{style:#} {BOLD}{}{BOLD:#}",
            label(finding.severity),
            printable(&finding.title)
        );
        finding.evidence.iter().for_each(|line| println!("  {DIM}|{DIM:#} {}", printable(line)));
        let layout = textwrap::Options::new(WIDTH).initial_indent("  ").subsequent_indent("  ");
        println!(
            "{}",
            textwrap::fill(
                &printable(&finding.advice),
                layout.word_splitter(textwrap::WordSplitter::NoHyphenation)
            )
        );
        finding.command.iter().for_each(|command| println!("      {}", printable(command)));
        println!();
    }
    println!("{}", verdict(diagnosis));
}

pub fn json(diagnosis: &Diagnosis) -> Value {
    let driver = |examination: &Examination| {
        let devices = examination.devices.iter().enumerate().map(|(index, checks)| {
            let checks: serde_json::Map<_, _> =
                checks.iter().map(|&(name, passed)| (name.into(), passed.into())).collect();
            json!({"name": examination.device(index).name(), "checks": checks})
        });
        let (driver, devices) = (&examination.driver, devices.collect::<Vec<_>>());
        json!({"name": driver.name, "library": driver.library.to_string_lossy(), "devices": devices})
    };
    json!({
        "ok": diagnosis.count(Severity::Fault) == 0,
        "loader": diagnosis.registry.loader.as_ref().ok(),
        "drivers": diagnosis.examinations.iter().map(driver).collect::<Vec<_>>(),
        "gpus": diagnosis.gpus,
        "findings": diagnosis.findings,
    })
}

pub fn markdown(diagnosis: &Diagnosis) -> String {
    let names = PrivateNames::here();
    let code = |line: &str| format!("    {}\n", printable(&names.hide(line)));
    let prose = |text: &str| {
        let escaped =
            |c: char| if "\\`*_[]<>|#&~$".contains(c) { format!("\\{c}") } else { c.into() };
        printable(&names.hide(text)).chars().map(escaped).collect::<String>()
    };
    let mut page = format!(
        "## OpenCL report\n\nFrom sorrel doctor {}. {}\n\n",
        env!("CARGO_PKG_VERSION"),
        verdict(diagnosis)
    );
    let mut facts = vec![
        system(),
        format!("loader: {}", diagnosis.registry.loader.as_deref().unwrap_or("none")),
    ];
    for gpu in &diagnosis.gpus {
        let kernel_driver = gpu.kernel_driver.as_deref().unwrap_or("none");
        facts.push(format!("GPU: {} at {}, kernel driver {kernel_driver}", gpu.name, gpu.address));
    }
    for examination in &diagnosis.examinations {
        facts.push(format!(
            "{}: {}",
            examination.driver.name,
            examination.driver.library.display()
        ));
        for [title, passed, failed] in device_lines(examination) {
            facts.push(format!("  {title}"));
            let results = [("passed", passed), ("failed", failed)]
                .into_iter()
                .filter(|(_, names)| !names.is_empty());
            facts.extend(results.map(|(word, names)| format!("    {word}: {names}")));
        }
    }
    page.extend(facts.iter().map(|fact| code(fact)));
    for finding in &diagnosis.findings {
        page += &format!("\n### {}: {}\n\n", label(finding.severity), prose(&finding.title));
        page.extend(finding.evidence.iter().map(|line| code(line)));
        page += &format!("\n{}\n", prose(&finding.advice));
        page.extend(finding.command.iter().map(|command| format!("\n{}", code(command))));
    }
    page
}

/// The text without the user's and the host's names.
pub fn anonymous(text: &str) -> String {
    PrivateNames::here().hide(text)
}

fn system() -> String {
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    let release = read("/etc/os-release");
    let name =
        release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME=")).unwrap_or("Linux");
    format!(
        "system: {}, kernel {}",
        name.trim_matches('"'),
        read("/proc/sys/kernel/osrelease").trim()
    )
}

/// What would tell who or where the user is, each with what stands in for it. Longest first.
struct PrivateNames(Vec<(String, &'static str)>);

impl PrivateNames {
    fn here() -> Self {
        let variable = |name| std::env::var(name).ok();
        let user = User::from_uid(getuid()).ok().flatten();
        let homes = [variable("HOME"), user.as_ref().map(|user| user.dir.to_string_lossy().into())];
        let users = [
            variable("USER"),
            variable("LOGNAME"),
            variable("SUDO_USER"),
            user.map(|user| user.name),
        ];
        let host = gethostname().ok().map(|host| host.to_string_lossy().into_owned());
        let hosts = [
            host.as_ref().and_then(|host| Some(host.split_once('.')?.0.into())),
            host,
            variable("HOSTNAME"),
        ];

        let mut names = Vec::new();
        for (found, stand_in) in [(&homes[..], "HOME"), (&users, "USER"), (&hosts, "HOST")] {
            let found = found.iter().flatten().map(|name| name.trim_end_matches('/'));
            names.extend(
                found.filter(|name| !name.is_empty()).map(|name| (name.to_owned(), stand_in)),
            );
        }
        names.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        Self(names)
    }

    /// Replaces each name where it is a whole word. Other users' home folders lose their names too.
    fn hide(&self, text: &str) -> String {
        let (mut result, mut rest) = (String::new(), text);
        while let Some(first) = rest.chars().next() {
            let at_boundary = !result.ends_with(char::is_alphanumeric);
            let known = self.0.iter().find_map(|(name, stand_in)| {
                let after = rest
                    .strip_prefix(name.as_str())
                    .filter(|after| !after.starts_with(char::is_alphanumeric))?;
                at_boundary.then_some((*stand_in, after))
            });
            let other_home = rest.strip_prefix("/home/").map(|after| {
                let end = after.find('/').or(after.find([' ', ':'])).unwrap_or(after.len());
                ("HOME", &after[end..])
            });
            let (replacement, after) =
                known.or(other_home).unwrap_or_else(|| rest.split_at(first.len_utf8()));
            result += replacement;
            rest = after;
        }
        result
    }
}
