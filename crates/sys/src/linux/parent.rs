//! The driver, as a helper process sees it, and how that process sets itself up.
//! [`super::child`] is the other side.

use super::child::address_space_limit;
use super::descriptor::close_all_but;
use super::thread;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::io::{self, Read, Write};
use std::ops::RangeInclusive;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

/// Linux leaves at least 128 MiB free below the main thread's stack, whatever its limit was.
const MAIN_STACK_BYTES: usize = 120 << 20;

/// The socket that is this process's standard input.
pub struct Parent(UnixStream);

impl Parent {
    pub fn connect() -> io::Result<Self> {
        Ok(Self(io::stdin().as_fd().try_clone_to_owned()?.into()))
    }

    /// Ends this process as soon as the parent hangs up, whatever it is doing then.
    pub fn exit_on_hang_up(&self) -> io::Result<()> {
        let watched = self.0.try_clone()?;
        let watch = move || {
            while poll(&mut [PollFd::new(&watched, PollFlags::RDHUP)], None) != Ok(1) {}
            // SAFETY: `_exit` has no preconditions.
            unsafe { libc::_exit(0) }
        };
        std::thread::Builder::new().stack_size(64 << 10).spawn(watch).map(drop)
    }

    /// Waits for bytes to read. False if the parent hangs up, or `patience` runs out.
    pub fn has_sent(&self, patience: Duration) -> io::Result<bool> {
        let mut watched = [PollFd::new(&self.0, PollFlags::IN | PollFlags::RDHUP)];
        loop {
            match poll(&mut watched, Timespec::try_from(patience).ok().as_ref()) {
                Err(Errno::INTR) => {}
                result => return Ok(result? == 1 && watched[0].revents() == PollFlags::IN),
            }
        }
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }
}

impl Read for Parent {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes)
    }
}

/// Drops what the application passed down: open files, which would keep its pipes from ever
/// closing, and blocked signals and soft limits, which were not chosen with this process in mind.
///
/// # Safety
///
/// Nothing in this process owns a descriptor yet.
pub unsafe fn shed_inheritance() {
    // SAFETY: as the caller promises.
    unsafe { close_all_but(&[libc::STDIN_FILENO, libc::STDOUT_FILENO, libc::STDERR_FILENO]) };
    thread::unblock_signals();
    for resource in [Resource::As, Resource::Data, Resource::Cpu, Resource::Fsize] {
        let limit = getrlimit(resource);
        let _ = setrlimit(resource, Rlimit { current: limit.maximum, ..limit });
    }
}

/// Keeps the heap in one piece that grows in large steps, which spares a build hundreds of system
/// calls.
///
/// # Safety
///
/// No other thread exists yet.
pub unsafe fn tune_allocator() {
    // SAFETY: `mallopt` only sets parameters, and no other thread reads them.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_TOP_PAD, 8 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 8 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
    }
}

/// Runs `work` on a stack of as many of `bytes` as the process can afford. Call it on the main
/// thread, whose own stack is made to serve if the system grants no other thread.
pub fn on_large_stack<T: Send>(
    bytes: RangeInclusive<usize>,
    work: impl Fn() -> T + Sync,
) -> io::Result<T> {
    let (least, most) = bytes.into_inner();
    // A stack counts in full against a limit on address space, most of which the heap needs.
    let affordable = address_space_limit().map_or(most, |limit| (limit / 8) as usize);
    let on_thread = std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(affordable.clamp(least, most));
        let started = builder.spawn_scoped(scope, &work)?;
        Ok(started.join().unwrap_or_else(|_| std::process::abort()))
    });
    on_thread.or_else(|refusal: io::Error| {
        let limit = getrlimit(Resource::Stack);
        let size = limit.maximum.unwrap_or(u64::MAX).min(most.min(MAIN_STACK_BYTES) as u64);
        if size < least as u64 {
            let mebibytes = least >> 20;
            let sentence = format!("the system refused a stack of {mebibytes} MiB: {refusal}");
            return Err(io::Error::other(sentence));
        }
        setrlimit(Resource::Stack, Rlimit { current: Some(size), ..limit })?;
        Ok(work())
    })
}

/// Starts this program afresh, as the same process and on the same socket.
pub fn restart() -> io::Error {
    Command::new("/proc/self/exe").exec()
}
