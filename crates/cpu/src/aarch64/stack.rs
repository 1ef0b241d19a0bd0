//! Switches between stacks, by Arm's procedure call standard.

use sorrel_protocol::abi::{Entry, Launch};
use std::arch::naked_asm;

/// Round to nearest, with no traps. NaNs keep their payloads, and halves their denormals.
const IEEE_MODE: u64 = 0;
/// Flush-to-zero, for the operands and results of `float` and `double`.
const FLUSH_DENORMALS: u64 = 1 << 24;

#[repr(C)]
pub struct Call {
    entry: Entry,
    stack: usize,
    mode: u64,
}

impl Call {
    /// `stack` is the top of a stack, aligned to 16.
    pub fn new(entry: Entry, stack: usize, flush_denormals: bool) -> Self {
        Self { entry, stack, mode: if flush_denormals { FLUSH_DENORMALS } else { IEEE_MODE } }
    }
}

/// Calls `call.entry` with the first five arguments, on `call.stack` and with `call.mode` in FPCR.
/// The thread's own mode and flags are as they were afterwards.
///
/// # Safety
/// The arguments suit the entry, and the stack is this thread's alone and large enough for it.
#[unsafe(naked)]
pub unsafe extern "C" fn enter(
    launch: &Launch,
    first: u64,
    count: u64,
    local: usize,
    scratch: usize,
    call: &Call,
) {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-32]!",
        "mov x29, sp",
        ".cfi_def_cfa x29, 32",
        ".cfi_offset x29, -32",
        ".cfi_offset x30, -24",
        "mrs x9, fpcr",
        "mrs x10, fpsr",
        "stp x9, x10, [x29, #16]",
        // Writing the mode stalls some cores, and it is nearly always right already.
        "ldr x10, [x5, #16]",
        "cmp x9, x10",
        "b.eq 2f",
        "msr fpcr, x10",
        "2:",
        "ldp x9, x10, [x5]",
        "mov sp, x10",
        // Another core may have written the code, where this one has fetched older code before.
        "isb",
        "blr x9",
        "mov sp, x29",
        "ldp x9, x10, [x29, #16]",
        "msr fpsr, x10",
        "mrs x10, fpcr",
        "cmp x9, x10",
        "b.eq 3f",
        "msr fpcr, x9",
        "3:",
        "ldp x29, x30, [sp], #32",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}

/// Lays out a stack on which [`switch`] starts `function(argument)`, and returns its stack pointer.
///
/// # Safety
/// `top` is the end of writable memory, aligned to 16. `function` never returns.
pub unsafe fn prepare(
    top: *mut u8,
    function: unsafe extern "C" fn(*const ()),
    argument: *const (),
) -> *mut u8 {
    // x19 to x30, the last of which is the return address, and d8 to d15, as `switch` loads them.
    let mut frame = [0; 20];
    (frame[0], frame[1]) = (function as usize, argument as usize);
    frame[11] = launch as *const () as usize;
    // SAFETY: by the contract, the frame fits below `top` and is aligned.
    unsafe {
        let bottom = top.cast::<[usize; 20]>().sub(1);
        bottom.write(frame);
        bottom.cast()
    }
}

/// The outermost frame of a fiber, at which a debugger's backtrace ends.
#[unsafe(naked)]
unsafe extern "C" fn launch() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined x30",
        "mov x0, x20",
        "blr x19",
        "brk #1",
        ".cfi_endproc"
    )
}

/// Resumes the stack whose pointer is in `other`, and leaves this one's there.
///
/// # Safety
/// `other` holds a pointer from [`prepare`] or from an earlier switch, which has not been resumed.
#[unsafe(naked)]
pub unsafe extern "C" fn switch(other: *mut *mut u8) {
    naked_asm!(
        "stp x19, x20, [sp, #-160]!",
        "stp x21, x22, [sp, #16]",
        "stp x23, x24, [sp, #32]",
        "stp x25, x26, [sp, #48]",
        "stp x27, x28, [sp, #64]",
        "stp x29, x30, [sp, #80]",
        "stp d8, d9, [sp, #96]",
        "stp d10, d11, [sp, #112]",
        "stp d12, d13, [sp, #128]",
        "stp d14, d15, [sp, #144]",
        "ldr x9, [x0]",
        "mov x10, sp",
        "str x10, [x0]",
        "mov sp, x9",
        "ldp d14, d15, [sp, #144]",
        "ldp d12, d13, [sp, #128]",
        "ldp d10, d11, [sp, #112]",
        "ldp d8, d9, [sp, #96]",
        "ldp x29, x30, [sp, #80]",
        "ldp x27, x28, [sp, #64]",
        "ldp x25, x26, [sp, #48]",
        "ldp x23, x24, [sp, #32]",
        "ldp x21, x22, [sp, #16]",
        "ldp x19, x20, [sp], #160",
        "ret",
    )
}
