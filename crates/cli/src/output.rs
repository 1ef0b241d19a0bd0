//! What the commands share in writing to terminals and files.

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;
use std::fs;
use std::io::{IsTerminal, Write, stderr};
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const ERROR: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();

/// One line of text from a driver, a program or a file, with whatever could steer a terminal or
/// reorder its text written as an escape.
pub fn printable(text: &str) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| if steers(c) { c.escape_default().collect() } else { String::from(c) })
        .collect()
}

pub fn bytes(count: u64) -> String {
    bytesize::ByteSize(count).display().iec().to_string()
}

/// "1 kernel", "2 kernels".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A table with a bold heading. Columns from `first_number` on are aligned to the right.
pub fn table(
    heading: &[&str],
    first_number: usize,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(heading);
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| printable(&cell))));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= first_number {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    let text = table.trim_fmt();
    let (heading, rows) = text.split_once('\n').unwrap_or((&text, ""));
    format!("{BOLD}{heading}{BOLD:#}\n{rows}")
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    println!("{}", serde_json::to_string_pretty(value)?);
    Ok(())
}

/// A long run must not end in the news that its results have nowhere to go.
pub fn require_writable(path: &Path) -> Result<()> {
    let folder_exists = std::path::absolute(path)?.parent().is_some_and(Path::is_dir);
    anyhow::ensure!(folder_exists && !path.is_dir(), "cannot write a file at {}", path.display());
    Ok(())
}

/// Writes a file whole or not at all.
pub fn write_file(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || {
        if fs::metadata(path).is_ok_and(|status| !status.is_file()) {
            return fs::write(path, contents);
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let draft = &mut tempfile::Builder::new();
        #[cfg(unix)]
        draft.permissions(
            fs::metadata(&path).map_or(fs::Permissions::from_mode(0o666), |old| old.permissions()),
        );
        let folder = path.parent().unwrap_or(&path);
        fs::metadata(folder)?;
        // The library's own error would name the temporary file, which means nothing to the user.
        let mut draft = draft.tempfile_in(folder).map_err(|error| error.kind())?;
        draft.write_all(contents)?;
        draft.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A line on a terminal that says what is going on, and is wiped when this is dropped.
pub struct Progress(());

impl Progress {
    pub fn new(text: &str) -> Self {
        let progress = Self(());
        progress.show(text);
        progress
    }

    pub fn show(&self, text: &str) {
        if stderr().is_terminal() {
            eprint!("\r\x1b[K{}", printable(text));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.show("");
    }
}
