//! Sentences for standard error, under `SORREL_LOG`.

use std::fmt::Display;
use std::io::Write;

/// Whether `SORREL_LOG` is set to anything but nothing or `0`.
pub fn enabled() -> bool {
    std::env::var_os("SORREL_LOG").is_some_and(|value| !value.is_empty() && value != "0")
}

/// Writes one line to standard error, if the log is on.
pub fn note(sentence: impl Display) {
    if enabled() {
        // A closed standard error is no reason to fail the application's call.
        let _ = std::io::stderr().write_all(format!("sorrel: {sentence}\n").as_bytes());
    }
}
