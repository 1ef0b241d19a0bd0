//! The one list of what Sorrel can advertise, and the part of it that a device offers.
//!
//! The driver answers device queries from it and the compiler defines macros from it, so the two
//! cannot disagree. A row belongs here only when a test uses what it names.

use crate::options::Language;
use serde::{Deserialize, Serialize};
use spirv::Capability as C;
use std::ffi::CStr;

/// The SPIR-V versions that `cl_khr_il_program` brings, as (major, minor).
pub const SPIRV_VERSIONS: [(u32, u32); 7] =
    [(1, 0), (1, 1), (1, 2), (1, 3), (1, 4), (1, 5), (1, 6)];

/// The extended instruction sets that `cl_khr_il_program` brings.
pub const SPIRV_INSTRUCTION_SETS: &[&CStr] = &[c"OpenCL.std"];

const TABLE: &[Feature] = &[
    host("cl_khr_icd").version([2, 0, 1]),
    host("cl_khr_create_command_queue"),
    host("cl_khr_device_uuid"),
    host("cl_khr_suggested_local_work_size"),
    host("cl_khr_command_buffer").version([0, 9, 8]),
    host("cl_khr_command_buffer_mutable_dispatch")
        .version([0, 9, 5])
        .needs(&["cl_khr_command_buffer"]),
    host("cl_intel_unified_shared_memory").version([1, 1, 0]),
    host("cl_ext_buffer_device_address").version([1, 0, 2]),
    host("cl_ext_immutable_memory_objects"),
    host("cl_khr_gl_sharing").of_linux(),
    host("cl_khr_gl_event").of_linux().needs(&["cl_khr_gl_sharing"]),
    host("cl_khr_semaphore"),
    host("cl_khr_external_semaphore").of_linux().version([1, 0, 1]).needs(&["cl_khr_semaphore"]),
    host("cl_khr_external_semaphore_sync_fd").of_linux().needs(&["cl_khr_external_semaphore"]),
    host("cl_khr_external_memory").of_linux().version([1, 0, 1]),
    host("cl_khr_external_memory_dma_buf").of_linux().needs(&["cl_khr_external_memory"]),
    kernel("cl_khr_image2d_from_buffer").needs(&["__opencl_c_images"]),
    host("cl_khr_extended_versioning"),
    host("cl_khr_il_program").capabilities(&[
        C::Addresses,
        C::Linkage,
        C::Kernel,
        C::Vector16,
        C::Float16Buffer,
        C::Int64,
        C::Int16,
        C::Int8,
        C::UniformDecoration,
    ]),
    host("cl_khr_spir"),
    host("cl_khr_spirv_linkonce_odr")
        .needs(&["cl_khr_il_program"])
        .spirv_extensions(&[c"SPV_KHR_linkonce_odr"]),
    host("cl_khr_spirv_no_integer_wrap_decoration")
        .needs(&["cl_khr_il_program"])
        .spirv_extensions(&[c"SPV_KHR_no_integer_wrap_decoration"]),
    host("cl_khr_spirv_queries").needs(&["cl_khr_il_program"]),
    kernel("cl_intel_required_subgroup_size").needs(&["__opencl_c_subgroups"]),
    kernel("cl_intel_subgroups").needs(&["cl_intel_required_subgroup_size", "__opencl_c_images"]),
    kernel("cl_khr_subgroups").needs(&["__opencl_c_subgroups"]),
    kernel("cl_amd_media_ops"),
    kernel("cl_amd_media_ops2"),
    host("cl_ext_cxx_for_opencl"),
    kernel("cl_khr_byte_addressable_store"),
    kernel("cl_khr_fp64").needs(&["__opencl_c_fp64"]).capabilities(&[C::Float64]),
    kernel("cl_khr_global_int32_base_atomics"),
    kernel("cl_khr_global_int32_extended_atomics"),
    kernel("cl_khr_local_int32_base_atomics"),
    kernel("cl_khr_local_int32_extended_atomics"),
    kernel("cl_khr_int64_base_atomics").capabilities(&[C::Int64Atomics]),
    kernel("cl_khr_int64_extended_atomics").needs(&["cl_khr_int64_base_atomics"]),
    kernel("cl_khr_fp16").capabilities(&[C::Float16]),
    kernel("cl_khr_extended_bit_ops")
        .spirv_extensions(&[c"SPV_KHR_bit_instructions"])
        .capabilities(&[C::BitInstructions]),
    kernel("cl_khr_integer_dot_product")
        .version([2, 0, 0])
        .spirv_extensions(&[c"SPV_KHR_integer_dot_product"])
        .capabilities(&[C::DotProductInput4x8Bit, C::DotProductInput4x8BitPacked, C::DotProduct]),
    kernel("cl_khr_expect_assume")
        .spirv_extensions(&[c"SPV_KHR_expect_assume"])
        .capabilities(&[C::ExpectAssumeKHR]),
    kernel("cl_khr_extended_async_copies"),
    kernel("cl_khr_async_work_group_copy_fence"),
    kernel("cl_khr_work_group_uniform_arithmetic")
        .since(Language::C20)
        .needs(&["__opencl_c_work_group_collective_functions"])
        .spirv_extensions(&[c"SPV_KHR_uniform_group_instructions"])
        .capabilities(&[C::GroupUniformArithmeticKHR]),
    kernel("cl_khr_kernel_clock")
        .spirv_extensions(&[c"SPV_KHR_shader_clock"])
        .capabilities(&[C::ShaderClockKHR]),
    kernel("cl_ext_float_atomics").since(Language::C20).spirv_extensions(&[
        c"SPV_EXT_shader_atomic_float_add",
        c"SPV_EXT_shader_atomic_float_min_max",
    ]),
    kernel("cl_khr_subgroup_extended_types").needs(&["__opencl_c_subgroups"]),
    kernel("cl_khr_subgroup_shuffle")
        .needs(&["__opencl_c_subgroups"])
        .capabilities(&[C::GroupNonUniformShuffle]),
    kernel("cl_khr_subgroup_shuffle_relative")
        .needs(&["__opencl_c_subgroups"])
        .capabilities(&[C::GroupNonUniformShuffleRelative]),
    kernel("cl_khr_subgroup_rotate")
        .needs(&["__opencl_c_subgroups"])
        .spirv_extensions(&[c"SPV_KHR_subgroup_rotate"])
        .capabilities(&[C::GroupNonUniformRotateKHR]),
    kernel("cl_khr_subgroup_ballot")
        .needs(&["__opencl_c_subgroups"])
        .capabilities(&[C::GroupNonUniformBallot]),
    kernel("cl_khr_subgroup_non_uniform_vote")
        .needs(&["__opencl_c_subgroups"])
        .capabilities(&[C::GroupNonUniform, C::GroupNonUniformVote]),
    kernel("cl_khr_subgroup_non_uniform_arithmetic")
        .needs(&["__opencl_c_subgroups"])
        .capabilities(&[C::GroupNonUniformArithmetic]),
    kernel("cl_khr_subgroup_clustered_reduce")
        .needs(&["__opencl_c_subgroups"])
        .capabilities(&[C::GroupNonUniformClustered]),
    kernel("cl_khr_depth_images").since(Language::C12).needs(&["__opencl_c_images"]),
    kernel("cl_khr_3d_image_writes").needs(&["__opencl_c_3d_image_writes"]),
    kernel("cl_khr_srgb_image_writes").needs(&["__opencl_c_images"]),
    kernel("cl_khr_mipmap_image").since(Language::C20).needs(&["__opencl_c_images"]),
    kernel("cl_khr_mipmap_image_writes")
        .since(Language::C20)
        .needs(&["cl_khr_mipmap_image"])
        .capabilities(&[C::ImageMipmap]),
    host("cl_khr_external_memory_opaque_fd").of_hardware().needs(&["cl_khr_external_memory"]),
    host("cl_khr_external_semaphore_opaque_fd").of_hardware().needs(&["cl_khr_external_semaphore"]),
    host("cl_khr_pci_bus_info").of_hardware(),
    kernel("cl_nv_compiler_options").of_hardware(),
    kernel("cl_nv_device_attribute_query").of_hardware(),
    kernel("cl_nv_pragma_unroll").of_hardware(),
    // Only the queries about SPIR-V show this row. OpenCL's own extension for it is still a draft.
    host("SPV_KHR_cooperative_matrix")
        .of_hardware()
        .needs(&["cl_khr_il_program"])
        .spirv_extensions(&[c"SPV_KHR_cooperative_matrix"])
        .capabilities(&[C::CooperativeMatrixKHR]),
    language("__opencl_c_int64"),
    language("__opencl_c_fp64").needs(&["cl_khr_fp64"]),
    language("__opencl_c_atomic_order_acq_rel"),
    language("__opencl_c_atomic_order_seq_cst"),
    language("__opencl_c_atomic_scope_device"),
    language("__opencl_c_atomic_scope_all_devices"),
    language("__opencl_c_generic_address_space").capabilities(&[C::GenericPointer]),
    language("__opencl_c_program_scope_global_variables"),
    language("__opencl_c_subgroups").capabilities(&[C::Groups, C::SubgroupDispatch]),
    language("__opencl_c_work_group_collective_functions"),
    language("__opencl_c_pipes")
        .needs(&["__opencl_c_generic_address_space"])
        .capabilities(&[C::Pipes]),
    language("__opencl_c_device_enqueue")
        .needs(&["__opencl_c_generic_address_space", "__opencl_c_program_scope_global_variables"])
        .capabilities(&[C::DeviceEnqueue]),
    language("__opencl_c_images").capabilities(&[
        C::ImageBasic,
        C::LiteralSampler,
        C::Sampled1D,
        C::Image1D,
        C::SampledBuffer,
        C::ImageBuffer,
    ]),
    language("__opencl_c_read_write_images")
        .needs(&["__opencl_c_images"])
        .capabilities(&[C::ImageReadWrite]),
    language("__opencl_c_3d_image_writes").needs(&["__opencl_c_images", "cl_khr_3d_image_writes"]),
    // Clang declares the extension's functions only under these two.
    language("__opencl_c_integer_dot_product_input_4x8bit")
        .since(Language::C10)
        .needs(&["cl_khr_integer_dot_product"]),
    language("__opencl_c_integer_dot_product_input_4x8bit_packed")
        .since(Language::C10)
        .needs(&["cl_khr_integer_dot_product"]),
    // The same holds for the clocks.
    language("__opencl_c_kernel_clock_scope_device")
        .since(Language::C10)
        .needs(&["cl_khr_kernel_clock"]),
    language("__opencl_c_kernel_clock_scope_work_group")
        .since(Language::C10)
        .needs(&["cl_khr_kernel_clock"]),
    language("__opencl_c_kernel_clock_scope_sub_group")
        .since(Language::C10)
        .needs(&["cl_khr_kernel_clock"]),
    language("__opencl_c_ext_fp16_global_atomic_add")
        .needs(&["cl_ext_float_atomics", "cl_khr_fp16"])
        .spirv_extensions(&[c"SPV_EXT_shader_atomic_float16_add"])
        .capabilities(&[C::AtomicFloat16AddEXT]),
    language("__opencl_c_ext_fp16_global_atomic_min_max")
        .needs(&["cl_ext_float_atomics", "cl_khr_fp16"])
        .capabilities(&[C::AtomicFloat16MinMaxEXT]),
    language("__opencl_c_ext_fp16_global_atomic_load_store")
        .needs(&["cl_ext_float_atomics", "cl_khr_fp16"]),
    language("__opencl_c_ext_fp16_local_atomic_add")
        .needs(&["cl_ext_float_atomics", "cl_khr_fp16"]),
    language("__opencl_c_ext_fp16_local_atomic_min_max")
        .needs(&["cl_ext_float_atomics", "cl_khr_fp16"]),
    language("__opencl_c_ext_fp16_local_atomic_load_store")
        .needs(&["cl_ext_float_atomics", "cl_khr_fp16"]),
    language("__opencl_c_ext_fp32_global_atomic_add")
        .needs(&["cl_ext_float_atomics"])
        .capabilities(&[C::AtomicFloat32AddEXT]),
    language("__opencl_c_ext_fp32_global_atomic_min_max")
        .needs(&["cl_ext_float_atomics"])
        .capabilities(&[C::AtomicFloat32MinMaxEXT]),
    language("__opencl_c_ext_fp32_local_atomic_add").needs(&["cl_ext_float_atomics"]),
    language("__opencl_c_ext_fp32_local_atomic_min_max").needs(&["cl_ext_float_atomics"]),
    language("__opencl_c_ext_fp64_global_atomic_add")
        .needs(&["cl_ext_float_atomics", "cl_khr_fp64", "cl_khr_int64_base_atomics"])
        .capabilities(&[C::AtomicFloat64AddEXT]),
    language("__opencl_c_ext_fp64_global_atomic_min_max")
        .needs(&["cl_ext_float_atomics", "cl_khr_fp64", "cl_khr_int64_base_atomics"])
        .capabilities(&[C::AtomicFloat64MinMaxEXT]),
    language("__opencl_c_ext_fp64_local_atomic_add").needs(&[
        "cl_ext_float_atomics",
        "cl_khr_fp64",
        "cl_khr_int64_base_atomics",
    ]),
    language("__opencl_c_ext_fp64_local_atomic_min_max").needs(&[
        "cl_ext_float_atomics",
        "cl_khr_fp64",
        "cl_khr_int64_base_atomics",
    ]),
];

