//! Launches: each range is cut into grids, and each grid into slices. See [`crate::pace`].

use crate::memory::{Memory, Staging};
use crate::pace::Plan;
use crate::program::{Code, Kernel};
use crate::stream::downcast;
use crate::timeline::{GATHER_NANOSECONDS, Recorder, Stamp};
use ash::vk;
use smallvec::{SmallVec, smallvec};
use sorrel_protocol::metadata::{self, ArgumentKind};
use sorrel_protocol::shader::{ARGUMENTS, LOCAL_UNIT, RecordHeader, Shape};
use sorrel_runtime::Result;
use sorrel_runtime::device::gpu::{Grid, PrintfBuffer, grids};
use sorrel_runtime::device::{DeviceAddress, Launch, MemoryKind};

pub const PRINTF: PrintfBuffer = PrintfBuffer { capacity: 16 << 20 };

/// A launch waits after this many slices, so that the later ones are sized from recent times.
const SLICES_AHEAD: u32 = 64;
/// What a launch is taken to cost at least. The measured time of a tiny one is mostly the timing's.
const LAUNCH_NANOSECONDS: u64 = 1000;

/// A launch whose code and local size have been chosen.
struct Chosen<'a> {
    launch: &'a Launch<'a>,
    description: &'a metadata::Kernel,
    code: &'a Code,
    local: [u64; 3],
}

/// The bits of each integer argument's magnitude, taken as signed.
fn argument_bits(kernel: &metadata::Kernel, block: &[u8]) -> SmallVec<[u8; 16]> {
    let integers = kernel.arguments.iter().filter(|it| it.kind == ArgumentKind::Integer);
    let bits = integers.map(|argument| {
        let bytes = &block[argument.offset as usize..][..argument.size as usize];
        let sign = bytes.last().map_or(0, |&top| i64::from(top as i8) >> 7);
        let value = bytes.iter().rev().fold(sign, |value, &byte| value << 8 | i64::from(byte));
        (u64::BITS - value.unsigned_abs().leading_zeros()) as u8
    });
    bits.collect()
}

fn items(grid: &Grid) -> u64 {
    grid.groups.iter().chain(&grid.group_size).fold(1, |all, &it| all.saturating_mul(it.into()))
}

/// The first groups of a grid, with at most `most` work-items unless it is one group. The rest is
/// pushed on `later`, so that it is popped in the order of the groups' ids.
fn first_slice(mut grid: Grid, most: u64, later: &mut SmallVec<[Grid; 1]>) -> Grid {
    for axis in (0..3).rev() {
        let layer = items(&grid) / u64::from(grid.groups[axis]);
        let taken = (most / layer).clamp(1, grid.groups[axis].into());
        if taken < grid.groups[axis].into() {
            let mut rest = grid;
            rest.groups[axis] -= taken as u32;
            rest.launch.first_group[axis] += taken;
            rest.launch.first_id[axis] += taken * grid.launch.local_size[axis];
            later.push(rest);
            grid.groups[axis] = taken as u32;
        }
    }
    grid
}

fn bytes_of(header: &RecordHeader) -> [u8; ARGUMENTS as usize] {
    let mut bytes = [0; ARGUMENTS as usize];
    const { assert!(size_of::<RecordHeader>() <= ARGUMENTS as usize) };
    // SAFETY: there is room, and the header has no padding.
    unsafe { bytes.as_mut_ptr().cast::<RecordHeader>().write_unaligned(*header) };
    bytes
}

