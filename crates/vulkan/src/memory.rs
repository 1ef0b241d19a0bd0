//! The device's memory, cut from blocks: some drivers allow only 4096 allocations, and each takes a
//! tenth of a millisecond or more.

use crate::context::{Context, Entered};
use ash::vk;
use range_alloc::RangeAllocator;
use sorrel_libvulkan::{Buffer, Gpu, MemoryClass};
use sorrel_runtime::device::{Allocation, DeviceAddress, HostAddress, MemoryKind, Place};
use sorrel_runtime::{Result, error};
use sorrel_sys::sync::Mutex;
use std::ops::{Range, RangeInclusive};

/// What NVIDIA's and AMD's own OpenCL give a buffer. No two allocations share a cache line.
const GRANULE: u64 = 256;
/// A shared block is as large as those before it together, within these bounds. So a small
/// program takes little, and 4096 blocks hold more than any card has.
const BLOCK_BYTES: RangeInclusive<u64> = 2 << 20..=64 << 20;
/// From this size on an allocation has a block to itself. It would waste much of a shared one.
const LARGE_BYTES: u64 = 16 << 20;
/// How much of each class is kept in empty blocks, for programs that free and allocate in a loop.
const KEPT_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub struct Pool(Mutex<Vec<Block>>);

struct Block {
    buffer: Buffer,
    class: MemoryClass,
    is_shared: bool,
    /// In device addresses, so that those are what is aligned.
    space: RangeAllocator<u64>,
}

/// A byte of a block, as Vulkan's transfers name it.
#[derive(Clone, Copy)]
pub struct Position {
    pub buffer: vk::Buffer,
    pub offset: u64,
    pub address: DeviceAddress,
    pub host: Option<HostAddress>,
}

pub struct Memory {
    context: &'static Context,
    source: Source,
    start: Position,
}

enum Source {
    /// These addresses of a block.
    Pool(Range<u64>),
    Imported(Buffer),
}

impl Position {
    fn start_of(buffer: &Buffer) -> Self {
        let host = buffer.host_address.map(std::ptr::with_exposed_provenance::<u8>);
        Self {
            buffer: buffer.handle,
            offset: 0,
            address: DeviceAddress(buffer.device_address),
            host: host.map(HostAddress::of),
        }
    }

    #[must_use]
    pub fn offset(self, bytes: u64) -> Self {
        Self {
            offset: self.offset + bytes,
            address: self.address.offset(bytes),
            host: self.host.map(|it| it.offset(bytes)),
            ..self
        }
    }
}

impl Block {
    fn take(&mut self, bytes: u64, alignment: u64) -> Option<(Range<u64>, Position)> {
        let addresses = self.space.allocate_range_aligned(bytes, alignment).ok()?;
        let start =
            Position::start_of(&self.buffer).offset(addresses.start - self.buffer.device_address);
        Some((addresses, start))
    }

    fn suits(&self, class: MemoryClass, bytes: u64) -> bool {
        let is_close = bytes >= LARGE_BYTES && bytes >= self.buffer.bytes / 4 * 3;
        self.class == class && if self.is_shared { bytes < LARGE_BYTES } else { is_close }
    }
}

fn total<'a>(blocks: impl Iterator<Item = &'a Block>) -> u64 {
    blocks.map(|block| block.buffer.bytes).sum()
}

/// Drivers grant more than a heap holds, and then lose the device at a later submission. So its
/// blocks stay within `limit` bytes.
fn new_buffer(
    gpu: &Gpu,
    blocks: &[Block],
    class: MemoryClass,
    bytes: u64,
    limit: u64,
) -> Result<Buffer, vk::Result> {
    let heap = gpu.heap(class);
    let used = total(blocks.iter().filter(|block| gpu.heap(block.class) == heap));
    if used + bytes > limit || bytes > gpu.adapter.memory.largest_buffer {
        return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    }
    gpu.allocate(class, bytes)
}

impl Pool {
    fn take(
        &self,
        gpu: &Gpu,
        class: MemoryClass,
        bytes: u64,
        alignment: u64,
        limit: u64,
    ) -> Result<(Range<u64>, Position), vk::Result> {
        let blocks = &mut *self.0.lock();
        let mut suitable = blocks.iter_mut().filter(|block| block.suits(class, bytes));
        if let Some(taken) = suitable.find_map(|block| block.take(bytes, alignment)) {
            return Ok(taken);
        }
        let (needed, is_shared) = (bytes + alignment, bytes < LARGE_BYTES);
        let so_far = total(blocks.iter().filter(|block| block.class == class && block.is_shared));
        let usual = so_far.max(2 * needed).clamp(*BLOCK_BYTES.start(), *BLOCK_BYTES.end());
        let wanted = if is_shared { usual } else { needed };
        let buffer = new_buffer(gpu, blocks, class, wanted, limit).or_else(|_| {
            for empty in blocks.extract_if(.., |block| block.space.is_empty()) {
                // SAFETY: no allocation lies in the block.
                unsafe { gpu.free(&empty.buffer) };
            }
            new_buffer(gpu, blocks, class, needed, limit)
        })?;
        let space =
            RangeAllocator::new(buffer.device_address..buffer.device_address + buffer.bytes);
        let mut block = Block { buffer, class, is_shared, space };
        let taken = block.take(bytes, alignment).expect("the block has room for the alignment");
        blocks.push(block);
        Ok(taken)
    }

