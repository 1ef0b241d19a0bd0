//! Joins neighbouring loads, or stores, into one of up to 16 bytes.
//!
//! The IR has only scalars, so a `float4` arrives as four loads and a `uchar4` as four more. A GPU
//! moves them much faster at once. Accesses are joined only if they lie in one aligned stretch of
//! memory and in one block, with nothing between them that could tell.

use crate::foreign::{Foreign, pack, unpack};
use crate::pointers::{deposit, extract, split_offset};
use crate::translate::{Step, expand};
use rustc_hash::FxHashMap;
use sorrel_ir::{Access, Binary, Block, Builder, Function, Op, Space, Type, Value};
use sorrel_protocol::target::VulkanTarget;

/// Accesses of one kind at constant distances from one pointer.
struct Run {
    base: Value,
    space: Space,
    stores: bool,
    members: Vec<Member>,
}

#[derive(Clone, Copy)]
struct Member {
    value: Value,
    offset: i64,
    bytes: u32,
    align: u32,
}

/// One access that replaces several.
struct Chunk {
    bytes: u32,
    /// The members that have not been met yet.
    left: usize,
    /// What has been loaded, or is yet to be stored.
    words: Vec<Value>,
}

/// Each access that is joined: the index of its chunk, and its offset there.
type Roles = FxHashMap<Value, (usize, u32)>;

/// Past this many open runs the oldest is closed, which keeps the search linear.
const MAX_RUNS: usize = 32;
const MAX_MEMBERS: usize = 256;

pub fn combine_accesses(function: &Function, target: &VulkanTarget) -> Function {
    let (mut chunks, mut roles) = (Vec::new(), Roles::default());
    for block in function.order() {
        for run in runs(function, block) {
            let widest = if run.space == Space::Local && !target.aliased_local { 4 } else { 16 };
            cut(run, widest, &mut chunks, &mut roles);
        }
    }
    expand(function, |b, step| {
        let &(index, offset) = roles.get(&step.value)?;
        Some(join(b, step, &mut chunks[index], offset))
    })
}

fn runs(function: &Function, block: Block) -> Vec<Run> {
    let (mut open, mut closed) = (Vec::<Run>::new(), Vec::new());
    for &value in &function[block].insts {
        let inst = &function[value];
        let (access, ty, stores) = match inst.op {
            Op::Load(access) if !access.volatile => (access, inst.ty, false),
            Op::Store(access) if !access.volatile => (access, function[inst.args[1]].ty, true),
            Op::Set(_) => continue,
            ref other => {
                if other.has_effect() {
                    closed.append(&mut open);
                }
                continue;
            }
        };
        if access.space == Space::Private {
            continue;
        }
        let (base, offset) = split_offset(function, inst.args[0]);
        let member = Member { value, offset, bytes: ty.bytes(), align: access.align };
        let is_own = |run: &Run| (run.base, run.space, run.stores) == (base, access.space, stores);
        let overlaps = |other: &Member| {
            offset.abs_diff(other.offset)
                < u64::from(if offset < other.offset { member.bytes } else { other.bytes })
        };
        closed.extend(open.extract_if(.., |run| match is_own(run) {
            true => run.members.len() == MAX_MEMBERS || run.members.iter().any(overlaps),
            false => run.space == access.space && (run.stores || stores),
        }));
        match open.iter_mut().find(|run| is_own(run)) {
            Some(run) => run.members.push(member),
            None => open.push(Run { base, space: access.space, stores, members: vec![member] }),
        }
        if open.len() > MAX_RUNS {
            closed.push(open.remove(0));
        }
    }
    closed.append(&mut open);
    closed
}

/// A load may take in bytes that nobody asked for: they are in the same aligned stretch, so they exist.
fn cut(mut run: Run, widest: u32, chunks: &mut Vec<Chunk>, roles: &mut Roles) {
    run.members.sort_by_key(|member| member.offset);
    let mut rest = &run.members[..];
    while let Some(first) = rest.first() {
        let place = |member: &Member| member.offset.abs_diff(first.offset);
        let sizes = [16, 8, 4].into_iter().filter(|&bytes| bytes <= widest.min(first.align));
        let chosen = sizes.map(|bytes| {
            let fits = |member: &&Member| {
                place(member) < bytes.into()
                    && member.bytes <= bytes
                    && place(member).is_multiple_of(member.bytes.into())
            };
            (bytes, &rest[..rest.iter().take_while(fits).count()])
        });
        let mut chosen = chosen.filter(|&(bytes, members)| {
            let covered: u32 = members.iter().map(|member| member.bytes).sum();
            members.len() > 1 && if run.stores { covered == bytes } else { 2 * covered > bytes }
        });
        let Some((bytes, members)) = chosen.next() else {
            rest = &rest[1..];
            continue;
        };
        roles.extend(members.iter().map(|it| (it.value, (chunks.len(), place(it) as u32))));
        chunks.push(Chunk { bytes, left: members.len(), words: Vec::new() });
        rest = &rest[members.len()..];
    }
}

/// The first member of a chunk loads for all, and the last one stores for all.
fn join(b: &mut Builder, step: &Step, chunk: &mut Chunk, offset: u32) -> Value {
    let access = step.inst.op.access().expect("only accesses are members");
    let access = Access { align: chunk.bytes, ..access };
    let (count, index, shift) =
        (chunk.bytes / 4, offset as usize / 4, b.i32((offset % 4 * 8).into()));
    let (base, own) = split_offset(b.function, step.args[0][0]);
    let start = b.offset(base, own.wrapping_sub(offset.into()));
    chunk.left -= 1;
    let Some(stored) = step.args.get(1).map(|values| values[0]) else {
        if chunk.words.is_empty() {
            let whole = b.load(Type::I32.times(count), access, start);
            chunk.words = (0..count).map(|lane| b.lane(whole, lane)).collect();
        }
        return match step.inst.ty.bits() {
            64 => pack(b, chunk.words[index], chunk.words[index + 1], step.inst.ty),
            _ => extract(b, chunk.words[index], shift, step.inst.ty),
        };
    };
    chunk.words.resize(count as usize, b.i32(0));
    if b.ty(stored).bits() == 64 {
        chunk.words[index..index + 2].copy_from_slice(&unpack(b, stored));
    } else {
        let (bits, _) = deposit(b, stored, shift);
        chunk.words[index] = b.binary(Binary::Or, chunk.words[index], bits);
    }
    if chunk.left == 0 {
        let whole = match chunk.words[..] {
            [word] => word,
            _ => Foreign::Vector.emit(b, Type::I32.times(count), &chunk.words),
        };
        b.store(access, start, whole);
    }
    b.undef(Type::VOID)
}
