//! The queries, with their numbers from the OpenCL headers.

use super::Kind::{
    self, Bool, Bytes, Choice, Flags, Hex, Long, Longs, NamedVersions, PciAddress, Text, Uint,
    Version, Words,
};
use super::{Groups, Property, Since};

const fn property(key: u32, name: &'static str, kind: Kind) -> Property {
    Property { key, name, kind }
}

type Names = &'static [&'static str];

const TYPES: Names = &["DEFAULT", "CPU", "GPU", "ACCELERATOR", "CUSTOM"];
const CACHES: Names = &["NONE", "READ_ONLY", "READ_WRITE"];
const LOCAL_MEMORIES: Names = &["NONE", "LOCAL", "GLOBAL"];
const FLOATS: Names = &[
    "DENORM",
    "INF_NAN",
    "ROUND_TO_NEAREST",
    "ROUND_TO_ZERO",
    "ROUND_TO_INF",
    "FMA",
    "SOFT_FLOAT",
    "CORRECTLY_ROUNDED_DIVIDE_SQRT",
];
const EXECUTION: Names = &["KERNEL", "NATIVE_KERNEL"];
const QUEUES: Names = &["OUT_OF_ORDER_EXEC_MODE", "PROFILING", "ON_DEVICE", "ON_DEVICE_DEFAULT"];
const AFFINITIES: Names =
    &["NUMA", "L4_CACHE", "L3_CACHE", "L2_CACHE", "L1_CACHE", "NEXT_PARTITIONABLE"];
const SVM: Names = &["COARSE_GRAIN_BUFFER", "FINE_GRAIN_BUFFER", "FINE_GRAIN_SYSTEM", "ATOMICS"];
const ATOMICS: Names = &[
    "ORDER_RELAXED",
    "ORDER_ACQ_REL",
    "ORDER_SEQ_CST",
    "SCOPE_WORK_ITEM",
    "SCOPE_WORK_GROUP",
    "SCOPE_DEVICE",
    "SCOPE_ALL_DEVICES",
];
const ENQUEUE: Names = &["SUPPORTED", "REPLACEABLE_DEFAULT"];

#[rustfmt::skip]
pub const PLATFORM: Groups = &[
    (Since::Version(1, 0), &[
        property(0x0902, "CL_PLATFORM_NAME", Text),
        property(0x0903, "CL_PLATFORM_VENDOR", Text),
        property(0x0901, "CL_PLATFORM_VERSION", Text),
        property(0x0900, "CL_PLATFORM_PROFILE", Text),
        property(0x0904, "CL_PLATFORM_EXTENSIONS", Words),
    ]),
    (Since::Version(2, 1), &[
        property(0x0905, "CL_PLATFORM_HOST_TIMER_RESOLUTION", Long),
    ]),
    (Since::Version(3, 0), &[
        property(0x0906, "CL_PLATFORM_NUMERIC_VERSION", Version),
        property(0x0907, "CL_PLATFORM_EXTENSIONS_WITH_VERSION", NamedVersions),
    ]),
];

