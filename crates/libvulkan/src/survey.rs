//! Lists the adapters of every installed driver, each of which is probed in a process of its own.
//!
//! A probe takes a tenth of a second or more, so its report is kept in the cache. It holds until
//! the machine restarts, or a library, a device node or a driver's variable changes.

use crate::probe::{FLAG, Report};
use crate::{Adapter, Cause, Refusal, Route};
use ash::vk;
use serde::Serialize;
use sorrel_protocol::wire;
use sorrel_sys::child::Child;
use sorrel_sys::{graphics, log};
use sorrel_toolchain::{CompilerNotFound, compiler_path, saved};
use std::ffi::OsString;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant, SystemTime};

/// Waking a sleeping card takes a few seconds. A driver that takes this long has hung.
const PATIENCE: Duration = Duration::from_secs(30);

/// The starts of the variables that the loader and the drivers read.
const VARIABLES: [&str; 13] = [
    "VK_",
    "LD_",
    "XDG_CONFIG",
    "XDG_DATA",
    "MESA_",
    "RADV_",
    "AMD",
    "ANV_",
    "INTEL_",
    "LP_",
    "DRI_",
    "NV",
    "__NV",
];

#[derive(Debug, Default)]
pub struct Survey {
    /// One for each GPU, the most powerful kind first.
    pub adapters: Vec<Adapter>,
    pub refusals: Vec<Refusal>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    Cached,
    /// Every driver is probed again, and the cache is left alone.
    Fresh,
}

type Stamp = Option<(u64, SystemTime)>;

fn stamp(file: &Path) -> Stamp {
    let status = file.metadata().ok()?;
    Some((status.len(), status.modified().ok()?))
}

fn stamps(report: &Report) -> Vec<Stamp> {
    report.libraries.iter().map(|library| stamp(library)).collect()
}

/// All that a report depends on, but for its driver.
fn surroundings() -> impl Serialize {
    let is_read = |(name, _): &(OsString, OsString)| {
        VARIABLES.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
    };
    let mut variables: Vec<_> = std::env::vars_os().filter(is_read).collect();
    variables.sort();
    let nodes = graphics::device_nodes().into_iter().map(|node| (node.path, node.is_usable));
    (graphics::boot_id(), nodes.collect::<Vec<_>>(), variables)
}

/// The system's folders of manifests are looked for under `root`.
pub fn survey(root: &Path, freshness: Freshness) -> Survey {
    let (manifests, surroundings) = (manifests(root), surroundings());
    let key = |manifest: &Path| {
        ("vulkan probe", manifest.as_os_str().to_owned(), stamp(manifest), &surroundings)
    };
    let cached = |manifest: &Path| {
        let (report, then): (Report, Vec<Stamp>) = saved::load(&key(manifest))?;
        (freshness == Freshness::Cached && stamps(&report) == then).then_some(report)
    };
    // The probes all start before the first is waited for.
    let started: Vec<_> = manifests.iter().map(|it| cached(it).ok_or_else(|| start(it))).collect();
    let mut all = Survey::default();
    for (manifest, known) in manifests.iter().zip(started) {
        let report = known.unwrap_or_else(|child| {
            let report = child.and_then(read_report).unwrap_or_else(|why| {
                let (subject, cause) =
                    (manifest.display().to_string(), Cause::Crashed(why.to_string()));
                let refusals = vec![Refusal { subject, vendor_id: None, cause }];
                Report { refusals, ..Report::default() }
            });
            let lasts = report.refusals.iter().all(|refusal| is_lasting(&refusal.cause));
            if lasts && freshness == Freshness::Cached {
                saved::store(&key(manifest), &(&report, stamps(&report)));
            }
            report
        });
        all.adapters.extend(report.adapters);
        all.refusals.extend(report.refusals);
    }
    all.settle();
    all
}

/// Whether the cause can go away only with something that the cache watches.
fn is_lasting(cause: &Cause) -> bool {
    !matches!(cause, Cause::NoLoader(_) | Cause::Crashed(_) | Cause::Failed { .. })
}

