//! Runs the entry of a lowered kernel, as the CPU device does.

use crate::element::{Element, scalar};
use crate::launch::{BUFFER_ALIGN, Buffers, Launch};
use crate::thread::{Code, Machine, Pause, Thread};
use crate::{Cause, Fault};
use sorrel_ir::passes::FRAME_ALIGN;
use sorrel_ir::{LaunchLayout, Lowered, Type};

/// The layout that a kernel must be lowered with for [`run_lowered`].
pub const LAUNCH_LAYOUT: LaunchLayout = LaunchLayout {
    work_dim: 0,
    global_offset: 8,
    global_size: 32,
    local_size: 56,
    group_count: 80,
    arguments: 104,
    printf: 112,
    streaming: 120,
    local_bytes: 128,
};

/// The launch must meet the facts that the kernel was lowered with.
pub fn run_lowered(lowered: &Lowered, launch: &Launch) -> Result<Buffers, Fault> {
    let step = lowered.step.map(u64::from);
    let mut launch = launch.clone();
    if lowered.free_tiling {
        launch.local_size = [2 * step[0], step[1], step[2]];
    }
    let (entry, helpers) =
        (Code::new(&lowered.entry), lowered.helpers.values().map(Code::new).collect::<Vec<_>>());
    let mut machine = Machine::new(&helpers, &launch);
    let (no_printf, streaming) = (0, 1);
    let fields: [&[u64]; 6] = [
        &[launch.work_dim],
        &launch.global_offset,
        &launch.global_size,
        &launch.local_size,
        &launch.group_count(),
        &[machine.placed.arguments, no_printf, streaming, launch.local_bytes],
    ];
    let fields: Vec<u8> = fields.concat().into_iter().flat_map(u64::to_le_bytes).collect();
    let description = machine.memory.allocate_with(&fields, 8);
    let padded_items: u64 =
        (0..3).map(|it| launch.local_size[it].next_multiple_of(step[it])).product();

    // Two calls, as if two threads shared the groups.
    let groups: u64 = launch.group_count().iter().product();
    for (first, count) in
        [(0, groups / 2), (groups / 2, groups - groups / 2)].into_iter().filter(|it| it.1 > 0)
    {
        let local = machine.memory.allocate(launch.local_bytes, BUFFER_ALIGN);
        let scratch = machine.memory.allocate(lowered.scratch_per_item * padded_items, FRAME_ALIGN);
        let args = [description, first, count, local, scratch]
            .map(|it| scalar(Element::new(Type::I64, it)));
        let mut thread = Thread::new(&entry, &args, None);
        if !matches!(thread.run(&mut machine)?, Pause::Returned) {
            return Err(thread.fault(Cause::Unsupported));
        }
    }
    machine.placed.results(&machine.memory)
}
