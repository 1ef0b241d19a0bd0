//! The relocations of x86-64 objects.

use crate::loader::{Malformed, Relocation, write};
use object::elf;

pub const MACHINE: u16 = elf::EM_X86_64;

/// A symbol's slot holds its address, and a jump through that.
pub const SLOT_BYTES: usize = 16;

/// `jmp [rip - 14]`: through the eight bytes before it.
const JUMP: [u8; 6] = [0xff, 0x25, 0xf2, 0xff, 0xff, 0xff];

pub fn apply(memory: &mut [u8], relocation: Relocation) -> Result<(), Malformed> {
    let Relocation { kind, offset, symbol, addend, slot } = relocation;
    let start = memory.as_ptr().addr();
    let absolute = |target: usize| (target as i64).wrapping_add(addend);
    let relative = |target| absolute(target).wrapping_sub(start.wrapping_add(offset) as i64);
    let mut through_slot = |part: usize| {
        write(memory, slot, &[&symbol.to_le_bytes()[..], &JUMP].concat())
            .map(|()| relative(start + slot + part))
    };
    let distance = match kind {
        elf::R_X86_64_64 => return write(memory, offset, &absolute(symbol).to_le_bytes()),
        elf::R_X86_64_PC64 => return write(memory, offset, &relative(symbol).to_le_bytes()),
        elf::R_X86_64_PLT32 if i32::try_from(relative(symbol)).is_err() => through_slot(8)?,
        elf::R_X86_64_PLT32 | elf::R_X86_64_PC32 => relative(symbol),
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
            through_slot(0)?
        }
        _ => return Err(Malformed::RelocationKind(kind)),
    };
    let distance = i32::try_from(distance).map_err(|_| Malformed::OutOfReach)?;
    write(memory, offset, &distance.to_le_bytes())
}
