//! Runs jobs in compiler processes, which are started on demand and kept.

use crate::compiler_path;
use crate::limits::Limits;
use sorrel_protocol::job::{Job, Output};
use sorrel_protocol::wire;
use sorrel_sys::log;
use sorrel_sys::process::{PerProcess, lock};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// How often the limits are checked, in milliseconds.
const WATCH_INTERVAL: i32 = 10;
/// A compiler that holds more than this after a job is not kept. NVIDIA's driver alone takes half.
const KEPT_MEBIBYTES: u64 = 512;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("the build took more than {} s, the limit that SORREL_BUILD_TIMEOUT sets", .0.as_secs_f64())]
    Time(Duration),
    #[error("the build needed more than {0} MiB, the limit that SORREL_BUILD_MEMORY sets")]
    Memory(u64),
    #[error("the compiler could not be started: {0}")]
    Start(String),
    #[error("the compiler stopped before it finished ({ending}){last_words}")]
    Crash { ending: String, last_words: String, took_job: bool },
}

struct Pool {
    state: Mutex<PoolState>,
    vacancy: Condvar,
}

#[derive(Default)]
struct PoolState {
    idle: Vec<Compiler>,
    busy: usize,
}

fn pool() -> &'static Pool {
    static POOL: PerProcess<Pool> = PerProcess::new();
    POOL.get(|| Pool { state: Mutex::default(), vacancy: Condvar::new() })
}

/// Ends the compilers that have nothing to do. The next build starts a new one.
pub fn release_compilers() {
    let idle = std::mem::take(&mut lock(&pool().state).idle);
    idle.into_iter().filter_map(Compiler::still_ours).for_each(drop);
}

pub fn run(job: &Job, limits: Limits) -> Result<Output, Failure> {
    let request = wire::frame(job).map_err(|error| Failure::Start(error.to_string()))?;
    let pool = pool();
    let kept = {
        // More compilers than cores would only cost memory. The two spare ones keep a quick build
        // from queueing behind slow ones.
        let full = |state: &mut PoolState| {
            state.busy > 2
                && state.busy >= 2 + std::thread::available_parallelism().map_or(1, usize::from)
        };
        let waited = pool.vacancy.wait_while(lock(&pool.state), full);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        state.busy += 1;
        state.idle.pop()
    };
    let result = match kept.and_then(Compiler::still_ours).map(|kept| kept.ask(&request, limits)) {
        // A kept compiler may have ended while it was idle, which is no fault of this job.
        None | Some(Err(Failure::Crash { took_job: false, .. })) => {
            Compiler::start().and_then(|fresh| fresh.ask(&request, limits))
        }
        Some(result) => result,
    };
    let (result, compiler) = match result {
        Ok((output, used)) => {
            (Ok(output), Some(used).filter(|used| used.mebibytes() <= KEPT_MEBIBYTES))
        }
        Err(failure) => (Err(failure), None),
    };
    let mut state = lock(&pool.state);
    state.busy -= 1;
    state.idle.extend(compiler);
    pool.vacancy.notify_one();
    result
}

struct Compiler {
    child: Child,
    socket: UnixStream,
    socket_inode: Option<u64>,
    /// Takes what the compiler prints, which must not reach the application's console.
    console: Option<File>,
    console_read: u64,
}

impl Compiler {
    fn start() -> Result<Self, Failure> {
        let path = compiler_path().map_err(|reason| Failure::Start(reason.to_owned()))?;
        log(format_args!("starting {}", path.display()));
        Self::spawn(Command::new(path))
            .map_err(|error| Failure::Start(format!("{}: {error}", path.display())))
    }

    fn spawn(mut command: Command) -> io::Result<Self> {
        // The copies have descriptors above 2, even in an application that has closed those.
        let (socket, theirs) = {
            let pair = UnixStream::pair()?;
            (pair.0.try_clone()?, pair.1.try_clone()?)
        };
        let console = memory_file();
        let output = || console.as_ref().and_then(|file| file.try_clone().ok());
        let child = command
            .stdin(OwnedFd::from(theirs))
            .stdout(output().map_or_else(Stdio::null, Stdio::from))
            .stderr(output().map_or_else(Stdio::null, Stdio::from))
            .env_remove("LD_PRELOAD")
            .env_remove("LD_AUDIT")
            // We cache what NVIDIA's driver compiles, so it need not.
            .env("CUDA_CACHE_DISABLE", "1")
            // Ctrl-C is for the application, which may mean to carry on.
            .process_group(0)
            .spawn()?;
        let socket_inode = inode(socket.as_raw_fd());
        Ok(Self { child, socket, socket_inode, console, console_read: 0 })
    }

