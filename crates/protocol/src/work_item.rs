//! What the code of the scalar lowering shares with the CPU device's scheduler of fibers.

use crate::abi::Launch;

/// One work-item. Each function that asks about it takes its address as a last parameter.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct WorkItem {
    pub global_id: [u64; 3],
    pub local_id: [u64; 3],
    pub group_id: [u64; 3],
    /// The size of this group, which may be under the enqueued one.
    pub local_size: [u64; 3],
    pub linear_id: u64,
    pub sub_group_size: u64,
    pub local: *mut u8,
    /// The lowest address of the memory that holds the private variables.
    pub stack: *mut u8,
    pub stack_bytes: u64,
    /// What to add to the site numbers of the function that is running.
    pub first_site: u64,
    pub launch: Launch,
}

/// Runs one work-item. Generated code has Linux's calling convention on every system.
#[cfg(not(windows))]
pub type Body = unsafe extern "C" fn(*mut WorkItem);
#[cfg(windows)]
pub type Body = unsafe extern "sysv64" fn(*mut WorkItem);

/// The last argument of `__sorrel_run_fibers`, which first takes those of an [`crate::abi::Entry`].
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FiberKernel {
    pub body: Body,
    /// The scratch that each work-item has as its stack: a multiple of 64.
    pub stack_bytes: u64,
    pub sub_group_size: u64,
}

/// Why a fiber calls `__sorrel_wait(item, wait, site, value, first, second)`. The last three are the
/// arguments of the primitive of the same name, as bits.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// It only gives the others a turn.
    Yield,
    Barrier,
    /// A sub-group barrier.
    Meet,
    Ballot,
    Shuffle,
    FoldI32,
    FoldI64,
    FoldF32,
    FoldF64,
}
