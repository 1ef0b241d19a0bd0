//! Fits memory accesses to the GPU: read-only loads, shared memory, and the scopes of atomics.

use super::fences::GROUP_SCOPE;
use crate::error::Result;
use crate::llvm::{Builder, IntPredicate, Module, Opcode, Ordering, Value, space};
use crate::middle::{Kernel, Program, ordering};
use sorrel_protocol::abi::{ALIGNMENT, gpu_local_start};
use sorrel_protocol::assumption::Assumption;
use sorrel_protocol::target::VOLTA;
use std::collections::HashMap;

const SHARED: &str = "sorrel_shared";

/// Marks the loads from constant memory, and through `restrict` or `disjoint` pointers that are never
/// written. They go through the read-only cache, and may move past stores and barriers. A kernel that
/// acquires may see what the host or another kernel writes meanwhile, so its buffers are left out.
pub fn mark_read_only_loads(module: Module, kernels: &[Kernel], disjoint: bool) -> Result<()> {
    let roots: Vec<Value> = kernels.iter().map(|kernel| kernel.function).collect();
    let acquiring = ordering::acquiring(&roots)?;
    let mut read_only = Vec::new();
    for kernel in kernels.iter().filter(|it| !acquiring.contains(&it.function)) {
        let pairs = kernel.metadata.arguments.iter().zip(kernel.function.parameters());
        let disjoint =
            disjoint || kernel.metadata.assumptions.contains(&Assumption::DisjointBuffers);
        let constant = pairs.filter(|(argument, _)| argument.is_constant(disjoint));
        read_only.extend(constant.map(|(_, parameter)| parameter));
    }
    let mark = module.context().metadata_node(&[]);
    for load in instructions(module).filter(|it| it.is(Opcode::LLVMLoad)) {
        let address = load.operand(0);
        let is_plain =
            !load.is_volatile() && load.ordering() == Ordering::LLVMAtomicOrderingNotAtomic;
        if is_plain
            && (address.ty().address_space() == space::CONSTANT
                || read_only.contains(&base(address)))
        {
            load.set_metadata("invariant.load", mark);
        }
    }
    Ok(())
}

fn instructions(module: Module) -> impl Iterator<Item = Value> {
    module.definitions().flat_map(Value::instructions)
}

pub fn base(mut address: Value) -> Value {
    while address.is(Opcode::LLVMGetElementPtr) {
        address = address.operand(0);
    }
    address
}

/// The address of a group's local memory, all of which is in the block's dynamic shared memory.
pub fn local_start(module: Module, sm: u32) -> Value {
    let shared =
        module.variables().find(|variable| variable.name() == SHARED).unwrap_or_else(|| {
            let variable =
                module.add_variable(SHARED, module.context().int(8).array(0), space::LOCAL);
            variable.set_alignment(ALIGNMENT as u32);
            variable
        });
    Builder::new(module.context()).offset(shared, module.context().i64(gpu_local_start(sm)))
}

/// By name, since optimisation deletes the variables that it finds dead.
pub fn local_offsets(program: &Program) -> HashMap<String, u64> {
    let locals = program.kernels.iter().flat_map(|kernel| &kernel.locals);
    locals.map(|&(variable, offset)| (variable.name(), offset)).collect()
}

/// Comes after optimisation, which can tell separate variables apart. Static shared variables
/// would be limited to 48 KiB.
pub fn place_locals(module: Module, sm: u32, offsets: &HashMap<String, u64>) {
    let (shared, context) = (local_start(module, sm), module.context());
    for variable in module.variables() {
        if let Some(&offset) = offsets.get(&variable.name()) {
            variable.replace_uses(Builder::new(context).offset(shared, context.i64(offset)));
            variable.erase();
        }
    }
}

