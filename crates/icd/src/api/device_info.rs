//! `clGetDeviceInfo`. The answers come from the device's properties, and from the description of
//! its target, which the compiler reads too.

use super::bits;
use super::platform::{
    NameVersion, Platform, RELEASE, VERSION, names, packed_version, version_text,
};
use crate::abi::Info;
use crate::cl;
use sorrel_protocol::abi::ALIGNMENT;
use sorrel_protocol::features::{SPIRV_INSTRUCTION_SETS, SPIRV_VERSIONS};
use sorrel_protocol::target::Arithmetic;
use sorrel_runtime::device::{MemoryModel, SharedMemory};
use sorrel_runtime::memory::{MAX_PACKET_BYTES, image_limits};
use sorrel_runtime::{LogicalDevice, Partition, Result};

pub const QUEUE_PROPERTIES: u64 =
    cl::QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | cl::QUEUE_PROFILING_ENABLE;

/// The size of a program-scope variable that is sure to work.
const GLOBAL_VARIABLE_BYTES: u64 = 64 << 20;

/// Each group of queries hands those that are not its own to the next.
pub fn answer(device: &LogicalDevice, name: u32, info: Info) -> Result<()> {
    let properties = device.properties();
    let target = &properties.target;
    match name {
        cl::DEVICE_TYPE => info.ulong(super::device::type_bit(properties.kind)),
        cl::DEVICE_NAME => info.text(&properties.name),
        cl::DEVICE_VENDOR => info.text(&properties.vendor),
        cl::DEVICE_VENDOR_ID => info.uint(properties.vendor_id),
        cl::DEVICE_PLATFORM => info.ulong(Platform::own().0),
        cl::DEVICE_PROFILE => info.text("FULL_PROFILE"),
        cl::DRIVER_VERSION => info.text(RELEASE),
        cl::DEVICE_VERSION => info.text(version_text()),
        cl::DEVICE_NUMERIC_VERSION => info.uint(packed_version(VERSION)),
        cl::DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => info.text("v0000-01-01-00"),
        cl::DEVICE_UUID => info.list(&properties.uuid),
        cl::DRIVER_UUID => {
            let text = format!("Sorrel {RELEASE}\0\0\0\0\0\0\0\0\0");
            info.list(&text.as_bytes()[..16])
        }
        cl::DEVICE_LUID_VALID => info.flag(false),
        cl::DEVICE_LUID => info.ulong(0),
        cl::DEVICE_NODE_MASK => info.uint(0),
        cl::DEVICE_AVAILABLE
        | cl::DEVICE_COMPILER_AVAILABLE
        | cl::DEVICE_LINKER_AVAILABLE
        | cl::DEVICE_ENDIAN_LITTLE
        | cl::DEVICE_PREFERRED_INTEROP_USER_SYNC => info.flag(true),
        cl::DEVICE_EXTENSIONS => info.text(names(target.features.extensions())),
        cl::DEVICE_EXTENSIONS_WITH_VERSION => {
            info.list(&NameVersion::list(target.features.extensions()))
        }
        cl::DEVICE_BUILT_IN_KERNELS => info.text(""),
        cl::DEVICE_BUILT_IN_KERNELS_WITH_VERSION => info.list::<NameVersion>(&[]),
        _ => execution(device, name, info),
    }
}

