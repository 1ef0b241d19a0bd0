//! Gives private variables their places in a frame, interleaved by lane.
//!
//! Word `k` of an array lies beside word `k` of the other lanes' arrays, so `a[k]` is one vector
//! access if all lanes agree on `k`. A private pointer is an offset into the frame, the same in
//! every lane, and can be passed to a helper as a scalar. All accesses to a variable must have the
//! size of its words, so this pass splits and pads the others.
//!
//! A generic pointer has to be a real address. If a kernel makes one of a private pointer, each
//! variable whose address escapes is laid out flat instead: one whole copy after another.

use super::{callees_first, rewrite};
use crate::{
    Access, Binary, Builder, Cast, Function, FunctionId, Functions, Math, Op, Query, Space, Type,
    Value,
};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// Keeps the null pointer apart from the first variable.
const FIRST_OFFSET: u64 = 4;
const WORD: u32 = 4;
/// The alignment of frames: that of the widest OpenCL type.
pub const FRAME_ALIGN: u32 = 128;

#[derive(Default)]
pub struct PrivateLayout {
    /// The bytes of one work-item's variables.
    pub bytes: u64,
    /// Where each function's own variables start. There is no recursion, so that is fixed.
    pub starts: SecondaryMap<FunctionId, u64>,
}

/// What the accesses to a variable allow.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Usage {
    /// All are aligned and have this size.
    Words(u32),
    Mixed,
    Escapes,
}

pub fn lay_out_private(
    functions: &mut Functions,
    kernel: FunctionId,
    lanes: u32,
    generic: bool,
) -> PrivateLayout {
    let mut layout = PrivateLayout::default();
    let order = callees_first(functions, kernel);
    for &id in order.iter().rev() {
        let function = &mut functions[id];
        let (usages, roots) = find_usages(function);
        let (mut end, mut places) = (layout.starts[id], FxHashMap::default());
        rewrite(function, |b, old, inst| {
            let usage = |variable: Value| usages.get(&variable).copied().unwrap_or(Usage::Mixed);
            if let Op::Alloca { bytes, align } = inst.op {
                let align = u64::from(align.max(WORD).max(match usage(old) {
                    Usage::Words(size) => size,
                    _ => 1,
                }));
                let (offset, bytes) =
                    (end.max(FIRST_OFFSET).next_multiple_of(align), bytes.next_multiple_of(align));
                end = offset + bytes;
                places.insert(old, (offset as u32, bytes as u32));
                if !generic || usage(old) != Usage::Escapes {
                    return Some(b.int(Type::PTR, offset as i64));
                }
                let frames = b.emit(Op::Frames, Type::PTR, &[]);
                let lane = b.emit(Op::Lane, Type::I64, &[]);
                let mut copies = b.offset(frames, (offset * u64::from(lanes)) as i64);
                if align > FRAME_ALIGN.into() {
                    end += align;
                    let last = b.offset(copies, align as i64 - 1);
                    let address = b.reinterpret(last, Type::I64);
                    let excess = b.with(Binary::And, address, align as i64 - 1);
                    let back = b.with(Binary::Mul, excess, -1);
                    copies = b.index(last, back, 1);
                }
                let own = b.with(Binary::Mul, lane, bytes as i64);
                return Some(b.index(copies, own, 1));
            }
            let access = inst.op.access().filter(|access| access.space == Space::Private)?;
            match roots.get(&old).map_or(Usage::Escapes, |&root| usage(root)) {
                Usage::Escapes if generic => Some(b.emit(
                    with_access(&inst.op, Access { space: Space::Generic, ..access }),
                    inst.ty,
                    &inst.args,
                )),
                Usage::Words(_) => {
                    let array = places.get(&roots[&old]).copied();
                    Some(b.emit(
                        with_access(&inst.op, Access { array, ..access }),
                        inst.ty,
                        &inst.args,
                    ))
                }
                _ if lanes == 1 => None,
                _ if inst.op.writes() => {
                    store_words(b, inst.args[0], inst.args[1], access.align);
                    Some(old)
                }
                _ => Some(load_words(b, inst.args[0], inst.ty, access.align)),
            }
        });
        layout.bytes = layout.bytes.max(end);
        for inst in function.insts() {
            if let Op::Call(callee) = function[inst].op {
                layout.starts[callee] = layout.starts[callee].max(end);
            }
        }
    }
    let all_lanes = (layout.bytes * u64::from(lanes)) as i64;
    rewrite(&mut functions[kernel], |b, _, inst| {
        matches!(inst.op, Op::Query(Query::PrivateBytes, _)).then(|| b.i64(all_lanes))
    });
    layout
}

fn with_access(op: &Op, access: Access) -> Op {
    if op.writes() { Op::Store(access) } else { Op::Load(access) }
}

