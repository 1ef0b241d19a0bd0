//! The facts about a device that its back end must find out.

use sorrel_protocol::target::Target;

/// What the application is told that the device is. Nothing in the runtime follows from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Cpu,
    Gpu,
}

/// Where a device keeps buffers, and so when their bytes must move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryModel {
    /// It reaches all of the process's memory, so nothing is ever moved for it.
    Process,
    /// It works at full speed in the [`super::MemoryKind::Host`] memory that it allocates, so the
    /// host's copy of a buffer can be its own too.
    Integrated,
    /// It has memory of its own, and gets a copy of each buffer.
    Discrete,
}

/// How far the host and a device share addresses. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SharedMemory {
    None,
    /// Device USM alone. Its addresses must differ from the host's and from any other device's,
    /// since the application names the memory by nothing else.
    DeviceOnly,
    /// Coarse-grained SVM, and the three kinds of USM.
    Coarse,
    /// Fine-grained SVM with atomics, and any pointer of the process.
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PciAddress {
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
    pub function: u32,
}

/// Whatever the compiler must know too, such as features and group sizes, is in `target`.
#[derive(Clone, Debug)]
pub struct Properties {
    pub kind: DeviceKind,
    /// What to compile for.
    pub target: Target,
    pub name: String,
    pub vendor: String,
    /// The PCI vendor id.
    pub vendor_id: u32,
    /// For `cl_khr_pci_bus_info`.
    pub pci_address: Option<PciAddress>,
    /// The queries that the vendor's own extensions add, each with its `cl_uint`.
    pub vendor_answers: Vec<(u32, u32)>,
    /// The same in every process, for the same hardware.
    pub uuid: [u8; 16],
    pub compute_units: u32,
    pub clock_mhz: u32,
    pub partitionable: bool,
    /// Whether the compute units are the host's own cores, which can also run native kernels.
    pub uses_host_cores: bool,
    pub memory_model: MemoryModel,
    pub memory_bytes: u64,
    pub max_allocation_bytes: u64,
    pub error_correction: bool,
    /// The largest cache in front of global memory.
    pub cache_bytes: u64,
    pub cache_line_bytes: u32,
    pub local_memory_bytes: u64,
    /// Whether local memory is hardware of its own, and not a part of global memory.
    pub dedicated_local_memory: bool,
    pub constant_buffer_bytes: u64,
    /// The largest argument block.
    pub argument_bytes: u64,
    pub printf_buffer_bytes: u64,
    pub max_local_size: [u64; 3],
    pub preferred_group_multiple: u64,
    /// The bytes of a SIMD register, or 0 if a work-item has none to itself.
    pub vector_bytes: u32,
    pub shared_memory: SharedMemory,
    pub timer_resolution_ns: u64,
}
