//! The sizes and arguments of a launch, and their text form.

use crate::memory::Memory;
use crate::{Cause, Fault};
use std::str::FromStr;

/// The contents of each buffer.
pub type Buffers = Vec<Vec<u8>>;

/// What OpenCL guarantees for buffers and local memory: the alignment of its widest type.
pub(crate) const BUFFER_ALIGN: u32 = 128;
const DEFAULT_BYTES: u64 = 4096;

/// Each argument takes 8 bytes of the argument block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A pointer to the buffer with this index.
    Buffer(usize),
    Value(u64),
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub work_dim: u64,
    pub global_size: [u64; 3],
    /// The last group in a dimension may be smaller.
    pub local_size: [u64; 3],
    pub global_offset: [u64; 3],
    pub local_bytes: u64,
    pub arguments: Vec<Argument>,
    /// A symbol is the address of the buffer with its number.
    pub buffers: Buffers,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` has no meaning at its place in a launch")]
pub struct LaunchError(String);

impl FromStr for Launch {
    type Err = LaunchError;

    /// Reads `global SIZES local SIZES [offset SIZES] [arguments ARGUMENTS]`. An argument is a
    /// number, `buffer` or `buffer:BYTES` for a new buffer of seeded random bytes, or `again:INDEX`
    /// for an earlier one.
    fn from_str(text: &str) -> Result<Self, LaunchError> {
        let mut launch = Self {
            work_dim: 1,
            global_size: [1; 3],
            local_size: [1; 3],
            global_offset: [0; 3],
            local_bytes: DEFAULT_BYTES,
            arguments: Vec::new(),
            buffers: Vec::new(),
        };
        let (mut section, mut index) = ("", 0);
        for word in text.split_whitespace() {
            if matches!(word, "global" | "local" | "offset" | "arguments") {
                (section, index) = (word, 0);
            } else {
                launch.read(section, index, word).ok_or_else(|| LaunchError(word.into()))?;
                index += 1;
            }
        }
        Ok(launch)
    }
}

impl Launch {
    fn read(&mut self, section: &str, index: usize, word: &str) -> Option<()> {
        let size = word.parse().ok().filter(|&size| size > 0);
        match section {
            "global" => {
                *self.global_size.get_mut(index)? = size?;
                self.work_dim = index as u64 + 1;
            }
            "local" => *self.local_size.get_mut(index)? = size?,
            "offset" => *self.global_offset.get_mut(index)? = word.parse().ok()?,
            "arguments" => {
                let argument = match word.split_once(':') {
                    None if word == "buffer" => self.add_buffer(DEFAULT_BYTES),
                    None => Argument::Value(word.parse::<i64>().ok()? as u64),
                    Some(("buffer", bytes)) => self.add_buffer(bytes.parse().ok()?),
                    Some(("again", index)) => {
                        Argument::Buffer(index.parse().ok().filter(|&it| it < self.buffers.len())?)
                    }
                    Some(_) => return None,
                };
                self.arguments.push(argument);
            }
            _ => return None,
        }
        Some(())
    }

    fn add_buffer(&mut self, bytes: u64) -> Argument {
        let mut contents = vec![0; bytes as usize];
        fastrand::Rng::with_seed(self.buffers.len() as u64).fill(&mut contents);
        self.buffers.push(contents);
        Argument::Buffer(self.buffers.len() - 1)
    }

    /// Whether no buffer is passed twice.
    pub fn is_disjoint(&self) -> bool {
        self.arguments.iter().filter(|it| matches!(it, Argument::Buffer(_))).count()
            <= self.buffers.len()
    }

    /// Whether all groups have the same size.
    pub fn has_uniform_groups(&self) -> bool {
        (0..3).all(|it| self.global_size[it].is_multiple_of(self.local_size[it]))
    }

    pub(crate) fn group_count(&self) -> [u64; 3] {
        [0, 1, 2].map(|it| self.global_size[it].div_ceil(self.local_size[it]))
    }
}

/// The addresses of a launch's buffers and of its argument block.
pub(crate) struct Placed {
    pub buffers: Vec<u64>,
    pub arguments: u64,
}

impl Placed {
    pub fn new(launch: &Launch, memory: &mut Memory) -> Self {
        let buffers: Vec<u64> =
            launch.buffers.iter().map(|it| memory.allocate_with(it, BUFFER_ALIGN)).collect();
        let bytes = |argument: &Argument| match *argument {
            Argument::Buffer(index) => buffers[index].to_le_bytes(),
            Argument::Value(value) => value.to_le_bytes(),
        };
        let block: Vec<u8> = launch.arguments.iter().flat_map(bytes).collect();
        Self { arguments: memory.allocate_with(&block, BUFFER_ALIGN), buffers }
    }

    pub fn results(&self, memory: &Memory) -> Result<Buffers, Fault> {
        let contents = |(index, &start): (usize, &u64)| {
            memory.contents(start).map_err(|offset| Fault {
                cause: Cause::Undefined("a result"),
                place: format!("byte {offset} of buffer {index}"),
            })
        };
        self.buffers.iter().enumerate().map(contents).collect()
    }
}
