//! Makes every load and store an aligned one, of an integer type that its memory has.
//!
//! Private memory is arrays of words. So is local memory, unless the device can lay arrays of other
//! types over it. An access to either takes a [`Foreign::Element`] in place of its address.

use crate::foreign::{Foreign, pack, unpack};
use crate::pointers::{deposit, element_index, enclosing_word, extract};
use crate::translate::expand;
use sorrel_ir::{Access, Atomic, Binary, Builder, Function, Op, Space, Type, Value};
use sorrel_protocol::target::VulkanTarget;

pub fn legalise(function: &Function, target: &VulkanTarget) -> Function {
    expand(function, |b, step| {
        let (ty, mut args) = (step.inst.ty, step.operands());
        Some(match step.inst.op {
            Op::Load(access) => Memory::new(access, target).load(b, args[0], ty),
            Op::Store(access) => {
                Memory::new(access, target).store(b, args[0], args[1]);
                b.undef(Type::VOID)
            }
            Op::Atomic(_, access) => {
                let operand = args.get(1).map_or(ty, |&operand| b.ty(operand));
                args[0] = address(b, access, args[0], operand);
                b.emit(step.inst.op.clone(), ty, &args)
            }
            Op::Prefetch { .. } => b.undef(Type::VOID),
            _ => return None,
        })
    })
}

fn address(b: &mut Builder, access: Access, pointer: Value, ty: Type) -> Value {
    if !matches!(access.space, Space::Local | Space::Private) {
        return pointer;
    }
    let index = element_index(b, pointer, ty.bytes() * u32::from(ty.lanes));
    Foreign::Element.emit(b, Type::PTR, &[index])
}

/// An access, and the sizes in bytes that its memory can be accessed in.
struct Memory {
    access: Access,
    narrowest: u32,
    widest: u32,
}

impl Memory {
    fn new(access: Access, target: &VulkanTarget) -> Self {
        let (narrowest, widest) = match access.space {
            Space::Local if target.aliased_local => (1, 8),
            Space::Local | Space::Private => (4, 4),
            _ => (if target.narrow_storage { 1 } else { 4 }, 8),
        };
        Self { access, narrowest, widest }
    }

    /// The type of the pieces in which a value is accessed.
    fn piece(&self, ty: Type) -> Type {
        match ty.is_vector() {
            true => ty,
            false => Type::int(8 * ty.bytes().min(self.access.align).min(self.widest)),
        }
    }

    fn load(&self, b: &mut Builder, pointer: Value, ty: Type) -> Value {
        let piece = self.piece(ty);
        let load = |offset: u32| {
            let (access, pointer) =
                (self.access.at(offset.into()), b.offset(pointer, offset.into()));
            if piece.bytes() >= self.narrowest {
                let pointer = address(b, access, pointer, piece);
                return b.load(piece, access, pointer);
            }
            let (access, pointer, shift) = word_around(b, access, pointer);
            let word = b.load(Type::I32, access, pointer);
            extract(b, word, shift, piece)
        };
        let pieces: Vec<Value> =
            (0..ty.bytes()).step_by(piece.bytes() as usize).map(load).collect();
        match pieces[..] {
            [whole] => b.reinterpret(whole, ty),
            [low, high] if piece == Type::I32 => pack(b, low, high, ty),
            _ => b.join_bits(&pieces, ty),
        }
    }

    fn store(&self, b: &mut Builder, pointer: Value, value: Value) {
        let (ty, piece) = (b.ty(value), self.piece(b.ty(value)));
        let pieces = match (ty.bits(), piece.bits()) {
            (whole, part) if whole == part => vec![b.reinterpret(value, piece)],
            (64, 32) => unpack(b, value).into(),
            _ => b.split_bits(value, piece),
        };
        for (offset, value) in (0u32..).step_by(piece.bytes() as usize).zip(pieces) {
            let (access, pointer) =
                (self.access.at(offset.into()), b.offset(pointer, offset.into()));
            if piece.bytes() >= self.narrowest {
                let pointer = address(b, access, pointer, piece);
                b.store(access, pointer, value);
            } else {
                store_within_word(b, access, pointer, value);
            }
        }
    }
}

fn word_around(b: &mut Builder, access: Access, pointer: Value) -> (Access, Value, Value) {
    let (word, shift) = enclosing_word(b, pointer, access.align);
    // An element's index is rounded down as it is.
    let is_indexed = matches!(access.space, Space::Local | Space::Private);
    let word = if is_indexed { address(b, access, pointer, Type::I32) } else { word };
    (Access { align: 4, ..access }, word, shift)
}

fn store_within_word(b: &mut Builder, access: Access, pointer: Value, value: Value) {
    let (access, pointer, shift) = word_around(b, access, pointer);
    let (bits, others) = deposit(b, value, shift);
    if access.space == Space::Private {
        let old = b.load(Type::I32, access, pointer);
        let kept = b.binary(Binary::And, old, others);
        let new = b.binary(Binary::Or, kept, bits);
        return b.store(access, pointer, new);
    }
    // Other work-items may be storing to the rest of the word. No bit of the new value is ever
    // cleared, so a flag that many of them set does not flicker.
    let kept = b.binary(Binary::Or, others, bits);
    b.emit(Op::Atomic(Atomic::And, access), Type::I32, &[pointer, kept]);
    b.emit(Op::Atomic(Atomic::Or, access), Type::I32, &[pointer, bits]);
}
