//! A small Vulkan application, on the same GPU as the device under test.

use ash::vk::{self, ExternalSemaphoreHandleTypeFlags as SemaphoreKind};
use ash::{Device, Entry, Instance, khr};
use sorrel_tests::{cl, device_info};

const OPAQUE: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;

/// It is never destroyed.
pub struct Producer {
    instance: Instance,
    adapter: vk::PhysicalDevice,
    device: Device,
    pool: vk::CommandPool,
}

pub struct Block {
    pub buffer: vk::Buffer,
    memory: vk::DeviceMemory,
}

impl Producer {
    /// `None` if Vulkan does not know the GPU.
    pub fn new() -> Option<Self> {
        let wanted: [u8; 16] = device_info(cl::CL_DEVICE_UUID_KHR);
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
        // SAFETY: the loader stays loaded, and each call gets live handles and locals.
        unsafe {
            let entry = Box::leak(Box::new(Entry::load().ok()?));
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = entry.create_instance(&info, None).ok()?;
            let adapter = instance.enumerate_physical_devices().ok()?.into_iter().find(|&it| {
                let mut ids = vk::PhysicalDeviceIDProperties::default();
                let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
                instance.get_physical_device_properties2(it, &mut all);
                ids.device_uuid == wanted
            })?;
            let listed = instance.enumerate_device_extension_properties(adapter).unwrap();
            let names = [khr::external_memory_fd::NAME, khr::external_semaphore_fd::NAME];
            let has = |name| listed.iter().any(|it| it.extension_name_as_c_str() == Ok(name));
            let names: Vec<_> =
                names.into_iter().filter(|&name| has(name)).map(|name| name.as_ptr()).collect();
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&names);
            let device = instance.create_device(adapter, &info, None).unwrap();
            let pool = device.create_command_pool(&Default::default(), None).unwrap();
            Some(Self { instance, adapter, device, pool })
        }
    }

    /// Memory that can be exported, or else that the host can read.
    pub fn block(&self, bytes: u64, is_exported: bool) -> Block {
        use vk::MemoryPropertyFlags as Flags;
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let (mut info, mut allocation) = (
            vk::BufferCreateInfo::default().size(bytes).usage(usage),
            vk::MemoryAllocateInfo::default(),
        );
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(OPAQUE);
        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(OPAQUE);
        let mut flags = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        if is_exported {
            (info, allocation) = (info.push_next(&mut external), allocation.push_next(&mut export));
            flags = Flags::DEVICE_LOCAL;
        }
        // SAFETY: each call gets live handles and locals.
        unsafe {
            let buffer = self.device.create_buffer(&info, None).unwrap();
            let needs = self.device.get_buffer_memory_requirements(buffer);
            let types = self.instance.get_physical_device_memory_properties(self.adapter);
            let suits = |&at: &u32| {
                needs.memory_type_bits >> at & 1 != 0
                    && types.memory_types[at as usize].property_flags.contains(flags)
            };
            let index = (0..types.memory_type_count).find(suits).unwrap();
            let allocation = allocation.allocation_size(needs.size).memory_type_index(index);
            let memory = self.device.allocate_memory(&allocation, None).unwrap();
            self.device.bind_buffer_memory(buffer, memory, 0).unwrap();
            Block { buffer, memory }
        }
    }

    pub fn export(&self, block: &Block) -> i32 {
        let api = khr::external_memory_fd::Device::new(&self.instance, &self.device);
        let info = vk::MemoryGetFdInfoKHR::default().memory(block.memory).handle_type(OPAQUE);
        // SAFETY: the block was made to be exported.
        unsafe { api.get_memory_fd(&info) }.unwrap()
    }

    /// Waits for all that was submitted, and reads the start of a block that is not exported.
    pub fn read(&self, block: &Block, length: usize) -> Vec<u32> {
        // SAFETY: the block has that many words, and the device is idle.
        unsafe {
            self.device.device_wait_idle().unwrap();
            let start = self.device.map_memory(block.memory, 0, vk::WHOLE_SIZE, Default::default());
            let words = std::slice::from_raw_parts(start.unwrap().cast(), length).to_vec();
            self.device.unmap_memory(block.memory);
            words
        }
    }

    pub fn shares(&self, kind: SemaphoreKind) -> bool {
        let asked = vk::PhysicalDeviceExternalSemaphoreInfo::default().handle_type(kind);
        let (api, mut answer) = (&self.instance, vk::ExternalSemaphoreProperties::default());
        // SAFETY: the adapter is the instance's.
        unsafe {
            api.get_physical_device_external_semaphore_properties(self.adapter, &asked, &mut answer)
        };
        use vk::ExternalSemaphoreFeatureFlags as Can;
        answer.external_semaphore_features.contains(Can::IMPORTABLE | Can::EXPORTABLE)
    }

    pub fn semaphore(&self, kind: SemaphoreKind) -> vk::Semaphore {
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(kind);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut export);
        // SAFETY: the device is alive.
        unsafe { self.device.create_semaphore(&info, None) }.unwrap()
    }

    pub fn export_semaphore(&self, semaphore: vk::Semaphore, kind: SemaphoreKind) -> i32 {
        let api = khr::external_semaphore_fd::Device::new(&self.instance, &self.device);
        let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(semaphore).handle_type(kind);
        // SAFETY: the semaphore was made for this kind.
        unsafe { api.get_semaphore_fd(&info) }.unwrap()
    }

    pub fn import_semaphore(&self, kind: SemaphoreKind, descriptor: i32) -> vk::Semaphore {
        let api = khr::external_semaphore_fd::Device::new(&self.instance, &self.device);
        let semaphore = self.semaphore(kind);
        let mut info = vk::ImportSemaphoreFdInfoKHR::default().semaphore(semaphore);
        if kind == SemaphoreKind::SYNC_FD {
            info = info.flags(vk::SemaphoreImportFlags::TEMPORARY);
        }
        // SAFETY: the semaphore is new, and the descriptor is ours to give away.
        unsafe { api.import_semaphore_fd(&info.handle_type(kind).fd(descriptor)) }.unwrap();
        semaphore
    }

    pub fn fill(&self, block: &Block, value: u32, then: Option<vk::Semaphore>) {
        // SAFETY: the commands are being recorded.
        self.submit(None, then, |commands| unsafe {
            self.device.cmd_fill_buffer(commands, block.buffer, 0, vk::WHOLE_SIZE, value)
        });
    }

    pub fn copy(
        &self,
        after: Option<vk::Semaphore>,
        [from, to]: [&Block; 2],
        part: vk::BufferCopy,
    ) {
        // SAFETY: the commands are being recorded, and the part lies in both blocks.
        self.submit(after, None, |commands| unsafe {
            self.device.cmd_copy_buffer(commands, from.buffer, to.buffer, &[part])
        });
    }

    fn submit(
        &self,
        after: Option<vk::Semaphore>,
        then: Option<vk::Semaphore>,
        record: impl FnOnce(vk::CommandBuffer),
    ) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let one = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        let barrier = [vk::MemoryBarrier::default()
            .src_access_mask(Access::TRANSFER_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)];
        let (api, later) = (&self.device, Stage::TRANSFER | Stage::HOST);
        // SAFETY: each call gets live handles and locals, and one thread uses the queue.
        unsafe {
            let commands = api.allocate_command_buffers(&one).unwrap();
            api.begin_command_buffer(commands[0], &Default::default()).unwrap();
            record(commands[0]);
            let plain = vk::DependencyFlags::empty();
            api.cmd_pipeline_barrier(
                commands[0],
                Stage::TRANSFER,
                later,
                plain,
                &barrier,
                &[],
                &[],
            );
            api.end_command_buffer(commands[0]).unwrap();
            let info = vk::SubmitInfo::default()
                .wait_dst_stage_mask(&[Stage::ALL_COMMANDS])
                .wait_semaphores(after.as_slice())
                .command_buffers(&commands)
                .signal_semaphores(then.as_slice());
            api.queue_submit(api.get_device_queue(0, 0), &[info], vk::Fence::null()).unwrap();
        }
    }
}
