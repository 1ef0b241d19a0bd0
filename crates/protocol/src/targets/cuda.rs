//! The description of an NVIDIA GPU.

use crate::features::Features;
use crate::target::{
    Arithmetic, Assembly, Dialect, Floats, Generator, Hardware, SubGroups, Target,
};

/// The threads of a warp, which is a sub-group unless the kernel requires a smaller one.
pub const WARP_SIZE: u32 = 32;

/// The first compute capability whose threads make progress independently of the rest of their
/// warp, and whose loads and stores can have an ordering.
pub const VOLTA: u32 = 70;

impl Target {
    /// A GPU of compute capability `sm`, such as 90.
    pub fn cuda(sm: u32, driver: String) -> Self {
        // The instructions for these shapes came with Ampere.
        let matrices: &[&str] = if sm >= 80 { &["SPV_KHR_cooperative_matrix"] } else { &[] };
        Self {
            generator: Generator::Cuda { sm },
            driver,
            // Programs take this extension on a GPU for a sign of Intel's hardware.
            features: Features::ALL
                .without(&["cl_intel_subgroups"])
                .with(matrices)
                .with(&[
                    "cl_khr_pci_bus_info",
                    "cl_nv_compiler_options",
                    "cl_nv_device_attribute_query",
                    "cl_nv_pragma_unroll",
                ])
                .with_if_possible(&[
                    "cl_khr_external_memory_opaque_fd",
                    "cl_khr_external_semaphore_opaque_fd",
                ]),
            sub_groups: SubGroups {
                unlisted_sizes: vec![1, 2, 4, 8, 16],
                ..SubGroups::only(WARP_SIZE)
            },
            max_group_size: 1024,
            floats: Floats::all(Arithmetic::IEEE_754),
            hardware: Hardware {
                group_on_one_thread: false,
                slow_ordered_atomics: true,
                slow_division: true,
                slow_int_to_float: true,
                native_min_max: true,
                wide_multiply: true,
                special_functions: true,
                texture_units: true,
            },
            dialect: Dialect {
                macros: vec!["__NV_CL_C_VERSION=120".into()],
                inline_assembly: Some(Assembly::Ptx),
                lock_step: true,
            },
            checks: None,
            debuggable: false,
        }
    }
}