    fn give_back(&self, gpu: &Gpu, buffer: vk::Buffer, addresses: Range<u64>) {
        let blocks = &mut *self.0.lock();
        let Some(at) = blocks.iter().position(|block| block.buffer.handle == buffer) else {
            return;
        };
        blocks[at].space.free_range(addresses);
        let is_kept = |block: &&Block| block.class == blocks[at].class && block.space.is_empty();
        if blocks[at].space.is_empty() && total(blocks.iter().filter(is_kept)) > KEPT_BYTES {
            // SAFETY: no allocation lies in the block.
            unsafe { gpu.free(&blocks.remove(at).buffer) };
        }
    }

    /// Where `bytes` bytes at a pointer of the application's lie, if it has them from a mapping.
    pub fn find_mapped(&self, address: HostAddress, bytes: u64) -> Option<Position> {
        self.0.lock().iter().find_map(|block| {
            let offset = address.bits().checked_sub(block.buffer.host_address? as u64)?;
            (offset.saturating_add(bytes) <= block.buffer.bytes)
                .then(|| Position::start_of(&block.buffer).offset(offset))
        })
    }
}

impl Memory {
    pub fn new(vulkan: &Entered, kind: MemoryKind, size: u64, alignment: u64) -> Result<Self> {
        let class = match kind {
            MemoryKind::Device => MemoryClass::Device,
            MemoryKind::Host | MemoryKind::Shared => MemoryClass::Host,
        };
        let (adapter, (_, heap_bytes)) = (&vulkan.gpu.adapter, vulkan.gpu.heap(class));
        // A card can do without mapped copies of buffers. Staging, the driver's commands and other
        // programs cannot do without that heap.
        let is_optional = kind == MemoryKind::Host && !adapter.has_unified_memory;
        let limit = if is_optional { heap_bytes / 4 * 3 } else { heap_bytes };
        Self::within(vulkan, class, size, alignment, limit)
    }

    fn within(
        vulkan: &Entered,
        class: MemoryClass,
        size: u64,
        alignment: u64,
        limit: u64,
    ) -> Result<Self> {
        let (bytes, alignment) = (size.max(1).next_multiple_of(GRANULE), alignment.max(GRANULE));
        let (addresses, start) = match vulkan.pool.take(&vulkan.gpu, class, bytes, alignment, limit)
        {
            Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_TOO_MANY_OBJECTS) => {
                Err(error!(MemObjectAllocationFailure, "the GPU has no room for {size} more bytes"))
            }
            taken => vulkan.check(taken, format_args!("allocating {size} bytes")),
        }?;
        Ok(Self { context: vulkan.context, source: Source::Pool(addresses), start })
    }

    pub fn imported(context: &'static Context, buffer: Buffer) -> Self {
        Self { context, start: Position::start_of(&buffer), source: Source::Imported(buffer) }
    }

    /// The allocation that a place lies in, if it is this device's.
    pub fn of<'a>(context: &Context, place: Place<'a>) -> Option<&'a Self> {
        place.downcast::<Self>().filter(|memory| std::ptr::eq(memory.context, context))
    }

    pub fn address(&self) -> DeviceAddress {
        self.start.address
    }

    pub fn start(&self) -> Position {
        self.start
    }
}

impl Allocation for Memory {
    fn host_address(&self) -> Option<HostAddress> {
        self.start.host
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let Ok(vulkan) = self.context.enter() else { return };
        match &self.source {
            Source::Pool(addresses) => {
                vulkan.pool.give_back(&vulkan.gpu, self.start.buffer, addresses.clone());
            }
            // SAFETY: this device made the buffer, and no command uses it any more.
            Source::Imported(buffer) => unsafe { vulkan.gpu.free(buffer) },
        }
    }
}

/// Mapped memory that the host fills or reads while no command uses it.
pub struct Staging {
    pub memory: Memory,
    pub host: HostAddress,
}

impl Staging {
    pub fn new(vulkan: &Entered, bytes: u64) -> Result<Self> {
        let (_, heap_bytes) = vulkan.gpu.heap(MemoryClass::Host);
        let memory = Memory::within(vulkan, MemoryClass::Host, bytes, 0, heap_bytes)?;
        Ok(Self { host: memory.start.host.expect("host memory is mapped"), memory })
    }
}