/// The hardware converts between shared and generic addresses by adding a base, also to null.
pub fn keep_null_pointers(module: Module) {
    let is_local =
        |value: Value| value.ty().is_pointer() && value.ty().address_space() == space::LOCAL;
    let is_cast_null = |value: Value| {
        value.is_constant() && value.is(Opcode::LLVMAddrSpaceCast) && value.operand(0).is_zero()
    };
    for user in instructions(module) {
        for at in (0..user.operand_count()).filter(|&at| is_cast_null(user.operand(at))) {
            user.set_operand(at, user.operand(at).ty().zero());
        }
    }
    let casts = instructions(module).filter(|it| it.is(Opcode::LLVMAddrSpaceCast));
    for cast in casts.collect::<Vec<_>>() {
        let source = cast.operand(0);
        let only_accessed = cast.users().iter().all(|user| user.is(Opcode::LLVMLoad));
        if (is_local(cast) || is_local(source)) && !base(source).is_variable() && !only_accessed {
            let builder = Builder::before(cast);
            let is_null = builder.compare(IntPredicate::LLVMIntEQ, source, source.ty().zero());
            cast.replace(builder.select(
                is_null,
                cast.ty().zero(),
                builder.coerce(source, cast.ty()),
            ));
        }
    }
}

/// Comes before each inference of address spaces, of which the code generator has its own. That
/// would move `c ? tile : null` to shared memory and back, and with it convert the null.
pub fn hide_null_pointers(module: Module) {
    let null = module.context().pointer(space::PRIVATE).zero();
    let meets_null = |it: &Value| {
        matches!(it.opcode(), Some(Opcode::LLVMSelect | Opcode::LLVMPHI | Opcode::LLVMICmp))
            && it.operands().any(|operand| operand == null)
    };
    for function in module.definitions() {
        let mut hidden = None;
        for user in function.instructions().filter(meets_null).collect::<Vec<_>>() {
            let hidden = *hidden
                .get_or_insert_with(|| Builder::before(function.entry().first()).freeze(null));
            let places = (0..user.operand_count()).filter(|&at| user.operand(at) == null);
            places.for_each(|at| user.set_operand(at, hidden));
        }
    }
}

/// The library asks for the whole system. Only this GPU can see a kernel's memory while it runs, and
/// only one group sees local memory. The code generator ignores the ordering of `atomicrmw`, so that
/// becomes fences. Before Volta no access has an ordering, so there all do.
pub fn scope_atomics(module: Module, sm: u32) {
    use Ordering::{
        LLVMAtomicOrderingAcquire as Acquire, LLVMAtomicOrderingAcquireRelease as Both,
        LLVMAtomicOrderingNotAtomic as Plain, LLVMAtomicOrderingRelease as Release,
        LLVMAtomicOrderingSequentiallyConsistent as Total,
    };
    for access in instructions(module).collect::<Vec<_>>() {
        let address = match access.opcode() {
            Some(Opcode::LLVMFence) if !access.has_scope(GROUP_SCOPE) => None,
            Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => Some(access.operand(0)),
            Some(Opcode::LLVMLoad) if access.ordering() != Plain => Some(access.operand(0)),
            Some(Opcode::LLVMStore) if access.ordering() != Plain => Some(access.operand(1)),
            _ => continue,
        };
        let is_local = address.is_some_and(|address| address.ty().address_space() == space::LOCAL);
        let scope = if is_local { GROUP_SCOPE } else { "device" };
        access.set_scope(scope);
        let needs_fences = access.is(Opcode::LLVMAtomicRMW) || (sm < VOLTA && address.is_some());
        if let (true, Some(next)) = (needs_fences, access.next()) {
            let ordering = relax(access);
            if matches!(ordering, Release | Both | Total) {
                Builder::before(access).fence(ordering).set_scope(scope);
            }
            if matches!(ordering, Acquire | Both | Total) {
                Builder::before(next).fence(Acquire).set_scope(scope);
            }
        }
    }
}

/// Takes an atomic access's ordering away, and returns it or a stronger one.
fn relax(access: Value) -> Ordering {
    let relaxed = Ordering::LLVMAtomicOrderingMonotonic;
    if !access.is(Opcode::LLVMAtomicCmpXchg) {
        let ordering = access.ordering();
        access.set_ordering(relaxed);
        return ordering;
    }
    let (success, failure) = access.exchange_orderings();
    access.set_exchange_orderings(relaxed);
    if failure == relaxed || failure == success {
        success
    } else {
        Ordering::LLVMAtomicOrderingSequentiallyConsistent
    }
}
