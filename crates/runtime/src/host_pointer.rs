//! Memory that the application lends.

use std::ffi::c_void;
use std::fmt;
use std::ptr::NonNull;

/// A pointer as the application holds it, which is only compared and never followed. It is the
/// host's address, or the device's if it lies in device USM.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ApplicationAddress(pub u64);

impl ApplicationAddress {
    pub const NULL: Self = Self(0);

    /// The bytes from `start`, which does not lie after this address.
    pub(crate) fn offset_from(self, start: Self) -> u64 {
        self.0 - start.0
    }
}

impl fmt::Display for ApplicationAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#x}", self.0)
    }
}

/// An address that is good for whatever the call that takes it reads and writes there, for as long
/// as the specification says: until the command has ended, or the memory object is gone.
/// It may point into device USM, so only its context can say what it names.
///
/// `Option<HostPointer>` has the ABI of a C pointer, so the C ABI takes these as arguments.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostPointer(NonNull<c_void>);

// SAFETY: it is an address. Ordering the accesses through it is the application's part.
unsafe impl Send for HostPointer {}
// SAFETY: as above.
unsafe impl Sync for HostPointer {}

impl HostPointer {
    /// # Safety
    ///
    /// The result is only read from, within `value` and its lifetime.
    pub(crate) unsafe fn to<T>(value: &T) -> Self {
        Self(NonNull::from(value).cast())
    }

    /// # Safety
    ///
    /// The memory is good for all that is done with the result.
    pub(crate) unsafe fn at(start: *mut u8) -> Option<Self> {
        NonNull::new(start.cast()).map(Self)
    }

    pub fn address(self) -> ApplicationAddress {
        ApplicationAddress(self.0.as_ptr() as u64)
    }

    pub fn as_ptr(self) -> *mut c_void {
        self.0.as_ptr()
    }

    pub(crate) fn offset(self, bytes: u64) -> Self {
        Self(self.0.map_addr(|address| address.saturating_add(bytes as usize)))
    }
}
