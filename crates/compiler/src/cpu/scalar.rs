//! The scalar lowering: each work-item runs the kernel's own function, as it stands.
//!
//! It is the reference for the vectoriser, what a debugger sees, and the fallback for any kernel.
//! Work-items that never wait for each other run in a loop. Otherwise each is a fiber with a stack
//! of its own, which the CPU device's scheduler suspends and resumes.

use super::{Request, context, entry, waits};
use crate::llvm::{Builder, Module, Opcode, Value};
use crate::middle::calls::CallGraph;
use crate::middle::{self, Kernel, access, primitives};
use sorrel_protocol::job::Effort;
use sorrel_protocol::metadata::CpuCode;
use std::collections::HashSet;

/// Room on a stack for the C library, the scheduler and a signal handler of the application.
const STACK_RESERVE: u64 = 16 << 10;

/// The primitives by which a kernel cannot tell its groups apart.
const UNTILED: [&str; 7] = [
    "work_dim",
    "global_id",
    "global_size",
    "global_offset",
    "printf_buffer",
    "estimate_recip",
    "estimate_rsqrt",
];

/// Consumes the kernels' functions.
pub fn lower(module: Module, kernels: &mut [&mut Kernel], request: &Request) -> Result<(), String> {
    let roots: Vec<Value> = kernels.iter().map(|kernel| kernel.function).collect();
    let graph = CallGraph::new(&roots)?;
    waits::insert(&graph);
    let graph = CallGraph::new(&roots)?;
    let for_debugger = middle::is_for_debugger(request.options);
    let waiting = graph.reaching(waits::suspends);
    let tiled =
        graph.reaching(|it| primitives::name(it).is_some_and(|name| !UNTILED.contains(&&*name)));
    for kernel in kernels.iter_mut() {
        let mut code = describe(kernel, &graph, &waiting, &tiled);
        // A debugger shows the group's id even if the kernel never asks for it.
        code.free_tiling &= !for_debugger;
        code.specialisable = request.is_specialisable();
        kernel.metadata.cpu = Some(code);
    }
    let locals: Vec<_> = kernels.iter().flat_map(|kernel| kernel.locals.clone()).collect();
    let replacements = context::pass_work_item(&graph, &locals, for_debugger);

    let optimise = !for_debugger && request.effort == Effort::Full;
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
            super::tune(caller, request.target);
            let passes = "sroa,early-cse,simplifycfg,loop-mssa(licm,loop-rotate),loop(indvars),\
                instcombine<no-verify-fixpoint>,simplifycfg";
            caller.run_passes(passes, Some(request.machine));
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
        // An odd number of cache lines, so that the stacks' tops do not all share a cache set.
        scratch_per_item: if waits { (stack.div_ceil(64) | 1).saturating_mul(64) } else { 0 },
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
pub fn lower_estimates(module: Module, level: sorrel_protocol::target::SimdLevel) {
    for (symbol, root) in [("__sorrel_estimate_recip", false), ("__sorrel_estimate_rsqrt", true)] {
        for call in primitives::calls(module, symbol) {
            call.replace(crate::vector::estimate(
                &Builder::before(call),
                call.operand(0),
                root,
                level,
            ));
        }
    }
}
