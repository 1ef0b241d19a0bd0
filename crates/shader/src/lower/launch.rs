//! Answers a kernel's questions about its launch, from the shader's inputs and the record.
//!
//! Afterwards an [`Op::Argument`] is one word, at an offset from the start of the record.

use crate::foreign::{Foreign, pack};
use crate::pointers::{self, LOCAL_TAG, PRIVATE_TAG, low_word, split_offset, tagged};
use crate::translate::{Step, expand};
use crate::{Request, Symbol};
use sorrel_ir::{Access, Binary, Builder, Cast, Compare, Function, Op, Query, Space, Type, Value};
use sorrel_protocol::abi::GpuLaunch;
use sorrel_protocol::shader::{ARGUMENTS, RecordHeader, Shape};
use std::mem::offset_of;

pub fn answer_queries(function: &Function, request: &Request) -> Function {
    expand(function, |b, step| {
        let ty = step.inst.ty;
        Some(match step.inst.op {
            Op::Query(query, dimension) => {
                answer(b, query, dimension.into(), request.target.sub_group_size)?
            }
            Op::Argument(offset) => field(b, ARGUMENTS + offset, ty),
            Op::Frames => tagged(b, PRIVATE_TAG, 0),
            Op::Symbol(number) => symbol(b, request.symbols[number as usize]),
            Op::Load(access) => return load(b, step, access, request),
            // Most kernels keep an id in an `int`, and need no high word of anything for it.
            Op::Cast(Cast::Trunc) if ty == Type::I32 => {
                let Op::Query(..) = step.source[step.inst.args[0]].op else { return None };
                low_word(b, step.args[0][0])
            }
            _ => return None,
        })
    })
}

fn answer(b: &mut Builder, query: Query, dimension: usize, sub_group_size: u32) -> Option<Value> {
    let grid = |b: &mut Builder, offset: usize, ty| {
        field(b, (offset_of!(RecordHeader, grid) + offset + 8 * dimension) as u32, ty)
    };
    let wide = |b: &mut Builder, word| b.cast(Cast::ZExt, word, Type::I64);
    let group = |b: &mut Builder| {
        let dimension = b.i32(dimension as i64);
        let index = Foreign::GroupIndex.apply(b, &[dimension]);
        wide(b, index)
    };
    let word = match query {
        Query::LocalId => local_id(b, dimension),
        Query::LocalSize => local_size(b, dimension),
        Query::WorkDim => grid(b, offset_of!(GpuLaunch, work_dim), Type::I32),
        Query::EnqueuedLocalSize => grid(b, offset_of!(GpuLaunch, local_size), Type::I32),
        Query::SubGroupId => {
            let index = Foreign::LocalIndex.emit(b, Type::I32, &[]);
            b.with(Binary::LShr, index, sub_group_size.trailing_zeros().into())
        }
        Query::GlobalId => {
            let (size, id) = (local_size(b, dimension), local_id(b, dimension));
            let (group, size, id) = (group(b), wide(b, size), wide(b, id));
            let (first, before) =
                (grid(b, offset_of!(GpuLaunch, first_id), Type::I64), b.mul(group, size));
            let start = b.add(first, before);
            return Some(b.add(start, id));
        }
        Query::GroupId => {
            let (first, group) = (grid(b, offset_of!(GpuLaunch, first_group), Type::I64), group(b));
            return Some(b.add(first, group));
        }
        Query::GlobalSize => return Some(grid(b, offset_of!(GpuLaunch, global_size), Type::I64)),
        Query::GlobalOffset => {
            return Some(grid(b, offset_of!(GpuLaunch, global_offset), Type::I64));
        }
        Query::GroupCount => return Some(grid(b, offset_of!(GpuLaunch, group_count), Type::I64)),
        Query::PrintfBuffer => return Some(grid(b, offset_of!(GpuLaunch, printf), Type::PTR)),
        Query::LocalMemory => return Some(tagged(b, LOCAL_TAG, 0)),
        // The end counts as inside, and the next address has another tag.
        Query::LocalBytes | Query::PrivateBytes => return Some(b.i64(u32::MAX.into())),
        Query::Arguments => return Some(in_record(b, ARGUMENTS)),
        // Only the vectoriser's passes ask these.
        _ => return None,
    };
    Some(wide(b, word))
}

