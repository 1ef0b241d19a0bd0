//! Reads what the driver has counted while a program ran, and says what follows from it.

use crate::output::{counted, printable};
use sorrel_protocol::watch::{self, Counter, Explanation, Mode, Tally};
use sorrel_sys::{file, memory};
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// The folder that [`watch::VARIABLE`] names. It goes when this is dropped.
pub struct Watch {
    folder: TempDir,
    tally: Tally<'static>,
}

/// The launches of one kernel on the CPU device, by the kind of code that ran.
pub type Launches = BTreeMap<Mode, u64>;

impl Watch {
    pub fn new() -> io::Result<Self> {
        let folder = TempDir::with_prefix("sorrel-")?;
        let (path, zeros) = (folder.path().join(watch::TALLY_FILE), vec![0; 8 * watch::WORDS]);
        file::require_allowed_size(zeros.len() as u64)?;
        // Real zeros take their room now. A hole that a full disk cannot fill would crash the program.
        file::private_options().write(true).create_new(true).open(&path)?.write_all(&zeros)?;
        Ok(Self { tally: Tally(memory::shared_words(&path, watch::WORDS)?), folder })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn explanations_file(&self) -> PathBuf {
        self.folder().join(watch::EXPLANATIONS_FILE)
    }

    pub fn ask_for_explanations(&self) -> io::Result<()> {
        std::fs::write(self.explanations_file(), "")
    }

    /// For each kernel and mode, the last code that began to run. That is the most specialised.
    pub fn explanations(&self) -> Vec<Explanation> {
        let lines = std::fs::read(self.explanations_file()).unwrap_or_default();
        let all =
            lines.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        let keyed = all.map(|it: Explanation| ((it.kernel.clone(), Mode::of(&it.code)), it));
        keyed.collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// By the [`watch::kept_part`] of each name.
    pub fn launches(&self) -> BTreeMap<String, Launches> {
        let mut kernels = BTreeMap::<String, Launches>::new();
        for row in self.tally.rows() {
            *kernels.entry(row.name()).or_default().entry(row.mode()).or_default() +=
                row.launches();
        }
        kernels
    }

    /// For a program that has died of `signal`: the kernels that it was in, if any.
    pub fn crash_report(&self, signal: &str, command: &str) -> Option<String> {
        let running = self.tally.rows().filter(|row| row.is_running());
        let names: Vec<_> = running.map(|row| format!("'{}'", printable(&row.name()))).collect();
        (!names.is_empty()).then(|| {
            format!(
                "the program died of {signal} while kernel {} was running.\n  \
                 To find the kernel's faulty access, run: {command}",
                names.join(" or ")
            )
        })
    }

    /// For a program that has listed devices and made no context: what it asked, and what may help.
    pub fn unused_devices_report(&self) -> Option<String> {
        let did = |counter| self.tally.get(counter) > 0;
        let requests = [
            (Counter::AskedGpu, "GPUs"),
            (Counter::AskedCpu, "CPUs"),
            (Counter::AskedAccelerator, "accelerators"),
            (Counter::AskedDefault, "the default device"),
            (Counter::AskedAll, "all devices"),
        ];
        let asked: Vec<_> = requests.into_iter().filter(|it| did(it.0)).map(|it| it.1).collect();
        if asked.is_empty() || did(Counter::Contexts) {
            return None;
        }
        let mut report = format!("the program asked for {}, and used none.", asked.join(" and "));
        let minds_type = did(Counter::AskedGpu) || did(Counter::GivenCpu) && did(Counter::ReadType);
        if minds_type && !did(Counter::GivenGpu) {
            report += "\n  It was given no GPU. If it takes only GPUs, try --as-gpu.";
        }
        if did(Counter::ReadVendor) {
            report += "\n  It read the vendor's name. If it takes only some vendors, try --vendor with one of them.";
        }
        Some(report)
    }

    /// Why no kernel has run.
    pub fn idle_reason(&self) -> String {
        let failed = self.tally.get(Counter::FailedBuilds) as usize;
        self.unused_devices_report().unwrap_or_else(|| match self.tally.get(Counter::Builds) {
            _ if self.tally.get(Counter::Contexts) == 0 => {
                "the program never asked Sorrel for a device.".into()
            }
            _ if failed > 0 => {
                format!("{} failed. SORREL_LOG=1 shows why.", counted(failed, "build"))
            }
            0 => "the program made a context, but built no kernel.".into(),
            _ => "the program built kernels, but launched none.".into(),
        })
    }
}
