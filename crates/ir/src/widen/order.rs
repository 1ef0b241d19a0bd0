//! Moves fields into memory order and out of it, and remembers which vectors stand for which.
//!
//! Each way is built as if it were needed. A later step that asks for the way back gets the vectors
//! that it started from, and what lies between is dead code.

use super::Widener;
use super::transpose::{block_length, deinterleave, interleave, resize};
use crate::{Cast, Math, Op, Type, Value};

/// Narrow fields travel best packed into words of this type.
pub fn packed_word(element: Type, count: u32) -> Option<Type> {
    let bytes = element.bytes() * count;
    let word = if matches!(bytes, 2 | 8) { bytes } else { 4 };
    (count > 1 && element.bytes() < 4 && bytes.is_multiple_of(word)).then(|| Type::int(word * 8))
}

/// The same for fields that may be kept in memory order as whole bytes.
fn bundled_word(element: Type, count: u32) -> Option<Type> {
    packed_word(element, count)
        .filter(|_| matches!(element.bits(), 8 | 16) && count.is_power_of_two())
}

impl Widener<'_, '_> {
    pub(super) fn block_length(&self, element: Type, count: u32) -> u32 {
        block_length(self.context.target, element, self.tile.lanes, count)
    }

    /// Takes the same elements in memory order twice: as pieces, and as whole vectors.
    pub(super) fn fields(&mut self, pieces: &[Value], vectors: Vec<Value>) -> Vec<Value> {
        let fields = deinterleave(self.b, pieces, self.tile.lanes);
        self.transposed.insert(fields.clone(), vectors);
        fields
    }

    /// Fields that came from memory order need no shuffle to go back to it.
    pub(super) fn memory_order(&mut self, fields: &[Value]) -> Vec<Value> {
        self.transposed.get(fields).cloned().unwrap_or_else(|| {
            let (element, count) = (self.b.ty(fields[0]).element(), fields.len() as u32);
            if let Some(word) = bundled_word(element, count) {
                let words = self.pack(fields, word);
                let vectors = self.memory_order(&words);
                return self.recut(vectors, element);
            }
            let block = self.block_length(element, count);
            let pieces = interleave(self.b, fields, block);
            resize(self.b, pieces, self.tile.lanes)
        })
    }

    /// The reverse of [`Self::memory_order`].
    pub(super) fn field_order(&mut self, vectors: Vec<Value>) -> Vec<Value> {
        let (element, count) = (self.b.ty(vectors[0]).element(), vectors.len() as u32);
        if let Some(word) = bundled_word(element, count) {
            let vectors = self.recut(vectors, word);
            let words = self.field_order(vectors);
            return self.unpack(&words, element);
        }
        let block = self.block_length(element, count);
        let pieces = resize(self.b, vectors.clone(), block);
        self.fields(&pieces, vectors)
    }

    /// Splits each lane's words into its narrow fields.
    pub(super) fn unpack(&mut self, words: &[Value], element: Type) -> Vec<Value> {
        let fields: Vec<Value> =
            words.iter().flat_map(|&word| self.b.split_bits(word, element)).collect();
        self.packed.insert(fields.clone(), words.to_vec());
        fields
    }

    /// The reverse of [`Self::unpack`].
    pub(super) fn pack(&mut self, fields: &[Value], word: Type) -> Vec<Value> {
        let each = word.bytes() / self.b.ty(fields[0]).bytes();
        self.packed.get(fields).cloned().unwrap_or_else(|| {
            // One field that is poison would spoil its whole word.
            let frozen: Vec<_> =
                fields.iter().map(|&it| self.b.math(Math::Freeze, &[it])).collect();
            frozen.chunks(each as usize).map(|fields| self.b.join_bits(fields, word)).collect()
        })
    }

    /// The same bytes in the same order, as vectors of another element.
    fn recut(&mut self, vectors: Vec<Value>, element: Type) -> Vec<Value> {
        let (lanes, old) = (self.tile.lanes, self.b.ty(vectors[0]).bits());
        let bits = lanes * old.max(element.bits());
        let wide = resize(self.b, vectors, bits / old).into_iter();
        let ty = element.times(bits / element.bits());
        let cast = wide.map(|vector| self.b.emit(Op::Cast(Cast::Bits), ty, &[vector])).collect();
        resize(self.b, cast, lanes)
    }
}
