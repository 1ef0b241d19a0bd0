//! `--explain` of `build` and `profile`: the optimiser's remarks, beside the lines that they are about.

use crate::output::{BOLD, DIM, printable};
use serde_json::{Value, json};
use sorrel_protocol::metadata::{CpuCode, Kernel, Remark};
use sorrel_protocol::watch::{Explanation, Mode};
use std::collections::HashMap;

pub fn json(kernel: &Kernel) -> Value {
    let remark = |Remark { location, text }: &Remark| {
        let (file, line) = location.clone().unzip();
        json!({"file": file, "line": line, "text": text})
    };
    json!({
        "name": kernel.name,
        "lanes": kernel.cpu.as_ref().map(|code| code.lanes),
        "local_bytes": kernel.local_bytes,
        "private_bytes": kernel.private_bytes,
        "remarks": kernel.remarks.iter().map(remark).collect::<Vec<_>>(),
    })
}

pub fn print(kernels: &[Kernel]) {
    let mut sources = Sources::default();
    for (index, kernel) in kernels.iter().enumerate() {
        let text = describe(&kernel.name, kernel.cpu.as_ref(), &kernel.remarks, |file, line| {
            sources.line(file, line)
        });
        anstream::print!("{}{text}", if index == 0 { "" } else { "\n" });
    }
}

/// Prints to standard error what the driver has told of the code that ran.
#[cfg_attr(windows, allow(dead_code, reason = "`sorrel profile` is missing there"))]
pub fn print_of_run(explanations: &[Explanation]) {
    let mut sources = Sources::default();
    for Explanation { kernel, code, remarks, lines } in explanations {
        let text = describe(kernel, Some(code), remarks, |file, line| {
            let quoted = lines.iter().find(|(name, number, _)| name == file && *number == line);
            quoted.map_or_else(|| sources.line(file, line), |(.., text)| text.clone())
        });
        anstream::eprint!("\n{text}");
    }
}

fn describe(
    name: &str,
    code: Option<&CpuCode>,
    remarks: &[Remark],
    mut line_text: impl FnMut(&str, u32) -> String,
) -> String {
    let mut text = format!("{BOLD}kernel {}{BOLD:#}: {}\n", printable(name), summary(code));
    let mut remarks: Vec<_> = remarks.iter().collect();
    remarks.sort_by_key(|remark| &remark.location);
    for same_place in remarks.chunk_by(|a, b| a.location == b.location) {
        let mut indent = "  ";
        if let Some((file, line)) = &same_place[0].location {
            let source = line_text(file, *line).replace('\t', " ");
            let source = printable(source.trim_start_matches('\u{feff}').trim());
            text += &format!("  {}:{line}: {DIM}{source}{DIM:#}\n", printable(file));
            indent = "    ";
        }
        text.extend(
            same_place.iter().map(|remark| format!("{indent}{}\n", printable(&remark.text))),
        );
    }
    text
}

/// The files that have been read.
#[derive(Default)]
struct Sources(HashMap<String, String>);

impl Sources {
    fn line(&mut self, file: &str, line: u32) -> String {
        let source = self.0.entry(file.into()).or_insert_with(|| read_source(file));
        source.lines().nth((line as usize).wrapping_sub(1)).unwrap_or_default().into()
    }
}

/// The text of a file that a line table names, or nothing: SPIR-V's may be on another machine.
fn read_source(file: &str) -> String {
    let bytes = std::path::Path::new(file).is_file().then(|| std::fs::read(file).ok()).flatten();
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into()
}

fn summary(code: Option<&CpuCode>) -> String {
    match code {
        None => "one GPU thread per work-item".into(),
        Some(code) if Mode::of(code) == Mode::Fibers => "scalar, on fibers".into(),
        Some(code) if code.lanes <= 1 => "scalar".into(),
        Some(code) => {
            let items: u32 = code.step.iter().product();
            format!("vectorised, {} lanes, {items} work-items at a time", code.lanes)
        }
    }
}
