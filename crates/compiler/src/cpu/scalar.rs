//! The scalar lowering: each work-item runs the kernel's own function, as it stands.
//!
//! It is the reference for the vectoriser, what a debugger sees, and the fallback for any kernel.
//! Work-items that never wait for each other run in a loop. Otherwise each is a fiber with a stack
//! of its own, which the CPU device's scheduler suspends and resumes.

use super::waits::{self, Marker};
use super::{any_lane, context, entry};
use crate::error::Result;
use crate::isa;
use crate::llvm::{Builder, Machine, Module, Opcode, Value};
use crate::middle::calls::CallGraph;
use crate::middle::primitives::Primitive;
use crate::middle::{Kernel, access};
use sorrel_protocol::metadata::CpuCode;
use sorrel_protocol::target::{CpuTarget, Lowering, SimdLevel};
use std::collections::HashSet;

/// Room on a stack for the C library and the scheduler of fibers.
const STACK_RESERVE: u64 = 16 << 10;

/// The primitives by which a kernel cannot tell its groups apart.
const UNTILED: [Primitive; 7] = [
    Primitive::WorkDim,
    Primitive::GlobalId,
    Primitive::GlobalSize,
    Primitive::GlobalOffset,
    Primitive::PrintfBuffer,
    Primitive::EstimateRecip,
    Primitive::EstimateRsqrt,
];

pub struct Settings<'a> {
    pub target: CpuTarget,
    pub machine: &'a Machine,
    pub for_debugger: bool,
    pub optimise: bool,
    /// Whether a later build with more facts may do better.
    pub specialisable: bool,
}

/// Consumes the kernels' functions.
pub fn lower(module: Module, kernels: &mut [&mut Kernel], settings: &Settings) -> Result<()> {
    let roots: Vec<Value> = kernels.iter().map(|kernel| kernel.function).collect();
    let graph = CallGraph::new(&roots)?;
    waits::insert(&graph);
    let graph = CallGraph::new(&roots)?;
    let &Settings { target, machine, for_debugger, optimise, specialisable } = settings;
    let waiting = graph.reaching(waits::suspends);
    let tiled = graph.reaching(|it| {
        Primitive::of(it).is_some_and(|it| !UNTILED.contains(&it)) || Marker::of(it).is_some()
    });
    for kernel in kernels.iter_mut() {
        let mut code = describe(kernel, &graph, &waiting, &tiled);
        // A debugger shows the group's id even if the kernel never asks for it.
        code.free_tiling &= !for_debugger;
        code.specialisable = specialisable;
        kernel.metadata.cpu = Some(code);
    }
    let locals: Vec<_> = kernels.iter().flat_map(|kernel| kernel.locals.clone()).collect();
    let replacements = context::pass_work_item(&graph, &locals, for_debugger);

    for (kernel, original) in kernels.iter_mut().zip(roots) {
        kernel.function = replacements[&original];
        let caller = if waiting.contains(&original) {
            entry::with_fibers(module, kernel)
        } else {
            entry::with_loops(module, kernel)
        };
        if optimise {
            kernel.function.calls().into_iter().for_each(|call| _ = call.inline());
            kernel.function.move_debug_info_to(caller);
            kernel.function.delete_body();
            isa::tune(caller, target);
            let passes = "sroa,early-cse,simplifycfg,loop-mssa(licm,loop-rotate),loop(indvars),\
                instcombine<no-verify-fixpoint>,simplifycfg";
            caller.run_passes(passes, Some(machine));
            if target.lowering != Lowering::Scalar {
                any_lane::join_lane_tests(caller);
            }
        }
    }
    Ok(())
}

fn describe(
    kernel: &Kernel,
    graph: &CallGraph,
    waiting: &HashSet<Value>,
    tiled: &HashSet<Value>,
) -> CpuCode {
    let stack = graph.heaviest_chain(kernel.function, frame_bytes).saturating_add(STACK_RESERVE);
    let has_local_memory = kernel.metadata.local_bytes > 0
        || kernel.function.parameters().iter().any(|&parameter| context::is_local(parameter));
    let waits = waiting.contains(&kernel.function);
    CpuCode {
        symbol: kernel.entry_symbol(),
        step: [1; 3],
        lanes: 1,
        free_tiling: !tiled.contains(&kernel.function) && !has_local_memory,
        scratch_per_item: if waits { stack.div_ceil(64).saturating_mul(64) } else { 0 },
        uses_fibers: waits,
        stack_bytes: if waits { STACK_RESERVE } else { stack },
        ..CpuCode::default()
    }
}

/// An upper bound: every variable with its padding, and a slot for every value.
fn frame_bytes(function: Value) -> u64 {
    const FIXED: u64 = 1024;
    let layout = function.module().layout();
    let slot = |value: Value| match value.ty() {
        _ if value.is(Opcode::LLVMAlloca) => u64::from(value.alignment()) + 8,
        ty if ty.is_void() => 0,
        ty => layout.size(ty).max(8) * 2,
    };
    let values = function.instructions().chain(function.parameters());
    access::variable_bytes(function).saturating_add(values.map(slot).sum::<u64>() + FIXED)
}

/// Uses the same instructions as vectorised code, so that the two agree to the bit.
pub fn lower_estimates(module: Module, level: SimdLevel) {
    for (estimate, root) in [(Primitive::EstimateRecip, false), (Primitive::EstimateRsqrt, true)] {
        for call in estimate.calls(module) {
            call.replace(isa::estimate(&Builder::before(call), call.operand(0), root, level));
        }
    }
}

/// A processor has one counter for all scopes, which LLVM knows only as that of cycles.
pub fn lower_clock(module: Module) {
    if let Some(steady) = module.function("llvm.readsteadycounter") {
        steady.replace_uses(module.intrinsic("llvm.readcyclecounter", &[]));
    }
}
