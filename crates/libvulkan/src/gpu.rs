//! An opened adapter, and the objects that are made in the same way wherever it is used.

use crate::describe::describe;
use crate::instance::Instance;
use crate::{Adapter, Cause};
use ash::prelude::VkResult;
use ash::{ext, khr, vk};
use sorrel_protocol::shader::{ENTRY, Shape};

/// The two kinds of memory that Sorrel uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryClass {
    /// The fastest for the device. It is not mapped.
    Device,
    /// Mapped and coherent, and cached by the host if that can be had.
    Host,
}

/// A logical device with the features that its adapter's facts name, and no others: a shader that
/// uses more draws a complaint from the validation layer. It is never destroyed.
pub struct Gpu {
    pub adapter: Adapter,
    pub api: ash::Device,
    pub queues: Vec<vk::Queue>,
    /// The layout of every pipeline: push constants alone.
    pub layout: vk::PipelineLayout,
    pub(crate) instance: Instance,
    memory: vk::PhysicalDeviceMemoryProperties,
    /// By [`MemoryClass`].
    memory_types: [u32; 2],
}

/// A buffer with an allocation of its own.
pub struct Buffer {
    pub handle: vk::Buffer,
    pub bytes: u64,
    pub device_address: u64,
    /// Present for [`MemoryClass::Host`], with its provenance exposed.
    pub host_address: Option<usize>,
    memory: vk::DeviceMemory,
}

impl Gpu {
    /// Loads the adapter's driver into this process.
    pub fn open(adapter: &Adapter) -> Result<Self, Cause> {
        Self::open_with(adapter, false)
    }

    /// As [`Self::open`], and able to give [`Self::statistics`].
    pub fn open_for_statistics(adapter: &Adapter) -> Result<Self, Cause> {
        Self::open_with(adapter, true)
    }

