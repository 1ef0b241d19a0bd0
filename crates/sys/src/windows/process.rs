//! Starts a process that inherits only its standard handles, and that ends with this one.
//!
//! The standard library can ask for neither. An application may exit while one of our threads is
//! starting a process, which then never runs and never ends. It would keep the application's pipes open,
//! and whoever reads those would wait for ever.

use super::checked;
use std::collections::BTreeMap;
use std::ffi::{OsStr, c_void};
use std::io;
use std::iter::{once, repeat_n};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{
    AsHandle, AsRawHandle, BorrowedHandle, FromRawHandle, HandleOrNull, OwnedHandle,
};
use std::os::windows::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::ptr::{null, null_mut};
use std::time::Duration;
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation, WAIT_OBJECT_0};
use windows_sys::Win32::System::JobObjects::{
    CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_UNICODE_ENVIRONMENT, CreateProcessW, DETACHED_PROCESS, DeleteProcThreadAttributeList,
    EXTENDED_STARTUPINFO_PRESENT, GetExitCodeProcess, InitializeProcThreadAttributeList,
    PROC_THREAD_ATTRIBUTE_HANDLE_LIST, PROC_THREAD_ATTRIBUTE_JOB_LIST, PROCESS_INFORMATION,
    STARTF_USESTDHANDLES, STARTUPINFOEXW, TerminateProcess, UpdateProcThreadAttribute,
    WaitForSingleObject,
};

pub struct Process {
    handle: OwnedHandle,
    /// The process ends when this is closed.
    _job: OwnedHandle,
}

impl Process {
    /// Takes the program's path, the arguments and the variables from `command`, and nothing else.
    pub fn start(command: &Command, input: OwnedHandle, output: OwnedHandle) -> io::Result<Self> {
        let job = job()?;
        let inherited = [input.as_raw_handle(), output.as_raw_handle()];
        for handle in inherited {
            // SAFETY: the handle is open.
            checked(unsafe {
                SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT)
            })?;
        }
        let jobs = [job.as_raw_handle()];
        let mut attributes = Attributes::new(&[
            (PROC_THREAD_ATTRIBUTE_HANDLE_LIST, &inherited),
            (PROC_THREAD_ATTRIBUTE_JOB_LIST, &jobs),
        ])?;
        let mut start = STARTUPINFOEXW { lpAttributeList: attributes.list(), ..Default::default() };
        let info = &mut start.StartupInfo;
        (info.cb, info.dwFlags) = (size_of::<STARTUPINFOEXW>() as u32, STARTF_USESTDHANDLES);
        [info.hStdInput, info.hStdOutput, info.hStdError] = [0, 1, 1].map(|it| inherited[it]);
        let path: Vec<u16> = command.get_program().encode_wide().chain([0]).collect();
        let (mut line, variables) = (command_line(command), environment(command));
        // Without a console it opens no window, and Ctrl-C is for the application alone.
        let flags = DETACHED_PROCESS | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
        let mut made = PROCESS_INFORMATION::default();
        // SAFETY: each text ends with a zero, the attributes' handles are alive, and nothing else owns
        // the two that are made.
        let handle = unsafe {
            checked(CreateProcessW(
                path.as_ptr(),
                line.as_mut_ptr(),
                null(),
                null(),
                1,
                flags,
                variables.as_ptr().cast(),
                null(),
                (&raw const start).cast(),
                &mut made,
            ))?;
            drop(OwnedHandle::from_raw_handle(made.hThread));
            OwnedHandle::from_raw_handle(made.hProcess)
        };
        Ok(Self { handle, _job: job })
    }

    pub fn handle(&self) -> BorrowedHandle<'_> {
        self.handle.as_handle()
    }

    /// How the process has ended, if it does within `patience`.
    pub fn wait(&self, patience: Option<Duration>) -> Option<ExitStatus> {
        let (handle, mut code) = (self.handle.as_raw_handle(), 0);
        // SAFETY: the handle is open, and the code goes to a local.
        let has_ended = unsafe {
            WaitForSingleObject(handle, super::milliseconds(patience)) == WAIT_OBJECT_0
                && GetExitCodeProcess(handle, &mut code) != 0
        };
        has_ended.then(|| ExitStatus::from_raw(code))
    }

    /// This fails only for a process that is ending anyway.
    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(self.handle.as_raw_handle(), 1) };
    }
}

