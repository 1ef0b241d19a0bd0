//! Texture objects over linear memory.

use std::ffi::c_uint;

/// Values of `CUarray_format`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelType {
    U8 = 0x01,
    U16 = 0x02,
    U32 = 0x03,
    I8 = 0x08,
    I16 = 0x09,
    I32 = 0x0a,
    Half = 0x10,
    Float = 0x20,
}

/// Values of `CUaddress_mode`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum AddressMode {
    Edge = 1,
    Border = 3,
}

/// `CUDA_RESOURCE_DESC`, for the two kinds of resource that lie in linear memory.
#[repr(C)]
pub struct TextureMemory {
    kind: c_uint,
    start: u64,
    channel_type: ChannelType,
    channels: c_uint,
    sizes: [u64; 3],
    reserved_and_flags: [u64; 12],
}

impl TextureMemory {
    /// One run of pixels.
    pub fn run(start: u64, (channel_type, channels): (ChannelType, u32), bytes: u64) -> Self {
        const LINEAR: c_uint = 2;
        let sizes = [bytes, 0, 0];
        Self { kind: LINEAR, start, channel_type, channels, sizes, reserved_and_flags: [0; 12] }
    }

    /// `sizes` are the width and the height in pixels, and the bytes from row to row.
    pub fn rows(start: u64, pixel: (ChannelType, u32), sizes: [u64; 3]) -> Self {
        const PITCH_2D: c_uint = 3;
        Self { kind: PITCH_2D, sizes, ..Self::run(start, pixel, 0) }
    }
}

/// `CUDA_TEXTURE_DESC`. Coordinates are in pixels, and the border's channels are zero.
#[repr(C)]
pub struct TextureSampling {
    address_modes: [AddressMode; 3],
    is_filtered: c_uint,
    keeps_integers: c_uint,
    levels_border_and_reserved: [c_uint; 21],
}

impl TextureSampling {
    /// One pixel at a time. Unless it `keeps_integers`, they are scaled to at most 1.
    pub fn fetching(keeps_integers: bool) -> Self {
        Self {
            address_modes: [AddressMode::Edge; 3],
            is_filtered: 0,
            keeps_integers: keeps_integers.into(),
            levels_border_and_reserved: [0; 21],
        }
    }

    pub fn filtering(mode: AddressMode) -> Self {
        Self { address_modes: [mode; 3], is_filtered: 1, ..Self::fetching(false) }
    }
}

const _: () = assert!(size_of::<TextureMemory>() == 144 && size_of::<TextureSampling>() == 104);