    fn open_with(adapter: &Adapter, statistics: bool) -> Result<Self, Cause> {
        let instance = Instance::open(&adapter.route)?;
        let identity = |it: &Adapter| (it.uuid, it.pci_address, it.pipeline_cache_uuid);
        let is_it = |&handle: &vk::PhysicalDevice| {
            describe(&instance, handle).is_ok_and(|found| identity(&found) == identity(adapter))
        };
        let handle = instance.adapters()?.into_iter().find(is_it).ok_or(Cause::Changed)?;
        let failed = Cause::failed("starting the GPU");
        let api = create_device(&instance, handle, adapter, statistics).map_err(&failed)?;
        let pushed = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(adapter.facts.push_bytes)];
        let layout = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&pushed);
        // SAFETY: the device is alive and has these queues, and nothing has used the buffer.
        let (queues, layout, memory, allowed) = unsafe {
            let sample = api.create_buffer(&buffer_info(1), None).map_err(&failed)?;
            let allowed = api.get_buffer_memory_requirements(sample).memory_type_bits;
            api.destroy_buffer(sample, None);
            let queue = |index| api.get_device_queue(adapter.queue_family, index);
            (
                (0..adapter.queues).map(queue).collect(),
                api.create_pipeline_layout(&layout, None).map_err(&failed)?,
                instance.api.get_physical_device_memory_properties(handle),
                allowed,
            )
        };
        let memory_types = choose_memory_types(&memory, allowed)
            .ok_or_else(|| Cause::Lacks("coherent host memory for buffers".to_owned()))?;
        Ok(Self { adapter: adapter.clone(), api, queues, layout, instance, memory, memory_types })
    }

    pub(crate) fn memory_type(&self, class: MemoryClass) -> vk::MemoryType {
        self.memory.memory_types[self.memory_types[class as usize] as usize]
    }

    /// The number and the size of the heap that memory of this class comes from.
    pub fn heap(&self, class: MemoryClass) -> (usize, u64) {
        let index = self.memory_type(class).heap_index as usize;
        (index, self.memory.memory_heaps[index].size)
    }

    /// `bytes` is not zero.
    pub fn allocate(&self, class: MemoryClass, bytes: u64) -> VkResult<Buffer> {
        self.new_buffer(&buffer_info(bytes), class, None)
    }

    /// With an opaque `descriptor`, it gets the memory that this names.
    pub(crate) fn new_buffer(
        &self,
        info: &vk::BufferCreateInfo,
        class: MemoryClass,
        descriptor: Option<i32>,
    ) -> VkResult<Buffer> {
        // SAFETY: the device is alive.
        let handle = unsafe { self.api.create_buffer(info, None) }?;
        let (bytes, memory) = (info.size, vk::DeviceMemory::null());
        let mut buffer = Buffer { handle, bytes, device_address: 0, host_address: None, memory };
        match self.back(&mut buffer, class, descriptor) {
            Ok(()) => Ok(buffer),
            Err(code) => {
                // SAFETY: nothing has used it.
                unsafe { self.free(&buffer) };
                Err(code)
            }
        }
    }

    fn back(
        &self,
        buffer: &mut Buffer,
        class: MemoryClass,
        descriptor: Option<i32>,
    ) -> VkResult<()> {
        let (api, handle) = (&self.api, buffer.handle);
        let mut flags =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let opaque = vk::ImportMemoryFdInfoKHR::default()
            .handle_type(vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD);
        let mut import = descriptor.map(|number| opaque.fd(number));
        // SAFETY: the buffer is new, and all buffers of one usage allow the same types of memory.
        unsafe {
            let mut info = vk::MemoryAllocateInfo::default()
                .allocation_size(api.get_buffer_memory_requirements(handle).size)
                .memory_type_index(self.memory_types[class as usize])
                .push_next(&mut flags);
            if let Some(import) = &mut import {
                info = info.push_next(import);
            }
            buffer.memory = api.allocate_memory(&info, None)?;
            api.bind_buffer_memory(handle, buffer.memory, 0)?;
            let named = vk::BufferDeviceAddressInfo::default().buffer(handle);
            buffer.device_address = api.get_buffer_device_address(&named);
            if class == MemoryClass::Host {
                let whole = vk::WHOLE_SIZE;
                let start = api.map_memory(buffer.memory, 0, whole, vk::MemoryMapFlags::empty())?;
                buffer.host_address = Some(start.expose_provenance());
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// This device allocated the buffer, and nothing uses it any more.
    pub unsafe fn free(&self, buffer: &Buffer) {
        // SAFETY: as the caller promises.
        unsafe {
            self.api.destroy_buffer(buffer.handle, None);
            self.api.free_memory(buffer.memory, None);
        }
    }

    /// Has the driver compile a shader for groups of one shape. `cache` may be null.
    ///
    /// # Safety
    ///
    /// `words` is valid SPIR-V for this adapter's facts, and the shape keeps to its limits.
    pub unsafe fn pipeline(
        &self,
        words: &[u32],
        shape: &Shape,
        cache: vk::PipelineCache,
        flags: vk::PipelineCreateFlags,
    ) -> VkResult<vk::Pipeline> {
        // SAFETY: a shape is made of 32-bit words alone.
        let constants = unsafe {
            std::slice::from_raw_parts(std::ptr::from_ref(shape).cast::<u8>(), size_of::<Shape>())
        };
        let entry = |id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: 4 };
        let entries: Vec<_> = (0..constants.len() as u32 / 4).map(entry).collect();
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(constants);
        let size = self.adapter.facts.sub_group_size;
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(size);
        let module = vk::ShaderModuleCreateInfo::default().code(words);
        // SAFETY: as the caller promises.
        let module = unsafe { self.api.create_shader_module(&module, None) }?;
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(ENTRY)
            .specialization_info(&constants);
        if self.adapter.requests_sub_group_size {
            stage = stage.push_next(&mut required);
            if shape.items.is_multiple_of(size) {
                stage.flags = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
            }
        }
        let info =
            vk::ComputePipelineCreateInfo::default().flags(flags).stage(stage).layout(self.layout);
        // SAFETY: as the caller promises, and a pipeline does not need its module.
        unsafe {
            let made = self.api.create_compute_pipelines(cache, &[info], None);
            self.api.destroy_shader_module(module, None);
            made.map(|pipelines| pipelines[0]).map_err(|(_, code)| code)
        }
    }

    /// What the driver counts of a pipeline, such as its registers and spills, by its own names.
    ///
    /// # Safety
    ///
    /// The device was opened for statistics, and made the pipeline with `CAPTURE_STATISTICS_KHR`.
    pub unsafe fn statistics(&self, pipeline: vk::Pipeline) -> VkResult<Vec<(String, u64)>> {
        let api = khr::pipeline_executable_properties::Device::new(&self.instance.api, &self.api);
        let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
        // SAFETY: as the caller promises.
        let all = unsafe { api.get_pipeline_executable_statistics(&info) }?;
        let counts =
            all.iter().filter(|it| it.format == vk::PipelineExecutableStatisticFormatKHR::UINT64);
        let named = counts.map(|it| {
            let name = it.name_as_c_str().unwrap_or_default().to_string_lossy().into_owned();
            // SAFETY: the format says that this is the union's field.
            (name, unsafe { it.value.u64 })
        });
        Ok(named.collect())
    }

    /// The device's ticks and `CLOCK_MONOTONIC` at one moment, if the driver can tell.
    pub fn read_clocks(&self) -> Option<[u64; 2]> {
        let load = || ext::calibrated_timestamps::Device::new(&self.instance.api, &self.api);
        let api = self.adapter.calibrates_clock.then(load)?;
        let clocks = [vk::TimeDomainEXT::DEVICE, vk::TimeDomainEXT::CLOCK_MONOTONIC]
            .map(|clock| vk::CalibratedTimestampInfoEXT::default().time_domain(clock));
        // A reading during which the thread lost its core is off by that long.
        // SAFETY: the extension is enabled, and the adapter has both clocks.
        let readings = (0..3).flat_map(|_| unsafe { api.get_calibrated_timestamps(&clocks) });
        readings.min_by_key(|&(_, deviation)| deviation)?.0.try_into().ok()
    }
}

pub(crate) fn buffer_info(bytes: u64) -> vk::BufferCreateInfo<'static> {
    use vk::BufferUsageFlags as Usage;
    let copied = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
    let usage = copied | Usage::STORAGE_BUFFER | Usage::SHADER_DEVICE_ADDRESS;
    vk::BufferCreateInfo::default().size(bytes).usage(usage)
}