impl Survey {
    fn settle(&mut self) {
        if self.refusals.iter().any(|refusal| matches!(refusal.cause, Cause::Crashed(_))) {
            let exposed = self.adapters.extract_if(.., |adapter| adapter.route == Route::WithAll);
            self.refusals.extend(exposed.map(|adapter| Refusal {
                subject: adapter.name,
                vendor_id: Some(adapter.vendor_id),
                cause: Cause::BesideCrash,
            }));
        }
        // Of AMD's two drivers, the tests compile for RADV.
        let is_radv = |adapter: &Adapter| adapter.driver_id == vk::DriverId::MESA_RADV.as_raw();
        self.adapters.sort_by_key(|adapter| (adapter.kind, !is_radv(adapter)));
        let mut seen = Vec::new();
        self.adapters.retain(|adapter| {
            let card = adapter.pci_address.ok_or(adapter.uuid);
            let is_new = !seen.contains(&card);
            seen.push(card);
            is_new
        });
    }
}

/// The manifests that the loader would read.
fn manifests(root: &Path) -> Vec<PathBuf> {
    let listed = |name| {
        let list = std::env::var_os(name).filter(|list| !list.is_empty())?;
        Some(std::env::split_paths(&list).collect::<Vec<_>>())
    };
    let places = listed("VK_DRIVER_FILES").or_else(|| listed("VK_ICD_FILENAMES"));
    let places = places.unwrap_or_else(|| {
        let under_root = |folder: PathBuf| root.join(folder.strip_prefix("/").unwrap_or(&folder));
        let folders = graphics::manifest_folders().into_iter().map(under_root);
        listed("VK_ADD_DRIVER_FILES").into_iter().flatten().chain(folders).collect()
    });
    let files = places.into_iter().flat_map(|place| match place.read_dir() {
        Ok(folder) => {
            let mut files: Vec<_> = folder.flatten().map(|file| file.path()).collect();
            files.sort();
            files
        }
        Err(_) => vec![place],
    });
    files.filter(|file| file.extension().is_some_and(|it| it == "json") && file.is_file()).collect()
}

/// Why a probe gave no report.
#[derive(Debug, thiserror::Error)]
enum ProbeError {
    #[error(transparent)]
    NoProgram(#[from] CompilerNotFound),
    #[error("the probe did not start: {0}")]
    NotStarted(io::Error),
    #[error("the probe ended with {status}{}", after_printing(.printed))]
    Ended { status: ExitStatus, printed: String },
    #[error("{error}{}", after_printing(.printed))]
    NoAnswer { error: io::Error, printed: String },
}

fn after_printing(printed: &str) -> String {
    if printed.is_empty() { String::new() } else { format!(", after it printed: {printed}") }
}

fn start(manifest: &Path) -> Result<Child, ProbeError> {
    log(format_args!("probing the Vulkan driver of {}", manifest.display()));
    let mut command = Command::new(compiler_path()?);
    command.arg(FLAG).arg(manifest);
    command.env("VK_DRIVER_FILES", manifest).env("VK_ICD_FILENAMES", manifest);
    // The probe must see the driver as the application will.
    command.envs(std::env::var_os("LD_PRELOAD").map(|libraries| ("LD_PRELOAD", libraries)));
    Child::start(command).map_err(ProbeError::NotStarted)
}

fn read_report(mut child: Child) -> Result<Report, ProbeError> {
    let mut socket = Socket { child: &child, deadline: Instant::now() + PATIENCE };
    let error = match wire::receive::<Report>(&mut socket) {
        Ok(mut report) => {
            let route = wire::receive(&mut socket).unwrap_or(Route::WithAll);
            report.adapters.iter_mut().for_each(|adapter| adapter.route.clone_from(&route));
            return Ok(report);
        }
        Err(error) => error,
    };
    let has_hung_up = child.has_hung_up();
    let status = child.end().filter(|_| has_hung_up);
    let printed = String::from_utf8_lossy(&child.take_printed()).trim().to_owned();
    Err(match status {
        Some(status) => ProbeError::Ended { status, printed },
        None => ProbeError::NoAnswer { error, printed },
    })
}

struct Socket<'a> {
    child: &'a Child,
    deadline: Instant,
}

impl Read for Socket<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        while let Some(left) = self.deadline.checked_duration_since(Instant::now()) {
            match self.child.receive(bytes, left) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result,
            }
        }
        Err(io::Error::other(format!("it gave no answer in {} s", PATIENCE.as_secs())))
    }
}
