//! `clGetDeviceInfo`. The answers come from the device's properties, and from the description of
//! its target, which the compiler reads too.

use super::disguise;
use super::platform::{
    NameVersion, Platform, RELEASE, VERSION, names, packed_version, version_text,
};
use super::{bits, float_atomics};
use crate::abi::Info;
use opencl_sys as cl;
use sorrel_protocol::abi::ALIGNMENT;
use sorrel_protocol::enqueue::MAX_EVENTS;
use sorrel_protocol::features::{SPIRV_INSTRUCTION_SETS, SPIRV_VERSIONS};
use sorrel_protocol::target::Arithmetic;
use sorrel_runtime::command::Fields;
use sorrel_runtime::device::{MemoryModel, SharedMemory};
use sorrel_runtime::memory::{MAX_PACKET_BYTES, image_limits};
use sorrel_runtime::watch::{self, Counter};
use sorrel_runtime::{LogicalDevice, OnDevice, Partition, Result};

pub const QUEUE_PROPERTIES: u64 =
    cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | cl::CL_QUEUE_PROFILING_ENABLE;

/// The size of a program-scope variable that is sure to work.
const GLOBAL_VARIABLE_BYTES: u64 = 64 << 20;

/// Each group of queries hands those that are not its own to the next.
pub fn answer(device: &LogicalDevice, name: u32, info: Info) -> Result<()> {
    let properties = device.properties();
    let target = &properties.target;
    match name {
        cl::CL_DEVICE_TYPE => {
            watch::count(Counter::ReadType);
            info.ulong(disguise::type_bit(properties.kind))
        }
        cl::CL_DEVICE_NAME => info.text(&properties.name),
        cl::CL_DEVICE_VENDOR => {
            watch::count(Counter::ReadVendor);
            info.text(disguise::vendor(&properties.vendor))
        }
        cl::CL_DEVICE_VENDOR_ID => info.uint(properties.vendor_id),
        cl::CL_DEVICE_PLATFORM => info.ulong(Platform::own().0),
        cl::CL_DEVICE_PROFILE => info.text("FULL_PROFILE"),
        cl::CL_DRIVER_VERSION => info.text(RELEASE),
        cl::CL_DEVICE_VERSION => info.text(version_text()),
        cl::CL_DEVICE_NUMERIC_VERSION => info.uint(packed_version(VERSION)),
        cl::CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => info.text("v0000-01-01-00"),
        cl::CL_DEVICE_UUID => info.list(&properties.uuid),
        cl::CL_DRIVER_UUID => {
            let text = format!("Sorrel {RELEASE}\0\0\0\0\0\0\0\0\0");
            info.list(&text.as_bytes()[..16])
        }
        cl::CL_DEVICE_LUID_VALID => info.flag(false),
        cl::CL_DEVICE_LUID => info.ulong(0),
        cl::CL_DEVICE_NODE_MASK => info.uint(0),
        cl::CL_DEVICE_AVAILABLE
        | cl::CL_DEVICE_COMPILER_AVAILABLE
        | cl::CL_DEVICE_LINKER_AVAILABLE
        | cl::CL_DEVICE_ENDIAN_LITTLE
        | cl::CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => info.flag(true),
        cl::CL_DEVICE_EXTENSIONS => info.text(names(target.features.extensions())),
        cl::CL_DEVICE_EXTENSIONS_WITH_VERSION => {
            info.list(&NameVersion::list(target.features.extensions()))
        }
        cl::CL_DEVICE_BUILT_IN_KERNELS => info.text(""),
        cl::CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => info.list::<NameVersion>(&[]),
        _ => execution(device, name, info),
    }
}

