//! A helper process, as the driver sees it. [`super::parent`] is the other side.

use super::descriptor::{Descriptor, above_standard};
use super::{machine, memory};
use crate::fork::CriticalSection;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};
use rustix::process::{Pid, Resource, getrlimit};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::RawFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

/// How much of the end of a child's output is kept.
const PRINTED_BYTES: u64 = 1 << 20;

/// It is killed when dropped.
pub struct Child {
    process: std::process::Child,
    /// Set once the process is known to be gone. Its id may be another's by then.
    has_ended: bool,
    socket: Descriptor,
    /// Takes what the child prints, which must not reach the application's console.
    console: Option<Descriptor>,
    console_read: u64,
}

/// Reads what a child has used.
pub struct Meter {
    clock: Option<libc::clockid_t>,
    pages: Option<Descriptor>,
}

impl Child {
    /// The child's standard input is a socket to this process. It gets `LD_PRELOAD` only if
    /// `command` sets that.
    pub fn start(mut command: Command) -> io::Result<Self> {
        let cores = machine::cores();
        if command.get_envs().all(|(name, _)| name != "LD_PRELOAD") {
            command.env_remove("LD_PRELOAD");
        }
        // A forked copy of the child's end of the socket would hide the child's death from us.
        let _section = CriticalSection::enter();
        let (ours, theirs) = UnixStream::pair()?;
        let socket = Descriptor::open(|| Ok(ours.into()))?;
        let memory_file = || Ok(memfd_create(c"sorrel-console", MemfdFlags::CLOEXEC)?);
        let console = Descriptor::open(memory_file).ok();
        let output = || {
            let copy = console.as_ref().and_then(|it| it.get().and_then(File::try_clone).ok());
            copy.map_or_else(Stdio::null, Stdio::from)
        };
        let process = command
            .stdin(above_standard(theirs.into())?)
            .stdout(output())
            .stderr(output())
            .env_remove("LD_AUDIT")
            // Ctrl-C is for the application, which may mean to carry on.
            .process_group(0)
            .spawn();
        drop(command);
        let process = process?;
        cores.grant(Some(Pid::from_child(&process)));
        Ok(Self { process, has_ended: false, socket, console, console_read: 0 })
    }

    /// Sends some of `bytes`. The error is [`ErrorKind::WouldBlock`] if `patience` runs out first,
    /// and [`ErrorKind::NotConnected`] if the application has closed the socket.
    pub fn send(&self, bytes: &[u8], patience: Duration) -> io::Result<usize> {
        self.wait_until(PollFlags::OUT, patience)?;
        Ok(send(self.socket.get()?, bytes, SendFlags::DONTWAIT | SendFlags::NOSIGNAL)?)
    }

    /// Receives some bytes, or none if the child has hung up. The errors are those of [`Self::send`].
    pub fn receive(&self, bytes: &mut [u8], patience: Duration) -> io::Result<usize> {
        self.wait_until(PollFlags::IN, patience)?;
        Ok(recv(self.socket.get()?, bytes, RecvFlags::DONTWAIT)?.0)
    }

    pub fn has_hung_up(&self) -> bool {
        self.wait_until(PollFlags::RDHUP, Duration::ZERO).is_ok()
    }

    fn wait_until(&self, events: PollFlags, patience: Duration) -> io::Result<()> {
        let mut watched = [PollFd::new(self.socket.get()?, events)];
        match poll(&mut watched, Timespec::try_from(patience).ok().as_ref()) {
            Ok(0) | Err(Errno::INTR) => Err(ErrorKind::WouldBlock.into()),
            result => Ok(result.map(drop)?),
        }
    }

    /// Reaps the process if it has ended.
    pub fn has_ended(&mut self) -> bool {
        self.has_ended = self.has_ended || !matches!(self.process.try_wait(), Ok(None));
        self.has_ended
    }

    /// Kills and reaps the process, and leaves the descriptors open. One that is already ending keeps
    /// its own status. The status is lost if the application ignores or reaps all its children.
    pub fn end(&mut self) -> Option<ExitStatus> {
        if self.has_ended() {
            return self.process.try_wait().ok()?;
        }
        self.has_ended = true;
        self.process.kill().and_then(|()| self.process.wait()).ok()
    }

    /// The last of what the child has printed since the previous call.
    pub fn take_printed(&mut self) -> Vec<u8> {
        let mut read = || {
            let console = self.console.as_ref()?;
            let end = console.get().ok()?.metadata().ok()?.len();
            let start = self.console_read.max(end.saturating_sub(PRINTED_BYTES));
            self.console_read = end;
            let mut bytes = vec![0; end.saturating_sub(start) as usize];
            console.get().ok()?.read_exact_at(&mut bytes, start).ok().map(|()| bytes)
        };
        read().unwrap_or_default()
    }

    pub fn meter(&self) -> Meter {
        let id = self.process.id();
        let mut clock = 0;
        // SAFETY: the clock goes to a local.
        let has_clock = unsafe { libc::clock_getcpuclockid(id as libc::pid_t, &mut clock) } == 0;
        let pages = Descriptor::open(|| Ok(File::open(format!("/proc/{id}/statm"))?.into()));
        Meter { clock: has_clock.then_some(clock), pages: pages.ok() }
    }

    pub(super) fn descriptors(&self) -> impl Iterator<Item = RawFd> {
        self.console.iter().chain([&self.socket]).map(Descriptor::number)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.end();
    }
}

impl Meter {
    /// The time that all the child's threads have spent on a core.
    pub fn processor_time(&self) -> Option<Duration> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the time goes to a local, and the clock of a process that is gone gives an error.
        let is_read = unsafe { libc::clock_gettime(self.clock?, &mut time) } == 0;
        is_read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }

    /// The resident memory that is the child's own, and not shared program text.
    pub fn memory_bytes(&self) -> Option<u64> {
        let mut text = [0; 128];
        let length = self.pages.as_ref()?.get().ok()?.read_at(&mut text, 0).ok()?;
        let mut pages = str::from_utf8(&text[..length]).ok()?.split(' ').skip(1);
        let mut next = || pages.next()?.parse::<u64>().ok();
        Some(next()?.saturating_sub(next()?) * memory::page_size() as u64)
    }
}

/// The most address space that a child can get, if there is a limit.
pub fn address_space_limit() -> Option<u64> {
    getrlimit(Resource::As).maximum
}
