//! Reads an adapter's properties and features, and decides whether Sorrel can use it.

use crate::instance::Instance;
use crate::{Adapter, AdapterKind, Cause, Descriptors, MemorySizes, Refusal, Route};
use ash::{amd, ext, khr, nv, vk};
use sorrel_protocol::target::{FloatControls, VulkanTarget};
use std::ffi::{CStr, FromBytesUntilNulError};

/// AMD's hardware has four compute queues for a process, and more would only be spread over them.
const MAX_QUEUES: u32 = 4;
/// The size that programs tuned for GPUs most often assume, and RDNA's own.
const PREFERRED_SUB_GROUP: u32 = 32;
/// OpenCL's least `CL_DEVICE_LOCAL_MEM_SIZE`.
const LEAST_LOCAL_BYTES: u32 = 32 << 10;

/// All that the driver says. A structure of an extension that it lacks stays zero.
#[derive(Default)]
struct Answers {
    core: vk::PhysicalDeviceProperties,
    core_11: vk::PhysicalDeviceVulkan11Properties<'static>,
    core_12: vk::PhysicalDeviceVulkan12Properties<'static>,
    buffers: vk::PhysicalDeviceMaintenance4Properties<'static>,
    sizes: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    pci: vk::PhysicalDevicePCIBusInfoPropertiesEXT<'static>,
    amd: vk::PhysicalDeviceShaderCoreProperties2AMD<'static>,
    nvidia: vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV<'static>,
    features: vk::PhysicalDeviceFeatures,
    features_11: vk::PhysicalDeviceVulkan11Features<'static>,
    features_12: vk::PhysicalDeviceVulkan12Features<'static>,
    size_control: vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>,
    layout: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static>,
    float_atomics: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>,
    clock: vk::PhysicalDeviceShaderClockFeaturesKHR<'static>,
    has_pci_address: bool,
    calibrates_clock: bool,
    descriptors: Descriptors,
}

fn text(field: Result<&CStr, FromBytesUntilNulError>) -> String {
    field.unwrap_or_default().to_string_lossy().into_owned()
}

fn all(flags: &[vk::Bool32]) -> bool {
    flags.iter().all(|&flag| flag != vk::FALSE)
}

/// The adapter as far as the driver's answers tell. The probe adds what only running code shows.
pub fn describe(instance: &Instance, handle: vk::PhysicalDevice) -> Result<Adapter, Refusal> {
    // SAFETY: the adapter is the instance's.
    let (core, families) = unsafe {
        (
            instance.api.get_physical_device_properties(handle),
            instance.api.get_physical_device_queue_family_properties(handle),
        )
    };
    let subject = text(core.device_name_as_c_str());
    let refusal = |cause| Refusal { subject, vendor_id: Some(core.vendor_id), cause };
    let version = core.api_version;
    if version < vk::API_VERSION_1_2 {
        let (major, minor) = (vk::api_version_major(version), vk::api_version_minor(version));
        return Err(refusal(Cause::OldVulkan(major, minor)));
    }
    Answers::of(instance, handle, core).adapter(&families).map_err(refusal)
}