/// A job whose processes end when its handle is closed.
fn job() -> io::Result<OwnedHandle> {
    // SAFETY: the job has no name, and nothing else owns the result.
    let job = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null())) };
    let job = OwnedHandle::try_from(job).map_err(|_| io::Error::last_os_error())?;
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let (kind, bytes) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    // SAFETY: the job is open, and the limits are of that kind and size.
    checked(unsafe {
        SetInformationJobObject(job.as_raw_handle(), kind, (&raw const limits).cast(), bytes)
    })?;
    Ok(job)
}

/// Lists of handles for a new process. It points into the slices that it was made from.
struct Attributes(Vec<usize>);

impl Attributes {
    fn new(lists: &[(u32, &[*mut c_void])]) -> io::Result<Self> {
        let (count, mut bytes) = (lists.len() as u32, 0);
        // SAFETY: with no list, it only gives the size.
        unsafe { InitializeProcThreadAttributeList(null_mut(), count, 0, &mut bytes) };
        let mut room = vec![0; bytes.div_ceil(size_of::<usize>())];
        // SAFETY: the room has that size.
        checked(unsafe {
            InitializeProcThreadAttributeList(room.as_mut_ptr().cast(), count, 0, &mut bytes)
        })?;
        let mut attributes = Self(room);
        for &(kind, handles) in lists {
            let (list, start, bytes) = (attributes.list(), handles.as_ptr(), size_of_val(handles));
            // SAFETY: the list has room for each, and the handles have that size.
            checked(unsafe {
                UpdateProcThreadAttribute(
                    list,
                    0,
                    kind as usize,
                    start.cast(),
                    bytes,
                    null_mut(),
                    null(),
                )
            })?;
        }
        Ok(attributes)
    }

    fn list(&mut self) -> *mut c_void {
        self.0.as_mut_ptr().cast()
    }
}

impl Drop for Attributes {
    fn drop(&mut self) {
        // SAFETY: the list was initialised.
        unsafe { DeleteProcThreadAttributeList(self.list()) };
    }
}

/// Each word is quoted. A backslash escapes only in front of a quote.
fn command_line(command: &Command) -> Vec<u16> {
    let [quote, backslash, space] = [b'"', b'\\', b' '].map(u16::from);
    let mut line = Vec::new();
    for word in once(command.get_program()).chain(command.get_args()) {
        line.push(quote);
        let mut backslashes = 0;
        for unit in word.encode_wide() {
            if unit == quote {
                line.extend(repeat_n(backslash, backslashes + 1));
            }
            backslashes = if unit == backslash { backslashes + 1 } else { 0 };
            line.push(unit);
        }
        line.extend(repeat_n(backslash, backslashes).chain([quote, space]));
    }
    line.push(0);
    line
}

/// This process's variables with the command's changes, in the order of their names, which have no case.
fn environment(command: &Command) -> Vec<u16> {
    let own: Vec<_> = std::env::vars_os().collect();
    let settings =
        own.iter().map(|(name, value)| (&**name, Some(&**value))).chain(command.get_envs());
    let sorted: BTreeMap<_, _> = settings.map(|it| (it.0.to_ascii_uppercase(), it)).collect();
    let texts = sorted.into_values().filter_map(|(name, value)| {
        Some([name, "=".as_ref(), value?].into_iter().flat_map(OsStr::encode_wide).chain([0]))
    });
    texts.flatten().chain([0, 0]).collect()
}
