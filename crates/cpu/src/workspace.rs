//! The stack, local memory and scratch that one thread runs work-groups in.
//!
//! Kernels never run on a thread's own stack: an application's threads may have very little.

use crate::arch::stack::{Call, enter};
use crate::fibers::Stacks;
use crate::tuning::{KEPT_WORKSPACE_BYTES, STACK_HEADROOM};
use sorrel_protocol::abi::{Entry, Launch};
use sorrel_sys::memory::Mapping;
use std::cell::Cell;
use std::io;
use std::ops::Range;

/// A whole number of pages on any system.
const GUARD: usize = 64 << 10;
/// Readable bytes on both sides of local memory and scratch, for vector loads partly in use.
const MARGIN: usize = 4 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Needs {
    pub stack: u64,
    pub local: u64,
    pub scratch: u64,
    /// If the scratch is the stacks of fibers, their number.
    pub fibers: Option<u64>,
}

/// From low addresses to high: a guard, the stack, local memory and scratch.
pub struct Workspace {
    mapping: Mapping,
    stack_top: usize,
    fiber_stacks: Option<Stacks>,
}

thread_local! {
    static KEPT: Cell<Option<Workspace>> = const { Cell::new(None) };
}

impl Workspace {
    /// Lends `work` this thread's workspace, grown as needed.
    pub fn with<T>(needs: Needs, work: impl FnOnce(&mut Self) -> T) -> io::Result<T> {
        let stack = (needs.stack as usize).saturating_add(GUARD + STACK_HEADROOM);
        let scratch = if needs.fibers.is_some() { 0 } else { needs.scratch };
        let data = (needs.local.saturating_add(scratch) as usize).saturating_add(4 * MARGIN);
        // An exit handler may launch a kernel after the thread's variables are gone.
        let mut workspace = match KEPT.try_with(Cell::take).ok().flatten() {
            Some(kept) if kept.stack_top >= stack && kept.data_bytes() >= data => kept,
            Some(kept) => Self::new(stack.max(kept.stack_top), data.max(kept.data_bytes()))?,
            None => Self::new(stack, data)?,
        };
        if let Some(count) = needs.fibers {
            let (count, bytes) = (count as usize, (needs.scratch / count) as usize);
            workspace.fiber_stacks.take_if(|kept| !kept.holds(count, bytes));
            if workspace.fiber_stacks.is_none() {
                workspace.fiber_stacks = Some(Stacks::new(count, bytes)?);
            }
        }
        let result = work(&mut workspace);
        if workspace.mapping.length().max(needs.scratch as usize) <= KEPT_WORKSPACE_BYTES {
            let _ = KEPT.try_with(|kept| kept.set(Some(workspace)));
        }
        Ok(result)
    }

    fn new(stack: usize, data: usize) -> io::Result<Self> {
        let roomy = |bytes: usize| bytes.min(1 << 60).next_multiple_of(1 << 19);
        let mut mapping = Mapping::sparse(roomy(stack) + roomy(data))?;
        mapping.guard(0..GUARD)?;
        Ok(Self { mapping, stack_top: roomy(stack), fiber_stacks: None })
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
        let scratch = match self.fiber_stacks.as_ref().filter(|_| needs.fibers.is_some()) {
            // Such code only passes its scratch on to the scheduler of fibers.
            Some(stacks) => std::ptr::from_ref(stacks) as usize,
            None => local + (needs.local as usize).next_multiple_of(128) + MARGIN / 2,
        };
        let call = Call::new(entry, stack, flush_denormals);
        // SAFETY: the three areas lie in this workspace, which `&mut self` keeps to this thread.
        unsafe { enter(launch, groups.start, groups.end - groups.start, local, scratch, &call) }
    }
}
