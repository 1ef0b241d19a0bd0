//! What the tests ask of the system about their own process.

use std::fs::File;
use std::os::windows::io::AsRawHandle;
use std::ptr::null_mut;
use std::time::Duration;
use windows_sys::Win32::Foundation::{CloseHandle, FILETIME, LocalFree};
use windows_sys::Win32::System::Console::{STD_OUTPUT_HANDLE, SetStdHandle};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::Memory::{PAGE_NOACCESS, VirtualProtect};
use windows_sys::Win32::System::Threading::{
    GetCurrentThread, GetThreadDescription, GetThreadTimes, OpenThread,
    THREAD_QUERY_LIMITED_INFORMATION,
};

pub fn thread_names() -> Vec<String> {
    let size = size_of::<THREADENTRY32>() as u32;
    let (mut entry, mut names) = (THREADENTRY32 { dwSize: size, ..Default::default() }, Vec::new());
    // SAFETY: the entry is a local that knows its size, and the list is closed once.
    unsafe {
        let list = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
        let mut found = Thread32First(list, &mut entry);
        while found != 0 {
            if entry.th32OwnerProcessID == std::process::id() {
                names.extend(name_of(entry.th32ThreadID));
            }
            found = Thread32Next(list, &mut entry);
        }
        CloseHandle(list);
    }
    names
}

fn name_of(id: u32) -> Option<String> {
    // SAFETY: a thread that is gone gives errors. A name ends with a zero, and is ours to free.
    unsafe {
        let (thread, mut wide) = (OpenThread(THREAD_QUERY_LIMITED_INFORMATION, 0, id), null_mut());
        let name = (GetThreadDescription(thread, &mut wide) >= 0).then(|| {
            let letters = (0..).map(|index| *wide.add(index)).take_while(|&letter| letter != 0);
            String::from_utf16_lossy(&letters.collect::<Vec<_>>())
        });
        LocalFree(wide.cast());
        CloseHandle(thread);
        name
    }
}

/// The time that this thread has spent on a core.
pub fn thread_time() -> Duration {
    let [mut born, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the times go to locals.
    unsafe { GetThreadTimes(GetCurrentThread(), &mut born, &mut ended, &mut kernel, &mut user) };
    let ticks = [kernel, user].map(|it| (it.dwHighDateTime as u64) << 32 | it.dwLowDateTime as u64);
    Duration::from_nanos(100 * (ticks[0] + ticks[1]))
}

/// Runs `body` with standard output going to `file`. The process has no other use for that afterwards.
pub fn printing_to<T>(file: &File, body: impl FnOnce() -> T) -> T {
    // SAFETY: the handle stays open for as long as it is standard output.
    let redirect = |handle| unsafe { SetStdHandle(STD_OUTPUT_HANDLE, handle) };
    redirect(file.as_raw_handle());
    let result = body();
    redirect(null_mut());
    result
}

/// Makes any access to these pages fault.
///
/// # Safety
///
/// They are mapped, and nothing uses them.
pub unsafe fn forbid(start: usize, bytes: usize) {
    // SAFETY: as the caller promises.
    assert_ne!(unsafe { VirtualProtect(start as *mut _, bytes, PAGE_NOACCESS, &mut 0) }, 0);
}
