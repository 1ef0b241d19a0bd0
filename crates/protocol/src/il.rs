//! What the driver must know of a SPIR-V module before any build: whether it is one, and which
//! specialisation constants it has. All deeper checks happen in the compiler.

use crate::features::SPIRV_VERSIONS;
use std::collections::HashMap;

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;

const OP_MEMORY_MODEL: u32 = 14;
const OP_CAPABILITY: u32 = 17;
const OP_TYPE_BOOL: u32 = 20;
const OP_TYPE_INT: u32 = 21;
const OP_TYPE_FLOAT: u32 = 22;
const OP_SPEC_CONSTANT_TRUE: u32 = 48;
const OP_SPEC_CONSTANT: u32 = 50;
const OP_FUNCTION: u32 = 54;
const OP_FUNCTION_END: u32 = 56;
const OP_DECORATE: u32 = 71;
const OP_GROUP_DECORATE: u32 = 74;
const CAPABILITY_SHADER: u32 = 1;
const DECORATION_SPEC_ID: u32 = 1;

/// Why some bytes are not a SPIR-V module for OpenCL.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IlError {
    #[error("{0} bytes are too few for the 20-byte header of a SPIR-V module")]
    TooShort(usize),
    #[error("the module starts with {0:#010x}, not with SPIR-V's magic number {MAGIC:#010x}")]
    NotSpirV(u32),
    #[error(
        "the SPIR-V module has big-endian byte order, and OpenCL takes the host's byte order alone"
    )]
    ByteOrder,
    #[error("the SPIR-V module is truncated: its {0} bytes are not a whole number of 4-byte words")]
    PartialWord(usize),
    #[error("the module is SPIR-V {0}.{1}, and Sorrel takes versions 1.0 to 1.6")]
    Version(u32, u32),
    #[error("the SPIR-V instruction at word {word}, with opcode {opcode}, has a word count of 0")]
    EmptyInstruction { word: usize, opcode: u32 },
    #[error(
        "the SPIR-V module is truncated: the instruction at word {word}, with opcode {opcode}, \
         has {needed} words and only {left} are left"
    )]
    Truncated { word: usize, opcode: u32, needed: usize, left: usize },
    #[error("the SPIR-V module is truncated or malformed: it lacks an {0} instruction")]
    Missing(&'static str),
    #[error(
        "the SPIR-V module declares the capability Shader: it is a Vulkan or OpenGL shader, \
         and OpenCL needs a module with the capability Kernel"
    )]
    Shader,
}

/// The facts about a well-framed module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    constant_sizes: HashMap<u32, usize>,
}

impl Summary {
    /// Checks the header and the framing of every instruction, in one pass.
    pub fn read(bytes: &[u8]) -> Result<Self, IlError> {
        let words = checked_words(bytes)?;
        let mut spec_ids = HashMap::new();
        let mut type_sizes = HashMap::new();
        let mut constant_sizes = HashMap::new();
        let (mut has_memory_model, mut in_function) = (false, false);
        let mut word = HEADER_WORDS;
        while let Some(&first) = words.get(word) {
            let (opcode, needed) = (first & 0xffff, (first >> 16) as usize);
            if needed == 0 {
                return Err(IlError::EmptyInstruction { word, opcode });
            }
            let left = words.len() - word;
            let operands = words.get(word + 1..word + needed).ok_or(IlError::Truncated {
                word,
                opcode,
                needed,
                left,
            })?;
            match (opcode, operands) {
                (OP_CAPABILITY, [CAPABILITY_SHADER]) => return Err(IlError::Shader),
                (OP_MEMORY_MODEL, _) => has_memory_model = true,
                (OP_FUNCTION | OP_FUNCTION_END, _) => in_function = opcode == OP_FUNCTION,
                (OP_DECORATE, &[target, DECORATION_SPEC_ID, id]) => {
                    spec_ids.insert(target, id);
                }
                (OP_GROUP_DECORATE, [group, targets @ ..]) => {
                    if let Some(&id) = spec_ids.get(group) {
                        spec_ids.extend(targets.iter().map(|&target| (target, id)));
                    }
                }
                (OP_TYPE_BOOL, &[result]) => {
                    type_sizes.insert(result, 1);
                }
                (OP_TYPE_INT | OP_TYPE_FLOAT, &[result, bits, ..]) => {
                    type_sizes.insert(result, bits.div_ceil(8) as usize);
                }
                (OP_SPEC_CONSTANT_TRUE..=OP_SPEC_CONSTANT, [ty, result, ..]) => {
                    if let (Some(&id), Some(&size)) = (spec_ids.get(result), type_sizes.get(ty)) {
                        constant_sizes.insert(id, size);
                    }
                }
                _ => {}
            }
            word += needed;
        }
        if !has_memory_model {
            return Err(IlError::Missing("OpMemoryModel"));
        }
        if in_function {
            return Err(IlError::Missing("OpFunctionEnd"));
        }
        Ok(Self { constant_sizes })
    }

    /// The size in bytes of the specialisation constant with this `SpecId`. A boolean takes one.
    pub fn constant_size(&self, id: u32) -> Option<usize> {
        self.constant_sizes.get(&id).copied()
    }
}

fn checked_words(bytes: &[u8]) -> Result<Vec<u32>, IlError> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let words: Vec<u32> = chunks.iter().map(|&chunk| u32::from_le_bytes(chunk)).collect();
    let [magic, version, _, _, _, ..] = words[..] else {
        return Err(IlError::TooShort(bytes.len()));
    };
    if magic != MAGIC {
        return Err(if magic == MAGIC.swap_bytes() {
            IlError::ByteOrder
        } else {
            IlError::NotSpirV(magic)
        });
    }
    if !rest.is_empty() {
        return Err(IlError::PartialWord(bytes.len()));
    }
    let (major, minor) = (version >> 16, (version >> 8) & 0xff);
    if !SPIRV_VERSIONS.contains(&(major, minor)) {
        return Err(IlError::Version(major, minor));
    }
    Ok(words)
}