/// How each variable is used, and the variable behind each pointer and access that has a known one.
fn find_usages(function: &Function) -> (FxHashMap<Value, Usage>, FxHashMap<Value, Value>) {
    let mut usages = FxHashMap::<Value, Usage>::default();
    let (mut pointers, mut accesses) = (FxHashMap::default(), FxHashMap::default());
    let mut note = |variable: Value, new: Usage| {
        let usage = usages.entry(variable).or_insert(new);
        if *usage != new && *usage != Usage::Escapes {
            *usage = if new == Usage::Escapes { new } else { Usage::Mixed };
        }
    };
    for block in function.order() {
        for &value in &function[block].insts {
            let inst = &function[value];
            if let Op::Alloca { .. } = inst.op {
                pointers.insert(value, value);
            }
            for (index, arg) in inst.args.iter().enumerate() {
                let Some(&variable) = pointers.get(arg) else { continue };
                match inst.op {
                    Op::PtrAdd { .. } => _ = pointers.insert(value, variable),
                    Op::Load(access) | Op::Store(access)
                        if index == 0 && access.space == Space::Private =>
                    {
                        let size = function[inst.args.get(1).copied().unwrap_or(value)].ty.bytes();
                        note(
                            variable,
                            if access.align >= size && size.is_power_of_two() {
                                Usage::Words(size)
                            } else {
                                Usage::Mixed
                            },
                        );
                        accesses.insert(value, variable);
                    }
                    _ => note(variable, Usage::Escapes),
                }
            }
        }
        for arg in function[block].terminator.operands() {
            if let Some(&variable) = pointers.get(&arg) {
                note(variable, Usage::Escapes);
            }
        }
    }
    (usages, accesses)
}

const WORD_ACCESS: Access = Access::new(Space::Private, WORD);

/// The word that holds the byte at `pointer`, and that byte's first bit in it.
fn word_around(b: &mut Builder, pointer: Value, align: u32) -> (Value, Value) {
    if align >= WORD {
        return (pointer, b.i32(0));
    }
    let offset = b.reinterpret(pointer, Type::I64);
    let word = b.with(Binary::And, offset, -i64::from(WORD));
    let low = b.cast(Cast::Trunc, offset, Type::I32);
    let byte = b.with(Binary::And, low, (WORD - 1).into());
    (b.reinterpret(word, Type::PTR), b.with(Binary::Shl, byte, 3))
}

/// The size of the equal pieces that an access falls into, none of which crosses a word.
fn piece_bytes(ty: Type, align: u32) -> u32 {
    1 << (ty.bytes() | align | WORD).trailing_zeros()
}

fn load_words(b: &mut Builder, pointer: Value, ty: Type, align: u32) -> Value {
    let piece = piece_bytes(ty, align);
    if piece < ty.bytes() {
        let load = |index: u32| {
            let pointer = b.offset(pointer, (index * piece).into());
            load_words(b, pointer, Type::int(piece * 8), piece)
        };
        let pieces: Vec<Value> = (0..ty.bytes() / piece).map(load).collect();
        return b.join_bits(&pieces, ty);
    }
    if piece == WORD {
        return b.load(ty, WORD_ACCESS, pointer);
    }
    let (pointer, shift) = word_around(b, pointer, align);
    let word = b.load(Type::I32, WORD_ACCESS, pointer);
    let shifted = b.binary(Binary::LShr, word, shift);
    b.split_bits(shifted, ty)[0]
}

fn store_words(b: &mut Builder, pointer: Value, value: Value, align: u32) {
    let ty = b.ty(value);
    let piece = piece_bytes(ty, align);
    if piece < ty.bytes() {
        for (index, part) in (0..).zip(b.split_bits(value, Type::int(piece * 8))) {
            let pointer = b.offset(pointer, (index * piece).into());
            store_words(b, pointer, part, piece);
        }
        return;
    }
    if piece == WORD {
        return b.store(WORD_ACCESS, pointer, value);
    }
    let (pointer, shift) = word_around(b, pointer, align);
    let old = b.load(Type::I32, WORD_ACCESS, pointer);
    // Padding and unset bytes would otherwise make the whole word undefined.
    let (old, value) = (b.math(Math::Freeze, &[old]), b.math(Math::Freeze, &[value]));
    let ones = b.i32(ty.truncate(u64::MAX) as i64);
    let field = b.binary(Binary::Shl, ones, shift);
    let others = b.not(field);
    let kept = b.binary(Binary::And, old, others);
    let bits = b.join_bits(&[value], Type::I32);
    let placed = b.binary(Binary::Shl, bits, shift);
    let new = b.binary(Binary::Or, kept, placed);
    b.store(WORD_ACCESS, pointer, new);
}
