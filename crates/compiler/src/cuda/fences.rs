//! Gives a fence no wider a scope than the program asks for.
//!
//! The library's fences reach the whole GPU, which takes a trip to its second cache and empties the
//! first. Programs that work warp by warp put `mem_fence(CLK_LOCAL_MEM_FENCE)` in their inner loops.

use crate::error::Result;
use crate::llvm::{Assembly, AttributeOwner, Builder, Module, Opcode, Ordering, Value, space};
use crate::middle::calls::CallGraph;
use crate::middle::ordering::{self, LOCAL_SCOPE};
use crate::middle::primitives;
use std::collections::HashSet;

/// LLVM's name for the threads of one group.
pub const GROUP_SCOPE: &str = "block";

/// That of a `mem_fence` on global memory, until [`settle_scopes`].
const OPEN_SCOPE: &str = "sorrel.open";

const LOCAL_MEM_FENCE: u64 = 1;
/// The values of `memory_scope` for a work-group and a sub-group.
const WITHIN_GROUP: [u64; 2] = [1, 4];

/// Comes before the library is linked, so a function with no body is the built-in one.
pub fn narrow(module: Module) {
    let built_in = |name, count| {
        let fits = move |call: &Value| {
            call.callee().is_some_and(Value::is_declaration)
                && call.ty().is_void()
                && call.arguments().len() == count
        };
        primitives::calls(module, name).into_iter().filter(fits)
    };
    let is_local = |call: Value| call.operand(0).as_u64() == Some(LOCAL_MEM_FENCE);
    for name in ["_Z9mem_fencej", "_Z14read_mem_fencej", "_Z15write_mem_fencej"] {
        built_in(name, 1).filter(|&it| is_local(it)).for_each(|it| replace(it, LOCAL_SCOPE));
    }
    // NVIDIA's driver gives the other two the whole GPU, and programs know it.
    built_in("_Z9mem_fencej", 1).for_each(|it| replace(it, OPEN_SCOPE));
    for call in built_in("_Z22atomic_work_item_fencej12memory_order12memory_scope", 3) {
        if is_local(call) {
            replace(call, LOCAL_SCOPE);
        } else if call.operand(2).as_u64().is_some_and(|scope| WITHIN_GROUP.contains(&scope)) {
            replace(call, GROUP_SCOPE);
        }
    }
}

fn replace(call: Value, scope: &str) {
    /// The values of `memory_order` from relaxed to acquire and release.
    const WEAKER_THAN_TOTAL: std::ops::Range<u64> = 0..5;
    let order = call.arguments().get(1).map_or(Some(0), |order| order.as_u64());
    let builder = Builder::before(call);
    if order.is_some_and(|order| WEAKER_THAN_TOTAL.contains(&order)) {
        builder.fence(Ordering::LLVMAtomicOrderingAcquireRelease).set_scope(scope);
    } else {
        builder.fence(Ordering::LLVMAtomicOrderingSequentiallyConsistent).set_scope(GROUP_SCOPE);
    }
    call.erase();
}

/// OpenCL gives `mem_fence` the scope of a group, as NVIDIA's driver does. But programs of OpenCL 1.2
/// also build locks between groups on it, so a kernel that could be doing that keeps the whole GPU.
pub fn settle_scopes(kernels: &[Value]) -> Result<()> {
    let graph = CallGraph::new(kernels)?;
    let signalling = graph.reaching(|it| it.instructions().any(may_signal));
    let wide = kernels.iter().filter(|it| signalling.contains(it));
    let wide: HashSet<Value> = wide.flat_map(|&it| graph.reached_from(it)).collect();
    for function in graph.bottom_up.iter().filter(|it| !wide.contains(it)) {
        let fences = function.instructions().filter(|it| it.is(Opcode::LLVMFence));
        fences.filter(|it| it.has_scope(OPEN_SCOPE)).for_each(|it| it.set_scope(GROUP_SCOPE));
    }
    Ok(())
}

/// Whether an instruction may pass a signal between groups.
fn may_signal(instruction: Value) -> bool {
    let is_local = |it: Value| it.ty().is_pointer() && it.ty().address_space() == space::LOCAL;
    let is_local = match instruction.opcode() {
        Some(Opcode::LLVMFence) => true,
        Some(Opcode::LLVMStore) => is_local(instruction.operand(1)),
        Some(Opcode::LLVMCall) => false,
        _ => instruction.operands().next().is_some_and(is_local),
    };
    !is_local && ordering::synchronises(instruction)
}

/// The hardware takes a warp's accesses to shared memory in their order, so only NVIDIA's compiler
/// has to be held back. A barrier among the lanes that are together anyway does that, and waits for nothing.
pub fn lower_local(function: Value) {
    let code = Assembly {
        text: "{ .reg .b32 %lanes; activemask.b32 %lanes; bar.warp.sync %lanes; }".into(),
        constraints: "~{memory}".into(),
        is_volatile: true,
    };
    let is_local = |it: &Value| it.is(Opcode::LLVMFence) && it.has_scope(LOCAL_SCOPE);
    for fence in function.instructions().filter(is_local).collect::<Vec<_>>() {
        let statement = Builder::before(fence).call_assembly(&code, fence.ty(), &[]);
        statement.add_attribute(AttributeOwner::Function, "nounwind");
        statement.add_attribute(AttributeOwner::Function, "willreturn");
        fence.erase();
    }
}
