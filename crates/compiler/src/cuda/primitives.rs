//! Answers the library's primitives from special registers, warp instructions and the launch.

use super::grid::Grid;
use crate::error::Result;
use crate::llvm::{Builder, IntPredicate, Value, space};
use crate::middle::calls::CallGraph;
use crate::middle::primitives::{self, Primitive};
use crate::middle::{Program, parameter};
use sorrel_protocol::abi::GpuLaunch;
use std::mem::offset_of;

/// The intrinsic that a work-group's barrier becomes.
pub const BARRIER: &str = "llvm.nvvm.barrier.cta.sync.aligned.all";

/// The offset of the part of the launch that a primitive reads.
fn launch_field(primitive: Primitive) -> Option<usize> {
    Some(match primitive {
        Primitive::WorkDim => offset_of!(GpuLaunch, work_dim),
        Primitive::GlobalId => offset_of!(GpuLaunch, first_id),
        Primitive::GroupId => offset_of!(GpuLaunch, first_group),
        Primitive::GlobalSize => offset_of!(GpuLaunch, global_size),
        Primitive::GlobalOffset => offset_of!(GpuLaunch, global_offset),
        Primitive::EnqueuedLocalSize => offset_of!(GpuLaunch, local_size),
        Primitive::GroupCount => offset_of!(GpuLaunch, group_count),
        Primitive::PrintfBuffer => offset_of!(GpuLaunch, printf),
        _ => return None,
    })
}

/// Returns each kernel's new function, whose last parameters are the mask of its warp's lanes and
/// the address of the launch.
pub fn lower(program: &Program, grid: &Grid) -> Result<Vec<Value>> {
    let module = program.module;
    let roots: Vec<Value> = program.kernels.iter().map(|kernel| kernel.function).collect();
    super::warp::define_operations(module)?;
    super::sub_group_size::answer_queries(&program.kernels)?;
    let roots = super::lanes::pass_masks(&roots)?;
    let graph = CallGraph::new(&roots)?;
    let reads_launch = |it| Primitive::of(it).and_then(launch_field).is_some();
    let needing = graph.reaching(|it| roots.contains(&it) || reads_launch(it));
    let replacements =
        parameter::add_hidden(&graph, &needing, module.context().pointer(space::PRIVATE));
    for function in module.definitions() {
        for (call, primitive) in primitives::calls_in(function) {
            let builder = Builder::before(call);
            match answer(&builder, call, primitive, grid) {
                Some(_) if call.ty().is_void() => call.erase(),
                Some(value) => call.replace(builder.coerce(value, call.ty())),
                None => {}
            }
        }
    }
    Ok(roots.iter().map(|root| replacements[root]).collect())
}

fn register(builder: &Builder, name: &str, axis: usize) -> Value {
    builder.intrinsic(
        &format!("llvm.nvvm.read.ptx.sreg.{name}.{}", ["x", "y", "z"][axis]),
        &[],
        &[],
    )
}

/// A special register, with what `grid` tells of it.
fn known_register(builder: &Builder, name: &str, axis: usize, grid: &Grid) -> Value {
    let sizes = if name == "ctaid" { grid.groups } else { grid.local_size };
    match sizes.map(|sizes| sizes[axis]) {
        None => register(builder, name, axis),
        Some(size) if name == "ntid" => builder.context().i32(size as u32),
        Some(0 | 1) => builder.context().i32(0),
        Some(end) => {
            let value = register(builder, name, axis);
            value.set_return_range(32, 0, end);
            value
        }
    }
}

/// The thread's number in its block.
pub fn linear_id(builder: &Builder) -> Value {
    [1, 0].into_iter().fold(register(builder, "tid", 2), |outer, axis| {
        builder.add(
            builder.mul(outer, register(builder, "ntid", axis)),
            register(builder, "tid", axis),
        )
    })
}

pub fn threads_in_block(builder: &Builder) -> Value {
    let [x, y, z] = [0, 1, 2].map(|axis| register(builder, "ntid", axis));
    builder.mul(builder.mul(x, y), z)
}

