//! The one table of what each target offers.
//!
//! The driver answers device queries from it and the compiler defines macros from it, so the two
//! cannot disagree. A row belongs here only when a test uses what it names.

use crate::job::Target;
use Targets::All;

/// An extension, or an optional feature of OpenCL C.
#[derive(Clone, Copy, Debug)]
pub struct Feature {
    pub name: &'static str,
    /// Major, minor and patch.
    pub version: [u32; 3],
    /// Whether kernels see a macro of this name. Extensions of the host API alone have none.
    pub has_macro: bool,
    pub targets: Targets,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Targets {
    All,
    Cpu,
    Cuda,
}

const EXTENSIONS: &[Feature] = &[
    host("cl_khr_icd", All).version([2, 0, 1]),
    host("cl_khr_create_command_queue", All),
    host("cl_khr_device_uuid", All),
    host("cl_khr_suggested_local_work_size", All),
    host("cl_khr_command_buffer", All).version([0, 9, 8]),
    host("cl_intel_unified_shared_memory", All).version([1, 1, 0]),
    kernel("cl_khr_image2d_from_buffer", All),
    host("cl_khr_extended_versioning", All),
    host("cl_khr_il_program", All),
    host("cl_khr_spir", All),
    host("cl_khr_spirv_linkonce_odr", All),
    host("cl_khr_spirv_no_integer_wrap_decoration", All),
    host("cl_khr_spirv_queries", All),
    kernel("cl_intel_required_subgroup_size", All),
    kernel("cl_khr_byte_addressable_store", All),
    kernel("cl_khr_fp64", All),
    kernel("cl_khr_global_int32_base_atomics", All),
    kernel("cl_khr_global_int32_extended_atomics", All),
    kernel("cl_khr_local_int32_base_atomics", All),
    kernel("cl_khr_local_int32_extended_atomics", All),
    kernel("cl_khr_int64_base_atomics", All),
    kernel("cl_khr_int64_extended_atomics", All),
    kernel("cl_khr_fp16", All),
    kernel("cl_khr_extended_bit_ops", All),
    kernel("cl_khr_integer_dot_product", All).version([2, 0, 0]),
    kernel("cl_khr_expect_assume", All),
    kernel("cl_ext_float_atomics", All),
    kernel("cl_khr_subgroup_extended_types", All),
    kernel("cl_khr_subgroup_shuffle", All),
    kernel("cl_khr_subgroup_shuffle_relative", All),
    kernel("cl_khr_subgroup_rotate", All),
    kernel("cl_khr_subgroup_ballot", All),
    kernel("cl_khr_subgroup_non_uniform_vote", All),
    kernel("cl_khr_subgroup_non_uniform_arithmetic", All),
    kernel("cl_khr_subgroup_clustered_reduce", All),
    kernel("cl_khr_depth_images", All),
    kernel("cl_khr_3d_image_writes", All),
    kernel("cl_khr_srgb_image_writes", All),
];

const LANGUAGE_FEATURES: &[Feature] = &[
    // Each is a macro in OpenCL C 3.0 and later.
    language("__opencl_c_int64", All),
    language("__opencl_c_fp64", All),
    language("__opencl_c_atomic_order_acq_rel", All),
    language("__opencl_c_atomic_order_seq_cst", All),
    language("__opencl_c_atomic_scope_device", All),
    language("__opencl_c_atomic_scope_all_devices", All),
    language("__opencl_c_generic_address_space", All),
    language("__opencl_c_program_scope_global_variables", All),
    language("__opencl_c_subgroups", All),
    language("__opencl_c_work_group_collective_functions", All),
    language("__opencl_c_pipes", All),
    language("__opencl_c_images", All),
    language("__opencl_c_read_write_images", All),
    language("__opencl_c_3d_image_writes", All),
    language("__opencl_c_integer_dot_product_input_4x8bit", All),
    language("__opencl_c_integer_dot_product_input_4x8bit_packed", All),
    language("__opencl_c_ext_fp16_global_atomic_add", All),
    language("__opencl_c_ext_fp16_global_atomic_min_max", All),
    language("__opencl_c_ext_fp16_global_atomic_load_store", All),
    language("__opencl_c_ext_fp16_local_atomic_add", All),
    language("__opencl_c_ext_fp16_local_atomic_min_max", All),
    language("__opencl_c_ext_fp16_local_atomic_load_store", All),
    language("__opencl_c_ext_fp32_global_atomic_add", All),
    language("__opencl_c_ext_fp32_global_atomic_min_max", All),
    language("__opencl_c_ext_fp32_local_atomic_add", All),
    language("__opencl_c_ext_fp32_local_atomic_min_max", All),
    language("__opencl_c_ext_fp64_global_atomic_add", All),
    language("__opencl_c_ext_fp64_global_atomic_min_max", All),
    language("__opencl_c_ext_fp64_local_atomic_add", All),
    language("__opencl_c_ext_fp64_local_atomic_min_max", All),
];

/// The rows of `CL_DEVICE_EXTENSIONS`.
pub fn extensions(target: &Target) -> impl Iterator<Item = &'static Feature> + use<> {
    offered(EXTENSIONS, target)
}

/// The rows of `CL_DEVICE_OPENCL_C_FEATURES`.
pub fn language_features(target: &Target) -> impl Iterator<Item = &'static Feature> + use<> {
    offered(LANGUAGE_FEATURES, target)
}

/// The rows of `CL_PLATFORM_EXTENSIONS`: those that every kind of device has.
pub fn platform_extensions() -> impl Iterator<Item = &'static Feature> {
    EXTENSIONS.iter().filter(|feature| feature.targets == All)
}

/// Whether `target` has the extension or language feature called `name`.
pub fn has(target: &Target, name: &str) -> bool {
    extensions(target).chain(language_features(target)).any(|feature| feature.name == name)
}

fn offered(
    table: &'static [Feature],
    target: &Target,
) -> impl Iterator<Item = &'static Feature> + use<> {
    let own = match target {
        Target::Cpu(_) => Targets::Cpu,
        Target::Cuda { .. } => Targets::Cuda,
    };
    table.iter().filter(move |feature| feature.targets == All || feature.targets == own)
}

/// An extension of the host API alone.
const fn host(name: &'static str, targets: Targets) -> Feature {
    Feature { name, version: [1, 0, 0], has_macro: false, targets }
}

/// An extension that kernels can test for.
const fn kernel(name: &'static str, targets: Targets) -> Feature {
    Feature { has_macro: true, ..host(name, targets) }
}

const fn language(name: &'static str, targets: Targets) -> Feature {
    kernel(name, targets).version([3, 0, 0])
}

impl Feature {
    const fn version(self, version: [u32; 3]) -> Self {
        Self { version, ..self }
    }
}