/// Every method needs what [`sorrel_runtime::device::Stream::submit`] is promised.
impl Recorder<'_> {
    /// # Safety
    ///
    /// See the block.
    pub unsafe fn launch(&mut self, launch: &Launch) -> Result<()> {
        let kernel = downcast::<Kernel>(launch.kernel)?;
        let (code, local) = kernel.choose(launch)?;
        let chosen = &Chosen { launch, description: kernel.description(), code: &code, local };
        let Some(sites) = &code.printf_sites else {
            // SAFETY: as the caller promises.
            return unsafe { self.launch_in_slices(chosen, None) };
        };
        // A kernel that prints is run to its end, so that the output comes in order.
        let buffer = Memory::new(self.vulkan, MemoryKind::Device, PRINTF.bytes(), 0)?;
        let start = buffer.start();
        // SAFETY: as the caller promises, and the buffer is held for as long as it is used.
        let printed = unsafe {
            (self.write(start, &PRINTF.empty_header()))
                .and_then(|()| self.launch_in_slices(chosen, Some(buffer.address())))
                .and_then(|()| {
                    PRINTF.drain(&code.name, sites, |at, bytes| self.read(start.offset(at), bytes))
                })
        };
        self.hold(buffer);
        printed
    }

    unsafe fn launch_in_slices(
        &mut self,
        chosen: &Chosen,
        printf: Option<DeviceAddress>,
    ) -> Result<()> {
        let Chosen { launch, description, code, local } = *chosen;
        let bits = argument_bits(description, launch.arguments);
        let mut slices = 0;
        for grid in grids(launch.range, local, self.vulkan.gpu.adapter.max_groups, printf) {
            let shape = Shape {
                local_size: grid.group_size,
                items: grid.group_size.iter().product(),
                local_units: (launch.local_bytes as u32).div_ceil(LOCAL_UNIT).max(1),
            };
            let pipeline = code.pipeline(self.vulkan, shape)?;
            let mut later = smallvec![grid];
            while let Some(grid) = later.pop() {
                let mut plan = code.pace.plan(items(&grid), &bits);
                let slice = first_slice(grid, plan.items, &mut later);
                plan.items = items(&slice);
                // SAFETY: as the caller promises.
                unsafe { self.dispatch(chosen, pipeline, &slice, plan) }?;
                slices += 1;
                if !later.is_empty() && (plan.is_trial || slices % SLICES_AHEAD == 0) {
                    self.finish()?;
                }
            }
        }
        Ok(())
    }

    unsafe fn dispatch(
        &mut self,
        chosen: &Chosen,
        pipeline: vk::Pipeline,
        slice: &Grid,
        plan: Plan,
    ) -> Result<()> {
        let (vulkan, api, code) = (self.vulkan, self.vulkan.api(), chosen.code);
        let nanoseconds = plan.nanoseconds.unwrap_or(GATHER_NANOSECONDS).max(LAUNCH_NANOSECONDS);
        // A long slice shares its batch neither with another, nor with an event that is due.
        if nanoseconds >= GATHER_NANOSECONDS {
            self.submit_if(|batch| batch.is_named || batch.nanoseconds >= GATHER_NANOSECONDS)?;
        }
        let (pushed, record) = self.describe(chosen, slice)?;
        let batch = if plan.is_timed { self.batch_for_stamps() } else { self.batch() }?;
        let commands = batch.commands();
        batch.nanoseconds += nanoseconds;
        batch.order(api, vk::PipelineStageFlags::COMPUTE_SHADER);
        if plan.is_timed {
            batch.stamp(api, Stamp::SliceStart);
        }
        if batch.bind(api, pipeline) {
            vulkan.context.recent.lock().add(&code.name);
        }
        // SAFETY: as the caller promises. The compiler keeps to the limit on push constants.
        unsafe {
            if !pushed.is_empty() {
                let stage = vk::ShaderStageFlags::COMPUTE;
                api.cmd_push_constants(
                    commands,
                    vulkan.gpu.layout,
                    stage,
                    0,
                    pushed.as_flattened(),
                );
            }
            let [x, y, z] = slice.groups;
            api.cmd_dispatch(commands, x, y, z);
        }
        if plan.is_timed {
            batch.stamp(api, Stamp::SliceEnd(code.pace.clone(), plan));
        }
        record.into_iter().for_each(|memory| self.hold(memory));
        Ok(())
    }

    /// The push constants of a slice, and its whole record if the kernel reads that.
    fn describe(&self, chosen: &Chosen, slice: &Grid) -> Result<(Pushed, Option<Memory>)> {
        let (shader, arguments) = (chosen.code.shader(), chosen.launch.arguments);
        let size = u64::from(ARGUMENTS) + arguments.len() as u64;
        let record = shader.reads_record.then(|| Staging::new(self.vulkan, size)).transpose()?;
        let header = bytes_of(&RecordHeader {
            grid: slice.launch,
            data: chosen.code.data_address(),
            record: record.as_ref().map_or(0, |record| record.memory.address().0),
        });
        if let Some(record) = &record {
            // SAFETY: the memory is new, and has room for both parts.
            unsafe {
                let start = record.host.as_ptr();
                start.copy_from_nonoverlapping(header.as_ptr(), header.len());
                start
                    .add(header.len())
                    .copy_from_nonoverlapping(arguments.as_ptr(), arguments.len());
            }
        }
        let word = |&offset: &u32| {
            let bytes = match offset.checked_sub(ARGUMENTS) {
                Some(offset) => arguments.get(offset as usize..).unwrap_or_default(),
                None => &header[offset as usize..],
            };
            // The block may end in the middle of a word.
            std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
        };
        Ok((shader.pushed.iter().map(word).collect(), record.map(|record| record.memory)))
    }
}

type Pushed = SmallVec<[[u8; 4]; 64]>;

#[cfg(test)]
mod tests {
    use super::{first_slice, grids, items, smallvec};
    use sorrel_runtime::device::NdRange;

    #[test]
    fn slices_run_each_group_once_and_in_order() {
        let range = NdRange { work_dim: 3, offset: [7, 0, 1], global: [20, 6, 3], local: None };
        for most in [1, 8, 17, 40, 100, 240, 1000] {
            let grid = grids(&range, [4, 2, 1], [65535; 3], None).next().unwrap();
            let (mut later, mut next_group) = (smallvec![grid], 0);
            while let Some(grid) = later.pop() {
                let slice = first_slice(grid, most, &mut later);
                let [x, y, z] = slice.launch.first_group;
                assert_eq!((z * 3 + y) * 5 + x, next_group);
                assert_eq!(slice.launch.first_id, [7 + 4 * x, 2 * y, 1 + z]);
                assert!(items(&slice) <= most.max(8));
                next_group += items(&slice) / 8;
            }
            assert_eq!(next_group, 45);
        }
    }
}
