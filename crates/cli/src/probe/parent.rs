//! Starts a probe, and makes sense of how it ends.

use super::{Cause, Event, Failure, Outcome, Request, Step};
use crate::registry::Driver;
use anyhow::{Context, Result};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// Libraries that a crash passes through, but that are not to blame for it.
const BYSTANDERS: [&str; 6] =
    ["libc.so", "libpthread", "libstdc++", "libgcc_s", "ld-linux", "linux-vdso"];
const PROCESS_NAME: &str = "sorrel-probe";
const OUTPUT_LINES: usize = 6;

pub struct Prober {
    timeout: Duration,
    /// Holds the drivers' caches, so that nothing is left on the machine.
    scratch: TempDir,
}

impl Prober {
    pub fn new(timeout: Duration) -> Result<Self> {
        Ok(Self {
            timeout,
            scratch: tempfile::tempdir().context("cannot make a temporary folder")?,
        })
    }

    /// Runs a request in a process whose loader sees only `drivers`.
    pub fn run(&self, drivers: &[&Driver], request: &Request) -> Result<Outcome> {
        let vendors = tempfile::tempdir_in(&self.scratch)?;
        for (index, driver) in drivers.iter().enumerate() {
            let line = [driver.library.as_encoded_bytes(), b"\n"].concat();
            fs::write(vendors.path().join(format!("{index:03}.icd")), line)?;
        }
        let (socket, theirs) = UnixStream::pair()?;
        (&socket).write_all((serde_json::to_string(request)? + "\n").as_bytes())?;
        let mut printed = tempfile::tempfile_in(&self.scratch)?;
        let mut child = Command::new(std::env::current_exe()?)
            .arg0(PROCESS_NAME)
            .arg("probe")
            .args(request.traced.then_some("--traced"))
            .env("OCL_ICD_VENDORS", vendors.path().join(""))
            .env_remove("OCL_ICD_FILENAMES")
            .envs(
                sorrel_client::CACHE_VARIABLES
                    .map(|name| (name, self.scratch.path().join("cache"))),
            )
            .stdin(OwnedFd::from(theirs))
            .stdout(printed.try_clone()?)
            .stderr(printed.try_clone()?)
            .process_group(0)
            .spawn()
            .context("cannot start a child process")?;

        let mut transcript = Transcript::default();
        let status = self.listen(&socket, &mut child, &mut transcript)?;
        // The group also holds whatever the driver started.
        let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
        let cause = match status {
            Some(status) if status.success() && transcript.step == Some(Step::Exit) => None,
            Some(status) => Some(transcript.cause(status)),
            None => Some(Cause::Hang { seconds: self.timeout.as_secs_f64() }),
        };
        if let Some(cause) = cause {
            transcript.fail(cause, last_lines(&mut printed)?);
        }
        Ok(transcript.outcome)
    }

    /// Reads events until the child ends. Gives `None` if it is silent for too long.
    fn listen(
        &self,
        socket: &UnixStream,
        child: &mut Child,
        transcript: &mut Transcript,
    ) -> Result<Option<ExitStatus>> {
        // The end of the socket tells nothing: a process that the driver started may hold it open.
        const POLL_PERIOD: Duration = Duration::from_millis(5);
        socket.set_read_timeout(Some(POLL_PERIOD))?;
        let (mut reader, mut line, mut heard) =
            (BufReader::new(socket), Vec::new(), Instant::now());
        let mut status = None;
        loop {
            match reader.read_until(b'\n', &mut line) {
                Ok(1..) => {
                    transcript.hear(&std::mem::take(&mut line));
                    heard = Instant::now();
                    continue;
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                _ => std::thread::sleep(POLL_PERIOD),
            }
            if status.is_some() || heard.elapsed() > self.timeout {
                return Ok(status);
            }
            status = child.try_wait()?;
        }
    }
}

#[derive(Default)]
struct Transcript {
    outcome: Outcome,
    task: Option<super::Task>,
    step: Option<Step>,
    call: Option<String>,
    /// The library of each frame of a crash, innermost first.
    frames: Vec<String>,
}

impl Transcript {
    fn hear(&mut self, line: &[u8]) {
        match serde_json::from_slice(line) {
            Ok(Event::Begin(task, step)) => {
                (self.task, self.step, self.call) = (task, Some(step), None)
            }
            Ok(Event::Call(call)) => self.call = Some(call),
            Ok(Event::Failed(lines)) => self.fail(Cause::Error(lines), Vec::new()),
            Ok(Event::Listed { platforms, libraries }) => {
                (self.outcome.platforms, self.outcome.libraries) = (platforms, libraries);
            }
            Ok(Event::NotTraced) => (self.outcome.not_traced, self.step) = (true, Some(Step::Exit)),
            // The C library writes a frame as `FILE(SYMBOL+OFFSET)[ADDRESS]`.
            Err(_) => self.frames.extend(
                String::from_utf8_lossy(line).rsplit_once('(').map(|(file, _)| file.into()),
            ),
        }
    }

    fn cause(&self, status: ExitStatus) -> Cause {
        let Some(signal) = status.signal() else {
            return Cause::Exit(status.code().unwrap_or_default());
        };
        let name =
            Signal::try_from(signal).map_or_else(|_| format!("signal {signal}"), |s| s.to_string());
        let to_blame = |frame: &&String| {
            let file = Path::new(frame).file_name().unwrap_or_default().to_string_lossy();
            file != PROCESS_NAME && !BYSTANDERS.iter().any(|prefix| file.starts_with(prefix))
        };
        Cause::Signal { name, library: self.frames.iter().find(to_blame).cloned() }
    }

    fn fail(&mut self, cause: Cause, output: Vec<String>) {
        let (task, step, call) = (self.task, self.step.unwrap_or(Step::Load), self.call.clone());
        self.outcome.failures.push(Failure { task, step, cause, call, output });
    }
}

fn last_lines(file: &mut File) -> Result<Vec<String>> {
    const TAIL: u64 = 2000;
    file.seek(std::io::SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL)))?;
    let mut bytes = Vec::new();
    file.take(TAIL).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let mut lines: Vec<_> =
        text.lines().filter(|line| !line.trim().is_empty()).map(String::from).collect();
    Ok(lines.split_off(lines.len().saturating_sub(OUTPUT_LINES)))
}
