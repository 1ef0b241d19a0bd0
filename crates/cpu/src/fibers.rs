//! Runs the work-items of scalar code as fibers, so that they can wait for each other.
//!
//! A thread runs one group at a time, and each work-item has one of the thread's [`Stacks`]. A fiber
//! runs until it calls [`wait`]. When none of a sub-group can run, those at its earliest operation
//! carry that out together. When none of the group can run, the barrier opens: a work-item that has
//! returned holds nobody up.

mod exchange;
mod stacks;

pub use stacks::Stacks;

use crate::arch::stack;
use exchange::Operands;
use sorrel_protocol::abi::Launch;
use sorrel_protocol::work_item::{Body, FiberKernel, Wait, WorkItem};
use std::cell::{Cell, UnsafeCell};

/// The address of a function that generated code calls.
pub fn symbol(name: &str) -> Option<usize> {
    match name {
        "__sorrel_run_fibers" => Some(run_fibers as *const () as usize),
        "__sorrel_wait" => Some(wait as *const () as usize),
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Ready,
    AtBarrier,
    /// At a sub-group operation, with its site.
    Meeting(u64, Wait),
    Done,
}

/// The work-item comes first, so that its address is the fiber's.
#[repr(C)]
struct Fiber {
    item: UnsafeCell<WorkItem>,
    body: Body,
    /// The stack pointer of the side that is not running: the fiber's or the scheduler's.
    other: Cell<*mut u8>,
    state: Cell<State>,
    operands: Cell<Operands>,
    result: Cell<u64>,
}

callable_by_kernels!(
    /// # Safety
    /// The arguments are those of an entry, and its scratch is `stacks`, with one for each work-item of a group.
    unsafe fn run_fibers(
        launch: &Launch,
        first: u64,
        count: u64,
        local: *mut u8,
        stacks: &Stacks,
        kernel: &FiberKernel,
    ) {
        let mut fibers = Vec::new();
        for group in first..first + count {
            fibers.clear();
            fibers.extend(work_items(launch, group, local, stacks, kernel).map(|item| Fiber {
                item: UnsafeCell::new(item),
                body: kernel.body,
                other: Cell::new(item.stack.wrapping_add(item.stack_bytes as usize)),
                state: Cell::new(State::Ready),
                operands: Cell::default(),
                result: Cell::default(),
            }));
            for fiber in &fibers {
                let argument = std::ptr::from_ref(fiber).cast();
                // SAFETY: `other` is the top of this fiber's own stack, aligned to 64.
                fiber.other.set(unsafe { stack::prepare(fiber.other.get(), start, argument) });
            }
            run_group(&fibers, kernel.sub_group_size as usize);
        }
    }
);

fn work_items(
    launch: &Launch,
    group: u64,
    local: *mut u8,
    stacks: &Stacks,
    kernel: &FiberKernel,
) -> impl Iterator<Item = WorkItem> {
    let split = |linear: u64, [x, y, _]: [u64; 3]| [linear % x, linear / x % y, linear / x / y];
    let group_id = split(group, launch.group_count);
    let starts = [0, 1, 2].map(|at| group_id[at] * launch.local_size[at]);
    let local_size =
        [0, 1, 2].map(|at| launch.local_size[at].min(launch.global_size[at] - starts[at]));
    (0..local_size.iter().product()).map(move |linear_id| {
        let local_id = split(linear_id, local_size);
        WorkItem {
            global_id: [0, 1, 2].map(|at| launch.global_offset[at] + starts[at] + local_id[at]),
            local_id,
            group_id,
            local_size,
            linear_id,
            sub_group_size: kernel.sub_group_size,
            local,
            stack: stacks.top(linear_id as usize).wrapping_sub(kernel.stack_bytes as usize),
            stack_bytes: kernel.stack_bytes,
            first_site: 0,
            launch: *launch,
        }
    })
}

fn run_group(fibers: &[Fiber], sub_group_size: usize) {
    loop {
        let busy = fibers.chunks(sub_group_size).filter(|lanes| run_sub_group(lanes)).count();
        if busy > 0 {
            continue;
        }
        let waiting = fibers.iter().filter(|fiber| fiber.state.get() == State::AtBarrier);
        if waiting.inspect(|fiber| fiber.state.set(State::Ready)).count() == 0 {
            return;
        }
    }
}

/// Runs a sub-group as far as it can go alone. Returns whether it only paused to give others a turn.
fn run_sub_group(lanes: &[Fiber]) -> bool {
    loop {
        let (mut yielded, mut earliest) = (false, None);
        for fiber in lanes {
            if fiber.state.get() == State::Ready {
                // SAFETY: a ready fiber is suspended, and `other` holds its stack pointer.
                unsafe { stack::switch(fiber.other.as_ptr()) };
            }
            match fiber.state.get() {
                State::Ready => yielded = true,
                State::Meeting(site, wait) if earliest.is_none_or(|(best, _)| site < best) => {
                    earliest = Some((site, wait));
                }
                _ => {}
            }
        }
        let Some((site, wait)) = earliest.filter(|_| !yielded) else { return yielded };
        let active =
            (0..).zip(lanes).filter(|(_, it)| it.state.get() == State::Meeting(site, wait));
        let operands = active.clone().map(|(lane, fiber)| (lane, fiber.operands.get()));
        // SAFETY: no fiber is running, so nothing writes a work-item.
        let size = unsafe { (*lanes[0].item.get()).sub_group_size };
        exchange::carry_out(wait, operands, size, |lane, result| lanes[lane].result.set(result));
        active.for_each(|(_, fiber)| fiber.state.set(State::Ready));
    }
}

/// # Safety
/// `fiber` is the [`Fiber`] on whose stack this runs.
unsafe extern "C" fn start(fiber: *const ()) {
    // SAFETY: by the contract. `body` takes this work-item, and `other` holds the scheduler's stack
    // pointer, which never resumes a fiber that is done.
    unsafe {
        let fiber = &*fiber.cast::<Fiber>();
        (fiber.body)(std::ptr::from_ref(fiber).cast_mut().cast());
        fiber.state.set(State::Done);
        stack::switch(fiber.other.as_ptr());
    }
}

callable_by_kernels!(
    /// # Safety
    /// `fiber` is the one on whose stack this runs.
    unsafe fn wait(
        fiber: &Fiber,
        wait: Wait,
        site: u64,
        value: u64,
        first: u64,
        second: u64,
    ) -> u64 {
        // SAFETY: only this fiber writes its work-item.
        let first_site = unsafe { (*fiber.item.get()).first_site };
        fiber.operands.set(Operands { value, first, second });
        fiber.state.set(match wait {
            Wait::Yield => State::Ready,
            Wait::Barrier => State::AtBarrier,
            _ => State::Meeting(first_site.wrapping_add(site), wait),
        });
        // SAFETY: while a fiber runs, `other` holds the scheduler's stack pointer.
        unsafe { stack::switch(fiber.other.as_ptr()) };
        fiber.result.get()
    }
);