fn execution(device: &LogicalDevice, name: u32, info: Info) -> Result<()> {
    let properties = device.properties();
    let [equally, by_counts] =
        [cl::CL_DEVICE_PARTITION_EQUALLY, cl::CL_DEVICE_PARTITION_BY_COUNTS].map(|it| it as u64);
    let with_queues = |limit: u32| if device.has_device_queues() { limit } else { 0 };
    match name {
        cl::CL_DEVICE_MAX_COMPUTE_UNITS => info.uint(properties.compute_units),
        cl::CL_DEVICE_MAX_CLOCK_FREQUENCY => info.uint(properties.clock_mhz),
        cl::CL_DEVICE_PROFILING_TIMER_RESOLUTION => info.ulong(properties.timer_resolution_ns),
        cl::CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => info.uint(3),
        cl::CL_DEVICE_MAX_WORK_GROUP_SIZE => info.ulong(properties.target.max_group_size),
        cl::CL_DEVICE_MAX_WORK_GROUP_SIZES => info.list(&properties.max_local_size),
        cl::CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            info.ulong(properties.preferred_group_multiple)
        }
        cl::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => info.flag(true),
        cl::CL_DEVICE_MAX_NUM_SUB_GROUPS => {
            let smallest = properties
                .target
                .sub_groups
                .sizes
                .first()
                .filter(|_| device.has("__opencl_c_subgroups"));
            info.uint(smallest.map_or(0, |&size| properties.target.max_group_size as u32 / size))
        }
        cl::CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
            info.flag(device.has("cl_khr_subgroups"))
        }
        // A version's major number has ten bits, so it cannot say 2021.
        cl::CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT => info.uint(1 << 22),
        // Without its extension too, since no core query tells the sizes.
        cl::CL_DEVICE_SUB_GROUP_SIZES_INTEL if device.has("__opencl_c_subgroups") => info.list(
            &properties.target.sub_groups.sizes.iter().copied().map(u64::from).collect::<Vec<_>>(),
        ),
        cl::CL_DEVICE_EXECUTION_CAPABILITIES => info.ulong(bits([
            (true, cl::CL_EXEC_KERNEL),
            (properties.uses_host_cores, cl::CL_EXEC_NATIVE_KERNEL),
        ])),
        cl::CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR if device.has("cl_khr_kernel_clock") => info
            .ulong(
                cl::CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR
                    | cl::CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR
                    | cl::CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR,
            ),
        cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => info.ulong(QUEUE_PROPERTIES),
        cl::CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            let all = cl::CL_DEVICE_QUEUE_SUPPORTED | cl::CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT;
            info.ulong(bits([(device.has_device_queues(), all)]))
        }
        cl::CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => {
            info.ulong(bits([(device.has_device_queues(), QUEUE_PROPERTIES)]))
        }
        cl::CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => {
            info.uint(with_queues(OnDevice::PREFERRED_BYTES))
        }
        cl::CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => info.uint(with_queues(OnDevice::MAX_BYTES)),
        cl::CL_DEVICE_MAX_ON_DEVICE_QUEUES => info.uint(with_queues(OnDevice::MAX_QUEUES)),
        cl::CL_DEVICE_MAX_ON_DEVICE_EVENTS => info.uint(with_queues(MAX_EVENTS)),
        cl::CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => info.ulong(bits([
            (true, cl::CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR),
            (true, cl::CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR),
            (device.has_device_queues(), cl::CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR),
        ])),
        cl::CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => info.ulong(Fields::all().bits()),
        cl::CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => info.ulong(QUEUE_PROPERTIES),
        cl::CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => info.ulong(0),
        cl::CL_DEVICE_PARENT_DEVICE => info.optional_handle(device.parent()),
        cl::CL_DEVICE_PARTITION_MAX_SUB_DEVICES => info.uint(device.max_sub_devices()),
        cl::CL_DEVICE_PARTITION_PROPERTIES if device.max_sub_devices() == 0 => info.ulong(0),
        cl::CL_DEVICE_PARTITION_PROPERTIES => info.list(&[equally, by_counts]),
        cl::CL_DEVICE_PARTITION_AFFINITY_DOMAIN => info.ulong(0),
        cl::CL_DEVICE_PARTITION_TYPE => match device.partition() {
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
    let atomic = cl::CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
        | cl::CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
    let concurrent = atomic
        | cl::CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
        | cl::CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL;
    let has_unified = device.has("cl_intel_unified_shared_memory");
    let unified = |least: u64| {
        bits([(has_unified && shares, least), (has_unified && shares_all, concurrent)])
    };
    match name {
        cl::CL_DEVICE_ADDRESS_BITS => info.uint(64),
        cl::CL_DEVICE_GLOBAL_MEM_SIZE => info.ulong(properties.memory_bytes),
        cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE => info.ulong(properties.max_allocation_bytes),
        cl::CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => info.uint(cl::CL_READ_WRITE_CACHE),
        cl::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => info.ulong(properties.cache_bytes),
        cl::CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => info.uint(properties.cache_line_bytes),
        cl::CL_DEVICE_ERROR_CORRECTION_SUPPORT => info.flag(properties.error_correction),
        cl::CL_DEVICE_HOST_UNIFIED_MEMORY => {
            info.flag(properties.memory_model != MemoryModel::Discrete)
        }
        cl::CL_DEVICE_LOCAL_MEM_TYPE => {
            info.uint(if properties.dedicated_local_memory { cl::CL_LOCAL } else { cl::CL_GLOBAL })
        }
        cl::CL_DEVICE_LOCAL_MEM_SIZE => info.ulong(properties.local_memory_bytes),
        cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => info.ulong(properties.constant_buffer_bytes),
        cl::CL_DEVICE_MAX_CONSTANT_ARGS => info.uint(64),
        cl::CL_DEVICE_MAX_PARAMETER_SIZE => info.ulong(properties.argument_bytes),
        cl::CL_DEVICE_PRINTF_BUFFER_SIZE => info.ulong(properties.printf_buffer_bytes),
        cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN => info.uint(ALIGNMENT as u32 * 8),
        cl::CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => info.uint(ALIGNMENT as u32),
        cl::CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | cl::CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | cl::CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => info.uint(0),
        cl::CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE
        | cl::CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            let has_variables = device.has("__opencl_c_program_scope_global_variables");
            info.ulong(if has_variables { GLOBAL_VARIABLE_BYTES } else { 0 })
        }
        cl::CL_DEVICE_SVM_CAPABILITIES => {
            let fine = cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER | cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;
            let fine = fine | cl::CL_DEVICE_SVM_ATOMICS;
            info.ulong(bits([(shares, cl::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER), (shares_all, fine)]))
        }
        cl::CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL => {
            info.ulong(unified(cl::CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL))
        }
        cl::CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL => {
            let has_own = properties.shared_memory >= SharedMemory::DeviceOnly;
            info.ulong(bits([(has_own, unified(0) | atomic)]))
        }
        cl::CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => info.ulong(unified(atomic)),
        cl::CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
        | cl::CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => info.ulong(unified(0)),
        _ => images_and_pipes(device, name, info),
    }
}