/// The type for each [`MemoryClass`], among those whose bit is set in `allowed`.
fn choose_memory_types(
    memory: &vk::PhysicalDeviceMemoryProperties,
    allowed: u32,
) -> Option<[u32; 2]> {
    use vk::MemoryPropertyFlags as Flags;
    let mapped = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
    // Any other flag needs a feature, or makes the memory slow.
    let plain = mapped | Flags::DEVICE_LOCAL | Flags::HOST_CACHED;
    let types = (0..).zip(memory.memory_types_as_slice());
    let types =
        types.filter(|(at, it)| allowed >> at & 1 != 0 && plain.contains(it.property_flags));
    let device = types.clone().min_by_key(|(_, it)| {
        let heap_bytes = memory.memory_heaps[it.heap_index as usize].size;
        let has = |flag| it.property_flags.contains(flag);
        (!has(Flags::DEVICE_LOCAL), std::cmp::Reverse(heap_bytes), has(Flags::HOST_VISIBLE))
    });
    // A card's own memory may be mapped too, but the host reads it a hundred times more slowly.
    let host = types.filter(|(_, it)| it.property_flags.contains(mapped)).min_by_key(|(_, it)| {
        let has = |flag| it.property_flags.contains(flag);
        (!has(Flags::HOST_CACHED), has(Flags::DEVICE_LOCAL))
    });
    Some([device?.0, host?.0])
}

