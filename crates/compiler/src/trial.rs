//! Temporary switches, with which one run compares what each fact about a launch is worth.

use crate::llvm::Module;
use sorrel_protocol::job::{Goal, Job};
use std::io::Write;
use std::sync::Mutex;

pub fn has(letter: char) -> bool {
    std::env::var("SORREL_TRIAL").is_ok_and(|it| it.contains(letter))
}

/// The job without the facts that the switch names.
pub fn weaken(job: &Job) -> Job {
    let mut job = job.clone();
    if let Goal::Specialised(facts) = &mut job.goal {
        facts.local_size = facts.local_size.filter(|_| !has('L'));
        facts.global_size = facts.global_size.filter(|_| !has('G'));
        facts.zero_offset &= !has('Z');
        facts.disjoint_buffers &= !has('D');
        facts.scalars.retain(|_| !has('S'));
    }
    job
}

static BITCODE: Mutex<(Vec<u8>, u64)> = Mutex::new((Vec::new(), 0));

fn folder() -> Option<std::path::PathBuf> {
    std::env::var_os("SORREL_TRIAL_DUMP").map(Into::into)
}

fn microseconds() -> u64 {
    let text = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    text.split(' ').next().and_then(|it| it.parse().ok()).unwrap_or(0) / 1000
}

pub fn dump(module: Module) {
    if folder().is_some() {
        *BITCODE.lock().expect("nothing panics") = (module.bitcode(), microseconds());
    }
}

/// Logs a job's processor time, before and in code generation.
pub struct Timer(String, u64);

impl Timer {
    pub fn start(job: &Job) -> Option<Self> {
        folder()?;
        let name = match &job.goal {
            Goal::Bundle(bundle) => format!("bundle-{}", bundle.kernels[0]),
            Goal::Specialised(facts) => format!("special-{}", facts.kernel),
            _ => "whole".into(),
        };
        Some(Self(name, microseconds()))
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        let (Some(folder), end) = (folder(), microseconds()) else { return };
        let (bitcode, middle) = std::mem::take(&mut *BITCODE.lock().expect("nothing panics"));
        let (name, middle) = (format!("{}-{}", self.0, self.1), middle.max(self.1));
        let _ = std::fs::write(folder.join(format!("{name}.bc")), bitcode);
        let log = std::fs::File::options().append(true).create(true).open(folder.join("log"));
        let line = format!("{name} {} {}\n", (middle - self.1) / 1000, (end - middle) / 1000);
        let _ = log.and_then(|mut it| it.write_all(line.as_bytes()));
    }
}
