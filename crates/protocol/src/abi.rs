//! The memory layouts that generated code and the driver share.

use bytemuck::NoUninit;

/// The alignment of buffers, argument blocks, local memory and scratch: that of `double16`.
pub const ALIGNMENT: usize = 128;

/// The most work-items in a work-group of the CPU device.
pub const MAX_CPU_GROUP_SIZE: u64 = 4096;

/// One launch on the CPU. Unused dimensions have size 1 and offset 0.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub work_dim: u64,
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    /// The enqueued local size. The last group of a dimension may be smaller.
    pub local_size: [u64; 3],
    pub group_count: [u64; 3],
    pub arguments: *const u8,
    pub printf: *mut PrintfHeader,
    /// Non-zero if the launch's buffers outgrow the caches, so that stores should bypass them.
    pub streaming: u64,
    /// A group's local memory: the kernel's own variables, then its `__local` arguments.
    pub local_bytes: u64,
}

/// Runs `count` work-groups, from the linear group index `first` on (dimension 0 varies fastest).
/// `local` and `scratch` belong to the calling thread, and their contents do not matter.
pub type Entry = unsafe extern "C" fn(
    launch: *const Launch,
    first: u64,
    count: u64,
    local: *mut u8,
    scratch: *mut u8,
);

/// Starts a launch's `printf` buffer; `capacity` bytes of records follow.
///
/// A record is a 64-bit site index and then each argument, padded to 8 bytes. A call reserves its
/// record by adding its size to `used`. One that does not fit returns -1 and, if there is room
/// for it, writes the index `u64::MAX`, which ends the records.
#[repr(C)]
#[derive(Debug)]
pub struct PrintfHeader {
    pub used: u64,
    pub capacity: u64,
}

/// An image, as kernels see it. Unused extents are 1.
#[repr(C)]
#[derive(Clone, Copy, Debug, NoUninit)]
pub struct ImageDescriptor {
    pub data: u64,
    pub row_pitch: u64,
    /// The bytes between slices of a 3D image, or between layers of an array.
    pub slice_pitch: u64,
    pub width: u32,
    pub height: u32,
    pub depth: u32,
    pub layers: u32,
    /// `cl_channel_order << 16 | cl_channel_type`.
    pub format: u32,
    pub pixel_bytes: u32,
    pub levels: u64,
    pub textures: Textures,
    /// The bytes from `data` to each mipmap level. Those after the first have no gaps.
    pub level_starts: [u64; 16],
}

impl ImageDescriptor {
    /// The bytes before `level_starts`.
    pub const HEAD_BYTES: u32 = std::mem::offset_of!(Self, level_starts) as u32;

    pub fn head(&self) -> &[u8] {
        &bytemuck::bytes_of(self)[..Self::HEAD_BYTES as usize]
    }
}

/// How a device's texture units reach an image's first level. A handle that it lacks is 0.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, NoUninit)]
pub struct Textures {
    /// Converts one pixel of a run that holds them all.
    pub pixels: u64,
    /// These two filter a 2D image. Outside it one has the nearest edge, and the other zeros.
    pub edge: u64,
    pub border: u64,
    /// Where the image starts in that run, and its two pitches in pixels.
    pub first_pixel: u64,
    pub row_pixels: u32,
    pub slice_pixels: u32,
}

/// Starts a pipe's memory; the packets follow. The driver sets the two sizes and zeroes the rest.
#[repr(C, align(128))]
#[derive(Debug)]
pub struct PipeHeader {
    pub packet_bytes: u64,
    pub capacity: u64,
    /// The packets written, and read, since the pipe was made.
    pub written: u64,
    pub read: u64,
}

/// One grid of a launch on a GPU. A kernel's two parameters are this and its argument block, both
/// by value, and its local memory is the block's dynamic shared memory.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuLaunch {
    /// The global id of the grid's first work-item, and the id of its first group.
    pub first_id: [u64; 3],
    pub first_group: [u64; 3],
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    pub group_count: [u64; 3],
    /// The enqueued local size. A grid of ragged groups has smaller blocks.
    pub local_size: [u64; 3],
    pub work_dim: u64,
    /// The address of a [`PrintfHeader`].
    pub printf: u64,
}

/// CUDA's limit on the blocks of a grid. A range of equal groups within it is launched as one grid.
pub const CUDA_MAX_BLOCKS: [u32; 3] = [(1 << 31) - 1, 65535, 65535];

/// The symbol of a CUDA module's list of the addresses of its program's variables. The general code
/// comes with it, and a variant needs a copy of as much as it has room for.
pub const CUDA_VARIABLES: &str = "sorrel_variables";

/// What is left of CUDA's 4 KiB of parameters beside a [`GpuLaunch`].
pub const GPU_ARGUMENT_BYTES: u64 = 3840;

/// The bytes of a block's shared memory that come before its local memory. Before `sm_90`, shared
/// memory starts at address 0, where an object would look like a null pointer.
pub fn gpu_local_start(sm: u32) -> u64 {
    if sm < 90 { ALIGNMENT as u64 } else { 0 }
}

/// A kernel's name in PTX, which allows fewer characters than SPIR-V does.
pub fn gpu_symbol(index: usize, name: &str) -> String {
    let start = if name.starts_with(|letter: char| letter.is_ascii_digit()) { "_" } else { "" };
    format!("{start}{}_k{index}", name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"))
        .trim_start_matches(|letter: char| letter.is_ascii_digit())
        .to_owned()
}