fn execution(device: &LogicalDevice, name: u32, info: Info) -> Result<()> {
    let properties = device.properties();
    let [equally, by_counts] =
        [cl::DEVICE_PARTITION_EQUALLY, cl::DEVICE_PARTITION_BY_COUNTS].map(u64::from);
    match name {
        cl::DEVICE_MAX_COMPUTE_UNITS => info.uint(properties.compute_units),
        cl::DEVICE_MAX_CLOCK_FREQUENCY => info.uint(properties.clock_mhz),
        cl::DEVICE_PROFILING_TIMER_RESOLUTION => info.ulong(properties.timer_resolution_ns),
        cl::DEVICE_MAX_WORK_ITEM_DIMENSIONS => info.uint(3),
        cl::DEVICE_MAX_WORK_GROUP_SIZE => info.ulong(properties.target.max_group_size),
        cl::DEVICE_MAX_WORK_GROUP_SIZES => info.list(&properties.max_local_size),
        cl::DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            info.ulong(properties.preferred_group_multiple)
        }
        cl::DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => info.flag(true),
        cl::DEVICE_MAX_NUM_SUB_GROUPS => {
            let smallest = properties
                .target
                .sub_groups
                .sizes
                .first()
                .filter(|_| device.has("__opencl_c_subgroups"));
            info.uint(smallest.map_or(0, |&size| properties.target.max_group_size as u32 / size))
        }
        cl::DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
            info.flag(device.has("cl_khr_subgroups"))
        }
        cl::DEVICE_SUB_GROUP_SIZES_INTEL if device.has("cl_intel_required_subgroup_size") => info
            .list(
                &properties
                    .target
                    .sub_groups
                    .sizes
                    .iter()
                    .copied()
                    .map(u64::from)
                    .collect::<Vec<_>>(),
            ),
        cl::DEVICE_EXECUTION_CAPABILITIES => info.ulong(bits([
            (true, cl::EXEC_KERNEL),
            (properties.uses_host_cores, cl::EXEC_NATIVE_KERNEL),
        ])),
        cl::DEVICE_QUEUE_ON_HOST_PROPERTIES => info.ulong(QUEUE_PROPERTIES),
        cl::DEVICE_DEVICE_ENQUEUE_CAPABILITIES | cl::DEVICE_QUEUE_ON_DEVICE_PROPERTIES => {
            info.ulong(0)
        }
        cl::DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | cl::DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | cl::DEVICE_MAX_ON_DEVICE_QUEUES
        | cl::DEVICE_MAX_ON_DEVICE_EVENTS => info.uint(0),
        cl::DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => {
            info.ulong(cl::COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR)
        }
        cl::DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => info.ulong(QUEUE_PROPERTIES),
        cl::DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => info.ulong(0),
        cl::DEVICE_PARENT_DEVICE => info.optional_handle(device.parent()),
        cl::DEVICE_PARTITION_MAX_SUB_DEVICES => info.uint(device.max_sub_devices()),
        cl::DEVICE_PARTITION_PROPERTIES if device.max_sub_devices() == 0 => info.ulong(0),
        cl::DEVICE_PARTITION_PROPERTIES => info.list(&[equally, by_counts]),
        cl::DEVICE_PARTITION_AFFINITY_DOMAIN => info.ulong(0),
        cl::DEVICE_PARTITION_TYPE => match device.partition() {
            None => info.ulong(0),
            Some(&Partition::Equally(share)) => info.list(&[equally, share, 0]),
            Some(Partition::ByCounts(counts)) => {
                info.list(&[&[by_counts], &counts[..], &[0, 0]].concat())
            }
        },
        _ => memory(device, name, info),
    }
}

