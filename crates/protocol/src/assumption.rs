//! What compiled code may take for granted about a launch.
//!
//! Every kernel, general or specialised and for any device, carries its list in
//! [`crate::metadata::Kernel::assumptions`]. The compiler lists each fact that it hands to a pass,
//! whether or not the pass turns out to need it, so no use can go unrecorded. The runtime checks
//! the list before the code runs.

use crate::check::Bounds;
use serde::{Deserialize, Serialize};

/// Below this many bytes, an offset into a buffer is right when computed modulo 2^32. The slack
/// under 2^31 is for inactive lanes, whose addresses may lie a little outside the buffer.
pub const SMALL_LIMIT: u64 = (1 << 31) - (1 << 24);

/// The width of a GPU's widest load. Only a pointer into the middle of shared memory can have less.
pub const POINTER_ALIGNMENT: u64 = 16;

/// Where an entry starts with a number, that is the index of an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Assumption {
    /// Every allocation that the kernel can reach has fewer than [`SMALL_LIMIT`] bytes.
    SmallBuffers,
    /// Every global id is below [`SMALL_LIMIT`].
    SmallIds,
    /// A group is one row, or each of its rows holds whole sub-groups.
    WholeRows,
    /// The launch meets [`crate::metadata::Kernel::premises`].
    HoistedChecks,
    /// Every group has this size, so none is ragged.
    LocalSize([u64; 3]),
    GlobalSize([u64; 3]),
    ZeroOffset,
    /// No two pointer arguments reach the same bytes, unless the kernel writes through neither.
    DisjointBuffers,
    /// The bits of an integer or a sampler.
    Scalar(u32, u64),
    /// An image's [`crate::abi::ImageDescriptor::format`].
    ImageFormat(u32, u32),
    /// How a checked kernel's pointer lies in its object.
    Bounds(u32, Bounds),
    /// An image is unusual if its channels are bit fields, as in 565, or if the device has texture
    /// units and the image has no texture.
    NoUnusualImages,
    /// Every global or constant pointer argument is a multiple of [`POINTER_ALIGNMENT`].
    AlignedPointers,
}
