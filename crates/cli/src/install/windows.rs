//! `sorrel install` and `sorrel uninstall`, through the registry.

use crate::output::printable;
use crate::tree;
use anyhow::{Context, Result};
use std::path::Path;
use windows_registry::{Key, LOCAL_MACHINE};

#[derive(clap::Args)]
pub struct Arguments {}

/// The name of each value is a driver's library. The loader opens those whose value is zero.
const VENDORS: &str = r"SOFTWARE\Khronos\OpenCL\Vendors";

fn refusal() -> String {
    format!(r"cannot change HKLM\{VENDORS}, which takes an administrator")
}

/// The values that name a copy of Sorrel's driver.
fn registered(vendors: &Key) -> Result<Vec<String>> {
    let is_ours = |name: &String| {
        Path::new(name).file_name().is_some_and(|file| file.eq_ignore_ascii_case(tree::DRIVER))
    };
    Ok(vendors.values()?.map(|value| value.0).filter(is_ours).collect())
}

pub fn install(_: &Arguments) -> Result<()> {
    let driver = tree::driver()?;
    let driver = driver.to_str().context("the driver's path is not Unicode")?;
    // The loader takes a path as users write it.
    let plain = driver.strip_prefix(r"\\?\").filter(|rest| Path::new(rest).is_absolute());
    let driver = plain.unwrap_or(driver);
    let vendors = LOCAL_MACHINE.create(VENDORS).with_context(refusal)?;
    vendors.set_u32(driver, 0).with_context(refusal)?;
    // A second copy would be a second platform.
    for other in registered(&vendors)?.iter().filter(|it| !it.eq_ignore_ascii_case(driver)) {
        vendors.remove_value(other).with_context(refusal)?;
    }
    println!("{}", printable(&format!(r"Registered {driver} in HKLM\{VENDORS}")));
    Ok(())
}

pub fn uninstall(_: &Arguments) -> Result<()> {
    let names = LOCAL_MACHINE.open(VENDORS).map_or(Ok(Vec::new()), |key| registered(&key))?;
    if names.is_empty() {
        println!(r"Sorrel is not registered in HKLM\{VENDORS}");
    }
    for name in names {
        let removal = LOCAL_MACHINE.create(VENDORS).and_then(|vendors| vendors.remove_value(&name));
        removal.with_context(refusal)?;
        println!("{}", printable(&format!(r"Removed {name} from HKLM\{VENDORS}")));
    }
    Ok(())
}