/// An extension, or an optional feature of OpenCL C.
#[derive(Clone, Copy, Debug)]
pub struct Feature {
    pub name: &'static str,
    /// Major, minor and patch.
    pub version: [u32; 3],
    /// Whether kernels see a macro of this name. Extensions of the host API alone have none.
    pub has_macro: bool,
    /// Whether it is about one kind of hardware, and so no part of [`Features::ALL`].
    is_of_hardware: bool,
    /// The first language version in which they see it: the first that has the types it needs.
    pub since: Language,
    /// The rows without which no device has this one.
    needs: &'static [&'static str],
    /// What a device that has it lists for SPIR-V.
    spirv_extensions: &'static [&'static CStr],
    capabilities: &'static [C],
}

/// A set of the list's rows, with one bit for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Features(u128);

impl Features {
    /// All that the compiler and the runtime can give any device. A row about one kind of hardware
    /// takes [`Self::with`].
    pub const ALL: Self = {
        let (mut bits, mut index) = (0, 0);
        while index < TABLE.len() {
            bits |= (!TABLE[index].is_of_hardware as u128) << index;
            index += 1;
        }
        Self(bits)
    };

    /// # Panics
    /// If the list has no row of one of the names.
    pub fn with(self, names: &[&str]) -> Self {
        Self(names.iter().fold(self.0, |bits, name| bits | known_bit(name)))
    }

