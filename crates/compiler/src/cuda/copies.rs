//! Copies and fills large structs and arrays in pieces as wide as their alignment allows.
//!
//! From 128 bytes on, LLVM's code generator would move one byte at a time. It also gets two
//! things of that size wrong, and so is given neither. It drops a `memmove` between generic and other
//! memory, and it delays a load whose value is only stored until that store.

use crate::llvm::{AttributeOwner, Builder, IntPredicate, Opcode, Type, Value, space};

const LEAST_BYTES: u64 = 128;
const WIDEST: u64 = 16;
/// A copy of more pieces becomes a loop. Judgement: its loads then hold half of a thread's registers at most.
const MAX_STRAIGHT: u64 = 32;
/// The pieces of one round of that loop, whose loads are in flight together.
const ROUND: u64 = 8;

/// Lets private arrays and structs take the widest accesses.
pub fn align_variables(function: Value) {
    let layout = function.module().layout();
    for variable in function.entry().instructions().filter(|it| it.is(Opcode::LLVMAlloca)) {
        if layout.size(variable.allocated_type()) >= 2 * WIDEST {
            variable.set_alignment(variable.alignment().max(WIDEST as u32));
        }
    }
}

pub fn expand(function: Value) {
    function
        .instructions()
        .filter_map(Transfer::of)
        .collect::<Vec<_>>()
        .iter()
        .for_each(Transfer::expand);
    let is_long = |it: &Value| it.operand(2).as_u64().is_none_or(|bytes| bytes >= LEAST_BYTES);
    let moves = function.instructions().filter(|&it| kind(it).as_deref() == Some("memmove"));
    moves.filter(is_long).collect::<Vec<_>>().into_iter().for_each(move_piece_by_piece);
    let layout = function.module().layout();
    let is_large =
        |it: &Value| it.is(Opcode::LLVMLoad) && layout.store_size(it.ty()) >= LEAST_BYTES;
    for load in function.instructions().filter(is_large).collect::<Vec<_>>() {
        load.replace(load_in_parts(&Builder::before(load), load, load.ty(), 0));
    }
}

/// The part of type `ty` that lies `offset` bytes into what `load` reads.
fn load_in_parts(builder: &Builder, load: Value, ty: Type, offset: u64) -> Value {
    let layout = builder.module().layout();
    let part = |ty, within| load_in_parts(builder, load, ty, offset + within);
    if layout.store_size(ty) < LEAST_BYTES {
        let address = builder.offset(load.operand(0), builder.context().i64(offset));
        let alignment = 1 << (offset | u64::from(load.alignment())).trailing_zeros();
        let small = builder.load(ty, address, alignment);
        if let Some(mark) = load.metadata("invariant.load") {
            small.set_metadata("invariant.load", mark);
        }
        if load.is_volatile() {
            small.set_volatile();
        }
        small
    } else if ty.is_struct() || ty.is_array() {
        let members = match ty.is_struct() {
            true => ty.fields(),
            false => vec![ty.element(); ty.array_length() as usize],
        };
        (0..).zip(members).fold(ty.poison(), |whole, (index, member)| {
            builder.insert_value(whole, part(member, layout.member_offset(ty, index)), index)
        })
    } else {
        let bytes = layout.store_size(ty);
        let width = 1 << (bytes | 8).trailing_zeros();
        let (word, count) = (builder.context().int(8 * width as u32), (bytes / width) as u32);
        let words = (0..count).fold(word.vector(count).poison(), |words, index| {
            let place = builder.context().i32(index);
            builder.insert_element(words, part(word, u64::from(index) * width), place)
        });
        builder.bitcast(words, ty)
    }
}

/// For a call of `llvm.memcpy.p0.p1.i64`, that is `memcpy`.
fn kind(call: Value) -> Option<String> {
    let name = call.callee().filter(|it| it.is_intrinsic())?.name();
    Some(name.split('.').nth(1)?.to_owned())
}

/// The widest piece that the alignment of the call's first `pointers` operands allows.
fn widest(call: Value, pointers: u32) -> u64 {
    let alignment = |at| call.attribute_value(AttributeOwner::Parameter(at), "align").unwrap_or(1);
    (0..pointers).map(alignment).fold(WIDEST, u64::min)
}

fn piece(builder: &Builder, width: u32) -> Type {
    let context = builder.context();
    if width > 4 { context.int(32).vector(width / 4) } else { context.int(8 * width) }
}