fn memory(device: &LogicalDevice, name: u32, info: Info) -> Result<()> {
    let properties = device.properties();
    let (shares, shares_all) = (
        properties.shared_memory >= SharedMemory::Coarse,
        properties.shared_memory == SharedMemory::System,
    );
    let atomic =
        cl::UNIFIED_SHARED_MEMORY_ACCESS_INTEL | cl::UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
    let concurrent = atomic
        | cl::UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
        | cl::UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;
    let has_unified = device.has("cl_intel_unified_shared_memory");
    let unified = |least: u64| {
        bits([(has_unified && shares, least), (has_unified && shares_all, concurrent)])
    };
    match name {
        cl::DEVICE_ADDRESS_BITS => info.uint(64),
        cl::DEVICE_GLOBAL_MEM_SIZE => info.ulong(properties.memory_bytes),
        cl::DEVICE_MAX_MEM_ALLOC_SIZE => info.ulong(properties.max_allocation_bytes),
        cl::DEVICE_GLOBAL_MEM_CACHE_TYPE => info.uint(cl::READ_WRITE_CACHE),
        cl::DEVICE_GLOBAL_MEM_CACHE_SIZE => info.ulong(properties.cache_bytes),
        cl::DEVICE_GLOBAL_MEM_CACHELINE_SIZE => info.uint(properties.cache_line_bytes),
        cl::DEVICE_ERROR_CORRECTION_SUPPORT => info.flag(properties.error_correction),
        cl::DEVICE_HOST_UNIFIED_MEMORY => {
            info.flag(properties.memory_model != MemoryModel::Discrete)
        }
        cl::DEVICE_LOCAL_MEM_TYPE => {
            info.uint(if properties.dedicated_local_memory { cl::LOCAL } else { cl::GLOBAL })
        }
        cl::DEVICE_LOCAL_MEM_SIZE => info.ulong(properties.local_memory_bytes),
        cl::DEVICE_MAX_CONSTANT_BUFFER_SIZE => info.ulong(properties.constant_buffer_bytes),
        cl::DEVICE_MAX_CONSTANT_ARGS => info.uint(64),
        cl::DEVICE_MAX_PARAMETER_SIZE => info.ulong(properties.argument_bytes),
        cl::DEVICE_PRINTF_BUFFER_SIZE => info.ulong(properties.printf_buffer_bytes),
        cl::DEVICE_MEM_BASE_ADDR_ALIGN => info.uint(ALIGNMENT as u32 * 8),
        cl::DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => info.uint(ALIGNMENT as u32),
        cl::DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | cl::DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | cl::DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => info.uint(0),
        cl::DEVICE_MAX_GLOBAL_VARIABLE_SIZE | cl::DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            let has_variables = device.has("__opencl_c_program_scope_global_variables");
            info.ulong(if has_variables { GLOBAL_VARIABLE_BYTES } else { 0 })
        }
        cl::DEVICE_SVM_CAPABILITIES => {
            let fine = cl::DEVICE_SVM_FINE_GRAIN_BUFFER | cl::DEVICE_SVM_FINE_GRAIN_SYSTEM;
            let fine = fine | cl::DEVICE_SVM_ATOMICS;
            info.ulong(bits([(shares, cl::DEVICE_SVM_COARSE_GRAIN_BUFFER), (shares_all, fine)]))
        }
        cl::DEVICE_HOST_MEM_CAPABILITIES_INTEL => {
            info.ulong(unified(cl::UNIFIED_SHARED_MEMORY_ACCESS_INTEL))
        }
        cl::DEVICE_DEVICE_MEM_CAPABILITIES_INTEL => {
            let has_own = properties.shared_memory >= SharedMemory::DeviceOnly;
            info.ulong(bits([(has_own, unified(0) | atomic)]))
        }
        cl::DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => info.ulong(unified(atomic)),
        cl::DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
        | cl::DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => info.ulong(unified(0)),
        _ => images_and_pipes(device, name, info),
    }
}

fn images_and_pipes(device: &LogicalDevice, name: u32, info: Info) -> Result<()> {
    let with = |feature: &str, limit: u32| if device.has(feature) { limit } else { 0 };
    let side = |limit: u64| u64::from(with("__opencl_c_images", 1)) * limit;
    match name {
        cl::DEVICE_IMAGE_SUPPORT => info.flag(device.has("__opencl_c_images")),
        cl::DEVICE_MAX_READ_IMAGE_ARGS => info.uint(with("__opencl_c_images", 128)),
        cl::DEVICE_MAX_WRITE_IMAGE_ARGS => info.uint(with("__opencl_c_images", 64)),
        cl::DEVICE_MAX_READ_WRITE_IMAGE_ARGS => info.uint(with("__opencl_c_read_write_images", 64)),
        cl::DEVICE_MAX_SAMPLERS => info.uint(with("__opencl_c_images", 64)),
        cl::DEVICE_IMAGE2D_MAX_WIDTH | cl::DEVICE_IMAGE2D_MAX_HEIGHT => {
            info.ulong(side(image_limits::SIDE_2D))
        }
        cl::DEVICE_IMAGE3D_MAX_WIDTH
        | cl::DEVICE_IMAGE3D_MAX_HEIGHT
        | cl::DEVICE_IMAGE3D_MAX_DEPTH => info.ulong(side(image_limits::SIDE_3D)),
        cl::DEVICE_IMAGE_MAX_BUFFER_SIZE => info.ulong(side(image_limits::BUFFER_PIXELS)),
        cl::DEVICE_IMAGE_MAX_ARRAY_SIZE => info.ulong(side(image_limits::LAYERS)),
        cl::DEVICE_IMAGE_PITCH_ALIGNMENT | cl::DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            info.uint(with("cl_khr_image2d_from_buffer", 1))
        }
        cl::DEVICE_PIPE_SUPPORT => info.flag(device.has("__opencl_c_pipes")),
        cl::DEVICE_MAX_PIPE_ARGS => info.uint(with("__opencl_c_pipes", 16)),
        cl::DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => info.uint(with("__opencl_c_pipes", 1)),
        cl::DEVICE_PIPE_MAX_PACKET_SIZE => info.uint(with("__opencl_c_pipes", MAX_PACKET_BYTES)),
        _ => arithmetic(device, name, info),
    }
}