    /// Adds those of these rows whose needs the set meets.
    pub fn with_if_possible(self, names: &[&str]) -> Self {
        let named = TABLE.iter().filter(|row| names.contains(&row.name));
        let possible = named.filter(|row| row.needs.iter().all(|need| self.has(need)));
        possible.fold(self, |set, row| set.with(&[row.name]))
    }

    /// Takes away these rows, and all that need them.
    ///
    /// # Panics
    /// If the list has no row of one of the names.
    pub fn without(self, names: &[&str]) -> Self {
        names.iter().fold(self, |set, name| {
            let bit = known_bit(name);
            if set.0 & bit == 0 {
                return set;
            }
            let dependants = TABLE.iter().filter(|row| row.needs.contains(name));
            dependants.fold(Self(set.0 & !bit), |set, row| set.without(&[row.name]))
        })
    }

    /// Whether the set has the extension or language feature called `name`.
    pub fn has(self, name: &str) -> bool {
        bit(name).is_some_and(|bit| self.0 & bit != 0)
    }

    /// Whether the set has all that OpenCL C 2.0 has and 3.0 made optional.
    pub fn has_all_of_c20(self) -> bool {
        let needed = [
            "__opencl_c_atomic_order_acq_rel",
            "__opencl_c_atomic_order_seq_cst",
            "__opencl_c_atomic_scope_device",
            "__opencl_c_atomic_scope_all_devices",
            "__opencl_c_device_enqueue",
            "__opencl_c_pipes",
            "__opencl_c_work_group_collective_functions",
        ];
        let with_images = ["__opencl_c_3d_image_writes", "__opencl_c_read_write_images"];
        let has_all = |names: &[&str]| names.iter().all(|name| self.0 & known_bit(name) != 0);
        has_all(&needed) && (!self.has("__opencl_c_images") || has_all(&with_images))
    }

