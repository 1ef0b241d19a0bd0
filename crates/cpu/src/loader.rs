//! Maps a relocatable ELF object and links it, with no file and no system linker.
//!
//! One mapping holds three runs of pages: code, constants and variables. After the code comes a
//! slot for each symbol that is reached indirectly: its address, and a jump through that.

mod debugger;
mod imports;
mod profiler;

use crate::arch::relocation::{self, MACHINE, SLOT_BYTES};
use object::read::elf::{FileHeader, Rela, SectionHeader, SectionTable, Sym, SymbolTable};
use object::{LittleEndian as Le, SymbolIndex, elf};
use sorrel_runtime::{Result, error};
use sorrel_sys::memory::{Mapping, page_size};
use std::collections::HashMap;

type Header = elf::FileHeader64<Le>;
type Checked<T> = std::result::Result<T, Malformed>;

/// What is wrong with an object.
#[derive(Debug, thiserror::Error)]
pub enum Malformed {
    #[error(transparent)]
    Elf(#[from] object::Error),
    #[error("it is not an object for this processor")]
    Foreign,
    #[error("a section has {0} bytes")]
    HugeSection(u64),
    #[error("it has a relocation of type {0}")]
    RelocationKind(u32),
    #[error("a relocation lies outside it")]
    RelocationOutside,
    #[error("a symbol is too far from its use")]
    OutOfReach,
    #[error("'{0}' is not defined")]
    Undefined(String),
}

/// One place to patch. The offsets count from the start of the object's memory.
pub struct Relocation {
    pub kind: u32,
    pub offset: usize,
    /// The symbol's address.
    pub symbol: usize,
    pub addend: i64,
    /// The offset of the symbol's slot.
    pub slot: usize,
}

/// An object in memory, ready to run.
pub struct LoadedObject {
    symbols: HashMap<Box<[u8]>, usize>,
    _announcement: debugger::Announcement,
    _mapping: Option<Mapping>,
}

impl LoadedObject {
    /// The object's undefined symbols may be those of `base`, which must then outlive the result.
    pub fn load(object: &[u8], base: Option<&Self>) -> Result<Self> {
        let malformed = |why| error!(InvalidBinary, "the program's code cannot be loaded: {why}");
        let mut linker = Linker::lay_out(object, base).map_err(malformed)?;
        let size = linker.size;
        let mut mapping =
            Mapping::sparse(size + linker.alignment - page_size()).map_err(|why| {
                error!(OutOfHostMemory, "the system refused {size} bytes for a program: {why}")
            })?;
        linker.start = mapping.start().next_multiple_of(linker.alignment);
        // SAFETY: these bytes lie in the new mapping, and the slice ends before it is protected.
        let memory = unsafe { std::slice::from_raw_parts_mut(linker.start as *mut u8, size) };
        linker.link(memory).map_err(malformed)?;
        crate::arch::publish_code(&memory[..linker.ends[0]]);
        let skipped = linker.start - mapping.start();
        let [code_end, constants_end] = linker.ends.map(|end| skipped + end);
        (mapping.make_executable(skipped..code_end))
            .and_then(|()| mapping.make_read_only(code_end..constants_end))
            .map_err(|why| error!(OutOfResources, "the system refused executable memory: {why}"))?;

        let (mut symbols, mut functions) = (HashMap::new(), Vec::new());
        for (index, symbol) in
            linker.symbols.enumerate().filter(|(_, symbol)| symbol.is_definition(Le))
        {
            let (name, address) = (linker.name(symbol), linker.address(index).map_err(malformed)?);
            symbols.insert(name.into(), address);
            if symbol.st_type() == elf::STT_FUNC {
                functions.push((address, symbol.st_size(Le), name));
            }
        }
        // A profiler's map cannot say that an address has passed to other code.
        let mapping = if profiler::record(&functions) {
            std::mem::forget(mapping);
            None
        } else {
            Some(mapping)
        };
        let addresses =
            linker.offsets.iter().map(|offset| offset.map(|offset| linker.start + offset));
        let announcement = debugger::Announcement::new(object, addresses);
        Ok(Self { symbols, _announcement: announcement, _mapping: mapping })
    }

    pub fn symbol(&self, name: &[u8]) -> Option<usize> {
        self.symbols.get(name).copied()
    }
}

struct Linker<'a> {
    object: &'a [u8],
    base: Option<&'a LoadedObject>,
    sections: SectionTable<'a, Header>,
    symbols: SymbolTable<'a, Header>,
    /// Where each section goes, if it is loaded. Offsets count from `start`.
    offsets: Vec<Option<usize>>,
    slots: usize,
    /// The ends of the code's pages, and of the constants'.
    ends: [usize; 2],
    size: usize,
    alignment: usize,
    start: usize,
}

