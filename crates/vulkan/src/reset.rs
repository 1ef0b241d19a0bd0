//! Asks the driver whether the GPU has been reset.
//!
//! A reset signals the semaphores of the work that it ends, and Vulkan lets a wait for those succeed.
//! RADV's does: it hears of the reset only when the kernel refuses its next submission. So a batch
//! that is old enough to have met the watchdog counts as ended only once an empty one is accepted.

use crate::context::Entered;
use ash::prelude::VkResult;
use ash::vk;
use sorrel_libvulkan::Gpu;
use sorrel_runtime::Result;

/// A quarter of the watchdog's limit, since another program's fault may cause the reset. A batch
/// that is this old when it is retired does not notice the cost of one more submission.
pub const SUSPECT_NANOSECONDS: u64 = 500_000_000;

/// It may be in many queues at once, and is never destroyed.
fn empty_commands(gpu: &Gpu) -> VkResult<vk::CommandBuffer> {
    let pool = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.adapter.queue_family);
    let reused =
        vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
    // SAFETY: each object is new.
    unsafe {
        let one = vk::CommandBufferAllocateInfo::default()
            .command_pool(gpu.api.create_command_pool(&pool, None)?)
            .command_buffer_count(1);
        let commands = gpu.api.allocate_command_buffers(&one)?[0];
        gpu.api.begin_command_buffer(commands, &reused)?;
        gpu.api.end_command_buffer(commands).map(|()| commands)
    }
}

impl Entered {
    /// Loses the device if the queue with this index takes no more work.
    pub fn rule_out_reset(&self, queue: usize) -> Result<()> {
        let accepted =
            self.empty_commands.get_or_init(|| empty_commands(&self.gpu)).and_then(|it| {
                let info = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&it));
                // SAFETY: the commands are never destroyed, and the queue is locked.
                unsafe {
                    self.api().queue_submit(*self.queues[queue].lock(), &[info], vk::Fence::null())
                }
            });
        accepted.map_err(|code| self.lose(code))
    }
}
