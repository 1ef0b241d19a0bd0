//! Gives each kernel the sub-group size that it requires.
//!
//! A sub-group is a warp, or an aligned part of one. The operations of `warp.ll` act on the lanes of a
//! mask, so a part needs only its own first mask, and lane numbers that count from its start.

use crate::error::Result;
use crate::llvm::{Builder, Opcode, Value};
use crate::middle::Kernel;
use crate::middle::calls::CallGraph;
use crate::middle::primitives::{self, Primitive};
use sorrel_protocol::target::WARP_SIZE;
use std::collections::{BTreeMap, HashMap};

/// The intrinsic that gives a thread's number in its warp.
pub const LANE: &str = "llvm.nvvm.read.ptx.sreg.laneid";

fn depends_on_size(function: Value) -> bool {
    use Primitive::{MaxSubGroupSize, SubGroupId, SubGroupLocalId};
    matches!(Primitive::of(function), Some(MaxSubGroupSize | SubGroupId | SubGroupLocalId))
}

/// Answers the queries that depend on the size. Where kernels differ in it, each size gets its own
/// copy of the functions that ask.
pub fn answer_queries(kernels: &[Kernel]) -> Result<()> {
    let mut by_size = BTreeMap::<u32, Vec<Value>>::new();
    for kernel in kernels {
        by_size.entry(kernel.metadata.sub_group_size).or_default().push(kernel.function);
    }
    for (&size, roots) in &by_size {
        let graph = CallGraph::new(roots)?;
        let (asking, mut copies) = (graph.reaching(depends_on_size), HashMap::new());
        for &original in graph.bottom_up.iter().filter(|it| asking.contains(it)) {
            let is_shared = by_size.len() > 1 && !roots.contains(&original);
            let function = if is_shared { original.duplicate() } else { original };
            for call in function.instructions() {
                if let Some(&copy) = call.callee().and_then(|callee| copies.get(&callee)) {
                    call.set_operand(call.operand_count() - 1, copy);
                }
            }
            answer_in(function, size);
            copies.insert(original, function);
        }
    }
    Ok(())
}

fn answer_in(function: Value, size: u32) {
    for (call, primitive) in primitives::calls_in(function) {
        let (builder, size) = (Builder::before(call), call.context().i32(size));
        let answer = match primitive {
            Primitive::MaxSubGroupSize => size,
            Primitive::SubGroupId => {
                builder.binary(Opcode::LLVMUDiv, super::primitives::linear_id(&builder), size)
            }
            Primitive::SubGroupLocalId => builder.binary(Opcode::LLVMURem, lane(&builder), size),
            _ => continue,
        };
        call.replace(builder.coerce(answer, call.ty()));
    }
}

fn lane(builder: &Builder) -> Value {
    let lane = builder.intrinsic(LANE, &[], &[]);
    lane.set_return_range(32, 0, WARP_SIZE.into());
    lane
}

/// Those of a warp's `lanes` that are in this thread's sub-group.
pub fn own_lanes(builder: &Builder, lanes: Value, size: u32) -> Value {
    if size == WARP_SIZE {
        return lanes;
    }
    let context = builder.context();
    let start = builder.and(lane(builder), context.i32(!(size - 1)));
    builder.and(lanes, builder.binary(Opcode::LLVMShl, context.i32((1 << size) - 1), start))
}
