//! What the processor and the system say about themselves.

use sorrel_protocol::abi::MAX_CPU_GROUP_SIZE;
use sorrel_protocol::target::{CpuTarget, CpuVendor};
use sorrel_runtime::device::{DeviceKind, MemoryModel, Properties, SharedMemory};
use sorrel_sys::environment::number;
use std::arch::x86_64::__cpuid;
use std::io::{BufRead, BufReader};
use std::path::Path;

pub const PRINTF_BUFFER_BYTES: u64 = 16 << 20;

/// A device must allow a buffer of 32 MiB.
const LEAST_MEBIBYTES: u64 = 64;

/// The threads that may work at once: the affinity mask, within the cgroup's quota and
/// `SORREL_CPU_THREADS`.
pub fn compute_units() -> u32 {
    let available = std::thread::available_parallelism().map_or(1, |count| count.get() as u32);
    number("SORREL_CPU_THREADS").filter(|&cap| cap > 0).map_or(available, |cap| available.min(cap))
}

/// The machine's memory, within the cgroup's limit and `SORREL_CPU_MEMORY`.
fn memory_bytes() -> u64 {
    let cap = number::<u64>("SORREL_CPU_MEMORY").filter(|&cap| cap > 0);
    let cap = cap.map(|mebibytes| mebibytes.max(LEAST_MEBIBYTES).saturating_mul(1 << 20));
    [cgroup_memory(), cap].into_iter().flatten().fold(physical_memory(), u64::min)
}

pub fn properties(processor: CpuTarget, compute_units: u32) -> Properties {
    let name = text(
        &(0x8000_0002..=0x8000_0004)
            .map(__cpuid)
            .flat_map(|r| [r.eax, r.ebx, r.ecx, r.edx])
            .collect::<Vec<_>>(),
    );
    let maker = __cpuid(0);
    let memory_bytes = memory_bytes();
    let vector_bytes = processor.level.vector_bytes();
    let mut uuid = [0; 16];
    blake3::Hasher::new().update(name.as_bytes()).finalize_xof().fill(&mut uuid);
    Properties {
        kind: DeviceKind::Cpu,
        target: sorrel_toolchain::processor::target(processor),
        name,
        vendor: text(&[maker.ebx, maker.edx, maker.ecx]),
        vendor_id: match processor.vendor {
            CpuVendor::Amd => 0x1022,
            CpuVendor::Intel => 0x8086,
            CpuVendor::Other => 0,
        },
        uuid,
        compute_units,
        clock_mhz: clock_mhz().unwrap_or(0),
        partitionable: compute_units > 1,
        uses_host_cores: true,
        memory_model: MemoryModel::Process,
        memory_bytes,
        max_allocation_bytes: (memory_bytes / 4 * 3) & !0xf_ffff,
        error_correction: Path::new("/sys/devices/system/edac/mc/mc0").exists(),
        cache_bytes: last_level_cache(),
        cache_line_bytes: 64,
        local_memory_bytes: 256 << 10,
        dedicated_local_memory: false,
        constant_buffer_bytes: 4 << 20,
        argument_bytes: 4096,
        printf_buffer_bytes: PRINTF_BUFFER_BYTES,
        max_local_size: [MAX_CPU_GROUP_SIZE; 3],
        preferred_group_multiple: u64::from(vector_bytes / 4),
        vector_bytes,
        shared_memory: SharedMemory::System,
        timer_resolution_ns: 1,
    }
}

fn text(registers: &[u32]) -> String {
    let bytes: Vec<u8> = registers.iter().flat_map(|register| register.to_le_bytes()).collect();
    String::from_utf8_lossy(&bytes).trim_matches(['\0', ' ']).to_owned()
}

fn number_in(file: impl AsRef<Path>) -> Option<u64> {
    std::fs::read_to_string(file).ok()?.trim_end_matches(['K', '\n']).parse().ok()
}

fn configured(name: libc::c_int) -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(name) }.max(0) as u64
}

fn physical_memory() -> u64 {
    configured(libc::_SC_PHYS_PAGES) * configured(libc::_SC_PAGESIZE)
}

/// The lowest limit on this process's cgroup or on any above it, in either version's layout.
fn cgroup_memory() -> Option<u64> {
    let memberships = std::fs::read_to_string("/proc/self/cgroup").ok()?;
    let limits = memberships.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        let groups = Path::new(group).ancestors();
        groups.filter_map(|group| number_in(Path::new(root).join(group).join(file))).min()
    });
    limits.min()
}

/// Virtual machines have no `cpufreq`, and tell only the present clock.
fn clock_mhz() -> Option<u32> {
    if let Some(kilohertz) = number_in("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq") {
        return Some((kilohertz / 1000) as u32);
    }
    // A small buffer keeps the kernel from describing every core.
    let file = BufReader::with_capacity(512, std::fs::File::open("/proc/cpuinfo").ok()?);
    let line = file.lines().map_while(Result::ok).find(|line| line.starts_with("cpu MHz"))?;
    line.split([':', '.']).nth(1)?.trim().parse().ok()
}

/// The kernel gives the cache that one core reaches, where glibc may give the whole package's.
fn last_level_cache() -> u64 {
    let kibibytes =
        |index| number_in(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/size"));
    kibibytes(3).or_else(|| kibibytes(2)).map_or_else(
        || configured(libc::_SC_LEVEL3_CACHE_SIZE).max(configured(libc::_SC_LEVEL2_CACHE_SIZE)),
        |size| size << 10,
    )
}