impl<'a> Linker<'a> {
    fn lay_out(object: &'a [u8], base: Option<&'a LoadedObject>) -> Checked<Self> {
        let header = Header::parse(object)?;
        if header.e_machine(Le) != MACHINE || header.e_type(Le) != elf::ET_REL {
            return Err(Malformed::Foreign);
        }
        let sections = header.sections(Le, object)?;
        let symbols = sections.symbols(Le, object, elf::SHT_SYMTAB)?;
        let mut offsets = vec![None; sections.len()];
        let (mut size, mut alignment) = (0usize, page_size());
        let mut place = |kind: u32, size: &mut usize| -> Checked<()> {
            for (index, section) in sections.enumerate() {
                let flags = section.sh_flags(Le) as u32;
                if flags & (elf::SHF_ALLOC | elf::SHF_EXECINSTR | elf::SHF_WRITE)
                    == elf::SHF_ALLOC | kind
                {
                    let (bytes, align) = (section.sh_size(Le), section.sh_addralign(Le));
                    if bytes.max(align) > 1 << 44 {
                        return Err(Malformed::HugeSection(bytes));
                    }
                    let align = (align as usize).next_power_of_two();
                    let offset = size.next_multiple_of(align);
                    offsets[index.0] = Some(offset);
                    (*size, alignment) = (offset + bytes as usize, alignment.max(align));
                }
            }
            Ok(())
        };
        place(elf::SHF_EXECINSTR, &mut size)?;
        let slots = size.next_multiple_of(SLOT_BYTES);
        let code_end = (slots + symbols.len() * SLOT_BYTES).next_multiple_of(page_size());
        size = code_end;
        place(0, &mut size)?;
        let constants_end = size.next_multiple_of(page_size());
        size = constants_end;
        place(elf::SHF_WRITE, &mut size)?;
        // A vector load that is only partly in use may reach past the last object.
        let (ends, size) = ([code_end, constants_end], size + 256);
        Ok(Self {
            object,
            base,
            sections,
            symbols,
            offsets,
            slots,
            ends,
            size,
            alignment,
            start: 0,
        })
    }

    fn link(&self, memory: &mut [u8]) -> Checked<()> {
        for (section, offset) in self.sections.iter().zip(&self.offsets) {
            if let Some(offset) = *offset {
                write(memory, offset, section.data(Le, self.object)?)?;
            }
        }
        for section in self.sections.iter() {
            let Some((relocations, _)) = section.rela(Le, self.object)? else { continue };
            if let Some(&Some(offset)) = self.offsets.get(section.sh_info(Le) as usize) {
                relocations.iter().try_for_each(|entry| self.relocate(memory, offset, entry))?;
            }
        }
        Ok(())
    }

    fn relocate(&self, memory: &mut [u8], section: usize, entry: &elf::Rela64<Le>) -> Checked<()> {
        let index = SymbolIndex(entry.r_sym(Le, false) as usize);
        let relocation = Relocation {
            kind: entry.r_type(Le, false),
            offset: section.saturating_add(entry.r_offset(Le) as usize),
            symbol: self.address(index)?,
            addend: entry.r_addend(Le),
            slot: self.slots + index.0 * SLOT_BYTES,
        };
        relocation::apply(memory, relocation)
    }

    fn name(&self, symbol: &elf::Sym64<Le>) -> &'a [u8] {
        self.symbols.symbol_name(Le, symbol).unwrap_or_default()
    }

    fn address(&self, index: SymbolIndex) -> Checked<usize> {
        let symbol = self.symbols.symbol(index)?;
        if let Some(section) = self.symbols.symbol_section(Le, symbol, index)? {
            let offset = self.offsets.get(section.0).copied().flatten().unwrap_or(0);
            return Ok((self.start + offset).wrapping_add(symbol.st_value(Le) as usize));
        }
        let name = self.name(symbol);
        let found = self.base.and_then(|base| base.symbol(name)).or_else(|| imports::find(name));
        found.ok_or_else(|| Malformed::Undefined(name.escape_ascii().to_string()))
    }
}

pub fn write(memory: &mut [u8], offset: usize, bytes: &[u8]) -> Checked<()> {
    let place = memory.get_mut(offset..).and_then(|rest| rest.get_mut(..bytes.len()));
    place.ok_or(Malformed::RelocationOutside)?.copy_from_slice(bytes);
    Ok(())
}
