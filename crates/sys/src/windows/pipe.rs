//! A pipe that carries bytes both ways, and on which every wait has a time limit.
//!
//! The standard library's pipes have neither, so this is a named pipe with overlapped transfers.

use super::{checked, milliseconds};
use crate::sync::Mutex;
use std::cell::UnsafeCell;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, HandleOrNull, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::time::Duration;
use windows_sys::Win32::Foundation::{
    ERROR_IO_PENDING, ERROR_OPERATION_ABORTED, HANDLE, WAIT_OBJECT_0,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, PIPE_ACCESS_DUPLEX, ReadFile, WriteFile,
};
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Pipes::{
    CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS, PeekNamedPipe,
};
use windows_sys::Win32::System::Threading::{CreateEventW, WaitForSingleObject};

/// The most that one transfer moves, and the room for the child's answers.
const CHUNK_BYTES: usize = 256 << 10;

pub struct Pipe {
    handle: Arc<OwnedHandle>,
    /// A write that is cancelled may have been read in part, so it goes on between two calls.
    writing: Mutex<Option<Transfer>>,
}

impl Pipe {
    /// Our end, and the child's. No bytes are kept on their way to the child, so a write to it ends
    /// only once it has read them.
    pub fn pair() -> io::Result<(Self, OwnedHandle)> {
        let name = format!(r"\\.\pipe\{}", unique_name());
        let wide: Vec<u16> = name.encode_utf16().chain([0]).collect();
        let mode = PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE;
        let (kind, room) = (PIPE_REJECT_REMOTE_CLIENTS, CHUNK_BYTES as u32);
        // SAFETY: the name ends with a zero, and nothing else owns the result.
        let ours = unsafe {
            let made = CreateNamedPipeW(wide.as_ptr(), mode, kind, 1, 0, room, 0, null());
            HandleOrInvalid::from_raw_handle(made)
        };
        let ours = ours.try_into().map_err(|_| io::Error::last_os_error())?;
        // The pipe takes one client, so this fails if another process has come first.
        let theirs =
            File::options().read(true).write(true).custom_flags(FILE_FLAG_OVERLAPPED).open(name)?;
        Ok((Self::over(ours), theirs.into()))
    }

    pub fn over(handle: OwnedHandle) -> Self {
        Self { handle: Arc::new(handle), writing: Mutex::new(None) }
    }

    /// Starts to send some of `bytes`, once the previous ones have gone.
    pub fn send(&self, bytes: &[u8], patience: Option<Duration>) -> io::Result<usize> {
        self.flush(patience)?;
        let part = &bytes[..bytes.len().min(CHUNK_BYTES)];
        // SAFETY: `start` passes valid arguments, and keeps them alive until the write has ended.
        let write = |pipe, bytes: *mut u8, length, state| unsafe {
            WriteFile(pipe, bytes, length, null_mut(), state)
        };
        *self.writing.lock() = Some(Transfer::start(&self.handle, part.into(), write)?);
        Ok(part.len())
    }

    /// Waits until all that was sent has gone. It is an error if the other side ends before that.
    pub fn flush(&self, patience: Option<Duration>) -> io::Result<()> {
        let Some(transfer) = self.writing.lock().take() else { return Ok(()) };
        if transfer.has_ended_within(patience) {
            return transfer.result().map(drop).map_err(|_| ErrorKind::BrokenPipe.into());
        }
        *self.writing.lock() = Some(transfer);
        Err(ErrorKind::WouldBlock.into())
    }

    /// Receives some bytes, or none if the other side has hung up.
    pub fn receive(&self, bytes: &mut [u8], patience: Option<Duration>) -> io::Result<usize> {
        // SAFETY: `start` passes valid arguments, and keeps them alive until the read has ended.
        let read = |pipe, bytes, length, state| unsafe {
            ReadFile(pipe, bytes, length, null_mut(), state)
        };
        let room = vec![0; bytes.len().min(CHUNK_BYTES)];
        let received = Transfer::start(&self.handle, room, read).and_then(|transfer| {
            if !transfer.has_ended_within(patience) {
                transfer.cancel();
            }
            let count = transfer.result()?;
            bytes[..count].copy_from_slice(&transfer.bytes[..count]);
            Ok(count)
        });
        received.or_else(|error| match error.raw_os_error().map(|code| code as u32) {
            Some(ERROR_OPERATION_ABORTED) => Err(ErrorKind::WouldBlock.into()),
            _ if error.kind() == ErrorKind::BrokenPipe => Ok(0),
            _ => Err(error),
        })
    }

    pub fn has_hung_up(&self) -> bool {
        let pipe = self.handle.as_raw_handle();
        // SAFETY: the pipe is open, and nothing is asked for.
        unsafe { PeekNamedPipe(pipe, null_mut(), 0, null_mut(), null_mut(), null_mut()) == 0 }
    }
}

/// A name that no other process has, or can guess.
pub fn unique_name() -> String {
    format!("sorrel-{}-{:016x}", std::process::id(), RandomState::new().hash_one(0))
}

/// A read or a write that has started. It is cancelled when dropped.
struct Transfer {
    pipe: Arc<OwnedHandle>,
    event: OwnedHandle,
    state: Arc<UnsafeCell<OVERLAPPED>>,
    bytes: Vec<u8>,
}

// SAFETY: the state is never shared, and the system ends a transfer on whichever thread.
unsafe impl Send for Transfer {}

impl Transfer {
    fn start(
        pipe: &Arc<OwnedHandle>,
        mut bytes: Vec<u8>,
        call: impl FnOnce(HANDLE, *mut u8, u32, *mut OVERLAPPED) -> i32,
    ) -> io::Result<Self> {
        // SAFETY: the event has no name, and nothing else owns the result.
        let event = unsafe { HandleOrNull::from_raw_handle(CreateEventW(null(), 1, 0, null())) };
        let event = OwnedHandle::try_from(event).map_err(|_| io::Error::last_os_error())?;
        let state = OVERLAPPED { hEvent: event.as_raw_handle(), ..OVERLAPPED::default() };
        #[allow(clippy::arc_with_non_send_sync, reason = "a Box may not be written from outside")]
        let state = Arc::new(UnsafeCell::new(state));
        let length = bytes.len() as u32;
        match checked(call(pipe.as_raw_handle(), bytes.as_mut_ptr(), length, state.get())) {
            Err(error) if error.raw_os_error() != Some(ERROR_IO_PENDING as i32) => Err(error),
            _ => Ok(Self { pipe: pipe.clone(), event, state, bytes }),
        }
    }

    fn has_ended_within(&self, patience: Option<Duration>) -> bool {
        let event = self.event.as_raw_handle();
        // SAFETY: the event is open.
        unsafe { WaitForSingleObject(event, milliseconds(patience)) == WAIT_OBJECT_0 }
    }

    /// One that has ended keeps its result.
    fn cancel(&self) {
        // SAFETY: the pipe is open, and the state is that of a transfer on it.
        unsafe { CancelIoEx(self.pipe.as_raw_handle(), self.state.get()) };
    }

    /// Waits for the end, and gives the number of bytes.
    fn result(&self) -> io::Result<usize> {
        let (pipe, mut count) = (self.pipe.as_raw_handle(), 0);
        // SAFETY: the pipe is open, and the state is that of a transfer on it.
        checked(unsafe { GetOverlappedResult(pipe, self.state.get(), &mut count, 1) })?;
        Ok(count as usize)
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        if !self.has_ended_within(Some(Duration::ZERO)) {
            self.cancel();
            let _ = self.result();
        }
    }
}
