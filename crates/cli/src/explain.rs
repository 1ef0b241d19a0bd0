//! `sorrel build --explain`: the optimiser's remarks, beside the lines that they are about.

use crate::output::{BOLD, DIM, printable};
use anstream::println;
use serde_json::{Value, json};
use sorrel_protocol::metadata::{Kernel, Remark};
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
    let mut sources = HashMap::new();
    for (index, kernel) in kernels.iter().enumerate() {
        let gap = if index == 0 { "" } else { "\n" };
        println!("{gap}{BOLD}kernel {}{BOLD:#}: {}", printable(&kernel.name), summary(kernel));
        let mut remarks: Vec<_> = kernel.remarks.iter().collect();
        remarks.sort_by_key(|remark| &remark.location);
        for same_place in remarks.chunk_by(|a, b| a.location == b.location) {
            let mut indent = "  ";
            if let Some((file, line)) = &same_place[0].location {
                let source = sources.entry(file).or_insert_with(|| read_source(file));
                let text = source.lines().nth((*line as usize).wrapping_sub(1)).unwrap_or_default();
                let text = printable(&text.trim().replace('\t', " "));
                println!("  {}:{line}: {DIM}{text}{DIM:#}", printable(file));
                indent = "    ";
            }
            same_place.iter().for_each(|remark| println!("{indent}{}", printable(&remark.text)));
        }
    }
}

/// The text of a file that a line table names, or nothing: SPIR-V's may be on another machine.
fn read_source(file: &str) -> String {
    let bytes = std::path::Path::new(file).is_file().then(|| std::fs::read(file).ok()).flatten();
    String::from_utf8_lossy(&bytes.unwrap_or_default()).trim_start_matches('\u{feff}').into()
}

fn summary(kernel: &Kernel) -> String {
    match &kernel.cpu {
        None => "one GPU thread per work-item".into(),
        Some(code) if code.lanes <= 1 => "scalar".into(),
        Some(code) => {
            let items: u32 = code.step.iter().product();
            format!("vectorised, {} lanes, {items} work-items at a time", code.lanes)
        }
    }
}
