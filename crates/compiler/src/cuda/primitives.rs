//! Answers the library's primitives from special registers, warp instructions and the launch.

use crate::llvm::{Builder, IntPredicate, Opcode, Value, space};
use crate::middle::calls::CallGraph;
use crate::middle::{Program, parameter, primitives};
use sorrel_protocol::abi::GpuLaunch;
use std::mem::offset_of;

const WARP: u32 = 32;

/// The offset of the part of the launch that a primitive reads.
fn launch_field(primitive: &str) -> Option<usize> {
    Some(match primitive {
        "work_dim" => offset_of!(GpuLaunch, work_dim),
        "global_id" => offset_of!(GpuLaunch, first_id),
        "group_id" => offset_of!(GpuLaunch, first_group),
        "global_size" => offset_of!(GpuLaunch, global_size),
        "global_offset" => offset_of!(GpuLaunch, global_offset),
        "enqueued_local_size" => offset_of!(GpuLaunch, local_size),
        "group_count" => offset_of!(GpuLaunch, group_count),
        "printf_buffer" => offset_of!(GpuLaunch, printf),
        _ => return None,
    })
}

/// Returns each kernel's new function, whose last parameter points to the launch.
pub fn lower(program: &Program) -> Result<Vec<Value>, String> {
    let module = program.module;
    let roots: Vec<Value> = program.kernels.iter().map(|kernel| kernel.function).collect();
    let graph = CallGraph::new(&roots)?;
    let reads_launch = |it| primitives::name(it).is_some_and(|name| launch_field(&name).is_some());
    let needing = graph.reaching(|it| roots.contains(&it) || reads_launch(it));
    let replacements =
        parameter::add_hidden(&graph, &needing, module.context().pointer(space::PRIVATE));
    for function in module.definitions() {
        for (call, name) in primitives::calls_in(function) {
            let builder = Builder::before(call);
            match answer(&builder, call, &name) {
                Some(_) if call.ty().is_void() => call.erase(),
                Some(value) => call.replace(builder.coerce(value, call.ty())),
                None => {}
            }
        }
    }
    super::warp::define_operations(module)?;
    Ok(roots.iter().map(|root| replacements[root]).collect())
}

fn answer(builder: &Builder, call: Value, name: &str) -> Option<Value> {
    let context = builder.context();
    let word = context.int(64);
    let nvvm = |name: &str, arguments: &[Value]| {
        builder.intrinsic(&format!("llvm.nvvm.{name}"), &[], arguments)
    };
    let register = |name: &str, axis: usize| {
        nvvm(&format!("read.ptx.sreg.{name}.{}", ["x", "y", "z"][axis]), &[])
    };
    let wide = |name: &str, axis: usize| builder.coerce(register(name, axis), word);
    let field = |axis: usize| {
        let offset = context.i64((launch_field(name).unwrap_or(0) + 8 * axis) as u64);
        builder.load_invariant(word, builder.offset(parameter::hidden(call.function()), offset), 8)
    };
    let along = |value: &dyn Fn(usize) -> Value| match call.operand(0).as_u64() {
        Some(axis) => value(axis.min(2) as usize),
        None => (1..3).fold(value(0), |other, axis| {
            let is_it =
                builder.compare(IntPredicate::LLVMIntEQ, call.operand(0), context.i32(axis));
            builder.select(is_it, value(axis as usize), other)
        }),
    };
    let flat = || builder.coerce(call.operand(0), context.pointer(space::PRIVATE));
    Some(match name {
        "work_dim" | "printf_buffer" => field(0),
        "global_size" | "global_offset" | "enqueued_local_size" | "group_count" => along(&field),
        "global_id" => along(&|axis| {
            let group_start = builder.mul(wide("ctaid", axis), wide("ntid", axis));
            builder.add(builder.add(field(axis), group_start), wide("tid", axis))
        }),
        "group_id" => along(&|axis| builder.add(field(axis), wide("ctaid", axis))),
        "local_id" => along(&|axis| wide("tid", axis)),
        "local_size" => along(&|axis| wide("ntid", axis)),
        "max_sub_group_size" => context.i32(WARP),
        "sub_group_local_id" => nvvm("read.ptx.sreg.laneid", &[]),
        "sub_group_id" => {
            let linear = [1, 0].into_iter().fold(register("tid", 2), |outer, axis| {
                builder.add(builder.mul(outer, register("ntid", axis)), register("tid", axis))
            });
            builder.binary(Opcode::LLVMUDiv, linear, context.i32(WARP))
        }
        "barrier" => nvvm("barrier.cta.sync.aligned.all", &[context.i32(0)]),
        "sub_group_barrier" => nvvm("bar.warp.sync", &[context.i32(u32::MAX)]),
        "is_local" => nvvm("isspacep.shared", &[flat()]),
        "is_private" => nvvm("isspacep.local", &[flat()]),
        "estimate_recip" => nvvm("rcp.approx.ftz.f", &[call.operand(0)]),
        "estimate_rsqrt" => nvvm("rsqrt.approx.ftz.f", &[call.operand(0)]),
        "special_exp2" => {
            builder.intrinsic("llvm.nvvm.ex2.approx.ftz", &[call.ty()], &[call.operand(0)])
        }
        "special_sin" => nvvm("sin.approx.ftz.f", &[call.operand(0)]),
        "special_cos" => nvvm("cos.approx.ftz.f", &[call.operand(0)]),
        _ => return None,
    })
}
