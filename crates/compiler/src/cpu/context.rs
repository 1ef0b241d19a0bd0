//! Answers the primitives of scalar code from a [`WorkItem`], which each function gets as a parameter.

use super::waits::{self, Marker};
use crate::llvm::{Builder, IntPredicate, Opcode, Value, space};
use crate::middle::calls::{CallGraph, instructions_using};
use crate::middle::parameter;
use crate::middle::primitives::Primitive;

use sorrel_protocol::work_item::{Wait, WorkItem};
use std::collections::{HashMap, HashSet};
use std::ffi::CStr;
use std::mem::offset_of;

/// What a debugger shows of a work-item.
const SHOWN: [(&CStr, usize); 5] = [
    (c"global_id", offset_of!(WorkItem, global_id)),
    (c"local_id", offset_of!(WorkItem, local_id)),
    (c"group_id", offset_of!(WorkItem, group_id)),
    (c"local_size", offset_of!(WorkItem, local_size)),
    (c"global_size", offset_of!(WorkItem, launch.global_size)),
];

/// Reads and writes the fields of a [`WorkItem`], which are all 8 bytes wide.
pub struct Item<'a> {
    pub builder: &'a Builder,
    pub address: Value,
}

impl Item<'_> {
    pub fn field(&self, offset: usize) -> Value {
        self.builder.offset(self.address, self.builder.context().i64(offset as u64))
    }

    pub fn get(&self, offset: usize) -> Value {
        self.builder.load(self.builder.context().int(64), self.field(offset), 8)
    }

    pub fn set(&self, offset: usize, value: Value) {
        self.builder.store(value, self.field(offset), 8);
    }

    pub fn pointer(&self, offset: usize, space: u32) -> Value {
        self.builder.load(self.builder.context().pointer(space), self.field(offset), 8)
    }

    fn along(&self, offset: usize, dimension: Value) -> Value {
        let word = self.builder.context().int(64);
        self.builder.load(word, self.builder.index(word, self.field(offset), &[dimension]), 8)
    }

    /// Compares a pointer's distance from the field `start` with the field `bytes`.
    fn contains(&self, start: usize, test: IntPredicate, bytes: usize, pointer: Value) -> Value {
        let address = self.builder.coerce(pointer, self.builder.context().int(64));
        let distance = self.builder.sub(address, self.get(start));
        self.builder.compare(test, distance, self.get(bytes))
    }
}

pub fn is_local(value: Value) -> bool {
    value.ty().is_pointer() && value.ty().address_space() == space::LOCAL
}

/// Gives the roots, and the functions that need it, their work-item. Returns their replacements.
pub fn pass_work_item(
    graph: &CallGraph,
    locals: &[(Value, u64)],
    for_debugger: bool,
) -> HashMap<Value, Value> {
    let Some(root) = graph.roots.first() else { return HashMap::new() };
    let users = locals.iter().flat_map(|&(variable, _)| instructions_using(variable));
    let mut seeds: HashSet<_> = users.map(Value::function).chain(graph.roots.clone()).collect();
    if for_debugger {
        seeds.extend(graph.bottom_up.iter().filter(|it| it.location().is_some()));
    }
    let needs_item =
        |it| Primitive::of(it).is_some_and(|it| !it.is_estimate()) || Marker::of(it).is_some();
    let needing = graph.reaching(|it| seeds.contains(&it) || needs_item(it));
    let replacements =
        parameter::add_hidden(graph, &needing, root.context().pointer(space::PRIVATE));

    let functions: HashSet<Value> = replacements.values().copied().collect();
    let mut placed = HashSet::new();
    for &(variable, offset) in locals.iter().filter(|(variable, _)| placed.insert(*variable)) {
        place_variable(variable, offset, &functions);
    }
    for function in functions {
        if for_debugger {
            parameter::hidden(function).describe_triples(c"work_item", &SHOWN);
        }
        for call in function.instructions().filter(|it| it.callee().is_some()).collect::<Vec<_>>() {
            let builder = Builder::before(call);
            let item = Item { builder: &builder, address: parameter::hidden(function) };
            let result = match call.callee().and_then(Marker::of) {
                Some(marker) => Some(follow_marker(&item, call, marker)),
                None => Primitive::called_by(call).and_then(|it| answer(&item, call, it)),
            };
            match result {
                Some(_) if call.ty().is_void() => call.erase(),
                Some(value) => call.replace(builder.coerce(value, call.ty())),
                None => {}
            }
        }
    }
    replacements
}