fn arithmetic(device: &LogicalDevice, name: u32, info: Info) -> Result<()> {
    let lanes = |bytes: u32| (device.properties().vector_bytes / bytes).clamp(1, 16);
    let floats = device.properties().target.floats;
    let has_double = device.has("cl_khr_fp64");
    let has_half = device.has("cl_khr_fp16");
    let has_dot = device.has("cl_khr_integer_dot_product");
    let has_float_atomics = device.has("cl_ext_float_atomics");
    match name {
        cl::DEVICE_SINGLE_FP_CONFIG => {
            let exact =
                (floats.single.correctly_rounded_divide_sqrt, cl::FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
            info.ulong(bits([(true, float_config(floats.single)), exact]))
        }
        cl::DEVICE_DOUBLE_FP_CONFIG => {
            info.ulong(bits([(has_double, float_config(floats.double))]))
        }
        cl::DEVICE_HALF_FP_CONFIG => info.ulong(bits([(has_half, float_config(floats.half))])),
        // Work-items fill the lanes, so scalar source runs as fast as any.
        cl::DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..cl::DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => {
            info.uint(1)
        }
        cl::DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => info.uint(has_double.into()),
        cl::DEVICE_PREFERRED_VECTOR_WIDTH_HALF => info.uint(has_half.into()),
        cl::DEVICE_NATIVE_VECTOR_WIDTH_CHAR => info.uint(lanes(1)),
        cl::DEVICE_NATIVE_VECTOR_WIDTH_SHORT => info.uint(lanes(2)),
        cl::DEVICE_NATIVE_VECTOR_WIDTH_INT | cl::DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => {
            info.uint(lanes(4))
        }
        cl::DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => info.uint(if has_double { lanes(8) } else { 0 }),
        cl::DEVICE_NATIVE_VECTOR_WIDTH_LONG => info.uint(lanes(8)),
        cl::DEVICE_NATIVE_VECTOR_WIDTH_HALF => info.uint(if has_half { lanes(4) } else { 0 }),
        cl::DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES if has_dot => info.ulong(
            cl::DEVICE_INTEGER_DOT_PRODUCT_INPUT_4X8BIT
                | cl::DEVICE_INTEGER_DOT_PRODUCT_INPUT_4X8BIT_PACKED,
        ),
        cl::DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | cl::DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4X8BIT_PACKED
            if has_dot =>
        {
            info.list(&[0u32; 6])
        }
        cl::DEVICE_ATOMIC_MEMORY_CAPABILITIES => info.ulong(atomics(device)),
        cl::DEVICE_ATOMIC_FENCE_CAPABILITIES => info.ulong(
            atomics(device) | cl::DEVICE_ATOMIC_ORDER_ACQ_REL | cl::DEVICE_ATOMIC_SCOPE_WORK_ITEM,
        ),
        cl::DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT if has_float_atomics => {
            info.ulong(float_atomics(device, 16))
        }
        cl::DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT if has_float_atomics => {
            info.ulong(float_atomics(device, 32))
        }
        cl::DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT if has_float_atomics => {
            info.ulong(float_atomics(device, 64))
        }
        _ => languages(device, name, info),
    }
}

/// The library's `fma` rounds once even where no instruction does, so every type has `FP_FMA`.
fn float_config(arithmetic: Arithmetic) -> u64 {
    bits([
        (true, cl::FP_INF_NAN | cl::FP_ROUND_TO_NEAREST | cl::FP_FMA),
        (arithmetic.denormals, cl::FP_DENORM),
        (arithmetic.directed_rounding, cl::FP_ROUND_TO_ZERO | cl::FP_ROUND_TO_INF),
    ])
}

fn atomics(device: &LogicalDevice) -> u64 {
    bits([
        (true, cl::DEVICE_ATOMIC_ORDER_RELAXED | cl::DEVICE_ATOMIC_SCOPE_WORK_GROUP),
        (device.has("__opencl_c_atomic_order_acq_rel"), cl::DEVICE_ATOMIC_ORDER_ACQ_REL),
        (device.has("__opencl_c_atomic_order_seq_cst"), cl::DEVICE_ATOMIC_ORDER_SEQ_CST),
        (device.has("__opencl_c_atomic_scope_device"), cl::DEVICE_ATOMIC_SCOPE_DEVICE),
        (device.has("__opencl_c_atomic_scope_all_devices"), cl::DEVICE_ATOMIC_SCOPE_ALL_DEVICES),
    ])
}

fn float_atomics(device: &LogicalDevice, width: u32) -> u64 {
    let has = |what: &str| device.has(&format!("__opencl_c_ext_fp{width}_{what}"));
    // Loads and stores of the wider types are core functions, and have no feature of their own.
    let is_core = width == 32
        || width == 64 && device.has("cl_khr_fp64") && device.has("cl_khr_int64_base_atomics");
    bits([
        (is_core || has("global_atomic_load_store"), cl::DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT),
        (has("global_atomic_add"), cl::DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT),
        (has("global_atomic_min_max"), cl::DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT),
        (is_core || has("local_atomic_load_store"), cl::DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT),
        (has("local_atomic_add"), cl::DEVICE_LOCAL_FP_ATOMIC_ADD_EXT),
        (has("local_atomic_min_max"), cl::DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT),
    ])
}

fn languages(device: &LogicalDevice, name: u32, info: Info) -> Result<()> {
    let target = &device.properties().target;
    let has_spirv = device.has("cl_khr_il_program");
    let spirv_versions = SPIRV_VERSIONS.iter().filter(|_| has_spirv);
    let pointers =
        |texts: &[&std::ffi::CStr]| texts.iter().map(|text| text.as_ptr()).collect::<Vec<_>>();
    match name {
        // OpenCL C 2.0 needs device-side enqueue, and 3.0 and later are asked for by name.
        cl::DEVICE_OPENCL_C_VERSION => info.text("OpenCL C 1.2 Sorrel"),
        cl::DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => info.uint(packed_version([1, 2, 0])),
        cl::DEVICE_OPENCL_C_ALL_VERSIONS => {
            let versions = [[1, 0, 0], [1, 1, 0], [1, 2, 0], [3, 0, 0], [3, 1, 0]];
            let offered = versions.into_iter().filter(|&version| version <= VERSION);
            info.list(
                &offered.map(|version| NameVersion::new("OpenCL C", version)).collect::<Vec<_>>(),
            )
        }
        cl::DEVICE_OPENCL_C_FEATURES => {
            info.list(&NameVersion::list(target.features.language_features()))
        }
        cl::DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => {
            info.flag(device.has("__opencl_c_generic_address_space"))
        }
        cl::DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            info.flag(device.has("__opencl_c_work_group_collective_functions"))
        }
        cl::DEVICE_IL_VERSION => {
            let names = spirv_versions.map(|(major, minor)| format!("SPIR-V_{major}.{minor}"));
            info.text(names.collect::<Vec<_>>().join(" "))
        }
        cl::DEVICE_ILS_WITH_VERSION => {
            let names =
                spirv_versions.map(|&(major, minor)| NameVersion::new("SPIR-V", [major, minor, 0]));
            info.list(&names.collect::<Vec<_>>())
        }
        cl::DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS if has_spirv => {
            info.list(&pointers(SPIRV_INSTRUCTION_SETS))
        }
        cl::DEVICE_SPIRV_EXTENSIONS if has_spirv => {
            info.list(&pointers(&target.features.spirv_extensions()))
        }
        cl::DEVICE_SPIRV_CAPABILITIES if has_spirv => {
            info.list(&target.features.spirv_capabilities())
        }
        cl::DEVICE_SPIR_VERSIONS if device.has("cl_khr_spir") => info.text("1.2"),
        _ => info.unknown(name),
    }
}
