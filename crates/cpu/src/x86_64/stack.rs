//! Switches between stacks, by the System V convention for x86-64.
//!
//! Windows keeps the bounds of a thread's stack at `gs:[8]` and `gs:[16]`. Its exceptions are unwound
//! up to the first, and its functions with large frames touch each page down from the second. So while
//! a stack of ours is in use, the first is its top, and the second is zero: all its pages are there.

use sorrel_protocol::abi::{Entry, Launch};
use std::arch::naked_asm;

/// Round to nearest, with every exception masked.
const IEEE_MODE: u32 = 0x1f80;
/// Flush-to-zero and denormals-are-zero.
const FLUSH_DENORMALS: u32 = 0x8040;

#[repr(C)]
pub struct Call {
    entry: Entry,
    stack: usize,
    mode: u32,
}

impl Call {
    /// `stack` is the top of a stack, aligned to 16.
    pub fn new(entry: Entry, stack: usize, flush_denormals: bool) -> Self {
        Self { entry, stack, mode: IEEE_MODE | if flush_denormals { FLUSH_DENORMALS } else { 0 } }
    }
}

/// Calls `call.entry` with the first five arguments, on `call.stack` and with `call.mode` in MXCSR.
/// The thread's own mode and flags are as they were afterwards.
///
/// # Safety
/// The arguments suit the entry, and the stack is this thread's alone and large enough for it.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn enter(
    launch: &Launch,
    first: u64,
    count: u64,
    local: usize,
    scratch: usize,
    call: &Call,
) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "stmxcsr [rbp - 4]",
        "ldmxcsr [r9 + 16]",
        "mov eax, [rbp - 4]",
        "mov rsp, [r9 + 8]",
        #[cfg(windows)]
        "mov r10, rsp; push qword ptr gs:[8]; push qword ptr gs:[16]",
        #[cfg(windows)]
        "mov gs:[8], r10; mov qword ptr gs:[16], 0",
        "push rax",
        "push rax",
        "call [r9]",
        "ldmxcsr [rsp]",
        #[cfg(windows)]
        "add rsp, 16; pop qword ptr gs:[16]; pop qword ptr gs:[8]",
        "leave",
        ".cfi_def_cfa rsp, 8",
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
    // r15, r14, r13, r12, rbx, rbp and the return address, as `switch` pops them.
    let frame = [0, 0, argument as usize, function as usize, 0, 0, launch as *const () as usize];
    // SAFETY: by the contract, the frame fits below `top` and is aligned.
    unsafe {
        let bottom = top.cast::<[usize; 7]>().sub(1);
        bottom.write(frame);
        #[cfg(windows)]
        let bottom = {
            let below = bottom.cast::<*mut u8>().sub(1);
            below.write(top);
            below
        };
        bottom.cast()
    }
}

/// The outermost frame of a fiber, at which a debugger's backtrace ends.
#[unsafe(naked)]
unsafe extern "sysv64" fn launch() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined rip",
        #[cfg(not(windows))]
        "mov rdi, r13",
        #[cfg(windows)]
        "mov rcx, r13; sub rsp, 32",
        "call r12",
        "ud2",
        ".cfi_endproc"
    )
}

/// Resumes the stack whose pointer is in `other`, and leaves this one's there.
///
/// # Safety
/// `other` holds a pointer from [`prepare`] or from an earlier switch, which has not been resumed.
#[unsafe(naked)]
pub unsafe extern "sysv64" fn switch(other: *mut *mut u8) {
    naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        #[cfg(windows)]
        "push qword ptr gs:[8]",
        "mov rax, [rdi]",
        "mov [rdi], rsp",
        "mov rsp, rax",
        #[cfg(windows)]
        "pop qword ptr gs:[8]",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret",
    )
}
