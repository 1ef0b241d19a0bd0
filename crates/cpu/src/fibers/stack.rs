//! Switches between stacks, by the System V convention for x86-64.

use std::arch::naked_asm;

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
        bottom.cast()
    }
}

/// The outermost frame of a fiber, at which a debugger's backtrace ends.
#[unsafe(naked)]
unsafe extern "C" fn launch() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined rip",
        "mov rdi, r13",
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
pub unsafe extern "C" fn switch(other: *mut *mut u8) {
    naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "mov rax, [rdi]",
        "mov [rdi], rsp",
        "mov rsp, rax",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret",
    )
}