#[rustfmt::skip]
pub const DEVICE: Groups = &[
    (Since::Version(1, 0), &[
        property(0x102B, "CL_DEVICE_NAME", Text),
        property(0x102C, "CL_DEVICE_VENDOR", Text),
        property(0x102F, "CL_DEVICE_VERSION", Text),
        property(0x102D, "CL_DRIVER_VERSION", Text),
        property(0x102E, "CL_DEVICE_PROFILE", Text),
        property(0x1000, "CL_DEVICE_TYPE", Flags(TYPES)),
        property(0x1001, "CL_DEVICE_VENDOR_ID", Uint),
        property(0x1002, "CL_DEVICE_MAX_COMPUTE_UNITS", Uint),
        property(0x100C, "CL_DEVICE_MAX_CLOCK_FREQUENCY", Uint),
        property(0x100D, "CL_DEVICE_ADDRESS_BITS", Uint),
        property(0x1003, "CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS", Uint),
        property(0x1005, "CL_DEVICE_MAX_WORK_ITEM_SIZES", Longs),
        property(0x1004, "CL_DEVICE_MAX_WORK_GROUP_SIZE", Long),
        property(0x101F, "CL_DEVICE_GLOBAL_MEM_SIZE", Bytes),
        property(0x1010, "CL_DEVICE_MAX_MEM_ALLOC_SIZE", Bytes),
        property(0x101E, "CL_DEVICE_GLOBAL_MEM_CACHE_SIZE", Bytes),
        property(0x1023, "CL_DEVICE_LOCAL_MEM_SIZE", Bytes),
        property(0x1020, "CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE", Bytes),
        property(0x1017, "CL_DEVICE_MAX_PARAMETER_SIZE", Bytes),
        property(0x101C, "CL_DEVICE_GLOBAL_MEM_CACHE_TYPE", Choice(CACHES)),
        property(0x1022, "CL_DEVICE_LOCAL_MEM_TYPE", Choice(LOCAL_MEMORIES)),
        property(0x101D, "CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE", Uint),
        property(0x1021, "CL_DEVICE_MAX_CONSTANT_ARGS", Uint),
        property(0x1019, "CL_DEVICE_MEM_BASE_ADDR_ALIGN", Uint),
        property(0x1006, "CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR", Uint),
        property(0x1007, "CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT", Uint),
        property(0x1008, "CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT", Uint),
        property(0x1009, "CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG", Uint),
        property(0x100A, "CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT", Uint),
        property(0x100B, "CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE", Uint),
        property(0x101B, "CL_DEVICE_SINGLE_FP_CONFIG", Flags(FLOATS)),
        property(0x1027, "CL_DEVICE_AVAILABLE", Bool),
        property(0x1028, "CL_DEVICE_COMPILER_AVAILABLE", Bool),
        property(0x1026, "CL_DEVICE_ENDIAN_LITTLE", Bool),
        property(0x1024, "CL_DEVICE_ERROR_CORRECTION_SUPPORT", Bool),
        property(0x1016, "CL_DEVICE_IMAGE_SUPPORT", Bool),
        property(0x100E, "CL_DEVICE_MAX_READ_IMAGE_ARGS", Uint),
        property(0x100F, "CL_DEVICE_MAX_WRITE_IMAGE_ARGS", Uint),
        property(0x1018, "CL_DEVICE_MAX_SAMPLERS", Uint),
        property(0x1011, "CL_DEVICE_IMAGE2D_MAX_WIDTH", Long),
        property(0x1012, "CL_DEVICE_IMAGE2D_MAX_HEIGHT", Long),
        property(0x1013, "CL_DEVICE_IMAGE3D_MAX_WIDTH", Long),
        property(0x1014, "CL_DEVICE_IMAGE3D_MAX_HEIGHT", Long),
        property(0x1015, "CL_DEVICE_IMAGE3D_MAX_DEPTH", Long),
        property(0x1025, "CL_DEVICE_PROFILING_TIMER_RESOLUTION", Long),
        property(0x1029, "CL_DEVICE_EXECUTION_CAPABILITIES", Flags(EXECUTION)),
        property(0x102A, "CL_DEVICE_QUEUE_ON_HOST_PROPERTIES", Flags(QUEUES)),
        property(0x1030, "CL_DEVICE_EXTENSIONS", Words),
    ]),
    (Since::Version(1, 1), &[
        property(0x103D, "CL_DEVICE_OPENCL_C_VERSION", Text),
        property(0x1035, "CL_DEVICE_HOST_UNIFIED_MEMORY", Bool),
        property(0x1034, "CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF", Uint),
        property(0x1036, "CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR", Uint),
        property(0x1037, "CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT", Uint),
        property(0x1038, "CL_DEVICE_NATIVE_VECTOR_WIDTH_INT", Uint),
        property(0x1039, "CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG", Uint),
        property(0x103A, "CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT", Uint),
        property(0x103B, "CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE", Uint),
        property(0x103C, "CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF", Uint),
    ]),
    (Since::Version(1, 2), &[
        property(0x1032, "CL_DEVICE_DOUBLE_FP_CONFIG", Flags(FLOATS)),
        property(0x103E, "CL_DEVICE_LINKER_AVAILABLE", Bool),
        property(0x1048, "CL_DEVICE_PREFERRED_INTEROP_USER_SYNC", Bool),
        property(0x103F, "CL_DEVICE_BUILT_IN_KERNELS", Text),
        property(0x1040, "CL_DEVICE_IMAGE_MAX_BUFFER_SIZE", Long),
        property(0x1041, "CL_DEVICE_IMAGE_MAX_ARRAY_SIZE", Long),
        property(0x1049, "CL_DEVICE_PRINTF_BUFFER_SIZE", Bytes),
        property(0x1043, "CL_DEVICE_PARTITION_MAX_SUB_DEVICES", Uint),
        property(0x1044, "CL_DEVICE_PARTITION_PROPERTIES", Longs),
        property(0x1045, "CL_DEVICE_PARTITION_AFFINITY_DOMAIN", Flags(AFFINITIES)),
    ]),
    (Since::Version(2, 0), &[
        property(0x1053, "CL_DEVICE_SVM_CAPABILITIES", Flags(SVM)),
        property(0x104D, "CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE", Bytes),
        property(0x1054, "CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE", Bytes),
        property(0x104E, "CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES", Flags(QUEUES)),
        property(0x104F, "CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE", Uint),
        property(0x1050, "CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE", Uint),
        property(0x1051, "CL_DEVICE_MAX_ON_DEVICE_QUEUES", Uint),
        property(0x1052, "CL_DEVICE_MAX_ON_DEVICE_EVENTS", Uint),
        property(0x104C, "CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS", Uint),
        property(0x104A, "CL_DEVICE_IMAGE_PITCH_ALIGNMENT", Uint),
        property(0x104B, "CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT", Uint),
        property(0x1055, "CL_DEVICE_MAX_PIPE_ARGS", Uint),
        property(0x1056, "CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS", Uint),
        property(0x1057, "CL_DEVICE_PIPE_MAX_PACKET_SIZE", Uint),
        property(0x1058, "CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT", Uint),
        property(0x1059, "CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT", Uint),
        property(0x105A, "CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT", Uint),
    ]),
    (Since::Version(2, 1), &[
        property(0x105B, "CL_DEVICE_IL_VERSION", Words),
        property(0x105C, "CL_DEVICE_MAX_NUM_SUB_GROUPS", Uint),
        property(0x105D, "CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS", Bool),
    ]),
    (Since::Version(3, 0), &[
        property(0x105E, "CL_DEVICE_NUMERIC_VERSION", Version),
        property(0x1072, "CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED", Text),
        property(0x1067, "CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE", Long),
        property(0x1063, "CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES", Flags(ATOMICS)),
        property(0x1064, "CL_DEVICE_ATOMIC_FENCE_CAPABILITIES", Flags(ATOMICS)),
        property(0x1070, "CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES", Flags(ENQUEUE)),
        property(0x1065, "CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT", Bool),
        property(0x1068, "CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT", Bool),
        property(0x1069, "CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT", Bool),
        property(0x1071, "CL_DEVICE_PIPE_SUPPORT", Bool),
        property(0x1066, "CL_DEVICE_OPENCL_C_ALL_VERSIONS", NamedVersions),
        property(0x106F, "CL_DEVICE_OPENCL_C_FEATURES", NamedVersions),
        property(0x1061, "CL_DEVICE_ILS_WITH_VERSION", NamedVersions),
        property(0x1062, "CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION", NamedVersions),
        property(0x1060, "CL_DEVICE_EXTENSIONS_WITH_VERSION", NamedVersions),
    ]),
    (Since::Extension("cl_khr_fp16"), &[
        property(0x1033, "CL_DEVICE_HALF_FP_CONFIG", Flags(FLOATS)),
    ]),
    (Since::Extension("cl_khr_il_program"), &[
        property(0x105B, "CL_DEVICE_IL_VERSION_KHR", Words),
    ]),
    (Since::Extension("cl_khr_spir"), &[
        property(0x40E0, "CL_DEVICE_SPIR_VERSIONS", Words),
    ]),
    (Since::Extension("cl_khr_device_uuid"), &[
        property(0x106A, "CL_DEVICE_UUID_KHR", Hex),
        property(0x106B, "CL_DRIVER_UUID_KHR", Hex),
    ]),
    (Since::Extension("cl_khr_pci_bus_info"), &[
        property(0x410F, "CL_DEVICE_PCI_BUS_INFO_KHR", PciAddress),
    ]),
    (Since::Extension("cl_intel_required_subgroup_size"), &[
        property(0x4108, "CL_DEVICE_SUB_GROUP_SIZES_INTEL", Longs),
    ]),
];
