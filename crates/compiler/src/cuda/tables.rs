//! Reads a table through the constant cache where a whole warp reads the same entry.
//!
//! Such a read takes no turn in the unit that loads from global memory. Lanes that read different
//! entries would be served one after another, so those loads keep to the table in global memory.

use crate::llvm::{Builder, Module, Opcode, Value, space};
use std::collections::{HashMap, HashSet};

/// NVPTX's number for the constant bank.
const BANK: u32 = 4;
/// A quarter of the bank. Judgement: its first cache holds only 2 KiB.
const MAX_BYTES: u64 = 16 << 10;

pub fn use_constant_bank(module: Module) {
    let (mut copies, mut room) = (HashMap::new(), MAX_BYTES);
    for function in module.definitions() {
        let loads = function.instructions().filter_map(|it| Some((it, table_of(it)?)));
        let loads: Vec<_> = loads.collect();
        let varying = if loads.is_empty() { continue } else { varying_values(function) };
        for (load, (table, steps)) in loads.into_iter().filter(|it| !varying.contains(&it.0)) {
            let copy = *copies.entry(table).or_insert_with(|| {
                room = room.checked_sub(module.layout().size(table.value_type()))?;
                let copy = module.add_variable("table", table.value_type(), BANK);
                copy.set_initializer(table.initializer());
                copy.set_alignment(table.alignment());
                copy.set_read_only();
                copy.internalise();
                Some(copy)
            });
            let Some(copy) = copy else { continue };
            let builder = Builder::before(load);
            let add = |offset, step| builder.add_steps(offset, step);
            let offset = steps.into_iter().fold(module.context().i64(0), add);
            load.set_operand(0, builder.offset(copy, offset));
        }
    }
}

/// The table that a load reads, and the steps from its start.
fn table_of(load: Value) -> Option<(Value, Vec<Value>)> {
    let is_plain = load.is(Opcode::LLVMLoad) && !load.is_volatile() && !load.ty().is_pointer();
    let (mut address, mut steps) = (is_plain.then(|| load.operand(0))?, Vec::new());
    while address.is(Opcode::LLVMGetElementPtr) {
        steps.push(address);
        address = address.operand(0);
    }
    let is_table = address.is_variable() && address.ty().address_space() == space::GLOBAL;
    (is_table && address.is_read_only() && !address.is_declaration()).then_some((address, steps))
}

/// The values that follow from a thread's id or its own memory. A counter of a loop that lanes leave at
/// different times is not among them, since those that remain agree on it.
fn varying_values(function: Value) -> HashSet<Value> {
    let is_source = |it: &Value| match it.opcode() {
        Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg | Opcode::LLVMAlloca) => true,
        Some(Opcode::LLVMCall) => it.callee().is_none_or(|callee| {
            let name = callee.name();
            let is_shared = [".ctaid.", ".ntid."].iter().any(|it| name.contains(it));
            !callee.is_intrinsic() || name.starts_with("llvm.nvvm.") && !is_shared
        }),
        _ => false,
    };
    // An entry's parameters are the launch and the arguments.
    let is_entry = !function.parameters().is_empty() && function.by_value_type(0).is_some();
    let parameters = function.parameters().into_iter().filter(|_| !is_entry);
    let mut pending: Vec<Value> =
        function.instructions().filter(is_source).chain(parameters).collect();
    let mut varying = HashSet::new();
    while let Some(value) = pending.pop() {
        if varying.insert(value) {
            pending.extend(value.users());
        }
    }
    varying
}
