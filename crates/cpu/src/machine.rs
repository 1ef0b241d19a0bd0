//! What the processor and the system say about themselves.

use crate::arch;
use sorrel_protocol::abi::MAX_CPU_GROUP_SIZE;
use sorrel_protocol::check::Checks;
use sorrel_protocol::target::{CpuTarget, CpuVendor, Lowering, SimdLevel, Target};
use sorrel_runtime::device::{DeviceKind, MemoryModel, Properties, SharedMemory};
use sorrel_sys::environment::{choice, number};
use sorrel_sys::machine;

pub const PRINTF_BUFFER_BYTES: u64 = 16 << 20;

/// A device must allow a buffer of 32 MiB.
const LEAST_MEBIBYTES: u64 = 64;

#[derive(Debug, thiserror::Error)]
#[error("the processor lacks {}, which Sorrel's code needs", arch::processor::NEEDED)]
pub struct UnsupportedProcessor;

/// The best that this processor can run, within `SORREL_CPU_LEVEL` and `SORREL_CPU_LOWERING`.
///
/// It goes by features and not by model, so a processor newer than our LLVM works.
pub fn detect_processor() -> Result<CpuTarget, UnsupportedProcessor> {
    let best = arch::processor::best_level().ok_or(UnsupportedProcessor)?;
    let is_own = |(_, level): &(&str, SimdLevel)| level.architecture() == best.architecture();
    let levels: Vec<_> = SimdLevel::NAMED.into_iter().filter(is_own).collect();
    let lowerings =
        [("vector", Lowering::Vector), ("scalar", Lowering::Scalar), ("simd", Lowering::Simd)];
    Ok(CpuTarget {
        level: choice("SORREL_CPU_LEVEL", &levels).map_or(best, |cap| cap.min(best)),
        vendor: arch::processor::vendor(),
        lowering: choice("SORREL_CPU_LOWERING", &lowerings).unwrap_or(Lowering::Vector),
    })
}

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
