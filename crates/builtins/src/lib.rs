//! The OpenCL C built-in library, as `spir64` bitcode.
//!
//! The source is under `cl/`. It is cut into small modules, so that a program pays only for the
//! functions that it calls. Every function is `linkonce_odr`, under the name that Clang gives it.
//! A module may call functions of other modules, and the primitives of `cl/primitives.h`.

#![forbid(unsafe_code)]

/// Every module, one after another.
static BITCODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/bitcode"));
/// Every function's name, one after another.
static NAMES: &str = include_str!(concat!(env!("OUT_DIR"), "/names"));
/// An [`Entry`] for each function, sorted by name.
static INDEX: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/index"));

/// Little-endian offsets: the start and end of a name, then those of its module.
type Entry = [[u8; 4]; 4];

/// One module of the library.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Module {
    start: usize,
    end: usize,
}

impl Module {
    pub fn bitcode(self) -> &'static [u8] {
        &BITCODE[self.start..self.end]
    }
}

/// The module that defines the function with this mangled name.
pub fn find(name: &[u8]) -> Option<Module> {
    let index = entries().binary_search_by(|entry| name_of(entry).as_bytes().cmp(name)).ok()?;
    let [_, _, start, end] = offsets(&entries()[index]);
    Some(Module { start, end })
}

/// The mangled name of every function, in sorted order.
pub fn names() -> impl Iterator<Item = &'static str> {
    entries().iter().map(name_of)
}

fn entries() -> &'static [Entry] {
    INDEX.as_chunks().0.as_chunks().0
}

fn offsets(entry: &Entry) -> [usize; 4] {
    entry.map(|field| u32::from_le_bytes(field) as usize)
}

fn name_of(entry: &Entry) -> &'static str {
    let [start, end, ..] = offsets(entry);
    &NAMES[start..end]
}
