//! The relocations of AArch64 objects.

use crate::loader::{Malformed, Relocation, write};
use object::elf;

pub const MACHINE: u16 = elf::EM_AARCH64;

/// A symbol's slot holds its address, and a jump through that.
pub const SLOT_BYTES: usize = 16;

/// `ldr x16, .-8` and `br x16`. The convention leaves that register to linkers.
const JUMP: [u32; 2] = [0x58ff_ffd0, 0xd61f_0200];

/// `adrp` counts in pages of 4 KiB, whatever the system's are.
const IN_PAGE: i64 = 0xfff;
/// The bit that tells `adrp` from `adr`.
const BY_PAGES: u32 = 1 << 31;

pub fn apply(memory: &mut [u8], relocation: Relocation) -> Result<(), Malformed> {
    let Relocation { kind, offset, symbol, addend, slot } = relocation;
    let start = memory.as_ptr().addr();
    let (place, mut target) =
        (start.wrapping_add(offset) as i64, (symbol as i64).wrapping_add(addend));
    let mut through_slot = |part: usize| {
        let [load, jump] = JUMP.map(u32::to_le_bytes);
        write(memory, slot, &[&target.to_le_bytes()[..], &load, &jump].concat())
            .map(|()| (start + slot + part) as i64)
    };
    target = match kind {
        elf::R_AARCH64_ADR_GOT_PAGE | elf::R_AARCH64_LD64_GOT_LO12_NC => through_slot(0)?,
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 if !fits(target.wrapping_sub(place), 28) => {
            through_slot(8)?
        }
        _ => target,
    };
    let distance = target.wrapping_sub(place);
    let low = |scale: u32| Ok((0xfff << 10, ((target & IN_PAGE) as u32) >> scale << 10));
    let (mask, bits) = match kind {
        elf::R_AARCH64_ABS64 => return write(memory, offset, &target.to_le_bytes()),
        elf::R_AARCH64_PREL64 => return write(memory, offset, &distance.to_le_bytes()),
        elf::R_AARCH64_PREL32 => field(distance, 32).map(|bits| (u32::MAX, bits)),
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => {
            field(distance >> 2, 26).map(|bits| (0x03ff_ffff, bits))
        }
        elf::R_AARCH64_ADR_PREL_PG_HI21 | elf::R_AARCH64_ADR_GOT_PAGE => page_of(target, place),
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => low(0),
        elf::R_AARCH64_LDST16_ABS_LO12_NC => low(1),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => low(2),
        elf::R_AARCH64_LDST64_ABS_LO12_NC | elf::R_AARCH64_LD64_GOT_LO12_NC => low(3),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => low(4),
        _ => Err(Malformed::RelocationKind(kind)),
    }?;
    let old = memory.get(offset..).and_then(<[u8]>::first_chunk);
    let old = u32::from_le_bytes(*old.ok_or(Malformed::RelocationOutside)?);
    write(memory, offset, &(old & !mask | bits).to_le_bytes())
}

fn fits(value: i64, bits: u32) -> bool {
    matches!(value >> (bits - 1), 0 | -1)
}

/// The low `bits` of a signed number that has no more.
fn field(value: i64, bits: u32) -> Result<u32, Malformed> {
    fits(value, bits).then_some(value as u32 & u32::MAX >> (32 - bits)).ok_or(Malformed::OutOfReach)
}

/// The mask and the bits that make the `adrp` at `place` give the page of `target`.
fn page_of(target: i64, place: i64) -> Result<(u32, u32), Malformed> {
    let bytes = (target & !IN_PAGE).wrapping_sub(place);
    // After an `adrp` in a page's last two words, a Cortex-A53 may access the wrong address (its
    // erratum 843419). An `adr` gives the same value, if the page is within a mebibyte.
    let (form, number) = match place & IN_PAGE >= 0xff8 && fits(bytes, 21) {
        true => (0, field(bytes, 21)?),
        false => (BY_PAGES, field((target >> 12) - (place >> 12), 21)?),
    };
    Ok((BY_PAGES | 3 << 29 | 0x7ffff << 5, form | (number & 3) << 29 | number >> 2 << 5))
}

#[cfg(test)]
mod tests {
    use super::{apply, page_of};
    use crate::loader::{Malformed, Relocation};
    use object::elf;

    #[test]
    fn a_page_is_reached_either_way_and_by_adr_at_the_end_of_a_page() {
        let x0 = |target, place| page_of(target, place).map(|(_, bits)| 0x1000_0000 | bits);
        // adrp x0, #0x5000; adrp x0, #-0x1000; adr x0, #8; adrp x0, #0x200000
        assert_eq!(x0(0x15abc, 0x10010).unwrap(), 0xb000_0020);
        assert_eq!(x0(0xfabc, 0x10010).unwrap(), 0xf0ff_ffe0);
        assert_eq!(x0(0x11abc, 0x10ff8).unwrap(), 0x1000_0040);
        assert_eq!(x0(0x21_0abc, 0x10ffc).unwrap(), 0x9000_1000);
        assert!(matches!(x0(1 << 32, 0), Err(Malformed::OutOfReach)));
    }

    #[test]
    fn only_a_far_call_goes_through_its_slot() {
        for (distance, words) in [(0x40, 0x10), ((1 << 27) - 4, 0x1ff_ffff), (1 << 27, 6)] {
            let mut memory = [0; 32];
            memory[3] = 0x94;
            let (kind, symbol) = (elf::R_AARCH64_CALL26, memory.as_ptr().addr() + distance);
            let call = |offset| Relocation { kind, offset, symbol, addend: 0, slot: 16 };
            apply(&mut memory, call(0)).unwrap();
            assert_eq!(memory[..4], u32::to_le_bytes(0x9400_0000 | words));
            assert_eq!(memory[16..24] == symbol.to_le_bytes(), words == 6);
            assert!(matches!(apply(&mut memory, call(30)), Err(Malformed::RelocationOutside)));
        }
    }
}
