//! Finds the driver that belongs with this program.

use anyhow::{Context, Result};
use std::path::PathBuf;

pub const DRIVER: &str = if cfg!(windows) { "sorrel.dll" } else { "libsorrel.so" };

/// The driver, in an installed tree or beside this program in Cargo's target folder.
pub fn driver() -> Result<PathBuf> {
    let own = std::env::current_exe().context("cannot tell where Sorrel is installed")?;
    let places = [own.with_file_name(DRIVER), own.with_file_name("../lib").join(DRIVER)];
    places.iter().find_map(|place| place.canonicalize().ok()).with_context(|| {
        format!("the driver is at neither {} nor {}", places[0].display(), places[1].display())
    })
}
