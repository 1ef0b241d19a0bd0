//! Which adapters become devices, and what the application is told of each.

use sorrel_libvulkan::{Adapter, AdapterKind, Descriptors, Freshness, survey};
use sorrel_protocol::abi::GPU_ARGUMENT_BYTES;
use sorrel_runtime::device::{
    DeviceKind, MemoryModel, PciAddress, Properties, Search, SharedMemory,
};
use sorrel_sys::{environment, graphics, log, machine};
use std::path::Path;

/// Room in the largest buffer for aligning its start.
const ALIGNMENT_ROOM: u64 = 4 << 20;

/// What `SORREL_VULKAN_HIDE` takes away, so that one machine can test the paths of others.
#[derive(Clone, Copy)]
enum Hidden {
    /// The device gets memory of its own, which the host reaches only through copies.
    UnifiedMemory,
    /// That, and all else that Mesa's Dozen driver lacks.
    AllButDozen,
}

pub fn adapters(search: &Search) -> Vec<Adapter> {
    if !search.is_named && graphics::device_nodes().is_empty() {
        return Vec::new();
    }
    let found = survey(Path::new("/"), Freshness::Cached);
    if found.adapters.is_empty() && found.refusals.is_empty() {
        log(format_args!("no Vulkan device: no Vulkan driver is installed"));
    }
    for refusal in &found.refusals {
        log(format_args!("no Vulkan device from {refusal}"));
    }
    let limits_cuda = std::env::var_os("CUDA_VISIBLE_DEVICES").is_some();
    let is_listed = |adapter: &Adapter| match reason_to_hide(adapter, search, limits_cuda) {
        Some(reason) => {
            log(format_args!(
                "{} is listed only with SORREL_DEVICES=vulkan: {reason}",
                adapter.name
            ));
            false
        }
        None => true,
    };
    found.adapters.into_iter().filter(is_listed).map(without_hidden_features).collect()
}

fn reason_to_hide(adapter: &Adapter, search: &Search, limits_cuda: bool) -> Option<&'static str> {
    match () {
        () if search.is_named => None,
        () if adapter.kind == AdapterKind::Software => Some("it runs on the CPU"),
        () if search.served.contains(&adapter.uuid) => Some("another device serves it"),
        () if adapter.has_nvidia_driver() && limits_cuda => Some("CUDA_VISIBLE_DEVICES is set"),
        () => None,
    }
}

fn without_hidden_features(adapter: Adapter) -> Adapter {
    let choices = [("unified-memory", Hidden::UnifiedMemory), ("dozen", Hidden::AllButDozen)];
    let discrete = |it| Adapter { has_unified_memory: false, has_one_pointer: false, ..it };
    match environment::choice("SORREL_VULKAN_HIDE", &choices) {
        None => adapter,
        Some(Hidden::UnifiedMemory) => discrete(adapter),
        Some(Hidden::AllButDozen) => {
            let facts = adapter.facts.as_dozen();
            let descriptors = Descriptors::default();
            discrete(Adapter { facts, calibrates_clock: false, descriptors, ..adapter })
        }
    }
}

fn vendor(adapter: &Adapter) -> &'static str {
    match adapter.vendor_id {
        // Mesa's names. The companies' full ones stand for their own drivers, whose extensions
        // programs then use without asking.
        0x1002 => "AMD",
        0x8086 => "Intel",
        0x13b5 => "ARM",
        0x5143 => "Qualcomm",
        0x1_0005 => "Mesa",
        // Programs take the vendor "NVIDIA" as leave to use inline PTX.
        _ => "Sorrel",
    }
}

pub fn properties(adapter: &Adapter) -> Properties {
    let is_software = adapter.kind == AdapterKind::Software;
    let sizes = adapter.memory;
    let (memory_model, memory_bytes) = match adapter.has_unified_memory {
        true => (MemoryModel::Integrated, sizes.host_heap),
        false => (MemoryModel::Discrete, sizes.device_heap),
    };
    let largest = (sizes.largest_buffer.saturating_sub(ALIGNMENT_ROOM)).min(memory_bytes / 4 * 3);
    let clock_mhz = match adapter.pci_address {
        _ if is_software => machine::clock_mhz(),
        address => address.and_then(graphics::clock_mhz),
    };
    Properties {
        kind: DeviceKind::Gpu,
        target: adapter.target(),
        name: adapter.name.clone(),
        vendor: vendor(adapter).to_owned(),
        vendor_id: adapter.vendor_id,
        pci_address: (adapter.pci_address).map(|[domain, bus, device, function]| PciAddress {
            domain,
            bus,
            device,
            function,
        }),
        vendor_answers: Vec::new(),
        uuid: adapter.uuid,
        // Programs size their launches by this, so a typical count serves better than none.
        compute_units: adapter.compute_units.unwrap_or_else(|| match adapter.kind {
            AdapterKind::Discrete => 32,
            AdapterKind::Integrated => 8,
            AdapterKind::Software => machine::cores().count(),
        }),
        clock_mhz: clock_mhz.unwrap_or(0),
        partitionable: false,
        uses_host_cores: false,
        memory_model,
        memory_bytes,
        max_allocation_bytes: largest & !0xf_ffff,
        error_correction: false,
        cache_bytes: if is_software { machine::last_level_cache_bytes() } else { 0 },
        cache_line_bytes: 64,
        local_memory_bytes: adapter.local_memory_bytes.into(),
        dedicated_local_memory: !is_software,
        constant_buffer_bytes: 4 << 20,
        argument_bytes: GPU_ARGUMENT_BYTES,
        printf_buffer_bytes: crate::launch::PRINTF.capacity,
        max_local_size: [adapter.max_group_size.into(); 3],
        preferred_group_multiple: adapter.facts.sub_group_size.into(),
        vector_bytes: 0,
        shared_memory: match adapter.has_one_pointer {
            true => SharedMemory::Coarse,
            false => SharedMemory::DeviceOnly,
        },
        timer_resolution_ns: (adapter.nanoseconds_per_tick.ceil() as u64).max(1),
    }
}