    pub fn iter(self) -> impl Iterator<Item = &'static Feature> + Clone {
        let rows = TABLE.iter().enumerate();
        rows.filter(move |(index, _)| self.0 >> index & 1 != 0).map(|(_, row)| row)
    }

    /// The rows of `CL_DEVICE_EXTENSIONS`.
    pub fn extensions(self) -> impl Iterator<Item = &'static Feature> {
        self.iter().filter(|row| row.is_extension())
    }

    /// The rows of `CL_DEVICE_OPENCL_C_FEATURES`. Each is a macro in OpenCL C 3.0 and later.
    pub fn language_features(self) -> impl Iterator<Item = &'static Feature> {
        self.iter().filter(|row| row.name.starts_with("__opencl_c_"))
    }

    /// `CL_DEVICE_SPIRV_EXTENSIONS`.
    pub fn spirv_extensions(self) -> Vec<&'static CStr> {
        sorted(self.iter().flat_map(|row| row.spirv_extensions).copied())
    }

    /// `CL_DEVICE_SPIRV_CAPABILITIES`.
    pub fn spirv_capabilities(self) -> Vec<u32> {
        sorted(self.iter().flat_map(|row| row.capabilities).map(|&it| it as u32))
    }
}

fn bit(name: &str) -> Option<u128> {
    TABLE.iter().position(|row| row.name == name).map(|index| 1 << index)
}