fn create_device(
    instance: &Instance,
    handle: vk::PhysicalDevice,
    adapter: &Adapter,
    statistics: bool,
) -> VkResult<ash::Device> {
    let facts = &adapter.facts;
    let core = vk::PhysicalDeviceFeatures::default()
        .shader_int64(true)
        .shader_int16(facts.narrow_storage)
        .shader_float64(facts.double.is_some());
    let mut core_11 = vk::PhysicalDeviceVulkan11Features::default()
        .storage_buffer16_bit_access(facts.narrow_storage);
    let mut core_12 = vk::PhysicalDeviceVulkan12Features::default()
        .buffer_device_address(true)
        .timeline_semaphore(true)
        .host_query_reset(true)
        .shader_int8(facts.narrow_storage)
        .storage_buffer8_bit_access(facts.narrow_storage)
        .shader_float16(facts.half.is_some())
        .shader_subgroup_extended_types(facts.sub_group_operations)
        .shader_buffer_int64_atomics(facts.long_atomics)
        .shader_shared_int64_atomics(facts.long_atomics)
        .vulkan_memory_model(facts.memory_model)
        .vulkan_memory_model_device_scope(facts.memory_model);
    let mut size_control = vk::PhysicalDeviceSubgroupSizeControlFeatures::default()
        .subgroup_size_control(true)
        .compute_full_subgroups(true);
    let mut layout = vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR::default()
        .workgroup_memory_explicit_layout(true)
        .workgroup_memory_explicit_layout8_bit_access(true)
        .workgroup_memory_explicit_layout16_bit_access(true);
    let mut float_atomics = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default()
        .shader_buffer_float32_atomic_add(true);
    let mut reconvergence = vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR::default()
        .shader_maximal_reconvergence(true);
    let mut executables = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default()
        .pipeline_executable_info(true);
    let mut clock = vk::PhysicalDeviceShaderClockFeaturesKHR::default().shader_device_clock(true);
    let optional: [(_, _, &mut dyn vk::ExtendsDeviceCreateInfo); 6] = [
        (adapter.requests_sub_group_size, ext::subgroup_size_control::NAME, &mut size_control),
        (facts.aliased_local, khr::workgroup_memory_explicit_layout::NAME, &mut layout),
        (facts.float_atomic_add, ext::shader_atomic_float::NAME, &mut float_atomics),
        (facts.maximal_reconvergence, khr::shader_maximal_reconvergence::NAME, &mut reconvergence),
        (facts.clock, khr::shader_clock::NAME, &mut clock),
        (statistics, khr::pipeline_executable_properties::NAME, &mut executables),
    ];
    let priorities = vec![0.5; adapter.queues as usize];
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(adapter.queue_family)
        .queue_priorities(&priorities)];
    let mut info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_features(&core)
        .push_next(&mut core_11)
        .push_next(&mut core_12);
    let mut extensions = Vec::new();
    extensions.extend(adapter.calibrates_clock.then(|| ext::calibrated_timestamps::NAME.as_ptr()));
    extensions.extend(adapter.descriptors.extensions().map(|name| name.as_ptr()));
    for (_, name, features) in optional.into_iter().filter(|&(is_wanted, ..)| is_wanted) {
        extensions.push(name.as_ptr());
        info = info.push_next(features);
    }
    // SAFETY: the adapter is the instance's, and its facts say that it has all of this.
    unsafe { instance.api.create_device(handle, &info.enabled_extension_names(&extensions), None) }
}

#[cfg(test)]
mod tests {
    use super::{choose_memory_types, vk};

    /// Each type is its flags and its heap.
    fn choose(heaps: &[u64], types: &[(u32, u32)], allowed: u32) -> Option<[u32; 2]> {
        let mut memory = vk::PhysicalDeviceMemoryProperties::default();
        memory.memory_heaps.iter_mut().zip(heaps).for_each(|(heap, &size)| heap.size = size);
        for (place, &(flags, heap_index)) in memory.memory_types.iter_mut().zip(types) {
            let property_flags = vk::MemoryPropertyFlags::from_raw(flags);
            *place = vk::MemoryType { property_flags, heap_index };
        }
        memory.memory_type_count = types.len() as u32;
        choose_memory_types(&memory, allowed)
    }

    #[test]
    fn a_card_gets_its_large_heap_and_cached_host_memory() {
        // Local is 1, visible and coherent are 6, cached is 8, and AMD's uncached memory is 0xc0.
        let types = [(0, 1), (0xc1, 0), (7, 2), (1, 0), (6, 1), (0xe, 1)];
        assert_eq!(choose(&[8 << 30, 16 << 30, 256 << 20], &types, u32::MAX), Some([3, 5]));
        assert_eq!(choose(&[8 << 30, 16 << 30, 256 << 20], &types, 0b01_1111), Some([3, 4]));
        assert_eq!(choose(&[8 << 30, 16 << 30, 256 << 20], &types, 0b00_1011), None);
    }
}
