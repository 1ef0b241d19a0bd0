//! Memory, as devices and the runtime name it to each other.
//!
//! A [`Place`] is an allocation and an offset. The host reaches it at a [`HostAddress`] if the
//! allocation is mapped, and a device's kernels at a [`DeviceAddress`] if
//! [`super::Device::address_of`] gives one. Either may be missing, and the two need not be equal.

use crate::Result;
use std::any::Any;

/// An address that the process's own threads can follow.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostAddress(usize);

/// What a pointer holds in the kernels of one device. It means nothing to the host or to another.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DeviceAddress(pub u64);

impl HostAddress {
    pub fn of<T>(pointer: *const T) -> Self {
        Self(pointer.expose_provenance())
    }

    pub fn as_ptr(self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    /// The address as the application sees it.
    pub fn bits(self) -> u64 {
        self.0 as u64
    }

    #[must_use]
    pub fn offset(self, bytes: u64) -> Self {
        Self(self.0 + bytes as usize)
    }
}

impl DeviceAddress {
    #[must_use]
    pub fn offset(self, bytes: u64) -> Self {
        Self(self.0 + bytes)
    }
}

/// Who reaches an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// The device alone: buffers, images, pipes and device USM.
    Device,
    /// Mapped host memory that the device reaches and copies at full speed: host USM, and the
    /// host's copy of a buffer.
    Host,
    /// Mapped memory that is stored wherever it is fastest: SVM and shared USM.
    Shared,
}

/// Memory that is freed on drop, when no command uses it any more.
///
/// A device gets its own type back through [`Place::downcast`]. Any other allocation that it is
/// given is mapped, and is plain host memory to it.
pub trait Allocation: Any + Send + Sync {
    /// Where the host reaches the first byte, if the allocation is mapped.
    fn host_address(&self) -> Option<HostAddress>;

    /// Whether it was all zero when it was made. If not, the runtime clears what gets read before
    /// it is written.
    fn starts_zeroed(&self) -> bool {
        false
    }

    /// Refuses if the mapping has been taken away, as it may be when a device is lost. Asked before
    /// each command that works in mapped memory.
    fn require_mapping(&self) -> Result<()> {
        Ok(())
    }
}

/// Host memory that somebody else keeps alive, from this address on.
impl Allocation for HostAddress {
    fn host_address(&self) -> Option<HostAddress> {
        Some(*self)
    }
}

/// One byte of an allocation.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub allocation: &'a dyn Allocation,
    pub offset: u64,
}

impl<'a> Place<'a> {
    pub fn start_of(allocation: &'a dyn Allocation) -> Self {
        Self { allocation, offset: 0 }
    }

    #[must_use]
    pub fn offset(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    pub fn host_address(self) -> Option<HostAddress> {
        Some(self.allocation.host_address()?.offset(self.offset))
    }

    /// The allocation, if it is of this type.
    pub fn downcast<T: Allocation>(self) -> Option<&'a T> {
        (self.allocation as &dyn Any).downcast_ref()
    }
}

/// The first byte of a box, and the bytes from one row, and one slice, to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strided<Start> {
    pub start: Start,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

impl<Start> Strided<Start> {
    /// A box of one row, whose pitches do not matter.
    pub fn row(start: Start) -> Self {
        Self { start, row_pitch: 0, slice_pitch: 0 }
    }

    /// A box with the same pitches, somewhere else.
    pub fn at<Other>(&self, start: Other) -> Strided<Other> {
        Strided { start, row_pitch: self.row_pitch, slice_pitch: self.slice_pitch }
    }
}
