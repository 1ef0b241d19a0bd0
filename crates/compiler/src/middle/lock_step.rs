//! Keeps the order of accesses to local memory, for programs that count on lock step.
//!
//! ```text
//! part[id] += part[id ^ 1];
//! part[id] += part[id ^ 2];
//! ```
//!
//! This sums four neighbours with no barrier, if they run each instruction together. LLVM reasons
//! about one work-item: it sees that `id ^ 2` is not `id`, and drops the first store. So a load that
//! may read what a neighbour has stored since the last barrier gets a marker in front of it, which
//! LLVM takes to read and write that one array. A kernel that has its barriers gets none, and
//! neither does a work-item that reads and writes its own elements in one block.

use super::primitives::{self, Primitive};
use crate::llvm::{AttributeOwner, Block, Builder, Module, Opcode, Value, space};
use std::collections::{HashMap, HashSet};

/// Its calls are removed, or replaced by something that keeps the order and costs nothing.
pub const MARKER: &str = "sorrel.lock_step";

/// The arrays that may have been stored to since the last barrier. With each goes the one address
/// of all those stores, if there is one and it may differ between work-items.
type Stores = HashMap<Value, Option<Value>>;

/// Comes after inlining, and before any pass that asks whether two addresses differ.
pub fn keep_order(functions: &[Value]) {
    let may_be_local = |it: Value| matches!(it.ty().address_space(), space::LOCAL | space::GENERIC);
    let stores = |it: &Value| it.instructions().filter_map(target).any(may_be_local);
    let storing: Vec<Value> = functions.iter().copied().filter(stores).collect();
    // These make equal addresses one value.
    storing.iter().for_each(|it| it.run_passes("sroa,resolve-generic,sroa,early-cse", None));
    let generic = generic_addresses(functions);
    let is_local = |it: &Value| it.ty().address_space() == space::LOCAL || generic.contains(it);
    storing.into_iter().for_each(|function| mark_reads(function, &is_local));
}

/// Where one thread runs a group, LLVM next sees the neighbours' accesses side by side.
pub fn remove_markers(module: Module) {
    primitives::calls(module, MARKER).into_iter().for_each(Value::erase);
}

/// The generic pointers that come from local ones, as in a helper that stays out of line.
fn generic_addresses(functions: &[Value]) -> HashSet<Value> {
    let is_in = |it: Value, space| it.ty().is_pointer() && it.ty().address_space() == space;
    let is_cast =
        |it: Value| it.is(Opcode::LLVMAddrSpaceCast) && is_in(it.operand(0), space::LOCAL);
    let operands = functions.iter().flat_map(|it| it.instructions()).flat_map(Value::operands);
    let is_start = |&it: &Value| is_cast(if it.is_constant() { array_of(it) } else { it });
    let mut pending: Vec<Value> = operands.filter(is_start).collect();
    let mut found = HashSet::new();
    while let Some(pointer) = pending.pop() {
        if !is_in(pointer, space::GENERIC) || !found.insert(pointer) {
            continue;
        }
        for user in pointer.users() {
            if let Some(callee) = user.callee() {
                let pairs = user.arguments().into_iter().zip(callee.parameters());
                pending.extend(pairs.filter(|pair| pair.0 == pointer).map(|pair| pair.1));
            } else if user.is(Opcode::LLVMRet) {
                pending.extend(user.function().calls());
            } else {
                pending.push(user);
            }
        }
    }
    found
}

fn mark_reads(function: Value, is_local: &dyn Fn(&Value) -> bool) {
    let order = function.reachable_blocks();
    let mut on_entry: HashMap<Block, Stores> =
        order.iter().map(|&it| (it, Stores::new())).collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &order {
            let on_exit = follow(block, on_entry[&block].clone(), is_local, |_, _| {});
            for next in block.terminator().successors() {
                let stores = on_entry.entry(next).or_default();
                on_exit.iter().for_each(|(&array, &at)| changed |= add(stores, array, at));
            }
        }
    }
    for block in order {
        follow(block, on_entry[&block].clone(), is_local, mark);
    }
}

/// Returns whether that was news.
fn add(stores: &mut Stores, array: Value, address: Option<Value>) -> bool {
    let known = stores.get(&array).copied();
    let joined = address.filter(|_| known.is_none_or(|known| known == address));
    stores.insert(array, joined) != Some(joined)
}

/// Gives `found` each read that needs a marker, with its address. Returns the stores at the block's end.
fn follow(
    block: Block,
    mut stores: Stores,
    is_local: &dyn Fn(&Value) -> bool,
    found: impl Fn(Value, Value),
) -> Stores {
    let written = |instruction| target(instruction).filter(is_local);
    // Only some lanes may have run another block, as in `if (lane == 0) word[warp] = x`.
    let own: HashSet<Value> = block.instructions().filter_map(written).collect();
    for instruction in block.instructions() {
        // An address that a loop computes again may be the one that a neighbour had before.
        stores.values_mut().filter(|at| **at == Some(instruction)).for_each(|at| *at = None);
        if let Some(address) = source(instruction).filter(is_local) {
            let array = array_of(address);
            // A word that this work-item stores is no neighbour's, unless its address moves in a loop.
            let is_own = |at: Option<Value>| at.is_some() && own.contains(&address);
            if stores.iter().any(|(&other, &at)| may_be_one(array, other) && !is_own(at)) {
                found(instruction, address);
                stores.remove(&array);
            }
        }
        if let Some(address) = written(instruction) {
            add(&mut stores, array_of(address), Some(address).filter(|it| !it.is_constant()));
        } else if let Some(Primitive::Barrier | Primitive::SubGroupBarrier) =
            Primitive::called_by(instruction)
        {
            stores.clear();
        }
    }
    stores
}

fn calls(instruction: Value, prefixes: &[&str]) -> bool {
    let intrinsic = instruction.callee().filter(|it| it.is_intrinsic()).map(Value::name);
    intrinsic.is_some_and(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))
}

/// The address in any memory to which an instruction writes.
fn target(instruction: Value) -> Option<Value> {
    match instruction.opcode()? {
        Opcode::LLVMStore => Some(instruction.operand(1)),
        Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => Some(instruction.operand(0)),
        _ => calls(instruction, &["llvm.memcpy", "llvm.memmove", "llvm.memset"])
            .then(|| instruction.operand(0)),
    }
}

/// The address in any memory from which an instruction reads.
fn source(instruction: Value) -> Option<Value> {
    match instruction.opcode()? {
        Opcode::LLVMLoad => Some(instruction.operand(0)),
        _ => calls(instruction, &["llvm.memcpy", "llvm.memmove"]).then(|| instruction.operand(1)),
    }
}

fn array_of(mut address: Value) -> Value {
    while address.is(Opcode::LLVMGetElementPtr) {
        address = address.operand(0);
    }
    address
}

/// Variables and parameters count as apart. Any other pointer may lead to any of them.
fn may_be_one(first: Value, second: Value) -> bool {
    first == second || first.opcode().is_some() || second.opcode().is_some()
}

fn mark(reader: Value, address: Value) {
    /// The value of LLVM's `memory(argmem: readwrite)`.
    const ARGUMENT_MEMORY: u64 = 0b11;
    let (builder, context) = (Builder::before(reader), reader.context());
    let address = builder.coerce(address, context.pointer(space::LOCAL));
    let call = builder.call_named(MARKER, context.void(), &[address]);
    call.add_attribute_value(AttributeOwner::Function, "memory", ARGUMENT_MEMORY);
    call.add_attribute(AttributeOwner::Function, "nounwind");
    call.add_attribute(AttributeOwner::Function, "willreturn");
}
