//! A helper process, as the driver sees it. [`super::parent`] is the other side.

use super::checked;
use super::pipe::{Pipe, unique_name};
use super::process::Process;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::process::{Command, ExitStatus};
use std::time::Duration;
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_DELETE_ON_CLOSE;
use windows_sys::Win32::System::ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS};
use windows_sys::Win32::System::Threading::GetProcessTimes;

/// How much of the end of a child's output is kept.
const PRINTED_BYTES: u64 = 1 << 20;
/// How long a child that has hung up may take to end, and so to keep its own status. Judgement.
const ENDING: Duration = Duration::from_secs(1);

/// It is killed when dropped.
pub struct Child {
    process: Process,
    pipe: Pipe,
    /// Takes what the child prints, which must not reach the application's console.
    console: Option<File>,
    console_read: u64,
}

/// Reads what a child has used.
pub struct Meter(Option<OwnedHandle>);

impl Child {
    /// The child's standard input is a pipe to this process, which works both ways.
    pub fn start(command: Command) -> io::Result<Self> {
        let (pipe, theirs) = Pipe::pair()?;
        // Reading moves the position that the child shares, so it may only append.
        let mut options = File::options();
        options.read(true).append(true).create_new(true).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
        let console = options.open(std::env::temp_dir().join(unique_name())).ok();
        let nowhere = || File::options().write(true).open(r"\\.\NUL");
        let output = console.as_ref().map_or_else(nowhere, File::try_clone)?;
        let process = Process::start(&command, theirs, output.into())?;
        Ok(Self { process, pipe, console, console_read: 0 })
    }

    /// Sends some of `bytes`. The error is [`ErrorKind::WouldBlock`] if `patience` runs out first.
    pub fn send(&self, bytes: &[u8], patience: Duration) -> io::Result<usize> {
        self.pipe.send(bytes, Some(patience))
    }

    /// Receives some bytes, or none if the child has hung up. The error is that of [`Self::send`],
    /// or [`ErrorKind::BrokenPipe`] if it has hung up without reading all that was sent.
    pub fn receive(&self, bytes: &mut [u8], patience: Duration) -> io::Result<usize> {
        match self.pipe.receive(bytes, Some(patience))? {
            0 if self.pipe.flush(Some(patience)).is_err() => Err(ErrorKind::BrokenPipe.into()),
            count => Ok(count),
        }
    }

    pub fn has_hung_up(&self) -> bool {
        self.pipe.has_hung_up()
    }

    pub fn has_ended(&mut self) -> bool {
        self.process.wait(Some(Duration::ZERO)).is_some()
    }

    /// Kills the process. One that is already ending keeps its own status.
    pub fn end(&mut self) -> Option<ExitStatus> {
        if self.has_hung_up() {
            self.process.wait(Some(ENDING));
        }
        self.process.kill();
        self.process.wait(None)
    }

    /// The last of what the child has printed since the previous call.
    pub fn take_printed(&mut self) -> Vec<u8> {
        let mut read = || {
            let console = self.console.as_ref()?;
            let end = console.metadata().ok()?.len();
            let unread = end.saturating_sub(std::mem::replace(&mut self.console_read, end));
            let mut bytes = vec![0; unread.min(PRINTED_BYTES) as usize];
            let start = end - bytes.len() as u64;
            let count = console.seek_read(&mut bytes, start).ok()?;
            bytes.truncate(count);
            Some(bytes)
        };
        read().unwrap_or_default()
    }

    pub fn meter(&self) -> Meter {
        Meter(self.process.handle().try_clone_to_owned().ok())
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
        let process = self.0.as_ref()?.as_raw_handle();
        let [mut born, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
        // SAFETY: the handle is open, and the times go to locals.
        checked(unsafe { GetProcessTimes(process, &mut born, &mut ended, &mut kernel, &mut user) })
            .ok()?;
        let ticks = |it: FILETIME| u64::from(it.dwHighDateTime) << 32 | u64::from(it.dwLowDateTime);
        Some(Duration::from_nanos(100 * (ticks(kernel) + ticks(user))))
    }

    /// A bound on the resident memory that is the child's own, and not shared program text.
    pub fn memory_bytes(&self) -> Option<u64> {
        let (process, mut used) =
            (self.0.as_ref()?.as_raw_handle(), PROCESS_MEMORY_COUNTERS::default());
        let room = size_of_val(&used) as u32;
        // SAFETY: the handle is open, and the counters go to a local of that size.
        checked(unsafe { K32GetProcessMemoryInfo(process, &mut used, room) }).ok()?;
        Some(used.WorkingSetSize.min(used.PagefileUsage) as u64)
    }
}

/// A process has no limit on its address space.
pub fn address_space_limit() -> Option<u64> {
    None
}
