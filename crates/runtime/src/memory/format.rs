//! Image formats: which exist, which Sorrel supports, and what a colour looks like in each.

use crate::{Result, bail, ensure};
use opencl_sys as cl;
use smallvec::SmallVec;
use sorrel_protocol::metadata::ImageType;
use std::fmt;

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
        let with_types = |order| {
            (cl::CL_SNORM_INT8..=cl::CL_FLOAT).map(move |data_type| Self { order, data_type })
        };
        let packed = Self { order: cl::CL_RGBA, data_type: cl::CL_UNORM_INT_101010_2 };
        let formats = (cl::CL_R..=cl::CL_ABGR).flat_map(with_types).chain([packed]);
        formats.filter(move |format| format.require_supported(kind).is_ok())
    }

    /// The bits of red, green, blue and alpha, if they are fields of one word with red the highest.
    fn fields(self) -> Option<[u32; 4]> {
        match (self.order, self.data_type) {
            (cl::CL_RGB, cl::CL_UNORM_SHORT_565) => Some([5, 6, 5, 0]),
            (cl::CL_RGB, cl::CL_UNORM_SHORT_555) => Some([5, 5, 5, 0]),
            (cl::CL_RGB, cl::CL_UNORM_INT_101010) => Some([10, 10, 10, 0]),
            (cl::CL_RGBA, cl::CL_UNORM_INT_101010_2) => Some([10, 10, 10, 2]),
            _ => None,
        }
    }

    pub(crate) fn is_packed(self) -> bool {
        self.fields().is_some()
    }

    pub(super) fn is_srgb(self) -> bool {
        (cl::CL_sRGB..=cl::CL_sBGRA).contains(&self.order)
    }

    /// Whether the specification allows this order with this type.
    fn is_valid(self) -> bool {
        let packed = (cl::CL_UNORM_SHORT_565..=cl::CL_UNORM_INT_101010).contains(&self.data_type);
        let is = |types: &[u32]| types.contains(&self.data_type);
        match self.order {
            cl::CL_RGB | cl::CL_RGBx => packed,
            cl::CL_RGBA if self.data_type == cl::CL_UNORM_INT_101010_2 => true,
            cl::CL_BGRA | cl::CL_ARGB | cl::CL_ABGR => self.channel_bytes() == Some(1),
            cl::CL_INTENSITY | cl::CL_LUMINANCE => is(&[
                cl::CL_SNORM_INT8,
                cl::CL_SNORM_INT16,
                cl::CL_UNORM_INT8,
                cl::CL_UNORM_INT16,
                cl::CL_HALF_FLOAT,
                cl::CL_FLOAT,
            ]),
            cl::CL_DEPTH => is(&[cl::CL_UNORM_INT16, cl::CL_FLOAT]),
            cl::CL_sRGB..=cl::CL_sBGRA => is(&[cl::CL_UNORM_INT8]),
            cl::CL_R..=cl::CL_RGBA | cl::CL_Rx..cl::CL_RGBx => self.channel_bytes().is_some(),
            _ => false,
        }
    }

    pub(super) fn require_supported(self, kind: ImageType) -> Result<()> {
        if !self.is_valid() {
            bail!(InvalidImageFormatDescriptor, "{self} is not an image format");
        }
        let fits = self.order != cl::CL_DEPTH || matches!(kind, ImageType::D2 | ImageType::D2Array);
        ensure!(
            fits && self.pixel_bytes() > 0,
            ImageFormatNotSupported,
            "the image format {self} is not among those of clGetSupportedImageFormats"
        );
        Ok(())
    }

    fn channel_bytes(self) -> Option<usize> {
        match self.data_type {
            cl::CL_SNORM_INT8 | cl::CL_UNORM_INT8 | cl::CL_SIGNED_INT8 | cl::CL_UNSIGNED_INT8 => {
                Some(1)
            }
            cl::CL_SNORM_INT16
            | cl::CL_UNORM_INT16
            | cl::CL_SIGNED_INT16
            | cl::CL_UNSIGNED_INT16
            | cl::CL_HALF_FLOAT => Some(2),
            cl::CL_SIGNED_INT32 | cl::CL_UNSIGNED_INT32 | cl::CL_FLOAT => Some(4),
            _ => None,
        }
    }

    /// For each channel in memory, its index in an RGBA colour. Empty if the order is unsupported.
    fn channels(self) -> &'static [usize] {
        match self.order {
            cl::CL_R | cl::CL_INTENSITY | cl::CL_LUMINANCE | cl::CL_DEPTH => &[0],
            cl::CL_A => &[3],
            cl::CL_RG => &[0, 1],
            cl::CL_RA => &[0, 3],
            cl::CL_RGBA | cl::CL_sRGBA => &[0, 1, 2, 3],
            cl::CL_BGRA | cl::CL_sBGRA => &[2, 1, 0, 3],
            cl::CL_ARGB => &[3, 0, 1, 2],
            cl::CL_ABGR => &[3, 2, 1, 0],
            _ => &[],
        }
    }

    pub fn pixel_bytes(self) -> u64 {
        match self.fields() {
            Some(fields) => fields.iter().sum::<u32>().div_ceil(8).into(),
            None => (self.channels().len() * self.channel_bytes().unwrap_or(0)) as u64,
        }
    }

    /// The 32-bit components of a fill colour.
    pub fn colour_components(self) -> usize {
        if self.order == cl::CL_DEPTH { 1 } else { 4 }
    }

    pub(crate) fn is_depth(self) -> bool {
        self.order == cl::CL_DEPTH
    }

    /// Whether an image of this format may be a view of one of `other`.
    pub(super) fn can_view(self, other: Self) -> bool {
        let twins =
            [[cl::CL_RGBA, cl::CL_sRGBA], [cl::CL_BGRA, cl::CL_sBGRA], [cl::CL_R, cl::CL_DEPTH]];
        let are_twins = |pair: &[u32; 2]| pair.contains(&self.order) && pair.contains(&other.order);
        self.data_type == other.data_type && (self == other || twins.iter().any(are_twins))
    }

    /// The bytes of a pixel of this colour, given as the bits of floats or integers.
    pub(crate) fn encode(self, colour: &[u32]) -> SmallVec<[u8; 16]> {
        if let Some(fields) = self.fields() {
            let word = fields.iter().zip(colour).fold(0, |word: u32, (width, &bits)| {
                let scaled = f32::from_bits(bits).clamp(0.0, 1.0) * ((1 << width) - 1) as f32;
                word << width | scaled.round_ties_even() as u32
            });
            return SmallVec::from_slice(&word.to_le_bytes()[..self.pixel_bytes() as usize]);
        }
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
                cl::CL_SNORM_INT8 => normalised(-128.0 / 127.0, 127.0),
                cl::CL_SNORM_INT16 => normalised(-32768.0 / 32767.0, 32767.0),
                cl::CL_UNORM_INT8 => normalised(0.0, 255.0),
                cl::CL_UNORM_INT16 => normalised(0.0, 65535.0),
                cl::CL_SIGNED_INT8 => (bits as i32).clamp(i8::MIN.into(), i8::MAX.into()) as u32,
                cl::CL_SIGNED_INT16 => (bits as i32).clamp(i16::MIN.into(), i16::MAX.into()) as u32,
                cl::CL_UNSIGNED_INT8 => bits.min(u8::MAX.into()),
                cl::CL_UNSIGNED_INT16 => bits.min(u16::MAX.into()),
                cl::CL_HALF_FLOAT => half::f16::from_f32(value).to_bits().into(),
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
