//! Copies and fills large structs and arrays in pieces as wide as their alignment allows.
//!
//! From 128 bytes on, LLVM's code generator would move one byte at a time.

use crate::llvm::{AttributeOwner, Builder, IntPredicate, Opcode, Type, Value};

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
}

struct Transfer {
    call: Value,
    bytes: u64,
    /// The bytes of a piece.
    width: u64,
}

impl Transfer {
    fn of(call: Value) -> Option<Self> {
        let name = call.callee().filter(|it| it.is_intrinsic())?.name();
        let kind = name.strip_prefix("llvm.")?.split('.').next()?;
        let pointers = match kind {
            "memcpy" | "memmove" => 2,
            "memset" => 1,
            _ => return None,
        };
        let bytes = call.operand(2).as_u64().filter(|_| !call.is_volatile_copy())?;
        let alignment =
            |at| call.attribute_value(AttributeOwner::Parameter(at), "align").unwrap_or(1);
        let width = (0..pointers).map(alignment).fold(WIDEST, u64::min);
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
            let ty =
                if width > 4 { context.int(32).vector(width / 4) } else { context.int(8 * width) };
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