fn answer(builder: &Builder, call: Value, primitive: Primitive, grid: &Grid) -> Option<Value> {
    let context = builder.context();
    let word = context.int(64);
    let nvvm = |name: &str, arguments: &[Value]| {
        builder.intrinsic(&format!("llvm.nvvm.{name}"), &[], arguments)
    };
    // Ids and sizes are worked out in this type.
    let id = if grid.has_small_ids { context.int(32) } else { word };
    let wide = |name: &str, axis| builder.coerce(known_register(builder, name, axis, grid), id);
    let address = |axis: usize| {
        let offset = context.i64((launch_field(primitive).unwrap_or(0) + 8 * axis) as u64);
        builder.offset(parameter::hidden(call.function()), offset)
    };
    let field = |axis: usize| {
        let value = builder.load_invariant(id, address(axis), 8);
        if grid.has_small_ids {
            value.set_metadata("range", context.metadata_node(&[id.zero(), id.constant(1 << 31)]));
        }
        value
    };
    let exact = |value: Value| {
        value.set_no_wrap(grid.has_small_ids, grid.has_small_ids);
        value
    };
    let is_one_grid = grid.groups.is_some();
    let along = |value: &dyn Fn(usize) -> Value| match call.operand(0).as_u64() {
        Some(axis) => value(axis.min(2) as usize),
        None => (1..3).fold(value(0), |other, axis| {
            let is_it =
                builder.compare(IntPredicate::LLVMIntEQ, call.operand(0), context.i32(axis));
            builder.select(is_it, value(axis as usize), other)
        }),
    };
    let flat = || builder.coerce(call.operand(0), context.pointer(space::PRIVATE));
    Some(match primitive {
        Primitive::WorkDim | Primitive::PrintfBuffer => builder.load_invariant(word, address(0), 8),
        Primitive::GlobalSize
        | Primitive::GlobalOffset
        | Primitive::EnqueuedLocalSize
        | Primitive::GroupCount => along(&field),
        Primitive::GlobalId => along(&|axis| {
            let first = if is_one_grid && grid.zero_offset { id.zero() } else { field(axis) };
            let group_start = exact(builder.mul(wide("ctaid", axis), wide("ntid", axis)));
            exact(builder.add(exact(builder.add(group_start, first)), wide("tid", axis)))
        }),
        Primitive::GroupId if is_one_grid => along(&|axis| wide("ctaid", axis)),
        Primitive::GroupId => along(&|axis| exact(builder.add(field(axis), wide("ctaid", axis)))),
        Primitive::LocalId => along(&|axis| wide("tid", axis)),
        Primitive::LocalSize => along(&|axis| wide("ntid", axis)),
        Primitive::Barrier => builder.intrinsic(BARRIER, &[], &[context.i32(0)]),
        Primitive::IsLocal => nvvm("isspacep.shared", &[flat()]),
        Primitive::IsPrivate => nvvm("isspacep.local", &[flat()]),
        Primitive::TextureFetch => super::textures::read(builder, "1d.v4u32.s32", call),
        Primitive::TextureFilter => super::textures::read(builder, "2d.v4u32.f32", call),
        Primitive::EstimateRecip => nvvm("rcp.approx.ftz.f", &[call.operand(0)]),
        Primitive::EstimateRsqrt => nvvm("rsqrt.approx.ftz.f", &[call.operand(0)]),
        Primitive::SpecialExp2 => {
            builder.intrinsic("llvm.nvvm.ex2.approx.ftz", &[call.ty()], &[call.operand(0)])
        }
        Primitive::SpecialSin => nvvm("sin.approx.ftz.f", &[call.operand(0)]),
        Primitive::SpecialCos => nvvm("cos.approx.ftz.f", &[call.operand(0)]),
        // `sub_group_size.rs` has answered these wherever a kernel reaches them.
        Primitive::MaxSubGroupSize | Primitive::SubGroupId | Primitive::SubGroupLocalId => {
            return None;
        }
        // `warp.rs` defines these as functions.
        Primitive::SubGroupBarrier
        | Primitive::Ballot
        | Primitive::ShuffleI32
        | Primitive::ShuffleI64
        | Primitive::FoldI32
        | Primitive::FoldI64
        | Primitive::FoldF32
        | Primitive::FoldF64 => return None,
        // The common passes have removed these.
        Primitive::CollectiveMemory | Primitive::ImageField => return None,
    })
}
