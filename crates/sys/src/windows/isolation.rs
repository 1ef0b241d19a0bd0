//! Work with files on Sorrel's own threads. An application cannot close handles that it does not
//! know, so the work always runs in place.

use super::child::Child;
use std::io;

/// What the work may use of the things that were opened outside it, which here is all of them.
#[derive(Default)]
pub struct Visible(());

impl Visible {
    pub fn child(_: &Child) -> Self {
        Self(())
    }
}

pub fn is_active() -> bool {
    false
}

pub fn run<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    Ok(work())
}

pub fn run_with<T: Send>(_: Visible, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    run(work)
}
