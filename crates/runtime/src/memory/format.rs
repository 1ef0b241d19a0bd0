//! Image formats: which exist, which Sorrel supports, and what a colour looks like in each.

use crate::{Result, bail, ensure};
use smallvec::SmallVec;
use sorrel_protocol::metadata::ImageType;
use std::fmt;

mod order {
    pub const R: u32 = 0x10B0;
    pub const A: u32 = 0x10B1;
    pub const RG: u32 = 0x10B2;
    pub const RA: u32 = 0x10B3;
    pub const RGB: u32 = 0x10B4;
    pub const RGBA: u32 = 0x10B5;
    pub const BGRA: u32 = 0x10B6;
    pub const ARGB: u32 = 0x10B7;
    pub const INTENSITY: u32 = 0x10B8;
    pub const LUMINANCE: u32 = 0x10B9;
    pub const RX: u32 = 0x10BA;
    pub const RGBX: u32 = 0x10BC;
    pub const DEPTH: u32 = 0x10BD;
    pub const SRGB: u32 = 0x10BF;
    pub const SRGBA: u32 = 0x10C1;
    pub const SBGRA: u32 = 0x10C2;
    pub const ABGR: u32 = 0x10C3;
}

const SNORM_INT8: u32 = 0x10D0;
const SNORM_INT16: u32 = 0x10D1;
const UNORM_INT8: u32 = 0x10D2;
const UNORM_INT16: u32 = 0x10D3;
const UNORM_SHORT_565: u32 = 0x10D4;
const UNORM_INT_101010: u32 = 0x10D6;
const SIGNED_INT8: u32 = 0x10D7;
const SIGNED_INT16: u32 = 0x10D8;
const SIGNED_INT32: u32 = 0x10D9;
const UNSIGNED_INT8: u32 = 0x10DA;
const UNSIGNED_INT16: u32 = 0x10DB;
const UNSIGNED_INT32: u32 = 0x10DC;
const HALF_FLOAT: u32 = 0x10DD;
const FLOAT: u32 = 0x10DE;
const UNORM_INT_101010_2: u32 = 0x10E0;

/// A `cl_image_format`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageFormat {
    pub order: u32,
    pub data_type: u32,
}

impl fmt::Display for ImageFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "(order {:#X}, type {:#X})", self.order, self.data_type)
    }
}

impl ImageFormat {
    pub(super) fn supported(kind: ImageType) -> impl Iterator<Item = Self> {
        let with_types =
            |order| (SNORM_INT8..=FLOAT).map(move |data_type| Self { order, data_type });
        let formats = (order::R..=order::ABGR).flat_map(with_types);
        formats.filter(move |format| format.require_supported(kind).is_ok())
    }

    pub(super) fn is_srgb(self) -> bool {
        (order::SRGB..=order::SBGRA).contains(&self.order)
    }

    /// Whether the specification allows this order with this type.
    fn is_valid(self) -> bool {
        let packed = (UNORM_SHORT_565..=UNORM_INT_101010).contains(&self.data_type);
        let is = |types: &[u32]| types.contains(&self.data_type);
        match self.order {
            order::RGB | order::RGBX => packed,
            order::RGBA if self.data_type == UNORM_INT_101010_2 => true,
            order::BGRA | order::ARGB | order::ABGR => self.channel_bytes() == Some(1),
            order::INTENSITY | order::LUMINANCE => {
                is(&[SNORM_INT8, SNORM_INT16, UNORM_INT8, UNORM_INT16, HALF_FLOAT, FLOAT])
            }
            order::DEPTH => is(&[UNORM_INT16, FLOAT]),
            order::SRGB..=order::SBGRA => is(&[UNORM_INT8]),
            order::R..=order::RGBA | order::RX..order::RGBX => self.channel_bytes().is_some(),
            _ => false,
        }
    }

