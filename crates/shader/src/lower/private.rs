//! Gives each private variable a fixed address.
//!
//! A variable whose address stays within its function gets an array of its own, which a driver can
//! keep in registers. The others share one array, the frame. There is no recursion, so a function's
//! part of the frame starts where that of its deepest caller ends.

use crate::pointers::{PRIVATE_TAG, tagged};
use crate::translate::expand;
use crate::{Error, MAX_PRIVATE_BYTES, MAX_SUB_GROUP_PRIVATE_BYTES};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use sorrel_ir::passes::callees_first;
use sorrel_ir::{Access, Function, FunctionId, Functions, Math, Op, Space, Value};

/// An access names its own array in [`Access::array`], by index and size. Others go to the frame.
#[derive(Default)]
pub struct PrivateMemory {
    pub frame_bytes: u64,
    array_bytes: Vec<u64>,
}

impl PrivateMemory {
    pub fn total_bytes(&self) -> u64 {
        self.array_bytes.iter().fold(self.frame_bytes, |sum, &bytes| sum.saturating_add(bytes))
    }
}

pub fn place(
    functions: &mut Functions,
    kernel: FunctionId,
    sub_group_size: u32,
) -> Result<PrivateMemory, Error> {
    let mut memory = PrivateMemory::default();
    let mut starts = SecondaryMap::<FunctionId, u64>::new();
    for id in callees_first(functions, kernel).into_iter().rev() {
        let function = &functions[id];
        let arrays = own_arrays(function, &mut memory.array_bytes);
        let (mut frame_end, mut offsets) = (starts[id], FxHashMap::default());
        for value in function.insts() {
            if let Op::Alloca { bytes, align } = function[value].op {
                let end =
                    arrays.get(&value).map_or(&mut frame_end, |&it| &mut memory.array_bytes[it]);
                let offset = end.next_multiple_of(align.max(4).into());
                // No two variables may have one address, even if they are empty.
                *end = offset.saturating_add(bytes.max(1)).min(u64::from(u32::MAX));
                offsets.insert(value, offset);
            }
        }
        memory.frame_bytes = memory.frame_bytes.max(frame_end);
        for value in function.insts() {
            if let Op::Call(callee) = function[value].op {
                starts[callee] = starts[callee].max(frame_end);
            }
        }
        functions[id] = expand(function, |b, step| {
            if let Some(&offset) = offsets.get(&step.value) {
                return Some(tagged(b, PRIVATE_TAG, offset));
            }
            let (access, index) = (step.inst.op.access()?, *arrays.get(&step.inst.args[0])?);
            let array = Some((index as u32, memory.array_bytes[index] as u32));
            let access = Access { space: Space::Private, array, ..access };
            Some(super::generic::access_again(b, step, access))
        });
    }
    let limit = MAX_PRIVATE_BYTES.min(MAX_SUB_GROUP_PRIVATE_BYTES / u64::from(sub_group_size));
    match memory.total_bytes() {
        bytes if bytes > limit => Err(Error::LargePrivateMemory { bytes, limit }),
        _ => Ok(memory),
    }
}

/// Adds an empty array for each set of variables that pointers may choose among, if those pointers
/// come from nowhere else and are only used to access memory. Maps each pointer to its array.
fn own_arrays(function: &Function, arrays: &mut Vec<u64>) -> FxHashMap<Value, usize> {
    let mut links = SecondaryMap::<Value, Vec<Value>>::new();
    let mut open = EntitySet::new();
    let mut link = |a: Value, b: Value| {
        if function[a].ty.is_ptr() && function[a].op != Op::Undef {
            links[a].push(b);
            links[b].push(a);
        }
    };
    open.extend(function.params().iter().copied());
    for block in function.order() {
        for &value in &function[block].insts {
            let args = &function[value].args;
            match function[value].op {
                Op::Alloca { .. } | Op::Prefetch { .. } => {}
                Op::PtrAdd { .. } | Op::Select | Op::Math(Math::Freeze) | Op::Compare(_) => {
                    args.iter().for_each(|&arg| link(arg, value));
                }
                ref other => {
                    open.insert(value);
                    open.extend(args.iter().copied().skip(other.access().is_some().into()));
                }
            }
        }
        let terminator = &function[block].terminator;
        open.extend(
            terminator.own_operands().iter().copied().filter(|&it| function[it].ty.is_ptr()),
        );
        for edge in terminator.edges() {
            let pairs = edge.args.iter().zip(&function[edge.block].params);
            pairs.for_each(|(&arg, &param)| link(arg, param));
        }
    }

    let (mut owners, mut seen) = (FxHashMap::default(), EntitySet::new());
    for variable in function.insts().filter(|&it| matches!(function[it].op, Op::Alloca { .. })) {
        let (mut members, mut stack) = (Vec::new(), vec![variable]);
        while let Some(value) = stack.pop() {
            if seen.insert(value) {
                members.push(value);
                stack.extend(&links[value]);
            }
        }
        let is_closed = |&value: &Value| {
            !function[value].ty.is_ptr()
                || !(open.contains(value) || function[value].op.is_floating())
        };
        if !members.is_empty() && members.iter().all(is_closed) {
            owners.extend(members.into_iter().map(|value| (value, arrays.len())));
            arrays.push(0);
        }
    }
    owners
}
