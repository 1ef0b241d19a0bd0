//! The import of what Vulkan has exported.

use crate::Handle;
use std::ffi::{c_int, c_uint};

/// `CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD`, and the same for a semaphore.
const OPAQUE_FD: c_uint = 1;

/// The start of both descriptions of a handle. Its union has room for two pointers.
#[repr(C, align(8))]
struct Descriptor {
    kind: c_uint,
    padding: c_uint,
    number: c_int,
    rest: [c_uint; 3],
}

impl Descriptor {
    fn opaque(number: c_int) -> Self {
        Self { kind: OPAQUE_FD, padding: 0, number, rest: [0; 3] }
    }
}

/// `CUDA_EXTERNAL_MEMORY_HANDLE_DESC`.
#[repr(C)]
pub struct MemoryHandle {
    descriptor: Descriptor,
    bytes: u64,
    flags_and_reserved: [c_uint; 17],
}

impl MemoryHandle {
    pub fn opaque(number: c_int, bytes: u64) -> Self {
        Self { descriptor: Descriptor::opaque(number), bytes, flags_and_reserved: [0; 17] }
    }
}

/// `CUDA_EXTERNAL_MEMORY_BUFFER_DESC`.
#[repr(C)]
#[derive(Default)]
pub struct MappedPart {
    offset: u64,
    bytes: u64,
    flags_and_reserved: [c_uint; 17],
}

impl MappedPart {
    pub fn first(bytes: u64) -> Self {
        Self { bytes, ..Self::default() }
    }
}

/// `CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC`.
#[repr(C)]
pub struct SemaphoreHandle {
    descriptor: Descriptor,
    flags_and_reserved: [c_uint; 17],
}

impl SemaphoreHandle {
    pub fn opaque(number: c_int) -> Self {
        Self { descriptor: Descriptor::opaque(number), flags_and_reserved: [0; 17] }
    }
}

/// The parameters of a signal or of a wait. For a binary semaphore all are zero.
#[repr(C)]
#[derive(Default)]
pub struct SemaphoreParameters([u64; 18]);

crate::functions! {
    /// An import that succeeds takes its descriptor over.
    pub struct External;
    import_memory = c"cuImportExternalMemory"(*mut Handle, *const MemoryHandle);
    map_memory = c"cuExternalMemoryGetMappedBuffer"(*mut u64, Handle, *const MappedPart);
    destroy_memory = c"cuDestroyExternalMemory"(Handle);
    import_semaphore = c"cuImportExternalSemaphore"(*mut Handle, *const SemaphoreHandle);
    signal = c"cuSignalExternalSemaphoresAsync"(*const Handle, *const SemaphoreParameters, c_uint, Handle);
    wait = c"cuWaitExternalSemaphoresAsync"(*const Handle, *const SemaphoreParameters, c_uint, Handle);
    destroy_semaphore = c"cuDestroyExternalSemaphore"(Handle);
}
