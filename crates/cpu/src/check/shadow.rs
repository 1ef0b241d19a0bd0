//! What the race detector remembers about each granule of memory that a launch touches.

use std::collections::HashMap;

const CHUNK_CELLS: usize = 1024;
const RECENT: usize = 256;
const MAX_BYTES: usize = 8 << 30;

/// The last write, then two reads. Zero means none.
pub type Cell = [u64; 3];

pub struct Shadow {
    chunks: Vec<Box<[Cell]>>,
    /// The place in `chunks` of each chunk's number.
    places: HashMap<u64, usize>,
    /// A direct-mapped cache of `places`.
    recent: [(u64, usize); RECENT],
    pub is_full: bool,
}

impl Shadow {
    pub fn new() -> Self {
        Self {
            chunks: Vec::new(),
            places: HashMap::new(),
            recent: [(u64::MAX, 0); RECENT],
            is_full: false,
        }
    }

    /// `None` if there is no more room.
    #[inline]
    pub fn cell(&mut self, granule: u64) -> Option<&mut Cell> {
        let number = granule / CHUNK_CELLS as u64;
        let line = (number ^ number >> 8) as usize % RECENT;
        if self.recent[line].0 != number {
            self.recent[line] = (number, self.place(number)?);
        }
        Some(&mut self.chunks[self.recent[line].1][granule as usize % CHUNK_CELLS])
    }

    #[cold]
    fn place(&mut self, number: u64) -> Option<usize> {
        if let Some(&place) = self.places.get(&number) {
            return Some(place);
        }
        self.is_full = self.chunks.len() * CHUNK_CELLS * size_of::<Cell>() >= MAX_BYTES;
        if self.is_full {
            return None;
        }
        self.places.insert(number, self.chunks.len());
        self.chunks.push(vec![Cell::default(); CHUNK_CELLS].into());
        Some(self.chunks.len() - 1)
    }
}
