//! The parent's end of a [worker](crate::worker).

use crate::Settings;
use crate::overheads::Overhead;
use crate::results::Identity;
use crate::worker::{Failure, Request};
use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sorrel_client::CACHE_VARIABLES;
use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// The longest wait for a driver to fall idle.
const IDLE_LIMIT: Duration = Duration::from_secs(3);

pub struct Driver {
    pub name: String,
    pub identity: Identity,
    /// `None` after a crash, until the next request.
    process: Option<Process>,
    invocation: Invocation,
}

/// How to start the driver's worker process.
struct Invocation {
    /// Holds the `.icd` file where the user gave none, and a cache that starts empty.
    folder: TempDir,
    vendors: PathBuf,
    environment: Vec<(String, String)>,
    settings: Settings,
    timeout: Duration,
}

struct Process {
    child: Child,
    socket: BufReader<UnixStream>,
}

impl Driver {
    pub fn start(
        name: &str,
        path: &Path,
        environment: Vec<(String, String)>,
        settings: Settings,
        timeout: Duration,
    ) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let vendors = vendors_folder(path, folder.path())?;
        let invocation = Invocation { folder, vendors, environment, settings, timeout };
        let (process, identity) = invocation.spawn(invocation.folder.path())?;
        Ok(Self { name: name.into(), identity, process: Some(process), invocation })
    }

    /// Sends a request, and then waits until the driver leaves the cores to the next one.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => self.invocation.spawn(self.invocation.folder.path())?.0,
        };
        let answer = process.ask(request)?;
        process.wait_until_idle();
        self.process = Some(process);
        Ok(answer?)
    }

    /// The seconds from starting a new process until it has a kernel's result.
    pub fn time_start(&self, overhead: Overhead) -> Result<f64> {
        let empty = tempfile::tempdir()?;
        let cache = if overhead == Overhead::ColdStart { &empty } else { &self.invocation.folder };
        let started = Instant::now();
        let (mut process, _) = self.invocation.spawn(cache.path())?;
        process.ask::<f64>(&Request::Overhead(overhead))??;
        let seconds = started.elapsed().as_secs_f64();
        process.wait_until_idle();
        Ok(seconds)
    }
}

/// A folder of `.icd` files that selects the driver at `path`.
fn vendors_folder(path: &Path, scratch: &Path) -> Result<PathBuf> {
    if path.is_dir() {
        let in_prefix = path.join("etc/OpenCL/vendors");
        return Ok(fs::canonicalize(if in_prefix.is_dir() { &in_prefix } else { path })?);
    }
    let missing = || format!("cannot read {}", path.display());
    let library = if path.extension().is_some_and(|extension| extension == "icd") {
        fs::read(path).with_context(missing)?
    } else if path.components().count() == 1 && !path.exists() {
        path.as_os_str().as_bytes().into()
    } else {
        fs::canonicalize(path).with_context(missing)?.as_os_str().as_bytes().into()
    };
    fs::write(scratch.join("driver.icd"), library)?;
    Ok(scratch.into())
}

impl Invocation {
    fn spawn(&self, cache: &Path) -> Result<(Process, Identity)> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(self.timeout))?;
        let child = Command::new(std::env::current_exe()?)
            .arg("--worker")
            // The loader that ships with CUDA needs the trailing slash.
            .env("OCL_ICD_VENDORS", self.vendors.join(""))
            .env_remove("OCL_ICD_FILENAMES")
            .envs(CACHE_VARIABLES.map(|variable| (variable, cache.join("cache"))))
            .envs(self.environment.iter().cloned())
            .stdin(OwnedFd::from(theirs))
            .spawn()?;
        let mut process = Process { child, socket: BufReader::new(ours) };
        let identity = process.ask(&self.settings)??;
        Ok((process, identity))
    }
}

impl Process {
    /// The outer error means that the process is lost.
    fn ask<T: DeserializeOwned>(&mut self, message: &impl Serialize) -> Result<Result<T, Failure>> {
        let (message, mut line) = (serde_json::to_string(message)? + "\n", String::new());
        let sent = self.socket.get_mut().write_all(message.as_bytes());
        match sent.and_then(|()| self.socket.read_line(&mut line)) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => bail!("it ran past --timeout"),
            Ok(0) | Err(_) => bail!("its process ended ({})", self.child.wait()?),
            Ok(_) => Ok(serde_json::from_str(&line)?),
        }
    }

    /// Waits for spinning threads to sleep, and for background compilation to end.
    fn wait_until_idle(&self) {
        let (started, mut idle_looks) = (Instant::now(), 0);
        while idle_looks < 2 && started.elapsed() < IDLE_LIMIT {
            std::thread::sleep(Duration::from_micros(300));
            idle_looks = if is_busy(&self.child.id().to_string()) { 0 } else { idle_looks + 1 };
        }
    }
}

/// Whether any thread of a process, or of its descendants, is running or waiting for the disk.
fn is_busy(process: &str) -> bool {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    threads.into_iter().any(|thread| {
        let read = |name| fs::read_to_string(thread.path().join(name)).unwrap_or_default();
        read("stat").rsplit_once(") ").is_some_and(|(_, state)| state.starts_with(['R', 'D']))
            || read("children").split_whitespace().any(is_busy)
    })
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