fn images_and_pipes(device: &LogicalDevice, name: u32, info: Info) -> Result<()> {
    let with = |feature: &str, limit: u32| if device.has(feature) { limit } else { 0 };
    let side = |limit: u64| u64::from(with("__opencl_c_images", 1)) * limit;
    match name {
        cl::CL_DEVICE_IMAGE_SUPPORT => info.flag(device.has("__opencl_c_images")),
        cl::CL_DEVICE_MAX_READ_IMAGE_ARGS => info.uint(with("__opencl_c_images", 128)),
        cl::CL_DEVICE_MAX_WRITE_IMAGE_ARGS => info.uint(with("__opencl_c_images", 64)),
        cl::CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            info.uint(with("__opencl_c_read_write_images", 64))
        }
        cl::CL_DEVICE_MAX_SAMPLERS => info.uint(with("__opencl_c_images", 64)),
        cl::CL_DEVICE_IMAGE2D_MAX_WIDTH | cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT => {
            info.ulong(side(image_limits::side_2d(device.properties())))
        }
        cl::CL_DEVICE_IMAGE3D_MAX_WIDTH
        | cl::CL_DEVICE_IMAGE3D_MAX_HEIGHT
        | cl::CL_DEVICE_IMAGE3D_MAX_DEPTH => info.ulong(side(image_limits::SIDE_3D)),
        cl::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => info.ulong(side(image_limits::BUFFER_PIXELS)),
        cl::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => info.ulong(side(image_limits::LAYERS)),
        cl::CL_DEVICE_IMAGE_PITCH_ALIGNMENT | cl::CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            info.uint(with("cl_khr_image2d_from_buffer", 1))
        }
        cl::CL_DEVICE_PIPE_SUPPORT => info.flag(device.has("__opencl_c_pipes")),
        cl::CL_DEVICE_MAX_PIPE_ARGS => info.uint(with("__opencl_c_pipes", 16)),
        cl::CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => info.uint(with("__opencl_c_pipes", 1)),
        cl::CL_DEVICE_PIPE_MAX_PACKET_SIZE => info.uint(with("__opencl_c_pipes", MAX_PACKET_BYTES)),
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
        cl::CL_DEVICE_SINGLE_FP_CONFIG => {
            let exact = (
                floats.single.correctly_rounded_divide_sqrt,
                cl::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
            );
            info.ulong(bits([(true, float_config(floats.single)), exact]))
        }
        cl::CL_DEVICE_DOUBLE_FP_CONFIG => {
            info.ulong(bits([(has_double, float_config(floats.double))]))
        }
        cl::CL_DEVICE_HALF_FP_CONFIG => info.ulong(bits([(has_half, float_config(floats.half))])),
        // Work-items fill the lanes, so scalar source runs as fast as any.
        cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => {
            info.uint(1)
        }
        cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => info.uint(has_double.into()),
        cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF => info.uint(has_half.into()),
        cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => info.uint(lanes(1)),
        cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => info.uint(lanes(2)),
        cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_INT | cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => {
            info.uint(lanes(4))
        }
        cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            info.uint(if has_double { lanes(8) } else { 0 })
        }
        cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG => info.uint(lanes(8)),
        cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => info.uint(if has_half { lanes(4) } else { 0 }),
        cl::CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES if has_dot => info.ulong(
            cl::CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT
                | cl::CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
        ),
        cl::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | cl::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED
            if has_dot =>
        {
            info.list(&[0u32; 6])
        }
        cl::CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => info.ulong(atomics(device)),
        cl::CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => info.ulong(
            atomics(device)
                | cl::CL_DEVICE_ATOMIC_ORDER_ACQ_REL
                | cl::CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM,
        ),
        float_atomics::DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT if has_float_atomics => {
            info.ulong(float_atomics::capabilities(device, 16))
        }
        float_atomics::DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT if has_float_atomics => {
            info.ulong(float_atomics::capabilities(device, 32))
        }
        float_atomics::DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT if has_float_atomics => {
            info.ulong(float_atomics::capabilities(device, 64))
        }
        _ => languages(device, name, info),
    }
}

