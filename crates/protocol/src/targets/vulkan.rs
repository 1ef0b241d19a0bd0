//! The description of a Vulkan device.
//!
//! Every such device has Vulkan 1.2, `bufferDeviceAddress` and `shaderInt64`. A fact here is true
//! only if the device was created with the features that it names.

use crate::features::Features;
use crate::target::{Arithmetic, Dialect, Floats, Generator, Hardware, SubGroups, Target};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct VulkanTarget {
    /// `maxPushConstantsSize`, which is at least 128.
    pub push_bytes: u32,
    /// The size that every pipeline's sub-groups have.
    pub sub_group_size: u32,
    /// The basic, ballot, shuffle and arithmetic operations in compute shaders, and
    /// `shaderSubgroupExtendedTypes`.
    pub sub_group_operations: bool,
    /// `shaderMaximalReconvergence`.
    pub maximal_reconvergence: bool,
    /// `vulkanMemoryModel` and `vulkanMemoryModelDeviceScope`.
    pub memory_model: bool,
    /// `shaderInt8`, `shaderInt16`, `storageBuffer8BitAccess` and `storageBuffer16BitAccess`.
    pub narrow_storage: bool,
    /// `narrow_storage`, and `workgroupMemoryExplicitLayout` with its 8-bit and 16-bit access.
    pub aliased_local: bool,
    /// `shaderBufferInt64Atomics` and `shaderSharedInt64Atomics`.
    pub long_atomics: bool,
    /// `shaderBufferFloat32AtomicAdd`.
    pub float_atomic_add: bool,
    /// `shaderDeviceClock`.
    pub clock: bool,
    /// Present with `shaderFloat16`. Programs have `half` without it too.
    pub half: Option<FloatControls>,
    pub single: FloatControls,
    /// Present with `shaderFloat64`.
    pub double: Option<FloatControls>,
}

/// What a device does for one floating-point type. Each shader asks for every mode that is true
/// here, so a mode that cannot be set apart for a type is true for all that it covers, or none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FloatControls {
    /// The mode `SignedZeroInfNanPreserve`.
    pub preserves_specials: bool,
    /// The mode `DenormPreserve`.
    pub preserves_denormals: bool,
    /// The mode `RoundingModeRTE`.
    pub rounds_to_nearest: bool,
    /// With these modes, a probe saw `Fma` under `NoContraction` round once.
    pub fused_fma: bool,
    /// With these modes, a probe saw a product keep a denormal operand and a denormal result.
    pub keeps_denormals: bool,
}

impl VulkanTarget {
    /// A device that has everything, with sub-groups of 32.
    pub const FULL: Self = {
        let floats = FloatControls {
            preserves_specials: true,
            preserves_denormals: true,
            rounds_to_nearest: true,
            fused_fma: true,
            keeps_denormals: true,
        };
        Self {
            push_bytes: 256,
            sub_group_size: 32,
            sub_group_operations: true,
            maximal_reconvergence: true,
            memory_model: true,
            narrow_storage: true,
            aliased_local: true,
            long_atomics: true,
            float_atomic_add: true,
            clock: true,
            half: Some(floats),
            single: floats,
            double: Some(floats),
        }
    };

    /// What is left of this device with the features of Mesa's Dozen driver, which serves WSL.
    pub fn as_dozen(self) -> Self {
        let plain = |floats: FloatControls| FloatControls { preserves_specials: false, ..floats };
        Self {
            push_bytes: 128,
            maximal_reconvergence: false,
            memory_model: false,
            narrow_storage: false,
            aliased_local: false,
            long_atomics: false,
            float_atomic_add: false,
            clock: false,
            half: None,
            single: plain(self.single),
            double: self.double.map(plain),
            ..self
        }
    }

    fn features(&self) -> Features {
        let lacks: [(bool, &[&str]); 6] = [
            // Sub-groups need not make progress on their own. They have one size, and a kernel that
            // sees Intel's extension asks for another.
            (true, &["cl_khr_subgroups", "cl_intel_required_subgroup_size"]),
            (self.double.is_none(), &["cl_khr_fp64"]),
            (
                !self.sub_group_operations,
                &["__opencl_c_subgroups", "__opencl_c_work_group_collective_functions"],
            ),
            (!self.clock, &["cl_khr_kernel_clock"]),
            (!self.long_atomics, &["__opencl_c_pipes"]),
            // A plain array of words cannot hold a 64-bit atomic.
            (!self.long_atomics || !self.aliased_local, &["cl_khr_int64_base_atomics"]),
        ];
        let missing = lacks.into_iter().filter(|&(is_missing, _)| is_missing);
        missing.fold(Features::ALL, |features, (_, names)| features.without(names))
    }
}

impl Target {
    /// `driver` names the driver and its version.
    pub fn vulkan(facts: VulkanTarget, driver: String, max_group_size: u64) -> Self {
        let arithmetic = |floats: FloatControls| Arithmetic {
            fused_fma: floats.fused_fma,
            denormals: floats.keeps_denormals,
            ..Arithmetic::IEEE_754
        };
        Self {
            generator: Generator::Vulkan(facts),
            driver,
            features: facts.features(),
            sub_groups: SubGroups::only(facts.sub_group_size),
            max_group_size,
            floats: Floats {
                // Halves are computed in `float`.
                half: Arithmetic { fused_fma: false, ..Arithmetic::IEEE_754 },
                single: arithmetic(facts.single),
                double: arithmetic(facts.double.unwrap_or_default()),
            },
            hardware: Hardware {
                slow_ordered_atomics: true,
                slow_division: true,
                native_min_max: true,
                ..Hardware::default()
            },
            dialect: Dialect::default(),
            checks: None,
            debuggable: false,
        }
    }
}
