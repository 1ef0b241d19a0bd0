//! The profile: one line of JSON per build, kernel and transfer, in the file that `SORREL_PROFILE`
//! names.

use crate::LogicalDevice;
use serde::Serialize;
use sorrel_sys::clock::now;
use sorrel_sys::file::LogFile;
use sorrel_sys::sync::LazyLock;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

static FILE: LazyLock<Option<LogFile>> = LazyLock::new(|| {
    let path = sorrel_sys::environment::path("SORREL_PROFILE")?;
    let complain = |error: &_| {
        sorrel_sys::log(format_args!("SORREL_PROFILE={path:?} is ignored: {error}"));
    };
    LogFile::open(&path).inspect_err(complain).ok()
});

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Activity<'a> {
    Build {
        name: &'a str,
        ok: bool,
        options: &'a str,
    },
    Kernel {
        name: &'a str,
        global: [u64; 3],
        local: Option<[u64; 3]>,
    },
    #[serde(rename = "kernel")]
    Replay {
        name: &'a str,
    },
    Transfer {
        name: &'a str,
        bytes: u64,
    },
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    activity: Activity<'a>,
    device: &'a str,
    /// Whether the device is the host's own cores.
    on_host: bool,
    pid: u32,
    queue: u64,
    start_ns: u64,
    end_ns: u64,
}

/// A number for a new queue, from 1 on, if a profile is being written.
pub(crate) fn next_queue() -> Option<u64> {
    static QUEUES: AtomicU64 = AtomicU64::new(1);
    FILE.as_ref().map(|_| QUEUES.fetch_add(1, Ordering::Relaxed))
}

/// The time, if a profile is being written.
pub(crate) fn clock() -> Option<u64> {
    FILE.as_ref().map(|_| now())
}

pub(crate) fn record(activity: Activity<'_>, device: &LogicalDevice, queue: u64, time: Range<u64>) {
    let on_host = device.properties().uses_host_cores;
    let (device, pid) = (&device.properties().name, std::process::id());
    let line =
        Line { activity, device, on_host, pid, queue, start_ns: time.start, end_ns: time.end };
    if let (Some(file), Ok(mut text)) = (FILE.as_ref(), serde_json::to_vec(&line)) {
        text.push(b'\n');
        // A full disk is no reason to fail the command.
        let _ = file.append(&text);
    }
}