/// The library's `fma` rounds once even where no instruction does, so every type has `FP_FMA`.
fn float_config(arithmetic: Arithmetic) -> u64 {
    bits([
        (true, cl::CL_FP_INF_NAN | cl::CL_FP_ROUND_TO_NEAREST | cl::CL_FP_FMA),
        (arithmetic.denormals, cl::CL_FP_DENORM),
        (arithmetic.directed_rounding, cl::CL_FP_ROUND_TO_ZERO | cl::CL_FP_ROUND_TO_INF),
    ])
}

fn atomics(device: &LogicalDevice) -> u64 {
    bits([
        (true, cl::CL_DEVICE_ATOMIC_ORDER_RELAXED | cl::CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP),
        (device.has("__opencl_c_atomic_order_acq_rel"), cl::CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
        (device.has("__opencl_c_atomic_order_seq_cst"), cl::CL_DEVICE_ATOMIC_ORDER_SEQ_CST),
        (device.has("__opencl_c_atomic_scope_device"), cl::CL_DEVICE_ATOMIC_SCOPE_DEVICE),
        (device.has("__opencl_c_atomic_scope_all_devices"), cl::CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES),
    ])
}

fn languages(device: &LogicalDevice, name: u32, info: Info) -> Result<()> {
    let target = &device.properties().target;
    let has_spirv = device.has("cl_khr_il_program");
    let spirv_versions = SPIRV_VERSIONS.iter().filter(|_| has_spirv);
    let pointers =
        |texts: &[&std::ffi::CStr]| texts.iter().map(|text| text.as_ptr()).collect::<Vec<_>>();
    // The last version that has all of each earlier one. 3.0 and later are asked for by name.
    let whole @ [major, minor, _] =
        if target.features.has_all_of_c20() { [2, 0, 0] } else { [1, 2, 0] };
    match name {
        cl::CL_DEVICE_OPENCL_C_VERSION => info.text(format!("OpenCL C {major}.{minor} Sorrel")),
        cl::CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => info.uint(packed_version(whole)),
        cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            let versions = [[1, 0, 0], [1, 1, 0], [1, 2, 0], [2, 0, 0], [3, 0, 0], [3, 1, 0]];
            let is_offered =
                |version: &_| *version <= whole || ([3, 0, 0]..=VERSION).contains(version);
            let offered = versions.into_iter().filter(is_offered);
            info.list(
                &offered.map(|version| NameVersion::new("OpenCL C", version)).collect::<Vec<_>>(),
            )
        }
        cl::CL_DEVICE_OPENCL_C_FEATURES => {
            info.list(&NameVersion::list(target.features.language_features()))
        }
        cl::CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => {
            info.flag(device.has("__opencl_c_generic_address_space"))
        }
        cl::CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            info.flag(device.has("__opencl_c_work_group_collective_functions"))
        }
        cl::CL_DEVICE_IL_VERSION => {
            let names = spirv_versions.map(|(major, minor)| format!("SPIR-V_{major}.{minor}"));
            info.text(names.collect::<Vec<_>>().join(" "))
        }
        cl::CL_DEVICE_ILS_WITH_VERSION => {
            let names =
                spirv_versions.map(|&(major, minor)| NameVersion::new("SPIR-V", [major, minor, 0]));
            info.list(&names.collect::<Vec<_>>())
        }
        cl::CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS if has_spirv => {
            info.list(&pointers(SPIRV_INSTRUCTION_SETS))
        }
        cl::CL_DEVICE_SPIRV_EXTENSIONS if has_spirv => {
            info.list(&pointers(&target.features.spirv_extensions()))
        }
        cl::CL_DEVICE_SPIRV_CAPABILITIES if has_spirv => {
            info.list(&target.features.spirv_capabilities())
        }
        cl::CL_DEVICE_SPIR_VERSIONS if device.has("cl_khr_spir") => info.text("1.2"),
        _ => hardware(device, name, info),
    }
}

fn hardware(device: &LogicalDevice, name: u32, info: Info) -> Result<()> {
    let properties = device.properties();
    if let (cl::CL_DEVICE_PCI_BUS_INFO_KHR, Some(pci)) = (name, properties.pci_address) {
        return info.list(&[pci.domain, pci.bus, pci.device, pci.function]);
    }
    match properties.vendor_answers.iter().find(|(query, _)| *query == name) {
        Some(&(_, value)) => info.uint(value),
        None => super::external::answer(name, Some(device), info),
    }
}