    pub(super) fn require_supported(self, kind: ImageType) -> Result<()> {
        if !self.is_valid() {
            bail!(InvalidImageFormatDescriptor, "{self} is not an image format");
        }
        let fits = self.order != order::DEPTH || matches!(kind, ImageType::D2 | ImageType::D2Array);
        ensure!(
            fits && self.pixel_bytes() > 0,
            ImageFormatNotSupported,
            "the image format {self} is not among those of clGetSupportedImageFormats"
        );
        Ok(())
    }

    fn channel_bytes(self) -> Option<usize> {
        match self.data_type {
            SNORM_INT8 | UNORM_INT8 | SIGNED_INT8 | UNSIGNED_INT8 => Some(1),
            SNORM_INT16 | UNORM_INT16 | SIGNED_INT16 | UNSIGNED_INT16 | HALF_FLOAT => Some(2),
            SIGNED_INT32 | UNSIGNED_INT32 | FLOAT => Some(4),
            _ => None,
        }
    }

    /// For each channel in memory, its index in an RGBA colour. Empty if the order is unsupported.
    fn channels(self) -> &'static [usize] {
        match self.order {
            order::R | order::INTENSITY | order::LUMINANCE | order::DEPTH => &[0],
            order::A => &[3],
            order::RG => &[0, 1],
            order::RA => &[0, 3],
            order::RGBA | order::SRGBA => &[0, 1, 2, 3],
            order::BGRA | order::SBGRA => &[2, 1, 0, 3],
            order::ARGB => &[3, 0, 1, 2],
            order::ABGR => &[3, 2, 1, 0],
            _ => &[],
        }
    }

    pub fn pixel_bytes(self) -> u64 {
        (self.channels().len() * self.channel_bytes().unwrap_or(0)) as u64
    }

    /// The 32-bit components of a fill colour.
    pub fn colour_components(self) -> usize {
        if self.order == order::DEPTH { 1 } else { 4 }
    }

    pub(crate) fn is_depth(self) -> bool {
        self.order == order::DEPTH
    }

    /// Whether an image of this format may be a view of one of `other`.
    pub(super) fn can_view(self, other: Self) -> bool {
        let twins =
            [[order::RGBA, order::SRGBA], [order::BGRA, order::SBGRA], [order::R, order::DEPTH]];
        let are_twins = |pair: &[u32; 2]| pair.contains(&self.order) && pair.contains(&other.order);
        self.data_type == other.data_type && (self == other || twins.iter().any(are_twins))
    }

    /// The bytes of a pixel of this colour, given as the bits of floats or integers.
    pub(crate) fn encode(self, colour: &[u32]) -> SmallVec<[u8; 16]> {
        let bytes = self.channel_bytes().unwrap_or(0);
        let encode = |&channel: &usize| {
            let bits = colour[channel];
            let mut value = f32::from_bits(bits);
            if self.is_srgb() && channel < 3 {
                value = linear_to_srgb(value);
            }
            let normalised = |low: f32, scale: f32| {
                (value.clamp(low, 1.0) * scale).round_ties_even() as i32 as u32
            };
            let stored = match self.data_type {
                SNORM_INT8 => normalised(-128.0 / 127.0, 127.0),
                SNORM_INT16 => normalised(-32768.0 / 32767.0, 32767.0),
                UNORM_INT8 => normalised(0.0, 255.0),
                UNORM_INT16 => normalised(0.0, 65535.0),
                SIGNED_INT8 => (bits as i32).clamp(i8::MIN.into(), i8::MAX.into()) as u32,
                SIGNED_INT16 => (bits as i32).clamp(i16::MIN.into(), i16::MAX.into()) as u32,
                UNSIGNED_INT8 => bits.min(u8::MAX.into()),
                UNSIGNED_INT16 => bits.min(u16::MAX.into()),
                HALF_FLOAT => half::f16::from_f32(value).to_bits().into(),
                _ => bits,
            };
            stored.to_le_bytes().into_iter().take(bytes)
        };
        self.channels().iter().flat_map(encode).collect()
    }
}

fn linear_to_srgb(value: f32) -> f32 {
    if value < 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}