fn shape(b: &mut Builder, offset: usize) -> Value {
    let id = b.i32((offset / size_of::<u32>()) as i64);
    Foreign::Shape.apply(b, &[id])
}

fn local_size(b: &mut Builder, dimension: usize) -> Value {
    shape(b, offset_of!(Shape, local_size) + dimension * size_of::<u32>())
}

/// The sizes are constants by the time that the driver optimises, so the tests here cost nothing.
fn local_id(b: &mut Builder, dimension: usize) -> Value {
    let (mut index, mut below) = (Foreign::LocalIndex.emit(b, Type::I32, &[]), b.i32(1));
    for inner in 0..dimension {
        let size = local_size(b, inner);
        (index, below) = (b.binary(Binary::UDiv, index, size), b.mul(below, size));
    }
    let (size, items, zero) =
        (local_size(b, dimension), shape(b, offset_of!(Shape, items)), b.i32(0));
    let covered = b.mul(below, size);
    let (is_last, wrapped) =
        (b.compare(Compare::Eq, covered, items), b.binary(Binary::URem, index, size));
    let (is_flat, id) = (b.compare_with(Compare::Eq, size, 1), b.select(is_last, index, wrapped));
    b.select(is_flat, zero, id)
}

/// A value at any offset of the record.
fn field(b: &mut Builder, offset: u32, ty: Type) -> Value {
    let bytes = 1 << (offset | ty.bytes() | 4).trailing_zeros();
    let piece = |at: u32| {
        let (word, shift) =
            (b.emit(Op::Argument(at & !3), Type::I32, &[]), b.i32((at % 4 * 8).into()));
        pointers::extract(b, word, shift, Type::int(8 * bytes))
    };
    let pieces: Vec<Value> =
        (offset..offset + ty.bytes()).step_by(bytes as usize).map(piece).collect();
    match pieces[..] {
        [low, high] if ty.bits() == 64 => pack(b, low, high, ty),
        _ => b.join_bits(&pieces, ty),
    }
}

/// A word that is zero, though the driver cannot know it: the high one of the dimension count.
pub fn opaque_zero(b: &mut Builder) -> Value {
    let count = offset_of!(RecordHeader, grid) + offset_of!(GpuLaunch, work_dim);
    field(b, (count + size_of::<u32>()) as u32, Type::I32)
}

/// The address of a part of the record, which must then be in memory.
pub fn in_record(b: &mut Builder, offset: u32) -> Value {
    let record = field(b, offset_of!(RecordHeader, record) as u32, Type::PTR);
    b.offset(record, offset.into())
}

fn symbol(b: &mut Builder, symbol: Symbol) -> Value {
    let data = field(b, offset_of!(RecordHeader, data) as u32, Type::PTR);
    match symbol {
        Symbol::At(offset) => b.offset(data, offset as i64),
        Symbol::Through(offset) => {
            let slot = b.offset(data, offset as i64);
            b.load(Type::PTR, Access::new(Space::Constant, 8), slot)
        }
    }
}

/// Reads a struct argument's fields as arguments, and memory that nothing writes as constant memory.
fn load(b: &mut Builder, step: &Step, access: Access, request: &Request) -> Option<Value> {
    let (source, pointer) = (step.source, step.inst.args[0]);
    let (start, offset) = split_offset(source, pointer);
    if let Op::Query(Query::Arguments, _) = source[start].op {
        return Some(field(b, ARGUMENTS + u32::from(u16::try_from(offset).ok()?), step.inst.ty));
    }
    let Op::Argument(argument) = pointers::base(source, pointer) else { return None };
    let is_constant =
        access.space == Space::Global && !access.volatile && request.read_only.contains(argument);
    let access = Access { space: Space::Constant, ..access };
    is_constant.then(|| b.load(step.inst.ty, access, step.args[0][0]))
}
