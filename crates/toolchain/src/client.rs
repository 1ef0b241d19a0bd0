//! Runs one job in a compiler process, within the limits.

use crate::installation::{CompilerNotFound, compiler_path};
use crate::limits::Limits;
use crate::tuning::{KEPT_MEBIBYTES, LONGEST_COUNTED_WAIT, WALL_TIME_FACTOR, WATCH_INTERVAL};
use sorrel_protocol::job::Output;
use sorrel_protocol::wire;
use sorrel_sys::child::{Child, Meter, address_space_limit};
use sorrel_sys::{log, thread};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("the build took more than {} s, the limit that SORREL_BUILD_TIMEOUT sets", .0.as_secs_f64())]
    Time(Duration),
    #[error("{}: the compiler was stuck for {WALL_TIME_FACTOR} times as long", Self::Time(*.0))]
    Stuck(Duration),
    #[error("the build needed more than {0} MiB, the limit that SORREL_BUILD_MEMORY sets")]
    Memory(u64),
    #[error("the compiler could not be started: {0}")]
    Missing(CompilerNotFound),
    #[error("the compiler could not be started: {}: {}", .0.display(), .1)]
    Start(&'static Path, io::Error),
    #[error("the system granted no thread for the build: {0}")]
    NoThread(io::Error),
    #[error("the job could not be encoded: {0}")]
    Encoding(io::Error),
    #[error("the application closed the socket to the compiler")]
    Disconnected,
    #[error("the compiler stopped before it finished ({ending}){last_words}")]
    Crash { ending: String, last_words: String, took_job: bool },
}

pub fn start() -> Result<Child, Failure> {
    let path = compiler_path().map_err(Failure::Missing)?;
    log(format_args!("starting {}", path.display()));
    let mut command = Command::new(path);
    // We cache what NVIDIA's driver compiles, so it need not.
    command.env("CUDA_CACHE_DISABLE", "1");
    Child::start(command).map_err(|error| Failure::Start(path, error))
}

/// Sends a framed job and waits for its output. A compiler that is not fit for another is ended.
pub fn ask(compiler: &mut Child, request: &[u8], limits: Limits) -> Result<Output, Failure> {
    let mut watch = Watch::new(compiler, limits);
    let answer = watch.write_all(request).and_then(|()| wire::receive(&mut watch));
    let (passed, mebibytes) = (watch.passed.take(), watch.mebibytes());
    drop(watch);
    match (answer, passed) {
        (Ok(output), _) => {
            let printed = printed(compiler);
            if !printed.is_empty() {
                log(format_args!("the compiler printed:{printed}"));
            }
            if mebibytes > KEPT_MEBIBYTES {
                compiler.end();
            }
            Ok(output)
        }
        (Err(_), Some(limit)) => {
            compiler.end();
            Err(limit)
        }
        (Err(error), None) => Err(crash(compiler, &error)),
    }
}

fn crash(compiler: &mut Child, error: &io::Error) -> Failure {
    let hung_up = compiler.has_hung_up();
    let mut ending = match compiler.end() {
        _ if error.kind() == ErrorKind::NotConnected => return Failure::Disconnected,
        Some(status) if hung_up => status.to_string(),
        _ => error.to_string(),
    };
    if let Some(bytes) = address_space_limit() {
        ending += &format!(", under a limit of {} MiB on its address space", bytes >> 20);
    }
    // A socket that is closed with a request still in it is reset.
    let took_job = !matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
    Failure::Crash { ending, last_words: printed(compiler), took_job }
}

/// What the compiler has printed since the previous call, on lines of its own.
fn printed(compiler: &mut Child) -> String {
    match String::from_utf8_lossy(&compiler.take_printed()).trim_end() {
        "" => String::new(),
        text => format!("\n{text}"),
    }
}

/// The socket to a compiler, which checks the limits whenever it has to wait.
struct Watch<'a> {
    compiler: &'a Child,
    meter: Meter,
    limits: Limits,
    /// The processor time that the compiler's earlier jobs took.
    earlier_time: Duration,
    /// The time of this job, less any for which this process was suspended.
    wall_time: Duration,
    last_check: Instant,
    passed: Option<Failure>,
}

impl<'a> Watch<'a> {
    fn new(compiler: &'a Child, limits: Limits) -> Self {
        let meter = compiler.meter();
        let earlier_time = meter.processor_time().unwrap_or_default();
        let (wall_time, last_check) = (Duration::ZERO, Instant::now());
        Self { compiler, meter, limits, earlier_time, wall_time, last_check, passed: None }
    }

    fn mebibytes(&self) -> u64 {
        self.meter.memory_bytes().unwrap_or(0) >> 20
    }

    fn passed_limit(&mut self) -> Option<Failure> {
        let Limits { time, mebibytes } = self.limits;
        let waited = std::mem::replace(&mut self.last_check, Instant::now()).elapsed();
        self.wall_time += waited.min(LONGEST_COUNTED_WAIT);
        let used = self.meter.processor_time().map(|all| all.saturating_sub(self.earlier_time));
        if used.is_some_and(|used| used > time) {
            Some(Failure::Time(time))
        } else if self.wall_time > time.saturating_mul(WALL_TIME_FACTOR) {
            Some(Failure::Stuck(time))
        } else {
            (self.mebibytes() > mebibytes).then_some(Failure::Memory(mebibytes))
        }
    }

    fn repeat(&mut self, mut call: impl FnMut(&Child) -> io::Result<usize>) -> io::Result<usize> {
        while self.passed.is_none() {
            match call(self.compiler) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result,
            }
            thread::accept_signals_if_alone();
            self.passed = self.passed_limit();
        }
        Err(ErrorKind::TimedOut.into())
    }
}

impl Read for Watch<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.repeat(|compiler| compiler.receive(bytes, WATCH_INTERVAL))
    }
}

impl Write for Watch<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.repeat(|compiler| compiler.send(bytes, WATCH_INTERVAL))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