    /// An application that closes every descriptor, as daemons do, may have reused our numbers.
    fn still_ours(self) -> Option<Self> {
        if inode(self.socket.as_raw_fd()) == self.socket_inode {
            return Some(self);
        }
        std::mem::forget(self);
        None
    }

    fn ask(mut self, request: &[u8], limits: Limits) -> Result<(Output, Self), Failure> {
        let started = Instant::now();
        let sent = (self.socket.set_write_timeout(Some(limits.time)))
            .and_then(|()| self.socket.set_read_timeout(Some(limits.time)))
            .and_then(|()| self.socket.write_all(request));
        while sent.is_ok() && !self.ready(libc::POLLIN, WATCH_INTERVAL) {
            if started.elapsed() > limits.time {
                return Err(Failure::Time(limits.time));
            } else if self.mebibytes() > limits.mebibytes {
                return Err(Failure::Memory(limits.mebibytes));
            }
        }
        match sent.and_then(|()| wire::receive(&mut self.socket)) {
            Ok(output) => {
                let printed = self.printed();
                if !printed.is_empty() {
                    log(format_args!("the compiler printed:{printed}"));
                }
                Ok((output, self))
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Err(Failure::Time(limits.time)),
            Err(error) => Err(self.crash(&error)),
        }
    }

    fn crash(&mut self, error: &io::Error) -> Failure {
        // A socket that is closed with a request still in it is reset.
        let took_job = !matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
        let hung_up = self.ready(libc::POLLRDHUP, 0);
        let ending = match self.end() {
            Some(status) if hung_up => status.to_string(),
            _ => error.to_string(),
        };
        Failure::Crash { ending, last_words: self.printed(), took_job }
    }

    /// The status is lost if the application ignores SIGCHLD, or reaps every child itself.
    fn end(&mut self) -> Option<ExitStatus> {
        // A process that has been reaped must not be signalled: its id may be another's by now.
        // One that is already ending keeps its own status.
        if self.child.try_wait().ok()?.is_none() {
            self.child.kill().ok()?;
        }
        self.child.wait().ok()
    }

    fn ready(&self, events: i16, milliseconds: i32) -> bool {
        let mut watch = libc::pollfd { fd: self.socket.as_raw_fd(), events, revents: 0 };
        // SAFETY: `watch` is one valid entry.
        unsafe { libc::poll(&mut watch, 1, milliseconds) == 1 }
    }

    /// The resident memory that is the compiler's own, and not shared program text.
    fn mebibytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/statm", self.child.id()));
        let pages: Vec<u64> = status.unwrap_or_default().split(' ').flat_map(str::parse).collect();
        match pages[..] {
            [_, resident, shared, ..] => resident.saturating_sub(shared) / 256,
            _ => 0,
        }
    }

    /// The last of what was printed since the previous call, on lines of its own.
    fn printed(&mut self) -> String {
        let Some(console) = &self.console else { return String::new() };
        let end = console.metadata().map_or(0, |status| status.len());
        let start = self.console_read.max(end.saturating_sub(1 << 20));
        self.console_read = end;
        let mut bytes = vec![0; end.saturating_sub(start) as usize];
        if bytes.is_empty() || console.read_exact_at(&mut bytes, start).is_err() {
            return String::new();
        }
        format!("\n{}", String::from_utf8_lossy(&bytes).trim_end())
    }
}

impl Drop for Compiler {
    fn drop(&mut self) {
        self.end();
    }
}

fn memory_file() -> Option<File> {
    // SAFETY: the name is a C string, and a descriptor that the call returns is new and ours.
    let file = unsafe {
        let descriptor = libc::memfd_create(c"sorrel-compiler".as_ptr(), libc::MFD_CLOEXEC);
        (descriptor >= 0).then(|| File::from_raw_fd(descriptor))
    };
    file?.try_clone().ok()
}

fn inode(descriptor: RawFd) -> Option<u64> {
    // SAFETY: zero is a valid `stat`, and `fstat` takes any number.
    unsafe {
        let mut status: libc::stat = std::mem::zeroed();
        (libc::fstat(descriptor, &mut status) == 0).then_some(status.st_ino)
    }
}
