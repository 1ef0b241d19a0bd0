//! Memory in which each byte knows whether it is defined.
//!
//! Allocations lie 2^40 bytes apart, so that no index that wraps in 32 bits leads from one into
//! another. Each is aligned as it asks, and no better.

use crate::Cause;
use crate::element::{Element, GARBAGE};
use sorrel_ir::Type;
use std::ops::Range;

const SPACING_BITS: u32 = 40;

#[derive(Clone, Copy)]
struct Byte {
    bits: u8,
    undefined: u8,
    poison: bool,
}

const UNWRITTEN: Byte = Byte { bits: GARBAGE, undefined: u8::MAX, poison: false };

struct Allocation {
    start: u64,
    bytes: Vec<Byte>,
}

#[derive(Default)]
pub struct Memory {
    allocations: Vec<Allocation>,
}

impl Memory {
    /// The lowest address of an allocation. What lies below is an offset into a frame.
    pub const FIRST_ADDRESS: u64 = 1 << SPACING_BITS;

    pub fn allocate(&mut self, bytes: u64, align: u32) -> u64 {
        let slot = (self.allocations.len() as u64 + 1) << SPACING_BITS;
        let start = slot + (1 << (SPACING_BITS - 1)) + u64::from(align);
        self.allocations.push(Allocation { start, bytes: vec![UNWRITTEN; bytes as usize] });
        start
    }

    pub fn allocate_with(&mut self, contents: &[u8], align: u32) -> u64 {
        let start = self.allocate(0, align);
        let bytes = contents.iter().map(|&bits| Byte { bits, undefined: 0, poison: false });
        self.allocations[Self::index(start)].bytes = bytes.collect();
        start
    }

    pub fn free(&mut self, start: u64) {
        self.allocations[Self::index(start)].bytes = Vec::new();
    }

    /// The bytes of an allocation, or the offset of the first that is not defined.
    pub fn contents(&self, start: u64) -> Result<Vec<u8>, usize> {
        let bytes = self.allocations[Self::index(start)].bytes.iter().enumerate();
        bytes
            .map(
                |(at, byte)| {
                    if byte.undefined == 0 && !byte.poison { Ok(byte.bits) } else { Err(at) }
                },
            )
            .collect()
    }

    fn index(address: u64) -> usize {
        ((address >> SPACING_BITS) as usize).wrapping_sub(1)
    }

    /// The allocation and the range of an access, whose last `spare` bytes may lie past the end.
    fn locate(&self, address: u64, bytes: u32, spare: u32) -> Result<(usize, Range<usize>), Cause> {
        let index = Self::index(address);
        let range = self.allocations.get(index).and_then(|allocation| {
            let start = address.checked_sub(allocation.start)? as usize;
            let end = start + bytes as usize;
            (end - spare as usize <= allocation.bytes.len()).then_some(start..end)
        });
        Ok((index, range.ok_or(Cause::OutOfBounds { address, bytes })?))
    }

    /// Loads one lane. With `whole_word`, an aligned word need only start in its allocation, as it
    /// cannot cross into another page.
    pub fn load(&self, address: u64, ty: Type, whole_word: bool) -> Result<Element, Cause> {
        let spare = if whole_word && ty.bytes() == 4 && address.is_multiple_of(4) { 3 } else { 0 };
        let (index, range) = self.locate(address, ty.bytes(), spare)?;
        let mut element = Element::default();
        for at in range.rev() {
            let byte = self.allocations[index].bytes.get(at).unwrap_or(&UNWRITTEN);
            element.bits = element.bits << 8 | u128::from(byte.bits);
            element.undefined = element.undefined << 8 | u128::from(byte.undefined);
            element.poison |= byte.poison;
        }
        Ok(element.moved(ty, |bits| bits))
    }

    pub fn store(&mut self, address: u64, ty: Type, element: Element) -> Result<(), Cause> {
        let (index, range) = self.locate(address, ty.bytes(), 0)?;
        for (at, byte) in self.allocations[index].bytes[range].iter_mut().enumerate() {
            let (bits, undefined) = (element.bits >> (8 * at), element.undefined >> (8 * at));
            *byte = Byte { bits: bits as u8, undefined: undefined as u8, poison: element.poison };
        }
        Ok(())
    }
}
