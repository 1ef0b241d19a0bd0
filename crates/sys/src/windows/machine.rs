//! What the system says about the machine, and about this process's share of it.

use crate::sync::LazyLock;
use windows_registry::LOCAL_MACHINE;
use windows_sys::Win32::System::SystemInformation::{
    GetLogicalProcessorInformation, GlobalMemoryStatusEx, MEMORYSTATUSEX, RelationCache,
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION,
};
use windows_sys::Win32::System::Threading::{
    ALL_PROCESSOR_GROUPS, GetActiveProcessorCount, GetCurrentProcess, GetProcessAffinityMask,
};

/// The cores that the process may use.
pub struct Cores(u32);

pub fn cores() -> &'static Cores {
    static CORES: LazyLock<Cores> = LazyLock::new(|| {
        let (mut own, mut all) = (0, 0);
        // SAFETY: the masks go to locals.
        let count = unsafe {
            GetProcessAffinityMask(GetCurrentProcess(), &mut own, &mut all);
            GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)
        };
        // A mask covers one group of cores, so it counts only if somebody has narrowed it.
        Cores(if own == all { count } else { own.count_ones() }.max(1))
    });
    &CORES
}

impl Cores {
    /// How many threads can work at once.
    pub fn count(&self) -> u32 {
        self.0
    }

    /// Does nothing: an affinity would tie the thread to one group of cores for good.
    pub fn keep_to_node(&self, _thread: usize, _threads: u32) {}
}

pub fn memory_bytes() -> u64 {
    let length = size_of::<MEMORYSTATUSEX>() as u32;
    let mut status = MEMORYSTATUSEX { dwLength: length, ..MEMORYSTATUSEX::default() };
    // SAFETY: the status is a local that knows its length.
    unsafe { GlobalMemoryStatusEx(&mut status) };
    status.ullTotalPhys
}

/// Only the firmware's tables would tell, and they are not read.
pub fn has_error_correction() -> bool {
    false
}

pub fn clock_mhz() -> Option<u32> {
    let first = LOCAL_MACHINE.open(r"HARDWARE\DESCRIPTION\System\CentralProcessor\0");
    first.ok()?.get_u32("~MHz").ok()
}

pub fn last_level_cache_bytes() -> u64 {
    type Part = SYSTEM_LOGICAL_PROCESSOR_INFORMATION;
    let mut bytes = 0;
    // SAFETY: the first call only gives the length, and the second has room for that.
    let parts = unsafe {
        GetLogicalProcessorInformation(std::ptr::null_mut(), &mut bytes);
        let mut parts = vec![Part::default(); (bytes as usize).div_ceil(size_of::<Part>())];
        GetLogicalProcessorInformation(parts.as_mut_ptr(), &mut bytes);
        parts
    };
    let caches = parts.iter().filter(|part| part.Relationship == RelationCache);
    // SAFETY: this is the member that such a part has.
    let caches = caches.map(|part| unsafe { part.Anonymous.Cache });
    caches.map(|cache| (cache.Level, cache.Size)).max().map_or(0, |last| last.1.into())
}
