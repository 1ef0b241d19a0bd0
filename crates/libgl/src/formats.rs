//! OpenGL's internal formats, and the OpenCL image format that each is shown as.

use crate::{Fault, Result, gl};
use opencl_sys as cl;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The `cl_channel_order` and the `cl_channel_type`.
    pub order: u32,
    pub data_type: u32,
    pub(crate) internal: u32,
    /// What OpenGL calls pixels of the OpenCL format in host memory.
    pub(crate) layout: u32,
    pub(crate) element: u32,
    pub(crate) channels: usize,
    pub(crate) channel_bytes: usize,
}

/// A channel type, its name in OpenGL, its bytes, and the formats with one, two and four of them.
const COLOURS: [(u32, u32, usize, [u32; 3]); 12] = [
    (cl::CL_UNORM_INT8, gl::UNSIGNED_BYTE, 1, [gl::R8, gl::RG8, gl::RGBA8]),
    (cl::CL_UNORM_INT16, gl::UNSIGNED_SHORT, 2, [gl::R16, gl::RG16, gl::RGBA16]),
    (cl::CL_SNORM_INT8, gl::BYTE, 1, [gl::R8_SNORM, gl::RG8_SNORM, gl::RGBA8_SNORM]),
    (cl::CL_SNORM_INT16, gl::SHORT, 2, [gl::R16_SNORM, gl::RG16_SNORM, gl::RGBA16_SNORM]),
    (cl::CL_HALF_FLOAT, gl::HALF_FLOAT, 2, [gl::R16F, gl::RG16F, gl::RGBA16F]),
    (cl::CL_FLOAT, gl::FLOAT, 4, [gl::R32F, gl::RG32F, gl::RGBA32F]),
    (cl::CL_SIGNED_INT8, gl::BYTE, 1, [gl::R8I, gl::RG8I, gl::RGBA8I]),
    (cl::CL_SIGNED_INT16, gl::SHORT, 2, [gl::R16I, gl::RG16I, gl::RGBA16I]),
    (cl::CL_SIGNED_INT32, gl::INT, 4, [gl::R32I, gl::RG32I, gl::RGBA32I]),
    (cl::CL_UNSIGNED_INT8, gl::UNSIGNED_BYTE, 1, [gl::R8UI, gl::RG8UI, gl::RGBA8UI]),
    (cl::CL_UNSIGNED_INT16, gl::UNSIGNED_SHORT, 2, [gl::R16UI, gl::RG16UI, gl::RGBA16UI]),
    (cl::CL_UNSIGNED_INT32, gl::UNSIGNED_INT, 4, [gl::R32UI, gl::RG32UI, gl::RGBA32UI]),
];

impl Format {
    /// `converts` says whether OpenGL may be left to add and drop an alpha channel.
    pub(crate) fn of(internal: u32, converts: bool) -> Result<Self> {
        let (like, order) = match internal {
            // OpenGL 1.0 named a format by its number of channels.
            gl::RGBA | 4 => (gl::RGBA8, None),
            gl::RG => (gl::RG8, None),
            gl::RED => (gl::R8, None),
            gl::RGB | gl::RGB8 | 3 if converts => (gl::RGBA8, None),
            gl::RGB16F if converts => (gl::RGBA16F, None),
            gl::RGB32F if converts => (gl::RGBA32F, None),
            gl::SRGB8_ALPHA8 => (gl::RGBA8, Some(cl::CL_sRGBA)),
            gl::DEPTH_COMPONENT16 => (gl::R16, Some(cl::CL_DEPTH)),
            gl::DEPTH_COMPONENT32F => (gl::R32F, Some(cl::CL_DEPTH)),
            _ => (internal, None),
        };
        for (data_type, element, channel_bytes, internals) in COLOURS {
            let Some(index) = internals.iter().position(|&it| it == like) else { continue };
            let layouts = match data_type {
                _ if order == Some(cl::CL_DEPTH) => [gl::DEPTH_COMPONENT; 3],
                cl::CL_SIGNED_INT8..=cl::CL_UNSIGNED_INT32 => {
                    [gl::RED_INTEGER, gl::RG_INTEGER, gl::RGBA_INTEGER]
                }
                _ => [gl::RED, gl::RG, gl::RGBA],
            };
            let order = order.unwrap_or([cl::CL_R, cl::CL_RG, cl::CL_RGBA][index]);
            let (layout, channels) = (layouts[index], 1 << index);
            return Ok(Self {
                order,
                data_type,
                internal,
                layout,
                element,
                channels,
                channel_bytes,
            });
        }
        Fault::Format.because(format!("no image format has OpenGL's internal format {internal:#X}"))
    }

    pub(crate) fn pixel_bytes(self) -> usize {
        self.channels * self.channel_bytes
    }

    /// The format in which OpenGL ES is sure to read such pixels, if it holds all their values.
    pub(crate) fn widened(self) -> Option<Self> {
        let internal = match self.data_type {
            _ if self.order == cl::CL_DEPTH => return None,
            cl::CL_UNORM_INT8 => gl::RGBA8,
            cl::CL_SNORM_INT8 => gl::RGBA8_SNORM,
            cl::CL_UNORM_INT16 => gl::RGBA16,
            cl::CL_SNORM_INT16 => gl::RGBA16_SNORM,
            cl::CL_SIGNED_INT8..=cl::CL_SIGNED_INT32 => gl::RGBA32I,
            cl::CL_UNSIGNED_INT8..=cl::CL_UNSIGNED_INT32 => gl::RGBA32UI,
            _ => gl::RGBA32F,
        };
        Self::of(internal, false).ok()
    }

    /// Turns pixels of the [`Self::widened`] format into pixels of this one.
    pub(crate) fn narrow(self, wide: Self, from: &[u8], to: &mut [u8]) {
        let pixels = from.chunks(wide.pixel_bytes()).zip(to.chunks_mut(self.pixel_bytes()));
        let channels = pixels.flat_map(|(from, to)| {
            from.chunks(wide.channel_bytes).zip(to.chunks_mut(self.channel_bytes))
        });
        for (from, to) in channels {
            match from.first_chunk() {
                Some(&bits) if self.data_type == cl::CL_HALF_FLOAT => {
                    to.copy_from_slice(
                        &half::f16::from_f32(f32::from_le_bytes(bits)).to_le_bytes(),
                    );
                }
                _ => to.copy_from_slice(&from[..to.len()]),
            }
        }
    }
}