fn place_variable(variable: Value, offset: u64, functions: &HashSet<Value>) {
    let users: HashSet<_> = instructions_using(variable).into_iter().map(Value::function).collect();
    for &function in users.intersection(functions) {
        variable.expand_constant_users(Some(function));
        let builder = Builder::before(function.entry().first());
        let item = Item { builder: &builder, address: parameter::hidden(function) };
        let memory = item.pointer(offset_of!(WorkItem, local), space::LOCAL);
        let address = builder.offset(memory, builder.context().i64(offset));
        variable.describe_at(address);
        let inside = |user: &Value| user.is_instruction() && user.function() == function;
        for user in variable.users().into_iter().filter(inside) {
            let places = (0..user.operand_count()).filter(|&at| user.operand(at) == variable);
            places.for_each(|at| user.set_operand(at, address));
        }
    }
}

fn answer(item: &Item, call: Value, primitive: Primitive) -> Option<Value> {
    let builder = item.builder;
    let along = |offset| item.along(offset, call.operand(0));
    let in_sub_groups = |opcode| {
        let size = item.get(offset_of!(WorkItem, sub_group_size));
        builder.binary(opcode, item.get(offset_of!(WorkItem, linear_id)), size)
    };
    Some(match primitive {
        Primitive::WorkDim => item.get(offset_of!(WorkItem, launch.work_dim)),
        Primitive::GlobalId => along(offset_of!(WorkItem, global_id)),
        Primitive::LocalId => along(offset_of!(WorkItem, local_id)),
        Primitive::GroupId => along(offset_of!(WorkItem, group_id)),
        Primitive::GlobalSize => along(offset_of!(WorkItem, launch.global_size)),
        Primitive::GlobalOffset => along(offset_of!(WorkItem, launch.global_offset)),
        Primitive::LocalSize => along(offset_of!(WorkItem, local_size)),
        Primitive::EnqueuedLocalSize => along(offset_of!(WorkItem, launch.local_size)),
        Primitive::GroupCount => along(offset_of!(WorkItem, launch.group_count)),
        Primitive::MaxSubGroupSize => item.get(offset_of!(WorkItem, sub_group_size)),
        Primitive::SubGroupId => in_sub_groups(Opcode::LLVMUDiv),
        Primitive::SubGroupLocalId => in_sub_groups(Opcode::LLVMURem),
        Primitive::PrintfBuffer => item.pointer(offset_of!(WorkItem, launch.printf), space::GLOBAL),
        Primitive::IsLocal => {
            let bytes = offset_of!(WorkItem, launch.local_bytes);
            // A pointer may lie just past the last object. No object ends where a stack does.
            item.contains(
                offset_of!(WorkItem, local),
                IntPredicate::LLVMIntULE,
                bytes,
                call.operand(0),
            )
        }
        Primitive::IsPrivate => {
            let bytes = offset_of!(WorkItem, stack_bytes);
            item.contains(
                offset_of!(WorkItem, stack),
                IntPredicate::LLVMIntULT,
                bytes,
                call.operand(0),
            )
        }
        Primitive::Barrier => wait(item, call, Wait::Barrier),
        Primitive::SubGroupBarrier => wait(item, call, Wait::Meet),
        Primitive::Ballot => wait(item, call, Wait::Ballot),
        Primitive::ShuffleI32 | Primitive::ShuffleI64 => wait(item, call, Wait::Shuffle),
        Primitive::FoldI32 => wait(item, call, Wait::FoldI32),
        Primitive::FoldI64 => wait(item, call, Wait::FoldI64),
        Primitive::FoldF32 => wait(item, call, Wait::FoldF32),
        Primitive::FoldF64 => wait(item, call, Wait::FoldF64),
        // `scalar::lower_estimates` answers these, which need no work-item.
        Primitive::EstimateRecip | Primitive::EstimateRsqrt => return None,
        // The common passes have removed these.
        Primitive::CollectiveMemory
        | Primitive::ImageField
        | Primitive::TextureFetch
        | Primitive::TextureFilter
        | Primitive::SpecialExp2
        | Primitive::SpecialSin
        | Primitive::SpecialCos => return None,
    })
}

fn follow_marker(item: &Item, call: Value, marker: Marker) -> Value {
    match marker {
        Marker::Yield => wait(item, call, Wait::Yield),
        Marker::Advance => {
            let offset = offset_of!(WorkItem, first_site);
            let advanced = item.builder.add(item.get(offset), call.operand(0));
            item.set(offset, advanced);
            advanced
        }
    }
}

fn wait(item: &Item, call: Value, kind: Wait) -> Value {
    let (builder, context) = (item.builder, call.context());
    let word = context.int(64);
    let bits =
        |value: Value| builder.coerce(builder.coerce(value, context.int(value.ty().bits())), word);
    let mut arguments =
        vec![item.address, context.i32(kind as u32), context.i64(waits::site(call))];
    arguments.extend(call.arguments().into_iter().map(bits));
    arguments.resize(6, word.zero());
    let result = builder.call_named("__sorrel_wait", word, &arguments);
    builder.coerce(result, context.int(call.ty().bits()))
}
