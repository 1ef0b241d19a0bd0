//! The buffer that a GPU's kernels print into.

use crate::Result;
use sorrel_protocol::abi::PrintfHeader;
use sorrel_protocol::metadata::PrintfSite;
use sorrel_protocol::printf;
use std::mem::offset_of;

const HEADER_BYTES: usize = size_of::<PrintfHeader>();

/// The layout of the buffer. The back end allocates it, and moves its bytes.
#[derive(Clone, Copy)]
pub struct PrintfBuffer {
    /// The bytes of records that it holds: [`crate::device::Properties::printf_buffer_bytes`].
    pub capacity: u64,
}

impl PrintfBuffer {
    /// The size to allocate.
    pub const fn bytes(self) -> u64 {
        HEADER_BYTES as u64 + self.capacity
    }

    /// What the buffer must start with before each launch.
    pub fn empty_header(self) -> [u8; HEADER_BYTES] {
        let mut header = [0; HEADER_BYTES];
        header[offset_of!(PrintfHeader, capacity)..][..8]
            .copy_from_slice(&self.capacity.to_le_bytes());
        header
    }

    /// Prints what a launch that has ended left in the buffer. `read` fills a slice, which is never
    /// empty, with the buffer's bytes from an offset on.
    pub fn drain(
        self,
        kernel: &str,
        sites: &[PrintfSite],
        mut read: impl FnMut(u64, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let mut used = [0; 8];
        read(offset_of!(PrintfHeader, used) as u64, &mut used)?;
        let used = u64::from_le_bytes(used);
        let mut records = vec![0; used.min(self.capacity) as usize];
        if !records.is_empty() {
            read(HEADER_BYTES as u64, &mut records)?;
        }
        printf::print(kernel, sites, used, &records);
        Ok(())
    }
}