fn known_bit(name: &str) -> u128 {
    bit(name).unwrap_or_else(|| panic!("there is no feature {name}"))
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    items
}

/// An extension of the host API alone.
const fn host(name: &'static str) -> Feature {
    Feature {
        name,
        version: [1, 0, 0],
        has_macro: false,
        is_of_hardware: false,
        since: Language::C10,
        needs: &[],
        spirv_extensions: &[],
        capabilities: &[],
    }
}

/// An extension that kernels can test for.
const fn kernel(name: &'static str) -> Feature {
    Feature { has_macro: true, ..host(name) }
}

const fn language(name: &'static str) -> Feature {
    kernel(name).version([3, 0, 0]).since(Language::C20)
}

impl Feature {
    /// It is about descriptors or libraries that other systems lack, where no device has it.
    const fn of_linux(self) -> Self {
        Self { is_of_hardware: !cfg!(target_os = "linux"), ..self }
    }

    pub fn is_extension(&self) -> bool {
        self.name.starts_with("cl_")
    }

    const fn version(self, version: [u32; 3]) -> Self {
        Self { version, ..self }
    }

    const fn of_hardware(self) -> Self {
        Self { is_of_hardware: true, ..self }
    }

    const fn since(self, since: Language) -> Self {
        Self { since, ..self }
    }

    const fn needs(self, needs: &'static [&'static str]) -> Self {
        Self { needs, ..self }
    }

    const fn spirv_extensions(self, spirv_extensions: &'static [&'static CStr]) -> Self {
        Self { spirv_extensions, ..self }
    }

    const fn capabilities(self, capabilities: &'static [C]) -> Self {
        Self { capabilities, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::{C, Features, TABLE};

    #[test]
    fn a_row_needs_only_rows_of_the_list() {
        for name in TABLE.iter().flat_map(|row| row.needs) {
            assert!(TABLE.iter().any(|row| row.name == *name), "{name}");
        }
    }

    #[test]
    fn what_needs_a_missing_feature_goes_with_it() {
        let set = Features::ALL.without(&["cl_khr_fp64", "__opencl_c_images"]);
        for row in Features::ALL.iter() {
            let is_gone =
                ["fp64", "image", "intel_subgroups"].iter().any(|it| row.name.contains(it));
            assert_eq!(set.has(row.name), !is_gone, "{}", row.name);
        }
        let lists = |capability: C| set.spirv_capabilities().contains(&(capability as u32));
        assert!(lists(C::Float16) && lists(C::AtomicFloat32AddEXT));
        assert!(!lists(C::Float64) && !lists(C::AtomicFloat64AddEXT) && !lists(C::ImageBasic));
    }
}
