//! Explains why a driver's library cannot be loaded.

use super::examination::switch_off;
use super::finding::{Finding, quoted};
use crate::probe::{Failure, Outcome, Prober, Request};
use crate::registry::{Driver, file_name};
use anyhow::Result;
use std::io::Read;
use std::path::{Path, PathBuf};

const LIBSTDCXX: &str = "libstdc++.so.6";

/// `failure` holds the message of `dlopen`.
pub fn explain(driver: &Driver, failure: &Failure) -> Finding {
    let (name, library, message) =
        (&driver.name, driver.library.to_string_lossy(), failure.to_string());
    let fault = |kind, title: &str, advice: &str| {
        Finding::fault(kind, format!("{name} {title}"), vec![message.clone()], advice)
    };
    let not_found = message.split_once(": cannot open shared object file");

    if driver.unreadable.is_some() {
        let advice = "An .icd file holds one line, the driver's library, and every user must be able to read it.";
        fault("bad-icd", "names no library", advice)
    } else if let Some(stray) = stray_characters(&library) {
        let advice = "The loader takes the first line as it stands. Save the file as plain text with Unix line endings.";
        fault("bad-icd", &format!("has {stray}"), advice)
    } else if let Some(architecture) = foreign_architecture(driver.library.as_ref(), &message) {
        let own = OWN_MACHINE.1;
        let advice = &format!(
            "Only programs of that architecture can use it. Install the driver's {own} build."
        );
        let mut finding =
            fault("wrong-architecture", "names a library for another architecture", advice);
        finding.evidence = vec![format!("{library} is for {architecture}")];
        finding
    } else if not_found
        .is_some_and(|(file, reason)| file == library && reason.contains("ermission"))
    {
        fault(
            "missing-library",
            "names a library that you may not read",
            "Make the library and its folders readable.",
        )
    } else if not_found.is_some_and(|(file, _)| file == library) {
        let advice = "The driver was moved or removed. Install it again, or switch it off.";
        fault("missing-library", "names a library that is not there", advice)
            .with_command(switch_off(driver))
    } else if let Some((dependency, _)) = not_found {
        let advice = "Install the package that has it, or add its folder to LD_LIBRARY_PATH.";
        fault("missing-dependency", &format!("needs {dependency}, which is not found"), advice)
    } else if let Some((old, _)) = message.split_once(": version `") {
        let old = file_name(old.as_ref());
        let newer = copy_near(driver.library.as_ref(), &old)
            .filter(|copy| !message.starts_with(&*copy.to_string_lossy()));
        let advice = match newer {
            Some(_) => {
                "An older copy is found first. Load the copy that came with the driver before it."
            }
            None => "Update that library, or install a build of the driver that suits this system.",
        };
        fault("symbol-version", &format!("needs a newer {old}"), advice)
            .with_command(newer.map(|copy| preload(&copy)))
    } else {
        let advice = "The library is damaged, or is not an OpenCL driver. Install the driver again, or switch it off.";
        fault("bad-library", "names a library that cannot be used", advice)
            .with_command(switch_off(driver))
    }
}

fn stray_characters(line: &str) -> Option<&'static str> {
    if line.starts_with(['\u{feff}', '\u{fffd}']) {
        Some("a byte-order mark before the library's name")
    } else if line.ends_with('\r') {
        Some("a Windows line ending after the library's name")
    } else {
        (line.trim() != line).then_some("white space around the library's name")
    }
}

/// The number that ELF has for this program's architecture, and its name.
const OWN_MACHINE: (u16, &str) = match cfg!(target_arch = "aarch64") {
    true => (libc::EM_AARCH64, "AArch64"),
    false => (libc::EM_X86_64, "x86-64"),
};

/// `dlopen` says of another processor's library only that it is not there, so this reads its header.
fn foreign_architecture(library: &Path, message: &str) -> Option<String> {
    if message.contains("wrong ELF class") {
        return Some("32-bit programs".into());
    }
    let mut header = [0; 20];
    std::fs::File::open(library).ok()?.read_exact(&mut header).ok()?;
    let name = match u16::from_le_bytes([header[18], header[19]]) {
        _ if !header.starts_with(b"\x7fELF") => return None,
        machine if machine == OWN_MACHINE.0 => return None,
        libc::EM_X86_64 => "x86-64",
        libc::EM_AARCH64 => "AArch64",
        libc::EM_PPC64 => "POWER",
        libc::EM_RISCV => "RISC-V",
        other => return Some(format!("ELF machine {other}")),
    };
    Some(name.into())
}

/// A library in the driver's folder or the one above, where vendors ship their own copies.
fn copy_near(driver: &Path, name: &str) -> Option<PathBuf> {
    driver
        .ancestors()
        .skip(1)
        .take(2)
        .map(|folder| folder.join(name))
        .find(|copy| copy.is_absolute() && copy.exists())
}

fn preload(library: &Path) -> String {
    format!("export LD_PRELOAD={}", quoted(&library.to_string_lossy()))
}

/// A process has one libstdc++. A C++ program has loaded the system's before it loads any driver,
/// so a driver that ships a newer one works in C programs and silently vanishes from C++ ones.
pub fn under_system_libstdcxx(
    prober: &Prober,
    driver: &Driver,
    listing: &Outcome,
) -> Result<Option<Finding>> {
    let Some(own) =
        listing.libraries.iter().find(|path| file_name(path.as_ref()).starts_with(LIBSTDCXX))
    else {
        return Ok(None);
    };
    let request = Request {
        preload: Some(LIBSTDCXX.into()),
        library: Some(driver.library.clone()),
        ..Request::default()
    };
    let outcome = prober.run(&[driver], &request)?;
    let mut evidence = match outcome.failures.first() {
        Some(failure) => failure.evidence(),
        None if outcome.platforms.is_empty() => {
            vec![format!("it lists no platform once the system's {LIBSTDCXX} is loaded")]
        }
        None => return Ok(None),
    };
    evidence.push(format!("it works with {own}"));
    let title = format!("{} vanishes from programs that use the system's libstdc++", driver.name);
    let advice = "C++ programs, and Python with pyopencl, load the system's older libstdc++ first. The driver then \
                  cannot load, and the loader passes over it in silence. Load the newer copy first.";
    Ok(Some(
        Finding::fault("old-libstdc++", title, evidence, advice)
            .with_command(preload(own.as_ref())),
    ))
}
