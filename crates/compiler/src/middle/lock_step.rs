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
//! neither does a work-item that reads back its own element.

use super::primitives::Primitive;
use crate::llvm::{AttributeOwner, Block, Builder, Opcode, Value, space};
use std::collections::HashMap;

/// The code generator replaces its calls by something that keeps the order and costs nothing.
pub const MARKER: &str = "sorrel.lock_step";

/// The arrays that may have been stored to since the last barrier. With each goes the one address
/// of all those stores, if there is one and it may differ between work-items.
type Stores = HashMap<Value, Option<Value>>;

/// Comes after inlining, and before any pass that asks whether two addresses differ.
pub fn keep_order(function: Value) {
    let may_be_local = |it: Value| matches!(it.ty().address_space(), space::LOCAL | space::GENERIC);
    if !function.instructions().any(|it| it.is(Opcode::LLVMStore) && may_be_local(it.operand(1))) {
        return;
    }
    // These make equal addresses one value.
    function.run_passes("sroa,resolve-generic,sroa,early-cse", None);
    let order = function.reachable_blocks();
    let mut on_entry: HashMap<Block, Stores> =
        order.iter().map(|&it| (it, Stores::new())).collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &order {
            let on_exit = follow(block, on_entry[&block].clone(), |_| {});
            for next in block.terminator().successors() {
                let stores = on_entry.entry(next).or_default();
                on_exit.iter().for_each(|(&array, &at)| changed |= add(stores, array, at));
            }
        }
    }
    for block in order {
        follow(block, on_entry[&block].clone(), mark);
    }
}

/// Returns whether that was news.
fn add(stores: &mut Stores, array: Value, address: Option<Value>) -> bool {
    let known = stores.get(&array).copied();
    let joined = address.filter(|_| known.is_none_or(|known| known == address));
    stores.insert(array, joined) != Some(joined)
}

/// Gives `found` each load that needs a marker, and returns the stores at the block's end.
fn follow(block: Block, mut stores: Stores, found: impl Fn(Value)) -> Stores {
    let local = |address: Value| (address.ty().address_space() == space::LOCAL).then_some(address);
    for instruction in block.instructions() {
        if instruction.is(Opcode::LLVMStore)
            && let Some(address) = local(instruction.operand(1))
        {
            add(&mut stores, array_of(address), Some(address).filter(|it| !it.is_constant()));
        } else if instruction.is(Opcode::LLVMLoad)
            && let Some(address) = local(instruction.operand(0))
        {
            let array = array_of(address);
            if stores.iter().any(|(&other, &at)| may_be_one(array, other) && at != Some(address)) {
                found(instruction);
                stores.remove(&array);
            }
        } else if let Some(Primitive::Barrier | Primitive::SubGroupBarrier) =
            Primitive::called_by(instruction)
        {
            stores.clear();
        }
    }
    stores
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

fn mark(load: Value) {
    /// The value of LLVM's `memory(argmem: readwrite)`.
    const ARGUMENT_MEMORY: u64 = 0b11;
    let call = Builder::before(load).call_named(MARKER, load.context().void(), &[load.operand(0)]);
    call.add_attribute_value(AttributeOwner::Function, "memory", ARGUMENT_MEMORY);
    call.add_attribute(AttributeOwner::Function, "nounwind");
    call.add_attribute(AttributeOwner::Function, "willreturn");
}
