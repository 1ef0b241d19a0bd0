//! The code of a program for a Vulkan device, and how to launch it.
//!
//! Each kernel is a SPIR-V 1.5 module with the entry point [`ENTRY`] and no descriptor set. A group
//! of x by y by z work-items is one row of x y z invocations, so that its sub-groups are runs of
//! linear ids on every driver. The groups themselves are dispatched in three dimensions.

use crate::abi::GpuLaunch;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::CStr;

pub const ENTRY: &CStr = c"main";

/// A pipeline's specialisation constants, each of 32 bits. A field's position is its id.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The size of this grid's groups, which is smaller than the enqueued one if they are ragged.
    pub local_size: [u32; 3],
    /// The product of the three sizes.
    pub items: u32,
    /// The group's local memory in units of [`LOCAL_UNIT`] bytes, and at least 1.
    pub local_units: u32,
}

/// The bytes of the widest access to local memory.
pub const LOCAL_UNIT: u32 = 16;

/// Starts the record that describes one grid of a launch. The argument block follows, at
/// [`ARGUMENTS`], and the whole is aligned as that block is.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct RecordHeader {
    pub grid: GpuLaunch,
    /// The address of the executable's [`Data`].
    pub data: u64,
    /// The address of the record itself, if [`Shader::reads_record`].
    pub record: u64,
}

/// The offset of the argument block in the record.
pub const ARGUMENTS: u32 = 256;

/// What [`crate::metadata::Executable::code`] holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shaders {
    /// One for each of the executable's kernels.
    pub kernels: Vec<Shader>,
    pub data: Data,
}

impl Shaders {
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("every field has a known length")
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shader {
    pub words: Vec<u32>,
    /// For each 32-bit push constant in turn, the offset in the record that it comes from.
    pub pushed: Vec<u32>,
    /// Whether the record must be in the device's memory too. If not, the kernel reads nothing of
    /// it but what is pushed.
    pub reads_record: bool,
}

/// A program's constants and variables, which lie in one buffer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Data {
    /// The size of the buffer, which may be 0. It is zero beyond `initial`.
    pub bytes: u64,
    /// A power of two, or 0.
    pub alignment: u64,
    #[serde(with = "serde_bytes")]
    pub initial: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// The offsets of the variables that specialised code shares.
    pub exports: BTreeMap<String, u64>,
}

/// An address that is added to the 64 bits at an offset of [`Data::initial`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u64,
    /// A variable that the program's general code exports. If none, the start of this buffer.
    pub import: Option<String>,
}

impl Data {
    /// `initial` as it must be in a buffer at `address`. Specialised code needs `general`: the data
    /// of the program's own executable, and where that lies. Gives nothing if an import is missing.
    pub fn relocated(&self, address: u64, general: Option<(&Self, u64)>) -> Option<Vec<u8>> {
        let mut bytes = self.initial.clone();
        for relocation in &self.relocations {
            let base = match &relocation.import {
                Some(name) => general.and_then(|(data, at)| Some(at + data.exports.get(name)?))?,
                None => address,
            };
            let slot = bytes.get_mut(relocation.offset as usize..)?.first_chunk_mut()?;
            *slot = u64::from_le_bytes(*slot).wrapping_add(base).to_le_bytes();
        }
        Some(bytes)
    }
}
