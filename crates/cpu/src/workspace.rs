//! The stack, local memory and scratch that one thread runs work-groups in.
//!
//! Kernels never run on a thread's own stack: an application's threads may have very little.

use crate::mapping::{Mapping, PAGE};
use sorrel_protocol::abi::{Entry, Launch};
use std::arch::naked_asm;
use std::cell::Cell;
use std::io;
use std::ops::Range;

/// Beyond what the compiler counts: library calls, and the application's signal handlers.
const STACK_SLACK: usize = 256 << 10;
const GUARD: usize = 16 * PAGE;
/// Readable bytes on both sides of local memory and scratch, for vector loads partly in use.
const MARGIN: usize = PAGE;
/// A thread does not hold on to a larger workspace between launches.
const KEPT_BYTES: usize = 64 << 20;

/// Round to nearest, with every exception masked.
const IEEE_MODE: u32 = 0x1f80;
/// Flush-to-zero and denormals-are-zero.
const FLUSH_DENORMALS: u32 = 0x8040;

#[derive(Clone, Copy, Debug)]
pub struct Needs {
    pub stack: u64,
    pub local: u64,
    pub scratch: u64,
}

/// From low addresses to high: a guard, the stack, local memory and scratch.
pub struct Workspace {
    mapping: Mapping,
    stack_top: usize,
}

thread_local! {
    static KEPT: Cell<Option<Workspace>> = const { Cell::new(None) };
}

impl Workspace {
    /// Lends `work` this thread's workspace, grown as needed.
    pub fn with<T>(needs: Needs, work: impl FnOnce(&mut Self) -> T) -> io::Result<T> {
        let stack = (needs.stack as usize).saturating_add(GUARD + STACK_SLACK);
        let data = (needs.local.saturating_add(needs.scratch) as usize).saturating_add(4 * MARGIN);
        // An exit handler may launch a kernel after the thread's variables are gone.
        let mut workspace = match KEPT.try_with(Cell::take).ok().flatten() {
            Some(kept) if kept.stack_top >= stack && kept.data_bytes() >= data => kept,
            Some(kept) => Self::new(stack.max(kept.stack_top), data.max(kept.data_bytes()))?,
            None => Self::new(stack, data)?,
        };
        let result = work(&mut workspace);
        if workspace.mapping.length() <= KEPT_BYTES {
            let _ = KEPT.try_with(|kept| kept.set(Some(workspace)));
        }
        Ok(result)
    }

    fn new(stack: usize, data: usize) -> io::Result<Self> {
        let roomy = |bytes: usize| bytes.min(1 << 60).next_multiple_of(1 << 19);
        let mut mapping = Mapping::new(roomy(stack) + roomy(data))?;
        mapping.protect(0..GUARD, libc::PROT_NONE)?;
        Ok(Self { mapping, stack_top: roomy(stack) })
    }

    fn data_bytes(&self) -> usize {
        self.mapping.length() - self.stack_top
    }

    /// Runs work-groups, and leaves the thread's floating-point mode and flags as they were.
    ///
    /// # Safety
    ///
    /// `launch` suits `entry`, and this workspace was lent for `needs`, which cover the launch.
    pub unsafe fn run(
        &mut self,
        entry: Entry,
        launch: &Launch,
        groups: Range<u64>,
        needs: Needs,
        flush_denormals: bool,
    ) {
        let stack = self.mapping.start() + self.stack_top;
        // Mid-page, since a masked load is very slow if its unused lanes lie on an untouched page.
        let local = stack + MARGIN + MARGIN / 2 + 128;
        let scratch = local + (needs.local as usize).next_multiple_of(128) + MARGIN / 2;
        let mode = if flush_denormals { IEEE_MODE | FLUSH_DENORMALS } else { IEEE_MODE };
        let call = Call { entry, stack, mode };
        // SAFETY: the three areas lie in the mapping, which `&mut self` keeps to this thread.
        unsafe { enter(launch, groups.start, groups.end - groups.start, local, scratch, &call) }
    }
}

#[repr(C)]
struct Call {
    entry: Entry,
    stack: usize,
    mode: u32,
}

/// Calls `call.entry` with the first five arguments, on `call.stack` and with `call.mode` in MXCSR.
#[unsafe(naked)]
unsafe extern "C" fn enter(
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
        "push rax",
        "push rax",
        "call [r9]",
        "ldmxcsr [rsp]",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}
