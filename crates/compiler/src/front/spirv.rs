//! SPIR-V. The `sorrel-spirv` crate writes LLVM's text form, and LLVM checks what that crate does not.

use crate::error::{Error, Result};
use crate::llvm::{Context, Module};

/// How much of one of LLVM's complaints goes to the log. It can quote a huge constant.
const MAX_QUOTE: usize = 300;

pub fn translate(context: Context, bytes: &[u8], constants: &[(u32, Vec<u8>)]) -> Result<Module> {
    let text = sorrel_spirv::translate(bytes, constants)?;
    let module = context.parse_text(&text).map_err(|complaint| syntax_error(&complaint.0))?;
    module.verify().map_err(|complaint| Error::InvalidSpirV(excerpt(&complaint.0)))?;
    Ok(module)
}

/// LLVM's complaint quotes the line, whose comment names the instruction that it came from.
fn syntax_error(complaint: &str) -> Error {
    let mut lines = complaint.lines();
    let first = lines.next().unwrap_or_default();
    let cause = excerpt(first.split_once("error: ").map_or(first, |(_, cause)| cause));
    match lines.next().and_then(|line| line.rsplit_once("; Op")) {
        Some((_, instruction)) => {
            Error::SpirVInstruction { instruction: instruction.into(), cause }
        }
        None => Error::InvalidSpirV(cause),
    }
}

/// The first fault in a verifier's report, on one line.
pub fn excerpt(report: &str) -> String {
    let lines: Vec<&str> = report.lines().take(3).map(str::trim).collect();
    lines.join(" ").chars().take(MAX_QUOTE).collect()
}
