//! Reads `SORREL_*` variables. A value that makes no sense is logged, and the default stands.

use crate::console;
use crate::sync::LazyLock;
use std::fmt::Arguments;
use std::path::PathBuf;
use std::str::FromStr;

/// Whether the variable is set to anything but nothing or `0`.
pub fn flag(name: &str) -> bool {
    std::env::var_os(name).is_some_and(|value| !value.is_empty() && value != "0")
}

/// An empty value counts as none.
pub fn path(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn number<T: FromStr>(name: &str) -> Option<T> {
    read(name, "a number", |text| text.parse().ok())
}

pub fn choice<T: Copy>(name: &str, choices: &[(&str, T)]) -> Option<T> {
    let names: Vec<_> = choices.iter().map(|choice| choice.0).collect();
    read(name, &names.join(" or "), |text| {
        choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(text)).map(|choice| choice.1)
    })
}

/// One or more of `words`, with commas between them.
pub fn choices<'a>(name: &str, words: &[&'a str]) -> Option<Vec<&'a str>> {
    let known = |text: &str| words.iter().copied().find(|it| it.eq_ignore_ascii_case(text.trim()));
    let expected = format!("{}, or a list of those", words.join(" or "));
    read(name, &expected, |text| text.split(',').map(known).collect())
}

fn read<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let text = std::env::var_os(name).filter(|text| !text.is_empty())?;
    let value = parse(text.to_string_lossy().trim());
    if value.is_none() {
        log(format_args!("{name}={text:?} is ignored: it must be {expected}"));
    }
    value
}

pub(crate) fn is_logging() -> bool {
    static ENABLED: LazyLock<bool> = LazyLock::new(|| flag("SORREL_LOG"));
    *ENABLED
}

/// Writes a line to standard error, if `SORREL_LOG` is set.
pub fn log(message: Arguments) {
    if is_logging() {
        console::print_error(format!("sorrel: {message}\n").as_bytes());
    }
}
