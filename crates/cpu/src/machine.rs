//! What the processor and the system say about themselves.

use crate::arch;
use sorrel_protocol::abi::MAX_CPU_GROUP_SIZE;
use sorrel_protocol::check::Checks;
use sorrel_protocol::target::{CpuTarget, CpuVendor, Target};
use sorrel_runtime::device::{DeviceKind, MemoryModel, Properties, SharedMemory};
use sorrel_sys::environment::{choice, number};
use sorrel_sys::machine;

pub const PRINTF_BUFFER_BYTES: u64 = 16 << 20;

/// A device must allow a buffer of 32 MiB.
const LEAST_MEBIBYTES: u64 = 64;

/// The threads that may work at once: the process's cores, within the cgroup's quota and
/// `SORREL_CPU_THREADS`.
pub fn compute_units() -> u32 {
    let available = machine::cores().count();
    number("SORREL_CPU_THREADS").filter(|&cap| cap > 0).map_or(available, |cap| available.min(cap))
}

/// The machine's memory, within the cgroup's limit and `SORREL_CPU_MEMORY`.
fn memory_bytes() -> u64 {
    let cap = number::<u64>("SORREL_CPU_MEMORY").filter(|&cap| cap > 0);
    let cap = cap.map(|mebibytes| mebibytes.max(LEAST_MEBIBYTES).saturating_mul(1 << 20));
    machine::memory_bytes().min(cap.unwrap_or(u64::MAX))
}

/// The description of `processor`, with the checks that `SORREL_CHECK` asks for.
pub fn target(processor: CpuTarget) -> Target {
    let modes = [("0", None), ("1", Some(Checks::Faults)), ("races", Some(Checks::Races))];
    Target::cpu(processor, choice("SORREL_CHECK", &modes).flatten())
}

pub fn properties(processor: CpuTarget, compute_units: u32) -> Properties {
    let name = arch::processor_name();
    let memory_bytes = memory_bytes();
    let vector_bytes = processor.level.vector_bytes();
    let mut uuid = [0; 16];
    blake3::Hasher::new().update(name.as_bytes()).finalize_xof().fill(&mut uuid);
    Properties {
        kind: DeviceKind::Cpu,
        target: target(processor),
        name,
        vendor: arch::vendor_name(),
        vendor_id: match processor.vendor {
            CpuVendor::Amd => 0x1022,
            CpuVendor::Intel => 0x8086,
            CpuVendor::Arm => 0x13b5,
            CpuVendor::Other => 0,
        },
        pci_address: None,
        vendor_answers: Vec::new(),
        uuid,
        compute_units,
        clock_mhz: machine::clock_mhz().unwrap_or(0),
        partitionable: compute_units > 1,
        uses_host_cores: true,
        memory_model: MemoryModel::Process,
        memory_bytes,
        max_allocation_bytes: (memory_bytes / 4 * 3) & !0xf_ffff,
        error_correction: machine::has_error_correction(),
        cache_bytes: machine::last_level_cache_bytes(),
        cache_line_bytes: arch::CACHE_LINE as _,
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