/// Starts at the end at which no piece is overwritten before it is read.
fn move_piece_by_piece(call: Value) {
    let (context, to, from) = (call.context(), call.operand(0), call.operand(1));
    let known = call.operand(2).as_u64();
    let width = known.map_or(1, |bytes| 1 << (bytes | widest(call, 2)).trailing_zeros());
    let (head, rest) = (call.block(), call.split_block());
    let round = call.function().append_block();
    head.terminator().erase();
    let builder = Builder::at_end(head);
    let bytes = builder.resize(call.operand(2), context.int(64), false);
    let generic = |pointer| builder.coerce(pointer, context.pointer(space::PRIVATE));
    let ascends = builder.compare(IntPredicate::LLVMIntULT, generic(to), generic(from));
    let is_any = |left| builder.compare(IntPredicate::LLVMIntNE, left, context.i64(0));
    builder.branch(is_any(bytes), round, rest);

    builder.move_to_end(round);
    let left = builder.phi(context.int(64));
    let next = builder.sub(left, context.i64(width));
    let offset = builder.select(ascends, builder.sub(bytes, left), next);
    let width = width as u32;
    let load = builder.load(piece(&builder, width), builder.offset(from, offset), width);
    let store = builder.store(load, builder.offset(to, offset), width);
    if call.is_volatile_copy() {
        [load, store].into_iter().for_each(Value::set_volatile);
    }
    left.add_incoming(bytes, head);
    left.add_incoming(next, round);
    builder.branch(is_any(next), round, rest);
    call.erase();
}

struct Transfer {
    call: Value,
    bytes: u64,
    /// The bytes of a piece.
    width: u64,
}

impl Transfer {
    fn of(call: Value) -> Option<Self> {
        let kind = kind(call)?;
        let pointers = match kind.as_str() {
            "memcpy" | "memmove" => 2,
            "memset" => 1,
            _ => return None,
        };
        let bytes = call.operand(2).as_u64().filter(|_| !call.is_volatile_copy())?;
        let width = widest(call, pointers);
        // Ranges that overlap must be loaded whole before any part is stored.
        let fits = kind != "memmove" || bytes / width <= MAX_STRAIGHT;
        (bytes >= LEAST_BYTES && width > 1 && fits).then_some(Self { call, bytes, width })
    }

    fn expand(&self) {
        let (context, step) = (self.call.context(), ROUND * self.width);
        let is_long = self.bytes / self.width > MAX_STRAIGHT;
        let in_loop = if is_long { self.bytes / step * step } else { 0 };
        if is_long {
            let (head, rest) = (self.call.block(), self.call.split_block());
            let round = self.call.function().append_block();
            head.terminator().erase();
            Builder::at_end(head).jump(round);
            let builder = Builder::at_end(round);
            let start = builder.phi(context.int(64));
            self.transfer(&builder, start, step);
            let next = builder.add(start, context.i64(step));
            start.add_incoming(context.i64(0), head);
            start.add_incoming(next, round);
            let goes_on = builder.compare(IntPredicate::LLVMIntNE, next, context.i64(in_loop));
            builder.branch(goes_on, round, rest);
        }
        self.transfer(&Builder::before(self.call), context.i64(in_loop), self.bytes - in_loop);
        self.call.erase();
    }

    fn transfer(&self, builder: &Builder, start: Value, bytes: u64) {
        let (context, source) = (builder.context(), self.call.operand(1));
        let (mut pieces, mut done) = (Vec::new(), 0);
        while done < bytes {
            let width = self.width.min(1 << (bytes - done).ilog2()) as u32;
            let ty = piece(builder, width);
            let at = |base| builder.offset(builder.offset(base, start), context.i64(done));
            let value = match source.ty().is_pointer() {
                true => builder.load(ty, at(source), width),
                false => repeated(builder, source, ty),
            };
            pieces.push((value, at(self.call.operand(0)), width));
            done += u64::from(width);
        }
        pieces.into_iter().for_each(|(value, to, width)| _ = builder.store(value, to, width));
    }
}

fn repeated(builder: &Builder, byte: Value, ty: Type) -> Value {
    let word = builder.context().int(32);
    let bytes = builder.mul(builder.resize(byte, word, false), word.constant(0x0101_0101));
    if ty.is_vector() { builder.splat(bytes, ty.lanes()) } else { builder.resize(bytes, ty, false) }
}