impl Answers {
    fn of(
        instance: &Instance,
        handle: vk::PhysicalDevice,
        core: vk::PhysicalDeviceProperties,
    ) -> Self {
        // SAFETY: the adapter is the instance's.
        let listed = unsafe { instance.api.enumerate_device_extension_properties(handle) };
        let listed = listed.unwrap_or_default();
        let has = |name| listed.iter().any(|it| it.extension_name_as_c_str() == Ok(name));
        let mut it =
            Self { core, has_pci_address: has(ext::pci_bus_info::NAME), ..Self::default() };
        let mut properties = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut it.core_11)
            .push_next(&mut it.core_12);
        let mut features = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut it.features_11)
            .push_next(&mut it.features_12);
        if has(khr::maintenance4::NAME) {
            properties = properties.push_next(&mut it.buffers);
        }
        if has(ext::subgroup_size_control::NAME) {
            properties = properties.push_next(&mut it.sizes);
            features = features.push_next(&mut it.size_control);
        }
        if it.has_pci_address {
            properties = properties.push_next(&mut it.pci);
        }
        if has(amd::shader_core_properties2::NAME) {
            properties = properties.push_next(&mut it.amd);
        }
        if has(nv::shader_sm_builtins::NAME) {
            properties = properties.push_next(&mut it.nvidia);
        }
        if has(khr::workgroup_memory_explicit_layout::NAME) {
            features = features.push_next(&mut it.layout);
        }
        if has(ext::shader_atomic_float::NAME) {
            features = features.push_next(&mut it.float_atomics);
        }
        if has(khr::shader_maximal_reconvergence::NAME) {
            features = features.push_next(&mut it.reconvergence);
        }
        if has(khr::shader_clock::NAME) {
            features = features.push_next(&mut it.clock);
        }
        // SAFETY: each chain holds only structures that the adapter knows.
        unsafe {
            instance.api.get_physical_device_properties2(handle, &mut properties);
            instance.api.get_physical_device_features2(handle, &mut features);
        }
        it.features = features.features;
        it.descriptors = Descriptors::of(instance, handle, has);
        // Elsewhere, the host's clock is not `CLOCK_MONOTONIC`.
        it.calibrates_clock = cfg!(unix) && has(ext::calibrated_timestamps::NAME) && {
            let api = ext::calibrated_timestamps::Instance::new(&instance.entry, &instance.api);
            // SAFETY: the adapter has the extension.
            let clocks = unsafe { api.get_physical_device_calibrateable_time_domains(handle) };
            let needed = [vk::TimeDomainEXT::DEVICE, vk::TimeDomainEXT::CLOCK_MONOTONIC];
            clocks.is_ok_and(|clocks| needed.iter().all(|clock| clocks.contains(clock)))
        };
        it
    }

    fn require_essentials(&self) -> Result<(), Cause> {
        // Lavapipe reported no version of its own at first, and has Vulkan 1.4 since Mesa 25.
        let is_old = self.core.api_version < vk::make_api_version(0, 1, 4, 0);
        if self.core_12.driver_id == vk::DriverId::MESA_LLVMPIPE && is_old {
            return Err(Cause::OldLavapipe);
        }
        let has_local = self.core.limits.max_compute_shared_memory_size >= LEAST_LOCAL_BYTES;
        let essentials = [
            (self.features.shader_int64, "shaderInt64"),
            (self.features_12.buffer_device_address, "bufferDeviceAddress"),
            (self.features_12.timeline_semaphore, "timelineSemaphore"),
            (self.features_12.host_query_reset, "hostQueryReset"),
            (has_local.into(), "32 KiB of local memory"),
        ];
        let missing = essentials.iter().filter(|(has, _)| *has == vk::FALSE).map(|it| it.1);
        match missing.collect::<Vec<_>>() {
            missing if missing.is_empty() => Ok(()),
            missing => Err(Cause::Lacks(missing.join(" and "))),
        }
    }

    fn adapter(&self, families: &[vk::QueueFamilyProperties]) -> Result<Adapter, Cause> {
        self.require_essentials()?;
        let Self { core, core_11, core_12, pci, .. } = self;
        let limits = &core.limits;
        let computes = |family: &vk::QueueFamilyProperties| {
            family.queue_flags.contains(vk::QueueFlags::COMPUTE) && family.timestamp_valid_bits > 0
        };
        // Long work on a queue that can draw would hold the desktop up.
        let (queue_family, family) = ((0..).zip(families).filter(|(_, family)| computes(family)))
            .min_by_key(|(_, family)| family.queue_flags.contains(vk::QueueFlags::GRAPHICS))
            .ok_or_else(|| Cause::Lacks("a compute queue with timestamps".to_owned()))?;
        let kind = match core.device_type {
            vk::PhysicalDeviceType::CPU => AdapterKind::Software,
            vk::PhysicalDeviceType::INTEGRATED_GPU => AdapterKind::Integrated,
            _ => AdapterKind::Discrete,
        };
        let requested_size = self.requested_sub_group_size();
        let in_sub_groups = requested_size.map_or(u32::MAX, |size| {
            size.saturating_mul(self.sizes.max_compute_workgroup_subgroups)
        });
        let largest_buffer = [core_11.max_memory_allocation_size, self.buffers.max_buffer_size];
        let compute_units = self.amd.active_compute_unit_count.max(self.nvidia.shader_sm_count);
        let driver = [core_12.driver_name_as_c_str(), core_12.driver_info_as_c_str()];
        Ok(Adapter {
            name: text(core.device_name_as_c_str()),
            kind,
            vendor_id: core.vendor_id,
            uuid: core_11.device_uuid,
            pci_address: (self.has_pci_address).then_some([
                pci.pci_domain,
                pci.pci_bus,
                pci.pci_device,
                pci.pci_function,
            ]),
            driver: driver.map(text).join(" "),
            driver_id: core_12.driver_id.as_raw(),
            pipeline_cache_uuid: core.pipeline_cache_uuid,
            route: Route::WithAll,
            facts: self.facts(requested_size.unwrap_or(core_11.subgroup_size)),
            requests_sub_group_size: requested_size.is_some(),
            calibrates_clock: self.calibrates_clock,
            descriptors: self.descriptors,
            compute_units: (compute_units > 0).then_some(compute_units),
            // A group is one row of invocations.
            max_group_size: (limits.max_compute_work_group_invocations)
                .min(limits.max_compute_work_group_size[0])
                .min(in_sub_groups)
                .min(1024),
            max_groups: limits.max_compute_work_group_count,
            local_memory_bytes: limits.max_compute_shared_memory_size,
            memory: MemorySizes {
                largest_buffer: largest_buffer.into_iter().filter(|&it| it > 0).min().unwrap_or(0),
                ..MemorySizes::default()
            },
            has_unified_memory: false,
            has_one_pointer: false,
            nanoseconds_per_tick: limits.timestamp_period,
            timestamp_bits: family.timestamp_valid_bits,
            queue_family,
            queues: family.queue_count.min(MAX_QUEUES),
        })
    }

    /// The size to ask for, on a device that has several.
    fn requested_sub_group_size(&self) -> Option<u32> {
        let (control, sizes) = (&self.size_control, &self.sizes);
        let can_ask = all(&[control.subgroup_size_control, control.compute_full_subgroups])
            && sizes.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
        (can_ask && sizes.min_subgroup_size < sizes.max_subgroup_size)
            .then(|| PREFERRED_SUB_GROUP.clamp(sizes.min_subgroup_size, sizes.max_subgroup_size))
    }

    fn facts(&self, sub_group_size: u32) -> VulkanTarget {
        use vk::SubgroupFeatureFlags as Operations;
        let Self { core_11, features, features_11, features_12: v12, layout, .. } = self;
        let operations =
            Operations::BASIC | Operations::BALLOT | Operations::SHUFFLE | Operations::ARITHMETIC;
        let narrow_storage = all(&[
            v12.shader_int8,
            features.shader_int16,
            v12.storage_buffer8_bit_access,
            features_11.storage_buffer16_bit_access,
        ]);
        let [half, single, double] = self.float_controls();
        VulkanTarget {
            push_bytes: self.core.limits.max_push_constants_size.min(256),
            sub_group_size,
            sub_group_operations: core_11.subgroup_supported_operations.contains(operations)
                && core_11.subgroup_supported_stages.contains(vk::ShaderStageFlags::COMPUTE)
                && all(&[v12.shader_subgroup_extended_types])
                && sub_group_size <= 64,
            maximal_reconvergence: all(&[self.reconvergence.shader_maximal_reconvergence]),
            memory_model: all(&[v12.vulkan_memory_model, v12.vulkan_memory_model_device_scope]),
            narrow_storage,
            aliased_local: narrow_storage
                && all(&[
                    layout.workgroup_memory_explicit_layout,
                    layout.workgroup_memory_explicit_layout8_bit_access,
                    layout.workgroup_memory_explicit_layout16_bit_access,
                ]),
            long_atomics: all(&[v12.shader_buffer_int64_atomics, v12.shader_shared_int64_atomics]),
            float_atomic_add: all(&[self.float_atomics.shader_buffer_float32_atomic_add]),
            clock: all(&[self.clock.shader_device_clock]),
            half,
            single: single.unwrap_or_default(),
            double,
        }
    }

    /// For `half`, `float` and `double`, where the device has the type.
    fn float_controls(&self) -> [Option<FloatControls>; 3] {
        let it = &self.core_12;
        let present = [self.features_12.shader_float16, vk::TRUE, self.features.shader_float64];
        let specials = [
            it.shader_signed_zero_inf_nan_preserve_float16,
            it.shader_signed_zero_inf_nan_preserve_float32,
            it.shader_signed_zero_inf_nan_preserve_float64,
        ];
        let denormals = [
            it.shader_denorm_preserve_float16,
            it.shader_denorm_preserve_float32,
            it.shader_denorm_preserve_float64,
        ];
        let nearest = [
            it.shader_rounding_mode_rte_float16,
            it.shader_rounding_mode_rte_float32,
            it.shader_rounding_mode_rte_float64,
        ];
        std::array::from_fn(|own| {
            let for_all_tied = |has: [vk::Bool32; 3], independence| {
                let is_tied = |other: usize| match independence {
                    vk::ShaderFloatControlsIndependence::ALL => other == own,
                    vk::ShaderFloatControlsIndependence::NONE => true,
                    _ => (other == 1) == (own == 1),
                };
                (0..3).all(|other| !is_tied(other) || present[other] == 0 || has[other] != 0)
            };
            (present[own] != 0).then(|| FloatControls {
                preserves_specials: specials[own] != 0,
                preserves_denormals: for_all_tied(denormals, it.denorm_behavior_independence),
                rounds_to_nearest: for_all_tied(nearest, it.rounding_mode_independence),
                ..FloatControls::default()
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Answers, Cause, vk};

    fn usable() -> Answers {
        let mut it = Answers::default();
        it.core.api_version = vk::API_VERSION_1_3;
        it.core.limits.max_compute_shared_memory_size = 32 << 10;
        it.features.shader_int64 = vk::TRUE;
        it.features_12 = (it.features_12.buffer_device_address(true))
            .timeline_semaphore(true)
            .host_query_reset(true);
        it
    }

    #[test]
    fn a_refusal_names_each_missing_feature() {
        let mut it = usable();
        assert_eq!(it.require_essentials(), Ok(()));
        it.features.shader_int64 = vk::FALSE;
        it.features_12.buffer_device_address = vk::FALSE;
        let sentence = it.require_essentials().unwrap_err().to_string();
        assert_eq!(sentence, "it lacks shaderInt64 and bufferDeviceAddress");
    }

    #[test]
    fn lavapipe_is_refused_before_mesa_25() {
        let mut it = usable();
        it.core_12.driver_id = vk::DriverId::MESA_LLVMPIPE;
        assert_eq!(it.require_essentials(), Err(Cause::OldLavapipe));
        it.core.api_version = vk::make_api_version(0, 1, 4, 305);
        assert_eq!(it.require_essentials(), Ok(()));
    }

    #[test]
    fn a_mode_is_asked_for_only_if_all_the_types_that_share_it_have_it() {
        use vk::ShaderFloatControlsIndependence as Independence;
        let denormals = |independence, has_half| {
            let mut it = usable();
            it.features.shader_float64 = vk::TRUE;
            it.features_12.shader_float16 = has_half;
            it.core_12 = (it.core_12.denorm_behavior_independence(independence))
                .shader_denorm_preserve_float32(true)
                .shader_denorm_preserve_float64(true);
            it.float_controls().map(|it| it.is_some_and(|it| it.preserves_denormals))
        };
        assert_eq!(denormals(Independence::ALL, vk::TRUE), [false, true, true]);
        assert_eq!(denormals(Independence::TYPE_32_ONLY, vk::TRUE), [false, true, false]);
        assert_eq!(denormals(Independence::NONE, vk::TRUE), [false; 3]);
        assert_eq!(denormals(Independence::NONE, vk::FALSE), [false, true, true]);
    }
}
